//! The sender's record of packets whose delivery status is not yet known.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::acks::Ack;
use super::congestion::{Congestion, InFlight};
use super::{FIRST_SEQUENCE, KEPT_PACKETS, LANES, WINDOW};
use crate::bounded::shrink;
use crate::tables::prefetch_ends;

const KEEP_ALIVE: Duration = Duration::from_secs(1);
const MIN_PROBE_INTERVAL: Duration = Duration::from_millis(20);
const MAX_PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Above this loss, a packet that ends a burst is followed up without waiting for its ack.
const LOSSY: f32 = 0.01;

/// Whether the peer kept a packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeliveryStatus {
    pub(crate) kept: bool,
}

/// What one packet carried.
#[derive(Default)]
pub(super) struct SentFrames {
    /// A part of each reliable stream; may be empty.
    pub(super) chunks: [Range<u64>; LANES],
    pub(super) unreliable: bool,
    pub(super) payload: bool,
}

impl SentFrames {
    pub(super) fn is_empty(&self) -> bool {
        self.chunks.iter().all(Range::is_empty) && !self.unreliable && !self.payload
    }
}

struct Sent {
    at: Duration,
    tick: u64,
    /// What the game's budget paid for it.
    bytes: usize,
    frames: SentFrames,
}

#[derive(Default)]
pub(super) struct Flight {
    resolved: u64,
    resolved_tick: u64,
    packets: VecDeque<Sent>,
    ack_eliciting: usize,
    /// What the game's budget paid for `packets`.
    bytes: usize,
    last_sent_at: Option<Duration>,
    last_progress_at: Duration,
    /// Packets from before then went over another connection.
    restarted_at: Duration,
    round_trip: Option<Duration>,
    deviation: Duration,
    loss: f32,
}

impl Flight {
    pub(super) fn new() -> Self {
        Self { resolved: FIRST_SEQUENCE - 1, last_sent_at: Some(Duration::ZERO), ..Self::default() }
    }

    #[inline]
    pub(super) fn prefetch(&self) {
        prefetch_ends(&self.packets);
    }

    /// On a new connection, which gets a packet at once.
    pub(super) fn restart(&mut self, now: Duration) {
        (self.last_sent_at, self.last_progress_at, self.restarted_at) = (None, now, now);
    }

    /// What awaits a delivery status. Probes alone count as nothing.
    pub(super) fn in_flight(&self, now: Duration) -> InFlight {
        let Some(oldest) = self.packets.front().filter(|_| self.carries_data()) else {
            return InFlight::default();
        };
        let wait_since = |moment| (now - oldest.at.max(moment)).as_secs_f64();
        InFlight {
            oldest: wait_since(self.restarted_at),
            silence: wait_since(self.last_progress_at),
            bytes: self.bytes,
        }
    }

    /// Whether `interval` has passed since the last packet. If so, one is taken to be sent now.
    pub(super) fn take_turn(&mut self, now: Duration, interval: Duration) -> bool {
        let is_due = self.last_sent_at.is_none_or(|last| now - last >= interval);
        self.last_sent_at = if is_due { Some(now) } else { self.last_sent_at };
        is_due
    }

    pub(super) fn resolved(&self) -> u64 {
        self.resolved
    }

    pub(super) fn resolved_tick(&self) -> u64 {
        self.resolved_tick
    }

    pub(super) fn last_sent(&self) -> u64 {
        self.resolved + self.packets.len() as u64
    }

    pub(super) fn room_for_data(&self) -> usize {
        (WINDOW as usize / 2).saturating_sub(self.packets.len())
    }

    pub(super) fn carries_data(&self) -> bool {
        self.ack_eliciting > 0
    }

    pub(super) fn stalled_for(&self, now: Duration) -> Duration {
        now - self.last_progress_at
    }

    pub(super) fn round_trip(&self) -> Duration {
        self.round_trip.unwrap_or_default()
    }

    pub(super) fn loss(&self) -> f32 {
        self.loss
    }

    pub(super) fn push(&mut self, now: Duration, tick: u64, bytes: usize, frames: SentFrames) {
        self.ack_eliciting += usize::from(!frames.is_empty());
        self.bytes += bytes;
        self.packets.push_back(Sent { at: now, tick, bytes, frames });
        self.last_sent_at = Some(now);
    }

    /// Whether to send an empty packet. A loss shows only as a gap before a later packet, so one
    /// must follow; on a quiet connection it is the keep-alive.
    pub(super) fn needs_probe(&self, now: Duration, is_measuring: bool) -> bool {
        let overdue = self.round_trip.map_or(MAX_PROBE_INTERVAL, |time| time + 4 * self.deviation);
        let interval = match self.packets.len() as u64 {
            WINDOW.. => return false,
            _ if is_measuring => MIN_PROBE_INTERVAL,
            0 => KEEP_ALIVE,
            _ if self.carries_data() && self.loss > LOSSY => (overdue / 4).min(MAX_PROBE_INTERVAL),
            _ => (overdue + MIN_PROBE_INTERVAL).min(MAX_PROBE_INTERVAL),
        };
        // Slower in a long outage, or the window would be full when that ends.
        let least = MIN_PROBE_INTERVAL.max(self.stalled_for(now) / 64);
        self.last_sent_at.is_none_or(|last| now - last >= interval.max(least))
    }

    /// Reports the frames of each packet that `ack` newly resolves, and whether it was kept.
    /// `age` is how long the acknowledgement lay unread.
    pub(super) fn resolve(
        &mut self,
        ack: &Ack,
        now: Duration,
        age: Duration,
        congestion: &mut Congestion,
        mut report: impl FnMut(SentFrames, bool),
    ) {
        let mut gaps = ack.gaps.iter().rev().peekable();
        while self.resolved < ack.largest_acked {
            let Some(sent) = self.packets.pop_front() else { return };
            self.resolved += 1;
            self.resolved_tick = sent.tick;
            self.last_progress_at = now;
            while gaps.next_if(|gap| gap.end <= self.resolved).is_some() {}
            let kept = !gaps.peek().is_some_and(|gap| gap.contains(&self.resolved));
            self.loss += (f32::from(u8::from(!kept)) - self.loss) / 64.0;
            congestion.note_delivery(sent.at.as_secs_f64(), sent.bytes, kept);
            if self.resolved == ack.largest_acked && sent.at >= self.restarted_at {
                self.sample_round_trip(now - sent.at);
                congestion.note_round_trip(
                    sent.at.as_secs_f64(),
                    (now - sent.at).saturating_sub(age + ack.held()).as_secs_f64(),
                    (age + ack.held()).as_secs_f64(),
                );
            }
            self.ack_eliciting -= usize::from(!sent.frames.is_empty());
            self.bytes -= sent.bytes;
            report(sent.frames, kept);
        }
        shrink(&mut self.packets, KEPT_PACKETS);
    }

    /// The smoothing of RFC 6298.
    fn sample_round_trip(&mut self, sample: Duration) {
        let smoothed = self.round_trip.unwrap_or(sample);
        self.deviation = (self.deviation * 3 + smoothed.abs_diff(sample)) / 4;
        self.round_trip = Some((smoothed * 7 + sample) / 8);
    }
}
