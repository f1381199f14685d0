//! Real connections on loopback. Each wait is bounded.

use std::time::{Duration, Instant};

use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole::transport::Connection;
use netrole::{Cause, ConnectionEvent, memory};
use netrole_quic::{Error, Fingerprint, Identity, Trust, connect, listen};

#[derive(Actor, Default)]
struct Ledger {
    #[replicate]
    total: u64,
    #[replicate]
    blob: Vec<u8>,
    entries: Vec<u32>,
}

#[methods]
impl Ledger {
    #[rpc(server, reliable)]
    fn add(&mut self, cx: &mut Authority<Self>, entry: u32, padding: Vec<u8>) {
        self.total += u64::from(entry);
        self.record(cx, entry, padding);
    }

    #[rpc(multicast, reliable)]
    fn record(&mut self, _cx: &mut Cx<Self>, entry: u32, _padding: Vec<u8>) {
        self.entries.push(entry);
    }
}

fn schema() -> Schema {
    Schema::new("ledger").with::<Ledger>()
}

struct Game {
    server: Server,
    client: Client,
}

impl Game {
    fn new(server: Server, connection: impl Connection) -> Self {
        Self { server, client: Client::new(&schema(), ClientConfig::default(), connection) }
    }

    fn over_quic(trust: impl FnOnce(Fingerprint) -> Trust) -> Self {
        let (server, address, fingerprint) = quic_server();
        Self::new(server, connect(&address, trust(fingerprint)).unwrap())
    }

    #[track_caller]
    fn until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let (start, mut last) = (Instant::now(), Instant::now());
        while !is_done(self) {
            assert!(start.elapsed() < Duration::from_secs(30), "gave up with {:?}", self.client);
            let dt = std::mem::replace(&mut last, Instant::now()).elapsed();
            self.server.update(dt);
            self.client.update(dt);
            std::thread::yield_now();
        }
    }

    fn reason(&mut self) -> (Cause, String) {
        self.until(|game| game.client.disconnect_reason().is_some());
        let reason = self.client.disconnect_reason().unwrap();
        (reason.cause(), reason.message().to_owned())
    }
}

fn server() -> Server {
    Server::new(&schema(), ServerConfig::default().tick_rate(100))
}

fn quic_server() -> (Server, String, Fingerprint) {
    let listener = listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
    let (address, fingerprint) = (listener.local_address().to_string(), listener.fingerprint());
    let mut server = server();
    server.listen(listener);
    (server, address, fingerprint)
}

/// The same game over each driver.
fn on_every_driver(test: impl Fn(Game)) {
    test(Game::over_quic(Trust::Pinned));

    let (quic, address, fingerprint) = quic_server();
    let (start, link) =
        (Instant::now(), Link::new().rtt(Duration::from_millis(20)).loss(0.2).duplicate(0.1));
    let connection = connect(&address, Trust::Pinned(fingerprint)).unwrap();
    test(Game::new(quic, Impaired::new(connection, link, 1, move || start.elapsed())));

    let (hub, mut local) = (memory::Hub::new(), server());
    local.listen(hub.listener());
    test(Game::new(local, hub.dial()));
}

#[test]
fn state_and_a_burst_of_reliable_calls_arrive_in_order() {
    on_every_driver(|mut game| {
        game.until(|game| game.client.is_connected());
        let blob: Vec<u8> = (0..50_000u32).map(|index| (index * 7 % 251) as u8).collect();
        let ledger = game.server.spawn(Ledger { blob: blob.clone(), ..Ledger::default() });
        game.server.set_owner(ledger, game.client.id().unwrap()).unwrap();
        game.until(|game| game.client.contains(ledger));
        // 30 kB, where a tick's budget is 2.5 kB.
        for entry in 0..300 {
            game.client.with(ledger, |ledger, cx| ledger.add(cx, entry, vec![9; 100])).unwrap();
        }
        game.until(|game| {
            game.client
                .get(ledger)
                .is_some_and(|copy| copy.entries.len() >= 300 && !copy.blob.is_empty())
        });
        let copy = game.client.get(ledger).unwrap();
        assert_eq!((copy.total, &copy.entries, &copy.blob), (44_850, &(0..300).collect(), &blob));
    });
}

