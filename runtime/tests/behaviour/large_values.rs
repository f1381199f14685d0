//! State that is too large for a packet is state like any other.

use std::cell::Cell;

use netrole::__private::{BitReader, BitWriter, Capture, Exact, Malformed, Past, Rule, Shape};
use netrole::insight::{Reason, Value};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

/// Each list starts with the tick in which it was written.
#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Chunk {
    #[replicate(location)]
    at: [f32; 2],
    #[replicate]
    clock: u32,
    #[replicate]
    cells: Vec<u8>,
    #[replicate]
    light: Vec<u8>,
    #[replicate(if = "self.is_open")]
    loot: Vec<u8>,
    #[replicate(if = "net.initial")]
    map: Vec<u8>,
    is_open: bool,
    calls: u32,
    /// The lengths of the lists when `begin_play` ran.
    first: [usize; 3],
}

fn tick_of(list: &[u8]) -> u32 {
    list.first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

fn noise(rng: &mut Rng, len: usize, tick: u32) -> Vec<u8> {
    [tick.to_le_bytes().to_vec(), rng.bytes(len - 4)].concat()
}

#[methods]
impl Chunk {
    #[simulated]
    #[on(begin_play)]
    fn begin(&mut self, _cx: &mut Cx<Self>) {
        self.first = [&self.cells, &self.light, &self.loot].map(Vec::len);
    }

    #[rpc(multicast, reliable)]
    fn rumble(&mut self, cx: &mut Cx<Self>, tick: u32) {
        assert!(tick_of(&self.cells) >= tick, "a call sees an older field than its caller did");
        note(cx, format!("{:?}", self.first));
        self.calls += 1;
    }
}

fn schema() -> Schema {
    Schema::new("test").with::<Chunk>()
}

fn with_budget(bytes_per_second: u32, link: Link, seed: u64) -> (Sim, ClientId) {
    let config = ServerConfig::default().bandwidth(bytes_per_second);
    let (sim, [ann]) = game_with(&schema(), config, link, seed);
    (sim, ann)
}

fn lag() -> Link {
    Link::new().rtt(ms(50))
}

fn always_relevant(sim: &mut Sim, chunk: Chunk) -> Id<Chunk> {
    let id = sim.server_mut().spawn(chunk);
    sim.server_mut().configure(id, |it| it.always_relevant = true).unwrap();
    id
}

fn rumble(sim: &mut Sim, id: Id<Chunk>, tick: u32) {
    sim.server_mut().with(id, |chunk, cx| chunk.rumble(cx, tick)).unwrap();
}

/// Rewrites the two lists of each chunk in every tick, and counts the values of each that arrive.
fn arrivals(sim: &mut Sim, ann: ClientId, ids: &[Id<Chunk>], lens: [usize; 2]) -> Vec<u32> {
    let mut rng = Rng::new(0);
    let (mut counts, mut seen) = (vec![0; ids.len()], vec![0; ids.len()]);
    for tick in 1..=600 {
        let [cells, light] = lens.map(|len| noise(&mut rng, len, tick));
        for (index, id) in ids.iter().enumerate() {
            let chunk = edit(sim, *id);
            (chunk.cells, chunk.light) = (cells.clone(), light.clone());
            let held = sim.client(ann).get(*id).map_or(0, |chunk| tick_of(&chunk.cells));
            counts[index] += u32::from(std::mem::replace(&mut seen[index], held) != held);
        }
        sim.run(1);
    }
    counts
}

/// One field that is too large by itself, and two that are so only together.
const TOO_LARGE: [[usize; 2]; 2] = [[4000, 4], [900, 900]];

#[test]
fn a_hundred_changing_values_share_the_budget_evenly() {
    for lens in TOO_LARGE {
        let (mut sim, ann) = with_budget(250_000, lag(), 0);
        let ids = [(); 100].map(|()| always_relevant(&mut sim, Chunk::default()));
        let counts = arrivals(&mut sim, ann, &ids, lens);
        let (least, most) = (*counts.iter().min().unwrap(), *counts.iter().max().unwrap());
        let rate = sim.traffic(ann).down_bytes / 20;
        println!("{lens:?}: {least} to {most}, at {rate} B/s");
        assert!(least >= 5 && most <= least + 2 && (225_000..265_000).contains(&rate));
        sim.settle().unwrap();
    }
}

#[test]
fn large_values_are_sent_by_priority_and_distance() {
    for lens in TOO_LARGE {
        let (mut sim, ann) = with_budget(250_000, lag(), 0);
        let viewer = sim.server_mut().spawn(Chunk::default());
        sim.server_mut().set_viewer(ann, viewer).unwrap();
        // With the factor for distance, the priorities are 2, 6 and 0.6875.
        let groups = [(0.0, 1.0), (0.0, 3.0), (75.0, 1.0)];
        let mut ids = Vec::new();
        for (x, priority) in groups.into_iter().flat_map(|group| [group; 30]) {
            let id = sim.server_mut().spawn(Chunk { at: [x, 0.0], ..Chunk::default() });
            sim.server_mut().configure(id, |it| it.priority = priority).unwrap();
            ids.push(id);
        }
        let counts = arrivals(&mut sim, ann, &ids, lens);
        let [plain, urgent, far] =
            [0, 30, 60].map(|first| counts[first..first + 30].iter().sum::<u32>() as f32);
        let is_fair = (2.5..3.5).contains(&(urgent / plain)) && (2.3..3.5).contains(&(plain / far));
        assert!(is_fair, "{lens:?}: {plain}, {urgent}, {far}");
    }
}

/// The field changes by five times the budget. The first call comes with its first value, or later.
#[test]
fn calls_build_no_backlog_of_a_changing_value_and_hold_up_no_other_field() {
    for (first_call, period) in [(1, 1), (1, 3), (30, 3)] {
        let ((mut sim, ann), mut rng) = (with_budget(250_000, lag(), 0), Rng::new(0));
        let id = always_relevant(&mut sim, Chunk::default());
        sim.settle().unwrap();
        for tick in 1..=900 {
            let chunk = edit(&mut sim, id);
            (chunk.cells, chunk.clock) = (noise(&mut rng, 40_000, tick), tick);
            if tick >= first_call && (tick - first_call) % period == 0 {
                rumble(&mut sim, id, tick);
            }
            sim.run(1);
            let (truth, chunk) = (sim.server().get(id).unwrap(), copy(&sim, ann, id));
            let call_ticks = (truth.calls - chunk.calls) * period;
            let behind = [tick - tick_of(&chunk.cells), call_ticks, tick - chunk.clock];
            let limits = [30, 30, if tick > 30 { 4 } else { 30 }];
            assert!((0..3).all(|it| behind[it] <= limits[it]), "{behind:?} ticks behind in {tick}");
        }
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, id).calls, sim.server().get(id).unwrap().calls);
    }
}

