//! When a silent peer is given up.

use std::time::Duration;

const KEEP_ALIVES_PER_TIMEOUT: u32 = 6;

/// How long the peer's driver may be silent.
#[derive(Clone, Copy, Debug)]
pub struct IdleTimeout(Duration);

impl IdleTimeout {
    /// Clamps it to between 100 ms and a day.
    pub fn new(wanted: Duration) -> Self {
        Self(wanted.clamp(Duration::from_millis(100), Duration::from_secs(86_400)))
    }

    /// The timeout itself.
    pub fn duration(self) -> Duration {
        self.0
    }

    /// How often this end speaks, so that a few losses do not end a quiet connection.
    pub fn keep_alive_interval(self) -> Duration {
        self.0 / KEEP_ALIVES_PER_TIMEOUT
    }
}
