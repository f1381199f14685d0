//! A whole world that is saved and restored.

mod accounts;
mod changes;
mod files;
mod game;
mod single_actors;

use std::collections::BTreeSet;
use std::time::Duration;

use glam::Vec3;
use netrole::prelude::*;
use netrole::save::{Omission, SaveError};
use netrole::sim::{Link, Sim};
use netrole::{Error, Owner, SpawnOptions};

use crate::common::terrible;
use game::{Chest, Growth, Island, Log, Pawn, Plant, Wave, island, pawn_at};

fn saved(server: &Server) -> Vec<u8> {
    let mut file = Vec::new();
    assert_eq!(server.save(&mut file).unwrap(), []);
    file
}

fn restored_with(config: ServerConfig, file: &[u8]) -> Sim {
    let mut server = Server::restore(&game::schema(), config, file).unwrap();
    server.insert_resource(Log::default());
    assert_eq!(server.drain_errors().collect::<Vec<_>>(), []);
    Sim::new(server, 2)
}

fn restarted(server: &Server) -> Sim {
    restored_with(ServerConfig::default(), &saved(server))
}

/// A client that has loaded the island's level.
fn join(sim: &mut Sim) -> ClientId {
    let client = sim.connect(terrible()).unwrap();
    sim.client_mut(client).place(0, Chest::default()).unwrap();
    client
}

fn take_log(sim: &mut Sim) -> Vec<(u64, String)> {
    std::mem::take(&mut sim.server_mut().resource_mut::<Log>().unwrap().0)
}

fn deeds(sim: &mut Sim) -> Vec<String> {
    take_log(sim).into_iter().map(|(_, what)| what).collect()
}

#[track_caller]
fn assert_is_the_island(server: &Server) {
    let Island { sim, ann, bag, raft, gate, plant } = island();
    let old = sim.server();
    // `Debug` tells -0 from 0.
    let values = |server: &Server| {
        format!(
            "{:?}",
            (Vec::from_iter(server.iter::<Pawn>()), Vec::from_iter(server.iter::<Chest>()))
        )
    };
    assert_eq!(values(server), values(old));
    assert_eq!(
        (server.tick(), server.game_time(), server.level()),
        (old.tick(), old.game_time(), "beach")
    );
    assert_eq!([server.base_of(ann), server.instigator_of(ann)], [Some(raft.any()); 2]);
    assert_eq!(server.direct_owner_of(bag), Some(Owner::Actor(ann.any())));
    assert_eq!(server.settings_of(bag), old.settings_of(bag));
    assert_eq!(server.kept_for("ann").collect::<Vec<_>>(), [ann.any()]);
    assert!(server.contains(gate) && server.contains(plant));
}

#[test]
fn a_restored_world_has_the_same_ids_exact_values_and_ties() {
    assert_is_the_island(restarted(restarted(island().sim.server()).server()).server());
}

#[test]
fn one_seed_gives_one_file() {
    assert_eq!(saved(island().sim.server()), saved(island().sim.server()));
}

#[test]
fn only_marked_fields_and_types_are_saved() {
    let mut server = game::server();
    let pawn = server.spawn(Pawn { ping: 80, cache: 3, stamina: 0.4, ..Pawn::default() });
    let wave = server.spawn(Wave::default());
    let sim = restarted(&server);
    assert_eq!(sim.server().get(pawn), Some(&Pawn { stamina: 0.4, ..Pawn::default() }));
    assert!(!sim.server().contains(wave));
}

