//! Which updates one client has acknowledged, and which are in flight.
//!
//! An object's baselines are its two newest acknowledged updates, so all that is kept is their ticks.
//! Objects that change together have the same ticks. Each block of handles therefore has one *cohort*
//! that shares a pair, and an acknowledgement costs a few word operations for all of it.

use std::collections::VecDeque;

use super::HandleSet;
use super::strays::Strays;
use crate::interest::Handle;
use crate::replication::list::{AckedMasks, handles_in, locate};
use crate::tables::{MAX_PREFETCHED_BYTES, grow_by, prefetch, prefetch_ends};

/// The most sends of one block that may await their delivery status. A client keeps each as a baseline.
const MAX_SENDS_IN_FLIGHT: u8 = 128;
/// In prediction windows: an update that is acknowledged later than this is no use as a baseline.
const MAX_FLIGHT: u64 = 3;

/// The ticks of the newest acknowledged update and of the one before it. Zero is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Ticks {
    pub(crate) base: u64,
    pub(crate) older: u64,
}

impl Ticks {
    /// Without an older update that is too old to predict from at `now`.
    #[inline]
    pub(crate) fn at(self, now: u64, window: u64) -> Self {
        Self { older: if now.saturating_sub(self.older) > window { 0 } else { self.older }, ..self }
    }

    #[inline]
    fn after(self, tick: u64, window: u64) -> Self {
        Self { base: tick, older: self.base }.at(tick, window)
    }
}

#[derive(Clone, Copy, Default)]
struct Block {
    cohort: u64,
    ticks: Ticks,
    /// The handles that have a base, and those of them whose base the history may have dropped.
    based: u64,
    expired: u64,
    masks: AckedMasks,
    /// The number of its last entry among those in flight, and that entry's tick.
    last_entry: u64,
    last_tick: u64,
}

/// The updates of one block in one packet.
#[derive(Clone, Copy)]
struct Entry {
    mask: u64,
    /// How many entries back the block's previous one is, or zero.
    back: u32,
    block: u16,
    /// How many different ticks the block's entries have had, modulo 256.
    send: u8,
}

/// What became of the updates of one block in one packet.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Delivery {
    /// `first` are those that had no base before.
    Acked { mask: u64, first: u64, tick: u64 },
    /// `resent` are those for which a later update is in flight.
    Lost { mask: u64, resent: u64 },
}

pub(crate) struct Acks {
    blocks: Vec<Block>,
    strays: Strays,
    window: u64,
    in_flight: VecDeque<Entry>,
    /// How many entries have left `in_flight`. They are numbered from one.
    resolved: u64,
    /// Each packet in flight, with its tick and the number of its last entry.
    packets: VecDeque<(u64, u64)>,
    /// The history has every state from this tick on.
    floor: u64,
}

impl Acks {
    pub(crate) fn new(now: u64, window: u64) -> Self {
        Self {
            blocks: Vec::new(),
            strays: Strays::new(now, window),
            window,
            in_flight: VecDeque::new(),
            resolved: 0,
            packets: VecDeque::new(),
            floor: now.saturating_sub(window),
        }
    }

    /// For a handle that is new, or that nothing in flight names any more.
    pub(crate) fn reset(&mut self, handle: Handle) {
        let (index, bit) = locate(handle);
        if let Some(lacking) = (index + 1).checked_sub(self.blocks.len()) {
            grow_by(&mut self.blocks, lacking);
            self.blocks.resize(index + 1, Block::default());
        }
        let block = &mut self.blocks[index];
        block.cohort &= !bit;
        block.based &= !bit;
        block.expired &= !bit;
        self.strays.reset(handle);
    }

    /// The handles of a block that have the same, usable ticks, and those ticks.
    #[inline]
    pub(crate) fn cohort(&self, block: usize) -> (u64, Ticks) {
        let block = &self.blocks[block];
        (block.cohort & !block.expired, block.ticks)
    }

    #[inline]
    pub(crate) fn based(&self, block: usize) -> u64 {
        self.blocks[block].based
    }

    /// See [`Self::is_expired`].
    #[inline]
    pub(crate) fn expired(&self, block: usize) -> u64 {
        self.blocks[block].expired
    }

