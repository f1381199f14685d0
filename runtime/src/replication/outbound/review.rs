//! Applies the rules of relevancy: opens records and closes them.
//!
//! An actor or a client is judged at once when the game changes something that the rules depend on.
//! Distance and sight change without notice, so each client is also scanned at an interval.

use super::{Pacing, Publisher, Subscriber};
use crate::replication::message::Ending;
use crate::replication::update::Handle;
use crate::world::{Relation, Slot, Verdict, World};

impl Publisher {
    /// The actors whose rules changed, and all that are attached to them.
    pub(super) fn take_reviewed(&mut self, world: &mut World) -> Vec<Slot> {
        let mut next = 0;
        while let Some(slot) = world.unreviewed.get(next) {
            let attached: Vec<_> =
                world.relations.of(Relation::AttachedTo(world.entries[*slot].id)).collect();
            attached.into_iter().for_each(|slot| world.review(slot));
            next += 1;
        }
        let reviewed = std::mem::take(&mut world.unreviewed);
        for slot in &reviewed {
            world.entries[*slot].is_unreviewed = false;
            let source = &mut self.shared.sources[*slot];
            if source.first_tick == 0 {
                source.first_tick = world.tick;
            }
            let entry = &world.entries[*slot];
            (source.kind, source.is_unexamined) = (entry.kind as u32, false);
            source.is_special =
                entry.settings.temporary || world.codec(*slot).descriptor().tolerance.is_some();
            self.relocate(world, *slot);
        }
        reviewed
    }

    /// Files an actor where the clients that may need it will look.
    /// Some are found only through an owner, a base, a group or an override.
    fn relocate(&mut self, world: &mut World, slot: Slot) {
        world.refresh_offset(slot);
        self.grid.remove(slot);
        if std::mem::take(&mut self.shared.sources[slot].is_everywhere) {
            self.everywhere.remove(&slot);
        }
        let entry = &world.entries[slot];
        let settings = &entry.settings;
        let is_closed_to_strangers = settings.owner_only || world.is_imperceptible(slot);
        match entry.offset.zip(world.reach(slot)).filter(|_| !settings.always_relevant) {
            _ if !world.is_shared(slot) => {}
            _ if (is_closed_to_strangers || entry.links.base.is_some())
                && !settings.always_relevant => {}
            Some((location, reach)) => self.grid.insert(slot, location, reach),
            None if entry.groups.is_empty() => {
                self.shared.sources[slot].is_everywhere = self.everywhere.insert(slot)
            }
            None => {}
        }
    }

    pub(super) fn apply_rules(&mut self, world: &mut World, reviewed: &[Slot]) {
        let pacing = &self.pacing;
        // What is attached to these is among them.
        for slot in reviewed {
            if world.is_shared(*slot) {
                for subscriber in self.subscribers.iter_mut() {
                    subscriber.judge(world, pacing, *slot);
                }
            } else {
                for watcher in world.entries[*slot].watchers.iter() {
                    self.subscribers[watcher.seat].judge(world, pacing, *slot);
                }
            }
        }
        let changed = std::mem::take(&mut world.members.unreviewed);
        let (scene, is_every_send) =
            (&*world, world.tick - self.previous_tick >= pacing.scan_interval);
        self.subscribers.each(pacing.is_parallel, &mut self.scanner, |subscriber, scanner| {
            let round = |tick: u64| (tick + u64::from(subscriber.seat)) / pacing.scan_interval;
            if changed.contains(&subscriber.seat) {
                subscriber.scan_all(scene, pacing, &self.grid, self.everywhere.iter().copied());
            } else if is_every_send || round(scene.tick) != round(self.previous_tick) {
                subscriber.scan(scene, pacing, &self.grid, scanner);
            }
        });
        self.subscribers
            .iter_mut()
            .for_each(|subscriber| subscriber.carry_out(world, pacing, &mut self.shared));
    }
}

impl Subscriber {
    /// Says whether the actor is new to the client, so that what is attached to it may be too.
    fn judge(&mut self, world: &World, pacing: &Pacing, slot: Slot) -> bool {
        if let Some(handle) = world.entries[slot].watchers.handle_of(self.seat) {
            self.judge_held(world, pacing, handle);
            return false;
        }
        let (entry, verdict) = (&world.entries[slot], world.verdict(slot, self.seat));
        if verdict.is_relevant() && !entry.done_with.contains(&self.client) {
            self.opening.push((entry.id, slot, verdict == Verdict::Granted));
        }
        verdict.is_relevant()
    }

    /// Judges what is attached to a base, and what is attached to any of those that is new.
    pub(super) fn judge_attached(&mut self, world: &World, pacing: &Pacing, base: Slot) {
        let attached =
            |base: Slot| world.relations.of(Relation::AttachedTo(world.entries[base].id));
        let mut slots: Vec<_> = attached(base).collect();
        while let Some(slot) = slots.pop() {
            if self.judge(world, pacing, slot) {
                slots.extend(attached(slot));
            }
        }
    }

    pub(super) fn judge_new(&mut self, world: &World, pacing: &Pacing, slot: Slot) {
        if self.judge(world, pacing, slot) {
            self.judge_attached(world, pacing, slot);
        }
    }

    pub(super) fn judge_held(&mut self, world: &World, pacing: &Pacing, handle: Handle) {
        let (record, records) = (self.records[handle], &mut self.records);
        let verdict = world.verdict(record.slot, self.seat);
        records.ungranted.set(handle, verdict != Verdict::Granted);
        let was_failing = records.failing.remove(handle);
        let since = if was_failing { records.failing_since.value(handle) } else { world.tick };
        let has_expired =
            verdict == Verdict::Fails && world.tick - since >= pacing.relevancy_timeout;
        if verdict == Verdict::Fails && !has_expired {
            records.failing.insert(handle);
            *records.failing_since.entry(handle) = since;
        }
        if world.entries[record.slot].is_torn_off
            && world.may_see_last_state(record.slot, self.seat)
        {
            self.closing_last.push((handle, Ending::TornOff));
        } else if verdict == Verdict::Denied || has_expired {
            self.closing.push(handle);
        }
    }

    /// Sorts first: the order in which actors were found depends on others that the client may not
    /// know of, and handles must not reveal it.
    fn carry_out(&mut self, world: &mut World, pacing: &Pacing, shared: &mut super::Shared) {
        while !self.closing.is_empty() {
            let mut closing = std::mem::take(&mut self.closing);
            closing.sort_unstable();
            closing.dedup();
            for handle in closing {
                if !self.records.open.contains(handle) {
                    continue;
                }
                // This send's calls go first.
                if self.records.extras(handle).is_some_and(|extras| extras.called_in == world.tick)
                {
                    self.closing_last.push((handle, Ending::Gone));
                    continue;
                }
                let slot = self.records[handle].slot;
                self.close(world, shared, handle, Ending::Gone);
                self.judge_attached(world, pacing, slot);
            }
        }
        // A tear-off is the last chance to send a level actor's values.
        for (handle, ending) in self.closing_last.clone() {
            if ending == Ending::TornOff {
                self.distrust_unverified(world, shared, self.records[handle].slot);
            }
        }
        let mut opening = std::mem::take(&mut self.opening);
        opening.sort_unstable();
        for (_, slot, is_granted) in opening {
            // It may have qualified only through a base that has just been closed.
            if world.entries[slot].links.base.is_none()
                || world.verdict(slot, self.seat).is_relevant()
            {
                let handle = self.open(world, shared, slot);
                self.records.ungranted.set(handle, !is_granted);
            }
        }
    }
}
