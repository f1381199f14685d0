//! The numbers by which one client knows objects.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::num::NonZero;

use super::HandleSet;
use crate::interest::{Handle, Slot};
use crate::replication::list::locate;
use crate::tables::{grow_by, prefetch};

/// The slots of a block's handles.
#[derive(Clone, Copy)]
struct Block {
    /// The handles whose slot is their bit plus `first`.
    in_order: u64,
    first: u32,
    /// Which 64 of `listed` are the block's, once any of its handles has been out of order.
    list: Option<NonZero<u32>>,
}

#[derive(Default)]
pub(crate) struct Handles {
    blocks: Vec<Block>,
    listed: Vec<[Slot; 64]>,
    /// One more than the highest handle so far.
    count: Handle,
    open: HandleSet,
    /// Closed ones, with the stream positions after which no message names them.
    closed: Vec<(Handle, [u64; 2])>,
    /// The lowest is reused first, which keeps the blocks few and full.
    free: BinaryHeap<Reverse<Handle>>,
}

impl Handles {
    pub(crate) fn open(&mut self, slot: Slot) -> Handle {
        let Reverse(handle) = self.free.pop().unwrap_or_else(|| {
            self.count += 1;
            Reverse(self.count - 1)
        });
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
        let done = self.closed.extract_if(.., |(handle, ends)| release(*handle, *ends));
        self.free.extend(done.map(|(handle, _)| Reverse(handle)));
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

    /// How many blocks have a [`Self::list`].
    #[inline]
    pub(crate) fn count_lists(&self) -> usize {
        self.listed.len()
    }

    pub(crate) fn prefetch_slot(&self, handle: Handle) {
        if let Some(slots) = self.list(handle as usize / 64) {
            prefetch(&slots[handle as usize % 64]);
        }
    }

    pub(crate) fn prefetch(&self) {
        prefetch(&self.blocks[..]);
        prefetch(&self.listed[..]);
        self.open.prefetch();
    }

    /// The handles of a block whose slots lie as they do, and the slot that bit zero would have. It
    /// may have closed ones too.
    #[inline]
    pub(crate) fn in_order(&self, block: usize) -> (u64, u32) {
        (self.blocks[block].in_order, self.blocks[block].first)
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
        assert!(truth.iter().map(|slot| handles.open(*slot)).eq(0..300));
        assert_eq!(handles.count_lists(), 0);
        for _ in 0..1000 {
            let (handle, slot) = (64 + random.next_u32() % 128, Slot(random.next_u32() % 400));
            handles.close(handle, [0; 2]);
            handles.recycle(|_, _| true);
            assert_eq!(handles.open(slot), handle);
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
}
