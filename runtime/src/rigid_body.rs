//! A rigid body's state, and a way to correct a client's copy in any physics engine.
//!
//! Each version of glam gets a copy of this module, so it must compile with all of them.

use std::time::Duration;

use super::glam::{Quat, Vec3};
use crate::{Interpolate, Orientation, Vector, Wire};

/// Everything about a rigid body that changes, as one field, so that it always arrives whole.
///
/// It can be the actor's `rotation` and its `location`, and then brings its velocity for cubic smoothing. Lengths are
/// sent to 0.01, velocities to 0.01 a second and the rotation to about a tenth of a degree. A body
/// that sleeps does not change, so it sends nothing.
// Games build it as a literal, and its fields are in their schemas, so it can never grow.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub struct RigidBodyState {
    /// Where it is.
    #[wire(quantize(step = 0.01))]
    pub position: Vec3,
    /// Which way it is turned.
    #[wire(quantize(rotation, bits = 11))]
    pub rotation: Quat,
    /// In units a second.
    #[wire(quantize(step = 0.01))]
    pub linear_velocity: Vec3,
    /// The axis in the world, times radians a second.
    #[wire(quantize(step = 0.01))]
    pub angular_velocity: Vec3,
    /// Whether the engine has put it to sleep.
    pub is_asleep: bool,
}

impl RigidBodyState {
    /// The state after `time` of coasting. Give it `age_of` to bring a received one up to now.
    #[must_use]
    pub fn advanced(&self, time: Duration) -> Self {
        if self.is_asleep {
            return *self;
        }
        let seconds = time.as_secs_f32();
        let position = self.position + self.linear_velocity * seconds;
        let rotation = Quat::from_scaled_axis(self.angular_velocity * seconds) * self.rotation;
        Self { position, rotation: rotation.normalize(), ..*self }
    }
}

/// Sends a [`RigidBodyState`] without rounding, for a body that clients predict through collisions.
///
/// A client that restarts from a rounded state may meet its next contact a tick early or late, and is
/// then out by far more than the rounding. A rolling ball takes about four times the bytes.
///
/// ```
/// # use netrole::prelude::*;
/// use netrole::{ExactBodyState, RigidBodyState};
///
/// #[derive(Actor, Default)]
/// #[actor(predicted)]
/// struct Ball {
///     #[replicate(location, predict, interpolate, with = ExactBodyState)]
///     body: RigidBodyState,
/// }
/// ```
#[derive(Wire, Clone, Copy, Debug)]
pub struct ExactBodyState {
    position: Vec3,
    rotation: Quat,
    linear_velocity: Vec3,
    angular_velocity: Vec3,
    is_asleep: bool,
}

impl From<&RigidBodyState> for ExactBodyState {
    fn from(state: &RigidBodyState) -> Self {
        let RigidBodyState { position, rotation, linear_velocity, angular_velocity, is_asleep } =
            *state;
        Self { position, rotation, linear_velocity, angular_velocity, is_asleep }
    }
}

impl From<ExactBodyState> for RigidBodyState {
    fn from(state: ExactBodyState) -> Self {
        let ExactBodyState { position, rotation, linear_velocity, angular_velocity, is_asleep } =
            state;
        Self { position, rotation, linear_velocity, angular_velocity, is_asleep }
    }
}

impl Vector for RigidBodyState {
    fn to_xyz(&self) -> [f64; 3] {
        self.position.to_xyz()
    }

    fn from_xyz(xyz: [f64; 3]) -> Self {
        Self { position: Vec3::from_xyz(xyz), ..Self::default() }
    }

    fn set_xyz(&mut self, xyz: [f64; 3]) {
        self.position.set_xyz(xyz);
    }

    fn velocity(&self) -> Option<[f64; 3]> {
        Some(if self.is_asleep { [0.0; 3] } else { self.linear_velocity.to_xyz() })
    }
}

