//! What the attributes say about one replicated field.

use std::marker::PhantomData;

use super::{Motion, Point, Vector};
use crate::wire::fitness::Otherwise;

/// The options of `#[replicate(..)]` that are plain data.
#[derive(Clone, Copy, Debug)]
pub struct FieldOptions {
    /// The text of its `if`.
    pub condition: Option<&'static str>,
    /// Its condition may read `net.dirty`.
    pub reads_dirty: bool,
    /// It has `reset`.
    pub reset: bool,
    /// It has a `notify`.
    pub notify: bool,
    /// It has `from = owner`.
    pub from_owner: bool,
    /// It has `from = server`.
    pub from_server: bool,
    /// It has `location`.
    pub location: bool,
    /// It has `velocity`.
    pub velocity: bool,
    /// It has `rotation`.
    pub rotation: bool,
    /// It has `state`.
    pub state: bool,
    /// It has `predict`.
    pub predict: bool,
    /// It has `interpolate`.
    pub interpolate: bool,
    /// It has `rewind`.
    pub rewind: bool,
    /// Its `tolerance`.
    pub tolerance: Option<f64>,
    /// Its `snap`.
    pub snap: Option<f64>,
    /// Its `since`, or 1.
    pub since: u32,
}

impl FieldOptions {
    /// Those of a bare `#[replicate]`.
    pub const NONE: Self = Self {
        condition: None,
        reads_dirty: false,
        reset: false,
        notify: false,
        from_owner: false,
        from_server: false,
        location: false,
        velocity: false,
        rotation: false,
        state: false,
        predict: false,
        interpolate: false,
        rewind: false,
        tolerance: None,
        snap: None,
        since: 1,
    };
}

/// Reads a field as numbers, if it is a location or a velocity.
pub trait Access<T>: Copy + Send + Sync + 'static {
    /// Its components, and the velocity that it holds, if any.
    fn motion(self, value: &T) -> Option<Motion>;
    /// Moves it.
    fn set(self, value: &mut T, point: Point);

    /// Its components.
    #[inline]
    fn location(self, value: &T) -> Option<Point> {
        Some(self.motion(value)?.0)
    }
}

/// For any other field.
impl<T> Access<T> for () {
    fn motion(self, _: &T) -> Option<Motion> {
        None
    }

    fn set(self, _: &mut T, _: Point) {}
}

/// For a location or a velocity.
#[derive(Clone, Copy, Debug)]
pub struct Spatial;

impl<T: Vector> Access<T> for Spatial {
    #[inline]
    fn motion(self, value: &T) -> Option<Motion> {
        Some((value.to_xyz(), value.velocity()))
    }

    fn set(self, value: &mut T, point: Point) {
        value.set_xyz(point);
    }
}

/// Lets a location or a velocity be read as numbers, and a predicted field be cloned.
#[derive(Debug)]
pub struct Conversions<T>(pub PhantomData<T>);

impl<T: Vector> Conversions<T> {
    /// As [`Otherwise::access`], for a vector.
    pub fn access(self) -> Spatial {
        Spatial
    }
}

impl<T: Clone> Conversions<T> {
    /// As [`Otherwise::clone_field`], for a type that can be cloned.
    pub fn clone_field(self, from: &T, to: &mut T) -> bool {
        to.clone_from(from);
        true
    }
}

impl<T> Otherwise for Conversions<T> {}

/// Compiles only for a vector.
pub const fn is_vector<T: Vector>() {}
