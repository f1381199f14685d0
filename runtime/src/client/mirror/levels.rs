//! Tells the server how a client has placed its level actors.

use std::collections::{BTreeSet, VecDeque};

use super::Parts;

use crate::channel::{Channel, Lane};
use crate::replication::{Identity, Placed, Placement, Up};
use crate::schema::AnyId;
use crate::wire::Malformed;
use crate::world::World;

/// A message ends with the entry that takes it past this, and so stays below any limit on size.
const FULL_BITS: usize = 400 * 8;
/// In seconds: how long digests may hold up a reliable call, which shares their stream.
const MAX_DELAY: f32 = 0.25;

#[derive(Default)]
pub(super) struct Levels {
    /// Level actors whose arrival is still to be notified, and those that the server has not been told of.
    unnotified: Vec<AnyId>,
    unreported: VecDeque<(AnyId, Placement)>,
    /// Those that have gone out of range, and so may differ from how they were placed without a copy.
    rested: BTreeSet<AnyId>,
    has_changed: bool,
}

/// Takes note of the actors that the game has placed since the last call.
pub(super) fn adopt_placed(parts: &mut Parts, world: &mut World) -> Result<(), Malformed> {
    for Placed { id, row, .. } in world.level_mut().take_newly_placed() {
        let Some(slot) = world.find(id) else { continue };
        let (kind, codec) = (world.entry(slot).kind, world.codec(slot));
        parts.references.update(codec, id, &row, codec.descriptor().notified);
        parts.levels.unnotified.push(id);
        parts.levels.unreported.push_back((id, Placement::new(kind, codec, &row)));
        parts.receiver.note_placed(world, Identity { kind, id }, row)?;
    }
    Ok(())
}

impl Levels {
    /// Sends nothing until the client is admitted, because the server would refuse it.
    pub(super) fn send_placements(&mut self, world: &World, channel: &mut Channel) {
        if self.unreported.is_empty() {
            return;
        }
        let epoch = world.level().epoch();
        while self.unreported.pop_front_if(|(id, _)| id.level_epoch() != epoch).is_some() {}
        let max_backlog_bytes = (channel.stats().send_limit as f32 * MAX_DELAY) as usize;
        while world.client().id().is_some()
            && !self.unreported.is_empty()
            && channel.backlog_bytes(Lane::Main) <= max_backlog_bytes
        {
            let (mut message, mut previous) = (Up::Placed { epoch }.header(), 0);
            while let Some((id, placement)) =
                self.unreported.pop_front_if(|_| message.len_bits() < FULL_BITS)
            {
                placement.write(
                    id.level_key(),
                    previous,
                    world.schema().kinds().len(),
                    &mut message,
                );
                previous = id.level_key();
            }
            channel.send_reliable(Lane::Main, &message.to_bytes());
        }
    }

    pub(super) fn has_unreported(&self) -> bool {
        !self.unreported.is_empty()
    }

    pub(super) fn has_unnotified(&self) -> bool {
        !self.unnotified.is_empty()
    }

    pub(super) fn take_unnotified(&mut self) -> Vec<AnyId> {
        std::mem::take(&mut self.unnotified)
    }

    pub(super) fn discard_unreported(&mut self) {
        self.unreported.clear();
    }

    pub(super) fn note_rested(&mut self, id: AnyId) {
        self.rested.insert(id);
    }

    pub(super) fn rested(&self) -> impl Iterator<Item = AnyId> {
        self.rested.iter().copied()
    }

    pub(super) fn note_change(&mut self) {
        self.rested.clear();
        self.has_changed = true;
    }

    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }
}
