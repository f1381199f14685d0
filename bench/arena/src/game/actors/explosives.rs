//! Projectiles: rockets, which each machine flies itself, and grenades, which the server moves.

use glam::{Vec2, Vec3};
use netrole::prelude::*;

use super::Soldier;
use super::soldier::Attacker;
use crate::game::map::{self, PropGrid};

const BLAST_RADIUS: f32 = 6.0;
const GRAVITY: f32 = 9.8;

/// Hurts the soldiers and props around a point.
fn blast<A>(cx: &mut Authority<A>, centre: Vec3, attacker: Option<Attacker>) {
    let Some(attacker) = attacker else { return };
    let distances =
        cx.iter::<Soldier>().map(|(id, soldier)| (id, soldier.position.distance(centre)));
    let mut victims: Vec<_> = distances.filter(|(_, distance)| *distance < BLAST_RADIUS).collect();
    // The order of `iter` is the library's choice, and the game must not depend on it.
    victims.sort_by(|a, b| a.1.total_cmp(&b.1));
    for (id, distance) in victims {
        let damage = (120.0 * (1.0 - distance / BLAST_RADIUS)) as u8;
        cx.defer(id, move |soldier, cx| soldier.hurt(cx, damage, attacker));
    }
    for id in cx.resource::<PropGrid>().expect("the server has one").near(centre) {
        cx.defer(id, |prop, cx| prop.damage(cx));
    }
}

#[derive(Actor, Default)]
#[actor(temporary, cull_distance = 300.0, lifespan = 3.0)]
pub struct Rocket {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(quantize(step = 0.01))]
    velocity: Vec3,
    attacker: Option<Attacker>,
}

impl Rocket {
    pub fn new(from: Vec3, direction: Vec2, attacker: Option<Attacker>) -> Self {
        Self { position: from + 1.5 * Vec3::Z, velocity: (direction * 40.0).extend(3.0), attacker }
    }
}

#[methods]
impl Rocket {
    #[simulated]
    #[on(tick)]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        self.velocity.z -= GRAVITY * cx.dt();
        self.position += self.velocity * cx.dt();
        if self.position.z < map::ground(self.position.truncate()).z {
            cx.destroy(cx.id()).expect("a temporary actor is any machine's to destroy");
            if let Some(mut cx) = cx.authority() {
                blast(&mut cx, self.position, self.attacker);
            }
        }
    }
}

#[derive(Actor, Default)]
#[actor(priority = 2.0, cull_distance = 100.0)]
pub struct Grenade {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.05))]
    velocity: Vec3,
    /// In seconds.
    fuse: f32,
    attacker: Option<Attacker>,
}

impl Grenade {
    pub fn new(from: Vec3, direction: Vec2, attacker: Option<Attacker>) -> Self {
        let velocity = (direction * 14.0).extend(6.0);
        Self { position: from + 1.5 * Vec3::Z, velocity, fuse: 3.0, attacker }
    }
}

#[methods]
impl Grenade {
    #[on(tick)]
    fn bounce(&mut self, cx: &mut Authority<Self>) {
        self.velocity.z -= GRAVITY * cx.dt();
        self.position += self.velocity * cx.dt();
        let ground = map::ground(self.position.truncate());
        if self.position.z < ground.z {
            self.position = ground;
            self.velocity = 0.4 * self.velocity.with_z(self.velocity.z.abs());
        }
        self.fuse -= cx.dt();
        if self.fuse <= 0.0 {
            blast(cx, self.position, self.attacker);
            let id = cx.id();
            cx.destroy(id).expect("it is running");
        }
    }
}
