//! Real connections on loopback. Each wait is bounded.

mod common;

use std::net::UdpSocket;
use std::time::Duration;

use netrole::Cause;
use netrole::prelude::*;
use netrole::transport::{Connection, Fallback, Listener, Path};
use netrole_quic::{Error, Fingerprint, Identity, QuicConfig, Trust, connect, listen};
use netrole_udp::UdpConfig;

use common::*;

impl Game {
    fn new(server: Server, connection: impl Connection) -> Self {
        Self { server, client: Client::new(&schema(), ClientConfig::default(), connection) }
    }

    fn over_quic(trust: impl FnOnce(Fingerprint) -> Trust) -> Self {
        let (server, address, fingerprint) = quic_server();
        Self::new(server, connect(&address, trust(fingerprint)).unwrap())
    }

    /// At each end, once the client is admitted.
    fn paths(&mut self) -> [Path; 2] {
        self.until(|game| game.client.is_connected());
        [self.client.stats().path, self.server.stats(self.client.id().unwrap()).unwrap().link.path]
    }

    fn reason(&mut self) -> (Cause, String) {
        self.until(|game| game.client.disconnect_reason().is_some());
        let reason = self.client.disconnect_reason().unwrap();
        (reason.cause(), reason.message().to_owned())
    }
}

fn conforms(on_server: &QuicConfig, on_client: &QuicConfig, path: Path) {
    let open = || {
        let listener = on_server.listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
        let (address, trust, config) = (
            listener.local_address().to_string(),
            Trust::Pinned(listener.fingerprint()),
            on_client.clone(),
        );
        (listener, move || config.connect(&address, trust.clone()).unwrap())
    };
    netrole_conformance::check(open).unwrap();
    let ((listener, dial), mut server) = (open(), server());
    server.listen(listener);
    assert_eq!(Game::new(server, dial()).paths(), [path; 2]);
}

#[test]
fn datagrams_conform() {
    conforms(&QuicConfig::default(), &QuicConfig::default(), Path::QuicDatagrams);
}

#[test]
fn a_listener_with_several_threads_conforms() {
    conforms(&QuicConfig::default().io_threads(3), &QuicConfig::default(), Path::QuicDatagrams);
}

#[test]
fn streams_conform_when_either_end_has_no_datagrams() {
    let (with, without) = (QuicConfig::default(), QuicConfig::default().datagrams(false));
    conforms(&with, &without, Path::QuicStreams);
    conforms(&without, &with, Path::QuicStreams);
}

/// A client that tries QUIC at `address` and then the server's UDP port.
fn with_fallback(mut server: Server, address: &str, trust: Trust, timeout: Duration) -> Game {
    let plain = netrole_udp::listen_unencrypted("127.0.0.1:0").unwrap();
    let plain_address = plain.local_address().to_string();
    server.listen(plain);
    let first = QuicConfig::default().handshake_timeout(timeout).connect(address, trust).unwrap();
    Game::new(
        server,
        Fallback::new(first, move || netrole_udp::connect_unencrypted(&plain_address)),
    )
}

#[test]
fn a_client_falls_back_to_udp_on_silence_and_never_on_a_bad_certificate() {
    let (deaf, long) = (UdpSocket::bind("127.0.0.1:0").unwrap(), Duration::from_secs(30));
    let (server, _, fingerprint) = quic_server();
    let nowhere = deaf.local_addr().unwrap().to_string();
    assert_eq!(
        with_fallback(server, &nowhere, Trust::Pinned(fingerprint), Duration::from_millis(100))
            .paths(),
        [Path::PlainUdp; 2]
    );

    let (server, address, _) = quic_server();
    assert_eq!(
        with_fallback(server, &address, Trust::Pinned(fingerprint), long).reason().0,
        Cause::Untrusted
    );

    let (server, address, fingerprint) = quic_server();
    assert_eq!(
        with_fallback(server, &address, Trust::Pinned(fingerprint), long).paths(),
        [Path::QuicDatagrams; 2]
    );
}

