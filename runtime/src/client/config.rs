//! A client's settings.

use std::time::Duration;

use super::timeline::Delay;
use crate::session::Options;

/// How a [`Client`](crate::Client) joins and runs. Start from `default()`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ClientConfig {
    pub(super) options: Options,
    pub(super) bandwidth: u32,
    pub(super) upload: u32,
    pub(super) timeout: Duration,
    pub(super) view_delay: Delay,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            options: Options::new(),
            bandwidth: u32::MAX,
            upload: 250_000,
            timeout: Duration::from_secs(10),
            view_delay: Delay::Fixed(Duration::from_millis(100)),
        }
    }
}

impl ClientConfig {
    /// What the server's game mode is told when this client joins.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Asks the server for fewer bytes a second than its own limit. The least is 256.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bandwidth: bytes_per_second, ..self }
    }

    /// The most bytes a second that this client sends. The default is 250,000 and the least 256.
    pub fn upload(self, bytes_per_second: u32) -> Self {
        Self { upload: bytes_per_second.max(crate::replication::MIN_BYTES_PER_SECOND), ..self }
    }

    /// How far views are behind the states that have arrived. The default is 100 ms.
    pub fn view_delay(self, delay: Duration) -> Self {
        Self { view_delay: Delay::Fixed(delay), ..self }
    }

    /// Has the view delay follow the link instead: its jitter, plus two of the server's sends.
    pub fn adaptive_view_delay(self) -> Self {
        Self { view_delay: Delay::Adaptive, ..self }
    }

    /// How long the server may leave everything unacknowledged. The default is 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}
