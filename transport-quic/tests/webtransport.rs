//! WebTransport on loopback, from a native client and from peers made by hand. Each wait is bounded.

use std::sync::Arc;
use std::time::Duration;

use netrole::transport::{Connection, Listener, Path};
use netrole::{Cause, Disconnect};
use netrole_conformance::{ending, wait};
use netrole_quic::{Error, Identity, QuicConfig, QuicConnection, QuicListener, Trust, connect};
use quinn::crypto::rustls::QuicClientConfig;
use tokio::runtime::Runtime;
use web_transport_quinn::Session;
use web_transport_quinn::proto::{ConnectRequest, ConnectResponse, Settings};

const LONG: Duration = Duration::from_secs(30);

fn listen(config: QuicConfig) -> QuicListener {
    config.listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap()
}

fn browse(listener: &QuicListener, trust: Trust) -> QuicConnection {
    QuicConfig::default()
        .connect_webtransport(&listener.local_address().to_string(), trust)
        .unwrap()
}

/// A client that has done nothing wrong, and the server's end of it.
struct Bystander(QuicConnection, Box<dyn Connection>);

impl Bystander {
    fn new(listener: &mut QuicListener) -> Self {
        let client = browse(listener, Trust::Pinned(listener.fingerprint()));
        Self(client, wait(|| listener.accept()))
    }

    fn assert_is_served(&mut self) {
        let Self(client, server) = self;
        wait(|| {
            client.send(b"ping");
            while server.receive().unwrap().is_some() {
                server.send(b"pong");
            }
            client.receive().unwrap()
        });
    }
}

/// Speaks QUIC and HTTP/3 as it is told to.
struct ByHand(Runtime, Arc<quinn::TransportConfig>);

impl ByHand {
    fn new() -> Self {
        Self(
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()
                .unwrap(),
            Arc::default(),
        )
    }

    fn run<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.block_on(async { tokio::time::timeout(LONG, future).await }).unwrap()
    }

    fn quic(&self, listener: &QuicListener) -> quinn::Connection {
        let mut tls =
            netrole_quic::__tls_over_tcp::client(&Trust::Pinned(listener.fingerprint())).unwrap();
        tls.alpn_protocols = vec![b"h3".to_vec()];
        let mut config =
            quinn::ClientConfig::new(Arc::new(QuicClientConfig::try_from(tls).unwrap()));
        config.transport_config(Arc::clone(&self.1));
        self.run(async {
            let endpoint = quinn::Endpoint::client(([127, 0, 0, 1], 0).into()).unwrap();
            endpoint
                .connect_with(config, listener.local_address(), "localhost")
                .unwrap()
                .await
                .unwrap()
        })
    }

    fn session(&self, listener: &QuicListener, origin: &str) -> Session {
        let mut request = ConnectRequest::new("https://localhost/any".parse::<url::Url>().unwrap());
        request.headers.insert("origin", origin.parse().unwrap());
        self.run(Session::connect(self.quic(listener), request)).unwrap()
    }
}

#[test]
fn it_conforms() {
    netrole_conformance::check(|| {
        let listener = listen(QuicConfig::default());
        let address = listener.local_address().to_string();
        let trust = Trust::Pinned(listener.self_sign_for_browsers().unwrap().fingerprints()[0]);
        (listener, move || {
            QuicConfig::default().connect_webtransport(&address, trust.clone()).unwrap()
        })
    })
    .unwrap();
}

#[test]
fn one_port_shows_browsers_and_native_clients_each_their_own_certificate() {
    let mut listener = listen(QuicConfig::default());
    let pins = listener.self_sign_for_browsers().unwrap();
    let [current, next] = pins.fingerprints();
    assert_eq!(pins.to_string(), format!("{current},{next}"));
    assert_eq!(listener.self_sign_for_browsers().unwrap().fingerprints(), [current, next]);
    let own = Trust::Pinned(listener.fingerprint());
    assert_eq!(ending(&mut browse(&listener, own.clone())).cause(), Cause::Untrusted);

    let _browser = browse(&listener, Trust::Pinned(current));
    assert_eq!(wait(|| listener.accept()).path(), Path::WebTransport);
    let _native = connect(&listener.local_address().to_string(), own).unwrap();
    assert_eq!(wait(|| listener.accept()).path(), Path::QuicDatagrams);
}

