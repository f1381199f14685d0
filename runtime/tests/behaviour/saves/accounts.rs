//! Players who come back.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Cause, SpawnOptions};

use super::game::{Island, Pawn, Wave, island};
use super::{join, restarted};

fn return_as(sim: &mut Sim, key: &str) -> (ClientId, Vec<AnyId>) {
    let client = join(sim);
    let actors = sim.server_mut().set_account(client, key).unwrap();
    sim.settle().unwrap();
    (client, actors)
}

fn leave(sim: &mut Sim) {
    let client = sim.server().clients().next().unwrap();
    sim.server_mut().kick(client, "").unwrap();
    sim.settle().unwrap();
}

#[test]
fn a_player_gets_their_actors_and_groups_back_whether_or_not_they_or_the_server_left_first() {
    for (has_left, has_restarted) in [(true, false), (false, true), (true, true)] {
        let Island { mut sim, ann, bag, .. } = island();
        let secret =
            sim.server_mut().spawn_with(Pawn::default(), SpawnOptions::new().group(7u8)).unwrap();
        if has_left {
            leave(&mut sim);
        }
        let mut sim = if has_restarted { restarted(sim.server()) } else { sim };
        assert_eq!(sim.server().owner_of(bag), None);
        let (stranger, nothing) = return_as(&mut sim, "bob");
        let (client, actors) = return_as(&mut sim, "ann");
        assert_eq!((nothing, actors), (vec![], vec![ann.any()]));
        assert_eq!(sim.client(client).owner_of(bag), Some(client));
        assert_eq!([client, stranger].map(|id| sim.client(id).contains(secret)), [true, false]);
        assert_eq!(
            (sim.server().account_of(client), sim.server().kept_for("ann").count()),
            (Some("ann"), 0)
        );
    }
}

#[test]
fn a_second_login_takes_over_and_the_first_is_told() {
    let Island { mut sim, ann, .. } = island();
    let first = sim.server().clients().next().unwrap();
    let (second, actors) = return_as(&mut sim, "ann");
    assert_eq!((actors, sim.server().owner_of(ann)), (vec![ann.any()], Some(second)));
    let reason = sim.client(first).disconnect_reason().unwrap();
    assert_eq!(
        (reason.cause(), reason.message()),
        (Cause::Kicked, "the account has logged in elsewhere")
    );
}

#[test]
fn what_has_gone_or_been_given_away_does_not_come_back() {
    for is_destroyed in [false, true] {
        let Island { mut sim, ann, raft, .. } = island();
        leave(&mut sim);
        match is_destroyed {
            true => sim.server_mut().destroy(ann).unwrap(),
            false => sim.server_mut().set_owner(ann, raft).unwrap(),
        }
        assert_eq!(sim.server().kept_for("ann").count(), 0);
        assert_eq!(return_as(&mut restarted(sim.server()), "ann").1, []);
    }
}

#[test]
fn a_transient_controller_passes_its_pawn_on_to_the_account() {
    let Island { mut sim, raft, .. } = island();
    let client = sim.connect(Link::new()).unwrap();
    let server = sim.server_mut();
    server.set_account(client, "bob").unwrap();
    let controller = server.spawn_with(Wave::default(), SpawnOptions::new().owner(client)).unwrap();
    server.set_owner(raft, controller).unwrap();
    assert_eq!(return_as(&mut restarted(server), "bob").1, [raft.any()]);
}
