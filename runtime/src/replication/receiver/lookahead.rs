//! Prefetches for updates, some way ahead of the one that is being decoded.
//!
//! An update needs its handle's slot, which leads to its baselines and its object's record, which leads to the fields.
//! Where few objects move, a block has too few updates to hide those waits, so the first two steps run on into the
//! next blocks by a guess at their masks.

use super::destination::Destination;
use super::handles::{Block, HandleSlots, Masks};
use crate::interest::Fetch;
use crate::tables::LEAD;

/// Each mask has a bit for each handle of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookahead {
    /// The block after the one that is being read.
    next: usize,
    /// The slots that have been prefetched, of that block and the one after.
    slots: [u64; 2],
    /// Whose baselines and records have yet to be, in this block and the next.
    records: [u64; 2],
    /// Whose fields have yet to be.
    fields: u64,
}

impl Lookahead {
    /// Begins a block whose updates are `mask`.
    #[inline(always)]
    pub(super) fn enter(
        self,
        (block, mask): (usize, u64),
        (handles, masks): (&HandleSlots, &Masks),
        game: &impl Destination,
    ) -> Self {
        let last = if self.next == block { self } else { Self::default() };
        let slots = [masks.likely(block + 1), masks.likely(block + 2)];
        handles.prefetch(block, mask & !last.slots[0]);
        handles.prefetch(block + 1, slots[0] & !last.slots[1]);
        handles.prefetch(block + 2, slots[1]);
        masks.prefetch(block + 1);
        let done = mask & last.slots[0] & !last.records[1];
        let records = [mask & !done, slots[0]];
        let mut this = Self { next: block + 1, slots, records, fields: mask };
        if let Some(block) = handles.peek_block(block) {
            for _ in done.count_ones() as usize..2 * LEAD {
                if !prefetch_record(&mut this.records[0], block, game) {
                    break;
                }
            }
            (0..LEAD).for_each(|_| this.prefetch_fields(block, game));
        }
        this
    }

    /// Comes before each update, with the slots of its block and of the next.
    #[inline(always)]
    pub(super) fn step(
        &mut self,
        (block, next): (&Block, Option<&Block>),
        game: &impl Destination,
    ) {
        if !prefetch_record(&mut self.records[0], block, game)
            && let Some(next) = next
        {
            prefetch_record(&mut self.records[1], next, game);
        }
        self.prefetch_fields(block, game);
    }

    #[inline(always)]
    fn prefetch_fields(&mut self, block: &Block, game: &impl Destination) {
        if let Some((part, _)) = block.get(take_lowest(&mut self.fields)).and_then(|it| it.direct) {
            game.prefetch(part, Fetch::Fields);
        }
    }
}

/// Takes a handle out of `mask`, and says whether there was one.
#[inline(always)]
fn prefetch_record(mask: &mut u64, block: &Block, game: &impl Destination) -> bool {
    let Some(slot) = block.get(take_lowest(mask)) else { return false };
    slot.baselines.prefetch();
    if let Some((part, _)) = slot.direct {
        game.prefetch(part, Fetch::Record);
    }
    true
}

/// It is 64 if there is no bit.
#[inline(always)]
fn take_lowest(mask: &mut u64) -> usize {
    let bit = mask.trailing_zeros() as usize;
    *mask &= mask.wrapping_sub(1);
    bit
}
