//! The game. The same code runs on the server and on every client, and none of it saves anything: every
//! replicated or `#[persist]` field and every `#[on(timer)]` is in the save.
//!
//! Version 2 added hunger, and meat to still it. Each part of that has `since = 2`, so clients of version 1 play on.

mod boar;
mod buildings;
mod items;
mod raft;
mod survivor;
mod terrain;

use glam::Vec2;
use netrole::Scene;
use netrole::prelude::*;

pub use boar::{Boar, Mood};
pub use buildings::{Building, Chest, Wall};
pub use items::{Bag, Item, Items};
pub use raft::Raft;
pub use survivor::{REACH, Survivor};
pub use terrain::{Chunk, Tile};

use crate::island::CAMP;

/// How far away a client is told of things.
const SIGHT: f32 = 44.0;

pub fn schema() -> Schema {
    let schema = Schema::new("survival").version(2).accept_since(1);
    let schema = schema.with::<Chunk>().with::<Survivor>().with::<Bag>().with::<Boar>();
    schema.with::<Wall>().with::<Chest>().with::<Raft>()
}

pub fn middle_of_cell(place: Vec2) -> Vec2 {
    place.floor() + 0.5
}

/// The first actor of one type that is within `distance` of a place.
pub fn near<A: Actor>(scene: Scene, place: Vec2, distance: f32) -> Option<Id<A>> {
    let is_near = |id: &Id<A>| {
        scene.location_of::<Vec2>(*id).is_some_and(|other| other.distance(place) < distance)
    };
    scene.iter().map(|(id, _)| id).find(is_near)
}

/// Whether there is land to stand or build on.
pub fn is_free(scene: Scene, place: Vec2) -> bool {
    let middle = middle_of_cell(place);
    matches!(Chunk::tile_at(scene, place), Some(Tile::Grass | Tile::Sand))
        && scene.iter::<Wall>().all(|(_, wall)| wall.position != middle)
}

/// Nobody digs or builds where survivors wash ashore, or they could be trapped there.
fn is_camp(place: Vec2) -> bool {
    place.distance(CAMP) < 2.0
}

fn is_built_on(scene: Scene, cell: Vec2) -> bool {
    near::<Wall>(scene, cell, 0.5).is_some() || near::<Chest>(scene, cell, 0.5).is_some()
}

/// Where a body's step ends, which slides along whatever is in its way. Whoever is stuck in something may walk out.
fn slide(from: Vec2, step: Vec2, radius: f32, is_open: impl Fn(Vec2) -> bool) -> Vec2 {
    [Vec2::X, Vec2::Y].into_iter().fold(from, |place, axis| {
        let next = place + step * axis;
        let front = next + step.signum() * axis * radius;
        if front.floor() == place.floor() || is_open(front) { next } else { place }
    })
}
