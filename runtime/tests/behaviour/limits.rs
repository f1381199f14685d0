//! A client past a limit is disconnected with its name, and nobody else notices.

use std::net::SocketAddr;

use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::transport::{Connection, Listener};
use netrole::{Bytes, Cause, Disconnect, Options};

use crate::common::*;

#[derive(Wire, Clone, Default)]
struct Nest(Vec<Nest>);

#[derive(Actor, Default)]
struct Desk;

#[methods]
impl Desk {
    #[rpc(server, reliable)]
    fn file(&mut self, cx: &mut Authority<Self>, _text: String, _nest: Nest) {
        note(cx, "filed");
    }

    #[rpc(server, unreliable)]
    fn toss(&mut self, cx: &mut Authority<Self>, _bytes: Bytes) {
        note(cx, "tossed");
    }

    #[rpc(client, reliable)]
    fn hand(&mut self, _cx: &mut Cx<Self>, _bytes: Bytes) {}
}

fn schema() -> Schema {
    Schema::new("test").with::<Desk>()
}

fn nest(depth: usize) -> Nest {
    (1..depth).fold(Nest::default(), |inner, _| Nest(vec![inner]))
}

/// `act` is given false, which must be allowed, and then true.
#[track_caller]
fn check(
    config: ServerConfig,
    setting: &str,
    cause: Cause,
    act: impl Fn(&mut Sim, ClientId, Id<Desk>, bool),
) {
    let (mut sim, [ann, bob]) = game_with(&schema(), config, Link::new(), 0);
    let desk = spawn_for(&mut sim, ann, Desk);
    sim.settle().unwrap();
    act(&mut sim, ann, desk, false);
    sim.settle().unwrap();
    assert_eq!(sim.client(ann).disconnect_reason(), None);
    act(&mut sim, ann, desk, true);
    sim.run(3);
    let reason = sim.client(ann).disconnect_reason().unwrap();
    assert!(reason.cause() == cause && reason.message().contains(setting), "{reason}");
    assert!(sim.server().clients().eq([bob]));
}

fn file(sim: &mut Sim, client: ClientId, desk: Id<Desk>, length: usize, depth: usize) {
    sim.client_mut(client)
        .with(desk, |desk, cx| desk.file(cx, "x".repeat(length), nest(depth)))
        .unwrap();
}

#[test]
fn too_many_calls() {
    check(
        ServerConfig::default().max_calls_per_second(50),
        "max_calls_per_second",
        Cause::OverLimit,
        |sim, ann, desk, is_over| {
            // At the rate for 20 s; or 11 s of it at once.
            for _ in 0..if is_over { 1 } else { 20 } {
                (0..if is_over { 550 } else { 50 }).for_each(|_| file(sim, ann, desk, 0, 1));
                sim.run(30);
            }
        },
    );
}

#[test]
fn too_many_packets() {
    check(
        ServerConfig::default().max_packets_per_second(10),
        "max_packets_per_second",
        Cause::OverLimit,
        |sim, ann, desk, is_over| {
            file(sim, ann, desk, if is_over { 150_000 } else { 50_000 }, 1);
            sim.run(30);
        },
    );
}

#[test]
fn too_long_a_collection() {
    check(
        ServerConfig::default().max_collection_len(100),
        "max_collection_len",
        Cause::OverLimit,
        |sim, ann, desk, is_over| {
            file(sim, ann, desk, 100 + usize::from(is_over), 1);
        },
    );
}

#[test]
fn too_deep_a_value() {
    check(
        ServerConfig::default().max_depth(5),
        "max_depth",
        Cause::OverLimit,
        |sim, ann, desk, is_over| {
            file(sim, ann, desk, 0, 5 + usize::from(is_over));
        },
    );
}

#[test]
fn too_much_waiting_for_a_client() {
    check(
        ServerConfig::default().max_backlog_bytes(10_000),
        "max_backlog_bytes",
        Cause::Overloaded,
        |sim, _, desk, is_over| {
            let bytes = Bytes::from(vec![0; if is_over { 10_001 } else { 9000 }]);
            sim.server_mut().with(desk, |desk, cx| desk.hand(cx, bytes)).unwrap();
        },
    );
}

