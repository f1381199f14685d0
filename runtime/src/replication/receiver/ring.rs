//! The received states of one object, in the order of their packets, in one allocation.
//!
//! A client decodes a thousand updates in a frame, and the time goes on fetching memory. So a state
//! has only its lanes here, and names the *variant* that has what seldom changes.

use crate::tables::{copy_words, prefetch};

/// A state has these before its lanes: its sequence number above its variant, its tick and its
/// `last_move`.
const HEADER: usize = 3;
const VARIANT_BITS: u32 = 16;
/// An update uses only a few states of a ring that has more lanes than this.
const MAX_PREFETCHED: usize = 128;

/// What a state has besides its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) sequence: u64,
    pub(super) variant: u16,
    pub(super) tick: u64,
    pub(super) last_move: u64,
}

#[derive(Default)]
pub(super) struct Ring {
    lanes: Box<[i64]>,
    /// In lanes: where the first state is, and the size of each.
    start: u32,
    stride: u16,
    len: u16,
}

impl Ring {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len.into()
    }

    #[inline(always)]
    fn offset(&self, index: usize) -> usize {
        let offset = self.start as usize + index * usize::from(self.stride);
        if offset >= self.lanes.len() { offset - self.lanes.len() } else { offset }
    }

    #[inline(always)]
    pub(super) fn sequence(&self, index: usize) -> u64 {
        self.lanes[self.offset(index)].cast_unsigned() >> VARIANT_BITS
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> (Stamp, &[i64]) {
        let (header, lanes) =
            self.lanes[self.offset(index)..][..self.stride.into()].split_at(HEADER);
        let [packed, tick, last_move] = [header[0], header[1], header[2]].map(i64::cast_unsigned);
        (Stamp { sequence: packed >> VARIANT_BITS, variant: packed as u16, tick, last_move }, lanes)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self) {
        if self.lanes.len() <= MAX_PREFETCHED {
            prefetch(&*self.lanes);
        }
    }

    #[inline]
    pub(super) fn pop_front(&mut self) {
        (self.start, self.len) = (self.offset(1) as u32, self.len - 1);
    }

    /// Puts a state after all whose sequence number is no higher, and returns its index.
    #[inline]
    pub(super) fn insert(&mut self, stamp: Stamp, lanes: &[i64]) -> usize {
        self.stride = (HEADER + lanes.len()) as u16;
        let (stride, mut index) = (usize::from(self.stride), self.len());
        self.make_room();
        while index > 0 && self.sequence(index - 1) > stamp.sequence {
            let (from, to) = (self.offset(index - 1), self.offset(index));
            self.lanes.copy_within(from..from + stride, to);
            index -= 1;
        }
        self.put(index, stamp, lanes);
        index
    }

    /// [`Self::insert`] for a state that goes after some others.
    #[inline(always)]
    pub(super) fn push(&mut self, stamp: Stamp, lanes: &[i64]) {
        self.make_room();
        self.put(self.len(), stamp, lanes);
    }

    #[inline(always)]
    fn make_room(&mut self) {
        if self.len() * usize::from(self.stride) == self.lanes.len() {
            self.grow();
        }
    }

    #[inline(always)]
    fn put(&mut self, index: usize, stamp: Stamp, lanes: &[i64]) {
        let (offset, stride) = (self.offset(index), self.stride.into());
        let (header, own) = self.lanes[offset..][..stride].split_at_mut(HEADER);
        let packed = stamp.sequence << VARIANT_BITS | u64::from(stamp.variant);
        header.copy_from_slice(&[packed, stamp.tick, stamp.last_move].map(u64::cast_signed));
        copy_words(own, lanes);
        self.len += 1;
    }

    /// Most objects never need room for more than a round trip of states.
    #[cold]
    fn grow(&mut self) {
        let states = (self.len() * 3 / 2).max(self.len() + 1);
        let mut lanes = Vec::with_capacity(states * usize::from(self.stride));
        let (later, earlier) = self.lanes.split_at(self.start as usize);
        lanes.extend(earlier.iter().chain(later));
        lanes.resize(states * usize::from(self.stride), 0);
        (self.lanes, self.start) = (lanes.into(), 0);
    }

    pub(super) fn set_variant(&mut self, index: usize, variant: u16) {
        let packed = &mut self.lanes[self.offset(index)];
        *packed = *packed >> VARIANT_BITS << VARIANT_BITS | i64::from(variant);
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    #[test]
    fn it_keeps_states_in_order_as_it_wraps_and_grows() {
        let (mut ring, mut truth, mut random) = (Ring::default(), Vec::new(), Pcg32::new(1, 1));
        for tick in 0..2000 {
            while truth.len() > random.next_u32() as usize % (3 + tick as usize / 100) {
                ring.pop_front();
                truth.remove(0);
            }
            let sequence = tick + u64::from(random.next_u32() % 4);
            let (stamp, lanes) = (
                Stamp { sequence, variant: tick as u16, tick, last_move: !tick },
                [-1, tick as i64],
            );
            let index = truth.partition_point(|(other, _): &(Stamp, _)| other.sequence <= sequence);
            truth.insert(index, (stamp, lanes));
            assert_eq!(ring.insert(stamp, &lanes), index);
            for (index, (stamp, lanes)) in truth.iter().enumerate() {
                assert_eq!(ring.get(index), (*stamp, &lanes[..]));
            }
        }
    }
}
