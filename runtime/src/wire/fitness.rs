//! Makes a type that cannot be sent one compile error, and not one for each use of it.
//!
//! Generated code asks a [`Probe`], and for such a type goes on with the quantiser [`Unfit`], which
//! suits every type. A single assertion, with a message of its own, then stops the build.

use std::marker::PhantomData;

use super::types::{Convert, HasLength, Inside, Whole, With};
use super::{
    Angle, BitReader, BitWriter, Capture, Exact, Malformed, Range, Rotation, Rule, Serde, Shape,
    Step, Unit, Value, Wire,
};

/// Stands in for the quantiser of a type that cannot have it.
#[derive(Clone, Copy, Debug)]
pub struct Unfit;

#[diagnostic::do_not_recommend]
impl<T: 'static> Wire<Unfit> for T {
    type Repr = ();

    fn describe(_: Rule<Unfit>, _: &mut Shape) {}

    fn show(_: Rule<Unfit>, _: &Self) -> Value {
        Value::Nothing
    }

    fn capture(_: Rule<Unfit>, _: &Self, _: &mut Capture) {}

    fn restore(_: Rule<Unfit>, (): &()) -> Result<Self, Malformed> {
        Err(Malformed("the type cannot be sent"))
    }

    fn write(_: Rule<Unfit>, (): &(), _: &mut BitWriter) {}

    fn read(_: Rule<Unfit>, _: &mut BitReader) -> Result<(), Malformed> {
        Ok(())
    }
}

/// Its own items apply if `T` can be sent with `Q`, and otherwise those of [`Otherwise`].
#[derive(Debug)]
pub struct Probe<T, Q>(pub Rule<Q>, pub PhantomData<T>);

impl<T> Probe<T, Exact> {
    /// For a value without options. A `const` block at each use would be compiled as a function is.
    pub const PLAIN: Self = Self(Rule::new(Exact), PhantomData);
}

impl<T: Wire<Q>, Q: Copy> Probe<T, Q> {
    /// It can.
    pub const FITS: bool = true;

    /// The rule as it is.
    #[inline(always)]
    pub fn rule(self) -> Rule<Q> {
        self.0
    }
}

/// See [`Probe`].
pub trait Otherwise: Sized {
    /// It cannot.
    const FITS: bool = false;

    /// The route of a `with` does not convert it.
    const CONVERTS: bool = false;

    /// A rule that compiles.
    fn rule(self) -> Rule<Unfit> {
        Rule::new(Unfit)
    }

    /// For a `location` or `velocity` that is no vector.
    fn access(self) {}

    /// For a predicted field that is not `Clone`. It says that nothing was cloned.
    fn clone_field<T>(self, _from: &T, _to: &mut T) -> bool {
        false
    }
}

impl<T, Q> Otherwise for Probe<T, Q> {}

/// The quantiser `Q` if it `FITS`, for where a type is needed.
pub trait Pick<const FITS: bool> {
    /// `Self` or [`Unfit`].
    type Quantizer;
}

impl<Q> Pick<true> for Q {
    type Quantizer = Q;
}

impl<Q> Pick<false> for Q {
    type Quantizer = Unfit;
}

// Not from a macro, whose text the compiler would quote in each error.

