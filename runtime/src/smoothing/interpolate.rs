//! The types that an `interpolate` field may have.

use std::fmt::Debug;

use crate::glams::for_each_glam;

/// A value that can be drawn between two states. Implement it for a field's own type.
///
/// ```
/// #[derive(Clone, Debug)]
/// struct Glow { hue: f32, is_lit: bool }
///
/// impl netrole::Interpolate for Glow {
///     fn interpolate(&self, to: &Self, t: f32) -> Self {
///         let (hue, is_lit) = (self.hue.interpolate(&to.hue, t), self.is_lit.interpolate(&to.is_lit, t));
///         Self { hue, is_lit }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    label = "has no values in between",
    note = "implement `netrole::Interpolate` for it, or take `interpolate` off this field"
)]
pub trait Interpolate: Clone + Debug + Send + Sync + 'static {
    /// `self` at a `t` of 0 and `to` at 1. Above 1 it should carry on in the same way, which is how
    /// missing data is bridged and corrections are smoothed.
    fn interpolate(&self, to: &Self, t: f32) -> Self;
}

macro_rules! numbers {
    ($round:expr; $($number:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Interpolate for $number {
            #[inline]
            fn interpolate(&self, to: &Self, t: f32) -> Self {
                let (from, to) = (*self as f64, *to as f64);
                // Nothing lies between a number and an infinity.
                match to - from {
                    difference if difference.is_finite() => $round(from + difference * f64::from(t)) as Self,
                    _ => (if t < 1.0 { from } else { to }) as Self,
                }
            }
        }
    )*};
}

numbers!(std::convert::identity; f32, f64);
numbers!(f64::round; u8, u16, u32, i8, i16, i32);

/// It changes when the later state is reached.
#[diagnostic::do_not_recommend]
impl Interpolate for bool {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        if t < 1.0 { *self } else { *to }
    }
}

/// It appears or goes when the later state is reached.
#[diagnostic::do_not_recommend]
impl<T: Interpolate> Interpolate for Option<T> {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        match (self, to) {
            (Some(from), Some(to)) => Some(from.interpolate(to, t)),
            _ if t < 1.0 => self.clone(),
            _ => to.clone(),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    #[inline]
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        std::array::from_fn(|index| self[index].interpolate(&to[index], t))
    }
}

for_each_glam! {
    macro_rules! by {
        ($between:expr; $($type:ident),*) => {$(
            #[diagnostic::do_not_recommend]
            impl Interpolate for math::$type {
                #[inline]
                fn interpolate(&self, to: &Self, t: f32) -> Self {
                    Self::from_array($between(&self.to_array(), &to.to_array(), t))
                }
            }
        )*};
    }

    by!(Interpolate::interpolate; Vec2, Vec3, Vec3A, Vec4, DVec2, DVec3, DVec4, IVec2, IVec3);
    by!(super::between_rotations; Quat, DQuat);
}
