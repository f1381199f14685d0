//! The receiver's record of packets, and the acknowledgement that reports it.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::{FIRST_SEQUENCE, KEPT_PACKETS, SEQUENCE_BITS, WINDOW, expand};
use crate::bounded::shrink;
use crate::tables::prefetch_ends;
use crate::wire::{BitReader, BitWriter, Malformed, golomb_bits};

/// The longest that a gap is held open for a packet that may only be late.
const MAX_REORDER_WINDOW: Duration = Duration::from_millis(300);
/// The reorder window halves when it has not been needed for this long.
const REORDER_WINDOW_HALF_LIFE: Duration = Duration::from_secs(5);
/// Slots kept beyond need, to tell a late packet from a repeated one.
const EXTRA_SLOTS: u64 = 64;
/// Further packets on which an acknowledgement rides, in case the first is lost.
const ACK_REPEATS: u8 = 2;
const KEPT_RUN_ORDER: u32 = 2;
const HELD_UNIT: Duration = Duration::from_millis(8);
/// In units.
const MAX_HELD: u64 = 126;
const HELD_ORDER: u32 = 1;

/// Everything up to `largest_acked` was kept, except the gaps, which run from newest to oldest.
#[derive(Debug, Default)]
pub(super) struct Ack {
    pub(super) largest_acked: u64,
    /// How long ago `largest_acked` arrived, in `HELD_UNIT`s.
    held: u64,
    pub(super) gaps: Vec<Range<u64>>,
}

impl Ack {
    /// How much of a round trip was the peer's own waiting.
    pub(super) fn held(&self) -> Duration {
        HELD_UNIT * self.held as u32
    }

    /// What [`Self::write`] takes.
    pub(super) fn bits(&self) -> usize {
        let mut last_kept = self.largest_acked;
        let gaps = self.gaps.iter().map(|gap| {
            let kept = std::mem::replace(&mut last_kept, gap.start - 1) - gap.end;
            1 + golomb_bits(kept, KEPT_RUN_ORDER) + golomb_bits(gap.end - gap.start - 1, 0)
        });
        SEQUENCE_BITS as usize + golomb_bits(self.held, HELD_ORDER) + 1 + gaps.sum::<usize>()
    }

    pub(super) fn write(&self, writer: &mut BitWriter) {
        writer.write(self.largest_acked % (1 << SEQUENCE_BITS), SEQUENCE_BITS);
        writer.write_golomb(self.held, HELD_ORDER);
        let mut last_kept = self.largest_acked;
        for gap in &self.gaps {
            writer.flag(true);
            writer.write_golomb(last_kept - gap.end, KEPT_RUN_ORDER);
            writer.write_golomb(gap.end - gap.start - 1, 0);
            last_kept = gap.start - 1;
        }
        writer.flag(false);
    }

    pub(super) fn read(reader: &mut BitReader, last_sent: u64) -> Result<Self, Malformed> {
        let largest_acked = expand(reader.read(SEQUENCE_BITS)?, last_sent);
        if largest_acked > last_sent {
            return Err(Malformed("a packet was acknowledged that was never sent"));
        }
        let held = reader.read_up_to(MAX_HELD as usize, HELD_ORDER)? as u64;
        let mut gaps = Vec::new();
        let mut last_kept = largest_acked;
        while reader.flag()? {
            let kept = reader.read_up_to(2 * WINDOW as usize, KEPT_RUN_ORDER)? as u64;
            let lost = reader.read_up_to(2 * WINDOW as usize, 0)? as u64 + 1;
            let before = last_kept.checked_sub(kept + lost + 1);
            let before = before.ok_or(Malformed("an acknowledgement reaches before the start"))?;
            gaps.push(before + 1..last_kept - kept);
            last_kept = before;
        }
        Ok(Self { largest_acked, held, gaps })
    }
}

#[derive(Clone, Copy)]
enum Slot {
    Missing { since: Duration },
    Kept { tick: u64, resolved: u64, at: Duration },
}

pub(super) struct Arrivals {
    first: u64,
    slots: VecDeque<Slot>,
    /// The delivery status of every packet up to this one is final. It is always a kept packet.
    largest_acked: u64,
    /// The newest packet that the peer had resolved when it sent `largest_acked`.
    horizon: u64,
    /// The newest packet that the peer is known to have resolved. Older ones go unreported.
    peer_resolved: u64,
    ack_is_due: bool,
    ack_repeats: u8,
    reorder_window: Duration,
    reorder_window_needed_at: Duration,
}

impl Arrivals {
    pub(super) fn new() -> Self {
        let start = FIRST_SEQUENCE - 1;
        Self {
            first: start,
            slots: VecDeque::from([Slot::Kept { tick: 0, resolved: start, at: Duration::ZERO }]),
            largest_acked: start,
            horizon: start,
            peer_resolved: start,
            ack_is_due: false,
            ack_repeats: 0,
            reorder_window: Duration::ZERO,
            reorder_window_needed_at: Duration::ZERO,
        }
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch_ends(&self.slots);
    }