#[test]
fn a_call_sees_a_value_that_outgrows_a_packet_around_it() {
    for seed in seeds(60) {
        let ((mut sim, ann), mut rng) = (with_budget(20_000, terrible(), seed), Rng::new(seed));
        let [id, bell] = [(); 2].map(|()| always_relevant(&mut sim, Chunk::default()));
        sim.run(rng.below(30) as u32);
        let mut calls = 0;
        for tick in 1..=1 + rng.below(12) as u32 {
            let len = [8, 8, 4000][rng.below(3)];
            edit(&mut sim, id).cells = noise(&mut rng, len, tick);
            if rng.one_in(2) {
                rumble(&mut sim, id, tick);
                calls += 1;
            }
            sim.run(1);
        }
        let is_destroyed = rng.one_in(2) && sim.server_mut().destroy(id).is_ok();
        // Calls run in order, so this one shows that no earlier one is stuck.
        rumble(&mut sim, bell, 0);
        sim.settle().unwrap();
        let ran = sim.client(ann).get(id).map(|chunk| chunk.calls);
        assert_eq!((ran, copy(&sim, ann, bell).calls), ((!is_destroyed).then_some(calls), 1));
    }
}

#[test]
fn begin_play_sees_all_of_a_large_first_state() {
    for seed in seeds(40) {
        let ((mut sim, ann), mut rng) = (with_budget(250_000, terrible(), seed), Rng::new(seed));
        let all = [[4096, 0, 0], [900, 900, 0], [4096, 900, 30_000]].map(|lens| {
            let [cells, light, loot] = lens.map(|len| rng.bytes(len));
            let chunk = Chunk { cells, light, loot, is_open: true, ..Chunk::default() };
            (always_relevant(&mut sim, chunk), lens)
        });
        sim.settle().unwrap();
        for (id, lens) in all {
            assert_eq!(copy(&sim, ann, id).first, lens);
        }
    }
}

