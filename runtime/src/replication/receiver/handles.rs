//! What a client keeps for each handle and each block of them, through their successive objects.

use std::collections::VecDeque;

use super::baselines::{Arrival, Baselines};
use super::{Applied, CopyKey};
use crate::channel::WINDOW;
use crate::interest::{Handle, Slot};
use crate::replication::Catalogue;
use crate::replication::Timing;
use crate::replication::list::{AckedMasks, ones};
use crate::tables::{prefetch, prefetch_if_any};
use crate::wire::Malformed;

/// A block has one mask in a packet, and the horizon trails by two round trips of packets in flight.
/// A sender has half a window in flight at most, so this is twice what it can reach.
const MAX_RECENT_MASKS: usize = 2 * WINDOW as usize;
const BLOCKS_AT_ONCE: usize = 32;

/// It is aligned so that it never reaches into a third line of the cache.
#[derive(Default)]
#[repr(align(32))]
pub(super) struct HandleSlot {
    /// Where updates are written as soon as they are decoded, and the timing of the last. Meanwhile
    /// the copy's applied state is the last of the baselines, and the copy itself is not touched.
    pub(super) direct: Option<(Slot, Timing)>,
    pub(super) baselines: Baselines,
    pub(super) copy: Option<CopyKey>,
    /// Whatever is from before this tick is about the handle's previous object.
    pub(super) closed_in: u64,
    /// That object's late updates must still be decoded, to get at the rest of their packets.
    pub(super) previous: Option<Box<Baselines>>,
}

impl HandleSlot {
    /// Brings the copy's applied state up to what has been written directly.
    pub(super) fn catch_up(&self, game: &impl Catalogue, applied: &mut Applied) {
        if let Some(((_, timing), last)) = self.direct.zip(self.baselines.last()) {
            let codec = game.part_type(self.baselines.identity().kind).codec;
            applied.catch_up(codec, self.baselines.state(last), timing);
        }
    }
}

/// The slots of 64 handles, by bit.
pub(super) type Block = [HandleSlot; 64];

/// A server could name any handle, so only blocks that have some take room.
#[derive(Default)]
pub(super) struct HandleSlots(Vec<Option<Box<Block>>>);

impl HandleSlots {
    #[inline]
    pub(super) fn block_and_next(&mut self, block: usize) -> (&mut Block, Option<&Block>) {
        if block >= self.0.len() {
            self.0.resize_with(block + 1, || None);
        }
        let (this, later) = self.0[block..].split_first_mut().expect("there is room for it");
        let new = || Box::new(std::array::from_fn(|_| HandleSlot::default()));
        (this.get_or_insert_with(new), later.first().and_then(Option::as_deref))
    }

    #[inline]
    pub(super) fn peek_block(&self, block: usize) -> Option<&Block> {
        self.0.get(block)?.as_deref()
    }

    #[inline]
    pub(super) fn prefetch(&self, block: usize, mask: u64) {
        if let Some(slots) = self.peek_block(block) {
            ones(mask).for_each(|bit| prefetch(&slots[bit as usize]));
        }
    }

    pub(super) fn get(&mut self, handle: Handle) -> &mut HandleSlot {
        &mut self.block_and_next(handle as usize / 64).0[handle as usize % 64]
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Handle, &HandleSlot)> {
        let blocks = (0..).zip(&self.0).filter_map(|(block, slots)| Some((block, slots.as_ref()?)));
        blocks.flat_map(|(block, slots): (Handle, _)| (block * 64..).zip(slots.iter()))
    }

    pub(super) fn peek(&self, handle: Handle) -> Option<&HandleSlot> {
        Some(&self.peek_block(handle as usize / 64)?[handle as usize % 64])
    }
}

#[derive(Default)]
struct BlockMasks {
    /// Those that every packet to come builds on or has passed.
    settled: AckedMasks,
    /// The later ones, by the sequence numbers of their packets.
    recent: VecDeque<(u64, u64)>,
}

