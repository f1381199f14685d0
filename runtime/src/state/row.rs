//! One object's replicated fields, quantised.

use std::any::Any;
use std::sync::Arc;

use crate::wire::{Repr, Shared};

/// A captured value of any type that can be compared with another.
pub(crate) trait AnyRepr: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<R: Repr> AnyRepr for R {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

/// A field that does not fit in lanes: a string, a collection or a large struct. Copies share it.
#[derive(Clone)]
pub(crate) enum Stored {
    /// Strings are common, and are compared at each capture, so they skip one indirection.
    Bytes(Shared<[u8]>),
    Other(Arc<dyn AnyRepr>),
}

impl Stored {
    pub(super) fn new<R: Repr>(repr: R) -> Self {
        match (&repr as &dyn Any).downcast_ref::<Shared<[u8]>>() {
            Some(bytes) => Self::Bytes(bytes.clone()),
            None => Self::Other(Arc::new(repr)),
        }
    }

    #[inline]
    pub(super) fn get<R: Repr>(&self) -> &R {
        let repr = match self {
            Self::Bytes(bytes) => (bytes as &dyn Any).downcast_ref(),
            Self::Other(other) => (&**other as &dyn Any).downcast_ref(),
        };
        repr.expect("a slot holds only its own field's type")
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(a), Self::Bytes(b)) => a == b,
            (Self::Other(a), Self::Other(b)) => Arc::ptr_eq(a, b) || a.equals(&**b),
            _ => false,
        }
    }
}

/// All the shared slots of a row. Rows in which none has changed share the list too.
pub(crate) type Values = Arc<[Stored]>;

/// Small fields lie in *lanes* of one integer each, and the others in shared slots.
#[derive(Clone)]
pub(crate) struct Row {
    pub(super) lanes: Box<[i64]>,
    pub(super) values: Values,
}

/// A row, wherever it is kept.
#[derive(Clone, Copy)]
pub(crate) struct RowRef<'a> {
    pub(super) lanes: &'a [i64],
    pub(super) values: &'a Values,
}

impl Row {
    /// Becomes a copy of a row of the same type, without allocating.
    #[inline]
    pub(crate) fn assign(&mut self, from: RowRef) {
        self.lanes.copy_from_slice(from.lanes);
        if !Arc::ptr_eq(&self.values, from.values) {
            self.values = Arc::clone(from.values);
        }
    }

    /// The shared slots, which are first copied if another row has them too.
    pub(super) fn values_mut(&mut self) -> &mut [Stored] {
        Arc::make_mut(&mut self.values)
    }
}

impl RowRef<'_> {
    pub(crate) fn to_row(self) -> Row {
        Row { lanes: self.lanes.into(), values: Arc::clone(self.values) }
    }
}

impl<'a> From<&'a Row> for RowRef<'a> {
    #[inline(always)]
    fn from(row: &'a Row) -> Self {
        Self { lanes: &row.lanes, values: &row.values }
    }
}
