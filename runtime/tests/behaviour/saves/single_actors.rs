//! One actor with all that it owns, in the game's own database.

use glam::Vec3;
use netrole::prelude::*;
use netrole::save::SaveError;
use netrole::sim::Sim;
use netrole::{Error, Owner};

use super::game::{self, Chest, Island, Pawn, Plant, island, pawn_at};
use super::{deeds, join, restarted, saved};

fn row_of(server: &Server, id: impl Into<AnyId>) -> Vec<u8> {
    let mut row = Vec::new();
    assert_eq!(server.save_actor(id, &mut row).unwrap(), []);
    row
}

fn load<A: Actor>(server: &mut Server, row: &[u8]) -> Id<A> {
    let id = server.load_actor(row).unwrap();
    server.downcast(id).unwrap()
}

#[test]
fn in_its_own_world_it_gets_new_ids_and_keeps_its_references_to_others() {
    let Island { mut sim, ann, bag, raft, .. } = island();
    let row = row_of(sim.server(), ann);
    for sim in [&mut restarted(sim.server()), &mut sim] {
        let (client, server) = (join(sim), sim.server_mut());
        let twin = load::<Pawn>(server, &row);
        let own_bag = server.get(twin).unwrap().bag.unwrap();
        assert!(twin != ann && own_bag != bag);
        assert_eq!(
            server.get(twin),
            Some(&Pawn { bag: Some(own_bag), ..server.get(ann).unwrap().clone() })
        );
        assert!(server.get(own_bag).unwrap().visitors.0.contains(&twin.any()));
        assert_eq!(
            [twin.any(), own_bag.any()].map(|id| server.direct_owner_of(id)),
            [None, Some(Owner::Actor(twin.any()))]
        );
        assert_eq!(server.base_of(twin), Some(raft.any()));
        server.set_owner(twin, client).unwrap();
        sim.settle().unwrap();
        assert_eq!(sim.client(client).owner_of(own_bag), Some(client));
    }
}

#[test]
fn in_another_world_its_references_name_nothing_and_it_stands_where_it_stood() {
    let Island { sim, ann, raft, .. } = island();
    let mut server = game::server();
    assert_eq!(server.spawn(pawn_at(-50.0)), raft);
    let guest = load::<Pawn>(&mut server, &row_of(sim.server(), ann));
    let Pawn { diary, bag, .. } = server.get(guest).unwrap();
    assert!(!server.contains(diary.friend.unwrap()) && server.contains(bag.unwrap()));
    assert_eq!((server.base_of(guest), server.instigator_of(guest)), (None, None));
    assert_eq!(server.location_of::<Vec3>(guest), sim.server().location_of(ann));
}

#[test]
fn its_timers_go_on_from_where_they_were_and_are_its_own() {
    let Island { sim, plant, .. } = island();
    let (row, mut sim) = (row_of(sim.server(), plant), Sim::new(game::server(), 3));
    sim.run(1000);
    let [first, _] = [(); 2].map(|()| load::<Plant>(sim.server_mut(), &row));
    let timer = sim.server().get(first).unwrap().withering.unwrap();
    assert!(sim.server_mut().cancel(timer));
    sim.run(29);
    assert_eq!(deeds(&mut sim), ["restore"; 2]);
    sim.run(1);
    assert_eq!(deeds(&mut sim).len(), 6);
    sim.run(100);
    assert_eq!(deeds(&mut sim), ["wither"]);
}

#[test]
fn a_level_actor_keeps_its_key_unless_that_is_taken() {
    let Island { mut sim, gate, bag, .. } = island();
    let server = sim.server_mut();
    server.set_owner(bag, gate).unwrap();
    let row = row_of(server, gate);
    assert!(matches!(server.load_actor(&row[..]), Err(SaveError::Game(Error::KeyTaken(0)))));
    assert_eq!(server.iter::<Chest>().count(), 2);
    server.change_level("cave");
    let (loaded, client) = (load::<Chest>(server, &row), server.clients().next().unwrap());
    sim.run(10);
    assert_eq!(sim.client_mut(client).place(0, Chest::default()), Ok(loaded));
    sim.settle().unwrap();
    assert_eq!(sim.client(client).get(loaded).unwrap().cells, [1, 2, 255]);
}

#[test]
fn a_world_and_an_actor_are_not_taken_for_each_other() {
    let Island { mut sim, ann, .. } = island();
    let (world, row) = (saved(sim.server()), row_of(sim.server(), ann));
    assert!(matches!(sim.server_mut().load_actor(&world[..]), Err(SaveError::IsAWorld)));
    let restored = Server::restore(&game::schema(), ServerConfig::default(), &row[..]);
    assert!(matches!(restored, Err(SaveError::IsAnActor)));
}

#[test]
fn a_reference_to_a_level_actor_holds_only_in_a_level_of_the_same_name() {
    let Island { mut sim, raft, gate, .. } = island();
    sim.server_mut().get_mut(raft).unwrap().bag = Some(gate);
    let row = row_of(sim.server(), raft);
    for (levels, holds) in [(&["cave"][..], false), (&["beach"], true), (&["cave", "beach"], true)]
    {
        let mut server = game::server();
        for level in levels {
            server.change_level(*level);
        }
        server.place(0, Chest::default()).unwrap();
        let guest = load::<Pawn>(&mut server, &row);
        assert_eq!(server.contains(server.get(guest).unwrap().bag.unwrap()), holds, "{levels:?}");
    }
}
