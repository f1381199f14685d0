//! Level actors as the game placed them, and the oversized fields that wait to build on those.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::copies::{Copies, CopyKey};
use crate::replication::{Catalogue, Identity, Subject};
use crate::schema::AnyId;
use crate::state::Row;
use crate::wire::Malformed;

#[derive(Default)]
pub(super) struct PlacedRows {
    /// By id, each with its type. They are those on which the server builds, as far as its answers have come.
    rows: HashMap<AnyId, (usize, Row)>,
    /// For each unloading that the server has yet to answer, what the game placed after it.
    unanswered: HashMap<AnyId, VecDeque<Option<(usize, Row)>>>,
    /// Copies whose oversized fields wait for a row, with the bytes that wait.
    waiting: BTreeMap<CopyKey, usize>,
    /// The sum of those bytes, which each packet checks.
    waiting_bytes: usize,
}

impl PlacedRows {
    pub(super) fn get(&self, Identity { id, kind }: Identity) -> Option<&Row> {
        self.rows.get(&id).filter(|(own, _)| *own == kind).map(|(_, row)| row)
    }

    /// Whether the server has yet to answer an unloading of the actor.
    #[inline]
    pub(super) fn is_unloading(&self, id: AnyId) -> bool {
        !self.unanswered.is_empty() && self.unanswered.contains_key(&id)
    }

    /// The row stays until [`Self::answer`], since fields that build on it may be on their way.
    pub(super) fn await_answer(&mut self, id: AnyId) {
        self.unanswered.entry(id).or_default().push_back(None);
    }

    /// Moves on to what the game placed after its oldest unloading, and says whether there was one.
    pub(super) fn answer(&mut self, id: AnyId) -> bool {
        let Some(later) = self.unanswered.get_mut(&id) else { return false };
        match later.pop_front().flatten() {
            Some(placed) => self.rows.insert(id, placed),
            None => self.rows.remove(&id),
        };
        if later.is_empty() {
            self.unanswered.remove(&id);
        }
        true
    }

    pub(super) fn remove(&mut self, id: AnyId) {
        self.rows.remove(&id);
        self.unanswered.remove(&id);
    }

    pub(super) fn waiting_bytes(&self) -> usize {
        self.waiting_bytes
    }

    pub(super) fn is_any_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Keeps a row, and decodes the oversized fields that waited for it.
    pub(super) fn insert(
        &mut self,
        game: &impl Catalogue,
        copies: &mut Copies,
        (identity, row): (Identity, Row),
    ) -> Result<(), Malformed> {
        if let Some(next) = self.unanswered.get_mut(&identity.id).and_then(VecDeque::back_mut) {
            *next = Some((identity.kind, row));
            return Ok(());
        }
        self.rows.insert(identity.id, (identity.kind, row));
        if game.part_type(identity.kind).codec.shared_fields() == 0 {
            return Ok(());
        }
        let waiting: Vec<_> = self.waiting.keys().copied().collect();
        waiting.into_iter().try_for_each(|key| self.decode(game, copies, key))
    }

    /// Decodes those of a copy's oversized fields that need wait no longer.
    pub(super) fn decode(
        &mut self,
        game: &impl Catalogue,
        copies: &mut Copies,
        key: CopyKey,
    ) -> Result<(), Malformed> {
        let Some(kind) = copies[key].oversized_kind() else { return Ok(()) };
        // They may come before the update that names their object.
        let actor = copies[key].identity().map_or(AnyId::NOBODY, |identity| identity.id);
        let subject = Subject {
            diagnostics: game.diagnostics(),
            part: game.part_type(kind),
            actor,
            client: None,
        };
        let fields = copies[key].oversized_mut(kind)?;
        let left_out = fields.decode(subject, |id| self.get(Identity { id, kind }))?;
        let bytes = fields.undecoded_bytes();
        let before = match bytes {
            0 => self.waiting.remove(&key),
            _ => self.waiting.insert(key, bytes),
        };
        self.waiting_bytes = self.waiting_bytes + bytes - before.unwrap_or(0);
        for values in left_out {
            copies[key].keep_left_out(values);
        }
        copies.freshen(key);
        Ok(())
    }

    /// Forgets the rows that are not of the level `epoch`.
    pub(super) fn follow_level(&mut self, epoch: u32) {
        self.rows.retain(|id, _| id.level_epoch() == epoch);
        self.unanswered.retain(|id, _| id.level_epoch() == epoch);
    }

    pub(super) fn forget_copy(&mut self, key: CopyKey) {
        self.waiting_bytes -= self.waiting.remove(&key).unwrap_or(0);
    }
}
