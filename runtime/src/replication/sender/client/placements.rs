//! What is known of one client's level actors: mostly what it has said of those that it has placed.

use foldhash::HashMap;

use super::HandleSet;
use crate::replication::sender::sources::Loaded;
use crate::replication::{Identity, Placement};
use crate::schema::{AnyId, FieldMask};
use crate::state::Row;

/// For placements of actors that the server has yet to place.
const MAX_EARLY_BYTES: usize = 1 << 20;

/// The state that a level actor's close carried.
pub(crate) struct LastState {
    pub(crate) identity: Identity,
    pub(crate) row: Row,
    pub(crate) fields: FieldMask,
    pub(crate) base: Option<AnyId>,
}

#[derive(Default)]
pub(crate) struct Placements {
    epoch: u32,
    /// The client loads no level, so it shares nothing with the server.
    is_absent: bool,
    /// By [`Loaded::index`], those that have been compared.
    verified: HandleSet,
    /// The fields that are sent whether or not they have changed.
    distrusted: HashMap<AnyId, FieldMask>,
    /// Those that have differed in a capture for this client alone, or that it may write as the owner.
    /// Were that noted for all, other clients' bytes would show it.
    differed: HashMap<AnyId, FieldMask>,
    early: HashMap<AnyId, Placement>,
    early_bytes: usize,
    /// An early one found no room, so any that is not verified may never be.
    has_overflowed: bool,
    /// For an observer's key frames.
    last_states: Vec<LastState>,
}

impl Placements {
    pub(crate) fn new(epoch: u32, is_absent: bool) -> Self {
        Self { epoch, is_absent, ..Self::default() }
    }

    pub(crate) fn epoch(&self) -> u32 {
        self.epoch
    }

    pub(crate) fn is_absent(&self) -> bool {
        self.is_absent
    }

    pub(crate) fn note_last_state(&mut self, state: LastState) {
        self.last_states.push(state);
    }

    pub(crate) fn take_last_states(&mut self) -> Vec<LastState> {
        std::mem::take(&mut self.last_states)
    }

    /// Comes after the last updates about the old level's actors.
    #[inline]
    pub(crate) fn follow_level(&mut self, epoch: u32) {
        if epoch != self.epoch {
            let [distrusted, differed] = [&mut self.distrusted, &mut self.differed]
                .map(|fields| fields.extract_if(|id, _| id.level_epoch() == epoch).collect());
            let last_states = self.take_last_states();
            *self = Self { distrusted, differed, last_states, ..Self::new(epoch, self.is_absent) };
        }
    }

    pub(crate) fn has_overflowed(&self) -> bool {
        self.has_overflowed
    }

    pub(crate) fn is_verified(&self, id: AnyId, loaded: &Loaded) -> bool {
        id.level_epoch() == self.epoch && self.verified.contains(loaded.index())
    }

    pub(crate) fn note_verified(&mut self, loaded: &Loaded) {
        self.verified.insert(loaded.index());
    }

    /// The fields that the client may have loaded otherwise than the server.
    pub(crate) fn distrusted(&self, id: AnyId) -> FieldMask {
        if self.is_absent { FieldMask::MAX } else { self.distrusted.get(&id).copied().unwrap_or(0) }
    }

    pub(crate) fn distrust(&mut self, id: AnyId, fields: FieldMask) {
        *self.distrusted.entry(id).or_default() |= fields;
    }

    pub(crate) fn note_differing(&mut self, id: AnyId, fields: FieldMask) {
        if fields != 0 {
            *self.differed.entry(id).or_default() |= fields;
        }
    }

    /// The fields that the client cannot have from its own `place`.
    pub(crate) fn unshared(&self, id: AnyId, loaded: &Loaded) -> FieldMask {
        loaded.differed() | self.differed.get(&id).copied().unwrap_or(0) | self.distrusted(id)
    }

    pub(crate) fn has_early(&self) -> bool {
        !self.early.is_empty()
    }

    pub(crate) fn keep_early(&mut self, id: AnyId, placement: Placement) {
        if self.early_bytes + placement.size_bytes() > MAX_EARLY_BYTES {
            self.has_overflowed = true;
            return;
        }
        self.early_bytes += placement.size_bytes();
        if let Some(repeated) = self.early.insert(id, placement) {
            self.early_bytes -= repeated.size_bytes();
        }
    }

    pub(crate) fn take_early(&mut self, id: AnyId) -> Option<Placement> {
        let placement = self.early.remove(&id)?;
        self.early_bytes -= placement.size_bytes();
        Some(placement)
    }
}
