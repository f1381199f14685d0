//! The fast path for updates must write what the general one would, and read it back.

use std::marker::PhantomData;

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::replication::update::{
    Acked, State, read_steady_update, steady_fields, write_steady_update, write_update,
};
use crate::replication::{PartType, Timing, Visibility};
use crate::schema::{Conversions, FieldOptions, Links, Role, Vector};
use crate::state::{
    Describer, History, Replicated, Row, RowReader, RowWriter, Snapshot, SnapshotRef, SteadyDelta,
    StructCodec,
};
use crate::wire::{BitReader, BitWriter, Exact, Rule, Step};

const EXACT: Rule<Exact> = Rule::new(Exact);
const STEP: Rule<Step> = Rule::new(Step::new(0.25));

#[derive(Clone)]
struct Ship<const AXES: usize> {
    at: [f32; AXES],
    hull: u32,
    velocity: [f32; AXES],
    heat: f32,
}

impl<const AXES: usize> Default for Ship<AXES> {
    fn default() -> Self {
        Self { at: [0.0; AXES], hull: 0, velocity: [0.0; AXES], heat: 0.0 }
    }
}

impl<const AXES: usize> Replicated for Ship<AXES>
where
    [f32; AXES]: Vector,
{
    fn describe(default: &Self, fields: &mut Describer) {
        let vector = || Conversions::<[f32; AXES]>(PhantomData).access();
        let location = FieldOptions { location: true, interpolate: true, ..FieldOptions::NONE };
        let velocity = FieldOptions { velocity: true, ..FieldOptions::NONE };
        fields.field("at", STEP, &location, vector(), &default.at);
        fields.field("hull", EXACT, &FieldOptions::NONE, (), &default.hull);
        fields.field("velocity", STEP, &velocity, vector(), &default.velocity);
        fields.field("heat", EXACT, &FieldOptions::NONE, (), &default.heat);
    }

    fn quantize(this: &Self, row: &mut RowWriter) {
        row.put(STEP, &this.at);
        row.put(EXACT, &this.hull);
        row.put(STEP, &this.velocity);
        row.put(EXACT, &this.heat);
    }

    fn dequantize(this: &mut Self, row: &mut RowReader) {
        row.get(STEP, &mut this.at);
        row.get(EXACT, &mut this.hull);
        row.get(STEP, &mut this.velocity);
        row.get(EXACT, &mut this.heat);
    }
}

/// Each field changes half of the time.
fn change<const AXES: usize>(ship: &mut Ship<AXES>, random: &mut Pcg32) {
    let changed = random.next_u32();
    let mut number = || (random.next_u32() % 200) as f32 - 100.0;
    if changed & 1 != 0 {
        ship.at = std::array::from_fn(|axis| {
            ship.at[axis] + ship.velocity[axis] / 10.0 + number() / 50.0
        });
        // A teleport along any axis takes the long code.
        for axis in (0..AXES).filter(|axis| changed >> (4 + 3 * axis) & 7 == 0) {
            ship.at[axis] = number() * 1e6;
        }
    }
    if changed & 2 != 0 {
        ship.hull = number().abs() as u32;
    }
    if changed & 4 != 0 {
        ship.velocity = std::array::from_fn(|_| number());
    }
    if changed & 8 != 0 {
        ship.heat = number() / 7.0;
    }
}

#[test]
fn a_steady_update_has_the_bits_of_a_general_one() {
    compare_codecs::<2>();
    compare_codecs::<3>();
}

fn compare_codecs<const AXES: usize>()
where
    [f32; AXES]: Vector,
{
    let codec = StructCodec::of::<Ship<AXES>>();
    let part = PartType { name: "Ship", codec: &codec, has_moves: false };
    let (mut ship, mut random) = (Ship::<AXES>::default(), Pcg32::new(1, 1));
    assert_ne!(codec.descriptor().smoothed, 0);
    for case in 0..5000 {
        let (mut tick, mut history) = (0, History::default());
        // The older baseline, the base and the new state.
        let rows: [(Row, u64); 3] = std::array::from_fn(|index| {
            change(&mut ship, &mut random);
            tick += 1 + u64::from(random.next_u32() % 5);
            let row = codec.row_of(&ship, codec.descriptor().all);
            history.start(index, Snapshot { row: row.clone(), links: Links::NONE, last_move: 0 });
            (row, tick)
        });
        let fields = if random.next_u32() % 2 == 0 { 15 } else { 1 + random.next_u32() % 15 };
        let visibility =
            &Visibility { fields: fields.into(), ..Visibility::blank(Role::SimulatedProxy) };
        let (has_older, tick_rate) = (random.next_u32() % 4 != 0, 30);
        let timing = [Timing::MOVING, Timing::RESTING, Timing { age: 3, is_resting: false }]
            [random.next_u32() as usize % 3];

        let state = |index: usize| {
            let (row, tick) = &rows[index];
            let snapshot = SnapshotRef { row: row.into(), links: &Links::NONE, last_move: 0 };
            State { snapshot, visibility, tick: *tick }
        };
        let (base, older) = (Some(state(1)), has_older.then(|| state(0)));
        let (acked, mut general) =
            (Acked { base, older, is_forgotten: false, tick_rate }, BitWriter::default());
        write_update(part, &state(2), timing, &acked, &mut general);

        let lanes = |index| (history.lanes(index, tick, None).unwrap().0, rows[index].1);
        let (fields, past) =
            (steady_fields(part, visibility).unwrap(), (lanes(1), has_older.then(|| lanes(0))));
        let delta = SteadyDelta::new(&codec, (fields, 0), past, (tick, tick_rate)).unwrap();
        let mut steady = BitWriter::default();
        write_steady_update(codec.descriptor(), &delta, (lanes(2).0, timing), &mut steady);

        let [steady, general] = [steady, general].map(|bits| (bits.len_bits(), bits.to_bytes()));
        assert_eq!(steady, general, "case {case}");

        let (mut read, mut reader) = (lanes(1).0.to_vec(), BitReader::new(&steady.1));
        let outcome = read_steady_update(codec.descriptor(), &delta, &mut read, &mut reader);
        assert_eq!(outcome, Ok(Some((delta.changes(lanes(2).0), timing))), "case {case}");
        assert_eq!(
            (delta.diff(&read, lanes(2).0), reader.position()),
            (0, steady.0),
            "case {case}"
        );

        // The next update is read by what this one changed, so a field that is only listed does not count.
        let (changes, mut padded) = (delta.changes(lanes(2).0), BitWriter::default());
        let listed = changes | u64::from(random.next_u32()) & fields;
        delta.write(lanes(2).0, listed, &mut padded);
        let (mut read, padded) = (lanes(1).0.to_vec(), padded.to_bytes());
        let outcome = delta.read(&mut read, listed, &mut BitReader::new(&padded));
        assert_eq!(outcome, Ok(changes), "case {case}");
    }
}
