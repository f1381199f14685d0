//! Takes packets apart.

use std::time::Duration;

use bytes::Bytes;

use super::acks::Ack;
use super::handshake::{self, Handshake};
use super::transmit::{SECTIONS, STAMP_SECTION, UNRELIABLE_SECTION};
use super::{Channel, DeliveryStatus, MAX_PACKET_BYTES, SEQUENCE_BITS, WINDOW, expand};
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};

/// A packet that was kept. Its messages are in the channel; its payload is the caller's to read.
pub(crate) struct Packet {
    pub(crate) sequence: u64,
    /// The sender knew the delivery status of every packet up to this one.
    pub(crate) resolved: u64,
    pub(crate) tick: u64,
    /// Neither this packet nor any to come is based on anything resolved before this one.
    pub(crate) horizon: u64,
    /// When it came, by [`Channel::wall`].
    pub(crate) arrived_at: Duration,
    pub(crate) bytes: Bytes,
    /// In bits.
    pub(crate) payload_position: usize,
}

impl Packet {
    pub(crate) fn payload(&self) -> BitReader<'_> {
        BitReader::resume(&self.bytes, self.payload_position)
    }
}

impl Channel {
    /// Reads what has arrived and gives each kept packet to `handle`. A peer that sends without
    /// end gets one window of packets per call, or fewer if they are full of unreliable messages.
    pub(crate) fn receive(
        &mut self,
        mut handle: impl FnMut(&mut Self, &Packet) -> Result<(), Disconnect>,
    ) -> Result<(), Disconnect> {
        for _ in 0..WINDOW {
            if self.inbox.is_full() {
                break;
            }
            let Some(bytes) = self.connection.receive()? else { break };
            self.stats.packets_received += 1;
            self.stats.bytes_received += bytes.len() as u64;
            if !self.packets.take(self.limits.packets_per_second, self.now) {
                let message = format!(
                    "more packets than `max_packets_per_second`, {}",
                    self.limits.packets_per_second
                );
                return Err(Disconnect::new(Cause::OverLimit, message));
            }
            if let Some(packet) = self.open(bytes)? {
                handle(self, &packet)?;
            }
        }
        self.arrivals.settle(self.now);
        self.refill();
        Ok(())
    }

    fn open(&mut self, bytes: Bytes) -> Result<Option<Packet>, Disconnect> {
        if bytes.len() > MAX_PACKET_BYTES {
            return Err(Malformed("a packet is over the size limit").into());
        }
        let mut reader = BitReader::new(&bytes);
        let is_numbered = reader.flag()?;
        if !is_numbered && !reader.flag()? {
            let claim = handshake::read(&bytes)?;
            if self.handshake == Handshake::Awaited {
                self.handshake = claim.map_or(Handshake::Done, Handshake::Claimed);
                return Ok(None);
            }
            return Ok(self.ignore());
        }
        if matches!(self.handshake, Handshake::Awaited | Handshake::Claimed(_)) {
            return Ok(self.ignore());
        }
        self.handshake = Handshake::Done;
        if !is_numbered {
            let ack = Ack::read(&mut reader, self.flight.last_sent())?;
            reader.finish()?;
            self.resolve(&ack);
            return Ok(None);
        }

        let sequence = expand(reader.read(SEQUENCE_BITS)?, self.arrivals.newest());
        if !self.arrivals.wants(sequence, self.now) {
            return Ok(self.ignore());
        }
        let age = self.connection.last_packet_age();
        let resolved = sequence - 1 - reader.read_up_to(WINDOW as usize, 0)? as u64;
        let tick = self.arrivals.keep(sequence, resolved, reader.read_golomb(1)?, self.now, age)?;
        if reader.flag()? {
            self.resolve(&Ack::read(&mut reader, self.flight.last_sent())?);
        }
        let arrived_at = self.arrival_time(age);
        self.inbox.start_packet();
        while reader.flag()? {
            match reader.read_choice(SECTIONS)? {
                STAMP_SECTION => self.pings.read(arrived_at, tick, &mut reader)?,
                UNRELIABLE_SECTION => self.inbox.read_piece(&mut reader, &self.limits)?,
                lane => self.inbound[lane].read_chunk(&mut reader)?,
            }
        }
        let payload_position = reader.position();
        Ok(Some(Packet {
            sequence,
            resolved,
            tick,
            horizon: self.arrivals.horizon().min(resolved),
            arrived_at,
            bytes,
            payload_position,
        }))
    }

    fn ignore(&mut self) -> Option<Packet> {
        self.stats.packets_ignored += 1;
        None
    }

    fn resolve(&mut self, ack: &Ack) {
        self.flight.resolve(
            ack,
            self.now,
            self.connection.last_packet_age(),
            &mut self.congestion,
            |frames, kept| {
                for (stream, chunk) in self.outbound.iter_mut().zip(frames.chunks) {
                    stream.resolve(chunk, kept);
                }
                if frames.payload {
                    self.delivery_statuses.push_back(DeliveryStatus { kept });
                }
            },
        );
    }
}
