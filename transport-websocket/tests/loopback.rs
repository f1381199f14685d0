//! Real WebSockets on loopback, and peers made by hand. Each wait is bounded.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use netrole::prelude::*;
use netrole::transport::{Connection, Fallback, Listener, Path};
use netrole::{Cause, Disconnect};
use netrole_conformance::{ending, wait};
use netrole_quic::QuicConfig;
use netrole_websocket::*;
use tokio_tungstenite::tungstenite::client::ClientRequestBuilder;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

const LONG: Duration = Duration::from_secs(30);

fn plain(config: WebSocketConfig) -> WebSocketListener {
    config.listen_unencrypted("127.0.0.1:0").unwrap()
}

fn tcp(server: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(server).unwrap();
    stream.set_read_timeout(Some(LONG)).unwrap();
    stream
}

fn by_hand(server: SocketAddr, headers: &[(&str, &str)]) -> WebSocket<TcpStream> {
    let mut request = ClientRequestBuilder::new(format!("ws://{server}/any").parse().unwrap());
    for (name, value) in headers {
        request = request.with_header(*name, *value);
    }
    tungstenite::client(request, tcp(server)).unwrap().0
}

fn reason_told(socket: &mut WebSocket<TcpStream>) -> Disconnect {
    loop {
        if let Message::Text(text) = socket.read().unwrap() {
            return Disconnect::from_bytes(text.as_bytes());
        }
    }
}

/// A client that has done nothing wrong, and the server's end of it.
struct Bystander(WebSocketConnection, Box<dyn Connection>);

impl Bystander {
    fn new(listener: &mut WebSocketListener) -> Self {
        let client = connect_unencrypted(&format!("ws://{}", listener.local_address())).unwrap();
        Self(client, wait(|| listener.accept()))
    }

    fn assert_is_served(&mut self) {
        self.0.send(b"ping");
        self.0.flush();
        assert_eq!(wait(|| self.1.receive().unwrap()), b"ping"[..]);
        self.1.send(b"pong");
        self.1.flush();
        assert_eq!(wait(|| self.0.receive().unwrap()), b"pong"[..]);
    }
}

#[test]
fn it_conforms_without_tls() {
    netrole_conformance::check(|| {
        let listener = plain(WebSocketConfig::default());
        let url = format!("ws://localhost:{}/game?room=1", listener.local_address().port());
        (listener, move || connect_unencrypted(&url).unwrap())
    })
    .unwrap();
}

#[test]
fn it_conforms_with_tls_on_several_threads() {
    netrole_conformance::check(|| {
        let identity = Identity::self_signed().unwrap();
        let listener =
            WebSocketConfig::default().io_threads(3).listen("127.0.0.1:0", &identity).unwrap();
        let url = format!("wss://{}", listener.local_address());
        (listener, move || connect(&url, Trust::Pinned(identity.fingerprint())).unwrap())
    })
    .unwrap();
}

