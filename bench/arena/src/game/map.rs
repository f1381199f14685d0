//! The terrain, the towns that are fought over, and what stands on them at the start.

use std::collections::HashMap;

use glam::{IVec2, Vec2, Vec3, vec2};
use netrole::prelude::*;

use super::actors::{Creature, Pickup, Prop, Vehicle};
use super::random::Random;

const WIDTH: f32 = 1024.0;
pub const TOWN_RADIUS: f32 = 60.0;
const TOWNS: [Vec2; 5] = [
    vec2(512.0, 512.0),
    vec2(260.0, 330.0),
    vec2(730.0, 240.0),
    vec2(790.0, 720.0),
    vec2(300.0, 780.0),
];

const POPULATION: [(Kind, usize); 4] =
    [(Kind::Prop, 4000), (Kind::Creature, 600), (Kind::Pickup, 400), (Kind::Vehicle, 40)];

/// The point of the rolling ground above a point of the map.
pub fn ground(point: Vec2) -> Vec3 {
    point.extend(20.0 + 6.0 * (point.x / 47.0).sin() + 4.0 * (point.y / 31.0).sin())
}

/// The central town is picked twice as often as any other, so it has the biggest fight.
pub fn pick_town(random: &mut Random) -> Vec2 {
    TOWNS[random.below(TOWNS.len() + 1) % TOWNS.len()]
}

pub fn nearest_town(point: Vec2) -> Vec2 {
    let is_nearer = |a: &Vec2, b: &Vec2| a.distance(point).total_cmp(&b.distance(point));
    TOWNS.into_iter().min_by(is_nearer).expect("there are towns")
}

pub fn pick_in_town(random: &mut Random) -> Vec3 {
    ground(pick_town(random) + random.within(TOWN_RADIUS))
}

fn pick_anywhere(random: &mut Random) -> Vec3 {
    ground(vec2(random.between(0.0, WIDTH), random.between(0.0, WIDTH)))
}

/// The server's grid of props, which stands in for a physics engine's queries.
#[derive(Default)]
pub struct PropGrid(HashMap<IVec2, Vec<Id<Prop>>>);

impl PropGrid {
    fn cell(position: Vec3) -> IVec2 {
        (position.truncate() / 8.0).floor().as_ivec2()
    }

    /// The props in the same cell, which is 8 m square.
    pub fn near(&self, position: Vec3) -> Vec<Id<Prop>> {
        self.0.get(&Self::cell(position)).cloned().unwrap_or_default()
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Prop,
    Creature,
    Pickup,
    Vehicle,
}

/// Spawns the types in a shuffled order, as a world that has been running for a while has them.
pub fn populate(server: &mut Server) {
    let mut random = Random::new(1);
    let mut grid = PropGrid::default();
    let mut kinds: Vec<_> =
        POPULATION.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count)).collect();
    while !kinds.is_empty() {
        let in_town = pick_in_town(&mut random);
        let anywhere = pick_anywhere(&mut random);
        match kinds.swap_remove(random.below(kinds.len())) {
            Kind::Prop => {
                let position = if random.below(2) == 0 { in_town } else { anywhere };
                let prop = server.spawn(Prop::new(position, &mut random));
                grid.0.entry(PropGrid::cell(position)).or_default().push(prop);
            }
            Kind::Creature => _ = server.spawn(Creature::new(anywhere, random.fork())),
            Kind::Pickup => _ = server.spawn(Pickup::new(in_town, &mut random)),
            Kind::Vehicle => _ = server.spawn(Vehicle::new(anywhere, random.fork())),
        }
    }
    server.insert_resource(grid);
}
