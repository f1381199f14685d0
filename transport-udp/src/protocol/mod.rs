//! The protocol, without sockets or a clock.
//!
//! A client picks a random id and says hello. The server keeps nothing, and answers with a keyed
//! hash of the id, the address and the time. Only a client that returns it gets a connection, and
//! until then no answer is larger than the datagram that caused it.

pub(crate) mod datagram;
mod peer;

use std::collections::{HashMap, VecDeque};
use std::hash::{Hash, Hasher};
use std::net::SocketAddr;
use std::time::Duration;

use netrole::{Cause, Disconnect};
use siphasher::sip::SipHasher;

use datagram::{Body, CHALLENGE_BYTES};
use peer::{Peer, Stage};

/// A challenge is good for one to two of these.
const COOKIE_SECONDS: u64 = 10;

/// Where datagrams go.
pub(crate) trait Outlet {
    fn send(&mut self, to: SocketAddr, datagram: &[u8]);
}

#[derive(Debug)]
struct Output<O> {
    outlet: O,
    buffer: Vec<u8>,
}

impl<O: Outlet> Output<O> {
    fn send(&mut self, to: SocketAddr, id: u64, body: Body) {
        datagram::write(id, body, &mut self.buffer);
        self.outlet.send(to, &self.buffer);
    }
}

/// What only a server has.
#[derive(Debug)]
pub(crate) struct Door {
    /// The key of its challenges.
    pub(crate) secret: [u8; 16],
    pub(crate) max_connections: usize,
}

impl Door {
    fn cookie(&self, from: SocketAddr, id: u64, period: u64) -> u64 {
        let mut hasher = SipHasher::new_with_key(&self.secret);
        (from, id, period).hash(&mut hasher);
        hasher.finish()
    }
}

/// One socket's connections.
#[derive(Debug)]
pub(crate) struct Endpoint<O> {
    output: Output<O>,
    pub(crate) door: Option<Door>,
    idle_timeout: Duration,
    pub(crate) peers: HashMap<u64, Peer>,
    pub(crate) unaccepted: VecDeque<u64>,
}

impl<O: Outlet> Endpoint<O> {
    pub(crate) fn new(outlet: O, door: Option<Door>, idle_timeout: Duration) -> Self {
        let output = Output { outlet, buffer: Vec::new() };
        Self { output, door, idle_timeout, peers: HashMap::new(), unaccepted: VecDeque::new() }
    }

    pub(crate) fn outlet(&mut self) -> &mut O {
        &mut self.output.outlet
    }

    pub(crate) fn dial(&mut self, id: u64, server: SocketAddr, now: Duration) {
        self.peers.insert(id, Peer::new(server, Stage::Dialling, now));
    }

    pub(crate) fn send(&mut self, id: u64, packet: &[u8], now: Duration) {
        if let Some(peer) = self.peers.get_mut(&id).filter(|peer| peer.stage == Stage::Open) {
            self.output.send(peer.address, id, Body::Packet(packet));
            peer.spoke_at = now;
        }
    }

    /// The game has let go of a connection.
    pub(crate) fn release(&mut self, id: u64, reason: &Disconnect, now: Duration) {
        if let Some(peer) = self.peers.get_mut(&id) {
            peer.close(reason, now);
            peer.is_held = false;
        }
    }

    pub(crate) fn poll(&mut self, now: Duration) {
        self.peers.retain(|id, peer| {
            let to = peer.address;
            peer.poll(now, self.idle_timeout, self.door.is_none(), |body| {
                self.output.send(to, *id, body)
            });
            peer.is_held || !matches!(peer.stage, Stage::Closed(_))
        });
    }

    pub(crate) fn receive(&mut self, from: SocketAddr, datagram: &[u8], now: Duration) {
        let Some((id, body)) = datagram::read(datagram) else { return };
        let (period, is_known) = (now.as_secs() / COOKIE_SECONDS, self.peers.contains_key(&id));
        let peer = self.peers.get_mut(&id).filter(|peer| peer.address == from);
        match (body, peer, &self.door) {
            (Body::Hello, _, Some(door)) => {
                self.output.send(from, id, Body::Challenge(door.cookie(from, id, period)))
            }
            (Body::Packet(_), None, Some(door))
                if is_known && datagram.len() >= CHALLENGE_BYTES =>
            {
                self.output.send(from, id, Body::Challenge(door.cookie(from, id, period)));
            }
            (Body::Open(cookie) | Body::Move(cookie), _, Some(door)) => {
                if [period, period.wrapping_sub(1)]
                    .iter()
                    .any(|period| door.cookie(from, id, *period) == cookie)
                {
                    let has_room = self.peers.len() < door.max_connections;
                    self.admit(from, id, matches!(body, Body::Open(_)), has_room, now);
                }
            }
            (Body::Challenge(cookie), Some(peer), None) => {
                self.output.send(
                    from,
                    id,
                    if peer.is_dialling() { Body::Open(cookie) } else { Body::Move(cookie) },
                );
            }
            (body, peer, door) => {
                // Also for a connection that is gone, since the first answer may have been lost.
                if matches!(body, Body::Close(_))
                    && (peer.is_some() || (door.is_some() && !is_known))
                {
                    self.output.send(from, id, Body::Closed);
                }
                peer.into_iter().for_each(|peer| peer.hear(body, now));
            }
        }
    }

    /// For a client that has shown that `from` is its own.
    fn admit(&mut self, from: SocketAddr, id: u64, is_new: bool, has_room: bool, now: Duration) {
        if is_new && has_room && !self.peers.contains_key(&id) {
            self.peers.insert(id, Peer::new(from, Stage::Open, now));
            self.unaccepted.push_back(id);
        }
        let refusal = match self.peers.get_mut(&id) {
            Some(Peer { stage: Stage::Closing(reason, _) | Stage::Closed(reason), .. }) => {
                reason.clone()
            }
            Some(peer) => {
                (peer.address, peer.heard_at) = (from, now);
                return self.output.send(from, id, Body::Alive);
            }
            None if is_new => Disconnect::new(
                Cause::Full,
                "it has as many connections as `max_connections`, or has stopped listening",
            ),
            None => Disconnect::new(Cause::Transport, "the server no longer has this connection"),
        };
        self.output.send(from, id, Body::Close(&refusal.to_bytes()));
    }
}
