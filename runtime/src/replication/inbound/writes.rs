//! `from = owner` fields, on the owner.
//!
//! While a field keeps changing, each value is sent unreliably, so a loss delays nothing. When it
//! stops, the last value is sent again reliably.

use super::{Key, Mirror};
use crate::channel::{Channel, Lane};
use crate::replication::Up;
use crate::replication::message::WriteStamp;
use crate::schema::{Baselines, bit, read_subset, write_subset};
use crate::wire::{BitReader, Malformed};
use crate::world::World;

impl Mirror {
    /// Looks for writes in the actors that game code has touched. Called once per tick at most.
    pub(crate) fn send_writes(&mut self, world: &mut World, channel: &mut Channel) {
        world.drain_marked(|world, slot| {
            let entry = &world.entries[slot];
            if entry.client.is_some()
                && let Some(key) = self.holders.get(&entry.id)
                && self.replicas[*key].written.is_some()
                && !self.writing.contains(key)
            {
                self.writing.push(*key);
            }
        });
        let mut writing = std::mem::take(&mut self.writing);
        writing.retain(|key| self.send_write(world, channel, *key));
        self.writing = writing;
    }

    /// Returns whether a reliable repeat is still to come.
    fn send_write(&mut self, world: &mut World, channel: &mut Channel, key: Key) -> bool {
        let replica = &mut self.replicas[key];
        let (Some(slot), Some(written)) = (replica.slot(world), &mut replica.written) else {
            return false;
        };
        let (entry, codec) = (&world.entries[slot], world.codec(slot));
        let mut changed =
            codec.changed(entry.at_rest(), &*written.snapshot) & codec.layout().from_owner;
        let mut refused = codec.capture(entry.at_rest(), &mut *written.snapshot, changed);
        changed = refused.iter().fold(changed, |changed, (field, _)| changed & !bit(*field));
        written.fields |= changed;
        if changed != 0 || std::mem::take(&mut written.is_unconfirmed) {
            self.writes_sent += 1;
            let tick = replica.applied.as_ref().map_or(0, |applied| applied.tick);
            let stamp =
                WriteStamp { serial: self.writes_sent, corrections: replica.corrections, tick };
            let mut message = Up::Write { actor: entry.id, stamp }.header();
            write_subset(written.fields, codec.layout().from_owner, &mut message);
            codec.write_delta(
                &*written.snapshot,
                written.fields,
                &Baselines::default(),
                &mut message,
            );
            let bytes = message.to_bytes();
            written.is_unconfirmed = changed != 0 && bytes.len() * 8 <= channel.capacity_bits() / 2;
            if written.is_unconfirmed {
                channel.send_unreliable(bytes);
            } else if bytes.len() <= world.max_client_message_bytes {
                channel.send_reliable(Lane::Main, &bytes);
            } else {
                let reason = format!(
                    "the owner's fields take {} bytes and the limit is {}",
                    bytes.len(),
                    world.max_client_message_bytes
                );
                refused
                    .push((changed.trailing_zeros().min(written.fields.ilog2()) as usize, reason));
            }
        }
        world.report_unsendable(slot, refused);
        written.is_unconfirmed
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
        // The server has ignored what was written meanwhile, to these fields and to the others.
        written.fields &= !fields;
        written.is_unconfirmed = written.fields != 0;
        let id = entry.id;
        self.rewritten.push(id);
        world.mark(slot);
        world.notify(id, old_values);
        Ok(())
    }
}
