//! A client's game, which holds the objects that a `Receiver` yields.

use std::collections::BTreeMap;

use super::parts::{KINDS, Part, Types};
use crate::insight::Diagnostics;
use crate::interest::Slot;
use crate::replication::{
    Catalogue, Destination, Header, Identity, Message, PartType, Receiver, StateEvent, Visibility,
};
use crate::schema::{AnyId, FieldMask, Links, Role};
use crate::state::RowRef;
use crate::wire::Malformed;

type Parts = BTreeMap<AnyId, Part>;

/// Objects are found by their ids, so a slot has only to say which kind is meant.
#[derive(Default)]
pub(super) struct Replica {
    types: Types,
    parts: Parts,
}

impl Replica {
    pub(super) fn parts(&self) -> &Parts {
        &self.parts
    }

    /// Acts on all that has arrived.
    pub(super) fn apply(&mut self, receiver: &mut Receiver) {
        receiver.observed_mut().clear();
        // A close can make way for an object that has left and come back, hence the loop.
        loop {
            for _ in 0..receiver.begin_states() {
                if let Some(event) = receiver.next_state(self) {
                    self.apply_state(receiver, event);
                }
            }
            let Some(message) = receiver.next_message(self) else { return };
            let Message::Close { key, .. } = message else { panic!("these games make no calls") };
            if let Some(despawn) = receiver.despawn(key) {
                self.parts.remove(&despawn.identity.id).unwrap();
            }
        }
    }

    fn apply_state(&mut self, receiver: &mut Receiver, event: StateEvent) {
        let key = match event {
            StateEvent::State(key) => key,
            StateEvent::Withheld(_) => return,
            StateEvent::Spawn(spawn) => {
                let Identity { id, kind } = spawn.identity;
                assert_eq!(self.parts.insert(id, Part::default_of(kind)), None);
                let visibility = Visibility::blank(Role::SimulatedProxy);
                let row = self.types.codec(kind).default_row().clone();
                let header = Header { visibility, links: Links::NONE };
                receiver.begin(&spawn, Slot(kind as u32), row, header);
                spawn.key
            }
        };
        let Identity { id, kind } = receiver.identity(key).unwrap();
        let changed = receiver.advance(key, self.types.codec(kind)).unwrap().fields;
        let applied = receiver.applied(key).unwrap();
        self.write_now((applied.slot, id), (&applied.row).into(), changed, applied.tick).unwrap();
    }
}

impl Catalogue for Replica {
    fn type_count(&self) -> usize {
        KINDS
    }

    fn part_type(&self, kind: usize) -> PartType<'_> {
        self.types.part_type(kind)
    }

    fn diagnostics(&self) -> &Diagnostics {
        self.types.diagnostics()
    }
}

impl Destination for Replica {
    fn write_now(
        &mut self,
        (slot, id): (Slot, AnyId),
        row: RowRef,
        changed: FieldMask,
        _tick: u64,
    ) -> Result<bool, Malformed> {
        let part = self.parts.get_mut(&id).unwrap();
        self.types.codec(slot.index()).apply(row, part.erased_mut(), changed).map(|_| true)
    }
}
