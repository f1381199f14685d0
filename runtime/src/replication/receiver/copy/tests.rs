//! What a copy makes of states, oversized messages and corrections, in any order.

use super::super::Body;
use super::super::oversized::Undecoded;
use super::*;
use crate::insight::Diagnostics;
use crate::replication::{PartType, Subject, Visibility};
use crate::schema::{AnyId, FieldOptions, Links, Role, write_subset};
use crate::state::{Baselines, Delta, Describer, Replicated, RowReader, RowWriter, StructCodec};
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
        let (from, mut bits) = (Baselines { tick, ..Baselines::default() }, BitWriter::default());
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

    fn correction(&mut self, tick: u32) -> &mut Self {
        let row = self.codec.row_of(&Pawn([tick; 3]), FROM_OWNER);
        self.copy.correct(&self.codec, (&row, FROM_OWNER), Some(tick.into()));
        self
    }

    fn advance(&mut self) -> StateChange {
        self.copy.advance(&self.codec).unwrap()
    }

    #[track_caller]
    fn gives(&mut self, changed: FieldMask, values: [u32; 3]) -> &mut Self {
        assert_eq!(self.advance().fields, changed);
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
fn the_later_of_a_message_and_a_correction_wins_in_either_order() {
    let hidden = Visibility { oversized: ALL, ..seeing(0) };
    for (message, is_correction_first) in [(2, false), (2, true), (4, false), (4, true)] {
        let mut copy = Fixture::new();
        copy.state(1, Visibility { is_owned: true, ..hidden }).advance();
        copy.message(message, FROM_OWNER).gives(0, [0, 0, 0]);
        if is_correction_first {
            copy.correction(3).state(5, hidden).advance();
        } else {
            copy.state(5, hidden).advance();
            copy.correction(3);
        }
        copy.gives(0, [0, 0, message.max(3)]);
    }
}

#[test]
fn a_correction_loses_to_a_later_state_that_was_written_directly() {
    let mut copy = Fixture::new();
    copy.state(1, seeing(ALL)).advance();
    let applied = copy.copy.applied_mut().unwrap();
    (applied.row, applied.tick) = (copy.codec.row_of(&Pawn([5; 3]), ALL), 5);
    copy.correction(3).gives(0, [5, 5, 5]);
}

#[test]
fn a_new_owner_is_retold_what_it_writes_and_a_former_one_each_field_once() {
    let (mut copy, owned) = (Fixture::new(), Visibility { is_owned: true, ..seeing(ALL) });
    let states = [seeing(ALL), owned, owned, seeing(PLAIN | RESET), seeing(ALL), seeing(ALL)];
    let retold =
        (1..).zip(states).map(|(tick, visibility)| copy.state(tick, visibility).advance().retold);
    assert_eq!(retold.collect::<Vec<_>>(), [0, FROM_OWNER, 0, PLAIN | RESET, FROM_OWNER, 0]);
}
