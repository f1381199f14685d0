//! `Sim::settle` finds differences that replication's own records do not show.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use netrole::Vector;
use netrole::prelude::*;
use netrole::sim::{Sim, SimError};

use crate::common::*;

/// A value that can change without anybody borrowing its actor mutably.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
#[serde(from = "u8", into = "u8")]
struct Backdoor(Arc<AtomicU8>);

impl From<u8> for Backdoor {
    fn from(value: u8) -> Self {
        Self(Arc::new(value.into()))
    }
}

impl From<Backdoor> for u8 {
    fn from(value: Backdoor) -> Self {
        value.0.load(Relaxed)
    }
}

#[derive(Wire, Default)]
struct Place(#[wire(serde)] Backdoor);

impl Vector for Place {
    fn to_xyz(&self) -> [f64; 3] {
        [self.0.0.load(Relaxed).into(), 0.0, 0.0]
    }

    fn from_xyz([x, ..]: [f64; 3]) -> Self {
        Self((x as u8).into())
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Safe {
    #[replicate(location)]
    place: Place,
    #[replicate(serde)]
    dial: Backdoor,
    #[replicate]
    gold: u32,
    #[replicate]
    dents: u32,
}

#[methods]
impl Safe {
    /// It borrows the client's copy in every tick, and changes one field.
    #[simulated]
    #[on(tick)]
    fn wear(&mut self, cx: &mut Cx<Self>) {
        self.dents += u32::from(cx.role() != Role::Authority);
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
struct Chest {
    #[replicate(flatten)]
    content: Content,
}

#[derive(Actor, Default)]
struct Content {
    #[replicate(location)]
    place: Place,
    #[replicate(if = "self.is_open.0.load(Relaxed) == 1", reset)]
    gold: u32,
    is_open: Backdoor,
}

fn watched<A: Actor>(actor: A) -> (Sim, ClientId, Id<A>) {
    let (mut sim, [ann]) = game::<A, 1>();
    let (eye, id) = (spawn_for(&mut sim, ann, A::default()), sim.server_mut().spawn(actor));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.settle().unwrap();
    (sim, ann, id)
}

#[track_caller]
fn difference(sim: &mut Sim) -> String {
    match sim.settle() {
        Err(SimError::Diverged { difference, .. }) => difference,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_copy_that_differs_from_what_was_received_is_found_beside_the_clients_own_writes() {
    let (mut sim, ann, safe) = watched(Safe::default());
    assert!(copy(&sim, ann, safe).dents > 0);
    copy(&sim, ann, safe).dial.0.store(7, Relaxed);
    assert_eq!(difference(&mut sim), "Safe#2.dial differs");
}

#[test]
fn a_clients_own_write_between_updates_is_no_difference() {
    let (mut sim, ann, safe) = watched(Safe { gold: 5, ..Safe::default() });
    sim.client_mut(ann).get_mut(safe).unwrap().gold = 9;
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, safe).gold, 9);
}

#[test]
fn a_condition_that_turned_unnoticed_is_found_either_way() {
    for was_open in [0, 1] {
        let content = Content { gold: 5, is_open: was_open.into(), ..Content::default() };
        let (mut sim, _, chest) = watched(Chest { content });
        sim.server().get(chest).unwrap().content.is_open.0.store(1 - was_open, Relaxed);
        assert_eq!(difference(&mut sim), "Chest#2.content.gold differs");
    }
}

#[test]
fn relevancy_is_judged_by_where_actors_really_are() {
    for (from, to, expected) in
        [(200, 0, "is missing"), (0, 200, "is not relevant and was not withdrawn")]
    {
        let content = Content { place: Place(from.into()), ..Content::default() };
        let (mut sim, _, chest) = watched(Chest { content });
        sim.server().get(chest).unwrap().content.place.0.0.store(to, Relaxed);
        assert_eq!(difference(&mut sim), format!("Chest#2 {expected}"));
    }
}

#[test]
fn a_dormant_actor_that_moved_unflushed_is_no_difference_even_after_a_late_joiner_got_it() {
    let (mut sim, _, chest) = watched(Chest::default());
    sim.server_mut().configure(chest, |settings| settings.dormant = true).unwrap();
    sim.settle().unwrap();
    edit(&mut sim, chest).content.place = Place(200.into());
    let bob = sim.connect(netrole::sim::Link::new()).unwrap();
    let eye = spawn_for(&mut sim, bob, Chest::default());
    sim.server_mut().set_viewer(bob, eye).unwrap();
    sim.settle().unwrap();
    assert!(sim.client(bob).contains(chest));
}

#[derive(Actor, Default)]
struct Score(#[replicate] u32);

#[test]
fn settling_waits_for_a_client_that_is_still_connecting() {
    for seed in 0..30 {
        let schema = Schema::new("test").with::<Score>();
        let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), seed);
        let score = sim.server_mut().spawn(Score(3));
        let ann =
            sim.dial(netrole::sim::Link::new().rtt(ms(150)).loss(0.25), ClientConfig::default());
        sim.settle().unwrap();
        assert!(sim.client(ann).contains(score), "seed {seed}");
    }
}
