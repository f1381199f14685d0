//! Actors that both sides load for themselves.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, Error};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 10.0)]
struct Door {
    #[replicate(location)]
    position: [f32; 2],
    #[replicate]
    label: String,
    #[replicate]
    is_open: bool,
    #[replicate(if = "net.initial")]
    paint: u8,
}

#[methods]
impl Door {
    #[rpc(multicast, reliable)]
    fn creak(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("creak {}", self.label));
    }
}

#[derive(Actor, Default)]
struct Player {
    #[replicate(location)]
    position: [f32; 2],
}

fn schema() -> Schema {
    Schema::new("test").with::<Door>().with::<Player>()
}

fn door(key: u32) -> Door {
    Door {
        position: [0.0; 2],
        label: format!("the door with the long name, number {key}"),
        is_open: key == 1,
        paint: 0,
    }
}

fn look(sim: &mut Sim, client: ClientId) -> Id<Player> {
    let player = spawn_for(sim, client, Player::default());
    sim.server_mut().set_viewer(client, player).unwrap();
    player
}

fn load(sim: &mut Sim, client: ClientId, count: u32) -> Vec<Id<Door>> {
    (0..count).map(|key| sim.client_mut(client).place(key, door(key)).unwrap()).collect()
}

fn build(sim: &mut Sim, count: u32) -> Vec<Id<Door>> {
    (0..count).map(|key| sim.server_mut().place(key, door(key)).unwrap()).collect()
}

#[test]
fn only_differences_are_sent() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let doors = build(&mut sim, 1000);
    assert_eq!(load(&mut sim, ann, 1000), doors);
    assert!(cost(&mut sim, ann, |sim| _ = look(sim, ann)) < 25);
    assert!(cost(&mut sim, ann, |sim| edit(sim, doors[1]).is_open = false) < 25);
    assert!(!copy(&sim, ann, doors[1]).is_open && copy(&sim, ann, doors[1]).label == door(1).label);
    assert_eq!(sim.server_mut().place(1, door(1)), Err(Error::KeyTaken(1)));
}

#[test]
fn relevancy_never_destroys_a_level_actor_and_it_catches_up_on_return() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let (doors, player) = (build(sim, 1), look(sim, ann));
        load(sim, ann, 1);
        for (x, is_open, expected) in
            [(0.0, true, true), (99.0, true, true), (99.0, false, true), (0.0, false, false)]
        {
            edit(sim, player).position[0] = x;
            edit(sim, doors[0]).is_open = is_open;
            sim.settle().unwrap();
            assert_eq!(copy(sim, ann, doors[0]).is_open, expected);
        }
    });
}

#[test]
fn an_actor_that_left_the_range_before_it_was_placed_is_as_loaded_until_it_returns() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let (doors, player) = (build(&mut sim, 1), look(&mut sim, ann));
    edit(&mut sim, doors[0]).is_open = true;
    edit(&mut sim, doors[0]).paint = 4;
    sim.run(30);
    edit(&mut sim, player).position[0] = 99.0;
    sim.run(300);
    load(&mut sim, ann, 1);
    for (x, expected) in [(99.0, (false, 0)), (0.0, (true, 4))] {
        edit(&mut sim, player).position[0] = x;
        sim.settle().unwrap();
        let door = copy(&sim, ann, doors[0]);
        assert_eq!((door.is_open, door.paint), expected);
    }
}

#[test]
fn a_late_joiner_learns_what_changed_and_what_was_destroyed_however_late_it_loads() {
    for (seed, loading_ticks) in seeds(8).zip([0, 60].into_iter().cycle()) {
        let (mut sim, []) = game_with(&schema(), ServerConfig::default(), Link::new(), seed);
        let doors = build(&mut sim, 3);
        edit(&mut sim, doors[0]).is_open = true;
        edit(&mut sim, doors[0]).paint = 4;
        sim.server_mut().destroy(doors[2]).unwrap();
        let bob = sim.connect(terrible()).unwrap();
        look(&mut sim, bob);
        sim.server_mut().with(doors[1], |door, cx| door.creak(cx)).unwrap();
        sim.run(loading_ticks);
        edit(&mut sim, doors[0]).label.clear();
        sim.run(loading_ticks);
        load(&mut sim, bob, 3);
        sim.settle().unwrap();
        assert_eq!(copy(&sim, bob, doors[0]).paint, 4);
        assert!(copy(&sim, bob, doors[0]).is_open && !sim.client(bob).contains(doors[2]));
        assert_eq!(log(&mut sim, bob), [format!("creak {}", door(1).label)]);
    }
}

#[test]
fn changing_the_level_keeps_the_connections_and_the_players() {
    on_terrible_links(&schema(), |sim, [ann]| {
        let (old, player) = (build(sim, 2), look(sim, ann));
        load(sim, ann, 2);
        sim.server_mut().destroy(old[0]).unwrap();
        edit(sim, old[1]).label.clear();
        sim.run(2);
        sim.server_mut().change_level("cellar");
        let new = build(sim, 2);
        edit(sim, new[0]).is_open = true;
        ticks_until(sim, |sim| sim.client(ann).level() == "cellar");
        assert_eq!(
            [(); 2].map(|()| sim.client_mut(ann).take_level_change()),
            [Some("cellar".to_owned()), None]
        );
        assert_eq!(sim.client(ann).iter::<Door>().count(), 0);
        assert_eq!(load(sim, ann, 2), new);
        sim.settle().unwrap();
        assert!(old != new && sim.client(ann).contains(player));
        assert!(copy(sim, ann, new[0]).is_open && copy(sim, ann, new[1]).label == door(1).label);
    });
}

#[test]
fn a_client_knows_the_level_as_soon_as_it_is_connected() {
    for seed in seeds(12) {
        let (mut sim, []) = game_with(&schema(), ServerConfig::default(), Link::new(), seed);
        sim.server_mut().change_level("a level with a long name ".repeat(100));
        let ann = sim.connect(terrible()).unwrap();
        assert_eq!(sim.client(ann).level(), sim.server().level());
    }
}

#[test]
fn a_level_that_differs_between_the_builds_ends_the_connection_with_the_reason() {
    let (mut sim, [ann]) = game_with(&schema(), ServerConfig::default(), Link::new(), 0);
    let doors = build(&mut sim, 1);
    look(&mut sim, ann);
    sim.client_mut(ann).place(0, Player::default()).unwrap();
    edit(&mut sim, doors[0]).is_open = true;
    sim.settle().unwrap();
    let reason = sim.client(ann).disconnect_reason().unwrap();
    assert_eq!(reason.cause(), Cause::Incompatible);
    assert!(reason.message().ends_with("is a `Door` on the server and a `Player` on the client"));
}
