//! One stay of one of the server's objects on this client.

use super::Received;
use super::oversized::{Arrived, OversizedFields, drop_fields};
use super::owner_fields::{OwnerFields, Restored};
use crate::interest::{Handle, Slot};
use crate::replication::message::{Ending, Need};
use crate::replication::update::State;
use crate::replication::{Header, Identity, Timing};
use crate::schema::{FieldMask, FieldStamps};
use crate::state::{Row, RowCodec};
use crate::wire::Malformed;

/// What has been written into the game's object.
#[derive(Clone)]
pub(crate) struct Applied {
    /// The server's last word on each field, which the client's own writes do not disturb.
    pub(crate) row: Row,
    /// Zero until the first state.
    pub(crate) tick: u64,
    pub(crate) slot: Slot,
    pub(crate) timing: Timing,
    pub(crate) last_move: u64,
    pub(crate) header: Header,
    /// The conditional and oversized fields that the client has not been told since it lost the object.
    pub(crate) untold: FieldMask,
}

impl Applied {
    /// For a state that was written directly, and so has the same header.
    pub(super) fn catch_up(&mut self, codec: &RowCodec, state: State, timing: Timing) {
        codec.copy(state.snapshot.row, &mut self.row, state.visibility.carried());
        (self.tick, self.timing) = (state.tick, timing);
    }
}

enum Life {
    /// The game does not have it yet.
    Unborn,
    Live(Applied),
    /// The game will never have it: the object left and came back and its second stay arrived first,
    /// or the game has already ended it.
    Superseded,
    /// The same for a stay of a level actor that the game has since unloaded. Its calls are dropped.
    Abandoned,
}

/// What bringing a copy up to its newest state has changed.
pub(crate) struct StateChange {
    pub(crate) old: Header,
    pub(crate) is_first: bool,
    /// A state without ownership has come since the client was last the owner, even if it was skipped.
    pub(crate) was_lost: bool,
    pub(crate) fields: FieldMask,
    /// Those in which the server's word now replaces the client's own writes, changed or not: what a
    /// former owner is told for the first time, and what a new owner starts from.
    pub(crate) retold: FieldMask,
}

pub(super) struct ObjectCopy {
    life: Life,
    identity: Option<Identity>,
    /// While updates can come for it.
    handle: Option<Handle>,
    /// The newest state, until it has been applied.
    newest: Option<Box<Received>>,
    /// Fields that the newest state lacks, of earlier ones that were not applied: the game lacked the
    /// object, or they came in one update. The server takes them for delivered, and sends `initial`
    /// ones only once.
    leftovers: Vec<Arrived>,
    oversized: Option<Box<OversizedFields>>,
    /// Known as soon as the message comes, and acted on in its turn.
    ending: Option<Ending>,
    /// The fields that have come in this stay's states, or have been left out of its later messages.
    own_fields: FieldMask,
    /// The ticks of the values that it has from earlier stays.
    inherited: FieldStamps,
    /// A call or a correction has come for it.
    is_addressed: bool,
    owner_fields: OwnerFields,
    /// The latest tick in which changes that have come for it were sent together with others.
    together: u64,
}

impl ObjectCopy {
    pub(super) fn new(handle: Handle) -> Self {
        let (life, handle, leftovers) = (Life::Unborn, Some(handle), Vec::new());
        Self {
            life,
            identity: None,
            handle,
            newest: None,
            leftovers,
            oversized: None,
            ending: None,
            own_fields: 0,
            inherited: FieldStamps::default(),
            is_addressed: false,
            owner_fields: OwnerFields::default(),
            together: 0,
        }
    }

    pub(super) fn identity(&self) -> Option<Identity> {
        self.identity
    }

    pub(super) fn handle(&self) -> Option<Handle> {
        self.handle
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.ending
    }

    pub(super) fn close(&mut self, ending: Ending) {
        (self.ending, self.handle) = (Some(ending), None);
    }

    #[inline]
    pub(super) fn together(&self) -> u64 {
        self.together
    }

    pub(super) fn note_together(&mut self, tick: u64) {
        self.together = self.together.max(tick);
    }

    /// Whether all has come that the game could get of the object's changes in `tick`.
    pub(super) fn has_arrived(&self, tick: u64, is_placed: bool) -> bool {
        let header = self
            .newest()
            .map(|newest| &newest.header)
            .or(self.applied().map(|applied| &applied.header));
        let has_oversized =
            header.is_some_and(|it| it.visibility.fields & it.visibility.oversized != 0);
        let oversized = self.oversized().and_then(OversizedFields::newest);
        // The game has a level actor from when it places it, and until then those cannot be decoded.
        let is_absent = self.is_unborn() && !is_placed;
        let is_whole = !has_oversized || is_absent || oversized.is_some_and(|it| it.tick >= tick);
        self.ending.is_some()
            || matches!(self.life, Life::Superseded | Life::Abandoned)
            || self.newest_tick() >= tick && is_whole
    }

