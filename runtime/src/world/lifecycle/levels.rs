//! Actors that each machine loads for itself, under a key.

use std::any::TypeId;

use crate::interest::Slot;
use crate::replication::Outgoing;
use crate::schema::{AnyId, ClientId, Id, Origin, Role};
use crate::world::{Actor, Error, World, copies};

impl World {
    pub(crate) fn place<A: Actor>(&mut self, key: u32, actor: A) -> Result<Id<A>, Error> {
        self.panics.check()?;
        let id = AnyId::placed(self.level.epoch(), key);
        let was_destroyed = self.level.has_destroyed(id);
        if self.find(id).is_some() || (was_destroyed && self.is_server()) {
            return Err(Error::KeyTaken(key));
        }
        if self.schema().is_unnumbered(TypeId::of::<A>()) {
            return Ok(self.place_locally(id, actor));
        }
        let kind = self.kinds.registered::<A>().ok_or(Error::Unregistered(A::NAME))?;
        if was_destroyed {
            return Ok(Id::new(id));
        }
        let slot = self.insert(id, kind, Box::new(actor));
        self.give_fallbacks(slot);
        let codec = self.codec(slot);
        // A field that cannot be captured is reported later, by the send.
        let row = codec.row_of(&self.fields(slot), codec.descriptor().all);
        if let Some(writes) = self.client.local_writes_mut() {
            writes.note_placed(slot, row.clone());
        }
        self.level.note_placed(id, slot, row);
        if self.is_server() {
            self.restart_lifespan(slot);
        } else {
            self.actors[slot].is_replicated = true;
            self.actors[slot].role = self.resting_role(slot);
        }
        self.soon_for(slot, Self::begin_play);
        Ok(Id::new(id))
    }

    /// For a client that plays as an older version. The server builds on the values that such a build would have loaded.
    fn give_fallbacks(&mut self, slot: Slot) {
        let (codec, ref mut actor) = copies::codec_and_copy(self, slot);
        let fields = codec.descriptor().downgraded;
        if fields != 0 {
            let row = codec.row_of(actor, fields);
            let known = codec.as_known((&row).into(), fields);
            // The values are the game's own, so they can be restored.
            _ = codec.apply(known.row(), actor, codec.diff(&row, known.row(), fields));
        }
    }

    /// For a client that plays as an older version, and places an actor of a type that came later.
    fn place_locally<A: Actor>(&mut self, id: AnyId, actor: A) -> Id<A> {
        let kind = self.kinds.index_of::<A>().unwrap_or_else(|| self.kinds.adopt::<A>());
        let slot = self.insert(id, kind, Box::new(actor));
        self.actors[slot].role = self.resting_role(slot);
        self.soon_for(slot, Self::begin_play);
        Id::new(id)
    }

    /// The slot of a level actor, with the error that `unload` should give.
    pub(crate) fn placed_slot(&self, id: AnyId) -> Result<Slot, Error> {
        let slot = self.slot(id)?;
        if id.origin() == Origin::Level { Ok(slot) } else { Err(Error::NotPlaced(id)) }
    }

    /// Ends a level actor when the outermost call returns, and leaves its key free.
    pub(crate) fn unload(&mut self, id: AnyId) -> Result<(), Error> {
        let slot = self.placed_slot(id)?;
        if self.is_server() && !self.actors[slot].is_doomed() {
            self.level.note_unloading(id, slot);
        }
        self.doom(slot);
        Ok(())
    }

    /// The role of a client's level actor while the server is not telling it about that actor.
    pub(crate) fn resting_role(&self, slot: Slot) -> Role {
        match self.kind(slot).settings.role_for(false) {
            Role::None => Role::DumbProxy,
            role => role,
        }
    }

    /// Whether a client has said that it has loaded the present level.
    pub(crate) fn has_loaded(&self, client: ClientId) -> bool {
        let members = self.server.members();
        let epoch = members.index_of(client).and_then(|index| members[index].loaded_epoch);
        epoch == Some(self.level.epoch())
    }

    fn level_actors(&self) -> impl Iterator<Item = Slot> {
        self.live_slots().filter(|slot| self.actors[*slot].id.origin() == Origin::Level)
    }

    /// The server's own change of level. A game that builds its level at each start must not lose the saved one.
    pub(crate) fn start_level(&mut self, name: String) {
        if self.level.was_restored_in(self.tick())
            && self.level.name() == name
            && (self.level_actors().next().is_some() || self.level.destroyed().len() > 0)
        {
            return self.report(Error::LevelRestored(name));
        }
        self.change_level(self.next_level_epoch(), name);
    }

    /// Destroys the level actors and starts a level without any.
    pub(crate) fn change_level(&mut self, epoch: u32, name: String) {
        self.batch(|world| {
            for slot in world.level_actors().collect::<Vec<_>>() {
                world.doom(slot);
            }
            world.level.change(epoch, name.clone());
            if world.is_server() {
                // Calls that `end_play` makes must be ahead of this in the stream.
                world.soon(move |world| world.outgoing.push(Outgoing::Level { epoch, name }));
            }
        });
    }

    pub(super) fn note_level_loss(&mut self, id: AnyId) {
        if !self.is_server()
            || id.origin() != Origin::Level
            || id.level_epoch() != self.level.epoch()
        {
            return;
        }
        // Clients make a torn-off actor their own, so the server cannot have it back.
        let unloaded = self.level.take_unloading(id).filter(|slot| !self.actors[*slot].is_torn_off);
        if let Some(slot) = unloaded {
            self.outgoing.push(Outgoing::LevelActorUnloaded(id, slot));
        } else {
            self.level.note_destroyed(id);
            self.outgoing.push(Outgoing::LevelActorDestroyed(id));
        }
    }
}
