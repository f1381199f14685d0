//! Applies the rules of relevancy: opens records and closes them.
//!
//! An actor or a client is judged at once when the game changes something that the rules depend on.
//! Distance and sight change without notice, so each client is also scanned at an interval.

use super::grid::{Placement, Spot};
use super::{Pacing, Publisher, Subscriber};
use crate::replication::message::Ending;
use crate::replication::update::Handle;
use crate::world::{Relation, Slot, Verdict, World};

impl Publisher {
    /// The actors whose rules changed, and all that are attached to them.
    pub(super) fn take_reviewed(&mut self, world: &mut World) -> Vec<Slot> {
        for (slot, loaded) in std::mem::take(&mut world.level.newly_placed) {
            self.shared.sources[slot].loaded = Some(Box::new((loaded, 0)));
        }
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
            self.relocate(world, *slot, true);
        }
        reviewed
    }

    /// Files an actor where the clients that may need it will look.
    #[inline]
    pub(super) fn relocate(&mut self, world: &mut World, slot: Slot, rules_changed: bool) {
        world.refresh_offset(slot);
        let old = self.shared.sources[slot].placement;
        if !rules_changed && !matches!(old, Placement::Grid(_)) {
            return;
        }
        let (entry, reach) = (&world.entries[slot], world.reach(slot));
        let settings = &entry.settings;
        let is_closed_to_strangers = settings.owner_only || world.is_imperceptible(slot);
        let new = match entry.offset.zip(reach).filter(|_| !settings.always_relevant) {
            _ if !world.is_shared(slot) || entry.links.base.is_some() => Placement::Nowhere,
            _ if is_closed_to_strangers && !settings.always_relevant => Placement::Nowhere,
            Some((location, reach)) => Placement::Grid(Spot::new(location, reach)),
            None if entry.groups.is_empty() => Placement::Everywhere,
            None => Placement::Nowhere,
        };
        if new == old && !rules_changed {
            return;
        }
        self.shared.sources[slot].placement = new;
        match old {
            Placement::Nowhere => {}
            Placement::Everywhere => _ = self.everywhere.remove(&slot),
            Placement::Grid(spot) => self.grid.remove(slot, spot),
        }
        match new {
            Placement::Nowhere => {}
            Placement::Everywhere => _ = self.everywhere.insert(slot),
            Placement::Grid(spot) => self.grid.insert(slot, spot, reach.unwrap_or_default()),
        }
    }

    pub(super) fn apply_rules(&mut self, world: &mut World, reviewed: &[Slot]) {
        let pacing = &self.pacing;
        for slot in reviewed {
            if world.is_shared(*slot) {
                self.subscribers
                    .iter_mut()
                    .for_each(|subscriber| subscriber.judge(world, pacing, *slot));
            } else {
                for watcher in &world.entries[*slot].watchers {
                    self.subscribers[watcher.seat].judge(world, pacing, *slot);
                }
            }
        }
        let changed = std::mem::take(&mut world.members.unreviewed);
        for subscriber in self.subscribers.iter_mut() {
            let has_changed = changed.contains(&subscriber.seat);
            let round = |tick: u64| (tick + u64::from(subscriber.seat)) / pacing.scan_interval;
            if has_changed || round(world.tick) != round(self.previous_tick) {
                let mut candidates = Vec::new();
                let viewers = world.members[subscriber.seat].viewers.iter();
                for eye in viewers.filter_map(|id| world.location(world.find(*id)?)) {
                    self.grid.around(eye, |slot| candidates.push(slot));
                }
                if has_changed {
                    candidates.extend(&self.everywhere);
                    subscriber.add_related(world, &mut candidates);
                }
                subscriber.scan(world, pacing, candidates, has_changed);
            }
            subscriber.carry_out(world, pacing, &mut self.shared);
        }
    }
}