#[test]
fn clients_of_a_restored_world_get_what_they_may_see_and_its_level_as_it_was_left() {
    let Island { sim, bag, gate, .. } = island();
    let mut sim = restarted(sim.server());
    let client = sim.connect(terrible()).unwrap();
    assert_eq!(sim.client_mut(client).take_level_change().as_deref(), Some("beach"));
    let [_, ruin] = [0, 1].map(|key| sim.client_mut(client).place(key, Chest::default()).unwrap());
    sim.settle().unwrap();
    assert_eq!(sim.client(client).get(gate).unwrap().cells, [1, 2, 255]);
    assert!(!sim.client(client).contains(ruin) && !sim.client(client).contains(bag));
    for key in [0, 1] {
        assert_eq!(sim.server_mut().place(key, Chest::default()), Err(Error::KeyTaken(key)));
    }
    sim.server_mut().join_group(client, 7u8).unwrap();
    sim.settle().unwrap();
    assert!(sim.client(client).contains(bag));
}

#[test]
fn timers_and_lifespans_run_in_the_ticks_in_which_they_would_have() {
    for (scale, ticks) in [(1.0, 1), (0.3, 17), (2.5, 8)] {
        let mut old = Sim::new(game::server(), 1);
        old.server_mut().set_time_scale(scale).unwrap();
        let options =
            SpawnOptions::new().configure(|it| it.lifespan = Some(Duration::from_secs(5)));
        let plant = old.server_mut().spawn_with(Plant::default(), options).unwrap();
        old.run(ticks);
        take_log(&mut old);
        let mut new = restarted(old.server());
        let [expected, mut found] = [&mut old, &mut new].map(|sim| {
            sim.run_until(|sim| !sim.server().contains(plant)).unwrap();
            let end =
                (sim.server().tick(), format!("{:.6} s", sim.server().game_time().as_secs_f64()));
            [take_log(sim), vec![end]].concat()
        });
        assert_eq!(found.remove(0), (ticks.into(), "restore".to_owned()));
        assert_eq!((expected.len(), found), (5, expected));
    }
}

#[test]
fn a_saved_timer_can_be_cancelled_also_at_another_tick_rate() {
    let Island { sim, plant, .. } = island();
    let mut new = restored_with(ServerConfig::default().tick_rate(100), &saved(sim.server()));
    assert!(
        new.server().server_time().abs_diff(sim.server().server_time())
            <= Duration::from_millis(10)
    );
    let timer = new.server().get(plant).unwrap().withering.unwrap();
    assert!(new.server_mut().cancel(timer));
    let waited =
        new.run_until(|sim| sim.server().get(plant).unwrap().growth == Growth::Tree).unwrap();
    assert_eq!(waited, Duration::from_secs(1));
    new.run(500);
    assert_eq!(deeds(&mut new), ["restore", "grow Sack(3, None) -1", "exit Seed", "enter Tree"]);
}

#[test]
fn a_paused_world_comes_back_paused() {
    let mut sim = island().sim;
    sim.server_mut().set_paused(true);
    sim.run(50);
    let mut new = restarted(sim.server());
    let client = new.connect(Link::new()).unwrap();
    new.run(200);
    assert!(new.client(client).is_paused());
    assert_eq!(
        [new.server().game_time(), new.client(client).game_time()],
        [sim.server().game_time(); 2]
    );
    assert_eq!(deeds(&mut new), ["restore"]);
}

#[test]
fn a_change_of_state_whose_methods_had_yet_to_run_is_followed_after_the_restore() {
    let Island { mut sim, plant, .. } = island();
    sim.server_mut().get_mut(plant).unwrap().growth = Growth::Tree;
    let mut new = restarted(restarted(sim.server()).server());
    new.run(1);
    assert_eq!(deeds(&mut new), ["restore", "exit Seed", "enter Tree"]);
}

#[test]
fn no_id_that_was_given_out_after_the_save_is_used_again() {
    let (mut sim, mut seen) = (island().sim, BTreeSet::new());
    for _ in 0..3 {
        let file = saved(sim.server());
        for _ in 0..3 {
            let client = sim.connect(Link::new()).unwrap();
            sim.server_mut().change_level("cave");
            let placed = sim.server_mut().place(0, Chest::default()).unwrap();
            let spawned = sim.server_mut().spawn(Chest::default());
            assert!(
                [client.to_string(), placed.to_string(), spawned.to_string()]
                    .into_iter()
                    .all(|id| seen.insert(id))
            );
        }
        sim.settle().unwrap();
        sim = restored_with(ServerConfig::default(), &file);
    }
}

