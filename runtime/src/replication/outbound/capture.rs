//! Turns changed actors into versions, and works out what each watcher may see of them.

use std::cell::Cell;

use super::{Publisher, Shared, Subscriber};
use crate::replication::update::{Handle, View};
use crate::schema::{FieldMask, Net, Role, bit};
use crate::world::{Slot, World};

/// What capturing an actor found.
#[derive(Clone, Copy, Default)]
struct Changes {
    fields: FieldMask,
    links: bool,
    /// `from = owner` fields in which the server now disagrees with the owner.
    overruled: FieldMask,
}

/// Why an actor is being captured, which decides whose records join the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// Its changes are due.
    Due,
    /// Its changes are due, ahead of those of other actors.
    Flush,
    /// Some client needs it. The others hear of any changes when those are due.
    Demand,
}

/// The outcome of an actor's conditions for each value of `owner`, `initial` and `dirty`.
#[derive(Default)]
pub(super) struct Outcomes([Option<FieldMask>; 8]);

impl Publisher {
    /// Notes which actors were touched, and returns those whose changes go out now.
    pub(super) fn take_due(&mut self, world: &mut World) -> Vec<Slot> {
        let mut due = Vec::new();
        for slot in world.take_marked() {
            let (entry, source) = (&world.entries[slot], &mut self.shared.sources[slot]);
            source.is_stale = true;
            if entry.is_flushed || (!entry.settings.dormant && entry.settings.update_rate.is_none())
            {
                due.push(slot);
            } else if entry.settings.dormant {
                continue;
            } else if !std::mem::replace(&mut source.is_waiting, true) {
                self.waiting.push(slot);
            }
            self.relocate(world, slot, false);
        }
        self.waiting.retain(|slot| {
            let (entry, source) = (&world.entries[*slot], &mut self.shared.sources[*slot]);
            // The turns are fixed in advance, so that a hidden change cannot use one up.
            let turn = |tick: u64| {
                let per_tick = f64::from(entry.settings.update_rate?) / f64::from(world.tick_rate);
                Some(((tick + (entry.id.0 >> 2) % 1024) as f64 * per_tick) as u64)
            };
            let is_pending = source.is_waiting && !entry.is_gone() && !entry.settings.dormant;
            let is_turn =
                turn(world.tick).is_none() || turn(world.tick) != turn(self.previous_tick);
            due.extend((is_pending && is_turn).then_some(*slot));
            source.is_waiting = is_pending && !is_turn;
            source.is_waiting
        });
        due
    }

    pub(super) fn capture_all(&mut self, world: &mut World, due: &[Slot], reviewed: &[Slot]) {
        for slot in reviewed {
            self.reassess_watchers(world, *slot);
            self.capture(world, *slot, Occasion::Demand);
        }
        for slot in due {
            let is_flushed = std::mem::take(&mut world.entries[*slot].is_flushed);
            self.capture(world, *slot, if is_flushed { Occasion::Flush } else { Occasion::Due });
        }
        for seat in 0..self.subscribers.0.len() {
            let Some(subscriber) = &mut self.subscribers.0[seat] else { continue };
            let seat = subscriber.seat;
            for handle in std::mem::take(&mut subscriber.unassessed).iter() {
                let slot = self.subscribers[seat].records[handle as usize].slot;
                self.subscribers[seat].reassess(
                    world,
                    &mut self.shared,
                    handle,
                    &mut Outcomes::default(),
                );
                self.capture_on_demand(world, slot);
            }
        }
    }

    fn reassess_watchers(&mut self, world: &World, slot: Slot) {
        let mut outcomes = Outcomes::default();
        for watcher in &world.entries[slot].watchers {
            self.subscribers[watcher.seat].reassess(
                world,
                &mut self.shared,
                watcher.handle,
                &mut outcomes,
            );
        }
    }

    /// Brings an actor's version up to date for one client's sake.
    pub(super) fn capture_on_demand(&mut self, world: &mut World, slot: Slot) {
        let source = &self.shared.sources[slot];
        if source.is_stale || source.version.is_none() {
            self.capture(world, slot, Occasion::Demand);
        }
    }

    fn capture(&mut self, world: &mut World, slot: Slot, occasion: Occasion) {
        if world.entries[slot].watchers.is_empty() {
            self.shared.sources[slot].is_stale = true;
            return;
        }
        let changes = self.shared.advance_version(world, slot);
        let is_partial = self.shared.sources[slot].loaded.is_some();
        let is_due = matches!(occasion, Occasion::Due | Occasion::Flush);
        let mut outcomes = Outcomes::default();
        for watcher in &world.entries[slot].watchers {
            let (subscriber, handle) = (&mut self.subscribers[watcher.seat], watcher.handle);
            if is_partial || subscriber.records[handle as usize].has_conditions {
                subscriber.note_conditional_changes(
                    world,
                    &mut self.shared,
                    handle,
                    changes,
                    &mut outcomes,
                );
            }
            let record = &mut subscriber.records[handle as usize];
            let view = &self.shared.views[record.view];
            record.has_news |= changes.links || changes.fields & view.carried() != 0;
            if changes.fields & view.fields & view.annexed != 0 {
                record.extras().annex_has_news = true;
            }
            if is_due || changes.links || record.last_sent == 0 {
                record.is_flushed |= occasion == Occasion::Flush && record.has_news;
                subscriber.enqueue_news(handle);
            }
        }
    }
}