    pub(super) fn note_addressed(&mut self) {
        self.is_addressed = true;
    }

    /// Whether a message waits for the game to have it, though no more of it will come. It has all that
    /// the message needs, so it can lack only oversized fields that were shown later.
    pub(super) fn is_overdue(&self) -> bool {
        self.is_unborn() && self.is_addressed && self.ending.is_some()
    }

    pub(super) fn newest(&self) -> Option<&Received> {
        self.newest.as_deref()
    }

    pub(super) fn applied(&self) -> Option<&Applied> {
        if let Life::Live(applied) = &self.life { Some(applied) } else { None }
    }

    pub(super) fn applied_mut(&mut self) -> Option<&mut Applied> {
        if let Life::Live(applied) = &mut self.life { Some(applied) } else { None }
    }

    pub(super) fn into_applied(self) -> Option<Applied> {
        if let Life::Live(applied) = self.life { Some(applied) } else { None }
    }

    /// Learns which object it is, or checks that.
    pub(super) fn identify(&mut self, identity: Identity) -> Result<(), Malformed> {
        let is_foreign =
            self.oversized.as_ref().is_some_and(|fields| fields.kind() != identity.kind);
        if *self.identity.get_or_insert(identity) != identity || is_foreign {
            return Err(Malformed("one handle names two actors"));
        }
        Ok(())
    }

    /// Keeps a decoded state, unless a newer one has already come.
    pub(super) fn offer(&mut self, identity: Identity, state: Received) -> Result<(), Malformed> {
        self.identify(identity)?;
        if self.newest_tick() > state.tick {
            return Ok(());
        }
        self.note_together(state.header.links.together);
        if !state.header.visibility.is_owned {
            self.owner_fields.note_unowned(state.tick);
        }
        let fields = state.header.visibility.carried();
        self.own_fields |= fields;
        drop_fields(&mut self.leftovers, fields);
        if let Some(old) = self.newest.replace(Box::new(state)) {
            let old = old.into_carried();
            self.keep_left_out(Arrived { fields: old.fields & !fields, ..old });
        }
        Ok(())
    }

    /// Keeps fields that a later state or message has left out, in case the game has yet to get them.
    pub(super) fn keep_left_out(&mut self, values: Arrived) {
        self.own_fields |= values.fields;
        self.add_leftover(values);
    }

    /// Makes it as if only the newest state had come.
    pub(super) fn forget_older_states(&mut self) {
        self.leftovers.clear();
        self.own_fields = self.newest().map_or(0, |newest| newest.header.visibility.carried());
    }

    fn add_leftover(&mut self, values: Arrived) {
        if values.fields != 0 {
            drop_fields(&mut self.leftovers, values.fields);
            self.leftovers.push(values);
        }
    }

    /// All that has come and that the game has yet to get.
    pub(super) fn unapplied(&self) -> Vec<Arrived> {
        let newest = self.newest().cloned().map(Received::into_carried);
        let oversized = self.oversized().and_then(OversizedFields::newest);
        newest.into_iter().chain(oversized.into_iter().chain(&self.leftovers).cloned()).collect()
    }

    /// Takes those of an earlier stay's values for which it has no later one.
    pub(super) fn inherit(&mut self, mut values: Arrived) {
        let oversized = self.oversized().and_then(OversizedFields::newest);
        let own = self.own_fields | oversized.map_or(0, |it| it.fields);
        values.fields &= !own & !self.inherited.matching(|tick| tick >= values.tick);
        self.inherited.set(values.fields, values.tick);
        self.add_leftover(values);
    }

    pub(super) fn own_fields(&self) -> FieldMask {
        self.own_fields
    }

    pub(super) fn owner_fields(&self) -> &OwnerFields {
        &self.owner_fields
    }

    /// Takes a key frame's word on the `from = owner` fields over that of the baselines before it.
    pub(super) fn restore_owner_fields(&mut self, fields: FieldMask, restored: OwnerFields) {
        drop_fields(&mut self.leftovers, fields);
        self.owner_fields = restored;
    }

