//! The scene `game`: a shooter of two teams, with the mix of features that real games use.
//!
//! Only netrole plays it. Its rules run inside the library's ticks, so the times include them.
//! It keeps to the API of release 0.1.0, so that `bench/compare` can measure that too.

mod actors;
mod bot;
mod budget;
mod check;
mod map;
mod mode;
mod random;
mod run;

use anyhow::Result;
use netrole::ServerConfig;

use crate::measure::measure_run;
use crate::{Figures, Network};

/// How many clients play the full scene.
pub const GAME_CLIENTS: usize = 64;

/// What a run of the game measured.
#[derive(Clone, Debug)]
pub struct GameFigures {
    /// The same as for any scene.
    pub figures: Figures,
    /// The share of all clients' measured ticks in which the budget ran out, from 0 to 1.
    pub short_share: f64,
    /// How many soldiers died, from the warm-up on.
    pub deaths: u32,
}

/// Plays the game. It sets the tick rate and the bandwidth of `config`.
///
/// # Errors
///
/// If a client does not converge or netrole reports an error, which makes the run void.
pub fn measure_game(
    clients: usize,
    network: Network,
    config: ServerConfig,
    ticks: usize,
) -> Result<GameFigures> {
    let mut run = run::GameRun::new(clients, network, config);
    let figures = measure_run(["netrole", "game", network.name()], ticks, &mut run)?;
    Ok(GameFigures { figures, short_share: run.short_share(), deaths: run.deaths() })
}
