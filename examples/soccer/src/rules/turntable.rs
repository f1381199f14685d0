//! A platform that turns, and with it whoever has it as their base.

use std::f32::consts::TAU;

use glam::{Vec2, vec2};
use netrole::prelude::*;

/// It is predicted so that a move finds it at the same angle on a client as on the server.
#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Turntable {
    #[replicate(location)]
    pub centre: Vec2,
    /// Finely, since the radius multiplies an error.
    #[replicate(rotation, predict, interpolate, quantize(angle, bits = 16))]
    pub angle: f32,
}

#[methods]
impl Turntable {
    pub const PLACE: Vec2 = vec2(0.0, 8.0);
    pub const RADIUS: f32 = 3.0;
    /// In radians a second.
    pub const SPIN: f32 = 0.8;

    pub fn is_under(&self, place: Vec2) -> bool {
        self.centre.distance(place) < Self::RADIUS
    }

    #[on(tick)]
    fn turn(&mut self, cx: &mut Cx<Self>) {
        self.angle = (self.angle + Self::SPIN * cx.dt()) % TAU;
    }
}
