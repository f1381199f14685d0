//! Actors that a move spawns: the owner has one at once, and the server's takes its place.

use super::{Actor, Slot, World};
use crate::schema::{AnyId, Id, Role};
use crate::state::Row;

/// A predicted actor whose fate the server has not told. It may have been destroyed meanwhile.
pub(crate) struct Provisional {
    pub(crate) kind: usize,
    pub(crate) as_spawned: Row,
}

impl World {
    /// Like `spawn`, but inside a move the id is one that the client and the server agree on.
    pub(super) fn spawn_from<A: Actor>(
        &mut self,
        spawner: Slot,
        actor: A,
        is_in_step: bool,
    ) -> Id<A> {
        let instigator = self.actors[spawner].links.instigator;
        let kind = self.kind_index::<A>().filter(|kind| *kind < self.schema.kinds().len());
        let Some(step) = &mut self.moves.step else { return self.spawn(actor, instigator) };
        let instigator = instigator.or(Some(self.actors[step.slot].id));
        let kind = kind.filter(|_| A::SETTINGS.remote_role != Role::None);
        let id = kind.filter(|_| is_in_step).and(AnyId::predicted(
            step.client,
            step.serial,
            step.spawns,
        ));
        step.spawns += u8::from(id.is_some());
        if step.is_replay {
            return Id::new(id.unwrap_or(AnyId::NOBODY));
        }
        let Some((kind, id)) = kind.zip(id) else {
            let local = self.spawn(actor, instigator);
            // The server's could not be matched with it, and would be a twin.
            if kind.is_some() && !self.is_server() {
                self.find(local.any()).into_iter().for_each(|slot| self.doom(slot));
            }
            return local;
        };
        let slot = self.insert(id, kind, Box::new(actor));
        if !self.is_server() {
            let (codec, entry) = self.codec_and_entry(slot);
            let as_spawned = codec.row_of(entry.at_rest(), codec.descriptor().all);
            (entry.role, entry.is_replicated) =
                (A::SETTINGS.role_for(false), !A::SETTINGS.temporary);
            self.provisional.insert(id, Provisional { kind, as_spawned });
        }
        self.start(slot, instigator);
        if self.actors[slot].is_replicated {
            self.set_expiry(slot, None);
        }
        Id::new(id)
    }

    /// Ends a predicted actor that the server will not send.
    pub(crate) fn refuse_spawn(&mut self, id: AnyId) {
        if let Some(slot) = self.provisional.remove(&id).and_then(|_| self.find(id)) {
            self.doom(slot);
        }
    }
}
