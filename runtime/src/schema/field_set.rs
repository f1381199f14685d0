//! An actor's fields as a tree of types, so that the compiler writes the loops over them out flat.

use std::any::Any;
use std::marker::PhantomData;

use super::{FieldMask, Layout, Motion, Net, Point};
use crate::wire::{BitReader, BitWriter, Malformed, Span, Travel, Value};

/// A field's value in a box, with the field's index.
pub type Boxed = (usize, Box<dyn Any>);

/// The snapshots that a delta may build on: the type's default, the base and the one before it.
pub type Pasts<'a, S> = [&'a S; 3];

/// Which fields a delta has, and which of them each past snapshot is known for.
#[derive(Clone, Copy, Debug)]
pub struct Coding<'a> {
    pub(super) fields: FieldMask,
    pub(super) in_base: FieldMask,
    pub(super) in_older: FieldMask,
    pub(super) span: Span,
    pub(super) drift: &'a [Travel],
}

/// Some of the replicated fields of `A`. `at` is the index of the first among all of them.
pub trait FieldSet<A>: Send + Sync + 'static {
    /// The captured value of each field.
    type Snapshot: Clone + Send + Sync + 'static;

    /// How many fields there are.
    const COUNT: usize;

    /// Adds each field to `layout`, with `prefix` before its name.
    fn describe(&self, default: &Self::Snapshot, prefix: &str, layout: &mut Layout);

    /// Captures every field of the type's default, sendable or not.
    fn snapshot(&self, actor: &A) -> Self::Snapshot;

    /// The fields whose value no longer matches `snapshot`.
    fn changed(&self, actor: &A, snapshot: &Self::Snapshot, at: usize) -> FieldMask;

    /// Captures `fields`. One that cannot be sent is left as it was, and listed with the reason.
    fn capture(
        &self,
        actor: &A,
        snapshot: &mut Self::Snapshot,
        fields: FieldMask,
        at: usize,
        refused: &mut Vec<(usize, String)>,
    );

    /// Captures every field into `new`, and returns those that differ from `old`. One that cannot be
    /// sent keeps its old value, and is listed with the reason.
    fn advance(
        &self,
        actor: &A,
        old: &Self::Snapshot,
        new: &mut Self::Snapshot,
        at: usize,
        refused: &mut Vec<(usize, String)>,
    ) -> FieldMask;

    /// Gives `fields` the values that a receiver would get, and returns those that were rounded.
    fn quantize(&self, actor: &mut A, fields: FieldMask, at: usize) -> FieldMask;

    /// Those of `fields` in which two snapshots differ.
    fn diff(
        &self,
        a: &Self::Snapshot,
        b: &Self::Snapshot,
        fields: FieldMask,
        at: usize,
    ) -> FieldMask;

    /// Copies `fields`.
    fn copy(&self, from: &Self::Snapshot, to: &mut Self::Snapshot, fields: FieldMask, at: usize);

    /// The fields whose condition holds.
    fn visible(&self, actor: &A, net: &Net, at: usize) -> FieldMask;

    /// Writes a delta.
    fn write(
        &self,
        snapshot: &Self::Snapshot,
        pasts: Pasts<Self::Snapshot>,
        coding: &Coding,
        at: usize,
        writer: &mut BitWriter,
    );

    /// Reads a delta.
    fn read(
        &self,
        snapshot: &mut Self::Snapshot,
        pasts: Pasts<Self::Snapshot>,
        coding: &Coding,
        at: usize,
        reader: &mut BitReader,
    ) -> Result<(), Malformed>;

    /// Writes `fields` into the actor, and keeps the old value of those that have a notify.
    fn apply(
        &self,
        snapshot: &Self::Snapshot,
        actor: &mut A,
        fields: FieldMask,
        at: usize,
        old_values: &mut Vec<Boxed>,
    ) -> Result<(), Malformed>;

    /// The values of `fields`, apart from any actor.
    fn restore(
        &self,
        snapshot: &Self::Snapshot,
        fields: FieldMask,
        at: usize,
        values: &mut Vec<Boxed>,
    ) -> Result<(), Malformed>;

    /// The value of one field, if it is among these.
    fn show(&self, snapshot: &Self::Snapshot, field: usize, at: usize) -> Option<Value>;

    /// Reports the actor ids in `fields`.
    fn references(
        &self,
        snapshot: &Self::Snapshot,
        fields: FieldMask,
        at: usize,
        found: &mut dyn FnMut(u64),
    );

    /// The value of the `location` field.
    fn location(&self, actor: &A) -> Option<Point>;

    /// Sets the `location` field.
    fn set_location(&self, actor: &mut A, location: Point);

    /// The captured value of the vector field `field`.
    fn vector(&self, snapshot: &Self::Snapshot, field: FieldMask, at: usize) -> Option<Motion>;
}

