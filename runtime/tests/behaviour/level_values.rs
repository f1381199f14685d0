//! Level actors whose values differ between the machines, or that go out of range and come back.

use netrole::insight::Reason;
use netrole::prelude::*;
use netrole::replay::Replay;
use netrole::sim::{Link, Sim};

use crate::common::*;

const OPENERS: u8 = 7;

#[derive(Actor, Default)]
#[actor(cull_distance = 50.0)]
struct Chest {
    #[replicate(location)]
    at: [f32; 2],
    #[replicate]
    cells: Vec<u8>,
    #[replicate(if = "net.in_group(OPENERS)", reset, notify = on_items)]
    items: Vec<u32>,
    #[replicate(from = owner)]
    label: u8,
    #[replicate(if = "net.initial")]
    maker: u8,
    #[replicate(notify = on_twin)]
    twin: Option<Id<Chest>>,
    #[replicate(if = "net.dirty")]
    dents: u8,
}

#[methods]
impl Chest {
    fn on_items(&mut self, cx: &mut Cx<Self>, _old: Vec<u32>) {
        note(cx, format!("items {:?}", self.items));
    }

    fn on_twin(&mut self, cx: &mut Cx<Self>, _old: Option<Id<Self>>) {
        note(cx, format!("twin {}", self.twin.is_some_and(|twin| cx.contains(twin))));
    }

    #[rpc(server, reliable)]
    fn smash(&mut self, cx: &mut Authority<Self>) {
        cx.destroy(cx.id()).unwrap();
    }

    #[rpc(multicast, reliable)]
    fn rattle(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("cells {:?}", self.cells));
    }
}

fn with_cells(cells: &[u8]) -> Chest {
    Chest { cells: cells.to_vec(), ..Chest::default() }
}

fn schema() -> Schema {
    Schema::new("test").with::<Chest>()
}

/// Ann looks from the origin, through an actor of her own.
fn cellar(link: Link, seed: u64) -> (Sim, ClientId, Id<Chest>) {
    let config = ServerConfig::default().relevancy_timeout(ms(200)).max_calls_per_second(10);
    let (mut sim, [ann]) = game_with(&schema(), config, link, seed);
    let eye = spawn_for(&mut sim, ann, Chest::default());
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.settle().unwrap();
    (sim, ann, eye)
}

fn walk_to(sim: &mut Sim, eye: Id<Chest>, x: f32) {
    edit(sim, eye).at[0] = x;
    sim.settle().unwrap();
}

#[test]
fn a_client_that_placed_other_values_gets_the_servers_whoever_places_first() {
    for (seed, is_client_first) in seeds(8).zip([true, false].into_iter().cycle()) {
        let (mut sim, ann, _) = cellar(terrible(), seed);
        let mut id = None;
        for is_client in [is_client_first, !is_client_first] {
            id = match is_client {
                true => {
                    sim.client_mut(ann).place(0, Chest { label: 3, ..with_cells(&[1, 1]) }).ok()
                }
                false => sim.server_mut().place(0, with_cells(&[0, 1])).ok(),
            };
            sim.settle().unwrap();
        }
        let chest = copy(&sim, ann, id.unwrap());
        assert_eq!((&chest.cells[..], chest.label), (&[0, 1][..], 0));
    }
}

#[test]
fn a_client_that_places_far_ahead_of_the_server_still_gets_every_value() {
    const CHESTS: u32 = 20_000;
    let (mut sim, ann, _) = cellar(Link::new(), 0);
    for key in 0..CHESTS {
        sim.client_mut(ann).place(key, with_cells(&[1])).unwrap();
    }
    sim.settle().unwrap();
    let ids = [0, CHESTS - 1].map(|key| sim.server_mut().place(key, with_cells(&[2])).unwrap());
    sim.settle().unwrap();
    assert_eq!(ids.map(|id| copy(&sim, ann, id).cells[0]), [2, 2]);
}

#[test]
fn a_call_that_waited_for_place_sees_the_servers_values() {
    let (mut sim, ann, _) = cellar(Link::new().rtt(ms(100)), 0);
    let id = sim.server_mut().place(0, with_cells(&[0, 1])).unwrap();
    sim.server_mut().with(id, |chest, cx| chest.rattle(cx)).unwrap();
    sim.run(30);
    sim.client_mut(ann).place(0, with_cells(&[1, 1])).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["cells [0, 1]"]);
}

