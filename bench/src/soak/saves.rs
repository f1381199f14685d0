//! Saves the server, and checks that the one which is restored from that has the same world.

use netrole::prelude::*;
use netrole::save::Omission;

use super::actors::{self, Unit};
use super::host;
use super::model::Model;
use super::script::Setup;

fn save(server: &Server) -> Vec<u8> {
    let mut file = Vec::new();
    // The soak's own closures, and clients without accounts, are all that may be left out.
    for omission in server.save(&mut file).unwrap() {
        let is_expected = matches!(omission, Omission::Closures("Unit", _) | Omission::Owners(..));
        assert!(is_expected, "a save left out {omission}");
    }
    file
}

/// A server with the world of `original`, whose resources it has yet to be given.
pub fn copy_of(original: &Server, model: &Model, setup: &Setup) -> Server {
    let (schema, file) = (actors::schema(setup.has_rink), save(original));
    let mut copy = Server::restore(&schema, host::config(setup), &file[..]).unwrap();
    assert_eq!(copy.drain_errors().count(), 0, "a restore dropped something");
    let time = |it: &Server| (it.tick(), it.game_time(), it.time_scale(), it.is_paused());
    assert_eq!((time(&copy), copy.level()), (time(original), original.level()));
    assert_eq!(copy.iter::<Unit>().count(), model.units.len(), "the units of a restored server");
    for (&id, facts) in &model.units {
        let (theirs, ours) = (copy.get(id).unwrap(), original.get(id).unwrap());
        assert!(theirs.saved() == ours.saved(), "{id:?} was restored with other values");
        assert_eq!(
            (copy.settings_of(id), copy.base_of(id), copy.instigator_of(id)),
            (Some(facts.settings), facts.base.map(Id::any), facts.instigator.map(Id::any)),
            "the settings and links of the restored {id:?}"
        );
    }
    copy
}

/// Has an actor leave the world and come back under a new id, as it would by way of a game's database.
pub fn stash(server: &mut Server, id: AnyId) -> AnyId {
    let mut row = Vec::new();
    assert_eq!(server.save_actor(id, &mut row).unwrap(), []);
    server.destroy(id).unwrap();
    let loaded = server.load_actor(&row[..]).unwrap();
    assert!(loaded != id && !server.contains(id), "{id} has come back under its old id");
    loaded
}
