//! What one client may see of each object now, and could see in the updates that are its baselines.

use foldhash::HashMap;

use super::{Column, HandleSet};
use crate::interest::Handle;
use crate::replication::Visibility;
use crate::replication::list::locate;
use crate::schema::{FieldMask, Role};
use crate::tables::{prefetch, prefetch_if_any};

/// Stands for one [`Visibility`] while any handle has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct VisibilityId(u32);

impl VisibilityId {
    /// Of a handle that has not been assessed.
    const BLANK: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Each distinct visibility once, with a count of its uses, so that it goes with the last.
struct Table {
    entries: Vec<(Visibility, u32)>,
    ids: HashMap<Visibility, VisibilityId>,
    free: Vec<VisibilityId>,
}

impl Table {
    fn acquire(&mut self, visibility: Visibility) -> VisibilityId {
        let id = *self.ids.entry(visibility).or_insert_with(|| {
            self.free.pop().unwrap_or_else(|| {
                self.entries.push((visibility, 0));
                VisibilityId(self.entries.len() as u32 - 1)
            })
        });
        let entry = &mut self.entries[id.index()];
        *entry = (visibility, entry.1 + 1);
        id
    }

    fn release(&mut self, id: VisibilityId) {
        if id == VisibilityId::BLANK {
            return;
        }
        let (visibility, uses) = &mut self.entries[id.index()];
        *uses -= 1;
        if *uses == 0 {
            self.ids.remove(visibility);
            self.free.push(id);
        }
    }
}

pub(crate) struct Visibilities {
    table: Table,
    /// By block: the handles that have one same visibility, and that. The rest are in `others`.
    common: Vec<(u64, VisibilityId)>,
    others: Column<VisibilityId>,
    /// Those that have been sent since theirs last changed.
    used: HandleSet,
    /// Earlier ones that a baseline may have, each with the tick before which it was sent.
    past: HashMap<Handle, Vec<(u64, VisibilityId)>>,
    has_past: HandleSet,
}

impl Default for Visibilities {
    fn default() -> Self {
        let entries = vec![(Visibility::blank(Role::None), 0)];
        Self {
            table: Table { entries, ids: HashMap::default(), free: Vec::new() },
            common: Vec::new(),
            others: Column::default(),
            used: HandleSet::default(),
            past: HashMap::default(),
            has_past: HandleSet::default(),
        }
    }
}

impl Visibilities {
    /// The handles of a block that have one same visibility, and that.
    #[inline]
    pub(crate) fn common(&self, block: usize) -> (u64, VisibilityId) {
        self.common.get(block).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn id(&self, handle: Handle) -> VisibilityId {
        let (block, bit) = locate(handle);
        let (mask, common) = self.common(block);
        if mask & bit != 0 { common } else { self.others.get(handle) }
    }

    pub(crate) fn prefetch(&self) {
        prefetch(&self.common[..]);
        self.has_past.prefetch();
        prefetch(&self.table.entries[..]);
    }

    #[inline]
    pub(crate) fn prefetch_for_sending(&self) {
        self.used.prefetch();
    }

    pub(crate) fn prefetch_one(&self, handle: Handle) {
        let (block, bit) = locate(handle);
        prefetch_if_any(self.common.get(block));
        self.others.prefetch_block(block, bit);
        prefetch(&self.table.entries[..]);
    }

    /// Prefetches for [`Self::id`].
    #[inline]
    pub(crate) fn prefetch_block(&self, block: usize, mask: u64) {
        self.others.prefetch_block(block, mask & !self.common(block).0);
    }

    #[inline]
    pub(crate) fn by_id(&self, id: VisibilityId) -> &Visibility {
        &self.table.entries[id.index()].0
    }

    /// Until it is first set, it has no fields and no role.
    #[inline]
    pub(crate) fn get(&self, handle: Handle) -> &Visibility {
        self.by_id(self.id(handle))
    }

    /// That of the update that was sent in `tick`.
    pub(crate) fn at(&self, handle: Handle, tick: u64) -> &Visibility {
        let past = self.past_of(handle).iter().find(|(until, _)| tick < *until);
        past.map_or_else(|| self.get(handle), |(_, id)| self.by_id(*id))
    }

    /// Those that have been sent from `tick` on. A client whose base is of that tick may have any of them.
    pub(crate) fn sent_since(
        &self,
        handle: Handle,
        tick: u64,
    ) -> impl Iterator<Item = &Visibility> {
        let past = self.past_of(handle).iter().filter(move |(until, _)| tick < *until);
        let current = self.used.contains(handle).then(|| self.get(handle));
        past.map(|(_, id)| self.by_id(*id)).chain(current)
    }

    fn past_of(&self, handle: Handle) -> &[(u64, VisibilityId)] {
        if self.has_past.contains(handle) { &self.past[&handle] } else { &[] }
    }

    #[inline]
    pub(crate) fn with_past(&self) -> &HandleSet {
        &self.has_past
    }

    /// The fields that a baseline may have, and that the client may not see now.
    pub(crate) fn lost_fields(&self, handle: Handle) -> FieldMask {
        let past = self.past_of(handle).iter();
        past.fold(0, |all, (_, id)| all | self.by_id(*id).carried()) & !self.get(handle).fields
    }

    /// Comes before the send of `tick`.
    pub(crate) fn set(&mut self, handle: Handle, visibility: Visibility, tick: u64) {
        let (old, new) = (self.id(handle), self.table.acquire(visibility));
        if self.used.remove(handle) {
            let past = self.past.entry(handle).or_insert_with(|| Vec::with_capacity(1));
            past.push((tick, old));
            self.has_past.insert(handle);
        } else {
            self.table.release(old);
        }
        let (block, bit) = locate(handle);
        if block >= self.common.len() {
            self.common.resize(block + 1, Default::default());
        }
        let (mask, common) = &mut self.common[block];
        // One odd object at the start of a block must not make all the others odd.
        if (*mask & !bit).is_power_of_two() && *common != new {
            self.others.set(block as Handle * 64 + (*mask & !bit).trailing_zeros(), *common);
            *mask = 0;
        }
        if *mask & !bit == 0 || *common == new {
            (*mask, *common) = (*mask | bit, new);
        } else {
            *mask &= !bit;
            self.others.set(handle, new);
        }
    }

    #[inline]
    pub(crate) fn note_sent(&mut self, block: usize, mask: u64) {
        self.used.insert_block(block, mask);
    }

    /// Forgets those that only updates before `tick` had.
    pub(crate) fn forget_before(&mut self, handle: Handle, tick: u64) {
        let Some(past) = self.past.get_mut(&handle) else { return };
        for (_, id) in past.extract_if(.., |(until, _)| *until <= tick) {
            self.table.release(id);
        }
        if past.is_empty() {
            self.past.remove(&handle);
            self.has_past.remove(handle);
        }
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        if self.has_past.contains(handle) {
            self.forget_before(handle, u64::MAX);
        }
        self.table.release(self.id(handle));
        let (block, bit) = locate(handle);
        if let Some((mask, _)) = self.common.get_mut(block) {
            *mask &= !bit;
        }
        self.others.reset(handle);
        self.used.remove(handle);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn showing(fields: FieldMask) -> Visibility {
        Visibility { fields, ..Visibility::blank(Role::SimulatedProxy) }
    }

    #[test]
    fn an_update_keeps_the_visibility_that_it_was_sent_with() {
        let mut all = Visibilities::default();
        all.set(1, showing(0b001), 5);
        all.set(0, showing(0b111), 5);
        all.note_sent(0, 0b11);
        all.set(0, showing(0b110), 7);
        all.set(0, showing(0b100), 8);
        assert_eq!([5, 6, 8].map(|tick| all.at(0, tick).fields), [0b111, 0b111, 0b100]);
        assert_eq!((all.get(1).fields, all.lost_fields(0)), (0b001, 0b011));
        let sent =
            |handle, tick| all.sent_since(handle, tick).map(|it| it.fields).collect::<Vec<_>>();
        assert_eq!([sent(0, 6), sent(0, 7), sent(1, 9)], [vec![0b111], vec![], vec![0b001]]);
        all.forget_before(0, 8);
        assert!(all.with_past().is_empty() && all.lost_fields(0) == 0);
    }

    #[test]
    fn the_table_has_only_what_is_in_use() {
        let mut all = Visibilities::default();
        for tick in 1..10_000 {
            all.set(tick as Handle % 3, showing(tick.into()), tick);
            all.note_sent(0, 1 << (tick % 3));
            all.forget_before(tick as Handle % 3, tick.saturating_sub(6));
        }
        assert!(all.table.entries.len() < 16);
        for handle in 0..3 {
            all.close(handle);
        }
        assert!(all.table.ids.is_empty());
    }
}
