//! Acknowledgements, reliable streams, unreliable messages and pacing, over any driver.
//!
//! One rule makes the rest simple: a packet's fate is final. The receiver either *keeps* a packet
//! or reports it lost, and ignores it if it turns up afterwards. So once the sender has *resolved*
//! everything up to some packet, both ends know exactly what the receiver holds, and each packet
//! names that point. `docs/protocol.md` has the layout.

mod acks;
mod budget;
mod flight;
mod greeting;
mod ping;
mod receive;
mod stream;
mod transmit;
mod unreliable;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use crate::transport::{Cause, Connection, Disconnect};
use crate::wire::{BitWriter, Malformed};

pub(crate) use flight::Fate;
pub(crate) use ping::Exchange;
pub(crate) use receive::Packet;
pub(crate) use transmit::{NoPayload, Payload};
pub(crate) use unreliable::MAX_UNRELIABLE_BYTES;

/// Sequence numbers are 16 bits on the wire. Starting just below the wrap makes every connection,
/// and so every test, cross it.
const FIRST_SEQUENCE: u64 = (1 << SEQUENCE_BITS) - 16;
const SEQUENCE_BITS: u32 = 16;
/// The most packets that may await their fate. Data gets half; the rest is for probes.
const WINDOW: u64 = 4096;
const MAX_PACKET_BYTES: usize = 2048;
/// The most reliable data that may wait on one stream.
const MAX_BACKLOG_BYTES: usize = 32 << 20;

/// The most time that one update accounts for. After a longer stall the game carries on from where
/// it was, rather than spending still longer on catching up, and nothing times out.
pub(crate) const MAX_STEP: Duration = Duration::from_secs(1);
/// The largest reliable message that a client may send.
pub(crate) const MAX_CLIENT_MESSAGE_BYTES: usize = 2 << 20;
/// The largest reliable message that a server may send.
pub(crate) const MAX_SERVER_MESSAGE_BYTES: usize = 16 << 20;

/// The full number that has these low bits and lies closest to `near`.
fn expand(low_bits: u64, near: u64) -> u64 {
    near.wrapping_add_signed((low_bits as u16).wrapping_sub(near as u16).cast_signed().into())
}

/// The two reliable streams. Each is ordered, and neither waits for the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Main,
    Bulk,
}

/// What has passed over one connection, and how well.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct LinkStats {
    /// The smoothed time until a packet is acknowledged, with the peer's wait for its next update.
    pub round_trip: Duration,
    /// The smoothed round trip of the network alone, as a scoreboard would show it. It is measured
    /// once a second, with the peer's help, so a client can misreport its own.
    pub ping: Duration,
    /// How much one measurement of the ping differs from the next, smoothed.
    pub jitter: Duration,
    /// The share of recently sent packets that were lost, from 0 to 1.
    pub loss: f32,
    /// Bytes handed to the driver, without the driver's own headers.
    pub bytes_sent: u64,
    /// Bytes taken from the driver.
    pub bytes_received: u64,
    /// Packets handed to the driver.
    pub packets_sent: u64,
    /// Packets taken from the driver.
    pub packets_received: u64,
    /// Received packets that were repeats, too late, or ahead of the handshake.
    pub packets_ignored: u64,
    /// Unreliable messages that found no room in the budget in time.
    pub messages_dropped: u64,
}

impl From<Malformed> for Disconnect {
    fn from(malformed: Malformed) -> Self {
        Self::new(Cause::Malformed, malformed.0)
    }
}

/// One connection's protocol state.
pub(crate) struct Channel {
    connection: Box<dyn Connection>,
    now: Duration,
    /// Like `now`, with stalls counted in full.
    wall: Duration,
    /// How far this end is into its tick.
    pub(crate) phase: Duration,
    pings: Box<ping::Pings>,
    timeout: Duration,
    greeting: greeting::Greeting,
    arrivals: acks::Arrivals,
    flight: flight::Flight,
    fates: VecDeque<Fate>,
    outbound: [stream::Outbound; 2],
    inbound: [stream::Inbound; 2],
    outbox: unreliable::Outbox,
    inbox: unreliable::Inbox,
    budget: budget::Budget,
    packet: BitWriter,
    packet_bytes: Vec<u8>,
    stats: LinkStats,
}

impl Channel {
    /// The server's end of a connection.
    pub(crate) fn accept(connection: Box<dyn Connection>, timeout: Duration, rate: u32) -> Self {
        Self::new(connection, timeout, rate, greeting::Greeting::Awaited, MAX_CLIENT_MESSAGE_BYTES)
    }

