//! The ball and the kart in rapier, on the server and on each client. Metres, with z up.
//!
//! The actors' `RigidBodyState`s are the truth. A step copies in any that the game or a correction
//! has changed, and copies out what rapier made of them.

use glam::{Vec2, Vec3, vec2, vec3};
use netrole::glam033::RigidBodyState;
use rapier3d::prelude::{ColliderBuilder, PhysicsWorld, RigidBodyBuilder, RigidBodyHandle};

pub const HALF_PITCH: Vec2 = vec2(20.0, 12.0);
pub const BALL_RADIUS: f32 = 0.35;
pub const HALF_KART: Vec3 = vec3(1.1, 0.7, 0.4);
const KART_ACCELERATION: f32 = 16.0;
/// Radians a second at full lock, for each metre a second.
const KART_STEERING: f32 = 0.35;
/// How fast the tyres take out sliding, per second.
const KART_GRIP: f32 = 8.0;

struct Body {
    handle: RigidBodyHandle,
    /// What the last step gave out.
    stepped: Option<RigidBodyState>,
}

pub struct Physics {
    world: PhysicsWorld,
    bodies: [Body; 2],
}

impl Physics {
    pub fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vec3::NEG_Z * 14.0;
        for side in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::NEG_Z] {
            let centre = side * (HALF_PITCH.extend(0.0) + 50.0);
            world.insert(
                RigidBodyBuilder::fixed().translation(centre),
                ColliderBuilder::cuboid(50.0, 50.0, 50.0),
            );
        }
        let ball = world.insert(
            RigidBodyBuilder::dynamic().linear_damping(0.6).angular_damping(1.2).ccd_enabled(true),
            ColliderBuilder::ball(BALL_RADIUS).restitution(1.2).mass(0.5),
        );
        let kart = world.insert(
            RigidBodyBuilder::dynamic()
                .linear_damping(1.3)
                .angular_damping(4.0)
                .enabled_rotations(false, false, true),
            ColliderBuilder::cuboid(HALF_KART.x, HALF_KART.y, HALF_KART.z)
                .friction(0.0)
                .mass(150.0),
        );
        Self { world, bodies: [ball, kart].map(|(handle, _)| Body { handle, stepped: None }) }
    }

    /// Steps the ball and the kart. One that is `None` is out of play.
    pub fn step(&mut self, dt: f32, mut states: [Option<&mut RigidBodyState>; 2]) {
        for (Body { handle, stepped }, state) in self.bodies.iter().zip(&states) {
            let body = &mut self.world.bodies[*handle];
            body.set_enabled(state.is_some());
            if let Some(state) = state.as_deref().filter(|state| Some(**state) != *stepped) {
                body.set_translation(state.position, true);
                body.set_rotation(state.rotation, true);
                body.set_linvel(state.linear_velocity, true);
                body.set_angvel(state.angular_velocity, true);
                if state.is_asleep {
                    body.sleep();
                }
            }
        }
        self.world.integration_parameters.dt = dt;
        self.world.step();
        for (Body { handle, stepped }, state) in self.bodies.iter_mut().zip(&mut states) {
            let body = &self.world.bodies[*handle];
            *stepped = state.as_deref_mut().map(|state| {
                *state = RigidBodyState {
                    position: body.translation(),
                    rotation: *body.rotation(),
                    linear_velocity: body.linvel(),
                    angular_velocity: body.angvel(),
                    is_asleep: body.is_sleeping(),
                };
                *state
            });
        }
    }
}

/// What the kart's engine and tyres do to it in one step.
pub fn drive(kart: &mut RigidBodyState, throttle: f32, steering: f32, dt: f32) {
    let (ahead, aside) = (kart.rotation * Vec3::X, kart.rotation * Vec3::Y);
    let (speed, slip) = (kart.linear_velocity.dot(ahead), kart.linear_velocity.dot(aside));
    // A body that is written to never falls asleep.
    if throttle != 0.0 || kart.linear_velocity.length() > 0.5 {
        kart.linear_velocity +=
            (ahead * throttle * KART_ACCELERATION - aside * slip * KART_GRIP) * dt;
        kart.angular_velocity.z = steering * speed * KART_STEERING;
        kart.is_asleep = false;
    }
}
