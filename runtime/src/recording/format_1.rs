//! Reads the blocks of the first release's files: one DEFLATE stream of CBOR records.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::DeflateDecoder;
use serde::Deserialize;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde_bytes::ByteBuf;

use super::Kept;
use super::packet::MAX_MESSAGES;
use crate::channel::Messages;
use crate::insight::Event;

/// The most that a block holds once unpacked: the largest message, and what came with it.
const MAX_BLOCK_BYTES: usize = 40 << 20;
/// A larger event was written without its values, and so was a value nested over 160 deep.
const MAX_EVENT_BYTES: usize = 1 << 20;
const MAX_NESTING: usize = 160 + 16;
/// How the two kinds of record begin that may be larger than an event.
const LARGE_KINDS: [&[u8]; 2] = [b"\xa1\x66Packet", b"\xa1\x66Schema"];

/// The names are in the file.
#[derive(Deserialize)]
pub(super) enum Record {
    /// The first: the text of the exported schema.
    Schema(String),
    /// The microseconds from the start to the records that follow.
    Time(u64),
    Packet(Packet),
    Event(Event),
}

/// See [`Kept`].
#[derive(Deserialize)]
pub(super) struct Packet {
    bytes: u32,
    sequence: u64,
    resolved: u64,
    horizon: u64,
    tick: u64,
    age: u64,
    #[serde(with = "serde_bytes")]
    payload: Vec<u8>,
    skip: u8,
    messages: [Batch; 3],
}

impl From<Packet> for Kept {
    fn from(packet: Packet) -> Self {
        let Packet { bytes, sequence, resolved, horizon, tick, age, payload, skip, messages } =
            packet;
        let [bulk, main, unreliable] = messages.map(|batch| batch.0);
        let messages = Messages { bulk, main, unreliable };
        Self { bytes, sequence, resolved, horizon, tick, age, payload, skip, messages }
    }
}

struct Batch(Vec<Vec<u8>>);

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
        while let Some(message) = messages.next_element::<ByteBuf>()? {
            if self.0.len() == MAX_MESSAGES {
                return Err(de::Error::invalid_length(MAX_MESSAGES + 1, &self));
            }
            self.0.push(message.into_vec());
        }
        Ok(self)
    }
}

/// Takes no more than a block may hold.
#[derive(Default)]
struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BLOCK_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) struct Unpacker {
    stream: DeflateDecoder<Bounded>,
    unread: Bytes,
}

impl Unpacker {
    pub(super) fn new() -> Self {
        Self { stream: DeflateDecoder::new(Bounded::default()), unread: Bytes::new() }
    }

    pub(super) fn needs_block(&self) -> bool {
        self.unread.is_empty()
    }

    /// `None` if it is damaged.
    pub(super) fn feed(&mut self, block: &[u8]) -> Option<()> {
        self.stream.write_all(block).and_then(|()| self.stream.flush()).ok()?;
        self.unread = std::mem::take(&mut self.stream.get_mut().0).into();
        Some(())
    }

    /// `None` if it is damaged.
    pub(super) fn next(&mut self) -> Option<Record> {
        let is_large = LARGE_KINDS.iter().any(|start| self.unread.starts_with(start));
        let room = self.unread.len().min(if is_large { MAX_BLOCK_BYTES } else { MAX_EVENT_BYTES });
        let mut rest = &self.unread[..room];
        let record = ciborium::de::from_reader_with_recursion_limit(&mut rest, MAX_NESTING).ok()?;
        self.unread = self.unread.slice(room - rest.len()..);
        Some(record)
    }
}