/// Implements [`FieldSet`] for a type made of other sets, each with its part of the snapshot, its
/// offset, and a way from the actor to its own.
macro_rules! composite {
    (
        $this:ident, prefix = $prefix:expr, shared = $shared:expr, exclusive = $exclusive:expr,
        $($set:tt => $part:tt + $offset:expr),*
    ) => {
        fn describe(&$this, _default: &Self::Snapshot, _prefix: &str, _layout: &mut Layout) {
            $($this.$set.describe(&_default.$part, &$prefix(_prefix), _layout);)*
        }

        fn snapshot(&$this, _actor: &A) -> Self::Snapshot {
            ($($this.$set.snapshot($shared(_actor)),)* (),)
        }

        #[inline(always)]
        fn changed(&$this, _actor: &A, _snapshot: &Self::Snapshot, _at: usize) -> FieldMask {
            0 $(| $this.$set.changed($shared(_actor), &_snapshot.$part, _at + $offset))*
        }

        #[inline(always)]
        fn capture(
            &$this,
            _actor: &A,
            _snapshot: &mut Self::Snapshot,
            _fields: FieldMask,
            _at: usize,
            _refused: &mut Vec<(usize, String)>,
        ) {
            $($this.$set.capture($shared(_actor), &mut _snapshot.$part, _fields, _at + $offset, _refused);)*
        }

        #[inline(always)]
        fn advance(
            &$this,
            _actor: &A,
            _old: &Self::Snapshot,
            _new: &mut Self::Snapshot,
            _at: usize,
            _refused: &mut Vec<(usize, String)>,
        ) -> FieldMask {
            0 $(| $this.$set.advance($shared(_actor), &_old.$part, &mut _new.$part, _at + $offset, _refused))*
        }

        fn quantize(&$this, _actor: &mut A, _fields: FieldMask, _at: usize) -> FieldMask {
            0 $(| $this.$set.quantize($exclusive(&mut *_actor), _fields, _at + $offset))*
        }

        #[inline(always)]
        fn diff(&$this, _a: &Self::Snapshot, _b: &Self::Snapshot, _fields: FieldMask, _at: usize) -> FieldMask {
            0 $(| $this.$set.diff(&_a.$part, &_b.$part, _fields, _at + $offset))*
        }

        #[inline(always)]
        fn copy(&$this, _from: &Self::Snapshot, _to: &mut Self::Snapshot, _fields: FieldMask, _at: usize) {
            $($this.$set.copy(&_from.$part, &mut _to.$part, _fields, _at + $offset);)*
        }

        #[inline(always)]
        fn visible(&$this, _actor: &A, _net: &Net, _at: usize) -> FieldMask {
            0 $(| $this.$set.visible($shared(_actor), _net, _at + $offset))*
        }

        #[inline(always)]
        fn write(
            &$this,
            _snapshot: &Self::Snapshot,
            _pasts: Pasts<Self::Snapshot>,
            _coding: &Coding,
            _at: usize,
            _writer: &mut BitWriter,
        ) {$(
            let pasts = [&_pasts[0].$part, &_pasts[1].$part, &_pasts[2].$part];
            $this.$set.write(&_snapshot.$part, pasts, _coding, _at + $offset, _writer);
        )*}

        #[inline(always)]
        fn read(
            &$this,
            _snapshot: &mut Self::Snapshot,
            _pasts: Pasts<Self::Snapshot>,
            _coding: &Coding,
            _at: usize,
            _reader: &mut BitReader,
        ) -> Result<(), Malformed> {
            $(
                let pasts = [&_pasts[0].$part, &_pasts[1].$part, &_pasts[2].$part];
                $this.$set.read(&mut _snapshot.$part, pasts, _coding, _at + $offset, _reader)?;
            )*
            Ok(())
        }

        #[inline(always)]
        fn apply(
            &$this,
            _snapshot: &Self::Snapshot,
            _actor: &mut A,
            _fields: FieldMask,
            _at: usize,
            _old_values: &mut Vec<Boxed>,
        ) -> Result<(), Malformed> {
            $($this.$set.apply(&_snapshot.$part, $exclusive(&mut *_actor), _fields, _at + $offset, _old_values)?;)*
            Ok(())
        }

        fn restore(
            &$this,
            _snapshot: &Self::Snapshot,
            _fields: FieldMask,
            _at: usize,
            _values: &mut Vec<Boxed>,
        ) -> Result<(), Malformed> {
            $($this.$set.restore(&_snapshot.$part, _fields, _at + $offset, _values)?;)*
            Ok(())
        }

        fn show(&$this, _snapshot: &Self::Snapshot, _field: usize, _at: usize) -> Option<Value> {
            None$(.or_else(|| $this.$set.show(&_snapshot.$part, _field, _at + $offset)))*
        }

        fn references(&$this, _snapshot: &Self::Snapshot, _fields: FieldMask, _at: usize, _found: &mut dyn FnMut(u64)) {
            $($this.$set.references(&_snapshot.$part, _fields, _at + $offset, _found);)*
        }

        #[inline(always)]
        fn location(&$this, _actor: &A) -> Option<Point> {
            $(if let found @ Some(_) = $this.$set.location($shared(_actor)) {
                return found;
            })*
            None
        }

        fn set_location(&$this, _actor: &mut A, _location: Point) {
            $($this.$set.set_location($exclusive(&mut *_actor), _location);)*
        }

        #[inline(always)]
        fn vector(&$this, _snapshot: &Self::Snapshot, _field: FieldMask, _at: usize) -> Option<Motion> {
            $(if let found @ Some(_) = $this.$set.vector(&_snapshot.$part, _field, _at + $offset) {
                return found;
            })*
            None
        }
    };
}