#[test]
fn explain_says_that_a_client_has_not_placed_an_actor() {
    let (mut sim, ann, _) = cellar(Link::new(), 0);
    let id = sim.server_mut().place(0, with_cells(&[0, 1])).unwrap();
    let reason = |sim: &mut Sim| {
        sim.settle().unwrap();
        sim.server().explain(id, "cells", ann).unwrap().reason
    };
    assert_eq!(reason(&mut sim), Reason::NotPlaced);
    sim.client_mut(ann).place(0, with_cells(&[1, 1])).unwrap();
    assert_eq!(reason(&mut sim), Reason::UpToDate);
}

#[test]
fn a_hidden_field_that_the_server_placed_otherwise_changes_no_byte() {
    let traffic = |items: Vec<u32>| {
        let (mut sim, ann, _) = cellar(Link::new(), 0);
        sim.server_mut().place(0, Chest { items, ..with_cells(&[1; 50]) }).unwrap();
        sim.client_mut(ann).place(0, with_cells(&[1; 50])).unwrap();
        sim.run(60);
        sim.traffic(ann)
    };
    assert_eq!(traffic(vec![]), traffic(vec![9]));
}

/// The server captures a dormant actor for each client that gains it.
#[test]
fn another_clients_sight_of_an_unflushed_change_changes_no_byte() {
    let traffic = |is_seen_by_bob: bool| {
        let (mut sim, ann, _) = cellar(Link::new(), 0);
        let bob = sim.connect(Link::new()).unwrap();
        let id = sim.server_mut().place(0, Chest::default()).unwrap();
        sim.server_mut().configure(id, |settings| settings.dormant = true).unwrap();
        for client in [ann, bob] {
            sim.client_mut(client).place(0, Chest::default()).unwrap();
        }
        sim.run(10);
        edit(&mut sim, id).label = 1;
        sim.server_mut().flush(id).unwrap();
        let eye = spawn_for(&mut sim, bob, Chest { at: [500.0, 0.0], ..Chest::default() });
        sim.server_mut().set_viewer(bob, eye).unwrap();
        sim.run(10);
        edit(&mut sim, id).cells = vec![5];
        edit(&mut sim, eye).at[0] = if is_seen_by_bob { 45.0 } else { 499.0 };
        sim.server_mut().override_relevancy(ann, eye, Some(false)).unwrap();
        sim.run(30);
        assert_eq!(copy(&sim, bob, id).cells.len(), usize::from(is_seen_by_bob));
        sim.server_mut().join_group(ann, OPENERS + 1).unwrap();
        sim.run(30);
        sim.traffic(ann)
    };
    assert_eq!(traffic(false), traffic(true));
}

#[test]
fn a_field_that_one_client_got_early_goes_back_to_its_loaded_value() {
    let (mut sim, ann, _) = cellar(Link::new(), 0);
    let id = sim.server_mut().place(0, with_cells(&[1])).unwrap();
    sim.server_mut().configure(id, |settings| settings.dormant = true).unwrap();
    sim.client_mut(ann).place(0, with_cells(&[1])).unwrap();
    sim.settle().unwrap();
    edit(&mut sim, id).cells = vec![2];
    sim.server_mut().with(id, |chest, cx| chest.rattle(cx)).unwrap();
    sim.run(5);
    assert_eq!(log(&mut sim, ann), ["cells [2]"]);
    edit(&mut sim, id).cells = vec![1];
    sim.server_mut().flush(id).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, id).cells, [1]);
}

#[test]
fn a_servers_replay_has_the_values_that_the_server_placed() {
    let (mut server, tape) = (Server::new(&schema(), ServerConfig::default()), Tape::default());
    let id = server.place(0, with_cells(&[0, 1])).unwrap();
    server.record(tape.clone()).unwrap();
    drop(server);
    let load = |client: &mut Client| _ = client.place(0, with_cells(&[1, 1]));
    let mut playback = Replay::from_bytes(tape.bytes())
        .unwrap()
        .play(&schema(), ClientConfig::default(), load)
        .unwrap();
    playback.seek(playback.length());
    assert_eq!(playback.client().get(id).unwrap().cells, [0, 1]);
}

