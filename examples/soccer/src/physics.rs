//! rapier as netrole's `Physics`, on the server and on each client.
//!
//! The actors' `RigidBodyState`s are the truth. A step copies in those that a move or a correction
//! has changed, and copies out what rapier made of them.

use std::collections::BTreeMap;

use glam::Vec3;
use netrole::glam033::RigidBodyState;
use netrole::prelude::*;
use netrole::{Physics, PhysicsStep};
use rapier3d::prelude::{
    BroadPhaseBvh, CCDSolver, ColliderBuilder, ColliderSet, ImpulseJointSet, IslandManager,
    MultibodyJointSet, NarrowPhase, PhysicsWorld, RigidBody, RigidBodyBuilder, RigidBodyHandle,
    RigidBodySet,
};

use crate::rules::{Ball, HALF_PITCH, Kart, Turntable};

/// The turntable is slightly domed, so that the ball does not come to rest on it.
const DOME_RADIUS: f32 = 25.0;

/// An actor that has a body in rapier.
trait Solid: Actor {
    fn build() -> (RigidBodyBuilder, ColliderBuilder);
    fn state(&mut self) -> &mut RigidBodyState;
}

impl Solid for Ball {
    fn build() -> (RigidBodyBuilder, ColliderBuilder) {
        (
            RigidBodyBuilder::dynamic().linear_damping(0.6).angular_damping(1.2).ccd_enabled(true),
            // rapier averages this restitution with the zero of what it hits.
            ColliderBuilder::ball(Self::RADIUS).restitution(1.2).mass(0.5),
        )
    }

    fn state(&mut self) -> &mut RigidBodyState {
        &mut self.body
    }
}

impl Solid for Kart {
    fn build() -> (RigidBodyBuilder, ColliderBuilder) {
        let Vec3 { x, y, z } = Self::HALF_SIZE;
        (
            RigidBodyBuilder::dynamic()
                .linear_damping(1.3)
                .angular_damping(4.0)
                .enabled_translations(true, true, false)
                .enabled_rotations(false, false, true),
            ColliderBuilder::cuboid(x, y, z).friction(0.0).mass(150.0),
        )
    }

    fn state(&mut self) -> &mut RigidBodyState {
        &mut self.body
    }
}

fn read(body: &RigidBody) -> RigidBodyState {
    RigidBodyState {
        position: body.translation(),
        rotation: *body.rotation(),
        linear_velocity: body.linvel(),
        angular_velocity: body.angvel(),
        is_asleep: body.is_sleeping(),
    }
}

fn write(body: &mut RigidBody, state: &RigidBodyState) {
    body.set_translation(state.position, true);
    body.set_rotation(state.rotation, true);
    body.set_linvel(state.linear_velocity, true);
    body.set_angvel(state.angular_velocity, true);
}

pub struct Rapier {
    world: PhysicsWorld,
    handles: BTreeMap<AnyId, RigidBodyHandle>,
}

impl Rapier {
    /// With the ground, the walls and the turntable. Actors get their bodies as they come.
    pub fn new() -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vec3::NEG_Z * 14.0;
        // A recycled contact and the last step's impulses are state that the server does not send.
        world.integration_parameters.contact_recycling = false;
        world.integration_parameters.warmstart_coefficient = 0.0;
        for side in [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y, Vec3::NEG_Z] {
            world.insert(
                RigidBodyBuilder::fixed().translation(side * (HALF_PITCH.extend(0.0) + 50.0)),
                ColliderBuilder::cuboid(50.0, 50.0, 50.0),
            );
        }
        let depth = (DOME_RADIUS.powi(2) - Turntable::RADIUS.powi(2)).sqrt();
        world.insert(
            RigidBodyBuilder::fixed().translation(Turntable::PLACE.extend(-depth)),
            ColliderBuilder::ball(DOME_RADIUS),
        );
        Self { world, handles: BTreeMap::new() }
    }

    fn copy_in<A: Solid>(&mut self, step: &mut PhysicsStep) {
        for id in step.simulated::<A>().collect::<Vec<_>>() {
            let Some(state) = step.get_mut(id).map(A::state) else { continue };
            let handle = self.handles.entry(id.any()).or_insert_with(|| {
                let (body, collider) = A::build();
                // How long a body has been still is not sent, so each machine would put it to sleep
                // in another tick.
                self.world.insert(body.can_sleep(false), collider).0
            });
            let body = &mut self.world.bodies[*handle];
            // A write costs rapier the contacts that it has cached.
            if read(body) != *state {
                write(body, state);
            }
        }
    }

    fn copy_out<A: Solid>(&self, step: &mut PhysicsStep) {
        for (id, handle) in &self.handles {
            if let Some(actor) = step.downcast::<A>(*id).and_then(|id| step.get_mut(id)) {
                *actor.state() = read(&self.world.bodies[*handle]);
            }
        }
    }
}

/// All that one of rapier's steps leaves for the next. Without the contacts and the islands, a
/// replay would not go as the first run did.
#[derive(Clone)]
pub struct Snapshot {
    handles: BTreeMap<AnyId, RigidBodyHandle>,
    bodies: RigidBodySet,
    colliders: ColliderSet,
    islands: IslandManager,
    broad_phase: BroadPhaseBvh,
    narrow_phase: NarrowPhase,
    impulse_joints: ImpulseJointSet,
    multibody_joints: MultibodyJointSet,
    ccd_solver: CCDSolver,
}

impl Physics for Rapier {
    type Snapshot = Snapshot;

    fn step(&mut self, step: &mut PhysicsStep) {
        for (_, handle) in self.handles.extract_if(.., |id, _| !step.simulates(*id)) {
            self.world.remove_body(handle);
        }
        self.copy_in::<Ball>(step);
        self.copy_in::<Kart>(step);
        self.world.integration_parameters.dt = step.dt();
        self.world.step();
        self.copy_out::<Ball>(step);
        self.copy_out::<Kart>(step);
    }

    fn save(&self) -> Snapshot {
        let Self { world, handles } = self;
        Snapshot {
            handles: handles.clone(),
            bodies: world.bodies.clone(),
            colliders: world.colliders.clone(),
            islands: world.islands.clone(),
            broad_phase: world.broad_phase.clone(),
            narrow_phase: world.narrow_phase.clone(),
            impulse_joints: world.impulse_joints.clone(),
            multibody_joints: world.multibody_joints.clone(),
            ccd_solver: world.ccd_solver.clone(),
        }
    }

    fn restore(&mut self, snapshot: &Snapshot) {
        let Self { world, handles } = self;
        Snapshot {
            handles: *handles,
            bodies: world.bodies,
            colliders: world.colliders,
            islands: world.islands,
            broad_phase: world.broad_phase,
            narrow_phase: world.narrow_phase,
            impulse_joints: world.impulse_joints,
            multibody_joints: world.multibody_joints,
            ccd_solver: world.ccd_solver,
        } = snapshot.clone();
    }
}