#[test]
fn names_and_both_kinds_of_address_reach_a_server() {
    // A machine may have no IPv6.
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    for (bound, host) in [("127.0.0.1:0", "localhost"), ("[::1]:0", "[::1]")]
        .into_iter()
        .take(1 + usize::from(has_ipv6))
    {
        let quic = listen(bound, &Identity::self_signed().unwrap()).unwrap();
        let plain = netrole_udp::listen_unencrypted(bound).unwrap();
        let [first, second] = [quic.local_address(), plain.local_address()]
            .map(|address| format!("{host}:{}", address.port()));
        let (connection, mut server) =
            (connect(&first, Trust::Pinned(quic.fingerprint())).unwrap(), server());
        server.listen(quic);
        server.listen(plain);
        let mut game = Game::new(server, connection);
        assert_eq!(game.paths(), [Path::QuicDatagrams; 2]);
        assert_eq!(
            Game::new(game.server, netrole_udp::connect_unencrypted(&second).unwrap()).paths(),
            [Path::PlainUdp; 2]
        );
    }
}

#[test]
fn a_client_carries_on_when_its_address_changes() {
    for is_quic in [true, false] {
        let (mut server, address, fingerprint) = quic_server();
        let plain = netrole_udp::listen_unencrypted("127.0.0.1:0").unwrap();
        let address = if is_quic { address.parse().unwrap() } else { plain.local_address() };
        server.listen(plain);
        let mut nat =
            Nat { inside: Nat::socket(), outside: Nat::socket(), client: None, server: address };
        let inside = nat.inside.local_addr().unwrap().to_string();
        let mut game = match is_quic {
            true => Game::new(server, connect(&inside, Trust::Pinned(fingerprint)).unwrap()),
            false => Game::new(server, netrole_udp::connect_unencrypted(&inside).unwrap()),
        };
        for _ in 0..2 {
            let received = game.client.stats().packets_received;
            game.until(|game| {
                nat.pass();
                let address = game.client.id().and_then(|client| game.server.address_of(client));
                address == nat.outside.local_addr().ok()
                    && game.client.stats().packets_received > received + 4
            });
            nat.outside = Nat::socket();
        }
    }
}

#[test]
fn a_dropped_server_has_freed_its_ports() {
    let (mut server, address, fingerprint) = quic_server();
    let plain = netrole_udp::listen_unencrypted("127.0.0.1:0").unwrap();
    let plain_address = plain.local_address();
    server.listen(plain);
    let mut game = Game::new(server, connect(&address, Trust::Pinned(fingerprint)).unwrap());
    game.paths();
    drop(game.server);
    UdpSocket::bind(address).unwrap();
    UdpSocket::bind(plain_address).unwrap();
}

#[test]
fn both_drivers_connect_with_their_least_limits_and_their_greatest() {
    let quic = QuicConfig::default().handshake_timeout(Duration::MAX).idle_timeout(Duration::MAX);
    let udp = UdpConfig::default().handshake_timeout(Duration::MAX).idle_timeout(Duration::MAX);
    for (handshakes, connections) in [(1, 1), (u16::MAX, usize::MAX)] {
        let quic = quic.clone().max_handshakes(handshakes).max_handshakes_per_address(handshakes);
        let listener = quic.listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
        let trust = Trust::Pinned(listener.fingerprint());
        let connection = quic.connect(&listener.local_address().to_string(), trust).unwrap();
        let mut game = Game::new(server(), connection);
        game.server.listen(listener);
        assert_eq!(game.paths(), [Path::QuicDatagrams; 2]);

        let udp = udp.clone().max_connections(connections);
        let listener = udp.listen_unencrypted("127.0.0.1:0").unwrap();
        let connection = udp.connect_unencrypted(&listener.local_address().to_string()).unwrap();
        let mut game = Game::new(server(), connection);
        game.server.listen(listener);
        assert_eq!(game.paths(), [Path::PlainUdp; 2]);
    }
}

#[test]
fn a_handshake_without_time_is_unreachable() {
    let deaf = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = deaf.local_addr().unwrap().to_string();
    for time in [Duration::ZERO, Duration::from_nanos(1)] {
        let quic = QuicConfig::default().handshake_timeout(time).idle_timeout(time);
        let connection = quic.connect(&address, Trust::DangerouslyAcceptAnyCertificate).unwrap();
        assert_eq!(Game::new(server(), connection).reason().0, Cause::Unreachable);
        let udp = UdpConfig::default().handshake_timeout(time).idle_timeout(time);
        let connection = udp.connect_unencrypted(&address).unwrap();
        assert_eq!(Game::new(server(), connection).reason().0, Cause::Unreachable);
    }
}

