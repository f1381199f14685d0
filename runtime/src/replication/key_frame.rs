//! All that a [`Receiver`](super::Receiver) needs to go on from the middle of a recording.
//!
//! A receiver can write one of itself, and a sender one of a client that has acknowledged everything.
//! It is a list of [`Item`]s, whose states are coded as updates are.

use super::kinds;
use super::list::{AckedMasks, Cursor};
use super::update::{Acked, State, write_update};
use super::{Catalogue, Clock, Down, Identity, Timing, Visibility};
use crate::interest::Handle;
use crate::schema::{FieldMask, Links, Role, write_subset};
use crate::state::{Baselines, Delta, Row, SnapshotRef};
use crate::wire::BitWriter;

pub(crate) struct KeyFrame {
    pub(crate) tick: u64,
    /// The reliable messages that a client would get if it joined now.
    pub(crate) welcome: Vec<Vec<u8>>,
    /// The clocks of the main and the bulk stream, and then the items.
    pub(crate) state: Vec<u8>,
}

/// What follows in a key frame. Each is written by the method of its name.
#[derive(Clone, Copy)]
pub(super) enum Item {
    End,
    Masks,
    Closed,
    Hidden,
    Baselines,
    Oversized,
    Resting,
    OwnerFields,
    Inherited,
}

pub(super) const ITEMS: [Item; 9] = [
    Item::End,
    Item::Masks,
    Item::Closed,
    Item::Hidden,
    Item::Baselines,
    Item::Oversized,
    Item::Resting,
    Item::OwnerFields,
    Item::Inherited,
];

/// The numbers that were last coded. Each is coded against the one before.
#[derive(Default)]
pub(super) struct Previous {
    pub(super) handle: u64,
    pub(super) sequence: u64,
    pub(super) tick: u64,
    pub(super) cursor: Cursor,
}

pub(crate) struct KeyFrameWriter<'a, G> {
    game: &'a G,
    clock: Clock,
    /// The tick of the last `Together` message, or zero.
    together: u64,
    bits: BitWriter,
    previous: Previous,
}

impl<'a, G: Catalogue> KeyFrameWriter<'a, G> {
    pub(super) fn new(game: &'a G, clock: Clock, stream_clocks: [u64; 2], together: u64) -> Self {
        let mut bits = BitWriter::default();
        for tick in stream_clocks {
            bits.write(tick, u64::BITS);
        }
        Self { game, clock, together, bits, previous: Previous::default() }
    }

    fn begin(&mut self, item: Item, handle: Handle) {
        self.bits.write_choice(item as usize, ITEMS.len());
        self.bits.write_after(handle.into(), &mut self.previous.handle);
    }

    /// `recent` are those that not every packet to come builds on, with their sequence numbers.
    pub(super) fn masks(&mut self, block: usize, settled: AckedMasks, recent: &[(u64, u64)]) {
        self.begin(Item::Masks, block as Handle * 64);
        for mask in settled.0 {
            self.bits.write_sized(mask, u64::BITS);
        }
        self.bits.write_length(recent.len());
        for (sequence, mask) in recent {
            self.bits.write_after(*sequence, &mut self.previous.sequence);
            self.bits.write_sized(*mask, u64::BITS);
        }
    }

    /// Updates from before `tick` are about the handle's previous object.
    pub(super) fn closed(&mut self, handle: Handle, tick: u64) {
        self.begin(Item::Closed, handle);
        self.bits.write_after(tick, &mut self.previous.tick);
    }

    /// Values that the client keeps of `fields` that updates no longer have. It comes after the
    /// handle's baselines.
    pub(super) fn hidden(
        &mut self,
        handle: Handle,
        identity: Identity,
        row: &Row,
        fields: FieldMask,
    ) {
        self.begin(Item::Hidden, handle);
        self.write_row(identity, row, fields);
    }

    /// A level actor that is no longer relevant, and stays as the client was last told `fields`.
    pub(crate) fn resting(&mut self, identity: Identity, row: &Row, fields: FieldMask) {
        self.begin(Item::Resting, 0);
        self.write_row(identity, row, fields);
    }

