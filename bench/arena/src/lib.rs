//! The scenes of the benchmark, and how any library is measured in them.

mod link;
mod measure;
mod ours;
mod scene;
mod workload;

pub use link::Network;
pub use measure::{Contender, Figures, measure};
pub use ours::{Netrole, Unit};
pub use scene::{SCENES, Scene, TICK, TICK_RATE};
pub use workload::{Body, Quantised, Workload};
