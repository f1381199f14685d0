//! In-memory sockets for naia.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use naia_client::transport as client;
use naia_server::transport as server;
use naia_shared::IdentityToken;

/// A client's port is its number. Nothing is ever bound.
pub fn address(client: usize) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, client as u16).into()
}

#[derive(Default)]
pub struct Queues {
    logins: VecDeque<usize>,
    tokens: Vec<Option<IdentityToken>>,
    up: VecDeque<(usize, Vec<u8>)>,
    pub down: Vec<VecDeque<Vec<u8>>>,
}

#[derive(Clone, Default)]
pub struct Hub {
    queues: Arc<Mutex<Queues>>,
    pub bytes_down: Arc<AtomicU64>,
    /// How many more packets a client's socket gives before it pretends to be empty.
    pub ration: Arc<AtomicU64>,
}

impl Hub {
    pub fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().expect("nothing panics with it")
    }

    pub fn server_end(&self) -> Box<dyn server::Socket> {
        Box::new(End { hub: self.clone(), client: 0, packet: Vec::new() })
    }

    pub fn client_end(&self) -> Box<dyn client::Socket> {
        let mut queues = self.queues();
        let client = queues.down.len();
        queues.down.push(VecDeque::new());
        queues.tokens.push(None);
        queues.logins.push_back(client);
        Box::new(End { hub: self.clone(), client, packet: Vec::new() })
    }
}

#[derive(Clone)]
struct End {
    hub: Hub,
    client: usize,
    packet: Vec<u8>,
}

/// The server's end, for logins.
#[derive(Clone)]
struct Door(Hub);

impl server::Socket for End {
    fn listen(self: Box<Self>) -> server::ListenResult {
        (Box::new(Door(self.hub.clone())), Box::new(Door(self.hub.clone())), self.clone(), self)
    }
}

impl server::AuthSender for Door {
    fn accept(&self, address: &SocketAddr, token: &IdentityToken) -> Result<(), server::SendError> {
        self.0.queues().tokens[usize::from(address.port())] = Some(token.clone());
        Ok(())
    }

    fn reject(&self, _: &SocketAddr) -> Result<(), server::SendError> {
        Err(server::SendError)
    }
}

impl server::AuthReceiver for Door {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        Ok(self.0.queues().logins.pop_front().map(|client| (address(client), &[][..])))
    }
}

impl server::PacketSender for End {
    fn send(&self, address: &SocketAddr, packet: &[u8]) -> Result<(), server::SendError> {
        self.hub.bytes_down.fetch_add(packet.len() as u64, Ordering::Relaxed);
        self.hub.queues().down[usize::from(address.port())].push_back(packet.to_vec());
        Ok(())
    }
}

impl server::PacketReceiver for End {
    fn receive(&mut self) -> Result<Option<(SocketAddr, &[u8])>, server::RecvError> {
        let Some((client, packet)) = self.hub.queues().up.pop_front() else { return Ok(None) };
        self.packet = packet;
        Ok(Some((address(client), &self.packet)))
    }
}

type Halves = (
    Box<dyn client::IdentityReceiver>,
    Box<dyn client::PacketSender>,
    Box<dyn client::PacketReceiver>,
);

/// The server asks for no credentials.
impl client::Socket for End {
    fn connect(self: Box<Self>) -> Halves {
        (self.clone(), self.clone(), self)
    }

    fn connect_with_auth(self: Box<Self>, _: Vec<u8>) -> Halves {
        self.connect()
    }

    fn connect_with_auth_headers(self: Box<Self>, _: Vec<(String, String)>) -> Halves {
        self.connect()
    }

    fn connect_with_auth_and_headers(
        self: Box<Self>,
        _: Vec<u8>,
        _: Vec<(String, String)>,
    ) -> Halves {
        self.connect()
    }
}

impl client::IdentityReceiver for End {
    fn receive(&mut self) -> client::IdentityReceiverResult {
        let token = self.hub.queues().tokens[self.client].take();
        token.map_or(
            client::IdentityReceiverResult::Waiting,
            client::IdentityReceiverResult::Success,
        )
    }
}

impl client::PacketSender for End {
    fn send(&self, packet: &[u8]) -> Result<(), client::SendError> {
        self.hub.queues().up.push_back((self.client, packet.to_vec()));
        Ok(())
    }

    fn server_addr(&self) -> client::ServerAddr {
        client::ServerAddr::Found(address(u16::MAX.into()))
    }
}

impl client::PacketReceiver for End {
    fn receive(&mut self) -> Result<Option<&[u8]>, client::RecvError> {
        let is_allowed = self
            .hub
            .ration
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1))
            .is_ok();
        let Some(packet) = self.hub.queues().down[self.client].pop_front_if(|_| is_allowed) else {
            return Ok(None);
        };
        self.packet = packet;
        Ok(Some(&self.packet))
    }

    fn server_addr(&self) -> client::ServerAddr {
        client::PacketSender::server_addr(self)
    }
}
