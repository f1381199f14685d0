//! An object's whole state in one tick.

use super::{Row, RowRef};
use crate::schema::Links;

/// All that a client is told of an object in one tick, before conditions.
#[derive(Clone, Copy)]
pub(crate) struct SnapshotRef<'a> {
    pub(crate) row: RowRef<'a>,
    pub(crate) links: &'a Links,
    /// The last of its owner's moves that it includes.
    pub(crate) last_move: u64,
}

/// A [`SnapshotRef`] that lasts.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) row: Row,
    pub(crate) links: Links,
    pub(crate) last_move: u64,
}

impl Snapshot {
    #[inline]
    pub(crate) fn as_ref(&self) -> SnapshotRef<'_> {
        SnapshotRef { row: (&self.row).into(), links: &self.links, last_move: self.last_move }
    }
}

impl SnapshotRef<'_> {
    pub(crate) fn to_snapshot(self) -> Snapshot {
        Snapshot { row: self.row.to_row(), links: *self.links, last_move: self.last_move }
    }
}
