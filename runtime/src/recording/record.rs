//! What a replay consists of. The names are in the file, so they must not change.

use std::time::Duration;

use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::channel::{MAX_PACKET_BYTES, Messages, Packet};
use crate::insight::Event;
use crate::replication::Down;
use crate::wire::BitReader;

#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    /// The first: the text of the exported schema.
    Schema(String),
    /// The microseconds from the start to the records that follow.
    Time(u64),
    Packet(Kept),
    Event(Event),
}

/// What the channel passed on of one packet.
#[derive(Serialize, Deserialize)]
pub(crate) struct Kept {
    /// The size of the whole.
    pub(crate) bytes: u32,
    sequence: u64,
    resolved: u64,
    horizon: u64,
    tick: u64,
    /// How long it lay unread, in microseconds.
    age: u64,
    #[serde(with = "serde_bytes")]
    payload: Vec<u8>,
    /// The bits at the start of that which are not the payload's.
    skip: u8,
    /// Bulk, main and unreliable.
    messages: [Batch; 3],
}

/// So many would have to be waiting behind one lost packet.
const MAX_MESSAGES: usize = 1 << 21;

#[derive(Serialize)]
struct Batch(Vec<ByteBuf>);

impl<'de> Deserialize<'de> for Batch {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Batch {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "at most {MAX_MESSAGES} messages")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut messages: A) -> Result<Self, A::Error> {
        while let Some(message) = messages.next_element()? {
            if self.0.len() == MAX_MESSAGES {
                return Err(de::Error::invalid_length(MAX_MESSAGES + 1, &self));
            }
            self.0.push(message);
        }
        Ok(self)
    }
}

impl Kept {
    /// Whether a channel could have passed it on.
    pub(super) fn is_possible(&self) -> bool {
        self.tick < 1 << 62 && self.payload.len() <= MAX_PACKET_BYTES
    }

    /// About how much memory it takes.
    pub(crate) fn weight(&self) -> usize {
        let messages = self.messages.iter().flat_map(|batch| &batch.0);
        size_of::<Self>()
            + self.payload.len()
            + messages.map(|message| size_of_val(message) + message.len()).sum::<usize>()
    }

    pub(crate) fn new(packet: &Packet, messages: &Messages, wall: Duration) -> Self {
        let (mut payload, skip) =
            (packet.bytes[packet.payload_position / 8..].to_vec(), packet.payload_position % 8);
        // Neither a part of a message, nor the token in one, may get into a file.
        payload.first_mut().into_iter().for_each(|first| *first &= 0xff << skip);
        let is_public = |message: &&Vec<u8>| {
            !matches!(Down::read(&mut 0, &mut BitReader::new(message)), Ok(Down::Resumable { .. }))
        };
        let Packet { sequence, resolved, horizon, tick, .. } = *packet;
        Self {
            bytes: packet.bytes.len() as u32,
            sequence,
            resolved,
            horizon,
            tick,
            age: wall.saturating_sub(packet.arrived_at).as_micros() as u64,
            payload,
            skip: skip as u8,
            messages: [&messages.bulk, &messages.main, &messages.unreliable].map(|all| {
                Batch(all.iter().filter(is_public).cloned().map(ByteBuf::from).collect())
            }),
        }
    }

    /// As if it were read at `wall`.
    pub(crate) fn unpack(self, wall: Duration) -> (Packet, Messages) {
        let Self { sequence, resolved, horizon, tick, .. } = self;
        let [bulk, main, unreliable] =
            self.messages.map(|all| all.0.into_iter().map(ByteBuf::into_vec).collect());
        let payload_position = usize::from(self.skip).min(self.payload.len() * 8);
        let arrived_at = wall.saturating_sub(Duration::from_micros(self.age));
        let packet = Packet {
            sequence,
            resolved,
            tick,
            horizon,
            arrived_at,
            bytes: self.payload.into(),
            payload_position,
        };
        (packet, Messages { bulk, main, unreliable })
    }
}
