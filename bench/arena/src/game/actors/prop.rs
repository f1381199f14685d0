//! Scenery, which is dormant until a blast damages it.

use glam::Vec3;
use netrole::prelude::*;

use crate::game::check::{Checked, Viewer, is_near, is_near_angle};
use crate::game::random::Random;

#[derive(Actor, Default)]
#[actor(dormant, priority = 0.5, cull_distance = 150.0, remote_role = dumb)]
pub struct Prop {
    #[replicate(location, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(quantize(angle, bits = 8))]
    yaw: f32,
    #[replicate]
    model: u16,
    #[replicate]
    damage: u8,
}

impl Prop {
    pub fn new(position: Vec3, random: &mut Random) -> Self {
        Self { position, yaw: random.angle(), model: random.below(300) as u16, damage: 0 }
    }

    pub fn damage(&mut self, cx: &mut Authority<Self>) {
        self.damage = self.damage.saturating_add(20);
        let id = cx.id();
        cx.flush(id).expect("it is running");
    }
}

impl Checked for Prop {
    fn location(&self) -> Option<Vec3> {
        Some(self.position)
    }

    fn is_copy_of(&self, truth: &Self, _: Viewer) -> bool {
        is_near(self.position, truth.position, 0.01)
            && is_near_angle(self.yaw, truth.yaw, 8)
            && (self.model, self.damage) == (truth.model, truth.damage)
    }
}
