//! The UDP driver on loopback, and datagrams made by hand. Each wait is bounded.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use netrole::Cause;
use netrole::transport::{Connection, Listener};
use netrole_conformance::{ending, wait};
use netrole_udp::{Error, UdpConfig, connect_unencrypted, listen_unencrypted};

const HELLO: u8 = 0;
const CHALLENGE: u8 = 1;
const OPEN: u8 = 2;
const MOVE: u8 = 3;
const ALIVE: u8 = 4;
const PACKET: u8 = 5;

fn datagram(kind: u8, id: u64, body: &[u8]) -> Vec<u8> {
    let rest = [&[kind][..], &id.to_le_bytes(), body].concat();
    [&crc32fast::hash(&[b"netrole-udp 1", &rest[..]].concat()).to_le_bytes()[..], &rest].concat()
}

struct ByHand(UdpSocket);

impl ByHand {
    fn new(server: SocketAddr) -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.connect(server).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        Self(socket)
    }

    fn send(&self, kind: u8, id: u64, body: &[u8]) -> usize {
        self.0.send(&datagram(kind, id, body)).unwrap()
    }

    fn hear(&self, kind: u8) -> Vec<u8> {
        let mut buffer = [0; 2000];
        loop {
            let length = self.0.recv(&mut buffer).unwrap();
            if buffer[4] == kind {
                return buffer[13..length].to_vec();
            }
            assert_eq!(buffer[4], ALIVE);
        }
    }

    /// The server reads in order, so this also shows that nothing before it was answered.
    fn cookie(&self, id: u64) -> Vec<u8> {
        let sent = self.send(HELLO, id, &[0; 24]);
        let cookie = self.hear(CHALLENGE);
        assert!(13 + cookie.len() < sent);
        cookie
    }
}

#[test]
fn it_conforms() {
    netrole_conformance::check(|| {
        let listener = listen_unencrypted("127.0.0.1:0").unwrap();
        let address = listener.local_address().to_string();
        (listener, move || connect_unencrypted(&address).unwrap())
    })
    .unwrap();
}

#[test]
fn an_address_that_has_not_returned_its_own_challenge_gets_no_connection() {
    let mut listener = listen_unencrypted("127.0.0.1:0").unwrap();
    let [honest, other] = [(); 2].map(|()| ByHand::new(listener.local_address()));
    let cookie = honest.cookie(7);
    other.send(OPEN, 7, &cookie);
    honest.send(OPEN, 8, &cookie);
    honest.send(HELLO, 7, &[]);
    honest.send(PACKET, 7, &[1; 100]);
    assert_ne!(honest.cookie(9), other.cookie(9));
    assert!(listener.accept().is_none());

    honest.send(OPEN, 7, &cookie);
    honest.hear(ALIVE);
    assert!(listener.accept().is_some());
}

#[test]
fn a_damaged_datagram_is_dropped_and_a_new_address_is_challenged() {
    let mut listener = listen_unencrypted("127.0.0.1:0").unwrap();
    let [old, new] = [(); 2].map(|()| ByHand::new(listener.local_address()));
    old.send(OPEN, 7, &old.cookie(7));
    let mut server = wait(|| listener.accept());
    let whole = datagram(PACKET, 7, b"damaged");
    for bit in 0..whole.len() * 8 {
        let mut damaged = whole.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        old.0.send(&damaged).unwrap();
    }
    old.send(PACKET, 7, b"whole");
    assert_eq!(wait(|| server.receive().unwrap()), b"whole"[..]);

    new.send(PACKET, 7, b"from elsewhere");
    let cookie = new.hear(CHALLENGE);
    assert_eq!(server.remote_address(), old.0.local_addr().ok());
    new.send(MOVE, 7, &cookie);
    new.hear(ALIVE);
    server.send(b"welcome back");
    assert_eq!(new.hear(PACKET), b"welcome back");
}

#[test]
fn silence_and_a_full_listener_each_give_a_reason() {
    let config = UdpConfig::default().idle_timeout(Duration::from_millis(200)).max_connections(1);
    let mut listener = config.listen_unencrypted("127.0.0.1:0").unwrap();
    let silent = ByHand::new(listener.local_address());
    silent.send(OPEN, 7, &silent.cookie(7));
    let mut server = wait(|| listener.accept());
    let mut second = connect_unencrypted(&listener.local_address().to_string()).unwrap();
    assert_eq!(ending(&mut second).cause(), Cause::Full);
    assert_eq!(ending(&mut server).cause(), Cause::TimedOut);

    let deaf = UdpSocket::bind("127.0.0.1:0").unwrap();
    let config = UdpConfig::default().handshake_timeout(Duration::from_millis(100));
    let mut client = config.connect_unencrypted(&deaf.local_addr().unwrap().to_string()).unwrap();
    assert_eq!(ending(&mut client).cause(), Cause::Unreachable);
}

#[test]
fn a_bad_address_is_an_error() {
    for address in ["", "localhost", "localhost:0", "::1:7", "a b:7", ":7", "localhost:7?name=Ann"]
    {
        assert!(matches!(connect_unencrypted(address), Err(Error::Address(_))), "{address}");
    }
}

/// Only Linux has all of 127.0.0.0/8 without set-up.
#[test]
#[cfg(target_os = "linux")]
fn a_listener_on_every_address_answers_from_the_one_that_was_dialled() {
    // A machine may have no IPv6.
    let has_ipv6 = UdpSocket::bind("[::1]:0").is_ok();
    for bound in ["0.0.0.0:0", "[::]:0"].into_iter().take(1 + usize::from(has_ipv6)) {
        let mut listener = listen_unencrypted(bound).unwrap();
        let address = format!("127.0.0.2:{}", listener.local_address().port());
        let mut client = connect_unencrypted(&address).unwrap();
        let mut server = wait(|| client.receive().map(|_| listener.accept()).unwrap());
        server.send(b"from there");
        assert_eq!(wait(|| client.receive().unwrap()), b"from there"[..]);
    }
}
