//! Interpolates a field that has `with`. A game cannot implement [`Interpolate`] for another
//! crate's type, so the values are converted to its own and back.

use std::marker::PhantomData;

use super::Interpolate;
use crate::wire::fitness::Unfit;
use crate::wire::{Convert, With};

/// Its own function applies if what `T` is sent as interpolates, and otherwise [`Unconverted`]'s.
#[derive(Debug)]
pub struct Converted<T, Q>(PhantomData<(T, Q)>);

impl<T: Convert<R, Sent: Interpolate>, R> Converted<T, With<R>> {
    /// By way of the type that `with` names.
    pub fn between(from: &T, to: &T, t: f32) -> T {
        T::from_sent(from.to_sent().interpolate(&to.to_sent(), t))
    }
}

/// See [`Converted`].
pub trait Unconverted<T, Q> {
    /// As the field's type does by itself.
    fn between(from: &T, to: &T, t: f32) -> T
    where
        T: InterpolatesItself<Q>,
    {
        from.between(to, t)
    }
}

impl<T, Q> Unconverted<T, Q> for Converted<T, Q> {}

/// [`Interpolate`], with advice that suits a foreign type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    label = "has no values in between",
    note = "implement `netrole::Interpolate` for the type that `with` names, or take `interpolate` off this field"
)]
pub trait InterpolatesItself<Q> {
    /// See [`Interpolate::interpolate`].
    fn between(&self, to: &Self, t: f32) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Interpolate, R> InterpolatesItself<With<R>> for T {
    fn between(&self, to: &Self, t: f32) -> Self {
        self.interpolate(to, t)
    }
}

/// Spares a field that cannot be sent a second error.
#[diagnostic::do_not_recommend]
impl<T: Clone> InterpolatesItself<Unfit> for T {
    fn between(&self, _: &Self, _: f32) -> Self {
        self.clone()
    }
}
