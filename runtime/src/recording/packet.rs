//! What the channel passed on of one packet.

use std::time::Duration;

use crate::channel::{MAX_PACKET_BYTES, Messages, Packet};
use crate::replication::{Down, MAX_TICK};
use crate::wire::{BitReader, BitWriter, Malformed};

/// The most messages in one list of a record, which bounds what a damaged file can allocate. A packet
/// delivers many only if it fills a gap in a stream, and so releases all that waited behind the gap.
pub(super) const MAX_MESSAGES: usize = 1 << 21;

/// The numbers that were last coded in a file. A key frame starts them anew.
#[derive(Default)]
pub(super) struct Previous {
    pub(super) micros: u64,
    /// The time between the last two blocks.
    pub(super) interval: u64,
    next_sequence: u64,
    tick: u64,
    /// The bytes of a packet that are not its payload.
    overhead: u64,
}

pub(crate) struct Kept {
    /// The size of the whole.
    pub(crate) bytes: u32,
    pub(super) sequence: u64,
    pub(super) resolved: u64,
    pub(super) horizon: u64,
    pub(super) tick: u64,
    /// How long it lay unread, in microseconds.
    pub(super) age: u64,
    pub(super) payload: Vec<u8>,
    /// The bits at the start of that which are not the payload's.
    pub(super) skip: u8,
    pub(super) messages: Messages,
}

pub(super) fn write_messages<'a>(messages: impl Iterator<Item = &'a Vec<u8>>, out: &mut BitWriter) {
    for message in messages {
        out.flag(true);
        out.write_blob(message);
    }
    out.flag(false);
}

pub(super) fn read_messages(reader: &mut BitReader) -> Result<Vec<Vec<u8>>, Malformed> {
    let mut messages = Vec::new();
    while reader.flag()? {
        if messages.len() == MAX_MESSAGES {
            return Err(Malformed("there are too many messages"));
        }
        messages.push(reader.read_blob(usize::MAX)?);
    }
    Ok(messages)
}

impl Kept {
    /// One that has nothing but reliable messages.
    pub(crate) fn of_messages(tick: u64, main: Vec<Vec<u8>>) -> Self {
        let (payload, messages) = (Vec::new(), Messages { main, ..Messages::default() });
        Self {
            bytes: 0,
            sequence: 0,
            resolved: 0,
            horizon: 0,
            tick,
            age: 0,
            payload,
            skip: 0,
            messages,
        }
    }

    /// Writes a packet that is read at `wall`, as [`Self::read`] expects it.
    pub(super) fn write(
        (packet, messages): (&Packet, &Messages),
        wall: Duration,
        previous: &mut Previous,
        out: &mut BitWriter,
    ) {
        out.write_after(packet.sequence, &mut previous.next_sequence);
        previous.next_sequence += 1;
        out.write_golomb(packet.sequence - 1 - packet.resolved, 0);
        out.write_golomb(packet.resolved - packet.horizon, 0);
        out.write_after(packet.tick, &mut previous.tick);
        out.write_sized(wall.saturating_sub(packet.arrived_at).as_micros() as u64, u64::BITS);

        let (start, skip) = (packet.payload_position / 8, packet.payload_position % 8);
        out.write_after(start as u64, &mut previous.overhead);
        out.write_length(packet.bytes.len() - start);
        if let [first, rest @ ..] = &packet.bytes[start..] {
            // Neither a part of a message, nor the token in one, may get into a file.
            out.write(skip as u64, 3);
            out.write((first >> skip).into(), 8 - skip as u32);
            out.write_bytes(rest);
        }
        let is_public = |message: &&Vec<u8>| {
            !matches!(
                Down::read(&mut 0, &mut BitReader::new(message)),
                Ok(Down::Resumable { .. } | Down::Draining { .. })
            )
        };
        for messages in [&messages.bulk, &messages.main, &messages.unreliable] {
            write_messages(messages.iter().filter(is_public), out);
        }
    }

    pub(super) fn read(previous: &mut Previous, reader: &mut BitReader) -> Result<Self, Malformed> {
        let sequence = reader.read_after(&mut previous.next_sequence)?;
        previous.next_sequence = sequence.wrapping_add(1);
        let resolved = sequence.saturating_sub(1).saturating_sub(reader.read_golomb(0)?);
        let horizon = resolved.saturating_sub(reader.read_golomb(0)?);
        let (tick, age) = (reader.read_after(&mut previous.tick)?, reader.read_sized(u64::BITS)?);

        let overhead = reader.read_after(&mut previous.overhead)?.min(MAX_PACKET_BYTES as u64);
        let (length, mut payload, mut skip) =
            (reader.read_length(MAX_PACKET_BYTES)?, Vec::new(), 0);
        if length > 0 {
            skip = reader.read(3)? as u8;
            payload.push((reader.read(8 - u32::from(skip))? as u8) << skip);
            reader.read_bytes(length - 1, &mut payload)?;
        }
        let messages = Messages {
            bulk: read_messages(reader)?,
            main: read_messages(reader)?,
            unreliable: read_messages(reader)?,
        };
        let bytes = overhead as u32 + length as u32;
        Ok(Self { bytes, sequence, resolved, horizon, tick, age, payload, skip, messages })
    }

    /// Whether a channel could have passed it on.
    pub(super) fn is_possible(&self) -> bool {
        self.tick < MAX_TICK && self.payload.len() <= MAX_PACKET_BYTES
    }

    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> usize {
        let Messages { bulk, main, unreliable } = &self.messages;
        let messages = bulk.iter().chain(main).chain(unreliable);
        size_of::<Self>()
            + self.payload.len()
            + messages.map(|message| size_of_val(message) + message.len()).sum::<usize>()
    }

    /// As if it were read at `wall`.
    pub(crate) fn unpack(self, wall: Duration) -> (Packet, Messages) {
        let Self { sequence, resolved, horizon, tick, .. } = self;
        let payload_position = usize::from(self.skip).min(self.payload.len() * 8);
        let arrived_at = wall.saturating_sub(Duration::from_micros(self.age));
        let bytes = self.payload.into();
        let packet =
            Packet { sequence, resolved, tick, horizon, arrived_at, bytes, payload_position };
        (packet, self.messages)
    }
}
