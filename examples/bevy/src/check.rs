//! Compares a client's world with the server's.

use std::collections::HashMap;

use avian2d::prelude::Position;
use bevy::prelude::*;
use netrole_bevy::NetId;

use crate::rules::Player;

/// In metres, for a world that has all but come to rest.
const TOLERANCE: f32 = 0.02;

/// Each body's place and score.
fn facts(world: &World) -> HashMap<NetId, (Vec2, Option<u32>)> {
    let fact = |entity: EntityRef| {
        let score = entity.get::<Player>().map(|player| player.score);
        Some((*entity.get::<NetId>()?, (entity.get::<Position>()?.0, score)))
    };
    world.iter_entities().filter_map(fact).collect()
}

/// A way in which the client is wrong, if there is one.
pub fn difference(server: &World, client: &World) -> Option<String> {
    let (right, held) = (facts(server), facts(client));
    let id = right.keys().chain(held.keys()).find(|id| {
        let pair = right.get(id).zip(held.get(id));
        !pair.is_some_and(|(a, b)| a.0.distance(b.0) <= TOLERANCE && a.1 == b.1)
    })?;
    Some(format!("{:?} is {:?} and should be {:?}", id.get(), held.get(id), right.get(id)))
}
