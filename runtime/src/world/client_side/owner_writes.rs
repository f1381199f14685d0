//! Puts an owner's writes to `from = owner` fields among its calls, so that a call on the server
//! sees what was written before it.

use crate::interest::Slot;
use crate::replication::Outgoing;
use crate::schema::{AnyId, Erased, FieldMask};
use crate::world::World;

impl World {
    fn writable_fields(&self, slot: Slot) -> FieldMask {
        if self.actors[slot].is_owned_copy() { self.codec(slot).descriptor().from_owner } else { 0 }
    }

    /// Notes that game code on a client has, or is about to have, mutable access.
    #[inline]
    pub(in crate::world) fn note_borrow(&mut self, slot: Slot) {
        if self.writable_fields(slot) != 0
            && !std::mem::replace(&mut self.actors[slot].may_have_writes, true)
        {
            self.client.borrowed.push(self.actors[slot].id);
        }
    }

    /// Takes the owned actors that may have been written since the last call of this.
    pub(crate) fn take_borrowed(&mut self) -> Vec<Slot> {
        let slots: Vec<_> = std::mem::take(&mut self.client.borrowed)
            .into_iter()
            .filter_map(|id| self.find(id))
            .collect();
        for slot in &slots {
            self.actors[*slot].may_have_writes = false;
        }
        slots
    }

    /// Queues the writes so far, ahead of a call on `caller`, which is lent out of `slot`.
    pub(in crate::world) fn queue_writes(&mut self, slot: Slot, caller: &Erased) {
        self.note_borrow(slot);
        for other in self.take_borrowed() {
            let (entry, fields) = (&self.actors[other], self.writable_fields(other));
            let actor = if other == slot { Some(caller) } else { entry.value.as_deref() };
            // A value that cannot be sent is left to the send, which reports it.
            let values = actor.and_then(|actor| {
                let mut values = self.codec(other).default_row().clone();
                self.codec(other).capture(actor, &mut values, fields).is_empty().then_some(values)
            });
            self.outgoing.push(Outgoing::Write { actor: entry.id, values });
        }
    }

    /// For an actor whose fields the server has just set: writes that are still queued must
    /// not undo that.
    pub(crate) fn withdraw_writes(&mut self, id: AnyId) {
        for message in &mut self.outgoing {
            if let Outgoing::Write { actor, values } = message
                && *actor == id
            {
                *values = None;
            }
        }
    }
}
