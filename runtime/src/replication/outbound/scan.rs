//! Checks one client's distances and sight, which change without notice.
//!
//! The rules are asked only about what has come into range or left it. For the rest, nothing that
//! they depend on has changed, or the actor would have been reviewed.

use super::grid::Grid;
use super::{Pacing, Subscriber};
use crate::replication::update::Handle;
use crate::world::{Relation, Slot, World};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Finding {
    #[default]
    NotHeld,
    Held,
    HeldAndInRange,
}

/// Room for a scan.
#[derive(Default)]
pub(super) struct Scanner {
    /// By slot. All are `NotHeld` between scans.
    findings: Vec<Finding>,
    in_range: Vec<Slot>,
    doubtful: Vec<Handle>,
}

impl Subscriber {
    fn find_in_range(&self, world: &World, grid: &Grid, found: &mut Vec<Slot>) {
        let viewers = world.members[self.seat].viewers.iter().filter(|_| !grid.is_empty());
        viewers
            .filter_map(|id| world.location(world.find(*id)?))
            .for_each(|eye| grid.reaching(eye, found));
    }

    pub(super) fn scan(
        &mut self,
        world: &World,
        pacing: &Pacing,
        grid: &Grid,
        scanner: &mut Scanner,
    ) {
        let Scanner { findings, in_range, doubtful } = scanner;
        findings.resize(world.entries.capacity(), Finding::NotHeld);
        self.find_in_range(world, grid, in_range);
        let records = &self.records;
        records
            .ungranted
            .iter()
            .for_each(|handle| findings[records[handle].slot.0 as usize] = Finding::Held);
        in_range.retain(|slot| {
            let finding = &mut findings[slot.0 as usize];
            let is_held = *finding != Finding::NotHeld;
            if is_held {
                *finding = Finding::HeldAndInRange;
            }
            !is_held
        });
        let needs_sight = world.sight_test.is_some();
        doubtful.extend(records.ungranted.iter().filter(|handle| {
            let finding = std::mem::take(&mut findings[records[*handle].slot.0 as usize]);
            finding != Finding::HeldAndInRange || needs_sight || records.failing.contains(*handle)
        }));
        doubtful.drain(..).for_each(|handle| self.judge_held(world, pacing, handle));
        self.judge_unheld(world, pacing, in_range.drain(..));
    }

    /// Judges all that a client has or may get, after its groups or viewers have changed.
    pub(super) fn scan_all(
        &mut self,
        world: &World,
        pacing: &Pacing,
        grid: &Grid,
        everywhere: impl Iterator<Item = Slot>,
    ) {
        self.records.conditional.iter().for_each(|handle| self.unassessed.insert(handle));
        for handle in self.records.open.iter().collect::<Vec<_>>() {
            self.judge_held(world, pacing, handle);
        }
        let mut candidates = Vec::new();
        self.find_in_range(world, grid, &mut candidates);
        self.add_related(world, &mut candidates);
        self.judge_unheld(world, pacing, candidates.into_iter().chain(everywhere));
    }

    fn judge_unheld(&mut self, world: &World, pacing: &Pacing, slots: impl Iterator<Item = Slot>) {
        for slot in slots {
            if !world.entries[slot].is_watched_by(self.seat) {
                self.judge_new(world, pacing, slot);
            }
        }
    }

    /// The actors that this client may have for a reason other than where they are.
    fn add_related(&self, world: &World, candidates: &mut Vec<Slot>) {
        let member = &world.members[self.seat];
        if member.is_observer() {
            return candidates.extend(world.live_slots());
        }
        let owned = world.owned_by(self.client).into_iter().map(|slot| world.entries[slot].id);
        // What a viewer has instigated counts even when the viewer has gone.
        for id in owned.chain(member.viewers.iter().copied()) {
            candidates.extend(world.find(id));
            candidates.extend(world.relations.of(Relation::InstigatedBy(id)));
        }
        let groups = member.groups.iter().map(|group| Relation::InGroup(*group));
        for relation in groups.chain([Relation::OverriddenFor(self.client)]) {
            candidates.extend(world.relations.of(relation));
        }
    }
}
