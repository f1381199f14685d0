//! Actors that a move spawns: the owner has one at once, and the server's takes its place.

use crate::interest::Slot;
use crate::prediction::PredictedSpawn;
use crate::schema::{AnyId, Id, Role};
use crate::world::{Actor, World};

impl World {
    /// Like `spawn`, but inside a move the id is one that the client and the server agree on.
    pub(in crate::world) fn spawn_from<A: Actor>(
        &mut self,
        spawner: Slot,
        actor: A,
        is_in_move: bool,
    ) -> Id<A> {
        let instigator = self.actors[spawner].links.instigator;
        let Some(running) = &mut self.moves.running else { return self.spawn(actor, instigator) };
        let instigator = instigator.or(Some(self.actors[running.slot()].id));
        let kind = self.kinds.registered::<A>().filter(|_| A::SETTINGS.remote_role != Role::None);
        let id = if kind.is_some() && is_in_move { running.next_spawn_id() } else { None };
        if running.is_replay() {
            return Id::new(id.unwrap_or(AnyId::NOBODY));
        }
        let Some((kind, id)) = kind.zip(id) else {
            let local = self.spawn(actor, instigator);
            // The server's actor will come under another id, so the client would have two.
            if kind.is_some()
                && !self.is_server()
                && let Some(slot) = self.find(local.any())
            {
                self.doom(slot);
            }
            return local;
        };
        let slot = self.insert(id, kind, Box::new(actor));
        if !self.is_server() {
            let (codec, entry) = (&self.kinds[kind].codec, &mut self.actors[slot]);
            let as_spawned = codec.row_of(entry.at_rest(), codec.descriptor().all);
            entry.role = A::SETTINGS.role_for(false);
            entry.is_replicated = !A::SETTINGS.temporary;
            self.moves.spawns.insert(id, PredictedSpawn { kind, as_spawned });
        }
        self.start(slot, instigator);
        if self.actors[slot].is_replicated {
            self.set_expiry(slot, None);
        }
        Id::new(id)
    }

    /// Ends a predicted actor that the server will not send.
    pub(crate) fn refuse_spawn(&mut self, id: AnyId) {
        if self.moves.spawns.resolve(id).is_some()
            && let Some(slot) = self.find(id)
        {
            self.doom(slot);
        }
    }
}
