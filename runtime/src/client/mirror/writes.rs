//! `from = owner` fields, on the owner.
//!
//! While a field keeps changing, each value is sent unreliably, so a loss delays nothing. When it
//! stops, the last value is sent again reliably. A call takes along what the server may not have.

use std::collections::{BTreeMap, BTreeSet};

use super::written::{Progress, Written};
use super::{holder, live_copy};
use crate::channel::{Channel, Lane, MAX_UNRELIABLE_BYTES};
use crate::replication::{Call, CopyKey, Receiver, Up, WriteStamp};
use crate::schema::{AnyId, FieldMask, bit, write_subset};
use crate::state::{Delta, Row};
use crate::wire::BitWriter;
use crate::world::{World, owner_writes};

/// The most that a write's length, or the header before all of them, adds to a call.
const FRAMING_BYTES: usize = 8;

/// Fragments would make the loss of a write likely.
fn is_small(message: &[u8], channel: &Channel) -> bool {
    message.len() * 8 <= channel.capacity_bits() / 2
}

#[derive(Default)]
pub(super) struct OwnerWrites {
    /// For each copy that the client owns and that has such fields.
    written: BTreeMap<CopyKey, Written>,
    /// How many corrections each copy has had.
    corrections: BTreeMap<CopyKey, u64>,
    /// Those with a write that the server may not have.
    writing: BTreeSet<CopyKey>,
    last_serial: u64,
}

impl OwnerWrites {
    /// For a copy that the client has gained, with these values, or lost.
    pub(super) fn restart(&mut self, key: CopyKey, values: Option<Row>) {
        match values {
            Some(values) => self.written.insert(key, Written::new(values)),
            None => self.written.remove(&key),
        };
    }

    pub(super) fn close(&mut self, key: CopyKey) {
        self.written.remove(&key);
        self.corrections.remove(&key);
        self.writing.remove(&key);
    }

    /// Returns what has been written, if the client still owns the copy.
    pub(super) fn note_correction(&mut self, key: CopyKey) -> Option<&mut Written> {
        *self.corrections.entry(key).or_default() += 1;
        self.written(key)
    }

    pub(super) fn is_writing(&self) -> bool {
        !self.writing.is_empty()
    }

    fn written(&mut self, key: CopyKey) -> Option<&mut Written> {
        self.written.get_mut(&key)
    }

    fn progress(&mut self, key: CopyKey, channel: &Channel) -> Progress {
        self.written(key).map_or(Progress::Delivered, |written| {
            written.note_deliveries(|end| channel.has_delivered(Lane::Main, end));
            written.progress()
        })
    }

    /// Compares an actor's fields, or `values` in their place, with what was last written.
    pub(super) fn find(
        &mut self,
        receiver: &Receiver,
        world: &mut World,
        id: AnyId,
        values: Option<&Row>,
    ) {
        let Some(key) = holder(receiver, world, id) else { return };
        let (Some((slot, _)), Some(written)) =
            (live_copy(receiver, world, key), self.written.get_mut(&key))
        else {
            return;
        };
        let (actor, codec) = (&world.fields(slot), world.codec(slot));
        if let Some(values) = values {
            written.write(codec, values, codec.descriptor().from_owner);
        } else if let changed @ 1.. =
            codec.changed(actor, written.snapshot()) & codec.descriptor().from_owner
        {
            let mut values = codec.default_row().clone();
            let refused = codec.capture(actor, &mut values, changed);
            written.write(
                codec,
                &values,
                refused.iter().fold(changed, |rest, (field, _)| rest & !bit(*field)),
            );
            world.report_unsendable(slot, refused);
        }
        if written.progress() == Progress::Unsent {
            self.writing.insert(key);
        }
    }

