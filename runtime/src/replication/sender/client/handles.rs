//! The numbers by which one client knows objects.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZero;
use std::ops::Range;

use super::HandleSet;
use crate::interest::{Handle, Slot};
use crate::replication::list::{locate, ones};
use crate::tables::{grow_by, prefetch, prefetch_masked};

/// The slots of a block's handles.
#[derive(Clone, Copy)]
struct Block {
    /// The handles whose slot is their bit plus `first`.
    in_order: u64,
    first: u32,
    /// Which 64 of `listed` are the block's, once any of its handles has been out of order.
    list: Option<NonZero<u32>>,
}

/// Each block belongs to one pool.
#[derive(Clone, Copy)]
pub(crate) enum Pool {
    General,
    /// Objects that have views and come and go by distance. They mostly move, and among the scenery
    /// they would be a few to a block, so that each send would touch all of a client's tables.
    Roaming,
}

/// The handles of a pool that are not in use.
#[derive(Default)]
struct Unused {
    /// The lowest is reused first, which keeps the blocks few and full.
    freed: BinaryHeap<Reverse<Handle>>,
    /// The rest of its newest block.
    fresh: Range<Handle>,
}

impl Unused {
    fn take(&mut self, next_block: usize) -> Handle {
        if let Some(Reverse(handle)) = self.freed.pop() {
            return handle;
        }
        self.fresh.next().unwrap_or_else(|| {
            let first = next_block as Handle * 64;
            self.fresh = first + 1..first + 64;
            first
        })
    }
}

#[derive(Default)]
pub(crate) struct Handles {
    blocks: Vec<Block>,
    listed: Vec<[Slot; 64]>,
    open: HandleSet,
    /// Those of [`Pool::Roaming`] that have ever been opened.
    roaming: HandleSet,
    /// Closed ones, with the stream positions after which no message names them.
    closed: Vec<(Handle, [u64; 2])>,
    /// By pool.
    unused: [Unused; 2],
}

impl Handles {
    pub(crate) fn open(&mut self, slot: Slot, pool: Pool) -> Handle {
        let handle = self.unused[pool as usize].take(self.blocks.len());
        self.roaming.set(handle, matches!(pool, Pool::Roaming));
        let ((index, bit), first) = (locate(handle), slot.0.wrapping_sub(handle % 64));
        if index == self.blocks.len() {
            self.blocks.push(Block { in_order: 0, first, list: None });
        }
        let block = &mut self.blocks[index];
        if block.list.is_none() && block.first != first {
            grow_by(&mut self.listed, 1);
            self.listed.push(std::array::from_fn(|bit| Slot(block.first.wrapping_add(bit as u32))));
            block.list = NonZero::new(self.listed.len() as u32);
        }
        if let Some(list) = block.list {
            self.listed[list.get() as usize - 1][handle as usize % 64] = slot;
        }
        block.in_order &= self.open.block(index);
        if block.first == first {
            block.in_order |= bit;
        } else if block.in_order.count_ones() <= 1 {
            (block.in_order, block.first) = (bit, first);
        }
        self.open.insert(handle);
        handle
    }

    pub(crate) fn close(&mut self, handle: Handle, stream_ends: [u64; 2]) {
        self.open.remove(handle);
        self.closed.push((handle, stream_ends));
    }

    /// Frees the closed handles that `release` is done with.
    #[inline]
    pub(crate) fn recycle(&mut self, mut release: impl FnMut(Handle, [u64; 2]) -> bool) {
        for (handle, _) in self.closed.extract_if(.., |(handle, ends)| release(*handle, *ends)) {
            let pool = if self.roaming.contains(handle) { Pool::Roaming } else { Pool::General };
            self.unused[pool as usize].freed.push(Reverse(handle));
        }
    }

    #[inline(always)]
    pub(crate) fn slot(&self, handle: Handle) -> Slot {
        let Block { first, list, .. } = self.blocks[handle as usize / 64];
        match list {
            Some(list) => self.listed[list.get() as usize - 1][handle as usize % 64],
            None => Slot(first.wrapping_add(handle % 64)),
        }
    }

    /// The slots of a block by bit, unless all of its handles are in order. Closed ones have any slot.
    #[inline]
    pub(crate) fn list(&self, block: usize) -> Option<&[Slot; 64]> {
        Some(&self.listed[self.blocks[block].list?.get() as usize - 1])
    }

