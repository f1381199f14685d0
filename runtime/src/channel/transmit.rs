//! Shares the budget between messages and payload, and builds the packets.

use std::time::Duration;

use super::flight::SentFrames;
use super::handshake::{self, Handshake};
use super::ping::STAMP_BITS;
use super::stream::CHUNK_HEADER_BITS;
use super::{Channel, LANES, Lane, MAX_PACKET_BYTES, MIN_SEND_BYTES, SEQUENCE_BITS, WINDOW};
use crate::transport::{Cause, Disconnect, MIN_PACKET_SIZE};
use crate::wire::BitWriter;

/// Follows the sections of the lanes.
pub(super) const UNRELIABLE_SECTION: usize = LANES;
pub(super) const STAMP_SECTION: usize = LANES + 1;
pub(super) const SECTIONS: usize = LANES + 2;
const SECTION_TAG_BITS: usize = 4;
const CLAIM_INTERVAL: Duration = Duration::from_millis(100);
/// The most that precedes the messages of a packet that has no large acknowledgement.
const HEADER_BITS: usize = 192 + SECTION_TAG_BITS + STAMP_BITS;
/// An acknowledgement that may be larger than this goes in a packet of its own.
const MAX_RIDING_ACK_BITS: usize = 72;
/// An acknowledgement takes one part in this many of a second's budget at most, or paying for it
/// would hold up the next for long. The gaps that do not fit follow in later ones.
const ACK_SHARE: usize = 4;
/// Left free by the sections, for their end mark and the padding.
const TRAILER_BITS: usize = 8;
/// Messages go in pieces of at least this size, or headers would eat a small budget.
const MIN_CHUNK_BYTES: usize = 32;

/// What fills a packet after the messages. It is sent once, and its delivery is reported.
pub(crate) trait Payload {
    /// The bytes still to be written.
    fn remaining_bytes(&self) -> usize;

    /// Writes until `packet` has `limit_bits` at most, and says whether it wants a delivery status.
    fn write(&mut self, packet: &mut BitWriter, limit_bits: usize) -> bool;
}

/// For packets that have only messages.
pub(crate) struct NoPayload;

impl Payload for NoPayload {
    fn remaining_bytes(&self) -> usize {
        0
    }

    fn write(&mut self, _: &mut BitWriter, _: usize) -> bool {
        false
    }
}

/// The bytes that each kind of message may still take in this round.
#[derive(Default)]
struct Allowance {
    lanes: [usize; LANES],
    unreliable: usize,
}

/// What a packet is for, which decides the budgets that pay for it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Data,
    /// An acknowledgement, a probe, a stamp or a handshake packet, without data.
    Control,
    Files,
}

impl Channel {
    fn packet_bits(&self) -> usize {
        self.connection.max_packet_size().min(MAX_PACKET_BYTES) * 8
    }

    /// What surely fits in one packet after its header.
    pub(crate) fn capacity_bits(&self) -> usize {
        self.packet_bits().saturating_sub(HEADER_BITS + TRAILER_BITS + SECTION_TAG_BITS)
    }

    fn available_bytes(&self) -> usize {
        let balance = self.budget.available_bytes();
        if !self.handshake.lets_data_pass()
            || self.is_saving_up && balance < MIN_SEND_BYTES as usize
        {
            return 0;
        }
        balance.min(self.flight.room_for_data() * self.capacity_bits() / 8)
    }

    fn can_send_control(&self) -> bool {
        self.control_budget.available_bytes() > 0
    }

    /// What a payload may take now. Messages go first, but with three quarters at most, and bulk
    /// data gets a third of the rest, so that none of the three can starve another.
    pub(crate) fn payload_allowance_bytes(&self) -> usize {
        let [main, bulk, _] = self.outbound.each_ref().map(|stream| stream.ready_bytes());
        let available = self.available_bytes();
        let rest = available - (main + self.outbox.queued_bytes()).min(available * 3 / 4);
        rest - bulk.min(rest / 3)
    }

    /// How much may be added to the bulk stream before it has more than one send could take.
    pub(crate) fn bulk_room_bytes(&self) -> usize {
        self.available_bytes().saturating_sub(self.outbound[Lane::Bulk as usize].ready_bytes())
    }

