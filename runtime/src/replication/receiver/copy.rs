//! One stay of one of the server's objects on this client.

use std::ops::{Index, IndexMut};

use super::Received;
use super::oversized::{OversizedFields, drop_fields};
use crate::interest::{Handle, Slot};
use crate::replication::message::{Ending, Need};
use crate::replication::update::State;
use crate::replication::{Header, Identity, Timing};
use crate::schema::FieldMask;
use crate::state::{Row, RowCodec};
use crate::wire::Malformed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CopyKey(u32);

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
}

/// What bringing a copy up to its newest state has changed.
pub(crate) struct StateChange {
    pub(crate) old: Header,
    pub(crate) is_first: bool,
    pub(crate) fields: FieldMask,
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
    leftovers: Vec<(Row, FieldMask)>,
    oversized: Option<Box<OversizedFields>>,
    /// Known as soon as the message comes, and acted on in its turn.
    ending: Option<Ending>,
}

impl ObjectCopy {
    fn new(handle: Handle) -> Self {
        let (life, handle, leftovers) = (Life::Unborn, Some(handle), Vec::new());
        Self {
            life,
            identity: None,
            handle,
            newest: None,
            leftovers,
            oversized: None,
            ending: None,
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

    /// Keeps a decoded state, unless a newer one has already come.
    pub(super) fn offer(&mut self, identity: Identity, state: Received) -> Result<(), Malformed> {
        let is_foreign =
            self.oversized.as_ref().is_some_and(|fields| fields.kind() != identity.kind);
        if *self.identity.get_or_insert(identity) != identity || is_foreign {
            return Err(Malformed("one handle names two actors"));
        }
        if self.newest_tick() > state.tick {
            return Ok(());
        }
        let fields = state.header.visibility.carried();
        drop_fields(&mut self.leftovers, fields);
        if let Some(old) = self.newest.replace(Box::new(state)) {
            self.keep_left_out(old.row, old.header.visibility.carried() & !fields);
        }
        Ok(())
    }

    /// Keeps fields that a later state or message has left out, in case the game has yet to get them.
    pub(super) fn keep_left_out(&mut self, row: Row, fields: FieldMask) {
        if fields != 0 {
            drop_fields(&mut self.leftovers, fields);
            self.leftovers.push((row, fields));
        }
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
        applied.into_iter().chain(self.leftovers.iter().map(|(row, fields)| (row, *fields)))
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
        self.life = Life::Live(Applied { row, tick: 0, slot, timing, last_move: 0, header });
    }

    pub(super) fn supersede(&mut self) {
        self.life = Life::Superseded;
    }

    /// Whether a message that has this need may be acted on.
    pub(super) fn satisfies(&self, need: Need) -> bool {
        let applied = match &self.life {
            Life::Live(applied) => applied,
            Life::Unborn => return false,
            Life::Superseded => return true,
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

    /// Merges all that has come into what is applied.
    pub(super) fn advance(&mut self, codec: &RowCodec) -> Option<StateChange> {
        let Life::Live(applied) = &mut self.life else { return None };
        let (newest, is_first, old) = (self.newest.take(), applied.tick == 0, applied.header);
        if let Some(newest) = &newest {
            (applied.header, applied.last_move) = (newest.header, newest.last_move);
            (applied.tick, applied.timing) = (newest.tick, newest.timing);
        }
        let (descriptor, new) = (codec.descriptor(), applied.header.visibility);
        // While the client owns the object, the server's word on these comes as corrections.
        let own = if old.visibility.is_owned && new.is_owned { descriptor.from_owner } else { 0 };
        // What stays once it is hidden. An owner's fields may have been corrected since they came.
        let kept =
            !descriptor.reset & if is_first { FieldMask::MAX } else { !descriptor.from_owner };
        let written_once = descriptor.from_owner & !descriptor.reset;
        let leftovers = std::mem::take(&mut self.leftovers);
        let wanted = (new.fields | kept) & new.oversized & !own;
        let oversized = self.oversized.as_mut().and_then(|it| it.take(wanted, written_once));
        let sources = [
            newest.as_ref().map(|newest| (&newest.row, new.carried())),
            oversized,
            Some((codec.default_row(), old.visibility.fields & !new.fields & descriptor.reset)),
        ];
        let newer = sources.iter().flatten().fold(0, |all, (_, fields)| all | fields);
        let leftovers = leftovers.iter().map(|(row, fields)| (row, fields & kept & !newer));
        let mut changed = 0;
        for (row, fields) in leftovers.chain(sources.into_iter().flatten()) {
            if fields & !own != 0 {
                let differing = codec.diff(row, &applied.row, fields & !own);
                codec.copy(row, &mut applied.row, differing);
                changed |= differing;
            }
        }
        Some(StateChange { old, is_first, fields: changed })
    }
}

#[derive(Default)]
pub(super) struct Copies {
    copies: Vec<ObjectCopy>,
    free: Vec<CopyKey>,
    /// Those with state that the game does not have, in the order of its arrival, and by key whether
    /// one is among them.
    fresh: std::collections::VecDeque<CopyKey>,
    is_fresh: Vec<bool>,
}

impl Copies {
    pub(super) fn add(&mut self, handle: Handle) -> CopyKey {
        let Some(key) = self.free.pop() else {
            self.copies.push(ObjectCopy::new(handle));
            self.is_fresh.push(false);
            return CopyKey(self.copies.len() as u32 - 1);
        };
        self[key] = ObjectCopy::new(handle);
        key
    }

    /// It may stay among the fresh ones, where an unborn copy without state is passed over.
    pub(super) fn remove(&mut self, key: CopyKey) -> ObjectCopy {
        self.free.push(key);
        std::mem::replace(&mut self[key], ObjectCopy::new(0))
    }

    pub(super) fn freshen(&mut self, key: CopyKey) {
        if !std::mem::replace(&mut self.is_fresh[key.0 as usize], true) {
            self.fresh.push_back(key);
        }
    }

    pub(super) fn fresh_count(&self) -> usize {
        self.fresh.len()
    }

    pub(super) fn next_fresh(&mut self) -> Option<CopyKey> {
        let key = self.fresh.pop_front()?;
        self.is_fresh[key.0 as usize] = false;
        Some(key)
    }
}

impl Index<CopyKey> for Copies {
    type Output = ObjectCopy;

    #[inline]
    fn index(&self, key: CopyKey) -> &ObjectCopy {
        &self.copies[key.0 as usize]
    }
}

impl IndexMut<CopyKey> for Copies {
    #[inline]
    fn index_mut(&mut self, key: CopyKey) -> &mut ObjectCopy {
        &mut self.copies[key.0 as usize]
    }
}
