//! What a recording needs of a client besides its packets.

use super::destination::WorldDestination;
use super::{Mirror, holder};
use crate::channel::Messages;
use crate::recording::Known;
use crate::replication::{Down, Identity, KeyFrame, MAX_TICK};
use crate::state::Delta;
use crate::wire::{BitReader, BitWriter, Malformed};
use crate::world::World;

impl Mirror {
    /// The actors that `messages` refer to, and that the packets so far do not tell of.
    pub(crate) fn known_in(&self, world: &World, messages: &Messages) -> Vec<Known> {
        let (receiver, mut known) = (&self.parts.receiver, Vec::new());
        for message in messages.bulk.iter().chain(&messages.unreliable) {
            // Its tick does not matter here, but must be in range.
            match Down::read(&mut (MAX_TICK / 2), &mut BitReader::new(message)) {
                Ok(Down::UnreliableCall { actor: id, .. })
                    if holder(receiver, world, id).is_none() =>
                {
                    let Some(slot) = world.find(id) else { continue };
                    let identity = Identity { id, kind: world.entry(slot).kind };
                    if identity.kind < world.schema().kinds().len() {
                        known.push(Known { identity, placed: Vec::new() });
                    }
                }
                Ok(Down::OversizedFields { kind, placed: Some(id), .. }) => {
                    let identity = Identity { id, kind };
                    let Some(row) = receiver.placed(identity) else { continue };
                    let (codec, mut bits) =
                        (&world.schema().kinds()[kind].codec, BitWriter::default());
                    Delta::from_default(codec).write_whole(
                        row.into(),
                        codec.descriptor().all,
                        &mut bits,
                    );
                    known.push(Known { identity, placed: bits.to_bytes() });
                }
                _ => {}
            }
        }
        known
    }

    /// `None` if this is no moment for one. No packet to come builds on less than `horizon`.
    pub(crate) fn key_frame(&self, world: &World, horizon: u64) -> Option<KeyFrame> {
        let (receiver, client) = (&self.parts.receiver, world.client().id()?);
        let mut writer = receiver.key_frame(world, world.diagnostics().server_tick, horizon)?;
        for id in self.parts.levels.rested().filter(|id| holder(receiver, world, *id).is_none()) {
            let Some(slot) = world.find(id) else { continue };
            let (entry, codec) = (world.entry(slot), world.codec(slot));
            let row = codec.row_of(&world.fields(slot), codec.descriptor().all);
            // A `reset` field that still has its loaded value is left out, or it would be reset.
            let fields = codec.descriptor().all & !codec.resettable(&row);
            writer.resting(Identity { id, kind: entry.kind }, &row, fields);
        }
        let welcome = Down::Welcome {
            client,
            tick_rate: world.tick_rate(),
            send_interval: self.send_interval as u32,
            epoch: world.level().epoch(),
            level: world.level().name().to_owned(),
            max_message_bytes: world.max_client_message_bytes(),
        };
        Some(writer.finish(std::iter::once(welcome).chain(world.standing_messages())))
    }

    pub(crate) fn restore(&mut self, world: &mut World, state: &[u8]) -> Result<(), Malformed> {
        let mut destination = WorldDestination::new(world, &mut self.parts.rewritten);
        self.parts.receiver.restore(&mut destination, state)
    }
}
