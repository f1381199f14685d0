//! The ball. rapier moves it, and footballers' moves change its velocity.

use glam::Vec3;
use netrole::glam033::RigidBodyState;
use netrole::prelude::*;

use super::{HALF_GOAL, HALF_PITCH};

#[derive(Actor)]
#[actor(predicted, priority = 4.0)]
pub struct Ball {
    #[replicate(location, predict, interpolate)]
    pub body: RigidBodyState,
}

impl Default for Ball {
    fn default() -> Self {
        Self { body: RigidBodyState { position: Vec3::Z * 4.0, ..Default::default() } }
    }
}

#[methods]
impl Ball {
    pub const RADIUS: f32 = 0.35;

    pub fn is_in_goal(&self) -> bool {
        let place = self.body.position.abs();
        place.x > HALF_PITCH.x - 3.0 * Self::RADIUS && place.y < HALF_GOAL
    }

    pub fn strike(&mut self, velocity: Vec3) {
        self.body.linear_velocity = velocity;
    }

    /// A client has the ball in the goal a round trip before it hears the referee.
    #[on(tick)]
    fn stay_in_net(&mut self, _: &mut Cx<Self>) {
        if self.is_in_goal() {
            self.body.linear_velocity *= Vec3::Z;
        }
    }
}
