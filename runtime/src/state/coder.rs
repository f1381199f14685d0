//! The operations on one field of a row. They are compiled once for each type and quantiser, however
//! many fields have those.

use std::any::Any;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use super::row::Stored;
use super::{RowMut, RowRef};
use crate::schema::{Access, Motion};
use crate::wire::{
    BitReader, BitWriter, Capture, Hint, Malformed, Past, Repr, Rule, Span, Value, Version, Wire,
    is_flat,
};

/// The rows that one field's delta builds on.
pub(super) struct PastRows<'a> {
    pub(super) base: RowRef<'a>,
    pub(super) older: Option<RowRef<'a>>,
    pub(super) span: Span,
    pub(super) hint: Hint<'a>,
}

pub(super) trait Coder: Send + Sync {
    fn write(&self, row: &RowRef, past: &PastRows, writer: &mut BitWriter);
    fn read(
        &self,
        row: &mut RowMut,
        past: &PastRows,
        reader: &mut BitReader,
    ) -> Result<(), Malformed>;
    fn restore(&self, row: &RowRef) -> Result<Box<dyn Any>, Malformed>;
    /// Gives what a peer of `version` lacks in the value its fallback.
    fn downgrade(&self, row: &mut RowMut, version: Version);
    fn show(&self, row: &RowRef) -> Value;
    fn references(&self, row: &RowRef, found: &mut dyn FnMut(u64));
    /// The field as numbers, if it is a location or a velocity.
    fn motion(&self, row: &RowRef) -> Option<Motion>;
}

/// The value whose first lane, or whose shared slot, is at `index`.
#[inline(always)]
pub(super) fn load<'a, R: Repr>(row: &RowRef<'a>, index: usize) -> Cow<'a, R> {
    if const { is_flat::<R>() } {
        Cow::Owned(R::unpack(&row.lanes[index..][..R::LANES]))
    } else {
        Cow::Borrowed(row.values[index].get())
    }
}

/// Undoes [`load`].
#[inline(always)]
fn store<R: Repr>(row: &mut RowMut, index: usize, repr: R) {
    if const { is_flat::<R>() } {
        let lanes = &mut row.lanes[index..][..R::LANES];
        lanes.fill(0);
        repr.pack(lanes);
    } else {
        Arc::make_mut(row.values.to_mut())[index] = Stored::new(repr);
    }
}

pub(super) struct TypedCoder<T, Q, V> {
    rule: Rule<Q>,
    access: V,
    index: usize,
    value: PhantomData<fn() -> T>,
}

impl<T: Wire<Q>, Q: Copy, V> TypedCoder<T, Q, V> {
    pub(super) fn new(rule: Rule<Q>, access: V, index: usize) -> Self {
        Self { rule, access, index, value: PhantomData }
    }

    #[inline(always)]
    fn with_past<R>(&self, past: &PastRows, code: impl FnOnce(Past<T::Repr>) -> R) -> R {
        let base = load(&past.base, self.index);
        let older = past.older.as_ref().map(|older| load(older, self.index));
        code(Past { base: &base, older: older.as_deref(), span: past.span, hint: past.hint })
    }
}

impl<T: Wire<Q>, Q: Copy + Send + Sync, V: Access<T>> Coder for TypedCoder<T, Q, V> {
    fn write(&self, row: &RowRef, past: &PastRows, writer: &mut BitWriter) {
        let repr = load(row, self.index);
        self.with_past(past, |past| T::write_delta(self.rule, &repr, past, writer));
    }

    fn read(
        &self,
        row: &mut RowMut,
        past: &PastRows,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let repr = self.with_past(past, |past| T::read_delta(self.rule, past, reader))?;
        store(row, self.index, repr);
        Ok(())
    }

    fn restore(&self, row: &RowRef) -> Result<Box<dyn Any>, Malformed> {
        Ok(Box::new(T::restore(self.rule, &load(row, self.index))?))
    }

    fn downgrade(&self, row: &mut RowMut, version: Version) {
        let Ok(value) = T::restore(self.rule, &load(&row.as_ref(), self.index)) else { return };
        let mut capture = Capture::at(version);
        let repr = T::capture(self.rule, &value, &mut capture);
        // A restored direction need not quantise to the same integers again.
        if capture.was_downgraded {
            store(row, self.index, repr);
        }
    }

    fn show(&self, row: &RowRef) -> Value {
        let value = T::restore(self.rule, &load(row, self.index));
        value.map_or(Value::Nothing, |value| T::show(self.rule, &value))
    }

    fn references(&self, row: &RowRef, found: &mut dyn FnMut(u64)) {
        T::references(&load(row, self.index), found);
    }

    fn motion(&self, row: &RowRef) -> Option<Motion> {
        self.access.motion(&T::restore(self.rule, &load(row, self.index)).ok()?)
    }
}

/// Codes a field as an older version of the game does, whose type lacks a variant or a member.
pub(super) struct OlderCoder {
    inner: Box<dyn Coder>,
    version: Version,
}

impl OlderCoder {
    pub(super) fn new(inner: Box<dyn Coder>, version: Version) -> Self {
        Self { inner, version }
    }
}

impl Coder for OlderCoder {
    fn write(&self, row: &RowRef, past: &PastRows, writer: &mut BitWriter) {
        let outer = std::mem::replace(&mut writer.version, self.version);
        self.inner.write(row, past, writer);
        writer.version = outer;
    }

    fn read(
        &self,
        row: &mut RowMut,
        past: &PastRows,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let outer = std::mem::replace(&mut reader.version, self.version);
        let outcome = self.inner.read(row, past, reader);
        reader.version = outer;
        outcome
    }

    fn restore(&self, row: &RowRef) -> Result<Box<dyn Any>, Malformed> {
        self.inner.restore(row)
    }

    fn downgrade(&self, row: &mut RowMut, version: Version) {
        self.inner.downgrade(row, version);
    }

    fn show(&self, row: &RowRef) -> Value {
        self.inner.show(row)
    }

    fn references(&self, row: &RowRef, found: &mut dyn FnMut(u64)) {
        self.inner.references(row, found);
    }

    fn motion(&self, row: &RowRef) -> Option<Motion> {
        self.inner.motion(row)
    }
}
