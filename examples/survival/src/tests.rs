//! The game in the simulator.

use std::time::Duration;

use arcade::{Game, Rng, difference};
use glam::{Vec2, vec2};
use netrole::Options;
use netrole::insight::ExportedSchema;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::Survival;
use crate::island::{CAMP, JETTY};
use crate::rules::*;
use crate::session::{Stick, own_survivor, resume};

/// In ticks.
const SECOND: u32 = 30;
/// Grass that is never overgrown, and is not the camp itself.
const MEADOW: Vec2 = vec2(CAMP.x + 2.5, CAMP.y + 0.5);

fn bad() -> Link {
    Link::new().rtt(Duration::from_millis(120)).jitter(Duration::from_millis(30)).loss(0.1)
}

fn named(name: &str) -> ClientConfig {
    ClientConfig::default().options(Options::new().with("name", name))
}

/// A new island without boars, which would get in the way of most tests.
fn quiet_island() -> Sim {
    let mut server = Survival::server(Survival::config());
    for boar in server.iter::<Boar>().map(|(id, _)| id).collect::<Vec<_>>() {
        server.destroy(boar).unwrap();
    }
    Sim::new(server, 0)
}

/// The server after a crash, with a save from this moment.
fn restart(sim: &Sim) -> Sim {
    let mut file = Vec::new();
    assert!(sim.server().save(&mut file).unwrap().is_empty());
    let mut server = Server::restore(&schema(), Survival::config(), &file[..]).unwrap();
    resume(&mut server);
    Sim::new(server, 1)
}

#[derive(Clone, Copy)]
struct Player {
    client: ClientId,
    id: Id<Survivor>,
}

impl Player {
    fn join(sim: &mut Sim, name: &str) -> Self {
        let client = sim.connect_with(bad(), named(name)).unwrap();
        Self::prepare(sim, client)
    }

    fn prepare(sim: &mut Sim, client: ClientId) -> Self {
        Survival::prepare(sim.client_mut(client));
        sim.run(2 * SECOND);
        Self { client, id: own_survivor(sim.client(client)).unwrap() }
    }

    fn put(self, sim: &mut Sim, position: Vec2) {
        sim.server_mut().get_mut(self.id).unwrap().position = position;
        sim.run(2 * SECOND);
    }

    fn give(self, sim: &mut Sim, item: Item, count: u16) {
        let bag = sim.server().get(self.id).unwrap().bag.unwrap();
        sim.server_mut().get_mut(bag).unwrap().items.add(item, count);
    }

    fn act(self, sim: &mut Sim, action: impl FnOnce(&mut Survivor, &mut Cx<Survivor>)) {
        sim.client_mut(self.client).with(self.id, action).unwrap();
        sim.run(2 * SECOND);
    }

    fn walk(self, sim: &mut Sim, direction: Vec2) {
        for stick in [direction, Vec2::ZERO] {
            sim.client_mut(self.client).insert_resource(Stick(stick));
            sim.run(SECOND);
        }
    }

    // Each of these is as the player's own client has it.

    fn survivor(self, sim: &Sim) -> &Survivor {
        sim.client(self.client).get(self.id).unwrap()
    }

    fn bag(self, sim: &Sim) -> String {
        sim.client(self.client).get(self.survivor(sim).bag.unwrap()).unwrap().items.to_string()
    }

    fn chest(self, sim: &Sim) -> String {
        sim.client(self.client).iter::<Chest>().next().unwrap().1.items.to_string()
    }

    fn tile(self, sim: &Sim, place: Vec2) -> Option<Tile> {
        Chunk::tile_at(sim.client(self.client).scene(), place)
    }

    fn count<A: Actor>(self, sim: &Sim) -> usize {
        sim.client(self.client).iter::<A>().count()
    }
}

fn tree_near_the_camp(sim: &Sim) -> Vec2 {
    let chunks = sim.server().iter::<Chunk>().map(|(_, chunk)| chunk);
    let cells = chunks.flat_map(|chunk| Chunk::cells(chunk.corner()).zip(&chunk.tiles));
    let trees =
        cells.filter(|(_, tile)| **tile == Tile::Tree).map(|(cell, _)| cell.as_vec2() + 0.5);
    trees.min_by_key(|tree| tree.distance(CAMP) as u32).unwrap()
}

/// Has bots play and then rest, and checks each against the server.
fn play(sim: &mut Sim, players: &[Player], seconds: u32, seed: u64) {
    let mut rng = Rng::new(seed);
    for tick in 0..(seconds + 4) * SECOND {
        for player in players {
            Survival::think(sim.client_mut(player.client), &mut rng, tick > seconds * SECOND);
        }
        sim.run(1);
    }
    assert_eq!(sim.server_mut().drain_errors().collect::<Vec<_>>(), []);
    let facts = Survival::facts(sim.server().scene());
    for player in players {
        assert!(sim.client(player.client).is_connected());
        assert_eq!(sim.client_mut(player.client).drain_errors().collect::<Vec<_>>(), []);
        assert_eq!(difference(&facts, &Survival::facts(sim.client(player.client).scene())), None);
    }
}

