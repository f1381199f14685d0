//! How actors come and go.

mod levels;
mod spawn_options;

pub use spawn_options::SpawnOptions;

use crate::interest::Slot;
use crate::schema::{AnyId, Erased, Id, Origin, Role, Settings};
use crate::world::actors::Value;
use crate::world::running::Due;
use crate::world::{Actor, Error, Event, World, entities, moves};

impl World {
    /// A type that is not in the schema still works, on this machine alone. That is an error only
    /// where the actor would have been replicated.
    fn kind_index_or_adopt<A: Actor>(&mut self) -> usize {
        self.kinds.index_of::<A>().unwrap_or_else(|| {
            if self.is_server() && A::SETTINGS.remote_role != Role::None {
                self.report(Error::Unregistered(A::NAME));
            }
            self.kinds.adopt::<A>()
        })
    }

    /// The type of an actor that would be replicated if it were in the schema.
    pub(crate) fn unregistered_type(&self) -> Option<&'static str> {
        let mut slots = self.kinds.unregistered().flat_map(|kind| self.actors.of_kind(kind));
        let slot = slots.find(|slot| self.actors[**slot].settings.remote_role != Role::None)?;
        Some(self.kind(*slot).name)
    }

    /// Spawns an actor over which this machine has authority.
    pub(crate) fn spawn<A: Actor>(&mut self, actor: A, instigator: Option<AnyId>) -> Id<A> {
        let id = self.actors.new_id(if self.is_server() { Origin::Server } else { Origin::Client });
        let kind = self.kind_index_or_adopt::<A>();
        let slot = self.insert(id, kind, Box::new(actor));
        self.actors[slot].client = self.client.id();
        self.start(slot, instigator);
        Id::new(id)
    }

    pub(in crate::world) fn start(&mut self, slot: Slot, instigator: Option<AnyId>) {
        self.link_instigator(slot, instigator);
        self.restart_lifespan(slot);
        self.soon_for(slot, Self::begin_play);
    }

    /// Adds an actor without running any of its code.
    pub(crate) fn insert(&mut self, id: AnyId, kind: usize, actor: Box<Erased>) -> Slot {
        self.add(id, kind, Value::Actor(actor))
    }

    /// Adds an actor, or the entity that its engine knows by `key`.
    pub(in crate::world) fn add(&mut self, id: AnyId, kind: usize, value: Value) -> Slot {
        let mut entry = self.actors.new_entry(id, kind, value, self.kinds[kind].settings);
        entry.has_states = self.kinds[kind].has_states;
        self.feed.note_spawn(&mut entry);
        let slot = self.actors.insert(entry);

        self.refresh_offset(slot);
        self.mark(slot);
        self.review(slot);
        self.revise_view(slot);
        if !self.is_server() {
            moves::propose(self, slot);
        }
        slot
    }

    pub(crate) fn destroy(&mut self, id: AnyId) -> Result<(), Error> {
        let slot = self.slot(id)?;
        if self.actors[slot].is_replicated {
            return Err(Error::NotLocal(id));
        }
        if !self.moves.is_replaying() {
            self.doom(slot);
        }
        Ok(())
    }

    /// Ends an actor when the outermost call returns.
    pub(crate) fn doom(&mut self, slot: Slot) {
        if self.actors[slot].doom() {
            self.soon_for(slot, Self::remove);
        }
    }

    fn remove(&mut self, slot: Slot) {
        self.end_play(slot);
        self.actors[slot].expiry = None;
        self.timers.remove_all_of(slot);
        self.sever_relations(slot);
        self.actors.remove(slot);
        let id = self.actors[slot].id;
        self.server.accounts_mut().release(id);
        self.feed.note_end(id);
        if !self.is_server() {
            moves::forget(self, slot);
        }
        self.forget_view(slot);
        if let Some(writes) = self.client.local_writes_mut() {
            writes.forget(slot);
        }
        self.note_level_loss(id);
        entities::note_removed(self, slot);
        if self.is_server() {
            self.review(slot);
        } else {
            self.actors.release(slot);
        }
    }

    fn has_view(&self, slot: Slot) -> bool {
        !self.is_server() && self.codec(slot).descriptor().interpolated != 0
    }

    /// Notes that an actor's view may need another kind of track.
    pub(crate) fn revise_view(&mut self, slot: Slot) {
        entities::note_revised(self, slot);
        if self.has_view(slot) {
            self.client.note_stale_view(self.actors[slot].id);
        }
    }

    pub(super) fn forget_view(&mut self, slot: Slot) {
        if self.has_view(slot) {
            self.client.note_ended_view(self.actors[slot].id);
        }
    }

    pub(super) fn restart_lifespan(&mut self, slot: Slot) {
        let lifespan = self.actors[slot].settings.lifespan;
        self.set_expiry(slot, lifespan.map(|lifespan| self.ticks_in(lifespan)));
    }

    pub(crate) fn set_expiry(&mut self, slot: Slot, ticks: Option<u64>) {
        let new = ticks.map(|ticks| self.start_timer(slot, ticks, Due::Expiry));
        if let Some(old) = std::mem::replace(&mut self.actors[slot].expiry, new) {
            self.timers.remove(old);
        }
    }

    pub(crate) fn configure(
        &mut self,
        id: AnyId,
        change: impl FnOnce(&mut Settings),
    ) -> Result<(), Error> {
        let slot = self.slot(id)?;
        let old = self.actors[slot].settings;
        let mut new = old;
        change(&mut new);
        if let Some(fault) = new.fault() {
            return Err(Error::BadSettings(fault));
        }
        self.actors[slot].settings = new;
        self.actors[slot].has_had_ties |= new != old;
        self.feed.note_change(&mut self.actors[slot]);
        if new.lifespan != old.lifespan {
            self.restart_lifespan(slot);
        }
        if (new.dormant, new.update_rate) != (old.dormant, old.update_rate) {
            self.flush(slot);
        }
        if new != (Settings { priority: new.priority, ..old }) {
            self.review(slot);
        }
        Ok(())
    }

    /// Sends the actor's changes next, whatever its rate or dormancy.
    pub(crate) fn flush(&mut self, slot: Slot) {
        self.dirty.flush(slot, &mut self.actors[slot]);
    }

    pub(crate) fn teleport(&mut self, slot: Slot) {
        self.actors[slot].links.note_teleport();
        self.flush(slot);
    }

    pub(crate) fn tear_off(&mut self, slot: Slot) {
        let entry = &mut self.actors[slot];
        if !std::mem::replace(&mut entry.is_torn_off, true) {
            (entry.role, entry.is_replicated) = (Role::Authority, false);
            self.feed.note_change(entry);
            self.revise_view(slot);
            self.review(slot);
            if self.is_server() {
                self.strand_riders(slot);
            }
            self.soon_for(slot, |world, slot| world.run_hooks(slot, Event::TornOff));
        }
    }
}