    #[inline]
    pub(crate) fn masks(&self, block: usize) -> AckedMasks {
        self.blocks[block].masks
    }

    /// [`Self::masks`] of each block.
    pub(crate) fn all_masks(&self) -> impl Iterator<Item = AckedMasks> {
        self.blocks.iter().map(|block| block.masks)
    }

    #[inline]
    pub(crate) fn has_base(&self, handle: Handle) -> bool {
        let (block, bit) = locate(handle);
        self.based(block) & bit != 0
    }

    /// Whether the base was acknowledged too late for the history to have it still.
    #[inline]
    pub(crate) fn is_expired(&self, handle: Handle) -> bool {
        let (block, bit) = locate(handle);
        self.blocks[block].expired & bit != 0
    }

    #[inline]
    pub(crate) fn ticks(&self, handle: Handle) -> Ticks {
        let (block, bit) = locate(handle);
        let block = &self.blocks[block];
        if block.cohort & bit != 0 { block.ticks } else { self.strays.get(handle) }
    }

    pub(crate) fn prefetch_one(&self, handle: Handle) {
        prefetch(&self.blocks[locate(handle).0]);
    }

    /// Prefetches the ticks of `mask`, some time after [`Self::prefetch`].
    #[inline]
    pub(crate) fn prefetch_block(&self, block: usize, mask: u64) {
        self.strays.prefetch_block(block, mask & !self.blocks[block].cohort);
    }

    /// Prefetches the blocks, and the newest or the oldest of what is in flight.
    pub(crate) fn prefetch_flight(&self, is_newest: bool) {
        let (len, count) = (self.in_flight.len(), self.blocks.len().min(self.in_flight.len()));
        let entries = self.in_flight.range(if is_newest { len - count..len } else { 0..count });
        entries.step_by(4).for_each(prefetch);
        prefetch_ends(&self.packets);
        self.prefetch();
    }

    pub(crate) fn prefetch(&self) {
        self.blocks.chunks(MAX_PREFETCHED_BYTES / size_of::<Block>()).take(2).for_each(prefetch);
    }

    /// Prefetches for resolving the oldest packet in flight.
    #[inline]
    pub(crate) fn prefetch_oldest(&self) {
        let count = self.packets.front().map_or(0, |(_, last)| last - self.resolved);
        for Entry { mask, block, .. } in self.in_flight.iter().take(count as usize) {
            let block = usize::from(*block);
            self.strays.prefetch_block(block, mask ^ self.blocks[block].cohort);
        }
    }

    /// Makes the updates of `tick` the bases of `mask`, and returns those that had none.
    #[inline]
    pub(crate) fn acknowledge(&mut self, index: usize, mask: u64, tick: u64) -> u64 {
        let Block { cohort, ticks, .. } = self.blocks[index];
        let (mut cohort_now, mut ticks_now) = (cohort & mask, ticks.after(tick, self.window));
        for handle in handles_in(index, cohort & !mask) {
            self.strays.set(handle, ticks);
        }
        for handle in handles_in(index, mask & !cohort) {
            let own = self.strays.get(handle).after(tick, self.window);
            if cohort_now == 0 || own == ticks_now {
                (cohort_now, ticks_now) = (cohort_now | locate(handle).1, own);
            } else {
                self.strays.set(handle, own);
            }
        }
        let block = &mut self.blocks[index];
        let first = mask & !block.based;
        (block.cohort, block.ticks) = (cohort_now, ticks_now);
        block.based |= mask;
        block.expired =
            if tick < self.floor { block.expired | mask } else { block.expired & !mask };
        first
    }

    /// As [`Self::acknowledge`] for updates on the bulk stream. Those are always pinned, so they do
    /// not expire however late they arrive.
    pub(crate) fn acknowledge_pinned(&mut self, index: usize, mask: u64, tick: u64) -> u64 {
        let first = self.acknowledge(index, mask, tick);
        self.blocks[index].expired &= !mask;
        first
    }

