//! The states that later updates may build on.

use std::collections::VecDeque;

use super::Key;
use crate::replication::update::{Cursor, Identity, Known, Version, read_update};
use crate::wire::{BitReader, Malformed};
use crate::world::World;

/// Twice what an honest server can make a client keep.
const MAX_VERSIONS: usize = 512;

/// Where an update stands among the packets.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// `None` for a parcel, which the server sends only when nothing else is in flight.
    pub(super) sequence: Option<u64>,
    /// The server knew the fate of every packet up to this one.
    pub(super) resolved: u64,
    /// No update to come will have less resolved than this.
    pub(super) horizon: u64,
    pub(super) tick: u64,
}

#[derive(Default)]
pub(super) struct History {
    identity: Option<Identity>,
    /// With the packet of each, in order.
    versions: VecDeque<(u64, Version)>,
}

impl History {
    /// Decodes an update. Its baselines are not named: they are the two newest states in packets
    /// that the server knew to have arrived.
    pub(super) fn read(
        &mut self,
        world: &World,
        arrival: Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(Identity, Version), Malformed> {
        let mut bases =
            self.versions.iter().rev().filter(|(sequence, _)| *sequence <= arrival.resolved);
        let mut next_base = || bases.next().map(|(_, version)| version.state());
        let known = Known { base: next_base(), older: next_base(), tick_rate: world.tick_rate };
        let identity = match self.identity.filter(|_| known.base.is_some()) {
            Some(identity) => identity,
            None => cursor.read_identity(world.schema.kinds().len(), reader)?,
        };
        if *self.identity.get_or_insert(identity) != identity {
            return Err(Malformed("one handle names two actors"));
        }
        let version =
            read_update(&world.schema.kinds()[identity.kind], arrival.tick, &known, reader)?;

        let sequence =
            arrival.sequence.unwrap_or(self.versions.back().map_or(0, |(last, _)| *last));
        let place = self
            .versions
            .iter()
            .rposition(|(other, _)| *other <= sequence)
            .map_or(0, |before| before + 1);
        self.versions.insert(place, (sequence, version.clone()));
        while self.versions.get(2).is_some_and(|(sequence, _)| *sequence <= arrival.horizon) {
            self.versions.pop_front();
        }
        if self.versions.len() > MAX_VERSIONS {
            return Err(Malformed("an actor has too many unacknowledged updates"));
        }
        Ok((identity, version))
    }
}

/// One handle through its successive actors.
#[derive(Default)]
pub(super) struct Thread {
    pub(super) replica: Option<Key>,
    pub(super) history: History,
    /// Whatever is from before this tick is about the handle's previous actor.
    pub(super) closed_in: u64,
    /// Its late updates must still be decoded, to get at the rest of their packets.
    pub(super) previous: History,
}