#[test]
fn bots_build_on_a_bad_link_and_return_to_the_same_world_after_a_restart() {
    for seed in 0..2 {
        let names = ["Ann", "Bob", "Cy", "Di"];
        let mut sim = Sim::new(Survival::server(Survival::config()), seed);
        let players = names.map(|name| Player::join(&mut sim, name));
        play(&mut sim, &players, 90, seed);
        assert!(sim.server().iter::<Wall>().count() >= 3);

        let mut later = restart(&sim);
        let [before, after] = [&sim, &later].map(|sim| Survival::facts(sim.server().scene()));
        assert_eq!([difference(&before, &after), difference(&after, &before)], [None, None]);
        let returned = names.map(|name| Player::join(&mut later, name));
        assert_eq!(
            returned.map(|it| (it.id, it.bag(&later))),
            players.map(|it| (it.id, it.bag(&sim)))
        );
        play(&mut later, &returned, 10, seed);
    }
}

#[test]
fn a_felled_tree_gives_wood_and_grows_back_on_time_across_a_restart() {
    let mut sim = quiet_island();
    let (ann, tree) = (Player::join(&mut sim, "Ann"), tree_near_the_camp(&sim));
    ann.act(&mut sim, |me, cx| me.strike(cx, tree));
    assert_eq!(ann.tile(&sim, tree), Some(Tile::Tree), "it is out of reach");
    ann.put(&mut sim, tree + Vec2::X);
    ann.act(&mut sim, |me, cx| me.strike(cx, tree));
    assert_eq!((ann.tile(&sim, tree), ann.bag(&sim).as_str()), (Some(Tile::Grass), "1 Wood"));
    sim.run(100 * SECOND);

    let mut sim = restart(&sim);
    let bob = Player::join(&mut sim, "Bob");
    assert_eq!(bob.tile(&sim, tree), Some(Tile::Grass));
    let waited = sim.run_until(|sim| bob.tile(sim, tree) == Some(Tile::Tree)).unwrap();
    assert!((14..18).contains(&waited.as_secs()), "{waited:?}");
}

#[test]
fn a_pond_is_still_there_when_its_chunk_is_loaded_again() {
    let mut sim = quiet_island();
    let ann = Player::join(&mut sim, "Ann");
    ann.put(&mut sim, CAMP + Vec2::X);
    for target in [MEADOW, MEADOW, CAMP] {
        ann.act(&mut sim, |me, cx| me.strike(cx, target));
    }
    ann.put(&mut sim, CAMP - Vec2::X * 70.0);
    assert_eq!(ann.tile(&sim, MEADOW), None);
    ann.put(&mut sim, CAMP);
    assert_eq!([MEADOW, CAMP].map(|it| ann.tile(&sim, it)), [Some(Tile::Water), Some(Tile::Grass)]);
}

#[test]
fn a_wall_costs_wood_blocks_the_way_and_is_its_builders_after_a_restart() {
    let mut sim = quiet_island();
    let ann = Player::join(&mut sim, "Ann");
    ann.put(&mut sim, MEADOW - Vec2::X * 2.0);
    ann.act(&mut sim, |me, cx| me.build(cx, Building::Wall, MEADOW));
    assert_eq!(ann.count::<Wall>(&sim), 0);
    ann.give(&mut sim, Item::Wood, 5);
    for target in [MEADOW, MEADOW, CAMP, Vec2::MIN] {
        ann.act(&mut sim, |me, cx| me.build(cx, Building::Wall, target));
    }
    assert_eq!((ann.count::<Wall>(&sim), ann.bag(&sim).as_str()), (1, "3 Wood"));
    ann.walk(&mut sim, Vec2::X);
    assert_eq!(ann.survivor(&sim).position.x.ceil(), MEADOW.x.floor());

    let mut sim = restart(&sim);
    let [bob, ann] = ["Bob", "Ann"].map(|name| Player::join(&mut sim, name));
    bob.put(&mut sim, MEADOW - Vec2::X);
    for (player, walls_left) in [(bob, 1), (ann, 0)] {
        player.act(&mut sim, |me, cx| me.strike(cx, MEADOW));
        assert_eq!(bob.count::<Wall>(&sim), walls_left);
    }
}

