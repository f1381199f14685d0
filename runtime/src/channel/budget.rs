//! A token bucket of bytes.

use std::time::Duration;

const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// The balance may go below zero, so that a budget smaller than one update still sends it.
pub(super) struct Budget {
    nanobytes: i128,
}

impl Budget {
    pub(super) fn new(opening_bytes: u32) -> Self {
        Self { nanobytes: i128::from(opening_bytes) * NANOS_PER_SECOND }
    }

    /// Adds what `dt` earns, and keeps no more than `bank` would.
    pub(super) fn refill(&mut self, dt: Duration, bytes_per_second: u32, bank: Duration) {
        let rate = i128::from(bytes_per_second);
        self.nanobytes =
            (self.nanobytes + rate * dt.as_nanos() as i128).min(rate * bank.as_nanos() as i128);
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.nanobytes -= bytes as i128 * NANOS_PER_SECOND;
    }

    pub(super) fn available_bytes(&self) -> usize {
        (self.nanobytes.max(0) / NANOS_PER_SECOND) as usize
    }
}