#[derive(Actor, Default)]
struct Bow;

#[methods]
impl Bow {
    #[rpc(server, predicted)]
    fn shoot(&mut self, cx: &mut Cx<Self>) {
        cx.spawn(Chest::default());
    }
}

#[test]
fn spawns_are_still_predicted_after_a_thousand_restarts() {
    let schema = game::schema().with::<Bow>();
    let mut server = Server::new(&schema, ServerConfig::default());
    for _ in 0..1000 {
        server = Server::restore(&schema, ServerConfig::default(), &saved(&server)[..]).unwrap();
    }
    let mut sim = Sim::new(server, 1);
    let client = sim.connect(terrible()).unwrap();
    let bow = crate::common::spawn_for(&mut sim, client, Bow);
    sim.settle().unwrap();
    sim.client_mut(client).with(bow, |bow, cx| bow.shoot(cx)).unwrap();
    let (arrow, _) = sim.client(client).iter::<Chest>().next().unwrap();
    sim.settle().unwrap();
    assert_eq!(arrow.to_string(), "#move65536001.1.0");
    assert!(sim.server().contains(arrow) && sim.client(client).contains(arrow));
}

#[test]
fn an_id_in_the_games_own_file_names_the_same_actor() {
    let Island { sim, ann, .. } = island();
    let id: Id<Pawn> = serde_json::from_str(&serde_json::to_string(&ann).unwrap()).unwrap();
    assert_eq!(restarted(sim.server()).server().get(id).unwrap().name, "Änn\n");
}

#[test]
fn what_stands_on_or_belongs_to_a_transient_actor_keeps_its_place_and_its_owner() {
    let Island { mut sim, ann, .. } = island();
    let server = sim.server_mut();
    let wave = Wave { place: Vec3::Y * 5.0, angle: std::f32::consts::FRAC_PI_2 };
    let wave = server.spawn_with(wave, SpawnOptions::new().owner(ann)).unwrap();
    let surfer =
        server.spawn_with(pawn_at(2.0), SpawnOptions::new().owner(wave).base(wave)).unwrap();
    let new = restarted(server);
    assert!(new.server().location_of::<Vec3>(surfer).unwrap().abs_diff_eq(Vec3::Y * 7.0, 1e-5));
    assert_eq!(new.server().base_of(surfer), None);
    assert_eq!(new.server().direct_owner_of(surfer), Some(Owner::Actor(ann.any())));
}

#[test]
fn a_torn_off_actor_stays_the_servers_own() {
    let Island { mut sim, raft, ann, .. } = island();
    sim.server_mut().tear_off(raft).unwrap();
    let place = sim.server().location_of::<Vec3>(ann);
    let mut new = restarted(sim.server());
    let client = new.connect(Link::new()).unwrap();
    new.settle().unwrap();
    assert!(new.server().contains(raft) && !new.client(client).contains(raft));
    assert_eq!((new.server().base_of(ann), new.server().location_of::<Vec3>(ann)), (None, place));
}

#[test]
fn what_cannot_be_saved_is_reported() {
    #[derive(Actor, Default)]
    #[actor(remote_role = none)]
    struct Spawner;

    let Island { mut sim, raft, .. } = island();
    let guest = sim.connect(Link::new()).unwrap();
    let server = sim.server_mut();
    server.spawn(Spawner);
    server.set_owner(raft, guest).unwrap();
    for _ in 0..2 {
        server.with(raft, |_, cx| cx.after(Duration::from_secs(1), |_, _| ())).unwrap();
    }
    let expected = [
        Omission::Closures("Pawn", 2),
        Omission::Unregistered("Spawner", 1),
        Omission::Owners("Pawn", 1),
    ];
    assert_eq!(server.save(Vec::new()).unwrap(), expected);
}