    /// Those of `mask` whose slots pass `test`.
    #[inline(always)]
    pub(crate) fn select(
        &self,
        block: usize,
        mask: u64,
        mut test: impl FnMut(Slot) -> bool,
    ) -> u64 {
        let (list, first) = (self.list(block), self.blocks[block].first);
        ones(mask).fold(0, |all, bit| {
            let slot = list.map_or(Slot(first.wrapping_add(bit)), |slots| slots[bit as usize % 64]);
            all | u64::from(test(slot)) << bit
        })
    }

    /// How many blocks have a [`Self::list`].
    #[inline]
    pub(crate) fn count_lists(&self) -> usize {
        self.listed.len()
    }

    /// Whether next to all handles follow their slots, as they do for a client that has got everything at once.
    #[inline]
    pub(crate) fn are_in_order(&self) -> bool {
        self.listed.len() * 8 <= self.blocks.len()
    }

    /// Comes some time after [`Self::prefetch`].
    #[inline]
    pub(crate) fn prefetch_block(&self, block: usize, mask: u64) {
        if let Some(slots) = self.list(block) {
            prefetch_masked(slots, mask);
        }
    }

    pub(crate) fn prefetch(&self) {
        prefetch(&self.blocks[..]);
        self.open.prefetch();
    }

    /// For a pass over all handles.
    pub(crate) fn prefetch_all(&self) {
        self.prefetch();
        prefetch(&self.listed[..]);
    }

    /// The handles of a block whose slots lie as they do, and the slot that bit zero would have. It
    /// may have closed ones too.
    #[inline]
    pub(crate) fn in_order(&self, block: usize) -> (u64, u32) {
        (self.blocks[block].in_order, self.blocks[block].first)
    }

    /// Those of `mask` whose slots do not follow their handles. Any one handle is in order by itself,
    /// so that does not count.
    #[inline(always)]
    pub(crate) fn scattered(&self, block: usize, mask: u64) -> u64 {
        let in_order = self.blocks[block].in_order;
        if in_order.is_power_of_two() { mask } else { mask & !in_order }
    }

    #[inline]
    pub(crate) fn count_blocks(&self) -> usize {
        self.blocks.len()
    }

    #[inline]
    pub(crate) fn opened(&self) -> &HandleSet {
        &self.open
    }

    pub(crate) fn has_closed(&self) -> bool {
        !self.closed.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    #[test]
    fn each_handle_keeps_its_slot_and_only_blocks_out_of_order_take_a_list() {
        let (mut handles, mut random) = (Handles::default(), Pcg32::new(1, 1));
        let mut truth: Vec<_> = (7..307).map(Slot).collect();
        assert!(truth.iter().map(|slot| handles.open(*slot, Pool::General)).eq(0..300));
        assert_eq!(handles.count_lists(), 0);
        for _ in 0..1000 {
            let (handle, slot) = (64 + random.next_u32() % 128, Slot(random.next_u32() % 400));
            handles.close(handle, [0; 2]);
            handles.recycle(|_, _| true);
            assert_eq!(handles.open(slot, Pool::General), handle);
            truth[handle as usize] = slot;
            for (handle, slot) in (0..).zip(&truth) {
                let ((block, bit), found) = (locate(handle), handles.slot(handle));
                let (in_order, first) = handles.in_order(block);
                assert!(
                    found == *slot
                        && (in_order & bit == 0 || first.wrapping_add(handle % 64) == slot.0)
                );
            }
        }
        assert_eq!(handles.count_lists(), 2);
    }

    #[test]
    fn no_block_serves_two_pools() {
        let mut handles = Handles::default();
        let mut open = |pool, count| (0..count).map(|_| handles.open(Slot(0), pool)).last();
        assert_eq!(open(Pool::General, 3), Some(2));
        assert_eq!(open(Pool::Roaming, 65), Some(128));
        assert_eq!(open(Pool::General, 62), Some(192));
        [1, 70].into_iter().for_each(|handle| handles.close(handle, [0; 2]));
        handles.recycle(|_, _| true);
        let pools = [Pool::Roaming, Pool::Roaming, Pool::General, Pool::General];
        assert_eq!(pools.map(|pool| handles.open(Slot(0), pool)), [70, 129, 1, 193]);
    }
}
