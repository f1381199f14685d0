//! Where an actor is and which way it is turned, and how a base carries what is attached to it.

use std::f64::consts::{PI, TAU};

use super::{AnyId, Point, moved};
use crate::glams::for_each_glam;

/// In the order x, y, z, w.
pub(crate) type Quaternion = [f64; 4];

/// What a `rotation` field must be: a quaternion, or an angle in radians from x towards y.
///
/// ```
/// use netrole::Orientation;
///
/// /// Degrees clockwise, as a compass has them.
/// struct Heading(f32);
///
/// impl Orientation for Heading {
///     fn to_xyzw(&self) -> [f64; 4] {
///         (-self.0.to_radians()).to_xyzw()
///     }
///
///     fn from_xyzw(xyzw: [f64; 4]) -> Self {
///         Self(-f32::from_xyzw(xyzw).to_degrees())
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `rotation`",
    label = "not a quaternion or an angle",
    note = "use a glam quaternion, `[f32; 4]` or `f32`, or implement `netrole::Orientation`"
)]
pub trait Orientation: Sized + 'static {
    /// The quaternion. An angle turns about z.
    fn to_xyzw(&self) -> [f64; 4];

    /// The nearest value to a quaternion.
    fn from_xyzw(xyzw: [f64; 4]) -> Self;

    /// Turns it. A type that holds more than a rotation keeps the rest.
    fn set_xyzw(&mut self, xyzw: [f64; 4]) {
        *self = Self::from_xyzw(xyzw);
    }

    /// Adds whole turns to an angle, so that interpolating from `other` goes the short way.
    #[doc(hidden)]
    fn unwind(&mut self, _other: &Self) {}
}

macro_rules! angles {
    ($($float:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Orientation for $float {
            fn to_xyzw(&self) -> [f64; 4] {
                let (sine, cosine) = (f64::from(*self) / 2.0).sin_cos();
                [0.0, 0.0, sine, cosine]
            }

            fn from_xyzw(xyzw: [f64; 4]) -> Self {
                let [x, y, _] = rotate(xyzw, [1.0, 0.0, 0.0]);
                y.atan2(x) as Self
            }

            fn unwind(&mut self, other: &Self) {
                *self -= (((f64::from(*self - *other) + PI) / TAU).floor() * TAU) as Self;
            }
        }
    )*};
}

angles!(f32, f64);

macro_rules! quaternions {
    ($($type:ty: $float:ty, $from:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Orientation for $type {
            fn to_xyzw(&self) -> [f64; 4] {
                <[$float; 4]>::from(*self).map(f64::from)
            }

            fn from_xyzw(xyzw: [f64; 4]) -> Self {
                $from(xyzw.map(|part| part as $float))
            }
        }
    )*};
}

quaternions! {
    [f32; 4]: f32, std::convert::identity;
    [f64; 4]: f64, std::convert::identity;
}
for_each_glam! {
    quaternions! {
        math::Quat: f32, Self::from_array;
        math::DQuat: f64, Self::from_array;
    }
}

fn product([x, y, z, w]: Quaternion, [a, b, c, d]: Quaternion) -> Quaternion {
    [
        w * a + x * d + y * c - z * b,
        w * b - x * c + y * d + z * a,
        w * c + x * b - y * a + z * d,
        w * d - x * a - y * b - z * c,
    ]
}

fn inverse([x, y, z, w]: Quaternion) -> Quaternion {
    [-x, -y, -z, w]
}

fn rotate(by: Quaternion, [x, y, z]: Point) -> Point {
    let [x, y, z, _] = product(product(by, [x, y, z, 0.0]), inverse(by));
    [x, y, z]
}

/// A location and a rotation, each `None` if there is no such field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pose {
    pub(crate) location: Option<Point>,
    pub(crate) rotation: Option<Quaternion>,
}

