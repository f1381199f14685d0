//! What is known of one client's level actors: mostly what it has said of those that it has placed.

use foldhash::HashMap;

use super::HandleSet;
use super::unloaded::Unloaded;
use crate::replication::sender::sources::Loaded;
use crate::replication::{Identity, Placement};
use crate::schema::{AnyId, FieldMask};
use crate::state::Row;

/// For what is known of actors that the server has yet to place, or has unloaded.
const MAX_EARLY_BYTES: usize = 1 << 20;
/// What an entry without a placement counts for.
const TRACE_BYTES: usize = 64;

fn early_bytes(entry: &Option<Placement>) -> usize {
    entry.as_ref().map_or(TRACE_BYTES, Placement::size_bytes)
}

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
    /// Were that noted for all, other clients' bytes would show it. It also has those that earlier stays
    /// may have changed, since the server may place the actor anew.
    differed: HashMap<AnyId, FieldMask>,
    /// For actors that the server lacks. `None` only accounts for the entries in the two tables above.
    early: HashMap<AnyId, Option<Placement>>,
    early_bytes: usize,
    /// An early one found no room, so any that is not verified may never be.
    has_overflowed: bool,
    /// What it was sent of an unloaded actor found no room, so a digest no longer says what it has.
    has_lost_track: bool,
    unloaded: Unloaded,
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

    pub(crate) fn has_lost_track(&self) -> bool {
        self.has_lost_track
    }

    pub(crate) fn unloaded(&self) -> &Unloaded {
        &self.unloaded
    }

    pub(crate) fn unloaded_mut(&mut self) -> &mut Unloaded {
        &mut self.unloaded
    }

    pub(crate) fn is_verified(&self, id: AnyId, loaded: &Loaded) -> bool {
        id.level_epoch() == self.epoch && self.verified.contains(loaded.index())
    }

    pub(crate) fn note_verified(&mut self, loaded: &Loaded) {
        self.verified.insert(loaded.index());
    }

    /// Says whether it was verified.
    pub(crate) fn unverify(&mut self, loaded: &Loaded) -> bool {
        self.verified.remove(loaded.index())
    }

    /// For an actor of which the client has nothing any more.
    pub(crate) fn forget(&mut self, id: AnyId) {
        self.distrusted.remove(&id);
        self.forget_stays(id);
        self.take_early(id);
    }

    /// For an actor of which the client keeps nothing that it has been sent.
    pub(crate) fn forget_stays(&mut self, id: AnyId) {
        self.differed.remove(&id);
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
        loaded.differed() | self.differed(id) | self.distrusted(id)
    }

    /// Those of them that are noted for this client alone, and that it has loaded as the server has.
    pub(crate) fn differed(&self, id: AnyId) -> FieldMask {
        self.differed.get(&id).copied().unwrap_or(0)
    }

    pub(crate) fn has_early(&self) -> bool {
        !self.early.is_empty()
    }

    pub(crate) fn keep_early(&mut self, id: AnyId, placement: Placement) {
        self.try_to_keep(id, Some(placement));
    }

    /// Says whether there was room.
    fn try_to_keep(&mut self, id: AnyId, entry: Option<Placement>) -> bool {
        if self.early_bytes + early_bytes(&entry) > MAX_EARLY_BYTES {
            self.has_overflowed = true;
            return false;
        }
        self.early_bytes += early_bytes(&entry);
        if let Some(repeated) = self.early.insert(id, entry) {
            self.early_bytes -= early_bytes(&repeated);
        }
        true
    }

    /// Keeps what the client has of an actor that the server has unloaded, for when it is placed again.
    /// A `verified` placement stands for the client's own in all but the distrusted fields.
    pub(crate) fn shelve(&mut self, id: AnyId, verified: Option<Placement>) {
        let is_verified = verified.is_some();
        let has_traces = self.differed.contains_key(&id) || self.distrusted.contains_key(&id);
        let is_needed = is_verified || has_traces && !self.early.contains_key(&id);
        if is_needed && !self.try_to_keep(id, verified) {
            self.has_lost_track |= !is_verified;
            self.forget(id);
        }
    }

    pub(crate) fn take_early(&mut self, id: AnyId) -> Option<Placement> {
        let entry = self.early.remove(&id)?;
        self.early_bytes -= early_bytes(&entry);
        entry
    }
}