#[test]
fn an_actor_appears_though_its_large_field_is_hidden_before_its_turn() {
    for has_call in [false, true] {
        let ((mut sim, ann), mut rng) = (with_budget(20_000, lag(), 0), Rng::new(0));
        let ids = [(); 20].map(|()| {
            let chunk = Chunk { loot: rng.bytes(4000), is_open: true, ..Chunk::default() };
            always_relevant(&mut sim, chunk)
        });
        for id in ids.into_iter().filter(|_| has_call) {
            rumble(&mut sim, id, 0);
        }
        sim.run(60);
        assert!(sim.client(ann).iter::<Chunk>().count() < ids.len());
        for id in ids {
            edit(&mut sim, id).is_open = false;
        }
        sim.settle().unwrap();
        assert_eq!(ids.map(|id| copy(&sim, ann, id).calls), [u32::from(has_call); 20]);
    }
}

#[test]
fn one_changed_cell_of_a_placed_chunk_costs_about_one_cell() {
    let pristine = || Chunk { cells: noise(&mut Rng::new(0), 32_768, 0), ..Chunk::default() };
    for has_call in [false, true] {
        let (mut sim, ann) = with_budget(250_000, lag(), 0);
        sim.server_mut().change_level("cave");
        let id = sim.server_mut().place(0, pristine()).unwrap();
        sim.server_mut().configure(id, |it| it.always_relevant = true).unwrap();
        let load = |sim: &mut Sim, client| {
            sim.run(10);
            sim.client_mut(client).take_level_change().unwrap();
            sim.client_mut(client).place(0, pristine()).unwrap();
            sim.settle().unwrap();
        };
        load(&mut sim, ann);
        let bytes = cost(&mut sim, ann, |sim| {
            edit(sim, id).cells[5000] ^= 1;
            if has_call {
                rumble(sim, id, 0);
            }
        });
        assert!(bytes < 100, "{bytes} bytes, with a call: {has_call}");

        let late = sim.connect(lag()).unwrap();
        load(&mut sim, late);
        let bytes = sim.traffic(late).down_bytes;
        assert!(bytes < 300, "{bytes} bytes for a late joiner");
        for client in [ann, late] {
            assert!(copy(&sim, client, id).cells == sim.server().get(id).unwrap().cells);
        }
    }
}

thread_local! {
    static ENCODINGS: Cell<u32> = const { Cell::new(0) };
}

/// A string that counts how often it is encoded.
#[derive(Default)]
struct Counted(String);

impl Wire for Counted {
    type Repr = <String as Wire>::Repr;

    fn describe(rule: Rule<Exact>, shape: &mut Shape) {
        String::describe(rule, shape);
    }

    fn show(rule: Rule<Exact>, value: &Self) -> Value {
        String::show(rule, &value.0)
    }

    fn capture(rule: Rule<Exact>, value: &Self, capture: &mut Capture) -> Self::Repr {
        String::capture(rule, &value.0, capture)
    }

    fn restore(rule: Rule<Exact>, repr: &Self::Repr) -> Result<Self, Malformed> {
        String::restore(rule, repr).map(Self)
    }

    fn write(rule: Rule<Exact>, repr: &Self::Repr, writer: &mut BitWriter) {
        ENCODINGS.set(ENCODINGS.get() + 1);
        String::write(rule, repr, writer);
    }

    fn read(rule: Rule<Exact>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        String::read(rule, reader)
    }

    fn write_delta(
        rule: Rule<Exact>,
        repr: &Self::Repr,
        past: Past<Self::Repr>,
        writer: &mut BitWriter,
    ) {
        ENCODINGS.set(ENCODINGS.get() + 1);
        String::write_delta(rule, repr, past, writer);
    }

    fn read_delta(
        rule: Rule<Exact>,
        past: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        String::read_delta(rule, past, reader)
    }
}

