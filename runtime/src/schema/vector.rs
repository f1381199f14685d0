//! The types that can be a location or a velocity.

use crate::glams::for_each_glam;

/// A place or direction; two-dimensional ones have zero for `z`.
pub(crate) type Point = [f64; 3];

/// Where something is, and how fast that changes if that is known.
pub(crate) type Motion = (Point, Option<Point>);

/// In seconds: how long a view extrapolates a motion before it holds still. A server sends a moving
/// actor again before that.
pub(crate) const MAX_EXTRAPOLATION: f64 = 0.5;

/// Where `point` gets to in `seconds`.
pub(crate) fn moved(point: Point, velocity: Point, seconds: f64) -> Point {
    std::array::from_fn(|axis| point[axis] + velocity[axis] * seconds)
}

#[inline]
pub(crate) fn distance_squared(a: Point, b: Point) -> f64 {
    (0..3).map(|axis| (a[axis] - b[axis]) * (a[axis] - b[axis])).sum()
}

/// A vector of two or three numbers, as `location` and `velocity` fields must be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `location` or a `velocity`",
    label = "not a vector",
    note = "use a 2D or 3D glam vector, `[f32; 2]` or `[f32; 3]`, or implement `netrole::Vector`"
)]
pub trait Vector: Sized + 'static {
    /// The components, with zero for a missing third.
    fn to_xyz(&self) -> [f64; 3];

    /// The nearest vector to these components.
    fn from_xyz(xyz: [f64; 3]) -> Self;

    /// Moves it. A type that holds more than a place keeps the rest.
    fn set_xyz(&mut self, xyz: [f64; 3]) {
        *self = Self::from_xyz(xyz);
    }

    /// The rate of change per second, for a type that holds its own.
    fn velocity(&self) -> Option<[f64; 3]> {
        None
    }
}

macro_rules! vectors {
    ($($vector:ty: [$number:ty; $len:literal]),* $(,)?) => {$(
        #[diagnostic::do_not_recommend]
        impl Vector for $vector {
            #[inline]
            fn to_xyz(&self) -> [f64; 3] {
                let axes: [$number; $len] = (*self).into();
                std::array::from_fn(|axis| axes.get(axis).map_or(0.0, |axis| (*axis).into()))
            }

            fn from_xyz(xyz: [f64; 3]) -> Self {
                std::array::from_fn::<$number, $len, _>(|axis| xyz[axis] as $number).into()
            }
        }
    )*};
}

vectors!([f32; 2]: [f32; 2], [f32; 3]: [f32; 3], [f64; 2]: [f64; 2], [f64; 3]: [f64; 3]);

for_each_glam! {
    vectors! {
        math::Vec2: [f32; 2], math::Vec3: [f32; 3], math::Vec3A: [f32; 3],
        math::DVec2: [f64; 2], math::DVec3: [f64; 3],
        math::IVec2: [i32; 2], math::IVec3: [i32; 3],
    }
}
