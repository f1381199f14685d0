//! A server's settings.

use std::time::Duration;

use crate::channel::{Limits, MAX_SERVER_MESSAGE_BYTES, MIN_MESSAGE_BYTES};
use crate::replication::{MAX_TICK_RATE, MIN_BYTES_PER_SECOND};
use crate::session::within;
use crate::wire::{DecodeLimits, MAX_DEPTH};

pub(super) const MAX_FIRST_TICK: u64 = 1 << 40;
const MAX_CLIENTS: u64 = u16::MAX as u64;
const MOST: u64 = u32::MAX as u64;

/// How a [`Server`](crate::Server) runs. Start from `default()`, or load it with serde.
///
/// In a file each key is the name of a method here, and a time is a text such as `"1s 500ms"`. What
/// is left out keeps its default, and an unknown key or a value out of range is an error.
///
/// A method that does not take every value says whether it panics or clamps. A timeout of
/// `Duration::MAX` never ends.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ServerConfig {
    #[serde(deserialize_with = "within::<1, { MAX_TICK_RATE as u64 }, _, _>")]
    pub(crate) tick_rate: u32,
    #[serde(deserialize_with = "within::<1, MOST, _, _>")]
    pub(crate) send_rate: u32,
    #[serde(deserialize_with = "within::<0, MAX_FIRST_TICK, _, _>")]
    pub(super) first_tick: u64,
    pub(super) parallel: bool,
    #[serde(deserialize_with = "within::<{ MIN_BYTES_PER_SECOND as u64 }, MOST, _, _>")]
    pub(super) bandwidth: u32,
    #[serde(deserialize_with = "within::<{ MIN_BYTES_PER_SECOND as u64 }, MOST, _, _>")]
    file_bandwidth: u32,
    adapt_to_congestion: bool,
    #[serde(with = "humantime_serde")]
    pub(super) relevancy_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(super) relevancy_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub(super) max_rewind: Duration,
    #[serde(with = "humantime_serde")]
    timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(crate) login_timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub(super) resume_grace: Duration,
    #[serde(deserialize_with = "within::<0, MAX_CLIENTS, _, _>")]
    pub(super) max_clients: usize,
    pub(super) max_pending_logins: usize,
    pub(super) max_connections_per_address: usize,
    max_packets_per_second: u32,
    pub(super) max_calls_per_second: u32,
    #[serde(
        deserialize_with = "within::<{ MIN_MESSAGE_BYTES as u64 }, { MAX_SERVER_MESSAGE_BYTES as u64 }, _, _>"
    )]
    pub(super) max_message_bytes: usize,
    max_collection_len: u32,
    #[serde(deserialize_with = "within::<0, { MAX_DEPTH as u64 }, _, _>")]
    max_depth: u32,
    max_backlog_bytes: usize,
    #[serde(deserialize_with = "within::<1, { usize::MAX as u64 }, _, _>")]
    max_partial_messages: usize,
}

impl Default for ServerConfig {
    fn default() -> Self {
        let (limits, decode_limits) = (Limits::default(), DecodeLimits::default());
        Self {
            tick_rate: 30,
            send_rate: MAX_TICK_RATE,
            first_tick: 0,
            parallel: false,
            bandwidth: limits.bytes_per_second,
            file_bandwidth: 10_000_000,
            adapt_to_congestion: limits.adapts_to_congestion,
            relevancy_timeout: Duration::from_secs(5),
            relevancy_interval: Duration::from_millis(200),
            max_rewind: Duration::from_millis(750),
            timeout: limits.timeout,
            login_timeout: Duration::from_secs(30),
            resume_grace: Duration::from_secs(30),
            max_clients: 1024,
            max_pending_logins: 1024,
            max_connections_per_address: 256,
            max_packets_per_second: 2000,
            max_calls_per_second: 2000,
            max_message_bytes: 2 << 20,
            max_collection_len: decode_limits.max_len,
            max_depth: decode_limits.max_depth,
            max_backlog_bytes: limits.backlog_bytes,
            max_partial_messages: limits.partial_messages,
        }
    }
}

impl ServerConfig {
    pub(super) fn limits(&self) -> Limits {
        Limits {
            timeout: self.timeout,
            bytes_per_second: self.bandwidth,
            min_bytes_per_second: 3000,
            file_bytes_per_second: self.file_bandwidth,
            adapts_to_congestion: self.adapt_to_congestion,
            packets_per_second: self.max_packets_per_second,
            message_bytes: self.max_message_bytes,
            backlog_bytes: self.max_backlog_bytes,
            partial_messages: self.max_partial_messages,
        }
    }

    pub(super) fn decode_limits(&self) -> DecodeLimits {
        DecodeLimits { max_depth: self.max_depth, max_len: self.max_collection_len }
    }

    /// How many sends have been due from tick 0 to `tick`.
    pub(super) fn sends_until(&self, tick: u64) -> u64 {
        // There is one send a tick at most, and a greater rate could overflow the product.
        tick * u64::from(self.send_rate.min(self.tick_rate)) / u64::from(self.tick_rate)
    }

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

    /// The most sends a second. By default there is one after each tick, as there is at any rate
    /// above the tick rate.
    ///
    /// # Panics
    ///
    /// If it is zero.
    #[track_caller]
    pub fn send_rate(self, send_rate: u32) -> Self {
        assert!(send_rate > 0, "`send_rate` must be above zero");
        Self { send_rate, ..self }
    }

    /// The tick from which the server counts, and with it its time: to test a long uptime,
    /// say. The default is 0.
    ///
    /// # Panics
    ///
    /// If it is over 2^40.
    #[track_caller]
    pub fn first_tick(self, first_tick: u64) -> Self {
        assert!(first_tick <= MAX_FIRST_TICK, "`first_tick` must be 2^40 at most");
        Self { first_tick, ..self }
    }

