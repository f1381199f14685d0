//! `#[replicate(if = ..)]`.

use std::sync::atomic::{AtomicU32, Ordering};

use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Card {
    #[replicate]
    public: u8,
    #[replicate(if = "self.is_face_up")]
    kept: u8,
    #[replicate(if = self.is_face_up, reset)]
    wiped: u8,
    #[replicate(if = "net.initial")]
    first: Vec<u8>,
    #[replicate(if = "net.in_group(self.team)")]
    plan: u8,
    #[replicate(if = "net.role == Role::Authority && net.remote_role == Role::SimulatedProxy")]
    for_others: u8,
    is_face_up: bool,
    team: u8,
}

fn schema() -> Schema {
    Schema::new("test").with::<Card>()
}

#[test]
fn a_field_is_sent_when_its_condition_turns_true_and_kept_or_reset_when_it_turns_false() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let card = sim.server_mut().spawn(Card { kept: 3, wiped: 4, ..Card::default() });
        for (is_face_up, expected) in
            [(false, (0, 0)), (true, (3, 4)), (false, (3, 0)), (true, (3, 4))]
        {
            edit(sim, card).is_face_up = is_face_up;
            sim.settle().unwrap();
            assert_eq!((copy(sim, ann, card).kept, copy(sim, ann, card).wiped), expected);
        }
    });
}

#[test]
fn initial_holds_until_the_first_update_is_acknowledged() {
    let (mut sim, [ann]) = game::<Card, 1>();
    sim.set_links(ann, Link::new(), cut());
    let card = sim.server_mut().spawn(Card { first: vec![1], ..Card::default() });
    sim.run(3);
    edit(&mut sim, card).first = vec![2];
    sim.run(3);
    sim.set_link(ann, Link::new());
    sim.settle().unwrap();
    edit(&mut sim, card).first = vec![3];
    let bob = sim.connect(Link::new()).unwrap();
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, card).first[0], copy(&sim, bob, card).first[0]), (2, 3));
}

#[test]
fn an_initial_field_larger_than_a_packet_arrives() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let first = Rng::new(1).bytes(30_000);
        let card = sim.server_mut().spawn(Card { first: first.clone(), ..Card::default() });
        for public in 0..100 {
            edit(sim, card).public = public;
            sim.run(1);
        }
        sim.settle().unwrap();
        assert!(copy(sim, ann, card).first == first);
    });
}

#[derive(Actor, Default)]
struct Tally {
    #[replicate]
    main: u8,
    #[replicate(if = "net.owner")]
    private: u8,
    #[replicate(if = "net.dirty")]
    stamp: u64,
    #[replicate(if = "!net.dirty && !net.initial")]
    at_rest: u64,
}

#[test]
fn dirty_holds_while_a_change_that_this_viewer_may_see_is_unacknowledged() {
    let (mut sim, [ann, bob]) = game::<Tally, 2>();
    let tally = spawn_for(&mut sim, ann, Tally { stamp: 1, at_rest: 1, ..Tally::default() });
    sim.settle().unwrap();
    assert_eq!((copy(&sim, bob, tally).stamp, copy(&sim, bob, tally).at_rest), (1, 1));
    (edit(&mut sim, tally).main, edit(&mut sim, tally).at_rest) = (1, 2);
    sim.run(1);
    assert_eq!((copy(&sim, bob, tally).main, copy(&sim, bob, tally).at_rest), (1, 1));
    sim.settle().unwrap();
    assert_eq!(copy(&sim, bob, tally).at_rest, 2);
    (edit(&mut sim, tally).private, edit(&mut sim, tally).at_rest) = (1, 3);
    sim.run(1);
    assert_eq!((copy(&sim, ann, tally).at_rest, copy(&sim, bob, tally).at_rest), (2, 3));
}

#[test]
fn groups_and_roles_are_judged_per_viewer() {
    on_terrible_links(&schema(), |sim, [ann, bob]| {
        let card = spawn_for(sim, ann, Card { plan: 1, for_others: 2, team: 7, ..Card::default() });
        sim.server_mut().join_group(ann, 7u8).unwrap();
        sim.settle().unwrap();
        let seen = |sim: &netrole::sim::Sim| {
            [ann, bob]
                .map(|client| (copy(sim, client, card).plan, copy(sim, client, card).for_others))
        };
        assert_eq!(seen(sim), [(1, 0), (0, 2)]);
        sim.server_mut().leave_group(ann, 7u8).unwrap();
        sim.server_mut().join_group(bob, 7u8).unwrap();
        edit(sim, card).plan = 5;
        sim.settle().unwrap();
        assert_eq!(seen(sim), [(1, 0), (5, 2)]);
    });
}

#[derive(Actor, Default)]
struct Stats {
    #[replicate]
    level: u8,
    #[replicate(if = "net.owner")]
    gold: u8,
}

#[derive(Actor, Default)]
struct Hero {
    #[replicate(flatten)]
    stats: Stats,
}

#[test]
fn a_late_joiner_with_other_rights_holds_all_that_it_may_see_and_no_more() {
    let (mut sim, [ann]) = game::<Hero, 1>();
    let hero = spawn_for(&mut sim, ann, Hero { stats: Stats { level: 1, gold: 9 } });
    sim.settle().unwrap();
    edit(&mut sim, hero).stats.level = 2;
    let bob = sim.connect(Link::new()).unwrap();
    sim.settle().unwrap();
    assert_eq!(
        [ann, bob]
            .map(|client| &copy(&sim, client, hero).stats)
            .map(|stats| (stats.level, stats.gold)),
        [(2, 9), (2, 0)]
    );
}

#[derive(Actor, Default)]
struct Counted {
    #[replicate(if = "self.judged.fetch_add(1, Ordering::Relaxed) < u32::MAX && !net.owner")]
    value: u8,
    judged: AtomicU32,
}

#[test]
fn viewers_with_the_same_outcome_share_the_work() {
    let (mut sim, _) = game::<Counted, 50>();
    let counted = sim.server_mut().spawn(Counted::default());
    sim.settle().unwrap();
    *edit(&mut sim, counted) = Counted { value: 1, judged: AtomicU32::new(0) };
    sim.run(5);
    assert!(sim.server().get(counted).unwrap().judged.load(Ordering::Relaxed) <= 3);
}
