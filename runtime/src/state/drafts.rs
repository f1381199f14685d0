//! Rows that are quantised ahead of their capture, so that several threads can share that work.

use std::ops::Range;
use std::sync::Arc;

use super::{Captured, RowRef, RowTarget};
use crate::schema::FieldMask;

/// One thread's drafts, in the order in which they were made.
#[derive(Default)]
pub(crate) struct Drafts {
    lanes: Vec<i64>,
    /// Each with its changed fields, or `None` for an object that has no draft.
    places: Vec<Option<(Range<u32>, u64)>>,
}

/// The next lanes of a row in which nothing else changes.
#[derive(Clone, Copy)]
pub(crate) struct Draft<'a> {
    lanes: &'a [i64],
    changed: FieldMask,
}

impl Drafts {
    /// Has `capture` work on a copy of `row`. If that changes more than lanes or refuses a value, which
    /// is rare, there is no draft.
    #[inline]
    pub(crate) fn push(
        &mut self,
        row: Option<RowRef>,
        capture: impl FnOnce(RowTarget) -> Captured,
    ) {
        let place = row.and_then(|row| {
            let (start, values) = (self.lanes.len(), &mut Arc::clone(row.values));
            self.lanes.extend_from_slice(row.lanes);
            let captured = capture(RowTarget { lanes: &mut self.lanes[start..], values });
            let is_plain = captured.old_values.is_none() && captured.refused.is_empty();
            let changed = u64::try_from(captured.changed).ok().filter(|_| is_plain)?;
            Some((start as u32..self.lanes.len() as u32, changed))
        });
        self.places.push(place);
    }

    /// One for each call of [`Self::push`].
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Option<Draft<'_>>> {
        self.places.iter().map(|place| {
            let (range, changed) = place.clone()?;
            let lanes = &self.lanes[range.start as usize..range.end as usize];
            Some(Draft { lanes, changed: changed.into() })
        })
    }

    pub(crate) fn clear(&mut self) {
        self.lanes.clear();
        self.places.clear();
    }
}

impl Draft<'_> {
    /// Does to the row that it was made from what the capture did to the copy.
    #[inline]
    pub(crate) fn apply(self, row: RowTarget) -> Captured {
        row.lanes.copy_from_slice(self.lanes);
        Captured { changed: self.changed, ..Captured::default() }
    }
}