    /// The block's entries that are in flight, newest first.
    #[inline]
    fn entries(&self, block: usize) -> impl Iterator<Item = &Entry> {
        let mut place = self.blocks[block].last_entry.checked_sub(self.resolved + 1);
        std::iter::from_fn(move || {
            let entry = &self.in_flight[place? as usize];
            place = place?.checked_sub(entry.back.into()).filter(|_| entry.back != 0);
            Some(entry)
        })
    }

    #[inline]
    pub(crate) fn is_any_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub(crate) fn is_in_flight(&self, handle: Handle) -> bool {
        let (block, bit) = locate(handle);
        self.entries(block).any(|entry| entry.mask & bit != 0)
    }

    /// The ticks of a handle's updates that are in flight.
    pub(crate) fn ticks_in_flight(&self, handle: Handle) -> impl Iterator<Item = u64> {
        let (block, bit) = locate(handle);
        let named = (self.resolved + 1..).zip(&self.in_flight);
        let named = named
            .filter(move |(_, entry)| usize::from(entry.block) == block && entry.mask & bit != 0);
        named.map(|(number, _)| {
            self.packets[self.packets.partition_point(|(_, last)| *last < number)].0
        })
    }

    pub(crate) fn add_all_in_flight(&self, set: &mut HandleSet) {
        for entry in &self.in_flight {
            set.insert_block(entry.block.into(), entry.mask);
        }
    }

    /// Whether another update of this block may be sent.
    #[inline]
    pub(crate) fn has_room(&self, block: usize) -> bool {
        self.packets.len() < usize::from(MAX_SENDS_IN_FLIGHT) || {
            let mut sends = self.entries(block).map(|entry| entry.send);
            let newest = sends.next().unwrap_or(0);
            newest.wrapping_sub(sends.last().unwrap_or(newest)) < MAX_SENDS_IN_FLIGHT - 1
        }
    }

    /// Adds updates to the packet that is being written.
    #[inline]
    pub(crate) fn note_sent(&mut self, index: usize, mask: u64, tick: u64) {
        let number = self.resolved + self.in_flight.len() as u64 + 1;
        let block = &mut self.blocks[index];
        let (back, send) = match block.last_entry.checked_sub(self.resolved + 1) {
            Some(place) => {
                let send = self.in_flight[place as usize].send;
                (
                    (number - block.last_entry) as u32,
                    send.wrapping_add((block.last_tick != tick).into()),
                )
            }
            None => (0, 0),
        };
        (block.last_entry, block.last_tick) = (number, tick);
        self.in_flight.push_back(Entry { mask, back, block: index as u16, send });
    }

    pub(crate) fn end_packet(&mut self, tick: u64) {
        self.packets.push_back((tick, self.resolved + self.in_flight.len() as u64));
    }

    /// The next block of the oldest packet in flight. After its last, the packet is done.
    #[inline]
    pub(crate) fn resolve_next(&mut self, is_acked: bool) -> Option<(usize, Delivery)> {
        let (tick, last) = *self.packets.front()?;
        if self.resolved == last {
            self.packets.pop_front();
            return None;
        }
        let Entry { mask, block, .. } = self.in_flight.pop_front()?;
        let block = usize::from(block);
        self.resolved += 1;
        if !is_acked {
            let resent = self.entries(block).fold(0, |all, entry| all | entry.mask) & mask;
            return Some((block, Delivery::Lost { mask, resent }));
        }
        self.blocks[block].masks.push(mask);
        Some((block, Delivery::Acked { mask, first: self.acknowledge(block, mask, tick), tick }))
    }

    pub(crate) fn floor(&self) -> u64 {
        self.floor
    }

