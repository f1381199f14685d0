//! The game and the relay that the loopback tests share.

use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};

use netrole::prelude::*;
use netrole_quic::{Fingerprint, Identity, listen};

pub fn schema() -> Schema {
    Schema::new("test")
}

pub struct Game {
    pub server: Server,
    pub client: Client,
}

impl Game {
    #[track_caller]
    pub fn until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        let (start, mut last) = (Instant::now(), Instant::now());
        while !is_done(self) {
            assert!(start.elapsed() < Duration::from_secs(30), "gave up with {:?}", self.client);
            let dt = std::mem::replace(&mut last, Instant::now()).elapsed();
            self.server.update(dt);
            self.client.update(dt);
            std::thread::yield_now();
        }
    }
}

pub fn server() -> Server {
    Server::new(&schema(), ServerConfig::default().tick_rate(100))
}

pub fn quic_server() -> (Server, String, Fingerprint) {
    let listener = listen("127.0.0.1:0", &Identity::self_signed().unwrap()).unwrap();
    let (address, fingerprint) = (listener.local_address().to_string(), listener.fingerprint());
    let mut server = server();
    server.listen(listener);
    (server, address, fingerprint)
}

/// Passes datagrams on, from an address that it can change.
pub struct Nat {
    pub inside: UdpSocket,
    pub outside: UdpSocket,
    pub client: Option<SocketAddr>,
    pub server: SocketAddr,
}

impl Nat {
    pub fn socket() -> UdpSocket {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_nonblocking(true).unwrap();
        socket
    }

    pub fn pass(&mut self) {
        let mut buffer = [0; 2000];
        while let Ok((length, from)) = self.inside.recv_from(&mut buffer) {
            self.client = Some(from);
            self.outside.send_to(&buffer[..length], self.server).unwrap();
        }
        while let (Ok(length), Some(client)) = (self.outside.recv(&mut buffer), self.client) {
            self.inside.send_to(&buffer[..length], client).unwrap();
        }
    }
}