    /// The most bytes a second for each client, without the driver's headers. The default is
    /// 250,000. Less than 256 would not pay for acknowledgements, and counts as 256.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bandwidth: bytes_per_second.max(MIN_BYTES_PER_SECOND), ..self }
    }

    /// The most bytes of files a second for each client, on top of [`Self::bandwidth`]. The default
    /// is 10,000,000. Less than 256 counts as 256.
    pub fn file_bandwidth(self, bytes_per_second: u32) -> Self {
        Self { file_bandwidth: bytes_per_second.max(MIN_BYTES_PER_SECOND), ..self }
    }

    /// Whether a client is sent less than its budget while its link is congested. The default is to.
    pub fn adapt_to_congestion(self, adapt_to_congestion: bool) -> Self {
        Self { adapt_to_congestion, ..self }
    }

    /// How many clients may be admitted at once. The default is 1,024. More than 65,535 counts as
    /// 65,535, and zero admits nobody.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients: max_clients.min(MAX_CLIENTS as usize), ..self }
    }

    /// How many connections may wait to be admitted. The default is 1,024. Every connection
    /// starts by waiting, so zero admits nobody.
    pub fn max_pending_logins(self, max_pending_logins: usize) -> Self {
        Self { max_pending_logins, ..self }
    }

    /// How many clients one IPv4 address or IPv6 /64 may have admitted, and how many more waiting.
    /// The default is 256. Zero admits only clients without an address, such as a local player.
    pub fn max_connections_per_address(self, max_connections_per_address: usize) -> Self {
        Self { max_connections_per_address, ..self }
    }

    /// How many packets a client may send a second, with ten seconds' worth to spare. The default
    /// is 2,000. At zero, the first packet ends the connection.
    pub fn max_packets_per_second(self, max_packets_per_second: u32) -> Self {
        Self { max_packets_per_second, ..self }
    }

    /// How many RPCs, results and field writes a client may send a second, with ten seconds' worth
    /// to spare, and more for the time of an outage. The default is 2,000. Moves are held to the tick rate instead. At zero, the first
    /// call ends the connection.
    pub fn max_calls_per_second(self, max_calls_per_second: u32) -> Self {
        Self { max_calls_per_second, ..self }
    }

    /// The largest message from a client. The default is 2 MiB, and a value is clamped to between
    /// 1 KiB and 16 MiB. Clients are told it in whole KiB, rounded down, and report a larger call as
    /// an error without sending it.
    pub fn max_message_bytes(self, bytes: usize) -> Self {
        Self { max_message_bytes: bytes.clamp(MIN_MESSAGE_BYTES, MAX_SERVER_MESSAGE_BYTES), ..self }
    }

    /// The longest string or collection from a client, whatever its `max_len`. The default is
    /// 1,048,576. Zero allows only empty ones.
    pub fn max_collection_len(self, max_collection_len: u32) -> Self {
        Self { max_collection_len, ..self }
    }

    /// How deeply a client may nest boxes and collections. The default is 64, and more counts as 64.
    /// Zero allows none.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth: max_depth.min(MAX_DEPTH), ..self }
    }

    /// How much reliable data may wait for one client's acknowledgement. The default is 32 MiB.
    /// Admission is reliable data too, so zero disconnects every client.
    pub fn max_backlog_bytes(self, max_backlog_bytes: usize) -> Self {
        Self { max_backlog_bytes, ..self }
    }

    /// How many of a client's unreliable messages may be waiting for fragments, at up to 64 KiB
    /// each. One more displaces the oldest. The default is 8. Zero counts as 1.
    pub fn max_partial_messages(self, count: usize) -> Self {
        Self { max_partial_messages: count.max(1), ..self }
    }

    /// How long a [resumable](crate::Client::resumable) client that has lost its connection keeps
    /// its place. The default is 30 s, and zero lets nobody resume. Clients are told it in whole
    /// milliseconds, and give up after 49 days at most.
    pub fn resume_grace(self, resume_grace: Duration) -> Self {
        Self { resume_grace, ..self }
    }

    /// How long a client keeps an actor that has gone out of range or sight. The default is 5 s.
    /// It is rounded up to whole ticks. Zero drops the actor at once.
    pub fn relevancy_timeout(self, relevancy_timeout: Duration) -> Self {
        Self { relevancy_timeout, ..self }
    }

    /// How often each client's distances and sight are checked. The default is 200 ms. It is
    /// rounded up to whole ticks, and zero counts as one.
    pub fn relevancy_interval(self, relevancy_interval: Duration) -> Self {
        Self { relevancy_interval, ..self }
    }

    /// How far into the past a client's calls may see `rewind` fields. It must cover the round trip
    /// plus the view delay of those who are to hit what they aim at. The default is 750 ms.
    ///
    /// Zero turns lag compensation off. However long it is, an actor's history holds only the last
    /// 1,024 ticks in which it was changed.
    pub fn max_rewind(self, max_rewind: Duration) -> Self {
        Self { max_rewind, ..self }
    }

    /// How long a client may leave everything unacknowledged. The default is 10 s. A quiet
    /// connection has a packet each second, so less than that plus a round trip drops healthy clients.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Whether to read packets, check relevancy, quantise actors and build packets on rayon's threads.
    /// The packets are the same either way. The default is not to.
    #[cfg(feature = "rayon")]
    pub fn parallel(self, parallel: bool) -> Self {
        Self { parallel, ..self }
    }

    /// How long a connection may wait to be admitted. The default is 30 s. Zero refuses whoever is
    /// not admitted in the update that accepts the connection.
    pub fn login_timeout(self, login_timeout: Duration) -> Self {
        Self { login_timeout, ..self }
    }
}
