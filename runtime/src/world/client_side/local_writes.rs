//! Which replicated fields a simulated client's own code has changed.
//!
//! A client may write to its copies, so the simulator must tell such a write from a value that
//! replication got wrong. A client outside the simulator keeps no such record.

use foldhash::HashMap;

use crate::interest::Slot;
use crate::schema::{Erased, FieldMask};
use crate::state::Row;
use crate::world::World;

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

    pub(in crate::world) fn note_placed(&mut self, slot: Slot, row: Row) {
        self.placed.insert(slot, row);
    }

    pub(in crate::world) fn forget(&mut self, slot: Slot) {
        self.borrowed.remove(&slot);
        self.written.remove(&slot);
        self.placed.remove(&slot);
    }
}

impl World {
    /// Copies an actor's fields before game code gets mutable access. Pass `actor` if it is lent out.
    #[inline]
    pub(in crate::world) fn watch_writes(&mut self, slot: Slot, actor: Option<&Erased>) {
        let Some(writes) = &mut self.client.local_writes else { return };
        let entry = &self.actors[slot];
        if let Some(actor) = actor.or(entry.value.as_deref()) {
            let codec = &self.kinds[entry.kind].codec;
            let row = || codec.row_of(actor, codec.descriptor().all);
            writes.borrowed.entry(slot).or_insert_with(row);
        }
    }

    /// Counts what has changed since [`Self::watch_writes`] as the client's own, except `excused`.
    #[inline]
    pub(in crate::world) fn note_writes(
        &mut self,
        slot: Slot,
        actor: Option<&Erased>,
        excused: FieldMask,
    ) {
        let Some(writes) = &mut self.client.local_writes else { return };
        let entry = &self.actors[slot];
        if let Some(actor) = actor.or(entry.value.as_deref())
            && let Some(before) = writes.borrowed.remove(&slot)
        {
            let changed = self.kinds[entry.kind].codec.changed(actor, &before);
            *writes.written.entry(slot).or_default() |= changed & !excused;
        }
    }

    /// Looks at the actors that `get_mut` has handed out, before replication writes to them.
    pub(crate) fn note_all_writes(&mut self) {
        let Some(writes) = &self.client.local_writes else { return };
        for slot in writes.borrowed.keys().copied().collect::<Vec<_>>() {
            self.note_writes(slot, None, 0);
        }
    }
}
