//! The numbers by which one client knows objects.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::HandleSet;
use crate::interest::{Handle, Slot};
use crate::replication::list::locate;
use crate::tables::grow;

#[derive(Default)]
pub(crate) struct Handles {
    slots: Vec<Slot>,
    /// By block: the handles whose slot is their bit plus one same number, and that number.
    in_order: Vec<(u64, u32)>,
    open: HandleSet,
    /// Closed ones, with the stream positions after which no message names them.
    closed: Vec<(Handle, [u64; 2])>,
    /// The lowest is reused first, which keeps the blocks few and full.
    free: BinaryHeap<Reverse<Handle>>,
}

impl Handles {
    pub(crate) fn open(&mut self, slot: Slot) -> Handle {
        let Reverse(handle) = self.free.pop().unwrap_or_else(|| {
            grow(&mut self.slots);
            self.slots.push(slot);
            Reverse(self.slots.len() as Handle - 1)
        });
        self.slots[handle as usize] = slot;
        let (block, bit) = locate(handle);
        self.in_order.resize(self.in_order.len().max(block + 1), (0, 0));
        let ((mask, first), own) = (&mut self.in_order[block], slot.0.wrapping_sub(handle % 64));
        *mask &= self.open.block(block);
        if *first == own {
            *mask |= bit;
        } else if *mask & mask.wrapping_sub(1) == 0 {
            (*mask, *first) = (bit, own);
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

    #[inline]
    pub(crate) fn slot(&self, handle: Handle) -> Slot {
        self.slots[handle as usize]
    }

    /// [`Self::slot`] without a look at the large table, if the handle is in order.
    #[inline]
    pub(crate) fn open_slot(&self, handle: Handle) -> Slot {
        let (block, bit) = locate(handle);
        match self.in_order[block] {
            (mask, first) if mask & bit != 0 => Slot(first.wrapping_add(handle % 64)),
            _ => self.slot(handle),
        }
    }

    /// Those of a block, by bit.
    #[inline]
    pub(crate) fn slots_in(&self, block: usize) -> &[Slot] {
        &self.slots[block * 64..]
    }

    /// The handles of a block whose slots lie as they do, and the slot that bit zero would have. It
    /// may have closed ones too.
    #[inline]
    pub(crate) fn in_order(&self, block: usize) -> (u64, u32) {
        self.in_order[block]
    }

    #[inline]
    pub(crate) fn count_blocks(&self) -> usize {
        self.in_order.len()
    }

    #[inline]
    pub(crate) fn opened(&self) -> &HandleSet {
        &self.open
    }

    pub(crate) fn has_closed(&self) -> bool {
        !self.closed.is_empty()
    }
}
