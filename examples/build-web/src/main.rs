//! Builds an example for the browser, into `target/web`. It does what `wasm-bindgen --target web`
//! does, so that there is no tool to install, and adds what macroquad needs.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_metadata::Message;
use clap::Parser;
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

/// Builds an example for the browser, for its `serve --web`.
#[derive(Parser)]
struct Arguments {
    /// The example, such as `shooter`.
    package: String,
}

struct Built {
    wasm: PathBuf,
    /// macroquad's own JavaScript, if the package draws with it.
    gl_script: Option<PathBuf>,
}

fn compile(workspace: &Path, package: &str) -> Result<Built> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["build", "--release", "--target", TARGET, "--package", package])
        .arg("--message-format=json-render-diagnostics")
        .current_dir(workspace)
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run cargo")?;
    let (mut wasm, mut gl_script) = (None, None);
    for message in Message::parse_stream(BufReader::new(cargo.stdout.take().context("no pipe")?)) {
        let Message::CompilerArtifact(artifact) = message? else { continue };
        if artifact.target.name == "miniquad" {
            gl_script = Some(artifact.manifest_path.with_file_name("js").join("gl.js").into());
        }
        wasm = artifact.executable.map(PathBuf::from).or(wasm);
    }
    ensure!(cargo.wait()?.success(), "the build failed. It needs `rustup target add {TARGET}`");
    Ok(Built { wasm: wasm.with_context(|| format!("{package:?} is not a program"))?, gl_script })
}

fn main() -> Result<()> {
    let Arguments { package } = Arguments::parse();
    let workspace =
        Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).context("no workspace")?;
    let Built { wasm, gl_script } = compile(workspace, &package)?;

    let folder = workspace.join("target/web").join(&package);
    let mut bindgen = Bindgen::new();
    // The page calls `main` itself, once it has shown macroquad's script the module.
    bindgen.input_path(wasm).out_name("game").web(true)?.emit_start(false);
    let mut output =
        bindgen.remove_name_section(true).omit_default_module_path(false).generate_output()?;
    output.emit(&folder)?;
    if let Some(gl_script) = gl_script {
        fs::write(folder.join("gl.js"), fs::read(gl_script)?)?;
        // macroquad imports that script's functions from `env`, which the page maps to this module.
        let imports = output.wasm().imports.iter().filter(|import| import.module == "env");
        let names: Vec<_> = imports.map(|import| import.name.as_str()).collect();
        fs::write(
            folder.join("env.js"),
            format!("export const {{ {} }} = importObject.env;\n", names.join(", ")),
        )?;
    }
    println!("built {}", folder.display());
    Ok(())
}
