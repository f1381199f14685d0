//! `build-cost`: what the macros add to a game's build.

use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Arguments {
    /// How many actor types the crate has. Each has eight replicated fields and three methods.
    #[arg(long, value_name = "N", default_value_t = 100)]
    types: u32,
}

const ACTOR: &str = r#"
#[derive(Actor, Default)]
struct NAME {
    #[replicate(location, quantize(step = 0.01))]
    position: [f32; 3],
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: [f32; 3],
    #[replicate(quantize(angle, bits = 10))]
    yaw: f32,
    #[replicate(notify = on_health)]
    health: u8,
    #[replicate(if = "net.owner")]
    ammo: u16,
    #[replicate]
    name: String,
    #[replicate]
    is_alive: bool,
    #[replicate]
    score: i32,
}

#[methods]
impl NAME {
    #[rpc(server, reliable)]
    fn fire(&mut self, cx: &mut Authority<Self>, rounds: u16) {
        self.ammo = self.ammo.saturating_sub(rounds + NUMBER);
        self.bang(cx);
    }

    #[rpc(multicast, unreliable)]
    fn bang(&mut self, _cx: &mut Cx<Self>) {
        self.score += 1;
    }

    fn on_health(&mut self, _cx: &mut Cx<Self>, old: u8) {
        self.is_alive = self.health > old;
    }
}
"#;

/// `edition` changes one method's body, as a programmer does between two builds.
fn source(types: u32, has_macros: bool, edition: u32) -> String {
    let (mut text, mut uses) = ("use netrole::prelude::*;\n".to_owned(), String::new());
    for index in 0..types {
        let (name, number) = (format!("Thing{index}"), if index == 0 { edition } else { 0 });
        text += &ACTOR.replace("NAME", &name).replace("NUMBER", &number.to_string());
        uses += &if has_macros { format!(".with::<{name}>()") } else { String::new() };
    }
    text += &format!(
        "fn main() {{ println!(\"{{:?}}\", Server::new(&Schema::new(\"game\"){uses}, Default::default())); }}"
    );
    let lines = text.lines().filter(|line| has_macros || !line.trim().starts_with("#["));
    lines.collect::<Vec<_>>().join("\n")
}

fn seconds_to_run(directory: &Path, arguments: &[&str]) -> Result<f64> {
    let start = Instant::now();
    let mut cargo = Command::new("cargo");
    let output = cargo
        .args(arguments)
        .env_remove("CARGO_TARGET_DIR")
        .current_dir(directory)
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(start.elapsed().as_secs_f64())
}

pub fn run(&Arguments { types }: &Arguments) -> Result<String> {
    let (directory, checkout) =
        (tempfile::tempdir()?, Path::new(env!("CARGO_MANIFEST_DIR")).join(".."));
    let (root, runtime) = (directory.path(), checkout.join("runtime"));
    let manifest = format!(
        "[package]\nname = 'game'\nedition = '2024'\n[[bin]]\nname = 'game'\npath = 'main.rs'\n\
         [dependencies]\nnetrole = {{ path = {runtime:?} }}\n"
    );
    std::fs::write(root.join("Cargo.toml"), manifest)?;
    std::fs::copy(checkout.join("Cargo.lock"), root.join("Cargo.lock"))
        .context("it needs the checkout")?;
    let mut report =
        "seconds         dependencies  plain structs  with macros  after an edit\n".to_owned();
    for arguments in [&["check"][..], &["build"], &["build", "--release"]] {
        eprintln!("cargo {}", arguments.join(" "));
        write!(report, "{:<15}", arguments.join(" "))?;
        for (text, width) in [
            ("fn main() {}".to_owned(), 13),
            (source(types, false, 0), 15),
            (source(types, true, 0), 13),
            (source(types, true, 1), 15),
        ] {
            std::fs::write(root.join("main.rs"), text)?;
            write!(report, "{:width$.1}", seconds_to_run(root, arguments)?)?;
        }
        report.push('\n');
    }
    Ok(report)
}
