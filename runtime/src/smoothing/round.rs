//! Interpolates what lies on a circle or a sphere. A field's quantiser says that it does.

use std::f64::consts::{PI, TAU};

use crate::glams::for_each_glam;

/// Up to four floats.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated as an angle, a direction or a rotation",
    label = "not a float, a vector or a quaternion",
    note = "put the quantiser inside a type of your own, and implement `netrole::Interpolate` for that"
)]
pub trait Components: Copy {
    /// With zeros for those that it lacks.
    fn spread(self) -> [f64; 4];
    /// Ignores those that it lacks.
    fn gather(components: [f64; 4]) -> Self;
}

macro_rules! components {
    ($($type:ty: [$float:ty; $len:literal], $spread:expr, $gather:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Components for $type {
            fn spread(self) -> [f64; 4] {
                let own: [$float; $len] = $spread(self);
                std::array::from_fn(|index| own.get(index).map_or(0.0, |own| (*own).into()))
            }

            fn gather(components: [f64; 4]) -> Self {
                $gather(std::array::from_fn::<$float, $len, _>(|index| components[index] as $float))
            }
        }
    )*};
    ($($type:ty: [$float:ty; $len:literal]),*) => {
        components! { $($type: [$float; $len], Into::into, Self::from;)* }
    };
}

components! {
    f32: [f32; 1], |one| [one], |[one]: [_; 1]| one;
    f64: [f64; 1], |one| [one], |[one]: [_; 1]| one;
}
components!([f32; 2]: [f32; 2], [f32; 3]: [f32; 3], [f32; 4]: [f32; 4]);
components!([f64; 2]: [f64; 2], [f64; 3]: [f64; 3], [f64; 4]: [f64; 4]);
for_each_glam! {
    components!(math::Vec2: [f32; 2], math::Vec3: [f32; 3], math::Vec3A: [f32; 3]);
    components!(math::DVec2: [f64; 2], math::DVec3: [f64; 3]);
    components! {
        math::Quat: [f32; 4], Into::into, Self::from_array;
        math::DQuat: [f64; 4], Into::into, Self::from_array;
    }
}

fn wrap(angle: f64) -> f64 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// The short way round, for each component. The result is from -π to π.
pub fn between_angles<T: Components>(from: &T, to: &T, t: f32) -> T {
    let (from, to) = (from.spread(), to.spread());
    T::gather(std::array::from_fn(|index| {
        wrap(from[index] + wrap(to[index] - from[index]) * f64::from(t))
    }))
}

fn dot(a: [f64; 4], b: [f64; 4]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// At an even speed along the great circle.
fn slerp(from: [f64; 4], to: [f64; 4], t: f64) -> [f64; 4] {
    let (lengths, along) = ((dot(from, from) * dot(to, to)).sqrt(), dot(from, to));
    let angle = (along / lengths).clamp(-1.0, 1.0).acos();
    // No one circle joins two that are the same or opposite, or one that is zero.
    if angle.is_nan() || angle.sin() < 1e-6 {
        return if t < 1.0 { from } else { to };
    }
    let [a, b] = [1.0 - t, t].map(|share| (share * angle).sin() / angle.sin());
    std::array::from_fn(|index| from[index] * a + to[index] * b)
}

/// Keeps the length at one.
pub fn between_directions<T: Components>(from: &T, to: &T, t: f32) -> T {
    T::gather(slerp(from.spread(), to.spread(), t.into()))
}

/// The short way: a quaternion and its negative are one rotation.
pub fn between_rotations<T: Components>(from: &T, to: &T, t: f32) -> T {
    let (from, to) = (from.spread(), to.spread());
    let sign = dot(from, to).signum();
    T::gather(slerp(from, to.map(|component| component * sign), t.into()))
}
