//! The sender's record of packets whose fate is not yet known.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use super::acks::Ack;
use super::{FIRST_SEQUENCE, WINDOW};

const KEEP_ALIVE: Duration = Duration::from_secs(1);
const MIN_PROBE_INTERVAL: Duration = Duration::from_millis(20);
const MAX_PROBE_INTERVAL: Duration = Duration::from_millis(250);
/// Above this loss, a packet that ends a burst is followed up without waiting for its ack.
const LOSSY: f32 = 0.01;

/// Whether the peer kept a packet.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fate {
    pub(crate) kept: bool,
}

/// What one packet carried.
#[derive(Default)]
pub(super) struct Cargo {
    /// A part of each reliable stream; may be empty.
    pub(super) chunks: [Range<u64>; 2],
    pub(super) unreliable: bool,
    pub(super) payload: bool,
}

impl Cargo {
    pub(super) fn is_empty(&self) -> bool {
        self.chunks.iter().all(Range::is_empty) && !self.unreliable && !self.payload
    }
}

struct Sent {
    at: Duration,
    tick: u64,
    cargo: Cargo,
}

#[derive(Default)]
pub(super) struct Flight {
    resolved: u64,
    resolved_tick: u64,
    packets: VecDeque<Sent>,
    packets_with_cargo: usize,
    last_sent_at: Duration,
    last_progress_at: Duration,
    round_trip: Option<Duration>,
    deviation: Duration,
    loss: f32,
}

impl Flight {
    pub(super) fn new() -> Self {
        Self { resolved: FIRST_SEQUENCE - 1, ..Self::default() }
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
        self.packets_with_cargo > 0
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

    pub(super) fn push(&mut self, now: Duration, tick: u64, cargo: Cargo) {
        self.packets_with_cargo += usize::from(!cargo.is_empty());
        self.packets.push_back(Sent { at: now, tick, cargo });
        self.last_sent_at = now;
    }

    /// Whether to send an empty packet. A loss shows only as a gap before a later packet, so one
    /// must follow; on a quiet connection it is the keep-alive.
    pub(super) fn needs_probe(&self, now: Duration) -> bool {
        let overdue = self.round_trip.map_or(MAX_PROBE_INTERVAL, |time| time + 4 * self.deviation);
        let interval = match self.packets.len() as u64 {
            0 => KEEP_ALIVE,
            WINDOW.. => return false,
            _ if self.carries_data() && self.loss > LOSSY => (overdue / 4).min(MAX_PROBE_INTERVAL),
            _ => (overdue + MIN_PROBE_INTERVAL).min(MAX_PROBE_INTERVAL),
        };
        now - self.last_sent_at >= interval.max(MIN_PROBE_INTERVAL)
    }

    /// Reports the cargo of each packet that `ack` newly resolves, and whether it was kept.
    pub(super) fn resolve(
        &mut self,
        ack: &Ack,
        now: Duration,
        mut report: impl FnMut(Cargo, bool),
    ) {
        let mut gaps = ack.gaps.iter().rev().peekable();
        while self.resolved < ack.frontier {
            let Some(sent) = self.packets.pop_front() else { return };
            self.resolved += 1;
            self.resolved_tick = sent.tick;
            self.last_progress_at = now;
            while gaps.next_if(|gap| gap.end <= self.resolved).is_some() {}
            let kept = !gaps.peek().is_some_and(|gap| gap.contains(&self.resolved));
            self.loss += (f32::from(u8::from(!kept)) - self.loss) / 64.0;
            if self.resolved == ack.frontier {
                self.sample_round_trip(now - sent.at);
            }
            self.packets_with_cargo -= usize::from(!sent.cargo.is_empty());
            report(sent.cargo, kept);
        }
    }

    /// The smoothing of RFC 6298.
    fn sample_round_trip(&mut self, sample: Duration) {
        let smoothed = self.round_trip.unwrap_or(sample);
        self.deviation = (self.deviation * 3 + smoothed.abs_diff(sample)) / 4;
        self.round_trip = Some((smoothed * 7 + sample) / 8);
    }
}