impl Orientation for RigidBodyState {
    fn to_xyzw(&self) -> [f64; 4] {
        self.rotation.to_xyzw()
    }

    fn from_xyzw(xyzw: [f64; 4]) -> Self {
        Self { rotation: Orientation::from_xyzw(xyzw), ..Self::default() }
    }

    fn set_xyzw(&mut self, xyzw: [f64; 4]) {
        self.rotation.set_xyzw(xyzw);
    }
}

impl Interpolate for RigidBodyState {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self {
            position: self.position.interpolate(&to.position, t),
            rotation: self.rotation.interpolate(&to.rotation, t),
            linear_velocity: self.linear_velocity.interpolate(&to.linear_velocity, t),
            angular_velocity: self.angular_velocity.interpolate(&to.angular_velocity, t),
            is_asleep: self.is_asleep.interpolate(&to.is_asleep, t),
        }
    }
}

/// The share of a small error by which a body is moved. Its velocity makes up the rest.
const MOVED_SHARE: f32 = 0.2;

/// Brings a body that a client simulates towards the server's, without a jolt.
///
/// ```
/// # use netrole::{BodyCorrection, RigidBodyState};
/// # use glam::Vec3;
/// let server = RigidBodyState { linear_velocity: Vec3::Y, ..Default::default() };
/// let local = RigidBodyState { position: Vec3::X, ..server };
/// let corrected = BodyCorrection::default().apply(&local, &server);
/// assert_eq!(corrected.position, Vec3::X * 0.8);
/// // Now write `corrected` to the engine's body.
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct BodyCorrection {
    snap_distance: f32,
    snap_angle: f32,
    rest_speed: f32,
    catch_up: Duration,
}

impl Default for BodyCorrection {
    fn default() -> Self {
        Self {
            snap_distance: 2.0,
            snap_angle: 1.5,
            rest_speed: 0.05,
            catch_up: Duration::from_millis(200),
        }
    }
}

impl BodyCorrection {
    /// An error of position from which the body snaps. The default is 2.
    pub fn snap_distance(self, snap_distance: f32) -> Self {
        Self { snap_distance, ..self }
    }

    /// An error of rotation, in radians, from which the rotation snaps. The default is 1.5.
    pub fn snap_angle(self, snap_angle: f32) -> Self {
        Self { snap_angle, ..self }
    }

    /// A body that is slower than this, in units and in radians, is at rest. The default is 0.05.
    pub fn rest_speed(self, rest_speed: f32) -> Self {
        Self { rest_speed, ..self }
    }

    /// The time in which the velocity makes up its part. The default is 200 ms. It should be no
    /// shorter than the time between updates, or the body overshoots.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn catch_up(self, catch_up: Duration) -> Self {
        assert!(!catch_up.is_zero(), "`catch_up` must be above zero");
        Self { catch_up, ..self }
    }

    /// The state to give the local body: `server` itself if that is at rest or far away, and
    /// otherwise 20% of the way there, with a velocity that makes up the other 80%.
    pub fn apply(&self, local: &RigidBodyState, server: &RigidBodyState) -> RigidBodyState {
        let offset = server.position - local.position;
        let speed = server.linear_velocity.length().max(server.angular_velocity.length());
        let is_near = offset.length() < self.snap_distance;
        if server.is_asleep || speed < self.rest_speed || !is_near {
            return *server;
        }
        let per_second = (1.0 - MOVED_SHARE) / self.catch_up.as_secs_f32();
        let mut corrected = RigidBodyState {
            position: local.position + offset * MOVED_SHARE,
            linear_velocity: server.linear_velocity + offset * per_second,
            ..*server
        };
        let turn = server.rotation * local.rotation.conjugate();
        let turn = if turn.w < 0.0 { -turn } else { turn }.to_scaled_axis();
        if turn.length() < self.snap_angle {
            corrected.rotation = local.rotation.interpolate(&server.rotation, MOVED_SHARE);
            corrected.angular_velocity += turn * per_second;
        }
        corrected
    }
}
