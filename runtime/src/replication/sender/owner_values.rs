//! One object's `from = owner` fields on the server: which of the owner's writes count, and when it
//! is overruled.
//!
//! The server's own write wins. Until the next capture it is known by the object differing from what
//! was last accepted; from then on by the correction, which the owner's stamps have to catch up with.

use crate::schema::{AnyId, FieldMask};
use crate::state::{Row, RowCodec, RowRef, SnapshotRef};

pub(crate) struct OwnerValues {
    /// What the owner takes them to be.
    believed: Row,
    /// What the object had after the last capture or write.
    accepted: Row,
    /// That of the last capture.
    base: Option<AnyId>,
}

impl OwnerValues {
    pub(crate) fn new(first: SnapshotRef) -> Self {
        Self { believed: first.row.to_row(), accepted: first.row.to_row(), base: first.links.base }
    }

    /// Returns the fields of which the owner must be told.
    pub(crate) fn note_capture(&mut self, codec: &RowCodec, now: SnapshotRef) -> FieldMask {
        let fields = codec.descriptor().from_owner;
        let mut overruled = codec.diff(now.row, &self.believed, fields);
        // What the owner has on its way is relative to the old base.
        if std::mem::replace(&mut self.base, now.links.base) != now.links.base {
            overruled |= (codec.descriptor().location | codec.descriptor().rotation) & fields;
        }
        codec.copy(now.row, &mut self.believed, overruled);
        codec.copy(now.row, &mut self.accepted, fields);
        overruled
    }

    /// For the `fields` of a write that the owner has changed. It repeats the rest.
    pub(crate) fn note_proposal(&mut self, codec: &RowCodec, proposed: &Row, fields: FieldMask) {
        codec.copy(proposed, &mut self.believed, fields);
    }

    pub(crate) fn believed(&self) -> RowRef<'_> {
        (&self.believed).into()
    }

    pub(crate) fn base(&self) -> Option<AnyId> {
        self.base
    }

    pub(crate) fn accepted(&self) -> RowRef<'_> {
        (&self.accepted).into()
    }

    /// `written` has the fields as they were quantised again after the write. That need not give the
    /// same integers, and is no dispute.
    pub(crate) fn note_accepted(&mut self, codec: &RowCodec, written: &Row, fields: FieldMask) {
        codec.copy(written, &mut self.believed, fields);
        codec.copy(written, &mut self.accepted, fields);
    }
}
