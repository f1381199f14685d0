//! Logging in and out.

use std::net::SocketAddr;

use netrole::prelude::*;
use netrole::sim::{Link, Sim, SimError};
use netrole::{Admission, Cause, Disconnect, Error, GameMode, Options};

use crate::common::*;

#[derive(Actor, Default)]
struct Player {
    #[replicate]
    name: String,
}

#[derive(Default)]
struct Rules {
    calls: Vec<String>,
    heir: Option<(Id<Player>, ClientId)>,
}

impl GameMode for Rules {
    fn init_game(&mut self, server: &mut Server, options: &Options) {
        server.spawn(Player { name: options.get("bot").unwrap().to_owned() });
    }

    fn pre_login(
        &mut self,
        _: &mut Server,
        _: ClientId,
        options: &Options,
        _: Option<SocketAddr>,
    ) -> Admission {
        self.calls.push(format!("pre_login {options:?}"));
        match options.get("password") {
            Some("right") => Admission::Accept,
            Some("ask") => Admission::Defer,
            _ => Admission::Refuse("wrong\npassword".to_owned()),
        }
    }

    fn login(&mut self, server: &mut Server, _: ClientId, options: &Options) -> Option<AnyId> {
        self.calls.push("login".to_owned());
        Some(server.spawn(Player { name: options.get("name")?.to_owned() }).any())
    }

    fn post_login(&mut self, server: &mut Server, client: ClientId) {
        let owned =
            server.iter::<Player>().filter(|(id, _)| server.owner_of(*id) == Some(client)).count();
        self.calls.push(format!("post_login with {owned}"));
    }

    fn logout(&mut self, server: &mut Server, _: ClientId, reason: &Disconnect) {
        self.calls.push(format!("logout {reason} with {}", server.iter::<Player>().count()));
        self.heir.into_iter().for_each(|(actor, heir)| server.set_owner(actor, heir).unwrap());
    }
}

fn hosted(config: ServerConfig, seed: u64) -> Sim {
    let mut server = Server::new(&Schema::new("test").with::<Player>(), config);
    server.set_game_mode(Rules::default(), &Options::new().with("bot", "Robot"));
    Sim::new(server, seed)
}

fn config(url: &str) -> ClientConfig {
    ClientConfig::default().options(Options::split(url).1)
}

fn rules(sim: &mut Sim) -> &mut Rules {
    sim.server_mut().game_mode_mut().unwrap()
}

fn names(client: &Client) -> Vec<&str> {
    let mut names: Vec<_> =
        client.iter::<Player>().map(|(_, player)| player.name.as_str()).collect();
    names.sort_unstable();
    names
}

#[test]
fn the_hooks_run_in_order_and_a_leavers_actors_go_unless_handed_on() {
    for seed in seeds(8) {
        let mut sim = hosted(ServerConfig::default(), seed);
        let bob = sim.connect_with(terrible(), config("host:1?name=Bob?password=right")).unwrap();
        rules(&mut sim).calls.clear();
        let ann = sim.connect_with(terrible(), config("host:1?name=Ann?password=right")).unwrap();
        let [flag, sword] = ["flag", "sword"]
            .map(|name| spawn_for(&mut sim, ann, Player { name: name.to_owned() }));
        let sheath = sim.server_mut().spawn(Player::default());
        sim.server_mut().set_owner(sheath, sword).unwrap();
        rules(&mut sim).heir = Some((flag, bob));
        sim.settle().unwrap();
        sim.client_mut(ann).disconnect();
        sim.settle().unwrap();
        let calls = [
            r#"pre_login Options {"name", "password"}"#,
            "login",
            "post_login with 1",
            "logout the client left with 6",
        ];
        assert_eq!(rules(&mut sim).calls, calls, "and the password is not in `Debug`");
        assert_eq!(names(sim.client(bob)), ["Bob", "Robot", "flag"]);
        assert_eq!(sim.server().clients().collect::<Vec<_>>(), [bob]);
    }
}

#[test]
fn a_refused_client_reads_the_message_and_gets_nothing_else() {
    for seed in seeds(8) {
        let mut sim = hosted(ServerConfig::default(), seed);
        let ann = sim.dial(terrible(), config("?password=guess"));
        ticks_until(&mut sim, |sim| sim.client(ann).disconnect_reason().is_some());
        let reason = sim.client(ann).disconnect_reason().unwrap();
        assert_eq!((reason.cause(), reason.message()), (Cause::Refused, "wrong\npassword"));
        assert_eq!(reason.to_string(), r"refused: wrong\npassword");
        assert_eq!((names(sim.client(ann)).len(), rules(&mut sim).calls.len()), (0, 1));
    }
}

#[test]
fn a_deferred_client_waits_without_state_for_a_decision_or_the_timeout() {
    let mut sim = hosted(ServerConfig::default(), 0);
    let [lucky, unlucky, forgotten] =
        [(); 3].map(|()| sim.dial(terrible(), config("?name=Ann?password=ask")));
    sim.run(600);
    assert!(
        !sim.client(lucky).is_connected()
            && names(sim.client(lucky)).is_empty()
            && sim.server().clients().count() == 0
    );
    sim.server_mut().admit(lucky).unwrap();
    sim.server_mut().refuse(unlucky, "banned").unwrap();
    assert_eq!(sim.server_mut().admit(unlucky), Err(Error::NoSuchClient(unlucky)));
    sim.run(400);
    assert_eq!(names(sim.client(lucky)), ["Ann", "Robot"]);
    let reasons = [unlucky, forgotten]
        .map(|client| sim.client(client).disconnect_reason().unwrap().to_string());
    assert_eq!(reasons, ["refused: banned", "timed out: not admitted within 30s"]);
}

#[test]
fn a_full_server_says_so_and_has_room_again_after_a_kick() {
    let mut sim = hosted(ServerConfig::default().max_clients(1), 0);
    let join = |sim: &mut Sim| sim.connect_with(terrible(), config("?password=right"));
    let ann = join(&mut sim).unwrap();
    assert_eq!(join(&mut sim), Err(SimError::NotAdmitted(Disconnect::new(Cause::Full, ""))));
    sim.server_mut().kick(ann, "make room").unwrap();
    sim.settle().unwrap();
    assert_eq!(
        sim.client(ann).disconnect_reason(),
        Some(&Disconnect::new(Cause::Kicked, "make room"))
    );
    assert_eq!(sim.server_mut().kick(ann, ""), Err(Error::NoSuchClient(ann)));
    assert_ne!(join(&mut sim).unwrap(), ann);
}

#[test]
fn shutting_down_tells_present_and_later_clients_why() {
    let mut sim = hosted(ServerConfig::default(), 0);
    let ann = sim.connect_with(terrible(), config("?password=right")).unwrap();
    sim.server_mut().shut_down("back at six");
    sim.settle().unwrap();
    let reason = Disconnect::new(Cause::Shutdown, "back at six");
    assert_eq!(sim.client(ann).disconnect_reason(), Some(&reason));
    assert_eq!(sim.connect(Link::new()), Err(SimError::NotAdmitted(reason)));
}

#[test]
fn options_are_read_from_an_address() {
    let (address, options) =
        Options::split("[::1]:7777?name=Ann?spectator??team=1?team=2?word=a=b%3F%20é");
    assert_eq!(address, "[::1]:7777");
    assert_eq!(
        options.iter().collect::<Vec<_>>(),
        [("name", "Ann"), ("spectator", ""), ("team", "2"), ("word", "a=b? é")]
    );
}
