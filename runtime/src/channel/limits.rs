//! What one connection may ask of this end.

use std::time::Duration;

/// The largest reliable message that a server may send.
pub(crate) const MAX_SERVER_MESSAGE_BYTES: usize = 16 << 20;
/// No limit on messages is lower, so that whatever fits half a packet may be sent.
pub(crate) const MIN_MESSAGE_BYTES: usize = 1024;
/// A rate may be exceeded until this much of it is used up, as it is by a backlog after an outage.
const BURST_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) timeout: Duration,
    pub(crate) bytes_per_second: u32,
    /// Congestion never lowers the rate below this.
    pub(crate) min_bytes_per_second: u32,
    pub(crate) file_bytes_per_second: u32,
    pub(crate) adapts_to_congestion: bool,
    pub(crate) packets_per_second: u32,
    pub(crate) message_bytes: usize,
    pub(crate) backlog_bytes: usize,
    pub(crate) partial_messages: usize,
}

impl Default for Limits {
    /// A client's, which has chosen its server and so allows it much.
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            bytes_per_second: 250_000,
            // Enough for the moves of a long outage to arrive together.
            min_bytes_per_second: 12_000,
            file_bytes_per_second: 0,
            adapts_to_congestion: true,
            packets_per_second: u32::MAX,
            message_bytes: MAX_SERVER_MESSAGE_BYTES,
            backlog_bytes: 32 << 20,
            partial_messages: 8,
        }
    }
}

/// Counts events against a rate.
#[derive(Default)]
pub(crate) struct Quota {
    /// When what has been taken will have been earned, in seconds.
    paid_until: f64,
    /// Seconds' worth that an outage has added to the burst.
    saved: f64,
}

impl Quota {
    /// Says whether one more is within the rate.
    pub(crate) fn take(&mut self, per_second: u32, now: Duration) -> bool {
        let (now, cost) = (now.as_secs_f64(), 1.0 / f64::from(per_second));
        if self.saved >= cost {
            self.saved -= cost;
            return true;
        }
        self.paid_until = self.paid_until.max(now) + cost;
        self.paid_until <= now + BURST_SECONDS
    }

    /// Allows for what piled up at the peer while nothing was heard of it, up to `most` in all.
    pub(crate) fn excuse(&mut self, silence: Duration, most: Duration) {
        self.saved = (self.saved + silence.as_secs_f64()).min(most.as_secs_f64());
    }
}
