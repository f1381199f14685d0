//! The in-process driver: for a host's own player, single-player games and tests.
//!
//! ```
//! # use netrole::{memory::Hub, prelude::*};
//! # let schema = Schema::new("game");
//! let hub = Hub::new();
//! let mut server = Server::new(&schema, ServerConfig::default());
//! server.listen(hub.listener());
//! let client = Client::new(&schema, ClientConfig::default(), hub.dial());
//! ```

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::sync::lock;
use crate::transport::{Cause, Connection, Disconnect, Listener, Path};

/// The size that is safe on the internet, so that a game behaves here as it will there.
const PACKET_SIZE: usize = 1200;
/// More than the runtime keeps in flight; reached only by a peer that has stopped reading.
const MAX_QUEUED_PACKETS: usize = 8192;

/// A meeting place for one server and its clients. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Hub {
    waiting: Arc<Mutex<VecDeque<MemoryConnection>>>,
}

impl Hub {
    /// A hub that nobody has dialled.
    pub fn new() -> Self {
        Self::default()
    }

    /// The end to give to [`Server::listen`](crate::Server::listen).
    pub fn listener(&self) -> MemoryListener {
        MemoryListener(self.clone())
    }

    /// A new connection to give to [`Client::new`](crate::Client::new).
    pub fn dial(&self) -> MemoryConnection {
        let (server_end, client_end) = MemoryConnection::pair();
        lock(&self.waiting).push_back(server_end);
        client_end
    }
}

/// The server's end of a [`Hub`].
#[derive(Debug)]
pub struct MemoryListener(Hub);

impl Listener for MemoryListener {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(lock(&self.0.waiting).pop_front()?))
    }
}

#[derive(Debug, Default)]
struct Pipe {
    packets: VecDeque<Bytes>,
    ended: Option<Disconnect>,
}

/// One end of a connection through a [`Hub`].
#[derive(Debug)]
pub struct MemoryConnection {
    inbound: Arc<Mutex<Pipe>>,
    outbound: Arc<Mutex<Pipe>>,
}

impl MemoryConnection {
    pub(crate) fn pair() -> (Self, Self) {
        let (up, down) = (Arc::default(), Arc::default());
        (
            Self { inbound: Arc::clone(&up), outbound: Arc::clone(&down) },
            Self { inbound: down, outbound: up },
        )
    }
}

impl Connection for MemoryConnection {
    fn send(&mut self, packet: &[u8]) {
        let mut pipe = lock(&self.outbound);
        if pipe.ended.is_none() && pipe.packets.len() < MAX_QUEUED_PACKETS {
            pipe.packets.push_back(Bytes::copy_from_slice(packet));
        }
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let mut pipe = lock(&self.inbound);
        match (pipe.packets.pop_front(), &pipe.ended) {
            (None, Some(reason)) => Err(reason.clone()),
            (packet, _) => Ok(packet),
        }
    }

    fn max_packet_size(&self) -> usize {
        PACKET_SIZE
    }

    fn path(&self) -> Path {
        Path::Memory
    }

    fn close(&mut self, reason: &Disconnect) {
        for pipe in [&self.inbound, &self.outbound] {
            lock(pipe).ended.get_or_insert_with(|| reason.clone());
        }
    }
}

impl Drop for MemoryConnection {
    fn drop(&mut self) {
        self.close(&Disconnect::new(Cause::Transport, "the other end was dropped"));
    }
}
