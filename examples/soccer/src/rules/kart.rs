//! A kart. Its driver owns it, and so makes its moves.

use glam::{Quat, Vec2, Vec3, vec3};
use netrole::glam033::RigidBodyState;
use netrole::prelude::*;

const ACCELERATION: f32 = 16.0;
/// Radians a second at full lock, for each metre a second.
const STEERING: f32 = 0.35;
/// How fast the tyres take out sliding, per second.
const GRIP: f32 = 8.0;
/// The height of its middle.
const RIDE_HEIGHT: f32 = 0.65;

#[derive(Actor, Default)]
#[actor(predicted, priority = 2.0)]
pub struct Kart {
    /// As the `rotation`, it also turns the driver.
    #[replicate(location, rotation, predict, interpolate)]
    pub body: RigidBodyState,
}

#[methods]
impl Kart {
    pub const HALF_SIZE: Vec3 = vec3(1.1, 0.7, 0.4);
    /// From how far a footballer can get in.
    pub const REACH: f32 = 2.5;

    pub fn parked(place: Vec2, heading: f32) -> Self {
        let (position, rotation) = (place.extend(RIDE_HEIGHT), Quat::from_rotation_z(heading));
        Self { body: RigidBodyState { position, rotation, ..Default::default() } }
    }

    /// One tick of the driver's input. `forward` shows the others a turn before its result comes,
    /// and `repeat` keeps the kart going through a hitch of the driver's. There is no `wait`,
    /// since rapier steps the kart in every tick, with its move or without.
    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn drive(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 4))] throttle: f32,
        #[wire(quantize(range = -1.0..=1.0, bits = 4))] steering: f32,
    ) {
        let body = &mut self.body;
        // Friction alone brings a slow kart to rest.
        if throttle == 0.0 && body.linear_velocity.length() < 0.5 {
            return;
        }
        let (ahead, aside) = (body.rotation * Vec3::X, body.rotation * Vec3::Y);
        let (speed, slip) = (body.linear_velocity.dot(ahead), body.linear_velocity.dot(aside));
        body.linear_velocity += (ahead * throttle * ACCELERATION - aside * slip * GRIP) * cx.dt();
        body.angular_velocity.z = steering * speed * STEERING;
    }
}