    pub(super) fn horizon(&self) -> u64 {
        self.horizon
    }

    pub(super) fn newest(&self) -> u64 {
        self.first + self.slots.len() as u64 - 1
    }

    fn slot(&self, sequence: u64) -> Option<Slot> {
        self.slots.get(usize::try_from(sequence.checked_sub(self.first)?).ok()?).copied()
    }

    /// Whether a packet with this number is still wanted. A late one widens the reorder window.
    pub(super) fn wants(&mut self, sequence: u64, now: Duration) -> bool {
        match self.slot(sequence) {
            Some(Slot::Missing { since }) => {
                let needed = ((now - since) * 5 / 4).min(MAX_REORDER_WINDOW);
                if needed >= self.reorder_window / 2 {
                    self.reorder_window_needed_at = now;
                }
                self.reorder_window = self.reorder_window.max(needed);
                sequence > self.largest_acked
            }
            Some(Slot::Kept { .. }) => false,
            None => sequence > self.largest_acked,
        }
    }

    /// Keeps a wanted packet and returns its tick, which the header gives relative to the tick of
    /// the packet `resolved`.
    pub(super) fn keep(
        &mut self,
        sequence: u64,
        resolved: u64,
        ticks_since_resolved: u64,
        now: Duration,
        age: Duration,
    ) -> Result<u64, Malformed> {
        let base =
            self.slot(resolved).filter(|_| (self.horizon..=self.largest_acked).contains(&resolved));
        let Some(Slot::Kept { tick, .. }) = base else {
            return Err(Malformed("a packet builds on one that was not acknowledged"));
        };
        let tick = tick.checked_add(ticks_since_resolved).filter(|tick| *tick < 1 << 62);
        let tick = tick.ok_or(Malformed("a tick is out of range"))?;
        let index = (sequence - self.first) as usize;
        if index >= self.slots.len() {
            self.slots.resize(index + 1, Slot::Missing { since: now });
        }
        self.slots[index] = Slot::Kept { tick, resolved, at: now.saturating_sub(age) };
        self.peer_resolved = self.peer_resolved.max(resolved);
        Ok(tick)
    }

    /// Moves `largest_acked` over what has arrived, giving up on gaps that have been open too long.
    pub(super) fn settle(&mut self, now: Duration) {
        if now - self.reorder_window_needed_at > REORDER_WINDOW_HALF_LIFE {
            (self.reorder_window, self.reorder_window_needed_at) = (self.reorder_window / 2, now);
        }
        for sequence in self.largest_acked + 1..=self.newest() {
            match self.slots[(sequence - self.first) as usize] {
                Slot::Missing { since } if now - since < self.reorder_window => break,
                Slot::Missing { .. } => {}
                Slot::Kept { resolved, .. } => {
                    self.largest_acked = sequence;
                    self.horizon = self.horizon.max(resolved);
                    self.ack_is_due = true;
                }
            }
        }
        while self.first + EXTRA_SLOTS < self.horizon {
            self.slots.pop_front();
            self.first += 1;
        }
        shrink(&mut self.slots, KEPT_PACKETS);
    }

    /// Whether an acknowledgement is due even if there is no data for it to ride on.
    pub(super) fn ack_is_due(&self) -> bool {
        self.ack_is_due
    }

    /// The acknowledgement for the next packet, if it needs one. When the gaps do not fit in
    /// `max_bits`, it stops short of `largest_acked`, and a later one carries on from there.
    pub(super) fn take_ack(&mut self, max_bits: usize, now: Duration) -> Option<Ack> {
        if std::mem::take(&mut self.ack_is_due) {
            self.ack_repeats = ACK_REPEATS;
        } else if self.largest_acked > self.peer_resolved {
            self.ack_repeats = self.ack_repeats.checked_sub(1)?;
        } else {
            return None;
        }
        let mut ack = Ack { largest_acked: self.peer_resolved, ..Ack::default() };
        let mut bits = SEQUENCE_BITS as usize + golomb_bits(MAX_HELD, HELD_ORDER) + 1;
        for sequence in self.peer_resolved + 1..=self.largest_acked {
            if let Some(Slot::Missing { .. }) = self.slot(sequence) {
                continue;
            }
            let gap = ack.largest_acked + 1..sequence;
            if !gap.is_empty() {
                let kept = gap.start - ack.gaps.last().map_or(gap.start, |last| last.end);
                bits +=
                    1 + golomb_bits(kept, KEPT_RUN_ORDER) + golomb_bits(sequence - gap.start, 0);
                if bits + golomb_bits(WINDOW, 0) > max_bits {
                    break;
                }
                ack.gaps.push(gap);
            }
            ack.largest_acked = sequence;
        }
        ack.gaps.reverse();
        if let Some(Slot::Kept { at, .. }) = self.slot(ack.largest_acked) {
            ack.held = (((now - at).as_millis() / HELD_UNIT.as_millis()) as u64).min(MAX_HELD);
        }
        Some(ack)
    }
}
