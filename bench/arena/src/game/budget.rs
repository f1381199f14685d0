//! Tells when a client's budget is short, from the bytes that it was sent.
//!
//! `Server::explain` would say so too, but asking about every actor between timed ticks would
//! disturb the caches.

use crate::TICK;

/// Each client's bytes a second. It covers ordinary play, but not a big fight or a new town.
pub const BANDWIDTH: u32 = 8000;
/// Less than this pays for no packet with an update in it.
const EMPTY_BYTES: f64 = 16.0;

/// A token bucket like the server's, which banks a second at most.
#[derive(Clone, Default)]
pub struct Budget {
    /// How far the bucket is from full.
    spent: f64,
    bytes_sent: u64,
}

impl Budget {
    /// Takes the client's total after each tick, and returns whether that tick emptied the bucket.
    pub fn record(&mut self, bytes_sent: u64) -> bool {
        let rate = f64::from(BANDWIDTH);
        self.spent = (self.spent - rate * TICK.as_secs_f64()).max(0.0);
        self.spent += (bytes_sent - self.bytes_sent) as f64;
        self.bytes_sent = bytes_sent;
        rate - self.spent < EMPTY_BYTES
    }
}