    /// For a message that says that they are of the type `kind`.
    pub(super) fn oversized_mut(&mut self, kind: usize) -> Result<&mut OversizedFields, Malformed> {
        let fields = self.oversized.get_or_insert_with(|| Box::new(OversizedFields::new(kind)));
        let is_own =
            fields.kind() == kind && self.identity.is_none_or(|identity| identity.kind == kind);
        if is_own { Ok(fields) } else { Err(Malformed("oversized fields are of the wrong type")) }
    }

    pub(super) fn oversized(&self) -> Option<&OversizedFields> {
        self.oversized.as_deref()
    }

    /// The values that the game has or is to get, whatever later updates leave out.
    pub(super) fn kept_rows(&self) -> impl Iterator<Item = (&Row, FieldMask)> {
        let applied = self.applied().map(|applied| (&applied.row, FieldMask::MAX));
        applied.into_iter().chain(self.leftovers.iter().map(|it| (&it.row, it.fields)))
    }

    pub(super) fn oversized_kind(&self) -> Option<usize> {
        self.oversized.as_ref().map(|fields| fields.kind())
    }

    pub(super) fn newest_tick(&self) -> u64 {
        let applied = self.applied().map_or(0, |applied| applied.tick);
        self.newest.as_ref().map_or(applied, |newest| newest.tick)
    }

    pub(super) fn is_unborn(&self) -> bool {
        matches!(self.life, Life::Unborn)
    }

    /// Whether the newest state's oversized fields have come too.
    pub(super) fn is_whole(&self) -> bool {
        self.newest().is_some_and(|newest| self.has_oversized(&newest.header, newest.tick))
    }

    /// Whether the newest state makes the client the owner of oversized fields that it is to write.
    pub(super) fn is_writer_of_oversized(&self, codec: &RowCodec) -> bool {
        self.newest().is_some_and(|Received { header: Header { visibility, .. }, .. }| {
            visibility.is_owned && visibility.oversized & codec.descriptor().from_owner != 0
        })
    }

    /// Whether the game has it, with fields that have been set apart and have yet to come.
    pub(super) fn awaits_oversized(&self) -> bool {
        self.applied().is_some_and(|applied| !self.has_oversized(&applied.header, applied.tick))
    }

    /// Whether the oversized fields of the state of `tick` have come. One that a later message lacks
    /// has been hidden since, and will not come.
    fn has_oversized(&self, Header { visibility, .. }: &Header, tick: u64) -> bool {
        let awaited = visibility.fields & visibility.oversized;
        let arrived = self.oversized.as_ref().and_then(|fields| fields.newest());
        awaited == 0 || arrived.is_some_and(|it| awaited & !it.fields == 0 || it.tick >= tick)
    }

    pub(super) fn begin(&mut self, slot: Slot, row: Row, header: Header) {
        let timing = Timing::RESTING;
        self.life =
            Life::Live(Applied { row, tick: 0, slot, timing, last_move: 0, header, untold: 0 });
    }

    pub(super) fn supersede(&mut self) {
        self.life = Life::Superseded;
    }

    pub(super) fn abandon(&mut self) {
        self.life = Life::Abandoned;
    }

    pub(super) fn is_abandoned(&self) -> bool {
        matches!(self.life, Life::Abandoned)
    }

    /// Makes it as if the game had yet to get all that has come in this stay.
    pub(super) fn take_back(&mut self) {
        let Life::Live(applied) = std::mem::replace(&mut self.life, Life::Unborn) else { return };
        let Applied { row, tick, timing, last_move, header, .. } = applied;
        let newest = self.newest.get_or_insert_with(|| {
            Box::new(Received { row: row.clone(), header, last_move, tick, timing })
        });
        let carried = newest.header.visibility.carried();
        let later = self.leftovers.iter().fold(carried, |all, it| all | it.fields);
        self.add_leftover(Arrived { row, fields: self.own_fields & !later, tick });
        self.owner_fields = OwnerFields::default();
    }

    /// Whether a message that has this need may be acted on.
    pub(super) fn satisfies(&self, need: Need) -> bool {
        let applied = match &self.life {
            Life::Live(applied) => applied,
            Life::Unborn => return false,
            Life::Superseded | Life::Abandoned => return true,
        };
        // A closing update brings the oversized fields with the others.
        let oversized_tick = match applied.header.visibility.oversized {
            0 => applied.tick,
            _ => self.oversized.as_ref().and_then(|fields| fields.newest()).map_or(0, |it| it.tick),
        };
        // Fields may have been set apart from the very update that the message waits for. After a
        // close no more of them come.
        let is_whole = need.tick == 0
            || self.ending.is_some()
            || self.has_oversized(&applied.header, applied.tick);
        applied.tick >= need.tick && oversized_tick >= need.oversized_tick && is_whole
    }

