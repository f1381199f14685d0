//! A token bucket of bytes.

use std::time::Duration;

const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Enough to start a handshake at once.
const OPENING_BYTES: u32 = 256;

/// The balance may go below zero, so that a budget smaller than one update still sends it.
pub(super) struct Budget {
    bytes_per_second: u32,
    nanobytes: i128,
}

impl Budget {
    pub(super) fn new(bytes_per_second: u32) -> Self {
        let opening = i128::from(bytes_per_second.min(OPENING_BYTES));
        Self { bytes_per_second, nanobytes: opening * NANOS_PER_SECOND }
    }

    pub(super) fn set_rate(&mut self, bytes_per_second: u32) {
        self.bytes_per_second = bytes_per_second;
        self.refill(Duration::ZERO);
    }

    /// Banks a second at most.
    pub(super) fn refill(&mut self, dt: Duration) {
        let rate = i128::from(self.bytes_per_second);
        self.nanobytes =
            (self.nanobytes + rate * dt.as_nanos() as i128).min(rate * NANOS_PER_SECOND);
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.nanobytes -= bytes as i128 * NANOS_PER_SECOND;
    }

    pub(super) fn available_bytes(&self) -> usize {
        (self.nanobytes.max(0) / NANOS_PER_SECOND) as usize
    }
}
