//! One object's replicated fields, quantised.

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use crate::tables::{prefetch, prefetch_if_any};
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

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        match self {
            Self::Bytes(bytes) => prefetch_if_any(bytes.first()),
            Self::Other(other) => prefetch(&**other),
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

/// A row that is being captured, wherever it is kept.
pub(crate) struct RowTarget<'a> {
    pub(super) lanes: &'a mut [i64],
    pub(super) values: &'a mut Values,
}

impl<'a> From<&'a mut Row> for RowTarget<'a> {
    #[inline]
    fn from(row: &'a mut Row) -> Self {
        Self { lanes: &mut row.lanes, values: &mut row.values }
    }
}

impl<'a> RowRef<'a> {
    /// The two parts must be those of one row.
    #[inline]
    pub(crate) fn new(lanes: &'a [i64], values: &'a Values) -> Self {
        Self { lanes, values }
    }

    pub(crate) fn values(self) -> &'a Values {
        self.values
    }

    /// Whether two rows have the very same shared slots. Mostly that is known without reading either.
    #[inline]
    pub(super) fn shares_values_with(self, other: RowRef) -> bool {
        std::ptr::eq(self.values, other.values) || Arc::ptr_eq(self.values, other.values)
    }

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

/// A row that is being decoded. It borrows its base's shared slots until one of them changes.
pub(crate) struct RowMut<'a> {
    pub(super) lanes: &'a mut [i64],
    pub(super) values: Cow<'a, Values>,
}

impl<'a> RowMut<'a> {
    /// A copy of `base`, in `lanes`.
    #[inline]
    pub(super) fn new(base: RowRef<'a>, lanes: &'a mut Vec<i64>) -> Self {
        lanes.clear();
        lanes.extend_from_slice(base.lanes);
        Self { lanes, values: Cow::Borrowed(base.values) }
    }

    #[inline]
    pub(super) fn of_lanes(lanes: &'a mut [i64], values: &'a Values) -> Self {
        Self { lanes, values: Cow::Borrowed(values) }
    }

    #[inline]
    pub(crate) fn as_ref(&self) -> RowRef<'_> {
        RowRef { lanes: self.lanes, values: &self.values }
    }

    /// Its shared slots, unless they are still those of its base.
    #[inline]
    pub(crate) fn into_new_values(self) -> Option<Values> {
        if let Cow::Owned(values) = self.values { Some(values) } else { None }
    }
}