    /// Values that a level actor has from an earlier stay, or as it was loaded. Unlike hidden
    /// ones, they give way to those of an earlier stay whose close is still to come.
    pub(super) fn inherited(
        &mut self,
        handle: Handle,
        identity: Identity,
        row: &Row,
        fields: FieldMask,
    ) {
        self.begin(Item::Inherited, handle);
        self.write_row(identity, row, fields);
    }

    /// An object's `from = owner` fields, in which its baselines may differ from what the client has. It
    /// comes after the handle's baselines.
    pub(super) fn owner_fields(
        &mut self,
        handle: Handle,
        identity: Identity,
        (row, is_owned): (&Row, bool),
        (owned_in, ticks): (u64, &[(u64, FieldMask)]),
    ) {
        let all = self.game.part_type(identity.kind).codec.descriptor().from_owner;
        self.begin(Item::OwnerFields, handle);
        self.write_row(identity, row, all);
        self.bits.flag(is_owned);
        self.bits.write_sized(owned_in, u64::BITS);
        self.bits.write_length(ticks.len());
        for (tick, fields) in ticks {
            self.bits.write_after(*tick, &mut self.previous.tick);
            write_subset(*fields, all, &mut self.bits);
        }
    }

    fn write_row(&mut self, identity: Identity, row: &Row, fields: FieldMask) {
        let visibility = &Visibility { fields, ..Visibility::blank(Role::SimulatedProxy) };
        let snapshot = SnapshotRef { row: row.into(), links: &Links::NONE, last_move: 0 };
        let (part, state) =
            (self.game.part_type(identity.kind), State { snapshot, visibility, tick: 0 });
        self.previous.cursor.write_identity(identity, (self.game, None), &mut self.bits);
        write_update(part, &state, Timing::RESTING, &Acked::default(), &mut self.bits);
    }

    /// The states that updates to come may build on, oldest first and with their sequence numbers.
    pub(super) fn baselines(
        &mut self,
        handle: Handle,
        identity: Identity,
        states: impl ExactSizeIterator<Item = (u64, State<'a>)>,
        timing: Timing,
    ) {
        self.begin(Item::Baselines, handle);
        self.bits.write_golomb(states.len() as u64, 1);
        let mut acked = Acked { tick_rate: self.clock.rate, ..Acked::default() };
        for (sequence, state) in states {
            self.bits.write_after(sequence, &mut self.previous.sequence);
            self.bits.write_after(state.tick, &mut self.previous.tick);
            if acked.base.is_none() {
                self.previous.cursor.write_identity(identity, (self.game, None), &mut self.bits);
            }
            let window = self.clock.prediction_window();
            acked.older.take_if(|older| state.tick.saturating_sub(older.tick) > window);
            write_update(
                self.game.part_type(identity.kind),
                &state,
                timing,
                &acked,
                &mut self.bits,
            );
            acked.older = acked.base.replace(state);
        }
    }

    /// The last message with oversized fields, written as if it were the first.
    pub(super) fn oversized(
        &mut self,
        handle: Handle,
        kind: usize,
        (row, fields, tick): (&Row, FieldMask, u64),
    ) {
        let codec = self.game.part_type(kind).codec;
        let number = kinds::number((self.game, None), kind);
        let mut message =
            Down::OversizedFields { handle, tick, kind: number, placed: None }.header(&mut 0);
        kinds::write_components(self.game, kind, &mut message);
        write_subset(fields, codec.descriptor().all, &mut message);
        let from = Baselines { tick, ..Baselines::default() };
        Delta::new(codec, &from).write_whole(row.into(), fields, &mut message);
        self.begin(Item::Oversized, handle);
        self.bits.write_blob(&message.to_bytes());
    }

    pub(crate) fn finish(mut self, welcome: impl Iterator<Item = Down>) -> KeyFrame {
        self.begin(Item::End, 0);
        let together =
            (self.together != 0).then(|| Down::Together { tick: self.together, sets: Vec::new() });
        let welcome =
            welcome.chain(together).map(|message| message.header(&mut 0).to_bytes()).collect();
        KeyFrame { tick: self.clock.tick, welcome, state: self.bits.to_bytes() }
    }
}
