//! Wildlife, which wanders and rests, and is sent at a third of the tick rate.

use glam::{Vec2, Vec3};
use netrole::prelude::*;

use crate::game::check::{Checked, Viewer, is_near, is_near_angle};
use crate::game::map;
use crate::game::mode::is_playing;
use crate::game::random::Random;

#[derive(Wire, Clone, Copy, Default, PartialEq)]
enum Gait {
    #[default]
    Resting,
    Walking,
    Running,
}

#[derive(Actor, Default)]
#[actor(update_rate = 10, cull_distance = 150.0, remote_role = dumb)]
pub struct Creature {
    #[replicate(location, interpolate, quantize(step = 0.02))]
    position: Vec3,
    #[replicate(interpolate, quantize(angle, bits = 8))]
    yaw: f32,
    #[replicate]
    gait: Gait,
    #[replicate]
    species: u8,
    /// In radians a second.
    turn_rate: f32,
    random: Random,
}

impl Creature {
    pub fn new(position: Vec3, mut random: Random) -> Self {
        let species = random.below(6) as u8;
        Self { position, species, yaw: random.angle(), random, ..Self::default() }
    }
}

#[methods]
impl Creature {
    #[on(tick)]
    fn wander(&mut self, cx: &mut Authority<Self>) {
        if !is_playing(cx.scene()) {
            return;
        }
        if self.random.every(3.0) {
            let gaits = [Gait::Resting, Gait::Resting, Gait::Walking, Gait::Walking, Gait::Running];
            self.gait = gaits[self.random.below(gaits.len())];
            self.turn_rate = self.random.between(-0.8, 0.8);
        }
        let speed = match self.gait {
            Gait::Resting => return,
            Gait::Walking => 1.5,
            Gait::Running => 6.0,
        };
        self.yaw += self.turn_rate * cx.dt();
        let step = Vec2::from_angle(self.yaw) * speed * cx.dt();
        self.position = map::ground(self.position.truncate() + step);
    }
}

impl Checked for Creature {
    fn location(&self) -> Option<Vec3> {
        Some(self.position)
    }

    fn is_copy_of(&self, truth: &Self, _: Viewer) -> bool {
        is_near(self.position, truth.position, 0.02)
            && is_near_angle(self.yaw, truth.yaw, 8)
            && (self.gait, self.species) == (truth.gait, truth.species)
    }
}
