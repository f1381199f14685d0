//! `scenes`: time, bytes and memory in the arena.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use netrole::ServerConfig;
use netrole_arena::{
    Figures, GAME_CLIENTS, Netrole, Network, SCENES, Scene, measure, measure_game,
};

#[derive(Clone, Copy)]
enum Choice {
    /// One that the peers can play too.
    Shared(Scene),
    Game,
}

impl Choice {
    fn named(name: &str) -> Result<Self, String> {
        if name == "game" {
            return Ok(Self::Game);
        }
        Scene::named(name).map(Self::Shared).map_err(|names| format!("{names}, game"))
    }
}

#[derive(clap::Args)]
pub struct Arguments {
    /// Which to run; all, if none is named.
    #[arg(value_parser = Choice::named)]
    scenes: Vec<Choice>,
    /// perfect, 100ms or mixed; all, if none is named.
    #[arg(long, value_name = "NAME", value_parser = Network::named)]
    network: Vec<Network>,
    /// How many ticks to measure.
    #[arg(long, value_name = "N", default_value_t = 150, value_parser = clap::value_parser!(u32).range(1..))]
    ticks: u32,
    /// Spreads the work for clients over all cores.
    #[arg(long)]
    parallel: bool,
    /// Also writes the figures to this file.
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<String> {
    let every_scene: Vec<_> =
        SCENES.map(Choice::Shared).into_iter().chain([Choice::Game]).collect();
    let scenes = if arguments.scenes.is_empty() { &every_scene } else { &arguments.scenes };
    let networks =
        if arguments.network.is_empty() { &Network::ALL[..] } else { &arguments.network };
    let (mut stdout, mut all) = (std::io::stdout(), Vec::new());
    // Printed after the table, to keep that in one piece.
    let mut notes = String::new();
    writeln!(stdout, "{}", Figures::HEADING)?;
    for (scene, network) in
        scenes.iter().flat_map(|scene| networks.iter().map(|network| (*scene, *network)))
    {
        let config = ServerConfig::default().parallel(arguments.parallel);
        let ticks = arguments.ticks as usize;
        let figures = match scene {
            Choice::Shared(scene) => {
                let start = |workload: &_| Netrole::new(workload, network, config);
                measure(["netrole", network.name()], scene, ticks, start)?
            }
            Choice::Game => {
                let game = measure_game(GAME_CLIENTS, network, config, ticks)?;
                notes += &format!(
                    "game, {}: a client's budget was short in {:.1}% of ticks; {} soldiers died\n",
                    network.name(),
                    100.0 * game.short_share,
                    game.deaths
                );
                game.figures
            }
        };
        writeln!(stdout, "{}", figures.row())?;
        all.push(figures);
        // After each, so that a bad path is found early and a stopped run keeps what it has.
        if let Some(path) = &arguments.json {
            std::fs::write(path, serde_json::to_string_pretty(&all)?)
                .with_context(|| format!("cannot write {path:?}"))?;
        }
    }
    Ok(notes)
}
