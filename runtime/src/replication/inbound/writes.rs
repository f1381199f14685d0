//! `from = owner` fields, on the owner.
//!
//! While a field keeps changing, each value is sent unreliably, so a loss delays nothing. When it
//! stops, the last value is sent again reliably. A call takes along what the server may not have.

use super::written::{Progress, Written};
use super::{Key, Mirror};
use crate::channel::{Channel, Lane, MAX_UNRELIABLE_BYTES};
use crate::replication::Up;
use crate::replication::message::WriteStamp;
use crate::schema::{AnyId, FieldMask, bit, read_subset, write_subset};
use crate::state::Delta;
use crate::state::Row;
use crate::wire::{BitReader, BitWriter, Malformed};
use crate::world::{Call, World};

/// The most that a write's length, or the header before all of them, adds to a call.
const FRAMING_BYTES: usize = 8;

/// Fragments would make the loss of a write likely.
fn is_small(message: &[u8], channel: &Channel) -> bool {
    message.len() * 8 <= channel.capacity_bits() / 2
}

impl Mirror {
    fn written(&mut self, key: Key) -> Option<&mut Written> {
        self.replicas[key].written.as_deref_mut()
    }

    fn progress(&mut self, key: Key, channel: &Channel) -> Progress {
        self.written(key).map_or(Progress::Delivered, |written| {
            written.note_deliveries(|end| channel.has_delivered(Lane::Main, end));
            written.progress()
        })
    }

    /// Compares an actor's fields, or `values` in their place, with what was last written.
    pub(super) fn find_writes(&mut self, world: &mut World, id: AnyId, values: Option<&Row>) {
        let Some(&key) = self.holders.get(&id) else { return };
        let replica = &mut self.replicas[key];
        let (Some(slot), Some(written)) = (replica.slot(world), &mut replica.written) else {
            return;
        };
        let (actor, codec) = (world.entries[slot].at_rest(), world.codec(slot));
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

    /// The next `Write` of a replica. Values that cannot be sent are given up.
    fn compose_write(&mut self, world: &mut World, key: Key) -> Option<Vec<u8>> {
        let replica = &mut self.replicas[key];
        let (slot, written) = (replica.slot(world), replica.written.as_mut()?);
        let Some((slot, applied)) = slot.zip(replica.applied.as_ref()) else {
            written.forget(FieldMask::MAX);
            return None;
        };
        let (codec, fields) = (world.codec(slot), written.undelivered());
        let last_field = fields.checked_ilog2()?;
        self.writes_sent += 1;
        let stamp = WriteStamp {
            serial: self.writes_sent,
            corrections: replica.corrections,
            tick: applied.tick,
        };
        let mut message = Up::Write { actor: world.entries[slot].id, stamp }.header();
        write_subset(fields, codec.descriptor().from_owner, &mut message);
        Delta::from_default(codec).write_whole(written.snapshot().into(), fields, &mut message);
        let (bytes, limit) = (message.to_bytes(), world.max_client_message_bytes);
        if bytes.len() > limit {
            let reason =
                format!("the owner's fields take {} bytes and the limit is {limit}", bytes.len());
            world.report_unsendable(slot, vec![(last_field as usize, reason)]);
            written.forget(fields);
            return None;
        }
        Some(bytes)
    }

    fn note_streamed(&mut self, key: Key, end: u64) {
        if let Some(written) = self.written(key) {
            written.note_streamed(end);
        }
    }

    /// Sends what game code has written. It is called for each tick, and for a move between ticks.
    pub(crate) fn send_writes(&mut self, world: &mut World, channel: &mut Channel) {
        for slot in world.take_borrowed() {
            self.find_writes(world, world.entries[slot].id, None);
        }
        let has_moves = !world.moves.ledger.undelivered.is_empty();
        for key in self.writing.clone() {
            // Each packet repeats the moves, which would overtake a write that the stream holds up.
            let is_mover = has_moves
                && self.replicas[key].slot(world).is_some_and(|slot| world.kind(slot).has_moves);
            let progress = self.progress(key, channel);
            if progress == Progress::Delivered {
                self.writing.remove(&key);
            } else if (progress != Progress::Streamed || is_mover)
                && let Some(write) = self.compose_write(world, key)
            {
                let is_small = is_small(&write, channel);
                if progress == Progress::Unconfirmed || (progress == Progress::Unsent && !is_small)
                {
                    self.note_streamed(key, channel.send_reliable(Lane::Main, &write));
                }
                if is_small && (progress == Progress::Unsent || is_mover) {
                    channel.send_unreliable(write);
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
    pub(super) fn send_after_writes(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        call: &Call,
        mut message: BitWriter,
    ) {
        let keys: Vec<_> = match call.is_reliable {
            true => self.writing.iter().copied().collect(),
            false => self.holders.get(&call.actor).copied().into_iter().collect(),
        };
        let limit = MAX_UNRELIABLE_BYTES.min(world.max_client_message_bytes);
        let mut room = limit.saturating_sub(message.len_bits().div_ceil(8) + FRAMING_BYTES);
        let (mut is_reliable, mut carried, mut writes) = (call.is_reliable, Vec::new(), Vec::new());
        for key in keys {
            let is_streamed = self.progress(key, channel) == Progress::Streamed;
            if is_streamed && is_reliable {
                continue;
            }
            let Some(write) = self.compose_write(world, key) else { continue };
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
            return channel.send_unreliable(message.to_bytes());
        }
        let end = channel.send_reliable(Lane::Main, &message.to_bytes());
        for key in carried {
            self.note_streamed(key, end);
        }
    }

    /// Takes the server's values in place of the owner's.
    pub(super) fn correct(
        &mut self,
        world: &mut World,
        key: Key,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let replica = &mut self.replicas[key];
        replica.corrections += 1;
        let (Some(slot), Some(written)) = (replica.slot(world), &mut replica.written) else {
            return Ok(());
        };
        let kind = world.shared_kind(slot);
        let (codec, entry) = (&kind.codec, &mut world.entries[slot]);
        let fields = read_subset(codec.descriptor().from_owner, &mut reader)?;
        let values = Delta::from_default(codec).read_whole(fields, &mut reader)?;
        reader.finish()?;
        let differing = codec.changed(entry.at_rest(), &values) & fields;
        let old_values = codec.apply(&values, entry.at_rest_mut(), differing)?;
        written.overrule(codec, entry.at_rest(), fields);
        let id = entry.id;
        self.references.update(codec, id, &values, fields & kind.notified);
        self.rewritten.push(id);
        world.withdraw_writes(id);
        world.mark(slot);
        world.notify(id, old_values);
        Ok(())
    }
}