    fn allowance(&self, payload_bytes: usize) -> Allowance {
        let [main, bulk, _] = self.outbound.each_ref().map(|stream| stream.ready_bytes());
        let unreliable = self.outbox.queued_bytes();
        let available = self.available_bytes();
        // One update may overdraw the payload's share; the debt falls on the next round.
        let shared = available - payload_bytes.min(self.payload_allowance_bytes());
        let messages = (main + unreliable).min(shared - bulk.min(shared.div_ceil(10)));
        let unreliable = unreliable.min(messages - main.min(messages.div_ceil(2)));
        Allowance { lanes: [messages - unreliable, shared - messages, 0], unreliable }
    }

    /// Sends all of `payload`, the messages that the budget allows, and any ack or probe.
    pub(crate) fn transmit(
        &mut self,
        tick: u64,
        payload: &mut impl Payload,
    ) -> Result<(), Disconnect> {
        if self.packet_bits() < MIN_PACKET_SIZE * 8 {
            let message = format!("the driver's packets are smaller than {MIN_PACKET_SIZE} bytes");
            return Err(Disconnect::new(Cause::Transport, message));
        }
        let packets_before = self.stats.packets_sent;
        self.transmitted_at = self.now;
        if self.handshake.lets_data_pass() {
            self.send_what_is_due(tick, payload);
        } else if let Handshake::Claiming(claim) = self.handshake
            && self.can_send_control()
            && self.flight.take_turn(self.now, CLAIM_INTERVAL)
        {
            self.packet.write_bytes(&handshake::packet(Some(claim)));
            self.send_packet(Purpose::Control);
        }
        self.stats.messages_dropped += self.outbox.expire(self.now);
        if self.stats.packets_sent > packets_before || self.has_files {
            self.connection.flush();
        }
        Ok(())
    }

    pub(crate) fn has_unsent_messages(&self) -> bool {
        self.outbound.iter().any(|stream| stream.is_ready()) || self.outbox.queued_bytes() > 0
    }

    fn send_what_is_due(&mut self, tick: u64, payload: &mut impl Payload) {
        let mut allowance = if self.has_unsent_messages() {
            self.allowance(payload.remaining_bytes())
        } else {
            Allowance::default()
        };
        while self.flight.room_for_data() > 0
            && (payload.remaining_bytes() > 0 || self.has_messages(&allowance))
            && self.send_numbered(tick, &mut allowance, payload)
        {}
        // Files come last, in packets of their own, and leave half of the window to the game.
        let files = self.files.as_ref().map_or(0, |files| files.budget.available_bytes());
        let mut allowance = Allowance { lanes: [0, 0, files], unreliable: 0 };
        while self.flight.room_for_data() > WINDOW as usize / 4
            && self.has_messages(&allowance)
            && self.send_numbered(tick, &mut allowance, &mut NoPayload)
        {}
        if !self.can_send_control() {
            return;
        }
        if self.flight.needs_probe(self.now, self.has_files && !self.congestion.is_stalled())
            || (self.pings.is_due(self.wall) && self.flight.room_for_data() > 0)
        {
            self.send_numbered(tick, &mut Allowance::default(), payload);
        }
        if self.arrivals.ack_is_due() {
            self.send_or_return_ack(0);
        }
    }

    fn has_messages(&self, allowance: &Allowance) -> bool {
        let mut lanes = self.outbound.iter().zip(allowance.lanes);
        lanes.any(|(stream, allowed)| allowed > 0 && stream.is_ready())
            || (allowance.unreliable > 0 && self.outbox.queued_bytes() > 0)
    }

    /// Sends the acknowledgement alone unless it fits in `riding_bits`, in which case
    /// it is returned to ride on a numbered packet.
    fn send_or_return_ack(&mut self, riding_bits: usize) -> Option<super::acks::Ack> {
        if !self.can_send_control() {
            return None;
        }
        let max_bits = (self.stats.send_limit as usize / ACK_SHARE).saturating_mul(8);
        let ack = self.arrivals.take_ack(max_bits.min(self.capacity_bits()), self.now)?;
        if ack.bits() <= riding_bits {
            return Some(ack);
        }
        self.packet.write(0b10, 2);
        ack.write(&mut self.packet);
        self.send_packet(Purpose::Control);
        None
    }