#[derive(Actor, Default)]
struct Book {
    #[replicate]
    text: Counted,
}

#[test]
fn a_large_value_is_encoded_once_for_a_hundred_clients() {
    let (schema, config) = (Schema::new("test").with::<Book>(), ServerConfig::default());
    let (mut sim, clients) =
        game_with::<100>(&schema, config.bandwidth(10_000_000), Link::new(), 0);
    ENCODINGS.set(0);
    let id = sim.server_mut().spawn(Book { text: Counted("a".repeat(1_000_000)) });
    sim.settle().unwrap();
    // It is encoded in an update and measured before it is known to need a message of its own.
    let first = ENCODINGS.take();
    assert!(first <= 3, "{first} encodings of the first value");

    let bytes = cost(&mut sim, clients[99], |sim| {
        for at in (0..1_000_000).step_by(200_000) {
            edit(sim, id).text.0.replace_range(at..=at, "b");
            sim.run(3);
            assert_eq!(ENCODINGS.take(), 1);
        }
    });
    assert!(bytes < 300, "{bytes} bytes");
}

#[test]
fn a_call_does_not_wait_for_a_transfer_whose_field_has_been_hidden() {
    let (mut sim, ann) = with_budget(8000, lag(), 0);
    let loot = Rng::new(0).bytes(100_000);
    let id = always_relevant(&mut sim, Chunk { loot, ..Chunk::default() });
    sim.settle().unwrap();
    for is_open in [true, false] {
        edit(&mut sim, id).is_open = is_open;
        sim.run(30);
    }
    rumble(&mut sim, id, 0);
    assert!(ticks_until(&mut sim, |sim| copy(sim, ann, id).calls == 1) < 5);
    assert!(copy(&sim, ann, id).loot.is_empty());
}

#[test]
fn nor_does_one_wait_for_such_a_transfer_of_a_new_actor() {
    for is_destroyed in [false, true] {
        let (mut sim, ann) = with_budget(8000, lag(), 0);
        let other = always_relevant(&mut sim, Chunk::default());
        let loot = Rng::new(0).bytes(100_000);
        let id = always_relevant(&mut sim, Chunk { loot, is_open: true, ..Chunk::default() });
        sim.run(30);
        edit(&mut sim, id).is_open = false;
        sim.run(10);
        rumble(&mut sim, id, 0);
        sim.run(1);
        if is_destroyed {
            sim.server_mut().destroy(id).unwrap();
        }
        rumble(&mut sim, other, 0);
        assert!(ticks_until(&mut sim, |sim| copy(sim, ann, other).calls == 1) < 5);
        sim.settle().unwrap();
    }
}

/// Destroys an actor that has had one call, which must run on what was visible then and hold up nothing.
fn destroy_called(sim: &mut Sim, ann: ClientId, id: Id<Chunk>, first: [usize; 3]) {
    assert!(!sim.client(ann).contains(id));
    sim.server_mut().destroy(id).unwrap();
    let other = always_relevant(sim, Chunk::default());
    rumble(sim, other, 0);
    sim.settle().unwrap();
    assert_eq!(log(sim, ann), [format!("{first:?}"), format!("{:?}", [0; 3])]);
}

#[test]
fn a_call_runs_on_a_new_actor_that_is_destroyed_while_a_second_large_field_is_on_its_way() {
    let ((mut sim, ann), mut rng) = (with_budget(8000, lag(), 0), Rng::new(0));
    let (light, loot) = (rng.bytes(8000), rng.bytes(50_000));
    let id = always_relevant(&mut sim, Chunk { light, loot, ..Chunk::default() });
    rumble(&mut sim, id, 0);
    sim.run(10);
    edit(&mut sim, id).is_open = true;
    sim.run(120);
    destroy_called(&mut sim, ann, id, [0, 8000, 0]);
}

#[test]
fn so_does_one_on_a_new_actor_whose_large_field_is_hidden_for_the_call_and_shown_again() {
    let (mut sim, ann) = with_budget(8000, lag(), 0);
    let loot = Rng::new(0).bytes(50_000);
    let id = always_relevant(&mut sim, Chunk { loot, is_open: true, ..Chunk::default() });
    sim.run(30);
    edit(&mut sim, id).is_open = false;
    sim.run(10);
    // Both updates reach the client in one frame.
    sim.set_paused(ann, true);
    rumble(&mut sim, id, 0);
    sim.run(1);
    edit(&mut sim, id).is_open = true;
    sim.run(10);
    sim.set_paused(ann, false);
    sim.run(30);
    destroy_called(&mut sim, ann, id, [0, 0, 0]);
}

