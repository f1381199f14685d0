//! What an owner has written to one actor's `from = owner` fields, and how far that has got.

use crate::schema::{FieldMask, FieldStamps};
use crate::state::{AsFields, Row, StructCodec};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Progress {
    Unsent,
    /// The newest values were sent unreliably.
    Unconfirmed,
    /// They are in the reliable stream.
    Streamed,
    Delivered,
}

pub(super) struct Written {
    snapshot: Row,
    unsent: FieldMask,
    unconfirmed: FieldMask,
    /// Where in the stream each field's newest value ends.
    streamed: FieldStamps,
}

impl Written {
    pub(super) fn new(snapshot: Row) -> Self {
        Self { snapshot, unsent: 0, unconfirmed: 0, streamed: FieldStamps::default() }
    }

    pub(super) fn snapshot(&self) -> &Row {
        &self.snapshot
    }

    /// Those that the server may lack. Each write has them all, since it makes earlier ones stale.
    pub(super) fn undelivered(&self) -> FieldMask {
        self.unsent | self.unconfirmed | self.streamed.matching(|_| true)
    }

    pub(super) fn progress(&self) -> Progress {
        if self.unsent != 0 {
            Progress::Unsent
        } else if self.unconfirmed != 0 {
            Progress::Unconfirmed
        } else if !self.streamed.entries().is_empty() {
            Progress::Streamed
        } else {
            Progress::Delivered
        }
    }

    /// Takes `fields` from `values`, where they differ.
    pub(super) fn write(&mut self, codec: &StructCodec, values: &Row, fields: FieldMask) {
        let changed = codec.diff(values, &self.snapshot, fields);
        codec.copy(values, &mut self.snapshot, changed);
        self.forget(changed);
        self.unsent |= changed;
    }

    /// Takes the values that the server has given to the actor's `fields`.
    pub(super) fn overrule(
        &mut self,
        codec: &StructCodec,
        actor: &impl AsFields,
        fields: FieldMask,
    ) {
        codec.capture(actor, &mut self.snapshot, fields);
        self.forget(fields);
    }

    pub(super) fn forget(&mut self, fields: FieldMask) {
        self.unsent &= !fields;
        self.unconfirmed &= !fields;
        self.streamed.remove(fields);
    }

    pub(super) fn note_sent_unreliably(&mut self) {
        self.unconfirmed |= std::mem::take(&mut self.unsent);
    }

    pub(super) fn note_streamed(&mut self, end: u64) {
        let fields = std::mem::take(&mut self.unsent) | std::mem::take(&mut self.unconfirmed);
        self.streamed.set(fields, end);
    }

    pub(super) fn note_deliveries(&mut self, has_delivered: impl Fn(u64) -> bool) {
        self.streamed.remove(self.streamed.matching(has_delivered));
    }
}
