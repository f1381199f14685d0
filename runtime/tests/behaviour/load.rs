//! Work and queues stay in proportion to what a game does. `tests/heap.rs` has the same for memory.

use std::cell::Cell;
use std::collections::VecDeque;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{SpawnOptions, Vector};

use crate::common::*;

thread_local! {
    /// Reads of a location, sight tests and changes of owner, on the server and on all clients.
    static WORK: Cell<usize> = const { Cell::new(0) };
}

fn count() {
    WORK.set(WORK.get() + 1);
}

#[derive(Wire, Default)]
struct Place(i32);

impl Vector for Place {
    fn to_xyz(&self) -> [f64; 3] {
        count();
        [self.0.into(), 0.0, 0.0]
    }

    fn from_xyz([x, ..]: [f64; 3]) -> Self {
        Self(x as i32)
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Bead {
    #[replicate(location)]
    at: Place,
}

#[methods]
impl Bead {
    #[simulated]
    #[on(owner_changed)]
    fn changed_hands(&mut self, _cx: &mut Cx<Self>) {
        count();
    }
}

fn bead(x: i32) -> Bead {
    Bead { at: Place(x) }
}

/// Clients that are far apart, each with a viewer, and a sight test that counts.
fn spread_out(clients: i32) -> (Sim, ClientId, Id<Bead>) {
    let config = ServerConfig::default().relevancy_timeout(ms(100));
    let mut sim = Sim::new(Server::new(&Schema::new("test").with::<Bead>(), config), 0);
    sim.server_mut().set_sight_test(|_, _| {
        count();
        true
    });
    let ids: Vec<_> =
        (0..clients).map(|_| sim.dial(Link::new(), ClientConfig::default())).collect();
    sim.run(10);
    let viewers: Vec<_> = (0..clients).map(|x| sim.server_mut().spawn(bead(x * 1000))).collect();
    for (client, viewer) in ids.iter().zip(&viewers) {
        sim.server_mut().set_viewer(*client, *viewer).unwrap();
    }
    sim.run(10);
    WORK.set(0);
    (sim, ids[0], viewers[0])
}

fn held(sim: &Sim, client: ClientId) -> usize {
    sim.client(client).iter::<Bead>().count()
}

/// Ten times the size may take twelve times the work.
#[track_caller]
fn assert_linear(size: usize, work: impl Fn(usize) -> usize) {
    let (small, large) = (work(size / 10), work(size));
    assert!(small >= size / 10 && large < 12 * small, "{small} became {large}");
}

/// In the order of spawning, or against it.
fn beads(sim: &mut Sim, links: usize, is_reversed: bool) -> Vec<Id<Bead>> {
    let mut ids: Vec<_> = (0..links).map(|_| sim.server_mut().spawn(bead(1))).collect();
    if is_reversed {
        ids.reverse();
    }
    ids
}

#[test]
fn a_chain_of_attachments_comes_and_goes_in_linear_work() {
    for is_reversed in [false, true] {
        assert_linear(3000, |links| {
            let (mut sim, ann, viewer) = spread_out(4);
            let ids = beads(&mut sim, links, is_reversed);
            for pair in ids.windows(2) {
                sim.server_mut().attach(pair[1], pair[0]).unwrap();
            }
            for (x, expected) in [(0, links), (-500, 0), (0, links)] {
                edit(&mut sim, viewer).at.0 = x;
                sim.run(30);
                assert_eq!(held(&sim, ann), 1 + expected);
            }
            assert_eq!(sim.client(ann).location_of(ids[links - 1]), Some([links as f32, 0.0]));
            WORK.take()
        });
    }
}

#[test]
fn a_chain_of_owners_changes_hands_in_linear_work() {
    for is_reversed in [false, true] {
        assert_linear(10_000, |links| {
            let (mut sim, ann, viewer) = spread_out(4);
            edit(&mut sim, viewer).at.0 = -500;
            let ids = beads(&mut sim, links, is_reversed);
            for pair in ids.windows(2) {
                sim.server_mut().set_owner(pair[1], pair[0]).unwrap();
            }
            sim.server_mut().set_owner(ids[0], ann).unwrap();
            sim.run(30);
            assert_eq!(sim.client(ann).owner_of(ids[links - 1]), Some(ann));
            for id in ids {
                sim.server_mut().destroy(id).unwrap();
            }
            sim.run(30);
            assert_eq!(held(&sim, ann), 1);
            WORK.take()
        });
    }
}

/// `replication/tests/work.rs` counts the work that a game cannot see.
#[test]
fn spawns_that_nobody_sees_cost_a_thousand_clients_no_questions_and_no_bytes() {
    let [idle, busy] = [0, 10_000].map(|spawns| {
        let (mut sim, ann, _) = spread_out(1000);
        for index in 0..spawns {
            let (x, options) = match index % 3 {
                0 => (-1000 - index, SpawnOptions::new()),
                1 => (0, SpawnOptions::new().group(7u8)),
                _ => (0, SpawnOptions::new().configure(|it| it.owner_only = true)),
            };
            sim.server_mut().spawn_with(bead(x), options).unwrap();
        }
        sim.run(12);
        (WORK.take(), sim.traffic(ann).down_bytes)
    });
    assert!(busy.0 <= idle.0 + 3 * 10_000 && busy.1 == idle.1, "{idle:?} became {busy:?}");
}

#[derive(Actor, Default)]
struct Gate {
    #[replicate]
    serial: u32,
}

#[methods]
impl Gate {
    #[rpc(multicast, reliable)]
    fn creak(&mut self, cx: &mut Cx<Self>) {
        note(cx, self.serial);
    }
}

/// The wait is just under the two minutes that are allowed, and 350,000 actors pass meanwhile.
#[test]
fn actors_do_not_pile_up_while_a_call_waits_for_a_level_to_load() {
    let (mut sim, [ann]) = game::<Gate, 1>();
    sim.server_mut().change_level("castle");
    let gate = sim.server_mut().place(0, Gate::default()).unwrap();
    let called = sim.server_mut().spawn(Gate { serial: 1 });
    for id in [gate, called] {
        sim.server_mut().with(id, |gate, cx| gate.creak(cx)).unwrap();
    }
    sim.server_mut().destroy(called).unwrap();
    let mut alive = VecDeque::new();
    for _ in 0..3500 {
        alive.extend((0..100).map(|_| sim.server_mut().spawn(Gate::default())));
        for id in alive.drain(..alive.len().saturating_sub(1000)) {
            sim.server_mut().destroy(id).unwrap();
        }
        sim.run(1);
        let held = sim.client(ann).iter::<Gate>().count();
        assert!(held <= 1200, "the client has {held} actors");
    }
    assert!(log(&mut sim, ann).is_empty() && sim.client(ann).contains(called));
    sim.client_mut(ann).take_level_change().unwrap();
    sim.client_mut(ann).place(0, Gate::default()).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["0", "1"]);
}
