//! The trait of everything that can be sent, and what its methods are given.

use super::reader::MAX_DECODED_BYTES;
use super::{
    BitReader, BitWriter, Exact, Loader, Malformed, Mismatch, Repr, Saved, Saver, Shape, Steps,
    Value, Version, short_type_name,
};

/// How many boxes and collections may lie inside one another.
pub(crate) const MAX_DEPTH: u32 = 64;
pub(super) const DEFAULT_MAX_LEN: usize = 1 << 20;

/// A value that can be a replicated field or an RPC argument.
///
/// Implement it with `#[derive(Wire)]`. For a type of another crate, mark the field `serde`.
/// `Q` is the quantiser that an attribute chose; a bound on your own generics is just `T: Wire`.
// No method takes `self`: the prelude exports this trait, and would shadow `str::matches`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be sent",
    label = "not sendable, or not with this quantiser",
    note = "put `#[derive(Wire)]` on a type of your own, add the option `serde` for any serde type, or give a field `with = Own` for another crate's type",
    note = "`step`, `range` and `angle` take floats, `unit` a 2D or 3D vector, and `rotation` a quaternion"
)]
pub trait Wire<Q: Copy = Exact>: Sized + 'static {
    #[doc(hidden)]
    type Repr: Repr;

    /// Whether a delta of an unchanged value is so short that a vector needs no flag per axis.
    #[doc(hidden)]
    const AXIS: bool = false;

    #[doc(hidden)]
    fn describe(rule: Rule<Q>, shape: &mut Shape);

    #[doc(hidden)]
    fn show(rule: Rule<Q>, value: &Self) -> Value;

    #[doc(hidden)]
    fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr;

    /// Whether capturing would give `repr`. Overridden where capturing allocates.
    #[doc(hidden)]
    #[inline]
    fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
        let mut capture = Capture::default();
        Self::capture(rule, value, &mut capture) == *repr && capture.problem.is_none()
    }

    /// Clamps the numbers that have a `range`, and leaves the others exact. Not every type can.
    #[doc(hidden)]
    fn bring_into_range(_: Rule<Q>, _: &mut Self) {}

    #[doc(hidden)]
    fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed>;

    #[doc(hidden)]
    fn write(rule: Rule<Q>, repr: &Self::Repr, writer: &mut BitWriter);

    #[doc(hidden)]
    fn read(rule: Rule<Q>, reader: &mut BitReader) -> Result<Self::Repr, Malformed>;

    #[doc(hidden)]
    #[inline]
    fn write_delta(rule: Rule<Q>, repr: &Self::Repr, _: Past<Self::Repr>, writer: &mut BitWriter) {
        Self::write(rule, repr, writer);
    }

    #[doc(hidden)]
    #[inline]
    fn read_delta(
        rule: Rule<Q>,
        _: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        Self::read(rule, reader)
    }

    /// Says so if the value is a number or a vector whose axes are coded by `step`, one to a lane.
    #[doc(hidden)]
    fn steps(_: Rule<Q>) -> Option<Steps> {
        None
    }

    /// Reports the bits of every actor id inside the value.
    #[doc(hidden)]
    fn references(_: &Self::Repr, _found: &mut dyn FnMut(u64)) {}

    /// Appends the exact value, whatever the quantiser and the bound on its length.
    #[doc(hidden)]
    fn write_saved(_: Rule<Q>, _: &Self, saver: &mut Saver) {
        saver.refuse(format!("a `{}` cannot be saved", short_type_name::<Self>()));
    }

    /// Appends the values as one list.
    #[doc(hidden)]
    #[inline]
    fn write_saved_list(rule: Rule<Q>, values: &[Self], saver: &mut Saver) {
        saver.array(values.len(), |saver| {
            values.iter().for_each(|value| Self::write_saved(rule, value, saver));
        });
    }

    #[doc(hidden)]
    fn read_saved(_: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        Err(loader.is_no::<Self>(saved))
    }
}

/// The options of one field or argument.
#[derive(Clone, Copy, Debug)]
pub struct Rule<Q> {
    pub(super) quantizer: Q,
    pub(super) max_len: usize,
}

impl<Q: Copy> Rule<Q> {
    /// A rule with the default bound on length.
    pub const fn new(quantizer: Q) -> Self {
        Self { quantizer, max_len: DEFAULT_MAX_LEN }
    }

    /// Bounds the outermost string or collection.
    pub const fn max_len(self, max_len: usize) -> Self {
        Self { max_len, ..self }
    }

    /// The rule for a collection's elements.
    pub(super) const fn inner(self) -> Self {
        Self::new(self.quantizer)
    }
}

/// Why a value cannot be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unsendable {
    #[error("its length is {len} and its `max_len` is {max_len}")]
    TooLong { len: usize, max_len: usize },
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("decoding it may take more than {} MiB of memory", MAX_DECODED_BYTES >> 20)]
    TooMuchMemory,
    #[error("serde refused it: {0}")]
    Serde(String),
    #[error(
        "a client may not send NaN or infinity; wrap the type in `netrole::AnyFloat` to allow it"
    )]
    NotFinite,
}

