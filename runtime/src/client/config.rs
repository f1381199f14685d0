//! A client's settings.

use std::time::Duration;

use super::timeline::Delay;
use crate::channel::Limits;
use crate::replication::MIN_BYTES_PER_SECOND;
use crate::session::{Options, within};
use crate::world::Schema;
use crate::world::moves::Timeline;

const MAX_INPUT_DELAY: Duration = Duration::from_millis(500);
const MAX_ROLLBACK: Duration = Duration::from_secs(5);

/// How a [`Client`](crate::Client) joins and runs. Start from `default()`, or load it with serde, as
/// a [`ServerConfig`](crate::ServerConfig) is. No method panics.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ClientConfig {
    pub(super) bandwidth: u32,
    #[serde(
        deserialize_with = "within::<{ MIN_BYTES_PER_SECOND as u64 }, { u32::MAX as u64 }, _, _>"
    )]
    upload: u32,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    #[serde(with = "humantime_serde")]
    view_delay: Duration,
    adaptive_view_delay: bool,
    #[serde(with = "humantime_serde")]
    input_delay: Duration,
    #[serde(with = "humantime_serde")]
    max_rollback: Duration,
    pub(super) options: Options,
}

impl Default for ClientConfig {
    fn default() -> Self {
        Self {
            bandwidth: u32::MAX,
            upload: Limits::default().bytes_per_second,
            timeout: Limits::default().timeout,
            view_delay: Duration::from_millis(100),
            adaptive_view_delay: false,
            input_delay: Duration::ZERO,
            max_rollback: Duration::from_millis(750),
            options: Options::new(),
        }
    }
}

impl ClientConfig {
    pub(super) fn limits(&self) -> Limits {
        Limits { timeout: self.timeout, bytes_per_second: self.upload, ..Limits::default() }
    }

    pub(super) fn delay(&self) -> Delay {
        if self.adaptive_view_delay { Delay::Adaptive } else { Delay::Fixed(self.view_delay) }
    }

    pub(super) fn timeline(&self, schema: &Schema) -> Timeline {
        let is_on = schema.needs_timeline() || !self.input_delay.is_zero();
        Timeline::new(
            is_on,
            self.input_delay.min(MAX_INPUT_DELAY),
            self.max_rollback.min(MAX_ROLLBACK),
        )
    }

    /// Adds to what the server's game mode is told when this client joins.
    pub fn options(self, options: Options) -> Self {
        Self {
            options: options.iter().fold(self.options, |all, (name, value)| all.with(name, value)),
            ..self
        }
    }

    /// Asks the server for fewer bytes a second than its own limit. Less than 256 counts as 256.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bandwidth: bytes_per_second, ..self }
    }

    /// The most bytes a second that this client sends. The default is 250,000. Less than 256 counts
    /// as 256.
    pub fn upload(self, bytes_per_second: u32) -> Self {
        Self { upload: bytes_per_second.max(MIN_BYTES_PER_SECOND), ..self }
    }

    /// How far views are behind the states that have arrived. The default is 100 ms.
    ///
    /// At zero, views mostly extrapolate. However long it is, a view is never behind by more than its
    /// actor's last 1,024 states.
    pub fn view_delay(self, delay: Duration) -> Self {
        Self { view_delay: delay, adaptive_view_delay: false, ..self }
    }

    /// Has the view delay follow the link instead: its jitter, plus two of the server's sends.
    pub fn adaptive_view_delay(self) -> Self {
        Self { adaptive_view_delay: true, ..self }
    }

    /// Sends each move at once, and runs it here this much later. The client then predicts that much
    /// less, so its rollbacks are fewer and shallower. The default is none, and over 500 ms counts as 500.
    pub fn input_delay(self, input_delay: Duration) -> Self {
        Self { input_delay, ..self }
    }

    /// The most that one rollback of the predicted set runs again. The default is 750 ms, and over 5 s
    /// counts as 5. On a link that needs more, the set is shown behind the player's own moves.
    pub fn max_rollback(self, max_rollback: Duration) -> Self {
        Self { max_rollback, ..self }
    }

    /// How long the server may leave everything unacknowledged. The default is 10 s, and
    /// `Duration::MAX` never ends. A quiet connection has a packet each second, so less than that
    /// plus a round trip ends healthy connections.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }
}