#[test]
fn a_certificate_is_replaced_while_clients_stay() {
    let [old, new] = [(); 2].map(|()| Identity::self_signed().unwrap());
    let (listener, mut server) = (listen("127.0.0.1:0", &old).unwrap(), server());
    let (address, slot) = (listener.local_address().to_string(), listener.identity_slot());
    server.listen(listener);
    let dial =
        |identity: &Identity| connect(&address, Trust::Pinned(identity.fingerprint())).unwrap();
    let mut early = Game::new(server, dial(&old));
    early.paths();
    slot.replace(&new);
    let mut stale = Game::new(early.server, dial(&old));
    assert_eq!(stale.reason().0, Cause::Untrusted);
    let mut late = Game::new(stale.server, dial(&new));
    late.paths();
    assert_eq!(late.server.clients().count(), 2);
}

#[test]
fn a_handshake_past_a_limit_is_refused() {
    for config in [
        QuicConfig::default().max_handshakes(0),
        QuicConfig::default().max_handshakes_per_address(0),
    ] {
        let listener = config.listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
        let connection =
            connect(&listener.local_address().to_string(), Trust::Pinned(listener.fingerprint()))
                .unwrap();
        assert_eq!(Game::new(server(), connection).reason().0, Cause::Full);
    }
}

/// Other systems allow a process fewer sockets.
#[test]
#[cfg(target_os = "linux")]
fn five_hundred_clients_that_dial_at_once_all_get_in() {
    let mut listener = listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
    let (address, trust) =
        (listener.local_address().to_string(), Trust::Pinned(listener.fingerprint()));
    let mut clients: Vec<_> = (0..500).map(|_| connect(&address, trust.clone()).unwrap()).collect();
    let mut accepted = Vec::new();
    // A client that gets nowhere times out, which ends this.
    while accepted.len() < clients.len() {
        accepted.extend(listener.accept());
        assert_eq!(clients.iter_mut().find_map(|client| client.receive().err()), None);
        std::thread::yield_now();
    }
}

#[test]
fn dials_that_wait_for_their_turn_give_up_with_the_rest() {
    let deaf = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = deaf.local_addr().unwrap().to_string();
    let dial = |timeout| {
        let config = QuicConfig::default().handshake_timeout(timeout).idle_timeout(Duration::MAX);
        config.connect(&address, Trust::DangerouslyAcceptAnyCertificate).unwrap()
    };
    let _patient: Vec<_> = (0..64).map(|_| dial(Duration::MAX)).collect();
    let (cause, message) = Game::new(server(), dial(Duration::from_millis(100))).reason();
    assert_eq!((cause, &*message), (Cause::Unreachable, "QUIC had no answer in 100ms"));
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
    assert_eq!(cause, Cause::Untrusted);
    assert!(message.contains(&format!("not the pinned {other}")), "{message}");
    assert!(!message.contains("unexpected"), "{message}");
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
    assert!(
        Identity::from_pem(&one, &other).unwrap_err().to_string().contains("not that of the first")
    );
}

#[test]
fn pem_files_load_as_people_save_them() {
    let directory = tempfile::tempdir().unwrap();
    let [path, issuer] = ["server.pem", "issuer.pem"].map(|name| directory.path().join(name));
    let fingerprint = Identity::load_or_create(&path).unwrap().fingerprint();
    Identity::load_or_create(&issuer).unwrap();
    let [pem, issuer] = [&path, &issuer].map(|path| std::fs::read_to_string(path).unwrap());
    let [(certificate, key), (issuer, _)] =
        [&pem, &issuer].map(|pem| pem.split_at(pem.find("-----BEGIN PRIVATE").unwrap()));
    for saved in [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")).into_bytes(),
        format!("{key}subject=CN=localhost\n{certificate}{issuer}").into_bytes(),
        format!("\u{feff}{}\u{feff}{key}", certificate.trim()).into_bytes(),
        pem.replace('\n', " \n    ").into_bytes(),
        format!("\u{feff}{pem}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        std::fs::write(&path, saved).unwrap();
        assert_eq!(Identity::load(&path, &path).unwrap().fingerprint(), fingerprint);
    }
    let locked = pem.replace("PRIVATE KEY", "ENCRYPTED PRIVATE KEY");
    for (key, problem) in [(&*locked, "encrypted"), (certificate, "no PEM private key")] {
        assert!(
            Identity::from_pem(pem.as_bytes(), key.as_bytes())
                .unwrap_err()
                .to_string()
                .contains(problem)
        );
    }
}