/// Notes the first problem met while capturing, so that capturing itself cannot fail.
#[derive(Debug, Default)]
pub struct Capture {
    depth: u32,
    /// What the peer's reader will charge for all that has been captured.
    memory: usize,
    has_serde: bool,
    pub(crate) problem: Option<Unsendable>,
    /// A number lay between two of its quantiser's levels.
    pub(crate) was_rounded: bool,
    /// A number lay outside its quantiser's range, as a NaN does.
    pub(crate) was_clamped: bool,
    pub(super) has_non_finite: bool,
    pub(super) is_default: bool,
    /// That of the peer for which the value is captured.
    pub version: Version,
    /// A variant or a member that the peer lacks was given its fallback.
    pub(crate) was_downgraded: bool,
    lacked_variant: bool,
}

impl Capture {
    /// For the value that a field has in its type's `Default`.
    pub(crate) fn of_default(version: Version) -> Self {
        Self { is_default: true, ..Self::at(version) }
    }

    pub(crate) fn at(version: Version) -> Self {
        Self { version, ..Self::default() }
    }

    /// Whether the peer lacks a member that was added in `since`. If so, its fallback must be captured.
    #[inline(always)]
    pub fn lacks_member(&mut self, since: u32) -> bool {
        let lacks = !self.version.knows(since);
        self.was_downgraded |= lacks;
        lacks
    }

    /// The same for the variant that a value has.
    #[inline(always)]
    pub fn lacks_variant(&mut self, since: u32) -> bool {
        self.lacked_variant |= !self.version.knows(since);
        self.lacks_member(since)
    }

    /// Captures a key of a map or a set, unless it has a variant that the peer lacks. Its fallback could
    /// take the place of another key.
    #[inline]
    pub(super) fn key<R>(&mut self, capture: impl FnOnce(&mut Self) -> R) -> Option<R> {
        let outer = std::mem::take(&mut self.lacked_variant);
        let key = capture(self);
        (!std::mem::replace(&mut self.lacked_variant, outer)).then_some(key)
    }

    pub(super) fn refuse(&mut self, problem: Unsendable) {
        self.problem.get_or_insert(problem);
    }

    /// For a value that a client sends.
    #[inline]
    pub(crate) fn refuse_non_finite(&mut self) {
        if self.has_non_finite {
            self.refuse(Unsendable::NotFinite);
        }
    }

    pub(super) fn check_len(&mut self, len: usize, max_len: usize) {
        if len > max_len {
            self.refuse(Unsendable::TooLong { len, max_len });
        }
    }

    /// For a value that has `depth` levels of its own.
    pub(super) fn check_depth(&mut self, depth: u32) {
        if self.depth + depth > MAX_DEPTH {
            self.refuse(Unsendable::TooDeep);
        }
    }

    /// Mirrors [`BitReader::charge`]. Without a serde value nothing is refused, because a list may
    /// grow past the limit by deltas, which are charged only for what they add.
    pub(super) fn charge(&mut self, bytes: usize) {
        self.memory = self.memory.saturating_add(bytes);
        if self.has_serde && self.memory > MAX_DECODED_BYTES {
            self.refuse(Unsendable::TooMuchMemory);
        }
    }

    pub(super) fn charge_serde(&mut self, bytes: usize) {
        self.has_serde = true;
        self.charge(bytes);
    }

    pub(super) fn nested<T>(&mut self, capture: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.refuse(Unsendable::TooDeep);
        }
        self.depth += 1;
        let value = capture(self);
        self.depth -= 1;
        value
    }
}

/// Distances in ticks between the versions that a delta involves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    /// From the base to the new version; zero when the base is only the type's default.
    pub(crate) ahead: u32,
    /// From the older version to the base.
    pub(crate) behind: u32,
}

/// How far one axis of a location has probably moved since the base, and how far out that may be.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Travel {
    pub(crate) distance: f64,
    pub(crate) doubt: f64,
}

/// What a field's options say about how it changes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hint<'a> {
    None,
    /// It is a velocity.
    Rate,
    /// It is a location, or what is left of its axes.
    Drift(&'a [Travel]),
}

impl Hint<'_> {
    #[inline(always)]
    pub(crate) fn for_axis(self, axis: usize) -> Self {
        match self {
            Self::Drift(axes) => Self::Drift(axes.get(axis..).unwrap_or_default()),
            other => other,
        }
    }

    #[inline(always)]
    pub(super) fn travel(self) -> Option<Travel> {
        match self {
            Self::Drift(axes) => axes.first().copied(),
            _ => None,
        }
    }
}

/// What both ends already know about a value.
#[derive(Debug)]
pub struct Past<'a, R> {
    pub(crate) base: &'a R,
    pub(crate) older: Option<&'a R>,
    pub(crate) span: Span,
    pub(crate) hint: Hint<'a>,
}

impl<R> Clone for Past<'_, R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Past<'_, R> {}

impl<'a, R> Past<'a, R> {
    /// The past of one part of the value.
    #[inline]
    pub fn part<P>(self, select: impl Fn(&'a R) -> &'a P) -> Past<'a, P> {
        let base = select(self.base);
        Past { base, older: self.older.map(select), span: self.span, hint: Hint::None }
    }

    /// The past of a part that only some variants have.
    #[inline]
    pub fn variant<P>(self, select: impl Fn(&'a R) -> Option<&'a P>) -> Option<Past<'a, P>> {
        let base = select(self.base)?;
        Some(Past { base, older: self.older.and_then(select), span: self.span, hint: Hint::None })
    }

    /// Whether the base is just a default, and so says nothing about a changed number.
    #[inline]
    pub(super) fn is_default(self) -> bool {
        self.span.ahead == 0
    }
}
