//! However often the two ends tick, a small budget carries state and calls, and is kept to.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

const LEAST: u32 = 256;
const AMPLE: u32 = 250_000;
const SECONDS: u32 = 20;

#[derive(Actor, Default)]
struct Pawn {
    #[replicate(predict)]
    steps: u32,
    #[replicate]
    clock: u32,
    #[replicate(from = owner)]
    aim: u32,
    #[replicate]
    map: Vec<u8>,
    calls: u32,
}

#[methods]
impl Pawn {
    #[rpc(server, predicted)]
    fn walk(&mut self, _cx: &mut Cx<Self>) {
        self.steps += 1;
    }

    #[rpc(server, reliable)]
    fn up(&mut self, _cx: &mut Authority<Self>) {
        self.calls += 1;
    }

    #[rpc(client, unreliable)]
    fn flash(&mut self, cx: &mut Cx<Self>) {
        note(cx, "flash");
    }

    #[rpc(client, reliable)]
    fn down(&mut self, _cx: &mut Cx<Self>) {
        self.calls += 1;
    }
}

/// A client that moves in each tick, so that the server has a packet to acknowledge in each.
fn walker(hz: u32, [down, up]: [u32; 2], link: Link, seed: u64) -> (Sim, ClientId, Id<Pawn>) {
    let schema = Schema::new("test").with::<Pawn>();
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default().tick_rate(hz)), seed);
    let ann = sim.connect_with(link, ClientConfig::default().bandwidth(down).upload(up)).unwrap();
    let id = spawn_for(&mut sim, ann, Pawn::default());
    sim.settle().unwrap();
    sim.client_mut(ann).before_tick(move |client| _ = client.with(id, |pawn, cx| pawn.walk(cx)));
    (sim, ann, id)
}

/// Runs with a change on the server in each tick, so that the client has as much to acknowledge.
fn run_busily(sim: &mut Sim, id: Id<Pawn>, ticks: u32) {
    for _ in 0..ticks {
        edit(sim, id).clock += 1;
        sim.run(1);
    }
}

/// Makes a call each way in each second. Those and the state must be under `lag` seconds behind.
/// Not every move fits the budget, but they must keep coming.
fn assert_delivers(hz: u32, budgets: [u32; 2], link: Link, seed: u64, lag: u32) {
    let (mut sim, ann, id) = walker(hz, budgets, link, seed);
    run_busily(&mut sim, id, 5 * hz);
    let (before, steps_before) = (sim.traffic(ann), sim.server().get(id).unwrap().steps);
    for second in 1..=SECONDS {
        sim.server_mut().with(id, |pawn, cx| pawn.down(cx)).unwrap();
        let call = |pawn: &mut Pawn, cx: &mut Cx<Pawn>| {
            pawn.aim = second;
            pawn.up(cx);
        };
        sim.client_mut(ann).with(id, call).unwrap();
        run_busily(&mut sim, id, hz);
    }
    let after = sim.traffic(ann);
    let rates = [after.down_bytes - before.down_bytes, after.up_bytes - before.up_bytes];
    let (server, client) = (sim.server().get(id).unwrap(), copy(&sim, ann, id));
    let arrived = [client.calls, server.calls, server.aim];
    let age = (server.clock - client.clock) * 1000 / hz;
    let moves = server.steps - steps_before;
    let report =
        format!("{hz} Hz, {budgets:?}: {arrived:?}, {moves} moves, {age} ms old, {rates:?} bytes");
    println!("{report}");
    assert!(sim.client(ann).is_connected() && moves > SECONDS, "{report}");
    assert!(arrived.iter().all(|count| count + lag > SECONDS) && age < lag * 1000, "{report}");
    for (bytes, budget) in rates.into_iter().zip(budgets) {
        // A second may have been banked.
        assert!(bytes <= u64::from(budget * (SECONDS + 1)), "{report}");
    }
}

const BUDGETS: [[u32; 2]; 4] = [[LEAST, AMPLE], [AMPLE, LEAST], [LEAST, LEAST], [2000, 2000]];

#[test]
fn state_and_calls_arrive_within_the_budget_at_any_tick_rate() {
    for hz in [10, 30, 60, 128, 333, 1000] {
        for budgets in BUDGETS {
            assert_delivers(hz, budgets, Link::new(), 0, 1);
            assert_delivers(hz, budgets, Link::new().rtt(ms(100)).loss(0.02), 0, 3);
        }
    }
}

/// Loss makes acknowledgements long, and probes frequent.
#[test]
fn they_arrive_on_terrible_links_too() {
    for seed in seeds(3) {
        for hz in [30, 128, 1000] {
            for budgets in BUDGETS {
                assert_delivers(hz, budgets, terrible(), seed, 10);
            }
        }
    }
}

/// Each send would otherwise have one byte to share out, and the state would always get it.
#[test]
fn state_that_fills_the_budget_leaves_room_for_calls() {
    for hz in [30, 128, 1000] {
        let (mut sim, ann, id) = walker(hz, [LEAST, AMPLE], Link::new().rtt(ms(50)), 0);
        let crowd = [(); 20].map(|()| spawn_for(&mut sim, ann, Pawn::default()));
        sim.run(5 * hz);
        for _ in 0..SECONDS {
            sim.server_mut().with(id, |pawn, cx| (pawn.down(cx), pawn.flash(cx))).unwrap();
            for _ in 0..hz {
                crowd.iter().for_each(|other| edit(&mut sim, *other).clock += 1);
                sim.run(1);
            }
        }
        let (calls, flashes) = (copy(&sim, ann, id).calls, log(&mut sim, ann).len() as u32);
        println!("{hz} Hz: {calls} reliable and {flashes} unreliable");
        assert!(calls == SECONDS && flashes >= SECONDS * 3 / 4, "{hz} Hz: {calls}, {flashes}");
        assert!(crowd.iter().all(|other| copy(&sim, ann, *other).clock > (SECONDS - 3) * hz));
    }
}

#[test]
fn a_value_larger_than_a_packet_gets_its_share() {
    for hz in [128, 1000] {
        let (mut sim, ann, id) = walker(hz, [LEAST, AMPLE], Link::new(), 0);
        let map = Rng::new(0).bytes(1500);
        edit(&mut sim, id).map = map.clone();
        run_busily(&mut sim, id, 60 * hz);
        assert!(copy(&sim, ann, id).map == map, "{hz} Hz");
    }
}

/// The server would take late acknowledgements for congestion.
#[test]
fn the_least_upload_does_not_slow_the_download() {
    for hz in [128, 1000] {
        let [least, ample] = [LEAST, AMPLE].map(|up| {
            let (mut sim, ann, id) = walker(hz, [AMPLE, up], Link::new().rtt(ms(50)), 0);
            let mut rng = Rng::new(0);
            for _ in 0..10 * hz {
                edit(&mut sim, id).map = rng.bytes(50_000 / hz as usize);
                sim.run(1);
            }
            sim.traffic(ann).down_bytes
        });
        println!("{hz} Hz: {least} bytes against {ample}");
        assert!(least > ample * 3 / 4, "{hz} Hz: {least} bytes against {ample}");
    }
}