#[test]
fn a_kicked_client_reads_the_reason_despite_a_backlog() {
    on_every_driver(|mut game| {
        game.until(|game| game.client.is_connected());
        game.server.spawn(Ledger { blob: vec![1; 900_000], ..Ledger::default() });
        let tick = game.server.tick();
        game.until(|game| game.server.tick() > tick + 3);
        game.server.kick(game.client.id().unwrap(), "no camping").unwrap();
        assert_eq!(game.reason(), (Cause::Kicked, "no camping".to_owned()));
    });
}

#[test]
fn each_end_learns_that_the_other_was_dropped() {
    on_every_driver(|mut game| {
        game.until(|game| game.client.is_connected());
        game.server = server();
        assert_eq!(game.reason().0, Cause::Shutdown);
    });
    on_every_driver(|mut game| {
        game.until(|game| game.client.is_connected());
        game.client = Client::new(&schema(), ClientConfig::default(), memory::Hub::new().dial());
        game.until(|game| game.server.clients().count() == 0);
        let last = game.server.drain_connection_events().last();
        assert!(
            matches!(last, Some(ConnectionEvent::Left(_, reason)) if reason.cause() == Cause::Left)
        );
    });
}

#[test]
fn the_server_knows_where_a_client_is() {
    let mut game = Game::over_quic(Trust::Pinned);
    game.until(|game| game.client.is_connected());
    assert_eq!(
        game.server.address_of(game.client.id().unwrap()).unwrap().ip().to_string(),
        "127.0.0.1"
    );
}

#[test]
fn a_certificate_other_than_the_pinned_one_is_refused() {
    let other = Identity::self_signed().unwrap().fingerprint();
    let (cause, message) = Game::over_quic(|_| Trust::Pinned(other)).reason();
    assert_eq!(cause, Cause::Transport);
    assert!(message.contains(&format!("not the pinned {other}")), "{message}");
}

#[test]
fn a_self_signed_certificate_passes_only_when_verification_is_skipped() {
    let (server, address, _) = quic_server();
    match connect(&address, Trust::SystemRoots) {
        Ok(connection) => assert!(Game::new(server, connection).reason().1.contains("certificate")),
        // A machine without any roots.
        Err(error) => assert!(matches!(error, Error::Certificate(_))),
    }
    Game::over_quic(|_| Trust::DangerouslyAcceptAnyCertificate)
        .until(|game| game.client.is_connected());
}

#[test]
fn bad_addresses_and_fingerprints_are_errors() {
    for address in [
        "",
        "localhost",
        "localhost:",
        "localhost:0",
        "localhost:70000",
        "::1:7",
        "a b:7",
        "localhost:7?name=Ann",
    ] {
        assert!(
            matches!(
                connect(address, Trust::DangerouslyAcceptAnyCertificate),
                Err(Error::Address(_))
            ),
            "{address}"
        );
    }
    let identity = Identity::self_signed().unwrap();
    let first = listen("127.0.0.1:0", &identity).unwrap();
    assert!(matches!(listen(first.local_address(), &identity), Err(Error::Bind(..))));

    let text = identity.fingerprint().to_string();
    assert_eq!(text.to_uppercase().parse::<Fingerprint>().unwrap(), identity.fingerprint());
    for bad in [&text[1..], &format!("{text}0"), &format!("é{}", &text[1..])] {
        assert!(matches!(bad.parse::<Fingerprint>(), Err(Error::Fingerprint(_))));
    }
}

#[test]
fn an_identity_file_is_made_once_and_never_overwritten() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("server.pem");
    let fingerprint = Identity::load_or_create(&path).unwrap().fingerprint();
    assert_eq!(Identity::load_or_create(&path).unwrap().fingerprint(), fingerprint);
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);

    std::fs::write(&path, "my notes").unwrap();
    assert!(Identity::load_or_create(&path).unwrap_err().to_string().contains("server.pem"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "my notes");
}

#[test]
fn a_certificate_without_its_own_key_is_an_error() {
    let directory = tempfile::tempdir().unwrap();
    let [one, other] = ["one", "other"].map(|name| {
        Identity::load_or_create(directory.path().join(name)).unwrap();
        std::fs::read(directory.path().join(name)).unwrap()
    });
    let mixed = Identity::from_pem(&one, &other).unwrap();
    assert!(matches!(listen("127.0.0.1:0", &mixed), Err(Error::Certificate(_))));
}