/// The masks that each block has had, from which the server predicts its next.
#[derive(Default)]
pub(super) struct Masks(Vec<BlockMasks>);

impl Masks {
    /// Many blocks get their memory at once, so that it lies together and not among their objects'.
    #[cold]
    fn make_room(&mut self, block: usize) {
        let (len, first) = (self.0.len(), block / BLOCKS_AT_ONCE * BLOCKS_AT_ONCE);
        self.0.resize_with(len.max(first + BLOCKS_AT_ONCE), BlockMasks::default);
        self.0[first..][..BLOCKS_AT_ONCE].iter_mut().for_each(|masks| masks.recent.reserve(1));
    }

    /// Those that the server knew to have arrived.
    #[inline]
    pub(super) fn acked(&mut self, block: usize, arrival: &Arrival) -> AckedMasks {
        if block >= self.0.len() {
            self.make_room(block);
        }
        let BlockMasks { settled, recent } = &mut self.0[block];
        while let Some((_, mask)) =
            recent.pop_front_if(|(sequence, _)| *sequence <= arrival.horizon)
        {
            settled.push(mask);
        }
        let mut acked = *settled;
        for (_, mask) in recent.iter().take_while(|(sequence, _)| *sequence <= arrival.resolved) {
            acked.push(*mask);
        }
        acked
    }

    /// A guess at a block's next mask.
    #[inline]
    pub(super) fn likely(&self, block: usize) -> u64 {
        self.0.get(block).map_or(0, |masks| masks.settled.prediction())
    }

    /// Prefetches for [`Self::acked`].
    #[inline]
    pub(super) fn prefetch(&self, block: usize) {
        prefetch_if_any(self.0.get(block).and_then(|masks| masks.recent.front()));
    }

    /// Each block that has had any, with the masks up to `horizon` and those after it.
    pub(super) fn iter(
        &self,
        horizon: u64,
    ) -> impl Iterator<Item = (usize, AckedMasks, Vec<(u64, u64)>)> {
        let blocks = self.0.iter().enumerate();
        blocks.filter_map(move |(block, BlockMasks { settled, recent })| {
            let (mut settled, mut later) = (*settled, Vec::new());
            for &(sequence, mask) in recent {
                if sequence <= horizon { settled.push(mask) } else { later.push((sequence, mask)) }
            }
            (settled != AckedMasks::default() || !later.is_empty())
                .then_some((block, settled, later))
        })
    }

    pub(super) fn settle(&mut self, block: usize, settled: AckedMasks) {
        self.make_room(block);
        self.0[block].settled = settled;
    }

    /// Comes after [`Self::acked`] or [`Self::settle`].
    #[inline]
    pub(super) fn note(&mut self, block: usize, sequence: u64, mask: u64) -> Result<(), Malformed> {
        let recent = &mut self.0[block].recent;
        if recent.len() >= MAX_RECENT_MASKS {
            return Err(Malformed("too many updates build on an old packet"));
        }
        if recent.back().is_none_or(|(last, _)| *last <= sequence) {
            recent.push_back((sequence, mask));
        } else {
            recent
                .insert(recent.partition_point(|(other, _)| *other <= sequence), (sequence, mask));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replication::{Clock, Protocol};

    #[test]
    fn masks_are_refused_only_if_the_horizon_stays_behind() {
        for (lag, is_refused) in [(2 * WINDOW, false), (2 * WINDOW + 1, true)] {
            let mut masks = Masks::default();
            let outcome = (1..5 * WINDOW).try_for_each(|sequence| {
                let (horizon, clock) = (sequence.saturating_sub(lag), Clock { tick: 1, rate: 30 });
                let protocol = Protocol::V2;
                masks.acked(
                    0,
                    &Arrival { sequence: None, resolved: horizon, horizon, clock, protocol },
                );
                masks.note(0, sequence, 1)
            });
            assert_eq!(outcome.is_err(), is_refused);
        }
    }
}
