//! The scenes of the benchmark, and how any library is measured in them.

mod contender;
mod game;
mod link;
mod measure;
mod ours;
mod scene;
mod workload;

pub use contender::{Contender, measure};
pub use game::{GAME_CLIENTS, GameFigures, measure_game};
pub use link::Network;
pub use measure::Figures;
pub use ours::{Netrole, Unit};
pub use scene::{SCENES, Scene, TICK, TICK_RATE};
pub use workload::{Body, Quantised, Workload};