    /// Updates that were written directly brought `from = owner` fields without a note of their tick.
    fn date_direct_writes(&mut self, codec: &RowCodec) {
        if let Life::Live(Applied { header: Header { visibility, .. }, tick, .. }) = &self.life
            && !visibility.is_owned
        {
            self.owner_fields.renew(visibility.carried() & codec.descriptor().from_owner, *tick);
        }
    }

    /// Merges all that has come into what is applied.
    pub(super) fn advance(&mut self, codec: &RowCodec) -> Option<StateChange> {
        self.date_direct_writes(codec);
        let Life::Live(applied) = &mut self.life else { return None };
        let (newest, is_first, old) = (self.newest.take(), applied.tick == 0, applied.header);
        if let Some(newest) = &newest {
            (applied.header, applied.last_move) = (newest.header, newest.last_move);
            (applied.tick, applied.timing) = (newest.tick, newest.timing);
        }
        let (descriptor, new) = (codec.descriptor(), applied.header.visibility);
        let (mut given, mut changed, mut was_owned) = (0, 0, old.visibility.is_owned);
        let mut write = |row: &Row, fields: FieldMask| {
            let differing = codec.diff(row, &applied.row, fields);
            codec.copy(row, &mut applied.row, differing);
            changed |= differing;
        };
        if let Some(Restored { row, is_owned }) = self.owner_fields.take_restored() {
            write(&row, descriptor.from_owner);
            was_owned = is_owned;
        }
        // While the client owns the object, the server's word on these comes as corrections.
        let was_lost = self.owner_fields.was_lost();
        let stays_owned = was_owned && new.is_owned && !was_lost && !is_first;
        let writable = if stays_owned { 0 } else { descriptor.from_owner };
        let oversized = self.oversized.as_ref().and_then(|fields| fields.newest());
        let kept = !descriptor.reset;
        // A close's state names no oversized fields, and leaves out those that are sent only once.
        let apart = if self.ending.is_some() { FieldMask::MAX } else { new.oversized };
        let leftovers = std::mem::take(&mut self.leftovers);
        // A level actor's loaded value goes too, although the state that showed the field was skipped.
        let skipped = leftovers.iter().chain(oversized.filter(|it| it.tick <= applied.tick));
        let shown = skipped.fold(old.visibility.fields, |all, it| all | it.fields);
        let sources = [
            newest.as_ref().map(|it| (&it.row, new.carried(), it.tick)),
            oversized.map(|it| (&it.row, it.fields & (new.fields | kept) & apart, it.tick)),
            Some((codec.default_row(), shown & !new.fields & descriptor.reset, 0)),
        ];
        let leftovers =
            leftovers.iter().map(|it| (&it.row, it.fields & (new.fields | kept), it.tick));
        for (row, fields, tick) in sources.into_iter().flatten().chain(leftovers) {
            let fields = fields & !descriptor.from_owner & !given
                | self.owner_fields.renew_unless_owned_since(fields & writable, tick);
            if fields != 0 {
                write(row, fields);
                given |= fields;
            }
        }
        if old.visibility.is_owned && !new.is_owned {
            applied.untold = descriptor.conditional | new.oversized;
        }
        let mut retold = applied.untold & given;
        applied.untold &= !given;
        if new.is_owned {
            // No correction comes for the values that a new owner has been told.
            let is_new_owner = !old.visibility.is_owned;
            retold = if is_new_owner { descriptor.from_owner & !applied.untold } else { 0 };
            self.owner_fields.note_owned(applied.tick);
            applied.untold = 0;
        }
        Some(StateChange { old, is_first, was_lost, fields: changed, retold })
    }

    /// Takes a correction's `fields` as the server's last word, but for those that have a later value.
    /// Returns the ones taken.
    pub(super) fn correct(
        &mut self,
        codec: &RowCodec,
        (values, fields): (&Row, FieldMask),
        tick: Option<u64>,
    ) -> FieldMask {
        self.date_direct_writes(codec);
        let Life::Live(applied) = &mut self.life else { return 0 };
        let taken = match tick {
            Some(tick) => self.owner_fields.renew(fields, tick),
            // Protocol 1 gave no tick, and an owner took every correction.
            None if applied.header.visibility.is_owned => {
                self.owner_fields.renew(fields, applied.tick);
                fields
            }
            None => 0,
        };
        codec.copy(values, &mut applied.row, taken);
        taken
    }
}

#[cfg(test)]
mod tests;