#[test]
fn too_large_a_message_is_held_back_by_a_client_that_knows_and_ends_one_that_does_not() {
    let (mut sim, [ann]) =
        game_with(&schema(), ServerConfig::default().max_message_bytes(4096), Link::new(), 0);
    let desk = spawn_for(&mut sim, ann, Desk);
    sim.settle().unwrap();
    for length in [4000, 4100] {
        file(&mut sim, ann, desk, length, 1);
        sim.client_mut(ann).with(desk, |desk, cx| desk.toss(cx, vec![0; length].into())).unwrap();
    }
    sim.settle().unwrap();
    assert_eq!(
        (server_log(&mut sim), sim.client_mut(ann).drain_errors().count()),
        (vec!["filed".to_owned(), "tossed".to_owned()], 2)
    );

    let wordy = ClientConfig::default().options(Options::new().with("name", "x".repeat(5000)));
    assert!(
        sim.connect_with(Link::new(), wordy).unwrap_err().to_string().contains("max_message_bytes")
    );
}

#[test]
fn fragments_of_fewer_messages_are_kept_when_that_is_set() {
    let arrived = |count| {
        let (mut sim, [ann]) = game_with(
            &schema(),
            ServerConfig::default().max_partial_messages(count),
            Link::new().jitter(ms(100)),
            0,
        );
        let desk = spawn_for(&mut sim, ann, Desk);
        sim.settle().unwrap();
        for _ in 0..100 {
            sim.client_mut(ann).with(desk, |desk, cx| desk.toss(cx, vec![0; 2000].into())).unwrap();
            sim.run(1);
        }
        sim.settle().unwrap();
        server_log(&mut sim).len()
    };
    let (one, eight) = (arrived(1), arrived(8));
    assert!(one < 60 && eight > 80, "{one} {eight}");
}

struct From(Box<dyn Connection>, SocketAddr);

impl Connection for From {
    fn send(&mut self, packet: &[u8]) {
        self.0.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.0.receive()
    }

    fn max_packet_size(&self) -> usize {
        1200
    }

    fn close(&mut self, reason: &Disconnect) {
        self.0.close(reason);
    }

    fn remote_address(&self) -> Option<SocketAddr> {
        Some(self.1)
    }
}

struct Addressed(Hub, std::vec::IntoIter<&'static str>);

impl Listener for Addressed {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(From(self.0.listener().accept()?, self.1.next()?.parse().unwrap())))
    }
}

#[test]
fn too_many_from_one_address() {
    let addresses = vec![
        "192.0.2.1:1",
        "192.0.2.1:2",
        "[::ffff:192.0.2.1]:3",
        "[2001:db8::1]:1",
        "[2001:db8::2]:1",
        "[2001:db8::3]:1",
        "[2001:db8:0:1::1]:1",
        "192.0.2.1:4",
    ];
    let (hub, mut server) = (
        Hub::new(),
        Server::new(&schema(), ServerConfig::default().max_connections_per_address(2)),
    );
    server.listen(Addressed(hub.clone(), addresses.into_iter()));
    let mut clients: Vec<Client> = Vec::new();
    let causes = (0..8).map(|index| {
        if index == 7 {
            clients[0].disconnect();
        }
        clients.push(Client::new(&schema(), ClientConfig::default(), hub.dial()));
        for _ in 0..4 {
            server.update(ms(34));
            clients.iter_mut().for_each(|client| client.update(ms(34)));
        }
        clients[index].disconnect_reason().map(Disconnect::cause)
    });
    let over = Some(Cause::OverLimit);
    assert_eq!(causes.collect::<Vec<_>>(), [None, None, over, None, None, over, None, None]);
}

#[test]
fn too_many_logging_in() {
    let (hub, mut server) =
        (Hub::new(), Server::new(&schema(), ServerConfig::default().max_pending_logins(2)));
    server.listen(hub.listener());
    let mut silent: [MemoryConnection; 3] = [(); 3].map(|()| hub.dial());
    server.update(ms(34));
    assert_eq!(
        silent.each_mut().map(|end| end.receive().err().map(|reason| reason.cause())),
        [None, None, Some(Cause::Full)]
    );
    (0..11).for_each(|_| server.update(ms(1000)));
    assert_eq!(silent[0].receive().unwrap_err().cause(), Cause::TimedOut);
}

#[test]
fn settings_come_back_from_a_file_as_they_were() {
    let server = ServerConfig::default()
        .tick_rate(60)
        .max_rewind(ms(1250))
        .max_depth(3)
        .adapt_to_congestion(false);
    assert_eq!(toml::from_str(&toml::to_string(&server).unwrap()), Ok(server));
    let client =
        ClientConfig::default().adaptive_view_delay().options(Options::new().with("name", "Ann"));
    assert_eq!(toml::from_str(&toml::to_string(&client).unwrap()), Ok(client));
}
