//! Acknowledgements, reliable streams, unreliable messages and pacing, over any driver.
//!
//! One rule makes the rest simple: a packet's delivery status is final. The receiver either
//! *keeps* a packet or reports it lost, and ignores it if it turns up afterwards. So once the sender
//! has *resolved* everything up to some packet, both ends know exactly what the receiver holds, and
//! each packet names that point. `docs/protocol.md` has the layout.

mod acks;
mod budget;
mod congestion;
mod files;
mod flight;
mod handover;
mod handshake;
mod limits;
mod ping;
mod receive;
mod stream;
mod transmit;
mod unreliable;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use crate::tables::prefetch;
use crate::transport::{Cause, Connection, Disconnect, Path};
use crate::wire::{BitWriter, Malformed};

pub(crate) use files::MAX_FRAME_BYTES;
pub(crate) use flight::DeliveryStatus;
pub(crate) use handover::Severed;
pub(crate) use handshake::{Claim, PROTOCOL_VERSION, Token};
pub(crate) use limits::{Limits, MAX_SERVER_MESSAGE_BYTES, MIN_MESSAGE_BYTES, Quota};
pub(crate) use ping::Exchange;
pub(crate) use receive::Packet;
pub(crate) use transmit::{NoPayload, Payload};
pub(crate) use unreliable::MAX_UNRELIABLE_BYTES;

/// Sequence numbers are 16 bits on the wire. Starting just below the wrap makes every connection,
/// and so every test, cross it.
const FIRST_SEQUENCE: u64 = (1 << SEQUENCE_BITS) - 16;
/// The room that a record of packets keeps after a burst.
const KEPT_PACKETS: usize = 16;
const SEQUENCE_BITS: u32 = 16;
/// The most packets that may await a delivery status. Data gets half; the rest is for probes.
pub(crate) const WINDOW: u64 = 4096;
pub(crate) const MAX_PACKET_BYTES: usize = 2048;
/// Enough to start a handshake at once.
const OPENING_BYTES: u32 = 256;
/// How much of the budget may be saved up; less on a congested link, where a burst would queue.
const BANK: Duration = Duration::from_secs(1);
const CONGESTED_BANK: Duration = Duration::from_millis(100);
/// Packets without data get one part in this many of the budget at most. They answer the peer's
/// packets, so at a high tick rate they would otherwise take all of a small budget, and more.
const CONTROL_SHARE: u32 = 2;
/// A budget that earns less between two sends is saved up to this. A few bytes would go on headers,
/// and could not be shared between messages and payload.
const MIN_SEND_BYTES: u32 = 16;

/// The most time that one update accounts for. After a longer stall the game carries on from where
/// it was, rather than spending still longer on catching up, and nothing times out.
pub(crate) const MAX_STEP: Duration = Duration::from_secs(1);
/// A longer `dt` is a suspension: the machine slept or the process was stopped. It is above
/// [`MAX_STEP`] so that a loop of one update a second is not taken for a series of them.
pub(crate) const MAX_HITCH: Duration = Duration::from_millis(1500);
/// A longer `dt` counts as this, a year, so that sums of time neither saturate nor lose precision.
pub(crate) const MAX_DT: Duration = Duration::from_secs(365 * 86_400);

/// The full number that has these low bits and lies closest to `near`.
fn expand(low_bits: u64, near: u64) -> u64 {
    near.wrapping_add_signed((low_bits as u16).wrapping_sub(near as u16).cast_signed().into())
}

const LANES: usize = 3;

/// The reliable streams. Each is ordered, and none waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Main,
    /// State that is too large for a packet.
    Bulk,
    Files,
}

/// Those that one packet completed.
#[derive(Default)]
pub(crate) struct Messages {
    pub(crate) bulk: Vec<Vec<u8>>,
    pub(crate) main: Vec<Vec<u8>>,
    pub(crate) unreliable: Vec<Vec<u8>>,
}

/// What has passed over one connection, and how well.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct LinkStats {
    /// What the packets travel on.
    pub path: Path,
    /// The bytes a second that this end allows itself now: its budget, or less on a congested link.
    pub send_limit: u32,
    /// The share of that which it has used in about the last second.
    pub budget_use: f32,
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
        Self::new(
            if malformed.is_over_limit() { Cause::OverLimit } else { Cause::Malformed },
            malformed.0,
        )
    }
}