#[test]
fn a_stalled_handshake_costs_only_its_own_connection() {
    let mut listener = plain(WebSocketConfig::default().handshake_timeout(Duration::from_secs(1)));
    let mut stalled = [(); 2].map(|()| tcp(listener.local_address()));
    stalled[1].write_all(b"GET / HTTP/1.1\r\nHost: half").unwrap();
    let mut bystander = Bystander::new(&mut listener);
    for mut stream in stalled {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    bystander.assert_is_served();
    assert!(listener.accept().is_none());
}

#[test]
fn an_oversized_frame_costs_only_its_own_connection() {
    let mut listener = plain(WebSocketConfig::default());
    let mut bystander = Bystander::new(&mut listener);
    // The header of a frame of a terabyte; and a message of 3,000 bytes in three small frames.
    let fragment = |first| [&[first, 0xfe, 0x03, 0xe8][..], &[0; 1004]].concat();
    for bytes in [
        [&[0x82, 0xff][..], &(1u64 << 40).to_be_bytes(), &[0; 4]].concat(),
        [0x02, 0x00, 0x80].map(fragment).concat(),
    ] {
        let mut socket = by_hand(listener.local_address(), &[]);
        let mut server = wait(|| listener.accept());
        socket.get_mut().write_all(&bytes).unwrap();
        assert_eq!(ending(&mut server).cause(), Cause::Malformed);
        assert!(reason_told(&mut socket).message().contains("size limit"));
        bystander.assert_is_served();
    }
}

#[test]
fn a_reader_that_has_stopped_costs_only_its_own_connection() {
    let mut listener = plain(WebSocketConfig::default().idle_timeout(Duration::from_secs(2)));
    let mut bystander = Bystander::new(&mut listener);
    let _deaf = by_hand(listener.local_address(), &[]);
    let mut server = wait(|| listener.accept());
    let reason = wait(|| {
        (0..100).for_each(|_| server.send(&[0; 1200]));
        server.flush();
        bystander.assert_is_served();
        server.receive().err()
    });
    assert_eq!(reason.cause(), Cause::TimedOut);
    bystander.assert_is_served();
}

#[test]
fn a_reader_that_comes_back_gets_no_backlog() {
    let mut listener = plain(WebSocketConfig::default());
    // A small buffer, so that what waits is at the server's end, as it is behind a slow link.
    let tcp = socket2::Socket::new(socket2::Domain::IPV4, socket2::Type::STREAM, None).unwrap();
    tcp.set_recv_buffer_size(16 << 10).unwrap();
    tcp.set_read_timeout(Some(LONG)).unwrap();
    tcp.connect(&listener.local_address().into()).unwrap();
    let (mut socket, _) = tungstenite::client("ws://localhost", TcpStream::from(tcp)).unwrap();
    let mut server = wait(|| listener.accept());
    let (start, mut sent) = (Instant::now(), 0);
    // 1.2 MB in a second, which the system's own buffer would take whole.
    wait(|| {
        if sent < 1000 && start.elapsed() > Duration::from_millis(sent) {
            server.send(&[0; 1200]);
            server.flush();
            sent += 1;
        }
        (sent == 1000 && start.elapsed() > Duration::from_millis(1300)).then_some(())
    });
    server.close(&Disconnect::new(Cause::Left, ""));
    let messages = std::iter::from_fn(|| socket.read().ok().filter(|message| !message.is_text()));
    let stale = messages.filter(Message::is_binary).count();
    assert!((1..150).contains(&stale), "{stale} packets");
}

#[test]
fn only_a_trusted_proxy_says_who_the_client_is() {
    let seen = |trusted: &[&str], lines: &[&str]| {
        let mut listener = plain(WebSocketConfig::default().trusted_proxies(trusted.to_vec()));
        let headers: Vec<_> = lines.iter().map(|line| ("X-Forwarded-For", *line)).collect();
        let _socket = by_hand(listener.local_address(), &headers);
        wait(|| listener.accept()).remote_address().unwrap().ip().to_string()
    };
    assert_eq!(seen(&[], &["192.0.2.1"]), "127.0.0.1");
    assert_eq!(seen(&["10.0.0.0/8"], &["192.0.2.1"]), "127.0.0.1");
    assert_eq!(seen(&["127.0.0.1"], &[]), "127.0.0.1");
    assert_eq!(seen(&["127.0.0.1"], &["forged, 198.51.100.9,192.0.2.1"]), "192.0.2.1");
    assert_eq!(
        seen(&["127.0.0.0/8", " 10.0.0.0/8"], &["[2001:db8::1]:80, 10.1.2.3"]),
        "2001:db8::1"
    );

    let listener = plain(WebSocketConfig::default().trusted_proxies(["127.0.0.1"]));
    let mut socket = by_hand(listener.local_address(), &[("X-Forwarded-For", "unknown")]);
    assert_eq!(reason_told(&mut socket).cause(), Cause::Refused);
}

#[test]
fn the_limit_of_an_address_counts_forwarded_ones() {
    let config = WebSocketConfig::default().max_handshakes_per_address(0);
    let listener = plain(config.trusted_proxies(["127.0.0.1"]));
    let mut sockets = ["192.0.2.1", "192.0.2.2", "192.0.2.1"].map(|address| {
        let socket = by_hand(listener.local_address(), &[("X-Forwarded-For", address)]);
        socket.get_ref().set_nonblocking(true).unwrap();
        socket
    });
    let limits = ServerConfig::default().max_connections_per_address(1);
    let mut server = Server::new(&Schema::new("test"), limits);
    server.listen(listener);
    let refused = wait(|| {
        server.update(Duration::ZERO);
        sockets.iter_mut().position(|socket| socket.read().is_ok_and(|message| message.is_text()))
    });
    assert_eq!(refused, 2);
}

#[test]
fn a_page_from_another_origin_is_told_so() {
    let mut listener = plain(WebSocketConfig::default().allowed_origins(["https://Example.org/"]));
    let mut socket = by_hand(listener.local_address(), &[("Origin", "https://example.org.evil")]);
    let reason =
        Disconnect::new(Cause::Refused, "pages from https://example.org.evil may not connect");
    assert_eq!(reason_told(&mut socket), reason);
    assert!(listener.accept().is_none());

    Bystander::new(&mut listener).assert_is_served();
    let _socket = by_hand(listener.local_address(), &[("Origin", "https://example.org")]);
    wait(|| listener.accept());
}

#[test]
fn a_client_that_quic_does_not_answer_plays_over_a_websocket() {
    let (schema, identity) = (Schema::new("test"), Identity::self_signed().unwrap());
    let listener = listen("127.0.0.1:0", &identity).unwrap();
    let url = format!("wss://{}", listener.local_address());
    let mut server = Server::new(&schema, ServerConfig::default());
    server.listen(listener);
    let deaf = UdpSocket::bind("127.0.0.1:0").unwrap();
    let trust = Trust::Pinned(identity.fingerprint());
    let patient =
        QuicConfig::default().handshake_timeout(Duration::MAX).idle_timeout(Duration::MAX);
    let quic = patient.connect(&deaf.local_addr().unwrap().to_string(), trust.clone()).unwrap();
    let both = Fallback::first(quic).then(move || connect(&url, trust));
    let mut client = Client::new(&schema, ClientConfig::default(), both);
    let mut last = Instant::now();
    wait(|| {
        let dt = std::mem::replace(&mut last, Instant::now()).elapsed();
        server.update(dt);
        client.update(dt);
        assert_eq!(client.disconnect_reason(), None);
        client.id()
    });
    assert_eq!(client.stats().path, Path::WebSocket);
}

#[test]
fn a_bad_certificate_is_untrusted_until_it_is_replaced_and_silence_is_unreachable() {
    let [old, new] = [(); 2].map(|()| Identity::self_signed().unwrap());
    let mut listener = listen("127.0.0.1:0", &old).unwrap();
    let url = format!("wss://{}", listener.local_address());
    let dial = || connect(&url, Trust::Pinned(new.fingerprint())).unwrap();
    assert_eq!(ending(&mut dial()).cause(), Cause::Untrusted);
    listener.identity_slot().unwrap().replace(&new);
    let _client = dial();
    wait(|| listener.accept());

    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = WebSocketConfig::default().handshake_timeout(Duration::from_millis(100));
    let mut client =
        config.connect_unencrypted(&format!("ws://{}", deaf.local_addr().unwrap())).unwrap();
    assert_eq!(ending(&mut client).cause(), Cause::Unreachable);
}

#[test]
fn a_server_that_does_not_speak_tls_is_unreachable_and_not_untrusted() {
    let portal = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = connect(
        &format!("wss://{}", portal.local_addr().unwrap()),
        Trust::DangerouslyAcceptAnyCertificate,
    )
    .unwrap();
    let (mut stream, _) = portal.accept().unwrap();
    stream.write_all(b"HTTP/1.1 302 Found\r\n\r\n").unwrap();
    let reason = ending(&mut client);
    assert!(reason.cause() == Cause::Unreachable && reason.message().contains("TLS"), "{reason}");
}

#[test]
fn an_address_that_never_closes_its_sockets_holds_only_a_few() {
    let mut listener = plain(WebSocketConfig::default().max_handshakes_per_address(2));
    let mut sockets = Vec::new();
    for _ in 0..20 {
        let mut socket = by_hand(listener.local_address(), &[]);
        wait(|| listener.accept()).close(&Disconnect::new(Cause::Full, ""));
        assert_eq!(reason_told(&mut socket).cause(), Cause::Full);
        sockets.push(socket);
    }
    // One more round trip, after which the server has dealt with the last.
    Bystander::new(&mut listener).assert_is_served();
    let open = sockets.iter_mut().map(WebSocket::get_mut).filter_map(|stream| {
        stream.set_nonblocking(true).unwrap();
        // One that the server has closed may also have been reset.
        stream
            .read_to_end(&mut Vec::new())
            .err()
            .filter(|error| error.kind() == ErrorKind::WouldBlock)
    });
    assert!(open.count() <= 2);
}

#[test]
fn a_request_for_a_page_is_told_what_the_port_is_for() {
    let listener = plain(WebSocketConfig::default());
    let (mut stream, mut answer) = (tcp(listener.local_address()), String::new());
    stream.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 426") && answer.contains("only WebSockets"), "{answer}");
}

#[test]
fn a_reason_waits_for_a_full_socket_even_if_no_connection_may_linger() {
    let config = WebSocketConfig::default().max_handshakes_per_address(0);
    let mut listener = plain(config.trusted_proxies(["127.0.0.1"]));
    let mut socket = by_hand(listener.local_address(), &[]);
    let mut server = wait(|| listener.accept());
    (0..2000).for_each(|_| server.send(&[0; 1200]));
    server.close(&Disconnect::new(Cause::Kicked, ""));
    // Meanwhile the server writes until the socket is full.
    Bystander::new(&mut listener).assert_is_served();
    assert_eq!(reason_told(&mut socket).cause(), Cause::Kicked);
}

#[test]
fn bad_urls_and_settings_are_errors() {
    for url in [
        "",
        "localhost:7",
        "wss://localhost",
        "ws://",
        "ws://a b",
        "ws://a:0",
        "ws://a:70000",
        "ws://me@a",
    ] {
        assert!(matches!(connect_unencrypted(url), Err(Error::Url { .. })), "{url}");
    }
    let any = Trust::DangerouslyAcceptAnyCertificate;
    assert!(matches!(connect("ws://localhost", any), Err(Error::Url { .. })));
    let listen =
        |text| toml::from_str::<WebSocketConfig>(text).unwrap().listen_unencrypted("127.0.0.1:0");
    assert!(matches!(listen("allowed_origins = ['example.org']"), Err(Error::Origin(_))));
    assert!(matches!(listen("trusted_proxies = ['nginx']"), Err(Error::Proxy(_))));
    let first = listen("idle_timeout = '1m'").unwrap();
    assert!(matches!(listen_unencrypted(first.local_address()), Err(Error::Bind(..))));
}