    /// The next `Write` of a copy. Values that cannot be sent are given up.
    fn compose_write(
        &mut self,
        receiver: &Receiver,
        world: &mut World,
        key: CopyKey,
    ) -> Option<Vec<u8>> {
        let written = self.written.get_mut(&key)?;
        let Some((slot, applied)) = live_copy(receiver, world, key) else {
            written.forget(FieldMask::MAX);
            return None;
        };
        let (codec, fields) = (world.codec(slot), written.undelivered());
        let last_field = fields.checked_ilog2()?;
        self.last_serial += 1;
        let stamp = WriteStamp {
            serial: self.last_serial,
            corrections: self.corrections.get(&key).copied().unwrap_or(0),
            tick: applied.tick,
        };
        let mut message = Up::Write { actor: world.entry(slot).id, stamp }.header();
        write_subset(fields, codec.descriptor().from_owner, &mut message);
        Delta::from_default(codec).write_whole(written.snapshot().into(), fields, &mut message);
        let (bytes, limit) = (message.to_bytes(), world.max_client_message_bytes());
        if bytes.len() > limit {
            let reason =
                format!("the owner's fields take {} bytes and the limit is {limit}", bytes.len());
            world.report_unsendable(slot, vec![(last_field as usize, reason)]);
            written.forget(fields);
            return None;
        }
        Some(bytes)
    }

    fn note_streamed(&mut self, key: CopyKey, end: u64) {
        if let Some(written) = self.written(key) {
            written.note_streamed(end);
        }
    }

    /// Sends what game code has written. It is called for each tick, and for a move between ticks.
    pub(super) fn send(&mut self, receiver: &Receiver, world: &mut World, channel: &mut Channel) {
        for slot in owner_writes::take_borrowed(world) {
            self.find(receiver, world, world.entry(slot).id, None);
        }
        let has_moves = world.moves().saved().has_undelivered();
        for key in self.writing.clone() {
            // Each packet repeats the moves, which would overtake a write that the stream holds up.
            let is_mover = has_moves
                && live_copy(receiver, world, key)
                    .is_some_and(|(slot, _)| world.kind(slot).has_moves);
            let progress = self.progress(key, channel);
            if progress == Progress::Delivered {
                self.writing.remove(&key);
            } else if (progress != Progress::Streamed || is_mover)
                && let Some(write) = self.compose_write(receiver, world, key)
            {
                let is_small = is_small(&write, channel);
                if progress == Progress::Unconfirmed || (progress == Progress::Unsent && !is_small)
                {
                    self.note_streamed(key, channel.send_reliable(Lane::Main, &write));
                }
                if is_small && (progress == Progress::Unsent || is_mover) {
                    channel.send_unreliable(&write);
                    if let Some(written) = self.written(key) {
                        written.note_sent_unreliably();
                    }
                }
            }
        }
    }

    /// Sends a call's `message` with the writes that it must see: all of them if it is reliable, and
    /// otherwise those to its own actor. One that does not fit goes ahead in the stream, and the call
    /// then follows it there.
    pub(super) fn send_with_call(
        &mut self,
        receiver: &Receiver,
        world: &mut World,
        channel: &mut Channel,
        call: &Call,
        mut message: BitWriter,
    ) {
        let keys: Vec<_> = match call.is_reliable {
            true => self.writing.iter().copied().collect(),
            false => holder(receiver, world, call.actor).into_iter().collect(),
        };
        let limit = MAX_UNRELIABLE_BYTES.min(world.max_client_message_bytes());
        let mut room = limit.saturating_sub(message.len_bits().div_ceil(8) + FRAMING_BYTES);
        let (mut is_reliable, mut carried, mut writes) = (call.is_reliable, Vec::new(), Vec::new());
        for key in keys {
            let is_streamed = self.progress(key, channel) == Progress::Streamed;
            if is_streamed && is_reliable {
                continue;
            }
            let Some(write) = self.compose_write(receiver, world, key) else { continue };
            if is_small(&write, channel) && write.len() + FRAMING_BYTES <= room {
                room -= write.len() + FRAMING_BYTES;
                carried.push(key);
                writes.push(write);
            } else {
                is_reliable = true;
                if !is_streamed {
                    self.note_streamed(key, channel.send_reliable(Lane::Main, &write));
                }
            }
        }
        if !writes.is_empty() {
            let call = std::mem::replace(&mut message, Up::WritesAndCall(writes).header());
            message.append(&call);
        }
        if !is_reliable {
            return channel.send_unreliable(&message.to_bytes());
        }
        let end = channel.send_reliable(Lane::Main, &message.to_bytes());
        for key in carried {
            self.note_streamed(key, end);
        }
    }
}
