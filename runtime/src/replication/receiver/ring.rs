//! The received states of one object, in the order of their packets, in one allocation.
//!
//! A client decodes a thousand updates in a frame, and the time goes on fetching memory. So a state
//! has only its lanes here, and names the *variant* that has what seldom changes.

use crate::tables::{copy_words, prefetch};

/// A state has these before its lanes: its sequence number above its variant, its tick and its `changes`.
const HEADER: usize = 3;
const VARIANT_BITS: u32 = 16;
/// A ring with room for more states is prefetched only where an update will look.
const MAX_PREFETCHED_STATES: usize = 6;
/// Of a wider state, an update mostly changes too little to pay for prefetching it.
const MAX_PREFETCHED_LANES: u16 = 64;

/// What a state has besides its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    pub(super) sequence: u64,
    pub(super) variant: u16,
    pub(super) tick: u64,
    /// The fields in which it differs from the state before it, or zero if that is not known.
    pub(super) changes: u64,
}

#[inline(always)]
fn unpack(state: &[i64]) -> (Stamp, &[i64]) {
    let (header, lanes) = state.split_first_chunk::<HEADER>().expect("a state has a header");
    let [packed, tick, changes] = header.map(i64::cast_unsigned);
    (Stamp { sequence: packed >> VARIANT_BITS, variant: packed as u16, tick, changes }, lanes)
}

/// A ring's states while one is being added. Each is found by its *lag*: how many come after it.
pub(super) struct Recent<'a> {
    /// What lies before the vacancy, and what lies after it.
    newer: &'a [i64],
    older: &'a [i64],
    stride: usize,
    len: u16,
}

impl<'a> Recent<'a> {
    #[inline(always)]
    pub(super) fn get(&self, lag: u16) -> Option<(Stamp, &'a [i64])> {
        if lag >= self.len {
            return None;
        }
        let back = usize::from(lag + 1) * self.stride;
        let (part, back) = match back > self.newer.len() {
            true => (self.older, back - self.newer.len()),
            false => (self.newer, back),
        };
        Some(unpack(&part[part.len() - back..][..self.stride]))
    }

    /// The lag of the last state from a packet up to `sequence`. The search starts at `guess`.
    #[inline(always)]
    pub(super) fn lag_of(&self, sequence: u64, guess: u16) -> Option<u16> {
        let is_later = |lag| self.get(lag).map(|(stamp, _)| stamp.sequence > sequence);
        let mut lag = guess;
        while lag > 0 && is_later(lag - 1) != Some(true) {
            lag -= 1;
        }
        while is_later(lag)? {
            lag += 1;
        }
        Some(lag)
    }
}

/// The place after a ring's last state, in which an update can be decoded.
pub(super) struct Vacancy<'a> {
    header: &'a mut [i64],
    pub(super) lanes: &'a mut [i64],
    len: &'a mut u16,
}

impl<'a> Vacancy<'a> {
    /// Makes its lanes the last state, and returns them.
    #[inline(always)]
    pub(super) fn fill(self, stamp: Stamp) -> &'a [i64] {
        write_header(self.header, stamp);
        *self.len += 1;
        self.lanes
    }
}

