//! What a client keeps for each handle and each block of them, through their successive objects.

use std::collections::VecDeque;

use super::CopyKey;
use super::baselines::{Arrival, Baselines};
use crate::interest::Handle;
use crate::replication::list::AckedMasks;

/// A server could name any handle, so the table has pages only where there are some.
const PAGE: usize = 32;

#[derive(Default)]
pub(super) struct HandleSlot {
    pub(super) baselines: Baselines,
    pub(super) copy: Option<CopyKey>,
    /// Whatever is from before this tick is about the handle's previous object.
    pub(super) closed_in: u64,
    /// That object's late updates must still be decoded, to get at the rest of their packets.
    pub(super) previous: Option<Box<Baselines>>,
}

#[derive(Default)]
pub(super) struct HandleSlots(Vec<Option<Box<[HandleSlot; PAGE]>>>);

impl HandleSlots {
    #[inline]
    pub(super) fn get(&mut self, handle: Handle) -> &mut HandleSlot {
        let page = handle as usize / PAGE;
        if page >= self.0.len() {
            self.0.resize_with(page + 1, || None);
        }
        &mut self.0[page].get_or_insert_with(Box::default)[handle as usize % PAGE]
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
    /// Those that the server knew to have arrived.
    #[inline]
    pub(super) fn acked(&mut self, block: usize, arrival: &Arrival) -> AckedMasks {
        if block >= self.0.len() {
            self.0.resize_with(block + 1, BlockMasks::default);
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

    /// Comes after [`Self::acked`].
    #[inline]
    pub(super) fn note(&mut self, block: usize, sequence: u64, mask: u64) {
        let recent = &mut self.0[block].recent;
        if recent.back().is_none_or(|(last, _)| *last <= sequence) {
            recent.push_back((sequence, mask));
        } else {
            recent
                .insert(recent.partition_point(|(other, _)| *other <= sequence), (sequence, mask));
        }
    }
}
