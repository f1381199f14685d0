//! A reliable, ordered stream of messages.
//!
//! Messages are framed into one run of bytes, and packets carry any part of it. That packs small
//! messages, fragments large ones, and survives a packet size that shrinks before a resend.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use crate::bounded::shrink;
use crate::wire::{BitReader, BitWriter, Malformed};

/// Positions are sent modulo the window, which bounds what a receiver holds out of order.
const POSITION_BITS: u32 = 19;
const WINDOW_BYTES: u64 = 1 << POSITION_BITS;
/// More than an honest sender reaches with the smallest packets.
const MAX_EARLY_CHUNKS: usize = 16_384;
/// The most that a chunk's position and length take.
pub(super) const CHUNK_HEADER_BITS: usize = POSITION_BITS as usize + 24;
/// A buffer of up to four times this is never shrunk.
const KEPT_BYTES: usize = 2048;

/// What precedes a message: its length, seven bits a byte.
pub(super) fn frame_length(length: usize) -> impl Iterator<Item = u8> {
    let rests =
        std::iter::successors(Some(length), |rest| Some(rest >> 7).filter(|rest| *rest > 0));
    rests.map(|rest| (rest as u8 & 0x7f) | u8::from(rest >= 0x80) << 7)
}

#[derive(Default)]
pub(super) struct Outbound {
    /// Everything before this position has arrived.
    delivered: u64,
    /// The stream from `delivered` on.
    bytes: VecDeque<u8>,
    unsent: u64,
    /// Ranges by their start.
    lost: BTreeMap<u64, u64>,
    arrived_early: BTreeMap<u64, u64>,
}

impl Outbound {
    /// Appends a message, and returns where it ends.
    pub(super) fn push(&mut self, message: &[u8]) -> u64 {
        self.bytes.extend(frame_length(message.len()));
        self.bytes.extend(message);
        self.delivered + self.bytes.len() as u64
    }

    pub(super) fn delivered(&self) -> u64 {
        self.delivered
    }

    pub(super) fn backlog_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// The bytes before `position` that have yet to be sent for the first time.
    pub(super) fn unsent_bytes_before(&self, position: u64) -> u64 {
        position.min(self.delivered + self.bytes.len() as u64).saturating_sub(self.unsent)
    }

    fn window_end(&self) -> u64 {
        self.delivered + WINDOW_BYTES.min(self.bytes.len() as u64)
    }

    /// The bytes that could be sent now.
    pub(super) fn ready_bytes(&self) -> usize {
        let lost: u64 = self.lost.iter().map(|(start, end)| end - start).sum();
        (lost + self.window_end() - self.unsent) as usize
    }

    pub(super) fn is_ready(&self) -> bool {
        !self.lost.is_empty() || self.unsent < self.window_end()
    }

    /// Writes the oldest ready bytes, `max_bytes` at most.
    pub(super) fn write_chunk(&mut self, max_bytes: usize, writer: &mut BitWriter) -> Range<u64> {
        let (start, mut end) = self.lost.pop_first().unwrap_or((self.unsent, self.unsent));
        while let Some(further) = self.lost.remove(&end) {
            end = further;
        }
        let limit = start + max_bytes as u64;
        if end == self.unsent {
            self.unsent = self.window_end().min(limit).max(end);
            end = self.unsent;
        }
        if end > limit {
            self.lost.insert(limit, end);
            end = limit;
        }
        writer.write(start % WINDOW_BYTES, POSITION_BITS);
        writer.write_length((end - start) as usize);
        let offsets = (start - self.delivered) as usize..(end - self.delivered) as usize;
        self.bytes.range(offsets).for_each(|byte| writer.write(u64::from(*byte), 8));
        start..end
    }

    pub(super) fn resolve(&mut self, chunk: Range<u64>, kept: bool) {
        if chunk.is_empty() {
            return;
        }
        let ranges = if kept { &mut self.arrived_early } else { &mut self.lost };
        ranges.insert(chunk.start, chunk.end);
        while let Some(end) = self.arrived_early.remove(&self.delivered) {
            self.bytes.drain(..(end - self.delivered) as usize);
            self.delivered = end;
        }
        shrink(&mut self.bytes, KEPT_BYTES);
    }
}

pub(super) struct Inbound {
    max_message_bytes: usize,
    /// Everything before this position has arrived.
    arrived: u64,
    bytes: VecDeque<u8>,
    early: BTreeMap<u64, Vec<u8>>,
}

impl Inbound {
    pub(super) fn new(max_message_bytes: usize) -> Self {
        Self { max_message_bytes, arrived: 0, bytes: VecDeque::new(), early: BTreeMap::new() }
    }

    /// A byte is resent only when its packet is known to be lost, so chunks never overlap.
    pub(super) fn read_chunk(&mut self, reader: &mut BitReader) -> Result<(), Malformed> {
        let ahead = reader.read(POSITION_BITS)?.wrapping_sub(self.arrived) % WINDOW_BYTES;
        let chunk = reader.read_blob((WINDOW_BYTES - ahead) as usize)?;
        let start = self.arrived + ahead;
        let before = self.early.range(..start + chunk.len() as u64).next_back();
        let overlaps = before.is_some_and(|(other, bytes)| other + bytes.len() as u64 > start);
        if chunk.is_empty() || overlaps || self.early.len() == MAX_EARLY_CHUNKS {
            return Err(Malformed("a reliable chunk does not fit the stream"));
        }
        self.early.insert(start, chunk);
        while let Some(chunk) = self.early.remove(&self.arrived) {
            self.arrived += chunk.len() as u64;
            self.bytes.extend(chunk);
        }
        Ok(())
    }

    /// For a stream that the driver keeps in order.
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    pub(super) fn next_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        let mut length = 0;
        for (index, byte) in self.bytes.iter().enumerate() {
            length |= usize::from(byte & 0x7f) << (7 * index);
            let is_last = byte & 0x80 == 0;
            if length > self.max_message_bytes || (index == 3 && !is_last) {
                return Err(Malformed::TOO_LARGE);
            }
            if is_last {
                let end = index + 1 + length;
                if self.bytes.len() < end {
                    break;
                }
                let message = self.bytes.drain(..end).skip(index + 1).collect();
                shrink(&mut self.bytes, KEPT_BYTES);
                return Ok(Some(message));
            }
        }
        Ok(None)
    }
}