impl Pose {
    /// From an actor's fields. A quaternion that has no length, as an array's default, does not turn.
    pub(crate) fn new(location: Option<Point>, rotation: Option<Quaternion>) -> Self {
        let normalise = |rotation: Quaternion| {
            let length = rotation.iter().map(|part| part * part).sum::<f64>().sqrt();
            if length.is_normal() {
                rotation.map(|part| part / length)
            } else {
                [0.0, 0.0, 0.0, 1.0]
            }
        };
        Self { location, rotation: rotation.map(normalise) }
    }

    /// The pose of what is attached to this with the pose `own`. Where that lacks a part, it has this one's.
    #[inline]
    pub(crate) fn carry(self, own: Self) -> Self {
        let offset = own.location.map(|own| self.rotation.map_or(own, |by| rotate(by, own)));
        Self {
            location: self.location.into_iter().chain(offset).reduce(|a, b| moved(a, b, 1.0)),
            rotation: self.rotation.into_iter().chain(own.rotation).reduce(product),
        }
    }

    /// Undoes [`Self::carry`].
    pub(crate) fn relative(self, carried: Self) -> Self {
        let back = Self { location: None, rotation: self.rotation.map(inverse) };
        let origin = self.location.unwrap_or_default();
        let location = carried.location.map(|place| moved(place, origin, -1.0));
        back.carry(Self { location, ..carried }).limited_to(carried)
    }

    /// With `other`'s parts where it has none.
    pub(crate) fn or(self, other: Self) -> Self {
        Self {
            location: self.location.or(other.location),
            rotation: self.rotation.or(other.rotation),
        }
    }

    /// Without the parts that `other` lacks.
    pub(crate) fn limited_to(self, other: Self) -> Self {
        Self {
            location: other.location.and(self.location),
            rotation: other.rotation.and(self.rotation),
        }
    }

    /// Adds up a chain, which has an actor's own pose and then those of its bases.
    pub(crate) fn of_chain(chain: impl Iterator<Item = Self>) -> Self {
        chain.fold(Self::default(), |carried, base| base.carry(carried))
    }

    /// [`Self::of_chain`] for links of the past or of a view. A link is an actor's own pose and its base, and
    /// `link` gives those of the bases. They may be lacking, or be from different moments and so form a loop,
    /// which is longer than `limit`.
    pub(crate) fn of_links(
        (own, mut next): (Self, Option<AnyId>),
        limit: usize,
        link: impl Fn(AnyId) -> Option<(Self, Option<AnyId>)>,
    ) -> Option<Self> {
        let mut carried = own.carry(Self::default());
        for _ in 0..=limit {
            let Some(base) = next else { return Some(carried) };
            let (own, base) = link(base)?;
            (carried, next) = (own.carry(carried), base);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_near<const N: usize>(got: Option<[f64; N]>, wanted: [f64; N]) {
        let got = got.unwrap();
        assert!(got.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-12), "{got:?}");
    }

    #[test]
    fn a_base_turns_an_offset_and_relative_undoes_that() {
        let base = Pose::new(Some([10.0, 0.0, 0.0]), Some((PI / 2.0).to_xyzw()));
        let own = Pose::new(Some([2.0, 0.0, 1.0]), Some([0.6, 0.0, 0.0, 0.8]));
        let carried = base.carry(own);
        assert_near(carried.location, [10.0, 2.0, 1.0]);
        assert_near(base.relative(carried).location, [2.0, 0.0, 1.0]);
        assert_near(base.relative(carried).rotation, [0.6, 0.0, 0.0, 0.8]);
    }

    #[test]
    fn a_link_without_a_location_still_turns_what_it_carries() {
        let half_turn = Pose::new(None, Some(PI.to_xyzw()));
        let at = |x| Pose::new(Some([x, 0.0, 0.0]), None);
        assert_near(
            Pose::of_chain([at(1.0), half_turn, at(5.0)].into_iter()).location,
            [4.0, 0.0, 0.0],
        );
    }

    #[test]
    fn an_angle_unwinds_to_within_half_a_turn() {
        let mut angle = -3.0_f64;
        angle.unwind(&3.0);
        assert_eq!(angle, TAU - 3.0);
    }
}
