//! The baseline ticks of the handles outside their block's cohort. A client has such a pair for each
//! object that it holds, so it is packed into four bytes.

use foldhash::HashMap;

use super::{Column, Ticks};
use crate::interest::Handle;

const NO_BASE: u32 = 0;
const ANCIENT: u32 = 1;

pub(super) struct Strays {
    /// The base since `origin`, above `gap_bits` that have one more than the gap to the older.
    packed: Column<u32>,
    origin: u64,
    gap_bits: u32,
    /// Those from `origin` or before it. At 30 Hz they have not changed for weeks.
    ancient: HashMap<Handle, Ticks>,
}

impl Strays {
    /// No base is before `now`, and no gap is over `window`.
    pub(super) fn new(now: u64, window: u64) -> Self {
        Self {
            packed: Column::default(),
            origin: now.saturating_sub(1),
            gap_bits: (window + 1).ilog2() + 1,
            ancient: HashMap::default(),
        }
    }

    #[inline]
    pub(super) fn get(&self, handle: Handle) -> Ticks {
        match self.packed.get(handle) {
            NO_BASE => Ticks::default(),
            ANCIENT => self.ancient[&handle],
            packed => unpack(packed, self.origin, self.gap_bits),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, handle: Handle, ticks: Ticks) {
        let since = ticks.base.wrapping_sub(self.origin);
        if since == 0 || since >> (u32::BITS - self.gap_bits) != 0 {
            return self.set_distant(handle, ticks);
        }
        let gap = if ticks.older == 0 { 0 } else { ticks.base + 1 - ticks.older };
        self.packed.set(handle, (since << self.gap_bits | gap) as u32);
    }

    /// For a base that is too early to be packed, or so late that the origin has to move.
    #[cold]
    fn set_distant(&mut self, handle: Handle, ticks: Ticks) {
        if ticks.base <= self.origin {
            self.packed.set(handle, ANCIENT);
            self.ancient.insert(handle, ticks);
            return;
        }
        let (old, gap_bits) = (self.origin, self.gap_bits);
        self.origin = ticks.base - (1 << (u32::BITS - 1 - gap_bits));
        self.ancient.retain(|handle, _| self.packed.get(*handle) == ANCIENT);
        for (handle, packed) in self.packed.iter_mut().filter(|(_, packed)| **packed > ANCIENT) {
            let ticks = unpack(*packed, old, gap_bits);
            if ticks.base <= self.origin {
                *packed = ANCIENT;
                self.ancient.insert(handle, ticks);
            } else {
                *packed -= ((self.origin - old) << gap_bits) as u32;
            }
        }
        self.set(handle, ticks);
    }

    pub(super) fn reset(&mut self, handle: Handle) {
        self.packed.reset(handle);
    }

    #[inline]
    pub(super) fn prefetch_block(&self, block: usize, mask: u64) {
        self.packed.prefetch_block(block, mask);
    }
}

#[inline]
fn unpack(packed: u32, origin: u64, gap_bits: u32) -> Ticks {
    let base = origin + u64::from(packed >> gap_bits);
    match u64::from(packed % (1 << gap_bits)) {
        0 => Ticks { base, older: 0 },
        gap => Ticks { base, older: base + 1 - gap },
    }
}

#[cfg(test)]
mod tests {
    use rand_pcg::Pcg32;
    use rand_pcg::rand_core::Rng;

    use super::*;

    #[test]
    fn ticks_come_back_however_long_a_session_lasts() {
        for (window, leap) in [(30, 1 << 24), (31, 1 << 28), (1000, 1 << 19)] {
            let (mut now, mut random) = (1 << 40, Pcg32::new(window, 1));
            let (mut strays, mut truth) = (Strays::new(now, window), [Ticks::default(); 40]);
            for _ in 0..2000 {
                now += random.next_u64() % leap;
                // A handle that leaves its cohort takes along ticks that may be of any age.
                let base =
                    now - random.next_u64() % 2 * (random.next_u64() % (now - (1 << 40) + 1));
                let older = random.next_u64() % 2 * (base - random.next_u64() % (window + 1));
                let handle = random.next_u32() % 40;
                truth[handle as usize] = Ticks { base, older };
                strays.set(handle, Ticks { base, older });
                assert!((0..).zip(truth).all(|(handle, ticks)| strays.get(handle) == ticks));
            }
            assert!(!strays.ancient.is_empty());
        }
    }
}
