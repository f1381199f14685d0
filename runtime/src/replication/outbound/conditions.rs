//! Works out what one client may see of one actor.

use std::cell::Cell;

use super::capture::Changes;
use super::{Shared, Subscriber};
use crate::replication::update::{Handle, View};
use crate::schema::Links;
use crate::schema::{ClientId, FieldMask, Net, Role};
use crate::world::World;

/// The outcome of an actor's conditions for each value of `replay`, `owner`, `initial` and `dirty`.
#[derive(Default)]
pub(super) struct Outcomes([Option<FieldMask>; 16]);

impl Subscriber {
    #[inline]
    pub(super) fn enqueue_news(&mut self, handle: Handle) {
        self.records.enqueue(handle);
        if self.records.extras(handle).is_some_and(|extras| extras.annex_has_news) {
            self.bulky.insert(handle);
        }
    }

    /// The fields whose conditions hold for this client.
    pub(super) fn visible(
        &self,
        world: &World,
        handle: Handle,
        is_dirty: bool,
        outcomes: &mut Outcomes,
    ) -> FieldMask {
        let visible = self.judge_conditions(
            world,
            handle,
            self.records.is_initial(handle),
            is_dirty,
            outcomes,
        );
        match self.records.extras(handle).map_or(0, |extras| extras.late_initial.0) {
            0 => visible,
            late => visible | late & self.judge_conditions(world, handle, true, is_dirty, outcomes),
        }
    }

    fn judge_conditions(
        &self,
        world: &World,
        handle: Handle,
        initial: bool,
        is_dirty: bool,
        outcomes: &mut Outcomes,
    ) -> FieldMask {
        let record = self.records[handle];
        let (entry, codec) = (&world.entries[record.slot], world.codec(record.slot));
        if codec.descriptor().conditional == 0 {
            return codec.descriptor().all;
        }
        let owner = entry.client == Some(self.client);
        let replay = self.client == ClientId::OBSERVER;
        let outcome = &mut outcomes.0[usize::from(replay) << 3
            | usize::from(owner) << 2
            | usize::from(initial) << 1
            | usize::from(is_dirty)];
        outcome.unwrap_or_else(|| {
            let net = Net {
                owner,
                initial,
                dirty: is_dirty,
                replay,
                role: Role::Authority,
                remote_role: entry.settings.role_for(owner),
                groups: &world.members[self.seat].groups,
                asked_about_groups: Cell::new(false),
            };
            let visible = codec.visible(entry.at_rest(), &net);
            *outcome = Some(visible).filter(|_| !net.asked_about_groups.get());
            visible
        })
    }

    /// What the rules say that this client may know now.
    pub(super) fn assess(
        &self,
        world: &World,
        shared: &Shared,
        handle: Handle,
        outcomes: &mut Outcomes,
    ) -> View {
        let record = self.records[handle];
        let entry = &world.entries[record.slot];
        let is_owned = entry.client == Some(self.client);
        let mut fields = self.visible(world, handle, self.records.dirty.contains(handle), outcomes);
        if is_owned && record.base.is_some() {
            fields &= !world.codec(record.slot).descriptor().from_owner;
        }
        if let Some(loaded) = shared.sources[record.slot].loaded() {
            fields &= self.unshared_fields(entry.id, loaded);
        }
        // An actor that may no longer be sent still has a last update to make for its calls.
        let role = Some(entry.settings.role_for(is_owned)).filter(|role| *role != Role::None);
        let old = &shared.views[record.view()];
        View { fields, annexed: old.annexed, role: role.unwrap_or(old.role), is_owned }
    }

    /// Until a level actor is first sent, `net.dirty` says whether it differs from the client's own.
    /// What a capture finds changed would depend on who else was watching.
    fn judge_dirty_level_actor(
        &mut self,
        world: &World,
        shared: &Shared,
        handle: Handle,
        outcomes: &mut Outcomes,
    ) {
        let (records, slot) = (&self.records, self.records[handle].slot);
        if let Some(loaded) = shared.sources[slot].loaded()
            && records.unsent.contains(handle)
            && records.conditional.contains(handle)
        {
            let unshared = self.unshared_fields(world.entries[slot].id, loaded);
            let is_dirty = unshared & self.visible(world, handle, true, outcomes) != 0;
            self.records.dirty.set(handle, is_dirty);
        }
    }

    /// Gives a record its current view, and says whether the client must be told. A view that
    /// merely shrinks rides on the next update.
    fn revise_view(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        outcomes: &mut Outcomes,
    ) -> bool {
        self.judge_dirty_level_actor(world, shared, handle, outcomes);
        let new = self.assess(world, shared, handle, outcomes);
        let record = self.records[handle];
        let (old, layout) = (shared.views[record.view()], world.codec(record.slot).descriptor());
        if new == old {
            return false;
        }
        self.records[handle].set_view(shared.views.intern(new));
        let (gained, lost) = (new.fields & !old.fields, old.fields & !new.fields);
        if gained & new.annexed != 0 {
            self.records.extras_mut(handle).annex_has_news = true;
        }
        // The new owner's copy may be behind, and updates will no longer bring these fields.
        if new.is_owned
            && !old.is_owned
            && !self.records.unsent.contains(handle)
            && layout.from_owner != 0
        {
            self.records.extras_mut(handle).to_correct = layout.from_owner;
            self.uncorrected.insert(handle);
        }
        let is_news = gained != 0
            || lost & layout.reset != 0
            || (new.role, new.is_owned) != (old.role, old.is_owned);
        self.records.add_news(handle, is_news);
        if gained & layout.smoothed != 0 {
            self.records.note_motion(world, handle);
        }
        is_news
    }

    /// Says whether the client may be sent something as a result.
    pub(super) fn reassess(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        outcomes: &mut Outcomes,
    ) -> bool {
        let is_news = self.revise_view(world, shared, handle, outcomes);
        let is_unsent = self.records.unsent.contains(handle);
        self.records.add_news(
            handle,
            is_unsent && world.entries[self.records[handle].slot].links != Links::NONE,
        );
        if is_news || is_unsent {
            self.enqueue_news(handle);
        }
        is_news || is_unsent
    }

    pub(super) fn note_conditional_changes(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        changes: Changes,
        outcomes: &mut Outcomes,
    ) {
        let slot = self.records[handle].slot;
        let is_owner = world.entries[slot].client == Some(self.client);
        let own_writes = if is_owner { world.codec(slot).descriptor().from_owner } else { 0 };
        if changes.fields & !own_writes != 0
            && self.records.conditional.contains(handle)
            && !self.records.dirty.contains(handle)
        {
            let visible = self.visible(world, handle, true, outcomes);
            self.records.dirty.set(handle, changes.fields & !own_writes & visible != 0);
        }
        self.revise_view(world, shared, handle, outcomes);
        if changes.overruled & own_writes != 0 && !self.records.unsent.contains(handle) {
            self.records.extras_mut(handle).to_correct |= changes.overruled;
            self.uncorrected.insert(handle);
        }
    }
}
