//! What the fuzz targets share. Random bytes would not get past a packet's header, so an input says
//! how to damage the packets of an honest game.

pub mod game;
mod mutator;

pub use mutator::{Aim, Mutator};