    /// Returns whether the packet carried anything.
    fn send_numbered(
        &mut self,
        tick: u64,
        allowance: &mut Allowance,
        payload: &mut impl Payload,
    ) -> bool {
        if self.handshake == Handshake::Offered {
            self.packet.write_bytes(&handshake::packet(None));
            self.send_packet(Purpose::Control);
        }
        let ack = self.send_or_return_ack(MAX_RIDING_ACK_BITS);
        let sequence = self.flight.last_sent() + 1;
        self.packet.flag(true);
        self.packet.write(sequence % (1 << SEQUENCE_BITS), SEQUENCE_BITS);
        self.packet.write_golomb(sequence - 1 - self.flight.resolved(), 0);
        self.packet.write_golomb(tick - self.flight.resolved_tick(), 1);
        self.packet.flag(ack.is_some());
        if let Some(ack) = ack {
            ack.write(&mut self.packet);
        }

        if self.pings.is_due(self.wall) {
            self.write_tag(STAMP_SECTION);
            self.pings.write(self.wall, self.phase, &mut self.packet);
        }

        let mut frames = SentFrames::default();
        let packet_bits = self.packet_bits();
        let sections_limit = packet_bits.saturating_sub(TRAILER_BITS + SECTION_TAG_BITS);
        self.write_chunk(Lane::Main, sections_limit, allowance, &mut frames);
        self.write_unreliable(sections_limit, allowance, &mut frames);
        // Bulk data would push the payload out of the packet that has its messages.
        let bulk_limit = sections_limit.saturating_sub(payload.remaining_bytes().saturating_mul(8));
        self.write_chunk(Lane::Bulk, bulk_limit, allowance, &mut frames);
        self.write_chunk(Lane::Files, sections_limit, allowance, &mut frames);
        self.packet.flag(false);
        frames.payload = payload.write(&mut self.packet, packet_bits);

        let (carried, is_of_files) =
            (!frames.is_empty(), !frames.chunks[Lane::Files as usize].is_empty());
        self.send_packet(match (is_of_files, carried) {
            (true, _) => Purpose::Files,
            (false, true) => Purpose::Data,
            (false, false) => Purpose::Control,
        });
        self.flight.push(
            self.now,
            tick,
            if is_of_files { 0 } else { self.packet_bytes.len() },
            frames,
        );
        carried
    }

    fn write_tag(&mut self, section: usize) {
        self.packet.flag(true);
        self.packet.write_choice(section, SECTIONS);
    }

    fn write_chunk(
        &mut self,
        lane: Lane,
        limit_bits: usize,
        allowance: &mut Allowance,
        frames: &mut SentFrames,
    ) {
        let lane = lane as usize;
        let room = limit_bits.saturating_sub(self.packet.len_bits() + CHUNK_HEADER_BITS) / 8;
        let allowed = &mut allowance.lanes[lane];
        if *allowed > 0 && room >= MIN_CHUNK_BYTES && self.outbound[lane].is_ready() {
            self.write_tag(lane);
            let max_bytes = room.min(MIN_CHUNK_BYTES.max(*allowed));
            let chunk = self.outbound[lane].write_chunk(max_bytes, &mut self.packet);
            *allowed = allowed.saturating_sub((chunk.end - chunk.start) as usize);
            frames.chunks[lane] = chunk;
        }
    }

    fn write_unreliable(
        &mut self,
        limit_bits: usize,
        allowance: &mut Allowance,
        frames: &mut SentFrames,
    ) {
        let capacity_bits = self.capacity_bits();
        while allowance.unreliable > 0 {
            let room_bits = limit_bits.saturating_sub(self.packet.len_bits());
            let Some(bytes) = self.outbox.next_piece(room_bits, capacity_bits) else { break };
            self.write_tag(UNRELIABLE_SECTION);
            self.outbox.write_piece(bytes, &mut self.packet);
            allowance.unreliable = allowance.unreliable.saturating_sub(bytes);
            frames.unreliable = true;
        }
    }

    fn send_packet(&mut self, purpose: Purpose) {
        let is_of_files = purpose == Purpose::Files;
        self.packet.copy_to(&mut self.packet_bytes);
        self.packet.clear();
        self.connection.send(&self.packet_bytes);
        let files = self.files.as_mut().filter(|_| is_of_files);
        files.map_or(&mut self.budget, |files| &mut files.budget).spend(self.packet_bytes.len());
        if purpose == Purpose::Control {
            self.control_budget.spend(self.packet_bytes.len());
        }
        self.recent_bytes += if is_of_files { 0.0 } else { self.packet_bytes.len() as f32 };
        self.stats.packets_sent += 1;
        self.stats.bytes_sent += self.packet_bytes.len() as u64;
    }
}
