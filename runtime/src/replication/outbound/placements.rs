//! Which fields of a level actor a client must be sent: those that have differed from how the server
//! loaded it, and those that the client loaded otherwise.

use foldhash::HashMap;

use super::sets::HandleSet;
use super::{Publisher, Shared, Subscriber};
use crate::replication::placement::Placement;
use crate::schema::Links;
use crate::schema::{AnyId, ClientId, FieldMask};
use crate::state::Row;
use crate::state::StructCodec;
use crate::wire::{BitReader, Malformed};
use crate::world::{Placed, Slot, World};

/// For one client's placements of actors that the server has yet to place.
const MAX_EARLY_BYTES: usize = 1 << 20;

/// A level actor as the server placed it.
pub(super) struct Loaded {
    snapshot: Row,
    placement: Placement,
    /// How many were placed before it in its level.
    index: u32,
    differed: FieldMask,
}

impl Loaded {
    pub(super) fn snapshot(&self) -> &Row {
        &self.snapshot
    }

    pub(super) fn note_capture(
        &mut self,
        codec: &StructCodec,
        snapshot: &Row,
        fields: FieldMask,
        links: &Links,
    ) {
        self.differed |= codec.diff(snapshot, &self.snapshot, fields);
        // A client that stops being told of an attached actor turns its offset into a place.
        if links.base.is_some() {
            self.differed |= codec.descriptor().location;
        }
    }
}

/// What one client has said of the level actors of one level.
#[derive(Default)]
pub(super) struct Placements {
    epoch: u32,
    /// By [`Loaded::index`], those that have been compared.
    verified: HandleSet,
    /// The fields that are sent whether or not they have changed.
    distrusted: HashMap<AnyId, FieldMask>,
    early: HashMap<AnyId, Placement>,
    early_bytes: usize,
    /// An early one found no room, so any that is not verified may never be.
    has_overflowed: bool,
}

impl Placements {
    pub(super) fn new(epoch: u32) -> Self {
        Self { epoch, ..Self::default() }
    }

    /// Comes after the last updates about the old level's actors.
    pub(super) fn follow_level(&mut self, epoch: u32) {
        if epoch != self.epoch {
            let is_current = |id: &AnyId| id.level_epoch() == epoch;
            let distrusted = self.distrusted.extract_if(|id, _| is_current(id)).collect();
            *self = Self { distrusted, ..Self::new(epoch) };
        }
    }

    pub(super) fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub(super) fn is_verified(&self, id: AnyId, loaded: &Loaded) -> bool {
        id.level_epoch() == self.epoch && self.verified.contains(loaded.index)
    }

    fn keep_early(&mut self, id: AnyId, placement: Placement) {
        self.early_bytes += placement.size_bytes();
        if self.early_bytes > MAX_EARLY_BYTES {
            self.early_bytes -= placement.size_bytes();
            self.has_overflowed = true;
        } else if let Some(repeated) = self.early.insert(id, placement) {
            self.early_bytes -= repeated.size_bytes();
        }
    }

    fn take_early(&mut self, id: AnyId) -> Option<Placement> {
        let placement = self.early.remove(&id)?;
        self.early_bytes -= placement.size_bytes();
        Some(placement)
    }
}

impl Subscriber {
    /// The fields of a level actor that this client cannot have from its own `place`. A replay may
    /// be played with any level's file, so the observer gets them all.
    #[inline]
    pub(super) fn unshared_fields(&self, id: AnyId, loaded: &Loaded) -> FieldMask {
        match self.client {
            ClientId::OBSERVER => FieldMask::MAX,
            _ => loaded.differed | self.placements.distrusted.get(&id).copied().unwrap_or_default(),
        }
    }

    fn distrust(&mut self, world: &World, slot: Slot, fields: FieldMask) {
        let entry = &world.entries[slot];
        *self.placements.distrusted.entry(entry.id).or_default() |= fields;
        let Some(handle) = entry.watchers.handle_of(self.seat) else { return };
        self.unassessed.insert(handle);
        if self.records.unsent.contains(handle) {
            return;
        }
        // The first update has gone without these, and later ones leave them out.
        let (layout, extras) = (world.codec(slot).descriptor(), self.records.extras_mut(handle));
        extras.late_initial = (extras.late_initial.0 | fields & layout.conditional, world.tick);
        if entry.client == Some(self.client) && fields & layout.from_owner != 0 {
            extras.to_correct |= fields & layout.from_owner;
            self.uncorrected.insert(handle);
        }
    }

    /// Has a level actor sent whole if the client's word on it cannot be waited for.
    pub(super) fn distrust_unverified(&mut self, world: &World, shared: &Shared, slot: Slot) {
        let id = world.entries[slot].id;
        if shared.sources[slot]
            .loaded()
            .is_some_and(|loaded| !self.placements.is_verified(id, loaded))
        {
            self.distrust(world, slot, FieldMask::MAX);
        }
    }

    fn verify(&mut self, world: &World, slot: Slot, loaded: &Loaded, theirs: &Placement) {
        self.placements.verified.insert(loaded.index);
        let mismatch = loaded.placement.mismatch(theirs, world.codec(slot).descriptor());
        if mismatch != 0 {
            self.distrust(world, slot, mismatch);
        }
    }

    pub(super) fn take_placements(
        &mut self,
        world: &World,
        shared: &Shared,
        epoch: u32,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        if epoch != self.placements.epoch || epoch != world.level.epoch {
            return Ok(());
        }
        let mut previous = 0;
        while let Some((key, theirs)) = Placement::read(previous, &world.schema, &mut reader)? {
            previous = key;
            let id = AnyId::placed(epoch, key);
            // One that was placed since the last send has no source yet.
            let slot = world.find(id);
            match slot.and_then(|slot| Some((slot, shared.sources.get(slot)?.loaded()?))) {
                Some((slot, loaded)) => self.verify(world, slot, loaded, &theirs),
                None if world.is_level_actor_gone(id) => {}
                None => self.placements.keep_early(id, theirs),
            }
        }
        Ok(())
    }
}

impl Publisher {
    /// Notes how the actors were loaded that the server has placed since the last send.
    pub(super) fn adopt_placed(&mut self, world: &mut World) {
        let placed = std::mem::take(&mut world.level.newly_placed);
        let is_ahead = |subscriber: &&mut Subscriber| !subscriber.placements.early.is_empty();
        let mut ahead: Vec<_> = self.subscribers.iter_mut().filter(is_ahead).collect();
        for Placed { id, slot, index, snapshot } in placed {
            let codec = world.codec(slot);
            let placement = Placement::new(world.entries[slot].kind, codec, &snapshot);
            // A client resets only what it was sent.
            let differed = codec.diff(&snapshot, codec.default_row(), codec.descriptor().reset);
            let loaded = Loaded { snapshot, placement, index, differed };
            for subscriber in &mut ahead {
                if let Some(theirs) = subscriber.placements.take_early(id) {
                    subscriber.verify(world, slot, &loaded, &theirs);
                }
            }
            self.shared.sources[slot].rare.get_or_insert_default().loaded = Some(loaded);
        }
    }
}