    /// Gives up the history before `tick`, but for what updates in flight will need.
    pub(crate) fn raise_floor(&mut self, tick: u64, now: u64) {
        let oldest = self.packets.front().map_or(now, |(tick, _)| *tick);
        let awaited = oldest.max(now.saturating_sub(MAX_FLIGHT * self.window));
        self.floor = self.floor.max(tick.min(awaited));
        if self.in_flight.capacity() > 4 * self.in_flight.len().max(256) {
            self.in_flight.shrink_to(2 * self.in_flight.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    const WINDOW: u64 = 30;

    fn acks(now: u64) -> Acks {
        let mut acks = Acks::new(now, WINDOW);
        acks.reset(127);
        acks
    }

    fn resolve(acks: &mut Acks, is_acked: bool) -> Vec<(usize, Delivery)> {
        std::iter::from_fn(|| acks.resolve_next(is_acked)).collect()
    }

    #[test]
    fn cohorts_give_the_ticks_that_a_record_for_each_handle_would() {
        let start = 1 << 61;
        let (mut acks, mut random) = (acks(start), Pcg32::new(1, 1));
        let (mut truth, mut sent) = ([Ticks::default(); 128], VecDeque::new());
        for tick in start..start + 2000 {
            let mut rare = || (0..5).fold(u64::MAX, |mask, _| mask & random.next_u64());
            let masks = [0x00ff_00ff ^ rare(), rare()];
            for (block, mask) in masks.into_iter().enumerate().filter(|(_, mask)| *mask != 0) {
                acks.note_sent(block, mask, tick);
            }
            acks.end_packet(tick);
            sent.push_back((tick, masks));
            while sent.len() > random.next_u32() as usize % 8 {
                let (is_acked, (tick, masks)) =
                    (random.next_u32() % 5 != 0, sent.pop_front().unwrap());
                resolve(&mut acks, is_acked);
                for handle in
                    (0..2).flat_map(|block| handles_in(block, masks[block])).filter(|_| is_acked)
                {
                    truth[handle as usize] =
                        Ticks { base: tick, older: truth[handle as usize].base };
                }
            }
            for (handle, ticks) in (0..).zip(truth) {
                assert_eq!(acks.ticks(handle).at(tick, WINDOW), ticks.at(tick, WINDOW));
                let (block, bit) = locate(handle);
                let flying = sent.iter().filter(|(_, masks)| masks[block] & bit != 0);
                let flying: Vec<_> = flying.map(|(tick, _)| *tick).collect();
                assert_eq!(acks.is_in_flight(handle), !flying.is_empty());
                assert_eq!(acks.ticks_in_flight(handle).collect::<Vec<_>>(), flying);
            }
        }
    }

    #[test]
    fn a_loss_says_which_updates_have_a_later_one_in_flight() {
        let mut acks = acks(1);
        for (tick, mask) in [(1, 0b011), (2, 0b110)] {
            acks.note_sent(1, mask, tick);
            acks.end_packet(tick);
        }
        assert_eq!(resolve(&mut acks, false), [(1, Delivery::Lost { mask: 0b011, resent: 0b010 })]);
        assert_eq!(
            resolve(&mut acks, true),
            [(1, Delivery::Acked { mask: 0b110, first: 0b110, tick: 2 })]
        );
    }

    #[test]
    fn the_floor_waits_for_what_is_in_flight_but_not_for_ever() {
        for (now, is_expired) in [(100 + 3 * WINDOW, false), (101 + 3 * WINDOW, true)] {
            let mut acks = acks(100);
            acks.note_sent(0, 1, 100);
            acks.end_packet(100);
            acks.raise_floor(now - WINDOW, now);
            resolve(&mut acks, true);
            assert_eq!(acks.is_expired(0), is_expired);
        }
    }

    #[test]
    fn a_pinned_update_does_not_expire() {
        let mut acks = acks(100);
        acks.raise_floor(500, 500 + WINDOW);
        acks.acknowledge(0, 0b01, 100);
        acks.acknowledge_pinned(0, 0b10, 100);
        assert_eq!((acks.based(0), acks.expired(0)), (0b11, 0b01));
    }

    #[test]
    fn a_block_has_a_bounded_number_of_sends_in_flight_however_many_packets_each_takes() {
        let mut acks = acks(1);
        let sends = (1..1000).take_while(|tick| {
            let has_room = acks.has_room(0);
            for mask in [1, 2, 4] {
                acks.note_sent(0, mask, *tick);
                acks.end_packet(*tick);
            }
            has_room
        });
        assert_eq!(sends.count(), usize::from(MAX_SENDS_IN_FLIGHT));
        assert!(acks.has_room(1));
    }
}
