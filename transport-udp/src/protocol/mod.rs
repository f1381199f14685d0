//! The protocol, without sockets or a clock.
//!
//! A client picks a random id and says hello. The server keeps nothing, and answers with a keyed
//! hash of the id, the address and the time. Only a client that returns it gets a connection, and
//! until then no answer is larger than the datagram that caused it.

pub(crate) mod datagram;
mod peer;

use std::collections::{HashMap, VecDeque};
use std::hash::{Hash, Hasher};
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use netrole::transport::QueuedConnection;
use netrole::{Cause, Disconnect};
use siphasher::sip::SipHasher;

use datagram::{Body, CHALLENGE_BYTES};
use peer::Peer;

/// A challenge is good for one to two of these.
const COOKIE_SECONDS: u64 = 10;

/// The two ends of a datagram's way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Route {
    pub(crate) remote: SocketAddr,
    /// A server with several addresses must answer from the one that was dialled.
    pub(crate) local: Option<IpAddr>,
}

impl Route {
    /// From whichever address the system chooses.
    pub(crate) fn to(remote: SocketAddr) -> Self {
        Self { remote, local: None }
    }
}

/// Where datagrams go.
pub(crate) trait Outlet {
    /// Returns whether there was room for it.
    fn send(&mut self, route: Route, datagram: &[u8]) -> bool;
}

#[derive(Debug)]
struct Output<O> {
    outlet: O,
    buffer: Vec<u8>,
}

impl<O: Outlet> Output<O> {
    fn send(&mut self, route: Route, id: u64, body: Body) -> bool {
        datagram::write(id, body, &mut self.buffer);
        self.outlet.send(route, &self.buffer)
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
    new_queues: fn() -> QueuedConnection,
    pub(crate) peers: HashMap<u64, Peer>,
    pub(crate) unaccepted: VecDeque<(u64, QueuedConnection)>,
}

impl<O: Outlet> Endpoint<O> {
    pub(crate) fn new(
        outlet: O,
        door: Option<Door>,
        idle_timeout: Duration,
        new_queues: fn() -> QueuedConnection,
    ) -> Self {
        Self {
            output: Output { outlet, buffer: Vec::new() },
            door,
            idle_timeout,
            new_queues,
            peers: HashMap::new(),
            unaccepted: VecDeque::new(),
        }
    }

    pub(crate) fn outlet(&mut self) -> &mut O {
        &mut self.output.outlet
    }

    /// Adds a connection that has yet to open, and returns the game's end of it.
    pub(crate) fn add(&mut self, id: u64, route: Route, now: Duration) -> QueuedConnection {
        let queues = (self.new_queues)();
        self.peers.insert(id, Peer::new(route, queues.mailbox(), now));
        queues
    }

    /// Acts on what the game has sent, or on its closing.
    pub(crate) fn transmit(&mut self, id: u64, now: Duration) {
        if let Some(peer) = self.peers.get_mut(&id) {
            let route = peer.route();
            peer.transmit(now, |body| self.output.send(route, id, body));
        }
    }

    /// The game has closed a connection, and let go of it.
    pub(crate) fn release(&mut self, id: u64, now: Duration) {
        self.transmit(id, now);
        if let Some(peer) = self.peers.get_mut(&id) {
            peer.release();
        }
    }

    pub(crate) fn poll(&mut self, now: Duration) {
        self.peers.retain(|id, peer| {
            let route = peer.route();
            peer.poll(now, self.idle_timeout, self.door.is_none(), |body| {
                self.output.send(route, *id, body)
            });
            !peer.is_finished()
        });
    }

    pub(crate) fn receive(&mut self, route: Route, datagram: &[u8], now: Duration) {
        let Some((id, body)) = datagram::read(datagram) else { return };
        let from = route.remote;
        let (period, is_known) = (now.as_secs() / COOKIE_SECONDS, self.peers.contains_key(&id));
        let peer = self.peers.get_mut(&id).filter(|peer| peer.route().remote == from);
        match (body, peer, &self.door) {
            (Body::Hello, _, Some(door)) => {
                self.output.send(route, id, Body::Challenge(door.cookie(from, id, period)));
            }
            (Body::Packet(_), None, Some(door))
                if is_known && datagram.len() >= CHALLENGE_BYTES =>
            {
                self.output.send(route, id, Body::Challenge(door.cookie(from, id, period)));
            }
            (Body::Open(cookie) | Body::Move(cookie), _, Some(door)) => {
                if [period, period.wrapping_sub(1)]
                    .iter()
                    .any(|period| door.cookie(from, id, *period) == cookie)
                {
                    let has_room = self.peers.len() < door.max_connections;
                    self.admit(route, id, matches!(body, Body::Open(_)), has_room, now);
                }
            }
            (Body::Challenge(cookie), Some(peer), None) => {
                let answer =
                    if peer.is_dialling() { Body::Open(cookie) } else { Body::Move(cookie) };
                self.output.send(route, id, answer);
            }
            (body, peer, door) => {
                // Also for a connection that is gone, since the first answer may have been lost.
                if matches!(body, Body::Close(_))
                    && (peer.is_some() || (door.is_some() && !is_known))
                {
                    self.output.send(route, id, Body::Closed);
                }
                if let Some(peer) = peer {
                    peer.hear(body, now);
                }
            }
        }
    }

    /// For a client that has shown that its address is its own.
    fn admit(&mut self, route: Route, id: u64, is_new: bool, has_room: bool, now: Duration) {
        if is_new && has_room && !self.peers.contains_key(&id) {
            let queues = self.add(id, route, now);
            self.unaccepted.push_back((id, queues));
        }
        let refusal = match self.peers.get_mut(&id) {
            Some(peer) => match peer.reason() {
                Some(reason) => reason.clone(),
                None => {
                    peer.open(route, now);
                    self.output.send(route, id, Body::Alive);
                    return;
                }
            },
            None if is_new => Disconnect::new(
                Cause::Full,
                "it has as many connections as `max_connections`, or has stopped listening",
            ),
            None => Disconnect::new(Cause::Transport, "the server no longer has this connection"),
        };
        self.output.send(route, id, Body::Close(&refusal.to_bytes()));
    }
}