#[inline(always)]
fn write_header(header: &mut [i64], Stamp { sequence, variant, tick, changes }: Stamp) {
    let packed = sequence << VARIANT_BITS | u64::from(variant);
    header.copy_from_slice(&[packed, tick, changes].map(u64::cast_signed));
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
    pub(super) fn stamp(&self, index: usize) -> Stamp {
        unpack(&self.lanes[self.offset(index)..]).0
    }

    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> (Stamp, &[i64]) {
        unpack(&self.lanes[self.offset(index)..][..self.stride.into()])
    }

    /// Prefetches for [`Self::open`], if the base is likely to have `lag` states after it.
    #[inline(always)]
    pub(super) fn prefetch(&self, lag: u16) {
        if self.stride > MAX_PREFETCHED_LANES {
            return;
        }
        if self.lanes.len() <= MAX_PREFETCHED_STATES * usize::from(self.stride) {
            return prefetch(&*self.lanes);
        }
        let state = |index: u16| &self.lanes[self.offset(index.into())..][..self.stride.into()];
        let base = (self.len - 1).saturating_sub(lag).max(1);
        for index in [base - 1, base, self.len - 1, self.len] {
            prefetch(state(index));
        }
        for index in [2, base + 1] {
            prefetch(&state(index)[0]);
        }
    }

    /// Drops the first state if two later ones are from packets up to `horizon`, and says whether it has.
    #[inline(always)]
    pub(super) fn pop_passed(&mut self, horizon: u64) -> bool {
        let is_passed = self.len > 2 && self.sequence(2) <= horizon;
        if is_passed {
            (self.start, self.len) = (self.offset(1) as u32, self.len - 1);
        }
        is_passed
    }

    /// Puts a state after all whose sequence number is no higher, and returns its index.
    pub(super) fn insert(&mut self, stamp: Stamp, lanes: &[i64]) -> usize {
        self.stride = (HEADER + lanes.len()) as u16;
        let (stride, mut index) = (usize::from(self.stride), self.len());
        if self.is_full() {
            self.grow();
        }
        while index > 0 && self.sequence(index - 1) > stamp.sequence {
            let (from, to) = (self.offset(index - 1), self.offset(index));
            self.lanes.copy_within(from..from + stride, to);
            // It may have another state before it now, so its changes are unknown.
            let (moved, _) = self.get(index);
            write_header(&mut self.lanes[to..][..HEADER], Stamp { changes: 0, ..moved });
            index -= 1;
        }
        let offset = self.offset(index);
        let (header, own) = self.lanes[offset..][..stride].split_at_mut(HEADER);
        write_header(header, stamp);
        own.copy_from_slice(lanes);
        self.len += 1;
        index
    }

    /// Where the next state goes. That is the room of one that `horizon` has passed, if there is no other. The ring must
    /// not be empty: its first state gives it its stride.
    #[inline(always)]
    fn make_room(&mut self, horizon: u64) -> usize {
        let offset = self.offset(self.len());
        if offset != self.start as usize || self.pop_passed(horizon) {
            return offset;
        }
        self.grow();
        self.offset(self.len())
    }

    /// Room for the next state, with the lanes of the one that has `lag` after it.
    #[inline(always)]
    pub(super) fn open_copy(&mut self, lag: u16, horizon: u64) -> Vacancy<'_> {
        let (offset, stride) = (self.make_room(horizon), usize::from(self.stride));
        let back = usize::from(lag + 1) * stride;
        let (newer, rest) = self.lanes.split_at_mut(offset);
        let (vacant, older) = rest.split_at_mut(stride);
        let source = match offset.checked_sub(back) {
            Some(start) => &newer[start..],
            None => &older[older.len() + offset - back..],
        };
        let (header, lanes) = vacant.split_at_mut(HEADER);
        copy_words(lanes, &source[HEADER..stride]);
        Vacancy { header, lanes, len: &mut self.len }
    }

    /// The states, and room for the next.
    #[inline(always)]
    pub(super) fn open(&mut self, horizon: u64) -> (Recent<'_>, Vacancy<'_>) {
        let (offset, stride) = (self.make_room(horizon), usize::from(self.stride));
        let (newer, rest) = self.lanes.split_at_mut(offset);
        let (vacant, older) = rest.split_at_mut(stride);
        let (header, lanes) = vacant.split_at_mut(HEADER);
        let recent = Recent { newer, older, stride, len: self.len };
        (recent, Vacancy { header, lanes, len: &mut self.len })
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.len() * usize::from(self.stride) == self.lanes.len()
    }

    /// Most objects never need room for more than two round trips of states.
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
        for tick in 0..2000_u64 {
            let horizon = tick.saturating_sub(u64::from(random.next_u32()) % (3 + tick / 100));
            let sequence = tick + u64::from(random.next_u32() % 4);
            let (variant, lanes) = (tick as u16, [-1, tick as i64]);
            let stamp = Stamp { sequence, variant, tick, changes: !tick };
            let index =
                truth.partition_point(|(other, _): &(Stamp, [i64; 2])| other.sequence <= sequence);
            if index == truth.len() && index > 0 {
                let (states, vacancy) = ring.open(horizon);
                let mut expected = truth.iter().rev().map(|(stamp, lanes)| (*stamp, &lanes[..]));
                let found: Vec<_> = (0..).map_while(|lag| states.get(lag)).collect();
                found.iter().for_each(|state| assert_eq!(Some(*state), expected.next()));
                assert!(expected.count() <= 1);
                let resolved = (tick + 4).saturating_sub(u64::from(random.next_u32() % 20));
                let lag = found.iter().position(|(stamp, _)| stamp.sequence <= resolved);
                for guess in 0..30 {
                    assert_eq!(states.lag_of(resolved, guess).map(usize::from), lag);
                }
                vacancy.lanes.copy_from_slice(&lanes);
                vacancy.fill(stamp);
            } else {
                assert_eq!(ring.insert(stamp, &lanes), index);
                truth[index..].iter_mut().for_each(|(later, _)| later.changes = 0);
            }
            truth.insert(index, (stamp, lanes));
            ring.prefetch(tick as u16 % 30);
            if tick % 3 == 0 {
                while ring.pop_passed(horizon) {}
                assert!(ring.len() <= 2 || ring.sequence(2) > horizon);
            }
            while truth.len() > ring.len() {
                assert!(truth[2].0.sequence <= horizon, "a state that is in use was dropped");
                truth.remove(0);
            }
            let expected = truth.iter().map(|(stamp, lanes)| (*stamp, &lanes[..]));
            assert!(expected.eq((0..ring.len()).map(|index| ring.get(index))));
        }
    }
}
