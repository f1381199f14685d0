//! The present level, and what has become of the actors that each machine loads for it.

use std::collections::{BTreeMap, BTreeSet};

use crate::interest::Slot;
use crate::replication::Placed;
use crate::schema::AnyId;
use crate::state::Row;

#[derive(Default)]
pub(crate) struct Level {
    /// How often the level has changed. It is part of each id, so one key in two levels is two ids.
    epoch: u32,
    name: String,
    /// The level actors that the server has destroyed.
    destroyed: BTreeSet<AnyId>,
    /// Those that are doomed by `unload`, and so will not count as destroyed.
    unloading: BTreeMap<AnyId, Slot>,
    /// The level actors that replication has yet to hear of.
    newly_placed: Vec<Placed>,
    /// The tick in which it came from a save.
    restored_in: Option<u64>,
}

impl Level {
    #[inline]
    pub(crate) fn epoch(&self) -> u32 {
        self.epoch
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn change(&mut self, epoch: u32, name: String) {
        self.epoch = epoch;
        self.name = name;
        self.destroyed.clear();
        self.unloading.clear();
        self.restored_in = None;
    }

    pub(super) fn restore(&mut self, epoch: u32, name: String, tick: u64) {
        self.change(epoch, name);
        self.restored_in = Some(tick);
    }

    pub(super) fn was_restored_in(&self, tick: u64) -> bool {
        self.restored_in == Some(tick)
    }

    /// `row` has the values with which the actor was loaded.
    pub(super) fn note_placed(&mut self, id: AnyId, slot: Slot, row: Row) {
        self.newly_placed.push(Placed { id, slot, row });
    }

    pub(super) fn note_unloading(&mut self, id: AnyId, slot: Slot) {
        self.unloading.insert(id, slot);
    }

    /// For an actor that has just been removed. Returns its slot if `unload` did that.
    pub(super) fn take_unloading(&mut self, id: AnyId) -> Option<Slot> {
        self.unloading.remove(&id)
    }

    pub(crate) fn has_newly_placed(&self) -> bool {
        !self.newly_placed.is_empty()
    }

    pub(crate) fn take_newly_placed(&mut self) -> Vec<Placed> {
        std::mem::take(&mut self.newly_placed)
    }

    pub(crate) fn note_destroyed(&mut self, id: AnyId) {
        self.destroyed.insert(id);
    }

    pub(crate) fn destroyed(&self) -> impl ExactSizeIterator<Item = AnyId> {
        self.destroyed.iter().copied()
    }

    pub(super) fn has_destroyed(&self, id: AnyId) -> bool {
        self.destroyed.contains(&id)
    }

    /// Whether a level actor was destroyed, or belongs to an earlier level.
    pub(crate) fn has_lost(&self, id: AnyId) -> bool {
        id.level_epoch() < self.epoch || self.has_destroyed(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_level_loses_every_old_actor_and_frees_the_keys() {
        let mut level = Level::default();
        let ids = [(0, 1), (0, 2), (1, 1)].map(|(epoch, key)| AnyId::placed(epoch, key));
        level.note_destroyed(ids[0]);
        assert_eq!(ids.map(|id| level.has_lost(id)), [true, false, false]);
        level.change(1, "cave".to_owned());
        assert_eq!(ids.map(|id| level.has_lost(id)), [true, true, false]);
        assert_eq!(level.destroyed().len(), 0);
    }
}
