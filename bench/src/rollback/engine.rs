//! rapier as netrole's `Physics`, with the time that rapier itself takes.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use netrole::glam033::RigidBodyState;
use netrole::glam033::glam::Vec3;
use netrole::prelude::*;
use netrole::{Physics, PhysicsStep};
use rapier3d::prelude::{
    BroadPhaseBvh, ColliderBuilder, ColliderSet, IslandManager, NarrowPhase, PhysicsWorld,
    RigidBodyBuilder, RigidBodyHandle, RigidBodySet,
};

use super::game::{BALL_RADIUS, Body, PLAYER_RADIUS, Shape};

type Handles = BTreeMap<Id<Body>, RigidBodyHandle>;

pub struct Engine {
    world: PhysicsWorld,
    handles: Handles,
    stepping: Duration,
    /// Saving has only a shared borrow.
    copying: Mutex<Duration>,
}

pub struct Snapshot(Handles, RigidBodySet, ColliderSet, IslandManager, BroadPhaseBvh, NarrowPhase);

impl Engine {
    /// A floor, with walls so far from the middle.
    pub fn new(half_size: f32) -> Self {
        let mut world = PhysicsWorld::new();
        world.gravity = Vec3::NEG_Z * 9.81;
        // A recycled contact and the last step's impulses are state that the server does not send.
        world.integration_parameters.contact_recycling = false;
        world.integration_parameters.warmstart_coefficient = 0.0;
        let walls =
            [Vec3::X, Vec3::NEG_X, Vec3::Y, Vec3::NEG_Y].map(|side| side * (half_size + 100.0));
        for centre in walls.into_iter().chain([Vec3::NEG_Z * 100.0]) {
            world.insert(
                RigidBodyBuilder::fixed().translation(centre),
                ColliderBuilder::cuboid(100.0, 100.0, 100.0),
            );
        }
        Self { world, handles: Handles::new(), stepping: Duration::ZERO, copying: Mutex::default() }
    }

    /// The time so far in rapier's steps, and in saving and restoring it.
    pub fn times(&self) -> [Duration; 2] {
        [self.stepping, *self.copying.lock().expect("nothing panics under it")]
    }

    fn note_copying(&self, start: Instant) {
        *self.copying.lock().expect("nothing panics under it") += start.elapsed();
    }

    fn add(&mut self, shape: Shape) -> RigidBodyHandle {
        // How long a body has been still is state that the server does not send.
        let body = RigidBodyBuilder::dynamic().can_sleep(false);
        let (body, collider) = match shape {
            Shape::Ball => (
                body.linear_damping(0.5).angular_damping(1.0),
                ColliderBuilder::ball(BALL_RADIUS).restitution(0.6).mass(0.5),
            ),
            Shape::Player => (
                body.lock_rotations(),
                ColliderBuilder::capsule_z(0.5, PLAYER_RADIUS).friction(0.0).mass(70.0),
            ),
            Shape::Crate => (body, ColliderBuilder::cuboid(0.4, 0.4, 0.4).mass(5.0)),
        };
        self.world.insert(body, collider).0
    }

    fn state_of(&self, handle: RigidBodyHandle) -> RigidBodyState {
        let body = &self.world.bodies[handle];
        RigidBodyState {
            position: body.translation(),
            rotation: *body.rotation(),
            linear_velocity: body.linvel(),
            angular_velocity: body.angvel(),
            is_asleep: body.is_sleeping(),
        }
    }

    fn copy_in(&mut self, handle: RigidBodyHandle, state: &RigidBodyState) {
        let old = self.state_of(handle);
        let body = &mut self.world.bodies[handle];
        // Moving a body costs the engine its contacts, so a change of speed alone must not.
        if (old.position, old.rotation) != (state.position, state.rotation) {
            body.set_translation(state.position, true);
            body.set_rotation(state.rotation, true);
        }
        if old != *state {
            body.set_linvel(state.linear_velocity, true);
            body.set_angvel(state.angular_velocity, true);
        }
    }
}

impl Physics for Engine {
    type Snapshot = Snapshot;

    fn step(&mut self, step: &mut PhysicsStep) {
        for (id, body) in step.iter::<Body>().filter(|(id, _)| step.simulates(*id)) {
            let handle = self.handles.get(&id).copied().unwrap_or_else(|| self.add(body.shape));
            self.handles.insert(id, handle);
            self.copy_in(handle, &body.state);
        }
        let start = Instant::now();
        self.world.integration_parameters.dt = step.dt();
        self.world.step();
        self.stepping += start.elapsed();
        for (id, handle) in &self.handles {
            if let Some(body) = step.get_mut(*id) {
                body.state = self.state_of(*handle);
            }
        }
    }

    fn save(&self) -> Snapshot {
        let (start, PhysicsWorld { bodies, colliders, islands, broad_phase, narrow_phase, .. }) =
            (Instant::now(), &self.world);
        let snapshot = Snapshot(
            self.handles.clone(),
            bodies.clone(),
            colliders.clone(),
            islands.clone(),
            broad_phase.clone(),
            narrow_phase.clone(),
        );
        self.note_copying(start);
        snapshot
    }

    fn restore(
        &mut self,
        Snapshot(handles, bodies, colliders, islands, broad_phase, narrow_phase): &Snapshot,
    ) {
        let start = Instant::now();
        self.handles.clone_from(handles);
        self.world.bodies.clone_from(bodies);
        self.world.colliders.clone_from(colliders);
        self.world.islands.clone_from(islands);
        self.world.broad_phase.clone_from(broad_phase);
        self.world.narrow_phase.clone_from(narrow_phase);
        self.note_copying(start);
    }
}
