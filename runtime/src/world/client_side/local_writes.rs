//! Which replicated fields a simulated client's own code has changed.
//!
//! A client may write to its copies, so the simulator must tell such a write from a value that
//! replication got wrong. A client outside the simulator keeps no such record.

use foldhash::HashMap;

use crate::interest::Slot;
use crate::schema::{Erased, FieldMask};
use crate::state::{Row, StructCodec};

#[derive(Default)]
pub(crate) struct LocalWrites {
    /// Each actor that game code may be changing, as it was before.
    borrowed: HashMap<Slot, Row>,
    written: HashMap<Slot, FieldMask>,
    /// Each level actor as the client placed it.
    placed: HashMap<Slot, Row>,
}

impl LocalWrites {
    pub(crate) fn written(&self, slot: Slot) -> FieldMask {
        self.written.get(&slot).copied().unwrap_or_default()
    }

    pub(crate) fn as_placed(&self, slot: Slot) -> Option<&Row> {
        self.placed.get(&slot)
    }

    /// Copies an actor's fields before game code gets mutable access.
    pub(in crate::world) fn watch(&mut self, slot: Slot, codec: &StructCodec, actor: &Erased) {
        self.borrowed.entry(slot).or_insert_with(|| codec.row_of(actor, codec.descriptor().all));
    }

    /// Counts what has changed since [`Self::watch`] as the client's own, except `excused`.
    pub(in crate::world) fn note(
        &mut self,
        slot: Slot,
        codec: &StructCodec,
        actor: &Erased,
        excused: FieldMask,
    ) {
        if let Some(before) = self.borrowed.remove(&slot) {
            *self.written.entry(slot).or_default() |= codec.changed(actor, &before) & !excused;
        }
    }

    /// For fields that have been given the server's values again.
    pub(in crate::world) fn clear(&mut self, slot: Slot, fields: FieldMask) {
        self.written.entry(slot).and_modify(|written| *written &= !fields);
    }

    pub(super) fn watched(&self) -> Vec<Slot> {
        self.borrowed.keys().copied().collect()
    }

    pub(in crate::world) fn note_placed(&mut self, slot: Slot, row: Row) {
        self.placed.insert(slot, row);
    }

    pub(in crate::world) fn forget(&mut self, slot: Slot) {
        self.borrowed.remove(&slot);
        self.written.remove(&slot);
        self.placed.remove(&slot);
    }
}
