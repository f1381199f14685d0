//! What a level actor is compared with.

use crate::replication::{Host, Placed, Placement};
use crate::schema::FieldMask;
use crate::state::{Row, RowCodec, RowRef, SnapshotRef};

/// A level actor as the server placed it.
pub(crate) struct Loaded {
    row: Row,
    placement: Placement,
    index: u32,
    differed: FieldMask,
    is_unloaded: bool,
}

impl Loaded {
    pub(crate) fn new(host: &impl Host, Placed { slot, row, .. }: Placed, index: u32) -> Self {
        let codec = host.type_of(slot).codec;
        let placement = Placement::new(host.object(slot).kind, codec, &row);
        // A client resets only what it was sent.
        let differed = codec.resettable(&row);
        Self { row, placement, index, differed, is_unloaded: false }
    }

    pub(crate) fn row(&self) -> &Row {
        &self.row
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.placement
    }

    /// A small number that no other level actor has at present.
    pub(crate) fn index(&self) -> u32 {
        self.index
    }

    /// Whether it has gone without being destroyed.
    pub(crate) fn is_unloaded(&self) -> bool {
        self.is_unloaded
    }

    pub(super) fn note_unloaded(&mut self) {
        self.is_unloaded = true;
    }

    /// The fields that have differed from [`Self::row`] in a capture for all.
    pub(crate) fn differed(&self) -> FieldMask {
        self.differed
    }

    /// Those of `fields` in which `row` is the first to differ.
    pub(super) fn newly_differing(
        &self,
        codec: &RowCodec,
        row: RowRef,
        fields: FieldMask,
    ) -> FieldMask {
        codec.diff(row, &self.row, fields & !self.differed)
    }

    /// Says whether more fields have differed than before.
    pub(super) fn note_capture(
        &mut self,
        codec: &RowCodec,
        now: SnapshotRef,
        fields: FieldMask,
    ) -> bool {
        let before = self.differed;
        self.differed |= self.newly_differing(codec, now.row, fields);
        // A client that stops being told of an attached actor turns its offset into a place, and likewise its rotation.
        if now.links.base.is_some() {
            self.differed |= codec.descriptor().location | codec.descriptor().rotation;
        }
        self.differed != before
    }
}