#[test]
fn a_reset_field_follows_a_condition_that_turned_while_the_actor_was_out_of_range() {
    for (is_still_member, expected) in [(false, &[][..]), (true, &[1, 2, 3])] {
        let (mut sim, ann, eye) = cellar(Link::new().rtt(ms(200)), 0);
        let id = sim.server_mut().place(0, Chest::default()).unwrap();
        sim.client_mut(ann).place(0, Chest::default()).unwrap();
        edit(&mut sim, id).items = vec![1, 2, 3];
        sim.server_mut().join_group(ann, OPENERS).unwrap();
        walk_to(&mut sim, eye, 0.0);
        walk_to(&mut sim, eye, 200.0);
        assert_eq!(log(&mut sim, ann), ["items [1, 2, 3]", "items []"]);
        if !is_still_member {
            sim.server_mut().leave_group(ann, OPENERS).unwrap();
        }
        walk_to(&mut sim, eye, 0.0);
        assert_eq!(copy(&sim, ann, id).items, expected);
    }
}

#[test]
fn a_write_that_the_server_never_took_goes_when_a_level_actor_is_taken_away() {
    for x in [0.0, 200.0] {
        let (mut sim, ann, _) = cellar(Link::new().rtt(ms(200)), 0);
        let chest = || Chest { at: [x, 0.0], ..Chest::default() };
        let id = sim.server_mut().place(0, chest()).unwrap();
        sim.client_mut(ann).place(0, chest()).unwrap();
        sim.server_mut().set_owner(id, ann).unwrap();
        sim.settle().unwrap();
        sim.server_mut().clear_owner(id).unwrap();
        sim.client_mut(ann).get_mut(id).unwrap().label = 9;
        sim.settle().unwrap();
        assert_eq!(copy(&sim, ann, id).label, 0);
    }
}

#[test]
fn a_field_is_notified_when_the_level_actor_that_it_names_is_placed() {
    let (mut sim, ann, eye) = cellar(Link::new(), 0);
    edit(&mut sim, eye).twin = sim.server_mut().place(0, Chest::default()).ok();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["twin false"]);
    sim.client_mut(ann).place(0, Chest::default()).unwrap();
    sim.settle().unwrap();
    assert_eq!(log(&mut sim, ann), ["twin true"]);
}

#[test]
fn a_level_actors_field_is_notified_each_time_that_its_target_comes_back() {
    let (mut sim, ann, eye) = cellar(Link::new(), 0);
    let id = sim.server_mut().place(0, Chest::default()).unwrap();
    sim.client_mut(ann).place(0, Chest::default()).unwrap();
    edit(&mut sim, id).twin = Some(sim.server_mut().spawn(Chest::default()));
    for x in [0.0, 200.0, 0.0] {
        walk_to(&mut sim, eye, x);
    }
    assert_eq!(log(&mut sim, ann), ["twin true", "twin true"]);
}

#[test]
fn a_late_loader_gets_the_fields_that_only_a_first_update_has() {
    for seed in seeds(6) {
        let (mut sim, ann, _) = cellar(terrible(), seed);
        let (saved, options) =
            (Chest { label: 7, maker: 8, ..Chest::default() }, netrole::SpawnOptions::new());
        let id = sim.server_mut().place_with(0, saved, options.owner(ann)).unwrap();
        sim.run(90);
        sim.client_mut(ann).place(0, Chest::default()).unwrap();
        sim.settle().unwrap();
        edit(&mut sim, id).maker = 9;
        sim.settle().unwrap();
        assert_eq!((copy(&sim, ann, id).label, copy(&sim, ann, id).maker), (7, 8));
    }
}

#[derive(Actor, Default)]
struct Sundial {
    #[replicate(if = "net.initial")]
    motto: Vec<u8>,
    #[replicate]
    shadow: Vec<u8>,
}