/// One connection's protocol state.
pub(crate) struct Channel {
    connection: Box<dyn Connection>,
    now: Duration,
    /// Like `now`, with stalls counted in full, except those given to [`Self::wake`].
    wall: Duration,
    /// What the last update added to `wall`.
    wall_step: Duration,
    /// What the budget has not yet been given credit for.
    unspent_time: Duration,
    transmitted_at: Duration,
    /// What the budget has paid for, fading over a second.
    recent_bytes: f32,
    /// How far this end is into its tick.
    pub(crate) phase: Duration,
    pings: Box<ping::Pings>,
    limits: Limits,
    packets: Quota,
    congestion: congestion::Congestion,
    /// Made when the first file is sent or streamed.
    files: Option<Box<files::Files>>,
    has_files: bool,
    handshake: handshake::Handshake,
    arrivals: acks::Arrivals,
    flight: flight::Flight,
    delivery_statuses: VecDeque<DeliveryStatus>,
    outbound: [stream::Outbound; LANES],
    inbound: [stream::Inbound; LANES],
    outbox: unreliable::Outbox,
    inbox: unreliable::Inbox,
    budget: budget::Budget,
    /// Caps lone acknowledgements, probes, stamps and handshake packets, which `budget` pays for
    /// too. They go while that is in debt, so that a large update does not silence the connection.
    control_budget: budget::Budget,
    /// Whether the time since the last send has earned less than [`MIN_SEND_BYTES`].
    is_saving_up: bool,
    packet: BitWriter,
    packet_bytes: Vec<u8>,
    stats: LinkStats,
}

impl Channel {
    /// The server's end of a connection.
    pub(crate) fn accept(connection: Box<dyn Connection>, limits: Limits) -> Self {
        Self::new(connection, limits, handshake::Handshake::Awaited)
    }

    /// The client's end of a connection.
    pub(crate) fn dial(connection: Box<dyn Connection>, limits: Limits) -> Self {
        Self::new(connection, limits, handshake::Handshake::Offered)
    }

    fn new(
        connection: Box<dyn Connection>,
        limits: Limits,
        handshake: handshake::Handshake,
    ) -> Self {
        Self {
            connection,
            now: Duration::ZERO,
            wall: Duration::ZERO,
            wall_step: Duration::ZERO,
            unspent_time: Duration::ZERO,
            transmitted_at: Duration::ZERO,
            recent_bytes: 0.0,
            phase: Duration::ZERO,
            pings: Box::new(ping::Pings::new()),
            limits,
            packets: Quota::default(),
            congestion: congestion::Congestion::default(),
            files: None,
            has_files: false,
            handshake,
            arrivals: acks::Arrivals::new(),
            flight: flight::Flight::new(),
            delivery_statuses: VecDeque::new(),
            outbound: Default::default(),
            inbound: [limits.message_bytes, limits.message_bytes, files::MAX_FRAMED_BYTES]
                .map(stream::Inbound::new),
            outbox: unreliable::Outbox::default(),
            inbox: unreliable::Inbox::default(),
            budget: budget::Budget::new(OPENING_BYTES),
            control_budget: budget::Budget::new(OPENING_BYTES / CONTROL_SHARE),
            is_saving_up: false,
            packet: BitWriter::default(),
            packet_bytes: Vec::new(),
            stats: LinkStats::default(),
        }
    }

    /// Prefetches what a packet touches outside the channel itself.
    pub(crate) fn prefetch(&self) {
        prefetch(&*self.connection);
        prefetch(&self.packet_bytes[..]);
        prefetch(&*self.pings);
        self.flight.prefetch();
        self.arrivals.prefetch();
    }

    pub(crate) fn advance(&mut self, dt: Duration) {
        self.pass_time(dt.min(MAX_DT), dt > MAX_HITCH);
    }

    /// [`Self::advance`] after a suspension, of which only [`MAX_STEP`] is counted.
    pub(crate) fn wake(&mut self) {
        self.pass_time(MAX_STEP, true);
    }

    fn pass_time(&mut self, dt: Duration, was_suspended: bool) {
        self.wall = self.wall.saturating_add(dt);
        self.wall_step = dt;
        self.now += dt.min(MAX_STEP);
        self.unspent_time += dt.min(MAX_STEP);
        self.pings.begin_update(self.wall, was_suspended);
    }

    /// When a packet came that lay unread for `age`. The driver's clock runs on through time that
    /// `wall` leaves out, and an arrival dated too early would put the server's time too far ahead.
    fn arrival_time(&self, age: Duration) -> Duration {
        self.wall.saturating_sub(age.min(self.wall_step.max(MAX_STEP)))
    }

    /// Adds to the budgets for the time that has passed, by what the last packets have shown.
    fn refill(&mut self) {
        let dt = std::mem::take(&mut self.unspent_time);
        let ceiling = self.limits.bytes_per_second;
        let demand = congestion::Demand {
            send_rate: self.recent_bytes.into(),
            floor: self.limits.min_bytes_per_second.into(),
            ceiling: ceiling.into(),
        };
        let flight = self.flight.in_flight(self.now);
        let limit =
            self.congestion.revise(self.now.as_secs_f64(), dt.as_secs_f64(), flight, demand);
        let limit = limit.filter(|_| self.limits.adapts_to_congestion);
        self.stats.send_limit = limit.map_or(ceiling, |limit| limit as u32);
        let since_send = self.now - self.transmitted_at;
        let saving_time = Duration::from_secs(MIN_SEND_BYTES.into()) / self.stats.send_limit.max(1);
        self.is_saving_up = since_send < saving_time;
        // What is earned between two sends must always fit, and so must what is saved up.
        let bank =
            limit.map_or(BANK, |_| CONGESTED_BANK.max(since_send).max(2 * saving_time).min(BANK));
        self.budget.refill(dt, self.stats.send_limit, bank);
        self.control_budget.refill(dt, self.stats.send_limit / CONTROL_SHARE, BANK);
        self.recent_bytes *= 1.0 - dt.as_secs_f32().min(1.0);
        if self.has_files {
            self.refill_files(dt);
        }
    }