#[test]
fn a_transfer_is_not_repeated_with_the_end_of_an_actor_that_once_had_a_call() {
    let ((mut sim, ann), mut rng) = (with_budget(8000, lag(), 0), Rng::new(0));
    let id = always_relevant(&mut sim, Chunk { loot: rng.bytes(50_000), ..Chunk::default() });
    rumble(&mut sim, id, 0);
    sim.settle().unwrap();
    edit(&mut sim, id).is_open = true;
    sim.run(10);
    sim.server_mut().destroy(id).unwrap();
    assert!(ticks_until(&mut sim, |sim| !sim.client(ann).contains(id)) < 10);
}

#[test]
fn an_actor_that_is_torn_off_before_it_appears_has_a_large_field_that_was_sent_only_once() {
    let ((mut sim, ann), mut rng) = (with_budget(8000, lag(), 0), Rng::new(0));
    let (map, loot) = (rng.bytes(8000), rng.bytes(50_000));
    let id = always_relevant(&mut sim, Chunk { map: map.clone(), loot, ..Chunk::default() });
    sim.run(10);
    edit(&mut sim, id).is_open = true;
    sim.run(120);
    assert!(!sim.client(ann).contains(id));
    sim.server_mut().tear_off(id).unwrap();
    sim.settle().unwrap();
    assert!(copy(&sim, ann, id).map == map && copy(&sim, ann, id).loot.len() == 50_000);
}

#[test]
fn no_call_is_left_waiting_however_large_fields_are_shown_and_actors_destroyed() {
    for seed in seeds(60) {
        let link = if seed % 2 == 0 { lag() } else { terrible() };
        let ((mut sim, ann), mut rng) = (with_budget(30_000, link, seed), Rng::new(seed));
        let spawn = |sim: &mut Sim, rng: &mut Rng| {
            let [light, loot] = [rng.pick([5, 4000]).unwrap(), 9000].map(|len| rng.bytes(len));
            always_relevant(sim, Chunk { light, loot, is_open: rng.one_in(2), ..Chunk::default() })
        };
        let (mut id, mut calls) = (spawn(&mut sim, &mut rng), 0);
        for _ in 0..60 {
            match rng.below(6) {
                0 | 1 => edit(&mut sim, id).is_open ^= true,
                2 => edit(&mut sim, id).light = rng.bytes(3000),
                3 => {
                    sim.server_mut().destroy(id).unwrap();
                    id = spawn(&mut sim, &mut rng);
                }
                _ => {
                    rumble(&mut sim, id, 0);
                    calls += 1;
                }
            }
            sim.set_paused(ann, rng.one_in(4));
            sim.run(rng.pick([0, 1, 2, 10, 20]).unwrap());
        }
        sim.set_paused(ann, false);
        sim.settle().unwrap();
        assert_eq!(log(&mut sim, ann).len(), calls);
    }
}

#[test]
fn explain_counts_down_a_transfer_and_what_waits_behind_it() {
    let (mut sim, ann) = with_budget(8000, lag(), 0);
    let ids = [50_000, 5000].map(|len| {
        let cells = Rng::new(0).bytes(len);
        let id = always_relevant(&mut sim, Chunk { cells, ..Chunk::default() });
        sim.run(30);
        id
    });
    let left = |sim: &Sim| {
        ids.map(|id| match sim.server().explain(id, "cells", ann).unwrap().reason {
            Reason::InTransfer(bytes) => bytes,
            reason => panic!("{reason:?}"),
        })
    };
    let [first, second] = left(&sim);
    assert!((25_000..40_000).contains(&first) && second == first, "{first} and {second}");
    sim.run(30);
    assert!((7000..8000).contains(&(first - left(&sim)[0])));
    sim.settle().unwrap();
    assert_eq!(sim.server().explain(ids[1], "cells", ann).unwrap().reason, Reason::UpToDate);
}
