//! A server's settings.

use std::time::Duration;

use crate::replication::{MAX_TICK_RATE, MIN_BYTES_PER_SECOND};

/// How a [`Server`](crate::Server) runs. Start from `default()`.
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(crate) tick_rate: u32,
    pub(crate) send_rate: u32,
    pub(super) first_tick: u64,
    pub(super) is_parallel: bool,
    pub(super) bandwidth: u32,
    pub(super) max_clients: usize,
    pub(super) relevancy_timeout: Duration,
    pub(super) relevancy_interval: Duration,
    pub(super) max_rewind: Duration,
    pub(super) timeout: Duration,
    pub(crate) login_timeout: Duration,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            tick_rate: 30,
            send_rate: MAX_TICK_RATE,
            first_tick: 0,
            is_parallel: false,
            bandwidth: 250_000,
            max_clients: 1024,
            relevancy_timeout: Duration::from_secs(5),
            relevancy_interval: Duration::from_millis(200),
            max_rewind: Duration::from_millis(750),
            timeout: Duration::from_secs(10),
            login_timeout: Duration::from_secs(30),
        }
    }
}

impl ServerConfig {
    /// Fixed ticks a second, on the server and on its clients. The default is 30.
    ///
    /// # Panics
    ///
    /// Unless it is from 1 to 1,000.
    #[track_caller]
    pub fn tick_rate(self, tick_rate: u32) -> Self {
        assert!(
            (1..=MAX_TICK_RATE).contains(&tick_rate),
            "`tick_rate` must be from 1 to {MAX_TICK_RATE}"
        );
        Self { tick_rate, ..self }
    }

    /// The most sends a second. By default there is one after each tick.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn send_rate(self, send_rate: u32) -> Self {
        assert!(send_rate > 0, "`send_rate` must be above zero");
        Self { send_rate, ..self }
    }

    /// The tick from which the server counts, and with it its time: to go on with a saved world,
    /// or to test a long uptime. The default is 0.
    ///
    /// # Panics
    ///
    /// If it is over 2^40.
    #[track_caller]
    pub fn first_tick(self, first_tick: u64) -> Self {
        assert!(first_tick <= 1 << 40, "`first_tick` must be 2^40 at most");
        Self { first_tick, ..self }
    }

    /// The most bytes a second for each client, without the driver's headers. The default is
    /// 250,000. Less than 256 would not pay for acknowledgements, and counts as 256.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bandwidth: bytes_per_second.max(MIN_BYTES_PER_SECOND), ..self }
    }

    /// How many clients may be admitted at once. The default is 1,024 and the most 65,535.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients: max_clients.min(u16::MAX.into()), ..self }
    }

    /// How long a client keeps an actor that has gone out of range or sight. The default is 5 s.
    pub fn relevancy_timeout(self, relevancy_timeout: Duration) -> Self {
        Self { relevancy_timeout, ..self }
    }

    /// How often each client's distances and sight are checked. The default is 200 ms.
    pub fn relevancy_interval(self, relevancy_interval: Duration) -> Self {
        Self { relevancy_interval, ..self }
    }

    /// How far into the past a client's calls may see `rewind` fields. It must cover the round trip
    /// plus the view delay of those who are to hit what they aim at. The default is 750 ms.
    pub fn max_rewind(self, max_rewind: Duration) -> Self {
        Self { max_rewind, ..self }
    }

    /// How long a client may leave everything unacknowledged. The default is 10 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether to read packets, check relevancy and build packets on rayon's threads. The packets
    /// are the same either way. The default is not to.
    #[cfg(feature = "rayon")]
    pub fn parallel(self, is_parallel: bool) -> Self {
        Self { is_parallel, ..self }
    }

    /// How long a connection may wait to be admitted. The default is 30 s.
    pub fn login_timeout(self, login_timeout: Duration) -> Self {
        Self { login_timeout, ..self }
    }
}