    /// The sum of every `dt`, in which a [`Self::wake`] counts as [`MAX_STEP`].
    pub(crate) fn wall(&self) -> Duration {
        self.wall
    }

    /// Has a client measure the round trip from now on, or again in haste.
    pub(crate) fn start_pinging(&mut self) {
        self.pings.start(self.wall);
    }

    /// For a client that must soon notice a change of its link.
    pub(crate) fn ping_eagerly(&mut self) {
        self.pings.is_eager = true;
    }

    /// The measurement that the last packet completed.
    pub(crate) fn take_exchange(&mut self) -> Option<Exchange> {
        self.pings.exchange.take()
    }

    /// No packet to come is based on anything that was resolved before this one.
    pub(crate) fn horizon(&self) -> u64 {
        self.arrivals.horizon()
    }

    /// How long the connection has existed.
    pub(crate) fn age(&self) -> Duration {
        self.now
    }

    pub(crate) fn set_rate(&mut self, bytes_per_second: u32) {
        self.limits.bytes_per_second = bytes_per_second;
        self.budget.refill(Duration::ZERO, bytes_per_second, BANK);
    }

    /// Queues a message, and returns the position that [`Self::has_delivered`] will pass.
    pub(crate) fn send_reliable(&mut self, lane: Lane, message: &[u8]) -> u64 {
        self.outbound[lane as usize].push(message)
    }

    pub(crate) fn send_unreliable(&mut self, message: &[u8]) {
        self.stats.messages_dropped += u64::from(!self.outbox.push(message, self.now));
    }

    /// The starts of the unreliable messages that found no room.
    pub(crate) fn take_dropped(&mut self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.outbox.dropped)
    }

    pub(crate) fn has_delivered(&self, lane: Lane, position: u64) -> bool {
        self.outbound[lane as usize].delivered() >= position
    }

    pub(crate) fn unsent_bytes_before(&self, lane: Lane, position: u64) -> u64 {
        self.outbound[lane as usize].unsent_bytes_before(position)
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

    /// All that a server has sent besides payloads and files.
    pub(crate) fn take_messages(&mut self) -> Result<Messages, Malformed> {
        let mut all = |lane| {
            std::iter::from_fn(|| self.next_reliable(lane).transpose()).collect::<Result<_, _>>()
        };
        Ok(Messages {
            bulk: all(Lane::Bulk)?,
            main: all(Lane::Main)?,
            unreliable: std::iter::from_fn(|| self.next_unreliable()).collect(),
        })
    }

    /// What became of the next packet that carried a payload, in the order of sending.
    pub(crate) fn next_delivery_status(&mut self) -> Option<DeliveryStatus> {
        self.delivery_statuses.pop_front()
    }

    /// Whether nothing waits to be sent or acknowledged, keep-alives aside.
    pub(crate) fn is_idle(&self) -> bool {
        self.outbound.iter().all(|stream| stream.backlog_bytes() == 0)
            && self.outbox.queued_bytes() == 0
            && !self.flight.carries_data()
            && !self.has_files
    }

    /// Fails if the peer has gone silent or cannot keep up.
    pub(crate) fn check_health(&self) -> Result<(), Disconnect> {
        let Limits { timeout, backlog_bytes, .. } = self.limits;
        if self.backlog_bytes(Lane::Main).max(self.backlog_bytes(Lane::Bulk)) > backlog_bytes {
            let message =
                format!("more reliable data is waiting than `max_backlog_bytes`, {backlog_bytes}");
            return Err(Disconnect::new(Cause::Overloaded, message));
        }
        if self.flight.stalled_for(self.now) > timeout
            && self.handshake != handshake::Handshake::Severed
        {
            return Err(Disconnect::new(
                Cause::TimedOut,
                format!("nothing was acknowledged for {timeout:?}"),
            ));
        }
        Ok(())
    }

    pub(crate) fn close(&mut self, reason: &Disconnect) {
        self.connection.close(reason);
    }

    pub(crate) fn remote_address(&self) -> Option<SocketAddr> {
        self.connection.remote_address()
    }

    pub(crate) fn loss(&self) -> f32 {
        self.flight.loss()
    }

    pub(crate) fn stats(&self) -> LinkStats {
        LinkStats {
            path: self.connection.path(),
            budget_use: self.recent_bytes / self.stats.send_limit.max(1) as f32,
            round_trip: self.flight.round_trip(),
            ping: self.pings.ping,
            jitter: self.pings.jitter,
            loss: self.flight.loss(),
            ..self.stats
        }
    }
}