/// What `fits_exact` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent",
    label = "not this type",
    note = "put `#[derive(Wire)]` on a type of your own and on all that it holds, add the option `serde` for any serde type, or give a field `with = Own` for another crate's type"
)]
pub trait Sendable {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Exact>> Sendable for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_exact<T: Sendable>() {}

/// What `fits_serde` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent with `serde`",
    label = "not this type",
    note = "derive `Serialize` and `Deserialize` for it, or derive `Wire` and remove the option"
)]
pub trait SendableBySerde {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Serde>> SendableBySerde for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_serde<T: SendableBySerde>() {}

/// What `fits_step` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised with `step`",
    label = "not this type",
    note = "`step` takes `f32`, `f64`, and vectors and collections of them; remove `quantize` from anything else, or put it on a struct's own fields"
)]
pub trait HasSteps {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Step>> HasSteps for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_step<T: HasSteps>() {}

/// What `fits_range` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised with `range`",
    label = "not this type",
    note = "`range` takes `f32`, `f64`, and vectors and collections of them; remove `quantize` from anything else, or put it on a struct's own fields"
)]
pub trait HasRange {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Range>> HasRange for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_range<T: HasRange>() {}

/// What `fits_angle` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised as an `angle`",
    label = "not this type",
    note = "`angle` takes radians as `f32` or `f64`; for a quaternion, write `rotation`"
)]
pub trait IsAngle {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Angle>> IsAngle for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_angle<T: IsAngle>() {}

/// What `fits_unit` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised as a `unit` vector",
    label = "not this type",
    note = "`unit` takes a 2D or 3D vector of floats; for a number from 0 to 1, write `range = 0.0..=1.0`"
)]
pub trait IsDirection {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Unit>> IsDirection for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_unit<T: IsDirection>() {}

/// What `fits_rotation` asks for.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be quantised as a `rotation`",
    label = "not this type",
    note = "`rotation` takes a quaternion; for radians, write `angle`"
)]
pub trait IsRotation {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Rotation>> IsRotation for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_rotation<T: IsRotation>() {}

impl<T: Convert<R>, R> Probe<T, With<R>> {
    /// The route converts it, whether or not the result can be sent.
    pub const CONVERTS: bool = true;
}

/// The route through `DEPTH` containers to a type that converts to `Self`.
pub trait Route<const DEPTH: usize>: Sized {
    /// `With` that route.
    type Quantizer;
}

impl<Own> Route<0> for Own {
    type Quantizer = With<Whole<Own>>;
}

impl<Own> Route<1> for Own {
    type Quantizer = With<Inside<Whole<Own>>>;
}

impl<Own> Route<2> for Own {
    type Quantizer = With<Inside<Inside<Whole<Own>>>>;
}

impl<Own> Route<3> for Own {
    type Quantizer = With<Inside<Inside<Inside<Whole<Own>>>>>;
}

/// What `fits_with` asks for. `Own` is there for the message.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be converted to and from `{Own}`",
    label = "not this type",
    note = "`with` needs both `impl From<&Foreign> for {Own}` and `impl From<{Own}> for Foreign`",
    note = "`Foreign` is this type, or what it holds within three levels of options, boxes, arrays, lists, sets and maps' values",
    note = "in a set, `{Own}` needs `Ord` or `Hash` as the set does; a map's keys must be `Wire` and `Clone`"
)]
pub trait Converts<Own, Q> {}

#[diagnostic::do_not_recommend]
impl<T: Convert<R>, Own, R> Converts<Own, With<R>> for T {}

/// What `fits_with` asks of the type that `with` names.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent, so `with` cannot name it",
    label = "not this type",
    note = "put `#[derive(Wire)]` on it"
)]
pub trait SendableProxy {}

#[diagnostic::do_not_recommend]
impl<T: Wire<Exact>> SendableProxy for T {}

/// Compiles only for a type that can be sent so.
pub const fn fits_with<T: Converts<Own, Q>, Own: SendableProxy, Q>() {}

/// What `has_length_with` asks for.
#[diagnostic::on_unimplemented(
    message = "`max_len` needs a string or a collection, and `{Self}` is sent as neither",
    label = "has no length to bound",
    note = "put `#[wire(max_len = ..)]` on a member of the type that `with` names"
)]
pub trait HasLengthWith<Q> {}

#[diagnostic::do_not_recommend]
impl<T: Convert<R, Sent: HasLength>, R> HasLengthWith<With<R>> for T {}

#[diagnostic::do_not_recommend]
impl<T> HasLengthWith<Unfit> for T {}

/// Compiles only if `max_len` can bound what the type is sent as.
pub const fn has_length_with<T: HasLengthWith<Q>, Q>() {}
