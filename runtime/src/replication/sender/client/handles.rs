//! The numbers by which one client knows objects.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::HandleSet;
use crate::interest::{Handle, Slot, grow};

#[derive(Default)]
pub(crate) struct Handles {
    slots: Vec<Slot>,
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

    /// Those of a block, by bit.
    #[inline]
    pub(crate) fn slots_in(&self, block: usize) -> &[Slot] {
        &self.slots[block * 64..]
    }

    #[inline]
    pub(crate) fn opened(&self) -> &HandleSet {
        &self.open
    }

    pub(crate) fn has_closed(&self) -> bool {
        !self.closed.is_empty()
    }
}