#[test]
fn a_chest_passes_items_on_and_shows_them_only_to_those_at_it() {
    let mut sim = quiet_island();
    let [ann, bob] = ["Ann", "Bob"].map(|name| Player::join(&mut sim, name));
    ann.put(&mut sim, MEADOW - Vec2::X);
    ann.give(&mut sim, Item::Stone, 7);
    ann.act(&mut sim, |me, cx| me.build(cx, Building::Chest, MEADOW));
    ann.act(&mut sim, Survivor::use_chest);
    assert_eq!([ann.bag(&sim), ann.chest(&sim), bob.chest(&sim)], ["empty", "4 Stone", "empty"]);
    assert_eq!(bob.count::<Bag>(&sim), 1);

    bob.put(&mut sim, MEADOW - Vec2::Y);
    assert_eq!(bob.chest(&sim), "4 Stone");
    bob.act(&mut sim, Survivor::use_chest);
    assert_eq!([bob.bag(&sim), ann.chest(&sim)], ["4 Stone", "empty"]);
}

#[test]
fn the_raft_carries_a_sleeping_passenger_also_after_a_restart() {
    let mut sim = quiet_island();
    for name in ["Ann", "Bob"] {
        let player = Player::join(&mut sim, name);
        player.put(&mut sim, JETTY - Vec2::X);
        player.act(&mut sim, Survivor::board_or_land);
    }
    let mut sim = restart(&sim);
    let ann = Player::join(&mut sim, "Ann");
    ann.walk(&mut sim, Vec2::X);
    let client = sim.client(ann.client);
    let (bob, sleeper) = client.iter::<Survivor>().find(|(id, _)| *id != ann.id).unwrap();
    assert!(!sleeper.is_awake && ann.survivor(&sim).is_awake);
    assert!(client.location_of::<Vec2>(bob).unwrap().x > JETTY.x + 2.5);

    ann.act(&mut sim, Survivor::board_or_land);
    assert!(sim.server().base_of(ann.id).is_some(), "there is no land to step on");
    (0..2).for_each(|_| ann.walk(&mut sim, Vec2::NEG_X));
    ann.act(&mut sim, Survivor::board_or_land);
    assert_eq!(ann.tile(&sim, ann.survivor(&sim).position), Some(Tile::Sand));
}

#[test]
fn a_boar_bites_and_its_meat_stills_hunger_and_another_takes_its_place() {
    let mut sim = quiet_island();
    let ann = Player::join(&mut sim, "Ann");
    let boar = sim.server_mut().spawn(Boar::new(MEADOW));
    for _ in 0..SECOND {
        sim.server_mut().get_mut(boar).unwrap().position = CAMP;
        sim.run(1);
    }
    assert!(sim.server().get(ann.id).unwrap().health < 100);

    sim.server_mut().get_mut(boar).unwrap().mood = Mood::Asleep;
    ann.act(&mut sim, |me, cx| me.strike(cx, CAMP));
    assert_eq!((ann.count::<Boar>(&sim), ann.bag(&sim).as_str()), (0, "1 Meat"));
    sim.run(60 * SECOND);
    assert_eq!(ann.count::<Boar>(&sim), 1);
    assert!(ann.survivor(&sim).hunger >= 20);
    ann.act(&mut sim, Survivor::eat);
    assert!(ann.survivor(&sim).hunger <= 1 && ann.bag(&sim) == "empty");
}

fn join_with_version_1(sim: &mut Sim, name: &str) -> Player {
    let client = sim.connect_as(&schema().version(1), bad(), named(name)).unwrap();
    Player::prepare(sim, client)
}

#[test]
fn an_old_client_plays_beside_a_current_one_and_never_goes_hungry() {
    let mut sim = Sim::new(Survival::server(Survival::config()), 0);
    let players = [join_with_version_1(&mut sim, "Old"), Player::join(&mut sim, "New")];
    let hunger = |sim: &Sim| players.map(|player| sim.server().get(player.id).unwrap().hunger);
    sim.run(10 * SECOND);
    assert!(matches!(hunger(&sim), [0, 3..=5]));
    play(&mut sim, &players, 60, 0);
    assert_eq!(hunger(&sim)[0], 0);
}

#[test]
fn an_old_client_sees_no_meat_and_has_it_after_an_update() {
    let mut sim = quiet_island();
    let ann = join_with_version_1(&mut sim, "Ann");
    ann.give(&mut sim, Item::Stone, 2);
    ann.give(&mut sim, Item::Meat, 5);
    sim.run(2 * SECOND);
    assert_eq!(ann.bag(&sim), "2 Stone");
    assert_eq!(Player::join(&mut sim, "Ann").bag(&sim), "2 Stone, 5 Meat");
}

/// The file is what `survival schema` printed in a build without any of the parts that have `since = 2`.
#[test]
fn the_patch_keeps_the_clients_and_saves_of_version_1() {
    let old: ExportedSchema = include_str!("../version-1.schema").parse().unwrap();
    assert_eq!(old.version(), 1);
    assert_eq!(old.differences(&schema().export()), []);
    assert_eq!(old.save_risks(&schema().export()), []);
}
