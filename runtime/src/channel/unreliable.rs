//! Messages that are sent once. One larger than a packet travels in fragments, all or nothing.

use std::collections::VecDeque;
use std::time::Duration;

use super::Limits;
use crate::wire::{BitReader, BitWriter, Malformed, SmallBytes};

/// The largest unreliable message. At any real loss, one this large seldom arrives.
pub(crate) const MAX_UNRELIABLE_BYTES: usize = u16::MAX as usize;
/// A message that has waited this long for bandwidth is stale, and is dropped.
const MAX_WAIT: Duration = Duration::from_millis(250);
const MAX_QUEUED_BYTES: usize = 1 << 20;

/// A packet can hold a thousand tiny messages, so reading stops until these have been counted.
const MAX_UNREAD_MESSAGES: usize = 1 << 14;
/// The end of one message and the start of the next. Each may cost the receiver 64 KiB.
const MAX_FRAGMENTS_PER_PACKET: u8 = 2;
/// Enough to tell what a message was.
const DROPPED_PREFIX_BYTES: usize = 32;
/// The most that comes before the bytes of a message or fragment.
const HEADER_BITS: usize = 1 + 3 * 16 + 24;

#[derive(Default)]
pub(super) struct Outbox {
    messages: VecDeque<(SmallBytes, Duration)>,
    queued_bytes: usize,
    /// How much of the first message has left in fragments.
    sent_bytes: usize,
    fragmented_messages: u16,
    /// The start of each message that was dropped, until the owner has looked.
    pub(super) dropped: Vec<Vec<u8>>,
}

impl Outbox {
    /// Returns whether there was room.
    pub(super) fn push(&mut self, message: &[u8], now: Duration) -> bool {
        let fits = message.len() <= MAX_UNRELIABLE_BYTES
            && self.queued_bytes + message.len() <= MAX_QUEUED_BYTES;
        if fits {
            self.queued_bytes += message.len();
            self.messages.push_back((SmallBytes::from_slice(message), now));
        } else {
            self.note_dropped(message);
        }
        fits
    }

    pub(super) fn queued_bytes(&self) -> usize {
        self.queued_bytes
    }

    /// Drops the messages that have waited too long, and counts them.
    pub(super) fn expire(&mut self, now: Duration) -> u64 {
        let mut dropped = 0;
        while self.messages.front().is_some_and(|(_, queued_at)| now - *queued_at > MAX_WAIT) {
            self.pop().inspect(|message| self.note_dropped(message));
            dropped += 1;
        }
        dropped
    }

    fn note_dropped(&mut self, message: &[u8]) {
        self.dropped.push(message[..message.len().min(DROPPED_PREFIX_BYTES)].to_vec());
    }

    fn pop(&mut self) -> Option<SmallBytes> {
        let (message, _) = self.messages.pop_front()?;
        self.queued_bytes -= message.len();
        if std::mem::take(&mut self.sent_bytes) > 0 {
            self.fragmented_messages = self.fragmented_messages.wrapping_add(1);
        }
        Some(message)
    }

    /// How many bytes of the next message go into `room_bits`. Only a message that would not fit
    /// an empty packet of `capacity_bits` is split.
    pub(super) fn next_piece(&self, room_bits: usize, capacity_bits: usize) -> Option<usize> {
        let left = self.messages.front()?.0.len() - self.sent_bytes;
        let room = room_bits.saturating_sub(HEADER_BITS) / 8;
        let may_split = left * 8 + HEADER_BITS > capacity_bits && room_bits >= capacity_bits / 2;
        (left <= room || may_split).then_some(left.min(room))
    }

    pub(super) fn write_piece(&mut self, bytes: usize, writer: &mut BitWriter) {
        let Some((message, _)) = self.messages.front() else { return };
        if writer.flag(bytes < message.len()) {
            for number in [self.fragmented_messages.into(), message.len(), self.sent_bytes] {
                writer.write(number as u64, 16);
            }
            self.sent_bytes += bytes;
            writer.write_blob(&message[self.sent_bytes - bytes..self.sent_bytes]);
            if self.sent_bytes < message.len() {
                return;
            }
        } else {
            writer.write_blob(message);
        }
        self.pop();
    }
}

struct Partial {
    number: u64,
    bytes: Vec<u8>,
    missing_bytes: usize,
}

#[derive(Default)]
pub(super) struct Inbox {
    messages: VecDeque<Vec<u8>>,
    partials: VecDeque<Partial>,
    /// In the packet that is being read.
    fragments: u8,
}

impl Inbox {
    pub(super) fn next_message(&mut self) -> Option<Vec<u8>> {
        self.messages.pop_front()
    }

    pub(super) fn is_full(&self) -> bool {
        self.messages.len() >= MAX_UNREAD_MESSAGES
    }

    pub(super) fn start_packet(&mut self) {
        self.fragments = 0;
    }

    pub(super) fn read_piece(
        &mut self,
        reader: &mut BitReader,
        limits: &Limits,
    ) -> Result<(), Malformed> {
        let check = |bytes: usize| {
            if bytes <= limits.message_bytes { Ok(()) } else { Err(Malformed::TOO_LARGE) }
        };
        if !reader.flag()? {
            let message = reader.read_blob(MAX_UNRELIABLE_BYTES)?;
            return check(message.len()).map(|()| self.messages.push_back(message));
        }
        self.fragments += 1;
        if self.fragments > MAX_FRAGMENTS_PER_PACKET {
            return Err(Malformed("a packet has too many fragments"));
        }
        let (number, total, offset) = (reader.read(16)?, reader.read(16)?, reader.read(16)?);
        let piece = reader.read_blob(MAX_UNRELIABLE_BYTES)?;
        check(total as usize)?;
        let index = self.partial(number, total as usize, limits.partial_messages);
        let partial = &mut self.partials[index];
        let place = partial.bytes.get_mut(offset as usize..offset as usize + piece.len());
        let (Some(place), Some(missing)) = (place, partial.missing_bytes.checked_sub(piece.len()))
        else {
            return Err(Malformed("a fragment does not fit its message"));
        };
        place.copy_from_slice(&piece);
        partial.missing_bytes = missing;
        if missing == 0 {
            self.messages.extend(self.partials.remove(index).map(|partial| partial.bytes));
        }
        Ok(())
    }

    /// Loss alone leaves messages unfinished, so one too many displaces the oldest and is no offence.
    fn partial(&mut self, number: u64, total: usize, most: usize) -> usize {
        // One that never completed must be gone before its number comes round again.
        self.partials.retain(|partial| {
            (number as u16).wrapping_sub(partial.number as u16).cast_signed().unsigned_abs() < 1024
        });
        self.partials.iter().position(|partial| partial.number == number).unwrap_or_else(|| {
            if self.partials.len() >= most {
                self.partials.pop_front();
            }
            self.partials.push_back(Partial {
                number,
                bytes: vec![0; total],
                missing_bytes: total,
            });
            self.partials.len() - 1
        })
    }
}
