//! Runs the arena's scenes on other libraries and on netrole in one process, and prints the ratios.

mod chart;
mod naia;
mod plugin;
mod replicon;
mod sight;
mod whole_state;

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Parser, ValueEnum};
use netrole::ServerConfig;
use netrole_arena::{Figures, Netrole, Network, SCENES, Scene, measure};

/// Measures netrole beside bevy_replicon, naia and whole-state bitcode, with no latency or loss.
#[derive(Parser)]
struct Arguments {
    /// Which scenes; by default the first five, since the peers take very long over the rest.
    #[arg(value_parser = Scene::named)]
    scenes: Vec<Scene>,
    /// Which libraries; all, if none is named. naia needs about 8 GB.
    #[arg(long, value_name = "NAME")]
    library: Vec<Library>,
    /// How many ticks to measure.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..))]
    ticks: u32,
    /// Also writes the figures to this file.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Measures nothing, and prints an SVG chart of a file that `--json` wrote.
    #[arg(long, value_name = "FILE", exclusive = true)]
    chart: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Library {
    Netrole,
    /// netrole-bevy, with one component for each field.
    Plugin,
    /// With one component for each field.
    Replicon,
    /// bevy_replicon, with position, velocity and yaw in one component.
    Merged,
    Naia,
    Bitcode,
}

fn run(library: Library, scene: Scene, ticks: usize) -> Result<Figures> {
    let named = |library| [library, Network::Perfect.name()];
    match library {
        Library::Netrole => measure(named("netrole"), scene, ticks, |workload| {
            Netrole::new(workload, Network::Perfect, ServerConfig::default())
        }),
        Library::Plugin => measure(named("plugin"), scene, ticks, plugin::BevyPlugin::new),
        Library::Replicon => measure(named("replicon"), scene, ticks, |workload| {
            replicon::Replicon::new(workload, false)
        }),
        Library::Merged => measure(named("merged"), scene, ticks, |workload| {
            replicon::Replicon::new(workload, true)
        }),
        Library::Naia => measure(named("naia"), scene, ticks, naia::Naia::new),
        Library::Bitcode => measure(named("bitcode"), scene, ticks, whole_state::WholeState::new),
    }
}

fn ratios(all: &[Figures], base: &str) -> Result<String> {
    if all.iter().all(|figures| figures.library != base) {
        return Ok(String::new());
    }
    let mut table = format!(
        "\ntimes {base}'s\nlibrary     scene            server   client    bytes     join     heap\n"
    );
    for ours in all.iter().filter(|figures| figures.library == base) {
        for theirs in
            all.iter().filter(|other| other.scene == ours.scene && other.library != ours.library)
        {
            let columns = |of: &Figures| {
                [of.server_ms, of.client_ms, of.bytes, of.join_bytes, of.server_heap_mb]
            };
            write!(table, "{:<12}{:<14}", theirs.library, theirs.scene)?;
            for (theirs, ours) in columns(theirs).into_iter().zip(columns(ours)) {
                write!(table, "{:9.1}", theirs / ours)?;
            }
            table.push('\n');
        }
    }
    Ok(table)
}

fn main() -> Result<()> {
    let (arguments, mut stdout) = (Arguments::parse(), std::io::stdout());
    if let Some(path) = &arguments.chart {
        let text =
            std::fs::read_to_string(path).with_context(|| format!("cannot read {path:?}"))?;
        let all: Vec<Figures> =
            serde_json::from_str(&text).with_context(|| format!("{path:?} holds no figures"))?;
        return Ok(stdout.write_all(chart::draw(&all)?.as_bytes())?);
    }
    let scenes = if arguments.scenes.is_empty() { &SCENES[..5] } else { &arguments.scenes };
    let libraries =
        if arguments.library.is_empty() { Library::value_variants() } else { &arguments.library };
    let mut all = Vec::new();
    writeln!(stdout, "{}", Figures::HEADING)?;
    for (scene, library) in
        scenes.iter().flat_map(|scene| libraries.iter().map(|library| (*scene, *library)))
    {
        let figures = run(library, scene, arguments.ticks as usize)?;
        writeln!(stdout, "{}", figures.row())?;
        all.push(figures);
        if let Some(path) = &arguments.json {
            std::fs::write(path, serde_json::to_string_pretty(&all)?)
                .with_context(|| format!("cannot write {path:?}"))?;
        }
    }
    Ok(stdout.write_all((ratios(&all, "netrole")? + &ratios(&all, "plugin")?).as_bytes())?)
}