    /// The client's end of a connection.
    pub(crate) fn dial(connection: Box<dyn Connection>, timeout: Duration, rate: u32) -> Self {
        Self::new(connection, timeout, rate, greeting::Greeting::Offered, MAX_SERVER_MESSAGE_BYTES)
    }

    fn new(
        connection: Box<dyn Connection>,
        timeout: Duration,
        bytes_per_second: u32,
        greeting: greeting::Greeting,
        max_inbound_bytes: usize,
    ) -> Self {
        Self {
            connection,
            now: Duration::ZERO,
            wall: Duration::ZERO,
            phase: Duration::ZERO,
            pings: Box::new(ping::Pings::new()),
            timeout,
            greeting,
            arrivals: acks::Arrivals::new(),
            flight: flight::Flight::new(),
            fates: VecDeque::new(),
            outbound: Default::default(),
            inbound: [(); 2].map(|()| stream::Inbound::new(max_inbound_bytes)),
            outbox: unreliable::Outbox::default(),
            inbox: unreliable::Inbox::default(),
            budget: budget::Budget::new(bytes_per_second),
            packet: BitWriter::default(),
            packet_bytes: Vec::new(),
            stats: LinkStats::default(),
        }
    }

    pub(crate) fn advance(&mut self, dt: Duration) {
        self.wall = self.wall.saturating_add(dt);
        self.now += dt.min(MAX_STEP);
        self.budget.refill(dt.min(MAX_STEP));
    }

    /// The sum of every `dt`.
    pub(crate) fn wall(&self) -> Duration {
        self.wall
    }

    /// Has a client measure the round trip from now on, or again in haste.
    pub(crate) fn start_pinging(&mut self) {
        self.pings.start(self.wall);
    }

    /// The measurement that the last packet completed.
    pub(crate) fn take_exchange(&mut self) -> Option<Exchange> {
        self.pings.exchange.take()
    }

    /// How long the connection has existed.
    pub(crate) fn age(&self) -> Duration {
        self.now
    }

    pub(crate) fn set_rate(&mut self, bytes_per_second: u32) {
        self.budget.set_rate(bytes_per_second);
    }

    /// Queues a message, and returns the position that [`Self::has_delivered`] will pass.
    pub(crate) fn send_reliable(&mut self, lane: Lane, message: &[u8]) -> u64 {
        self.outbound[lane as usize].push(message)
    }

    pub(crate) fn send_unreliable(&mut self, message: Vec<u8>) {
        self.stats.messages_dropped += u64::from(!self.outbox.push(message, self.now));
    }

    pub(crate) fn has_delivered(&self, lane: Lane, position: u64) -> bool {
        self.outbound[lane as usize].delivered() >= position
    }

    pub(crate) fn backlog_bytes(&self, lane: Lane) -> usize {
        self.outbound[lane as usize].backlog_bytes()
    }

    pub(crate) fn next_reliable(&mut self, lane: Lane) -> Result<Option<Vec<u8>>, Malformed> {
        self.inbound[lane as usize].next_message()
    }

    pub(crate) fn next_unreliable(&mut self) -> Option<Vec<u8>> {
        self.inbox.next_message()
    }

    /// What became of the next packet that carried a payload, in the order of sending.
    pub(crate) fn next_fate(&mut self) -> Option<Fate> {
        self.fates.pop_front()
    }

    /// Whether nothing waits to be sent or acknowledged, keep-alives aside.
    pub(crate) fn is_idle(&self) -> bool {
        self.outbound.iter().all(|stream| stream.backlog_bytes() == 0)
            && self.outbox.queued_bytes() == 0
            && !self.flight.carries_data()
    }

    /// Fails if the peer has gone silent or cannot keep up.
    pub(crate) fn check_health(&self) -> Result<(), Disconnect> {
        if self.flight.stalled_for(self.now) > self.timeout {
            let message = format!("nothing was acknowledged for {:?}", self.timeout);
            return Err(Disconnect::new(Cause::TimedOut, message));
        }
        if self.outbound.iter().any(|stream| stream.backlog_bytes() > MAX_BACKLOG_BYTES) {
            let message =
                format!("over {} MiB of reliable data is waiting", MAX_BACKLOG_BYTES >> 20);
            return Err(Disconnect::new(Cause::Overloaded, message));
        }
        Ok(())
    }

    pub(crate) fn close(&mut self, reason: &Disconnect) {
        self.connection.close(reason);
    }

    pub(crate) fn remote_address(&self) -> Option<SocketAddr> {
        self.connection.remote_address()
    }

    pub(crate) fn stats(&self) -> LinkStats {
        LinkStats {
            round_trip: self.flight.round_trip(),
            ping: self.pings.ping,
            jitter: self.pings.jitter,
            loss: self.flight.loss(),
            ..self.stats
        }
    }
}
