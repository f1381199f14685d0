use netrole::Cause;
use netrole::sim::SimError;

use super::*;

fn refusal(server: &Schema, client: &Schema) -> (Cause, String) {
    let mut sim = Sim::new(Server::new(server, ServerConfig::default()), 0);
    match sim.connect_as(client, Link::new(), ClientConfig::default()) {
        Err(SimError::NotAdmitted(reason)) => (reason.cause(), reason.message().to_owned()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_server_knows_each_clients_version() {
    let party = Party::new(&Link::new(), 0);
    assert_eq!(party.all().map(|it| party.sim.server().version_of(it).unwrap()), [1, 1, 2, 3]);
}

#[test]
fn a_version_that_adds_nothing_is_still_told_apart() {
    let schema = v1::schema().version(9).accept_since(5);
    let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 0);
    let client = sim.connect_as(&schema.clone().version(5), Link::new(), ClientConfig::default());
    assert_eq!(sim.server().version_of(client.unwrap()), Some(5));
    assert_eq!(refusal(&schema, &schema.clone().version(4)).0, Cause::Outdated);
}

#[test]
fn a_client_that_is_too_old_is_told_to_update() {
    let message = "update it from version 1 to version 2 or later";
    let refused = refusal(&v3::schema().accept_since(2), &v1::schema());
    assert_eq!(refused, (Cause::Outdated, message.to_owned()));
    assert_eq!(refusal(&v1::schema().version(2), &v1::schema()).0, Cause::Outdated);
}

#[test]
fn a_client_that_is_newer_than_the_server_is_refused() {
    let message = "the client has version 3, and the server is still at version 1";
    assert_eq!(refusal(&v1::schema(), &v3::schema()), (Cause::Incompatible, message.to_owned()));
}

#[test]
fn another_game_is_not_told_to_update() {
    let (cause, message) = refusal(&v3::schema().accept_since(3), &Schema::new("chess"));
    assert_eq!(cause, Cause::Incompatible);
    assert_eq!(message, "`game` is `island` on the server and `chess` on the client");
}

#[test]
fn any_other_difference_is_refused_by_name() {
    let lacking = Schema::new("island").with::<v1::Pawn>();
    assert_eq!(refusal(&v3::schema(), &lacking).1, "`Tile` is only on the server");
    let (cause, message) = refusal(&v3::schema(), &v1::schema().with::<v3::Boar>().version(2));
    assert!(
        cause == Cause::Incompatible && message.starts_with("`Pawn.hunger` is only"),
        "{message}"
    );
}

#[test]
fn types_that_are_never_sent_do_not_count() {
    let lean = Schema::new("island").with::<v1::Pawn>().with::<v1::Tile>();
    for (server, client) in
        [(&lean, v1::schema()), (&v1::schema(), lean.clone().with::<v3::Spawner>())]
    {
        let mut sim = Sim::new(Server::new(server, ServerConfig::default()), 0);
        let client = sim.connect_as(&client, Link::new(), ClientConfig::default()).unwrap();
        let tile = sim.server_mut().spawn(v1::Tile { height: 3, buried: Vec::new() });
        sim.settle().unwrap();
        assert_eq!(sim.client(client).get(tile).unwrap().height, 3);
    }
}

#[test]
fn such_a_type_is_kept_from_a_client_that_lacks_it_even_with_a_remote_role() {
    let Party { mut sim, real, third, .. } = Party::new(&Link::new(), 0);
    let spawner = sim.server_mut().spawn(v3::Spawner("boars".into()));
    sim.server_mut().configure(spawner, |it| it.remote_role = Role::DumbProxy).unwrap();
    sim.settle().unwrap();
    assert_eq!(sim.client(third).get(spawner).unwrap().0, "boars");
    assert_eq!(sim.client(real).iter::<v1::Warden>().count(), 0);
}

#[test]
#[should_panic(expected = "has `since = 3`, but the schema's version is 2")]
fn a_server_cannot_be_older_than_its_types() {
    Server::new(&v3::schema().version(2), ServerConfig::default());
}

#[test]
fn the_exports_foretell_what_the_server_does() {
    let (old, new) = (v1::schema().export(), v3::schema().export());
    assert_eq!(old.differences(&new.to_string().parse().unwrap()), []);
    assert_eq!(v3::schema().version(2).export().differences(&new), []);
    assert_eq!(old.differences(&v3::schema().accept_since(2).export()).len(), 1);
    assert_ne!(v1::schema().version(2).export().differences(&new), []);
    let unraised = v3::schema().version(2).export().to_string().parse().unwrap();
    assert!(
        old.differences(&unraised)[0].to_string().contains("raise that with `Schema::version`")
    );
}