impl Shared {
    fn advance_version(&mut self, world: &mut World, slot: Slot) -> Changes {
        let (entry, codec, source) =
            (&world.entries[slot], world.codec(slot), &mut self.sources[slot]);
        let (actor, old) = (entry.at_rest(), source.version.map(|version| &self.versions[version]));
        let mut changes = Changes {
            links: entry.links != old.map(|old| old.links).unwrap_or_default(),
            ..Changes::default()
        };
        if std::mem::take(&mut source.is_stale) || old.is_none() {
            changes.fields =
                codec.changed(actor, old.map_or(codec.default_snapshot(), |old| &*old.snapshot));
            source.refused &= changes.fields;
        }
        let mut refused = Vec::new();
        if changes.fields != 0 || changes.links || old.is_none() {
            let (id, version) = self.versions.branch(entry.kind, codec, source.version);
            version.links = entry.links;
            refused = codec.capture(actor, &mut *version.snapshot, changes.fields);
            let unsendable = refused.iter().fold(0, |fields, (field, _)| fields | bit(*field));
            refused.retain(|(field, _)| source.refused & bit(*field) == 0);
            source.refused = source.refused & !changes.fields | unsendable;
            changes.fields &= !unsendable;
            if let Some((loaded, differed)) = source.loaded.as_deref_mut() {
                *differed |=
                    codec.diff(&*version.snapshot, &**loaded, codec.layout().all & !unsendable);
            }
            source.version.replace(id).into_iter().for_each(|old| self.versions.release(old));
        }
        if let Some(version) = source.version.filter(|_| codec.layout().from_owner != 0) {
            let snapshot = &*self.versions[version].snapshot;
            let believed = source.owners_values.get_or_insert_with(|| codec.duplicate(snapshot));
            changes.overruled = codec.diff(snapshot, &**believed, codec.layout().from_owner);
            codec.copy(snapshot, &mut **believed, changes.overruled);
        }
        if !refused.is_empty() {
            world.report_unsendable(slot, refused);
        }
        changes
    }
}

impl Subscriber {
    #[inline]
    pub(super) fn enqueue_news(&mut self, handle: Handle) {
        let record = &self.records[handle as usize];
        if record.has_news {
            self.queue.insert(handle);
        }
        if record.extras.as_ref().is_some_and(|extras| extras.annex_has_news) {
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
        let record = &self.records[handle as usize];
        let (entry, codec) = (&world.entries[record.slot], world.codec(record.slot));
        if codec.layout().conditional == 0 {
            return codec.layout().all;
        }
        let (owner, initial) = (entry.client == Some(self.client), record.is_initial());
        let outcome = &mut outcomes.0
            [usize::from(owner) << 2 | usize::from(initial) << 1 | usize::from(is_dirty)];
        outcome.unwrap_or_else(|| {
            let net = Net {
                owner,
                initial,
                dirty: is_dirty,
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
        let record = &self.records[handle as usize];
        let entry = &world.entries[record.slot];
        let is_owned = entry.client == Some(self.client);
        let mut fields = self.visible(world, handle, record.is_dirty, outcomes);
        if is_owned && record.base.is_some() {
            fields &= !world.codec(record.slot).layout().from_owner;
        }
        if let Some((_, differed)) = shared.sources[record.slot].loaded.as_deref() {
            fields &= differed;
        }
        // An actor that may no longer be sent still has a last update to make for its calls.
        let role = Some(entry.settings.role_for(is_owned)).filter(|role| *role != Role::None);
        let old = &shared.views[record.view];
        View { fields, annexed: old.annexed, role: role.unwrap_or(old.role), is_owned }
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
        let new = self.assess(world, shared, handle, outcomes);
        let record = &mut self.records[handle as usize];
        let (old, layout) = (shared.views[record.view], world.codec(record.slot).layout());
        if new == old {
            return false;
        }
        record.view = shared.views.intern(new);
        let (gained, lost) = (new.fields & !old.fields, old.fields & !new.fields);
        if gained & new.annexed != 0 {
            record.extras().annex_has_news = true;
        }
        // The new owner's copy may be behind, and updates will no longer bring these fields.
        if new.is_owned && !old.is_owned && record.last_sent > 0 && layout.from_owner != 0 {
            record.extras().to_correct = layout.from_owner;
            self.uncorrected.insert(handle);
        }
        let is_news = gained != 0
            || lost & layout.reset != 0
            || (new.role, new.is_owned) != (old.role, old.is_owned);
        record.has_news |= is_news;
        is_news
    }

    fn reassess(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        outcomes: &mut Outcomes,
    ) {
        let is_news = self.revise_view(world, shared, handle, outcomes);
        let record = &mut self.records[handle as usize];
        let is_unsent = record.last_sent == 0;
        record.has_news |=
            is_unsent && world.entries[record.slot].links != crate::world::Links::default();
        if is_news || is_unsent {
            self.enqueue_news(handle);
        }
    }

    fn note_conditional_changes(
        &mut self,
        world: &World,
        shared: &mut Shared,
        handle: Handle,
        changes: Changes,
        outcomes: &mut Outcomes,
    ) {
        let slot = self.records[handle as usize].slot;
        let is_owner = world.entries[slot].client == Some(self.client);
        let own_writes = if is_owner { world.codec(slot).layout().from_owner } else { 0 };
        if changes.fields & !own_writes != 0 && !self.records[handle as usize].is_dirty {
            let visible = self.visible(world, handle, true, outcomes);
            self.records[handle as usize].is_dirty = changes.fields & !own_writes & visible != 0;
        }
        self.revise_view(world, shared, handle, outcomes);
        let record = &mut self.records[handle as usize];
        if changes.overruled & own_writes != 0 && record.last_sent > 0 {
            record.extras().to_correct |= changes.overruled;
            self.uncorrected.insert(handle);
        }
    }
}
