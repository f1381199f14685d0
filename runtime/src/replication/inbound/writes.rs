//! `from = owner` fields, on the owner.
//!
//! While a field keeps changing, each value is sent unreliably, so a loss delays nothing. When it
//! stops, the last value is sent again reliably. A call takes along what the server may not have.

use super::{Key, Mirror};
use crate::channel::{Channel, Lane, MAX_UNRELIABLE_BYTES};
use crate::replication::Up;
use crate::replication::message::WriteStamp;
use crate::schema::{AnyId, Baselines, Erased, FieldMask, bit, read_subset, write_subset};
use crate::wire::{BitReader, BitWriter, Malformed};
use crate::world::{Call, World};

/// How far the newest values have got.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unsent,
    /// They were sent unreliably.
    Unconfirmed,
    /// They are in the reliable stream, up to this position.
    Streamed(u64),
}

/// What an owner has told the server about one actor's `from = owner` fields.
pub(super) struct Written {
    snapshot: Box<Erased>,
    /// Every field written since the actor became this client's, or since its last correction.
    fields: FieldMask,
    /// `None` once the server has them.
    progress: Option<Progress>,
}

impl Written {
    pub(super) fn new(snapshot: Box<Erased>) -> Self {
        Self { snapshot, fields: 0, progress: None }
    }
}

/// Fragments would make the loss of a write likely.
fn is_small(message: &[u8], channel: &Channel) -> bool {
    message.len() * 8 <= channel.capacity_bits() / 2
}

impl Mirror {
    fn progress(&self, key: Key) -> Option<Progress> {
        self.replicas[key].written.as_ref()?.progress
    }

    fn set_progress(&mut self, key: Key, progress: Option<Progress>) {
        if let Some(written) = &mut self.replicas[key].written {
            written.progress = progress;
        }
        if progress.is_some() {
            self.writing.insert(key);
        } else {
            self.writing.remove(&key);
        }
    }

    /// Compares an actor's fields, or `values` in their place, with what was last written.
    pub(super) fn find_writes(&mut self, world: &mut World, id: AnyId, values: Option<&Erased>) {
        let Some(&key) = self.holders.get(&id) else { return };
        let replica = &mut self.replicas[key];
        let (Some(slot), Some(written)) = (replica.slot(world), &mut replica.written) else {
            return;
        };
        let (actor, codec) = (world.entries[slot].at_rest(), world.codec(slot));
        let mut changed = codec.layout().from_owner;
        if let Some(values) = values {
            changed = codec.diff(values, &*written.snapshot, changed);
            codec.copy(values, &mut *written.snapshot, changed);
        } else {
            changed &= codec.changed(actor, &*written.snapshot);
            let refused = codec.capture(actor, &mut *written.snapshot, changed);
            changed = refused.iter().fold(changed, |changed, (field, _)| changed & !bit(*field));
            world.report_unsendable(slot, refused);
        }
        written.fields |= changed;
        if changed != 0 {
            self.set_progress(key, Some(Progress::Unsent));
        }
    }

    /// The next `Write` of a replica, unless there is nothing that can be sent.
    fn compose_write(&mut self, world: &mut World, key: Key) -> Option<Vec<u8>> {
        let replica = &self.replicas[key];
        let (slot, written) = (replica.slot(world)?, replica.written.as_ref()?);
        let (codec, tick) = (world.codec(slot), replica.applied.as_ref()?.tick);
        let last_field = written.fields.checked_ilog2()?;
        self.writes_sent += 1;
        let stamp = WriteStamp { serial: self.writes_sent, corrections: replica.corrections, tick };
        let mut message = Up::Write { actor: world.entries[slot].id, stamp }.header();
        write_subset(written.fields, codec.layout().from_owner, &mut message);
        codec.write_delta(&*written.snapshot, written.fields, &Baselines::default(), &mut message);
        let (bytes, limit) = (message.to_bytes(), world.max_client_message_bytes);
        if bytes.len() > limit {
            let reason =
                format!("the owner's fields take {} bytes and the limit is {limit}", bytes.len());
            world.report_unsendable(slot, vec![(last_field as usize, reason)]);
            return None;
        }
        Some(bytes)
    }

