//! Each team's supply trucks, which the server drives from town to town.

use glam::{Quat, Vec2, Vec3};
use netrole::prelude::*;

use crate::game::check::{Checked, Viewer, is_near, shown};
use crate::game::map;
use crate::game::mode::is_playing;
use crate::game::random::Random;

/// In radians a second.
const TURN_RATE: f32 = 0.7;

#[derive(Actor, Default)]
#[actor(priority = 2.0, update_rate = 15, cull_distance = 400.0)]
pub struct Vehicle {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.05))]
    velocity: Vec3,
    #[replicate(interpolate, quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate]
    team: u8,
    #[replicate(if = "net.in_group(self.team)", quantize(step = 1.0))]
    destination: Vec2,
    heading: Vec2,
    speed: f32,
    random: Random,
}

impl Vehicle {
    pub fn new(position: Vec3, mut random: Random) -> Self {
        Self {
            position,
            team: random.below(2) as u8,
            destination: map::pick_town(&mut random),
            heading: Vec2::from_angle(random.angle()),
            speed: random.between(8.0, 16.0),
            random,
            ..Self::default()
        }
    }
}

#[methods]
impl Vehicle {
    #[on(tick)]
    fn drive(&mut self, cx: &mut Authority<Self>) {
        if !is_playing(cx.scene()) {
            return;
        }
        let (from, dt) = (self.position.truncate(), cx.dt());
        if from.distance(self.destination) < map::TOWN_RADIUS {
            self.destination = map::pick_town(&mut self.random);
        }
        self.heading = self.heading.rotate_towards(self.destination - from, TURN_RATE * dt);
        let next = map::ground(from + self.heading * self.speed * dt);
        self.velocity = (next - self.position) / dt;
        self.position = next;
        let slope = (self.velocity.z / self.speed).atan();
        self.rotation =
            Quat::from_rotation_z(self.heading.to_angle()) * Quat::from_rotation_y(-slope);
    }
}

impl Checked for Vehicle {
    fn location(&self) -> Option<Vec3> {
        Some(self.position)
    }

    fn is_copy_of(&self, truth: &Self, viewer: Viewer) -> bool {
        let destination = shown(viewer.team == truth.team, &truth.destination);
        is_near(self.position, truth.position, 0.01)
            && is_near(self.velocity, truth.velocity, 0.05)
            // Ten bits are within 0.005 radians, and the arc cosine of an `f32` adds a little.
            && self.rotation.angle_between(truth.rotation) < 0.007
            && self.team == truth.team
            && is_near(self.destination.extend(0.0), destination.extend(0.0), 1.0)
    }
}
