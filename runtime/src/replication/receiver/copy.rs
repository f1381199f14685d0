//! One stay of one of the server's objects on this client.

use super::Received;
use super::oversized::{Arrived, OversizedFields, drop_fields};
use crate::interest::{Handle, Slot};
use crate::replication::message::{Ending, Need};
use crate::replication::update::State;
use crate::replication::{Header, Identity, Timing};
use crate::schema::FieldMask;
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
    /// Those that a former owner has now been told for the first time, changed or not.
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
    /// The tick of the last applied state in which the client was the owner, or zero.
    owned_in: u64,
    /// The fields that the client has not been told since it lost the object.
    untold: FieldMask,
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
            owned_in: 0,
            untold: 0,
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
            let fields = old.header.visibility.carried() & !fields;
            self.keep_left_out(Arrived { row: old.row, fields, tick: old.tick });
        }
        Ok(())
    }

    /// Keeps fields that a later state or message has left out, in case the game has yet to get them.
    pub(super) fn keep_left_out(&mut self, values: Arrived) {
        if values.fields != 0 {
            drop_fields(&mut self.leftovers, values.fields);
            self.leftovers.push(values);
        }
    }

    /// The tick of the last applied state in which the client was the owner.
    pub(super) fn owned_in(&self) -> Option<u64> {
        (self.owned_in != 0).then_some(self.owned_in)
    }

    /// For a former owner's copy that a key frame restores, with its `from = owner` fields.
    pub(super) fn restore_disowned(&mut self, owned_in: u64, row: Row, fields: FieldMask) {
        self.owned_in = owned_in;
        self.keep_left_out(Arrived { row, fields, tick: u64::MAX });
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
        // An owner is told of these by corrections, so what came before or beside those is out of date.
        let stays_owned = old.visibility.is_owned && new.is_owned;
        let current = |tick: u64| match stays_owned || tick <= self.owned_in {
            true => !descriptor.from_owner,
            false => FieldMask::MAX,
        };
        let oversized = self.oversized.as_ref().and_then(|fields| fields.newest());
        let wanted = (new.fields | !descriptor.reset) & new.oversized;
        let sources = [
            newest.as_ref().map(|it| (&it.row, new.carried() & current(it.tick))),
            oversized.map(|it| (&it.row, it.fields & wanted & current(it.tick))),
            Some((codec.default_row(), old.visibility.fields & !new.fields & descriptor.reset)),
        ];
        let leftovers = std::mem::take(&mut self.leftovers);
        let leftovers =
            leftovers.iter().map(|it| (&it.row, it.fields & !descriptor.reset & current(it.tick)));
        let (mut given, mut changed) = (0, 0);
        for (row, fields) in sources.into_iter().flatten().chain(leftovers) {
            if fields & !given != 0 {
                let differing = codec.diff(row, &applied.row, fields & !given);
                codec.copy(row, &mut applied.row, differing);
                (given, changed) = (given | fields, changed | differing);
            }
        }
        if new.is_owned {
            (self.owned_in, self.untold) = (applied.tick, 0);
        } else if old.visibility.is_owned {
            self.untold = FieldMask::MAX;
        }
        let retold = self.untold & given;
        self.untold &= !given;
        Some(StateChange { old, is_first, fields: changed, retold })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Body;
    use super::super::oversized::Undecoded;
    use super::*;
    use crate::insight::Diagnostics;
    use crate::replication::{PartType, Subject, Visibility};
    use crate::schema::{AnyId, FieldOptions, Links, Role, write_subset};
    use crate::state::{
        Baselines, Delta, Describer, Replicated, RowReader, RowWriter, StructCodec,
    };
    use crate::wire::{BitWriter, Exact, Rule};

    const EXACT: Rule<Exact> = Rule::new(Exact);
    const PLAIN: FieldMask = 0b001;
    const RESET: FieldMask = 0b010;
    const FROM_OWNER: FieldMask = 0b100;
    const ALL: FieldMask = 0b111;

    /// A field of each of the three kinds.
    #[derive(Default)]
    struct Pawn([u32; 3]);

    impl Replicated for Pawn {
        fn describe(default: &Self, fields: &mut Describer) {
            let plain = FieldOptions { condition: Some("self.is_seen"), ..FieldOptions::NONE };
            fields.field("plain", EXACT, &plain, (), &default.0[0]);
            fields.field("reset", EXACT, &FieldOptions { reset: true, ..plain }, (), &default.0[1]);
            let from_owner = FieldOptions { from_owner: true, ..plain };
            fields.field("from_owner", EXACT, &from_owner, (), &default.0[2]);
        }

        fn quantize(this: &Self, row: &mut RowWriter) {
            this.0.iter().for_each(|field| row.put(EXACT, field));
        }

        fn dequantize(this: &mut Self, row: &mut RowReader) {
            this.0.iter_mut().for_each(|field| row.get(EXACT, field));
        }
    }

    fn seeing(fields: FieldMask) -> Visibility {
        Visibility { fields, ..Visibility::blank(Role::SimulatedProxy) }
    }

    /// A live copy. Every field of a state or message has the value of its tick.
    struct Fixture {
        codec: StructCodec,
        copy: ObjectCopy,
    }

    impl Fixture {
        fn new() -> Self {
            let (codec, mut copy) = (StructCodec::of::<Pawn>(), ObjectCopy::new(0));
            let header = Header { visibility: seeing(0), links: Links::NONE };
            copy.begin(Slot(0), codec.default_row().clone(), header);
            Self { codec, copy }
        }

        fn state(&mut self, tick: u32, visibility: Visibility) -> &mut Self {
            let state = Received {
                row: self.codec.row_of(&Pawn([tick; 3]), visibility.carried()),
                header: Header { visibility, links: Links::NONE },
                last_move: 0,
                tick: tick.into(),
                timing: Timing::RESTING,
            };
            self.copy.offer(Identity { id: AnyId::placed(0, 0), kind: 0 }, state).unwrap();
            self
        }

        /// The first message with oversized fields.
        fn message(&mut self, tick: u32, fields: FieldMask) -> &mut Self {
            let (row, tick) = (self.codec.row_of(&Pawn([tick; 3]), fields), tick.into());
            let (from, mut bits) =
                (Baselines { tick, ..Baselines::default() }, BitWriter::default());
            write_subset(fields, ALL, &mut bits);
            Delta::new(&self.codec, &from).write_whole((&row).into(), fields, &mut bits);
            let oversized = self.copy.oversized_mut(0).unwrap();
            oversized.push(Undecoded { tick, placed: None, body: Body::new(bits.to_bytes(), 0) });
            let part = PartType { name: "Pawn", codec: &self.codec, has_moves: false };
            let diagnostics = &Diagnostics::default();
            let subject = Subject { diagnostics, part, actor: AnyId::NOBODY, client: None };
            oversized.decode(subject, |_| None).unwrap();
            self
        }

        #[track_caller]
        fn gives(&mut self, changed: FieldMask, values: [u32; 3]) -> &mut Self {
            assert_eq!(self.copy.advance(&self.codec).unwrap().fields, changed);
            let expected = self.codec.row_of(&Pawn(values), ALL);
            assert_eq!(self.codec.diff(&expected, &self.copy.applied().unwrap().row, ALL), 0);
            self
        }
    }

    #[test]
    fn a_hidden_field_stays_unless_it_resets() {
        let mut copy = Fixture::new();
        copy.state(1, seeing(ALL)).gives(ALL, [1, 1, 1]);
        copy.state(2, seeing(0)).gives(RESET, [1, 0, 1]);
    }

    #[test]
    fn a_late_state_changes_nothing() {
        let mut copy = Fixture::new();
        copy.state(3, seeing(PLAIN)).state(2, seeing(ALL)).gives(PLAIN, [3, 0, 0]);
        copy.state(1, seeing(ALL)).gives(0, [3, 0, 0]);
    }

    #[test]
    fn a_state_that_was_passed_over_gives_what_the_next_lacks() {
        let mut copy = Fixture::new();
        copy.state(1, seeing(ALL)).state(2, seeing(0)).gives(PLAIN | FROM_OWNER, [1, 0, 1]);
        copy.state(3, seeing(ALL)).state(4, seeing(0)).gives(PLAIN | FROM_OWNER, [3, 0, 3]);
    }

    #[test]
    fn an_owner_gets_its_own_fields_only_as_ownership_begins_and_ends() {
        let (mut copy, owned) = (Fixture::new(), Visibility { is_owned: true, ..seeing(ALL) });
        copy.state(1, owned).gives(ALL, [1, 1, 1]);
        copy.state(2, owned).gives(PLAIN | RESET, [2, 2, 1]);
        copy.state(3, seeing(ALL)).gives(ALL, [3, 3, 3]);
    }

    #[test]
    fn oversized_fields_wait_for_a_state_that_sets_them_apart() {
        let mut copy = Fixture::new();
        copy.state(1, seeing(ALL)).message(2, PLAIN).gives(ALL, [1, 1, 1]);
        copy.state(3, Visibility { oversized: PLAIN, ..seeing(ALL) }).gives(ALL, [2, 3, 3]);
    }

    #[test]
    fn oversized_fields_that_are_hidden_when_they_come_stay_unless_they_reset() {
        let (mut copy, hidden) = (Fixture::new(), Visibility { oversized: ALL, ..seeing(0) });
        copy.state(2, hidden).message(1, ALL).gives(PLAIN | FROM_OWNER, [1, 0, 1]);
    }

    #[test]
    fn a_message_wins_over_a_state_that_was_passed_over() {
        let (mut copy, apart) = (Fixture::new(), Visibility { oversized: PLAIN, ..seeing(PLAIN) });
        copy.state(1, seeing(PLAIN)).state(2, apart).message(3, PLAIN).gives(PLAIN, [3, 0, 0]);
    }

    #[test]
    fn a_former_owner_takes_its_fields_only_from_a_message_that_is_newer_than_its_ownership() {
        for (tick, changed, value) in [(2, 0, 0), (3, FROM_OWNER, 3)] {
            let (mut copy, hidden) = (Fixture::new(), Visibility { oversized: ALL, ..seeing(0) });
            copy.state(2, Visibility { is_owned: true, ..hidden }).gives(0, [0, 0, 0]);
            copy.message(tick, FROM_OWNER).gives(0, [0, 0, 0]);
            copy.state(4, hidden).gives(changed, [0, 0, value]);
        }
    }

    #[test]
    fn a_former_owner_is_retold_each_field_once() {
        let (mut copy, owned) = (Fixture::new(), Visibility { is_owned: true, ..seeing(ALL) });
        let states = [seeing(ALL), owned, seeing(PLAIN | RESET), seeing(ALL), seeing(ALL)];
        let retold = (1..).zip(states).map(|(tick, visibility)| {
            copy.state(tick, visibility);
            copy.copy.advance(&copy.codec).unwrap().retold
        });
        assert_eq!(retold.collect::<Vec<_>>(), [0, 0, PLAIN | RESET, FROM_OWNER, 0]);
    }
}