impl<A> FieldSet<A> for () {
    type Snapshot = ((),);
    const COUNT: usize = 0;

    composite!(self, prefix = (), shared = (), exclusive = (),);
}

/// The fields of one set and then those of another.
#[derive(Debug)]
pub struct Pair<L, R>(pub L, pub R);

impl<A, L: FieldSet<A>, R: FieldSet<A>> FieldSet<A> for Pair<L, R> {
    type Snapshot = (L::Snapshot, R::Snapshot, ());
    const COUNT: usize = L::COUNT + R::COUNT;

    composite!(
        self,
        prefix = str::to_owned,
        shared = std::convert::identity,
        exclusive = std::convert::identity,
        0 => 0 + 0,
        1 => 1 + L::COUNT
    );
}

/// The `fields` of a struct that an actor holds in its field `name`, with `flatten`.
pub fn embedded<A, B: 'static>(
    name: &'static str,
    fields: impl FieldSet<B>,
    get: impl Fn(&A) -> &B + Send + Sync + 'static,
    get_mut: impl Fn(&mut A) -> &mut B + Send + Sync + 'static,
) -> impl FieldSet<A> {
    Embedded { name, fields, get, get_mut, inner: PhantomData }
}

struct Embedded<B, F, Get, GetMut> {
    name: &'static str,
    fields: F,
    get: Get,
    get_mut: GetMut,
    inner: PhantomData<fn() -> B>,
}

impl<A, B: 'static, F, Get, GetMut> FieldSet<A> for Embedded<B, F, Get, GetMut>
where
    F: FieldSet<B>,
    Get: Fn(&A) -> &B + Send + Sync + 'static,
    GetMut: Fn(&mut A) -> &mut B + Send + Sync + 'static,
{
    type Snapshot = (F::Snapshot, ());
    const COUNT: usize = F::COUNT;

    composite!(
        self,
        prefix = |prefix| format!("{prefix}{}.", self.name),
        shared = self.get,
        exclusive = self.get_mut,
        fields => 0 + 0
    );
}