    fn send_write(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        key: Key,
        is_reliable: bool,
    ) {
        let progress = self.compose_write(world, key).map(|message| {
            if is_reliable || !is_small(&message, channel) {
                return Progress::Streamed(channel.send_reliable(Lane::Main, &message));
            }
            channel.send_unreliable(message);
            Progress::Unconfirmed
        });
        self.set_progress(key, progress);
    }

    /// Sends what game code has written. It is called for each tick, and for a move between ticks.
    pub(crate) fn send_writes(&mut self, world: &mut World, channel: &mut Channel) {
        for slot in world.take_borrowed() {
            self.find_writes(world, world.entries[slot].id, None);
        }
        let has_moves = !world.moves.ledger.undelivered.is_empty();
        for key in self.writing.clone() {
            match self.progress(key) {
                Some(Progress::Unsent) => self.send_write(world, channel, key, false),
                Some(Progress::Unconfirmed) => self.send_write(world, channel, key, true),
                Some(Progress::Streamed(end)) if !channel.has_delivered(Lane::Main, end) => {}
                _ => self.set_progress(key, None),
            }
            // Each packet repeats the moves, which would overtake a write that the stream holds up.
            let is_mover = |slot| has_moves && world.kind(slot).has_moves;
            if matches!(self.progress(key), Some(Progress::Streamed(_)))
                && self.replicas[key].slot(world).is_some_and(is_mover)
                && let Some(message) = self.compose_write(world, key)
                && is_small(&message, channel)
            {
                channel.send_unreliable(message);
            }
        }
    }

    /// Sends a call's `message` so that it runs after the writes that preceded it. A reliable call
    /// follows them all in the stream. An unreliable one can only carry those to its own actor.
    pub(super) fn send_after_writes(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        call: &Call,
        mut message: BitWriter,
    ) {
        let is_due = |progress: Option<Progress>| match progress {
            Some(Progress::Streamed(end)) => {
                !call.is_reliable && !channel.has_delivered(Lane::Main, end)
            }
            progress => progress.is_some(),
        };
        let own = self.holders.get(&call.actor).copied().filter(|key| is_due(self.progress(*key)));
        for key in self.writing.clone().into_iter().filter(|key| Some(*key) != own) {
            match self.progress(key) {
                Some(Progress::Unsent) => self.send_write(world, channel, key, call.is_reliable),
                Some(Progress::Unconfirmed) if call.is_reliable => {
                    self.send_write(world, channel, key, true)
                }
                _ => {}
            }
        }

        let mut is_reliable = call.is_reliable;
        if let Some(key) = own {
            let write = self.compose_write(world, key);
            let room = MAX_UNRELIABLE_BYTES.min(world.max_client_message_bytes) * 8;
            let both = write.filter(|write| is_small(write, channel)).map(|write| {
                let mut both = Up::WriteAndCall(write).header();
                both.append(&message);
                both
            });
            match both.filter(|both| both.len_bits() <= room) {
                Some(both) => message = both,
                None => {
                    if !matches!(self.progress(key), Some(Progress::Streamed(_))) {
                        self.send_write(world, channel, key, true);
                    }
                    is_reliable = true;
                }
            }
        }
        if !is_reliable {
            return channel.send_unreliable(message.to_bytes());
        }
        let end = channel.send_reliable(Lane::Main, &message.to_bytes());
        if let Some(key) = own {
            self.set_progress(key, Some(Progress::Streamed(end)));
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
        let (codec, entry) = (&*kind.codec, &mut world.entries[slot]);
        let fields = read_subset(codec.layout().from_owner, &mut reader)?;
        let values = codec.read_delta(fields, &Baselines::default(), &mut reader)?;
        reader.finish()?;
        let differing = codec.changed(entry.at_rest(), &*values) & fields;
        let old_values = codec.apply(&*values, entry.at_rest_mut(), differing)?;
        codec.capture(entry.at_rest(), &mut *written.snapshot, fields);
        written.fields &= !fields;
        let id = entry.id;
        self.references.update(codec, id, &*values, fields & kind.notified);
        self.rewritten.push(id);
        world.withdraw_writes(id);
        world.mark(slot);
        world.notify(id, old_values);
        Ok(())
    }
}