/// A playback takes several packets in one update, where the recorded client took them singly.
#[test]
fn a_late_loaders_replay_has_the_fields_that_only_a_first_update_has() {
    let schema = schema().with::<Sundial>();
    for (delay, len) in (10..16).flat_map(|delay| [(delay, 3), (delay, 1500)]) {
        let mut sim = Sim::new(Server::new(&schema, ServerConfig::default().tick_rate(128)), 0);
        let (ann, tape) = (sim.dial(Link::new(), ClientConfig::default()), Tape::default());
        sim.client_mut(ann).record(tape.clone()).unwrap();
        let mut rng = Rng::new(0);
        let motto = rng.bytes(len);
        let saved = Sundial { motto: motto.clone(), shadow: rng.bytes(len) };
        let id = sim.server_mut().place(0, saved).unwrap();
        for tick in 0..200 {
            if tick == 100 + delay {
                sim.client_mut(ann).place(0, Sundial::default()).unwrap();
            }
            edit(&mut sim, id).shadow[0] = tick;
            sim.run(1);
        }
        assert_eq!(copy(&sim, ann, id).motto, motto);

        let prepare = |client: &mut Client| _ = client.place(0, Sundial::default()).unwrap();
        let replay = Replay::from_bytes(tape.bytes()).unwrap();
        let mut playback = replay.play(&schema, ClientConfig::default(), prepare).unwrap();
        playback.update(replay.duration());
        assert!(playback.client().get(id).unwrap().motto == motto, "{len} bytes, {delay} late");
    }
}

#[test]
fn an_actor_that_is_torn_off_before_it_is_placed_has_the_servers_values() {
    let (mut sim, ann, _) = cellar(Link::new(), 0);
    let id = sim.server_mut().place(0, with_cells(&[0, 1])).unwrap();
    sim.run(30);
    sim.server_mut().tear_off(id).unwrap();
    sim.run(30);
    sim.client_mut(ann).place(0, with_cells(&[1, 1])).unwrap();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, id).cells, [0, 1]);
}

#[test]
fn a_reset_field_that_never_changed_is_reset_too() {
    let (mut sim, ann, _) = cellar(Link::new(), 0);
    let chest = || Chest { items: vec![50], ..Chest::default() };
    sim.server_mut().join_group(ann, OPENERS).unwrap();
    let id = sim.server_mut().place(0, chest()).unwrap();
    sim.client_mut(ann).place(0, chest()).unwrap();
    sim.settle().unwrap();
    sim.server_mut().leave_group(ann, OPENERS).unwrap();
    sim.settle().unwrap();
    assert!(copy(&sim, ann, id).items.is_empty());
}

#[test]
fn the_digests_of_a_large_level_do_not_hold_up_a_call() {
    let mut sim = Sim::new(Server::new(&schema(), ServerConfig::default()), 0);
    let ann =
        sim.connect_with(Link::new().rtt(ms(50)), ClientConfig::default().upload(8000)).unwrap();
    let own = spawn_for(&mut sim, ann, Chest::default());
    sim.settle().unwrap();
    for key in 0..20_000 {
        sim.client_mut(ann).place(key, with_cells(&[1])).unwrap();
    }
    sim.run(1);
    sim.client_mut(ann).with(own, |chest, cx| chest.smash(cx)).unwrap();
    assert!(ticks_until(&mut sim, |sim| !sim.server().contains(own)) < 20);
}

#[test]
fn net_dirty_holds_for_a_late_joiner_whoever_saw_the_change() {
    for x in [0.0, 500.0] {
        let (mut sim, ann, eye) = cellar(Link::new(), 0);
        walk_to(&mut sim, eye, x);
        let id = sim.server_mut().place(0, Chest::default()).unwrap();
        sim.client_mut(ann).place(0, Chest::default()).unwrap();
        sim.settle().unwrap();
        edit(&mut sim, id).dents = 3;
        sim.settle().unwrap();

        let bob = sim.connect(Link::new()).unwrap();
        sim.client_mut(bob).place(0, Chest::default()).unwrap();
        sim.server_mut().set_viewer(bob, id).unwrap();
        sim.settle().unwrap();
        assert_eq!(copy(&sim, bob, id).dents, 3, "with Ann at {x}");
    }
}
