//! Carries the frames of files, on the driver's stream or in packets, with what the game leaves.

use std::time::Duration;

use super::budget::Budget;
use super::congestion::Congestion;
use super::stream::{Inbound, frame_length};
use super::{Channel, Lane};
use crate::wire::Malformed;

/// The most bytes of a file that one frame has.
pub(crate) const MAX_FRAME_BYTES: usize = 16 << 10;
/// What the lane's and the stream's readers accept, with room for a frame's header.
pub(super) const MAX_FRAMED_BYTES: usize = MAX_FRAME_BYTES + 64;
const OPENING_RATE: f64 = 64_000.0;
const MIN_RATE: f64 = 2000.0;
/// For each round trip without a queue: far from the rate that last caused one, and near it.
const FAST_GROWTH: f64 = 1.25;
const SLOW_GROWTH: f64 = 1.04;
const NEAR: std::ops::Range<f64> = 0.55..1.2;
/// A cut is deep enough to drain the queue in about this many seconds.
const DRAIN_TIME: f64 = 0.3;
const BANK: Duration = Duration::from_millis(50);

/// The rate of files. It takes the cuts until it is well below the game's.
pub(super) struct Pace {
    pub(super) budget: Budget,
    rate: f64,
    decided_at: f64,
    congested_at_rate: f64,
    /// At the last decision, if it was too long.
    queue: Option<f64>,
    /// The budget ran out since the last decision, so more would have been used.
    was_short: bool,
    pub(super) streamed: Inbound,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self {
            budget: Budget::new(0),
            rate: OPENING_RATE,
            decided_at: 0.0,
            congested_at_rate: f64::MAX,
            queue: None,
            was_short: false,
            streamed: Inbound::new(MAX_FRAMED_BYTES),
        }
    }

    pub(super) fn revise(
        &mut self,
        congestion: &mut Congestion,
        now: f64,
        dt: Duration,
        ceiling: u32,
    ) {
        self.was_short |= self.budget.available_bytes() == 0 && !congestion.is_overdue;
        if let Some(queue) = congestion.delay.since(self.decided_at) {
            let is_congested = queue > congestion.delay.tolerance() || congestion.has_heavy_loss;
            let change = match (is_congested, self.queue, std::mem::take(&mut self.was_short)) {
                (true, Some(last), _) if queue < last && !congestion.has_heavy_loss => 1.0,
                (true, last, _) => {
                    self.congested_at_rate = last.map_or(self.rate, |_| self.congested_at_rate);
                    (1.0 - queue / DRAIN_TIME).clamp(0.4, 0.8)
                }
                (false, _, false) => 1.0,
                _ if NEAR.contains(&(self.rate / self.congested_at_rate)) => SLOW_GROWTH,
                _ => FAST_GROWTH,
            };
            (self.rate, self.decided_at, self.queue) =
                ((self.rate * change).max(MIN_RATE), now, is_congested.then_some(queue));
        }
        self.rate = self.rate.min(ceiling.into());
        congestion.file_rate = self.rate;
        self.budget.refill(
            dt,
            if congestion.is_overdue { 0 } else { self.rate as u32 },
            BANK.max(dt),
        );
    }
}

impl Channel {
    /// Says whether a file is under way, during which each send measures the link.
    pub(crate) fn set_has_files(&mut self, has_files: bool) {
        // Frames that were sent again after a change of connection may outlast their file.
        self.has_files = has_files || self.backlog_bytes(Lane::Files) > 0;
        if !self.has_files {
            self.congestion.file_rate = 0.0;
        }
    }

    /// How many bytes of files to offer now.
    pub(crate) fn room_for_files(&self) -> usize {
        let Some(pace) = self.files.as_ref().filter(|_| self.handshake.is_done()) else { return 0 };
        pace.budget
            .available_bytes()
            .saturating_sub(self.outbound[Lane::Files as usize].ready_bytes())
    }

    pub(crate) fn send_file_frame(&mut self, frame: &[u8]) {
        match self.files.as_mut().filter(|_| self.connection.has_stream()) {
            Some(pace) => {
                let framed: Vec<u8> =
                    frame_length(frame.len()).chain(frame.iter().copied()).collect();
                pace.budget.spend(framed.len());
                self.stats.bytes_sent += framed.len() as u64;
                self.connection.send_on_stream(framed.into());
            }
            None => _ = self.send_reliable(Lane::Files, frame),
        }
    }

    pub(crate) fn next_file_frame(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        if let Some(frame) = self.next_reliable(Lane::Files)? {
            return Ok(Some(frame));
        }
        loop {
            if let Some(frame) =
                self.files.as_mut().map(|pace| pace.streamed.next_message()).transpose()?.flatten()
            {
                return Ok(Some(frame));
            }
            let Some(bytes) = self.connection.receive_from_stream() else { return Ok(None) };
            self.stats.bytes_received += bytes.len() as u64;
            self.files.get_or_insert_with(|| Box::new(Pace::new())).streamed.extend(&bytes);
        }
    }
}
