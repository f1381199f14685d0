//! Actors that each machine loads for itself, under a key.

use std::collections::BTreeSet;

use super::{Actor, Error, Outgoing, Placed, Slot, World};
use crate::schema::{AnyId, Id, Origin, Role};

#[derive(Default)]
pub(crate) struct Level {
    /// How often the level has changed. It is part of each id, so one key in two levels is two ids.
    pub(crate) epoch: u32,
    pub(crate) name: String,
    /// The level actors that the server has destroyed.
    pub(crate) destroyed: BTreeSet<AnyId>,
    /// Those that replication has yet to hear of.
    pub(crate) newly_placed: Vec<Placed>,
    placed: u32,
}

impl World {
    pub(crate) fn place<A: Actor>(&mut self, key: u32, actor: A) -> Result<Id<A>, Error> {
        self.panics.check()?;
        let id = AnyId::placed(self.level.epoch, key);
        let was_destroyed = self.level.destroyed.contains(&id);
        if self.find(id).is_some() || (was_destroyed && self.is_server()) {
            return Err(Error::KeyTaken(key));
        }
        let kind = self.kind_index::<A>().filter(|kind| *kind < self.schema.kinds().len());
        let kind = kind.ok_or(Error::Unregistered(A::NAME))?;
        if was_destroyed {
            return Ok(Id::new(id));
        }
        let slot = self.insert(id, kind, Box::new(actor));
        let codec = self.codec(slot);
        // A field that cannot be captured is reported when replication tries in its turn.
        let snapshot = codec.row_of(self.actors[slot].at_rest(), codec.descriptor().all);
        if let Some(writes) = &mut self.local_writes {
            writes.note_placed(slot, snapshot.clone());
        }
        self.level.newly_placed.push(Placed { id, slot, index: self.level.placed, row: snapshot });
        self.level.placed = self.level.placed.wrapping_add(1);
        if self.is_server() {
            self.restart_lifespan(slot);
        } else {
            self.actors[slot].is_replicated = true;
            self.actors[slot].role = self.resting_role(slot);
        }
        self.soon_for(slot, Self::begin_play);
        Ok(Id::new(id))
    }

    pub(crate) fn is_level_actor_gone(&self, id: AnyId) -> bool {
        id.level_epoch() < self.level.epoch || self.level.destroyed.contains(&id)
    }

    /// The role of a client's level actor while the server is not telling it about that actor.
    pub(crate) fn resting_role(&self, slot: Slot) -> Role {
        match self.kind(slot).settings.role_for(false) {
            Role::None => Role::DumbProxy,
            role => role,
        }
    }

    /// Destroys the level actors and starts a level without any.
    pub(crate) fn change_level(&mut self, epoch: u32, name: String) {
        self.batch(|world| {
            let placed =
                world.live_slots().filter(|slot| world.actors[*slot].id.origin() == Origin::Level);
            for slot in placed.collect::<Vec<_>>() {
                world.doom(slot);
            }
            world.level.destroyed.clear();
            world.level.placed = 0;
            (world.level.epoch, world.level.name) = (epoch, name.clone());
            if world.is_server() {
                // Calls that `end_play` makes must be ahead of this in the stream.
                world.soon(move |world| world.outgoing.push(Outgoing::Level { epoch, name }));
            }
        });
    }

    pub(super) fn note_level_loss(&mut self, id: AnyId) {
        if self.is_server() && id.origin() == Origin::Level && id.level_epoch() == self.level.epoch
        {
            self.level.destroyed.insert(id);
            self.outgoing.push(Outgoing::LevelActorDestroyed(id));
        }
    }
}