#[test]
fn a_value_that_could_not_be_loaded_fails_the_save() {
    #[derive(Default, serde::Serialize, serde::Deserialize)]
    struct OneWay(#[serde(serialize_with = "as_text")] u8);
    fn as_text<S: serde::Serializer>(_: &u8, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str("text")
    }
    #[derive(Actor, Default)]
    struct Odd {
        #[persist(serde)]
        one_way: Option<OneWay>,
        #[persist]
        deep: game::Item,
        #[persist]
        large: Vec<u8>,
    }

    let nested = |depth| {
        (0..depth).fold(game::Item::Stone, |inner, _| game::Item::Sack(0, Some(inner.into())))
    };
    let schema = Schema::new("odd").with::<Odd>();
    let outcome = |odd| {
        let (mut server, mut file) = (Server::new(&schema, ServerConfig::default()), Vec::new());
        server.spawn(odd);
        let saved = server.save(&mut file);
        assert_eq!(
            saved.is_ok(),
            Server::restore(&schema, ServerConfig::default(), &file[..]).is_ok()
        );
        saved.map_err(|error| match error {
            SaveError::Unsavable(reason) if file.is_empty() => reason,
            other => panic!("{other}"),
        })
    };
    assert!(outcome(Odd { deep: nested(132), ..Odd::default() }).is_ok());
    assert!(outcome(Odd { deep: nested(133), ..Odd::default() }).unwrap_err().contains("400 deep"));
    assert!(
        outcome(Odd { large: vec![0; 64 << 20], ..Odd::default() }).unwrap_err().contains("64 MiB")
    );
    assert!(
        outcome(Odd { one_way: Some(OneWay(1)), ..Odd::default() })
            .unwrap_err()
            .contains("read back")
    );
}

#[test]
fn what_stood_on_a_base_that_was_just_torn_off_is_still_left_behind() {
    #[derive(Actor, Default)]
    struct Plank(#[replicate(location)] [f32; 2]);

    let schema = Schema::new("planks").with::<Plank>();
    let mut old = Server::new(&schema, ServerConfig::default());
    let base = old.spawn(Plank([10.0, 0.0]));
    let rider = old.spawn_with(Plank([1.0, 0.0]), SpawnOptions::new().base(base)).unwrap();
    old.tear_off(base).unwrap();
    let mut new = Server::restore(&schema, ServerConfig::default(), &saved(&old)[..]).unwrap();
    new.update(Duration::from_millis(100));
    assert_eq!((new.base_of(rider), new.get(rider).unwrap().0), (None, [11.0, 0.0]));
}

#[test]
fn building_the_level_again_right_after_a_restore_is_refused_and_loses_nothing() {
    let mut original = Sim::new(game::server(), 0);
    original.server_mut().change_level("beach");
    let chest = original.server_mut().place(0, Chest::default()).unwrap();
    let [mut at_once, mut elsewhere, mut later] = [(); 3].map(|()| restarted(original.server()));
    later.run(1);
    original.server_mut().destroy(chest).unwrap();
    let mut looted = restarted(original.server());
    let build = |sim: &mut Sim, level: &str| {
        sim.server_mut().change_level(level);
        let is_new = sim.server_mut().place(0, Chest::default()).is_ok();
        (is_new, Vec::from_iter(sim.server_mut().drain_errors()))
    };
    for sim in [&mut at_once, &mut looted] {
        assert_eq!(build(sim, "beach"), (false, vec![Error::LevelRestored("beach".into())]));
    }
    assert!(at_once.server().get(chest).is_some());
    for (sim, level) in [(&mut original, "beach"), (&mut later, "beach"), (&mut elsewhere, "cave")]
    {
        assert_eq!(build(sim, level), (true, vec![]));
    }
}