#[test]
fn a_page_from_another_origin_is_told_so() {
    let mut listener = listen(QuicConfig::default().allowed_origins(["https://example.org:443"]));
    let peer = ByHand::new();
    let session = peer.session(&listener, "http://example.org");
    let told =
        peer.run(async { session.accept_uni().await.unwrap().read_to_end(2000).await.unwrap() });
    let reason = Disconnect::new(Cause::Refused, "pages from http://example.org may not connect");
    assert_eq!(Disconnect::from_bytes(&told[1..]), reason);
    assert!(listener.accept().is_none());

    let _session = peer.session(&listener, "https://example.org");
    wait(|| listener.accept());

    let bad = QuicConfig::default().allowed_origins(["*"]);
    assert!(matches!(
        bad.listen("127.0.0.1:0", &Identity::self_signed().unwrap()),
        Err(Error::Origin(_))
    ));
}

#[test]
fn a_stalled_handshake_holds_a_turn_and_costs_only_its_own_connection() {
    let config = QuicConfig::default().handshake_timeout(Duration::from_secs(3));
    let mut listener = listen(config.max_handshakes_per_address(1));
    let mut bystander = Bystander::new(&mut listener);
    let peer = ByHand::new();
    let stalled = peer.quic(&listener);
    let trust = Trust::Pinned(listener.fingerprint());
    assert_eq!(ending(&mut browse(&listener, trust)).cause(), Cause::Full);
    assert!(matches!(peer.run(stalled.closed()), quinn::ConnectionError::ApplicationClosed(_)));
    bystander.assert_is_served();
    Bystander::new(&mut listener).assert_is_served();
}

#[test]
fn an_oversized_message_costs_only_its_own_connection() {
    let mut listener = listen(QuicConfig::default());
    let mut bystander = Bystander::new(&mut listener);
    let peer = ByHand::new();
    let session = peer.session(&listener, "https://example.org");
    let mut server = wait(|| listener.accept());
    peer.run(async { _ = session.open_uni().await.unwrap().write_all(&vec![1; 1 << 20]).await });
    assert_eq!(ending(&mut server).cause(), Cause::Malformed);
    peer.run(session.closed());
    bystander.assert_is_served();
}

#[test]
fn a_capsule_without_an_end_is_not_read_for_long() {
    let mut listener = listen(QuicConfig::default());
    let peer = ByHand::new();
    let quic = peer.quic(&listener);
    let taken = peer.run(async {
        let (mut settings, mut control) = (Settings::default(), quic.open_uni().await.unwrap());
        settings.enable_webtransport(1);
        settings.write(&mut control).await.unwrap();
        let (mut send, mut receive) = quic.open_bi().await.unwrap();
        let request = ConnectRequest::new("https://localhost/".parse::<url::Url>().unwrap());
        request.write(&mut send).await.unwrap();
        ConnectResponse::read(&mut receive).await.unwrap();
        let _server = wait(|| listener.accept());
        // A close that is too short to be one, and then frames of 1,000 bytes.
        send.write_all(&[0, 3, 0x68, 0x43, 0]).await.unwrap();
        let (frame, mut taken) = ([&[0, 0x43, 0xe8][..], &[0; 1000]].concat(), 0);
        let patience = Duration::from_millis(500);
        while taken < 1000
            && let Ok(Ok(())) = tokio::time::timeout(patience, send.write_all(&frame)).await
        {
            taken += 1;
        }
        taken
    });
    assert!(taken < 40, "{taken} kB");
}

#[test]
fn a_peer_whose_datagrams_could_carry_no_packet_gets_no_session() {
    let mut listener = listen(QuicConfig::default());
    for size in [None, Some(10), Some(100)] {
        let mut transport = quinn::TransportConfig::default();
        transport.datagram_receive_buffer_size(size);
        let peer = ByHand(ByHand::new().0, transport.into());
        let url = "https://localhost/".parse::<url::Url>().unwrap();
        assert!(
            peer.run(Session::connect(peer.quic(&listener), ConnectRequest::new(url))).is_err()
        );
        assert!(listener.accept().is_none());
    }
}

#[test]
fn a_reader_that_has_stopped_costs_only_its_own_connection() {
    let mut listener = listen(QuicConfig::default());
    let mut bystander = Bystander::new(&mut listener);
    let peer = ByHand::new();
    let session = peer.session(&listener, "https://example.org");
    let mut server = wait(|| listener.accept());
    server.send_on_stream(vec![0; 4 << 20].into());
    for _ in 0..30 {
        (0..100).for_each(|_| server.send(&[0; 1000]));
        server.flush();
        bystander.assert_is_served();
    }
    // As the server does when nothing is acknowledged.
    server.close(&Disconnect::new(Cause::TimedOut, "too slow"));
    assert!(peer.run(session.closed()).to_string().contains("too slow"));
    bystander.assert_is_served();
}