impl Subscriber {
    /// The actors that this client may have for a reason other than where they are.
    fn add_related(&self, world: &World, candidates: &mut Vec<Slot>) {
        let member = &world.members[self.seat];
        let viewers = member.viewers.iter().filter_map(|id| world.find(*id));
        for slot in world.owned_by(self.client).into_iter().chain(viewers) {
            candidates.push(slot);
            candidates.extend(world.relations.of(Relation::InstigatedBy(world.entries[slot].id)));
        }
        let groups = member.groups.iter().map(|group| Relation::InGroup(*group));
        for relation in groups.chain([Relation::OverriddenFor(self.client)]) {
            candidates.extend(world.relations.of(relation));
        }
    }

    fn scan(&mut self, world: &World, pacing: &Pacing, candidates: Vec<Slot>, has_changed: bool) {
        if std::mem::take(&mut self.has_ungranted) || has_changed {
            for handle in 0..self.records.len() as Handle {
                let record = &self.records[handle as usize];
                if record.is_open && has_changed && record.has_conditions {
                    self.unassessed.insert(handle);
                }
                if record.is_open && (has_changed || !record.is_granted) {
                    self.judge_held(world, pacing, handle);
                }
            }
        }
        for slot in candidates {
            if !self.handles.contains_key(&slot) {
                self.judge_new(world, pacing, slot);
            }
        }
    }

    fn judge(&mut self, world: &World, pacing: &Pacing, slot: Slot) {
        match self.handles.get(&slot) {
            Some(handle) => self.judge_held(world, pacing, *handle),
            None => self.judge_new(world, pacing, slot),
        }
    }

    pub(super) fn judge_attached(&mut self, world: &World, pacing: &Pacing, base: Slot) {
        for slot in world.relations.of(Relation::AttachedTo(world.entries[base].id)) {
            self.judge(world, pacing, slot);
        }
    }

    fn judge_new(&mut self, world: &World, pacing: &Pacing, slot: Slot) {
        let (entry, verdict) = (&world.entries[slot], world.verdict(slot, self.seat));
        if verdict.is_relevant() {
            if !entry.done_with.contains(&self.client) {
                self.opening.push((entry.id, slot, verdict == Verdict::Granted));
            }
            self.judge_attached(world, pacing, slot);
        }
    }

    fn judge_held(&mut self, world: &World, pacing: &Pacing, handle: Handle) {
        let record = &mut self.records[handle as usize];
        let verdict = world.verdict(record.slot, self.seat);
        record.is_granted = verdict == Verdict::Granted;
        self.has_ungranted |= !record.is_granted;
        record.failing_since = match (verdict, record.failing_since) {
            (Verdict::Fails, 0) => world.tick,
            (Verdict::Fails, since) => since,
            _ => 0,
        };
        let has_expired = verdict == Verdict::Fails
            && world.tick - record.failing_since >= pacing.relevancy_timeout;
        if world.entries[record.slot].is_torn_off
            && world.may_see_last_state(record.slot, self.seat)
        {
            self.closing_last.push((handle, Ending::TornOff));
        } else if verdict == Verdict::Denied || has_expired {
            let list = if record.called_in == world.tick {
                &mut self.closing_last
            } else {
                &mut self.closing
            };
            list.push((handle, Ending::Gone));
        }
    }

    /// Sorts first: the order in which actors were found depends on others that the client may not
    /// know of, and handles must not reveal it.
    fn carry_out(&mut self, world: &mut World, pacing: &Pacing, shared: &mut super::Shared) {
        while !self.closing.is_empty() {
            let mut closing = std::mem::take(&mut self.closing);
            closing.sort_unstable_by_key(|(handle, _)| *handle);
            closing.dedup();
            for (handle, ending) in closing {
                let slot = self.records[handle as usize].slot;
                self.close(world, shared, handle, ending);
                self.judge_attached(world, pacing, slot);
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
                self.records[handle as usize].is_granted = is_granted;
            }
        }
    }
}
