//! Level actors on a client: telling the server how they were placed, and what becomes of one
//! when the server stops updating it.

use super::Mirror;
use super::replica::Applied;
use crate::channel::{Channel, Lane};
use crate::replication::Up;
use crate::replication::placement::Placement;
use crate::schema::Links;
use crate::schema::bit;
use crate::wire::Malformed;
use crate::world::{Event, Placed, Slot, World};

/// A message ends with the entry that takes it past this, and so stays below any limit on size.
const FULL_BITS: usize = 400 * 8;

/// In seconds: how long digests may hold up a reliable call, which shares their stream.
const MAX_DELAY: f32 = 0.25;

impl Mirror {
    /// Takes note of the actors that the game has placed since the last call.
    pub(super) fn adopt_placed(&mut self, world: &mut World) {
        for Placed { id, snapshot, .. } in std::mem::take(&mut world.level.newly_placed) {
            let Some(slot) = world.find(id) else { continue };
            let (kind, codec) = (world.entries[slot].kind, world.codec(slot));
            self.references.update(codec, id, &snapshot, codec.descriptor().notified);
            self.newly_placed.push(id);
            if !world.is_playback {
                self.unreported.push_back((id, Placement::new(kind, codec, &snapshot)));
            }
        }
    }

    /// The server takes nothing of the kind from a client that it has not admitted.
    pub(crate) fn send_placements(&mut self, world: &mut World, channel: &mut Channel) {
        self.adopt_placed(world);
        if self.unreported.is_empty() {
            return;
        }
        let epoch = world.level.epoch;
        while self.unreported.pop_front_if(|(id, _)| id.level_epoch() != epoch).is_some() {}
        let max_backlog_bytes = (channel.stats().send_limit as f32 * MAX_DELAY) as usize;
        while world.client.is_some()
            && !self.unreported.is_empty()
            && channel.backlog_bytes(Lane::Main) <= max_backlog_bytes
        {
            let (mut message, mut previous) = (Up::Placed { epoch }.header(), 0);
            while let Some((id, placement)) =
                self.unreported.pop_front_if(|_| message.len_bits() < FULL_BITS)
            {
                placement.write(id.level_key(), previous, &world.schema, &mut message);
                previous = id.level_key();
            }
            channel.send_reliable(Lane::Main, &message.to_bytes());
        }
    }

    pub(super) fn change_level(&mut self, world: &mut World, epoch: u32, name: String) {
        self.references.forget_level();
        self.level_has_changed = true;
        world.change_level(epoch, name);
    }

    /// Leaves a level actor that is no longer relevant where it is, without what the client may only
    /// have while it is being told: its links, its owner and its `reset` fields.
    pub(super) fn let_rest(
        &mut self,
        world: &mut World,
        slot: Slot,
        applied: &Applied,
    ) -> Result<(), Malformed> {
        let (kind, role) = (world.shared_kind(slot), world.resting_role(slot));
        let (codec, entry) = (&kind.codec, &mut world.entries[slot]);
        let (id, was_owned) = (entry.id, entry.client.take().is_some());
        entry.role = role;
        // The server may not have taken the last of what the owner did.
        let steered = if was_owned { kind.steered() } else { 0 };
        let reset = applied.frame.view.fields & codec.descriptor().reset;
        let mut resting = applied.snapshot.clone();
        codec.copy(codec.default_row(), &mut resting, reset);
        let changed = codec.changed(entry.at_rest(), &resting) & (steered | reset);
        let mut old_values = codec.apply(&resting, entry.at_rest_mut(), changed)?;
        old_values.retain(|(field, _)| reset & bit(*field) != 0);
        self.references.update(codec, id, &resting, changed & kind.notified);

        if was_owned {
            world.link_base(slot, applied.frame.links.base);
        }
        world.detach_in_place(slot);
        world.entries[slot].links = Links::default();
        world.mark(slot);
        world.forget_view(slot);
        world.revise_view(slot);
        world.batch(|world| {
            world.notify(id, old_values);
            if was_owned {
                world.run_hooks(slot, Event::OwnerChanged);
            }
        });
        Ok(())
    }
}
