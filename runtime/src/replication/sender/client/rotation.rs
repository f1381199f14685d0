//! Where a send of several packets begins.
//!
//! A link with a short queue drops the last packets of every send, so in one order the same objects
//! would starve. After a loss, sends therefore begin where the loss began.

use crate::interest::Handle;
use crate::replication::list::handles_in;

/// How many sends a loss affects. One that begins in the middle may take an extra packet.
const SENDS: u8 = 30;

#[derive(Default)]
pub(crate) struct Rotation {
    start: Handle,
    sends_left: u8,
}

impl Rotation {
    /// Takes the lost updates of a block. The first since the last send counts.
    pub(super) fn note_loss(&mut self, block: usize, mask: u64) {
        if self.sends_left < SENDS
            && let Some(start) = handles_in(block, mask).next()
        {
            *self = Self { start, sends_left: SENDS };
        }
    }

    /// The handle at which this send is to begin, if not at the lowest.
    #[inline]
    pub(crate) fn next_start(&mut self) -> Option<Handle> {
        self.sends_left = self.sends_left.checked_sub(1)?;
        Some(self.start)
    }
}
