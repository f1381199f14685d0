//! A server and its clients on a bad network, in virtual time, for a game's own tests.
//!
//! One seed decides every loss and delay, so a failure can be run again.

mod compare;
mod impaired;
mod line;
mod link;
pub(crate) mod network;
mod oracle;
mod pipe;
pub(crate) mod settle;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

pub use impaired::Impaired;
pub use link::Link;
pub use settle::SimError;

use network::{Dialler, Network};

use crate::client::{Client, ClientConfig};
use crate::schema::ClientId;
use crate::server::Server;
use crate::world::Schema;

/// Running totals of the whole packets that were sent over one link, lost ones included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes from the server.
    pub down_bytes: u64,
    /// Bytes from the client.
    pub up_bytes: u64,
    /// Packets from the server.
    pub down_packets: u64,
    /// Packets from the client.
    pub up_packets: u64,
    /// A hash of every packet from the server, to show that two runs sent the same.
    pub down_digest: u64,
    /// A hash of every packet from the client.
    pub up_digest: u64,
}

struct Peer {
    client: Client,
    is_paused: bool,
    clock_rate: f64,
    updated_at: Duration,
}

/// A simulation. In each tick the server is updated, and then each client.
///
/// Methods that take a [`ClientId`] panic unless this simulation's `connect` returned it.
pub struct Sim {
    server: Server,
    peers: BTreeMap<ClientId, Peer>,
    network: Network,
}

impl Sim {
    /// A simulation of `server`, without clients.
    pub fn new(mut server: Server, seed: u64) -> Self {
        let network = Network::new(&mut server, seed);
        Self { server, peers: BTreeMap::new(), network }
    }

    /// Adds a client, and runs until it has been admitted.
    ///
    /// # Errors
    ///
    /// If it is refused or times out.
    pub fn connect(&mut self, link: Link) -> Result<ClientId, SimError> {
        self.connect_with(link, ClientConfig::default())
    }

    /// [`Self::connect`], with options or other settings.
    ///
    /// # Errors
    ///
    /// If the client is refused or times out.
    pub fn connect_with(&mut self, link: Link, config: ClientConfig) -> Result<ClientId, SimError> {
        self.connect_as(&self.server.world.schema().clone(), link, config)
    }

    /// [`Self::connect_with`] for a client of another build, such as an earlier [version](Schema::version).
    ///
    /// # Errors
    ///
    /// If the client is refused or times out.
    pub fn connect_as(
        &mut self,
        schema: &Schema,
        link: Link,
        config: ClientConfig,
    ) -> Result<ClientId, SimError> {
        let id = self.dial_as(schema, link, config);
        while !self.client(id).is_connected() {
            if let Some(reason) = self.client(id).disconnect_reason() {
                return Err(SimError::NotAdmitted(reason.clone()));
            }
            self.step();
        }
        Ok(id)
    }

    /// Adds a client without running anything, so that it can be given its resources and hooks
    /// first, or join together with others.
    pub fn dial(&mut self, link: Link, config: ClientConfig) -> ClientId {
        self.add(link, |schema, dialler| Client::new(schema, config, dialler.dial()))
    }

    /// [`Self::dial`] for a client of another build.
    pub fn dial_as(&mut self, schema: &Schema, link: Link, config: ClientConfig) -> ClientId {
        self.add(link, |_, dialler| Client::new(schema, config, dialler.dial()))
    }

    /// [`Self::dial`], with a [`Client::resumable`].
    pub fn dial_resumable(&mut self, link: Link, config: ClientConfig) -> ClientId {
        self.dial_resumable_as(&self.server.world.schema().clone(), link, config)
    }

    /// [`Self::dial_resumable`] for a client of another build.
    pub fn dial_resumable_as(
        &mut self,
        schema: &Schema,
        link: Link,
        config: ClientConfig,
    ) -> ClientId {
        self.add(link, |_, dialler| {
            let Ok(client) =
                Client::resumable(schema, config, move || Ok::<_, Infallible>(dialler.dial()));
            client
        })
    }

    fn add(&mut self, link: Link, start: impl FnOnce(&Schema, Dialler) -> Client) -> ClientId {
        let (id, dialler) = self.network.add(&mut self.server, link);
        let mut client = start(self.server.world.schema(), dialler);
        client.world.client_mut().track_local_writes();
        self.peers.insert(
            id,
            Peer { client, is_paused: false, clock_rate: 1.0, updated_at: self.network.now() },
        );
        id
    }

    /// Runs this many ticks.
    pub fn run(&mut self, ticks: u32) {
        (0..ticks).for_each(|_| self.step());
    }

    fn step(&mut self) {
        self.run_frame(self.network.until_tick(&self.server));
    }

    /// Updates everybody once, `dt` later, as a game's loop does in each frame. A `dt` of over a
    /// year counts as a year.
    pub fn run_frame(&mut self, dt: Duration) {
        let (dt, now) = (self.network.advance(&mut self.server, dt), self.network.now());
        self.server.update(dt);
        for peer in self.peers.values_mut().filter(|peer| !peer.is_paused) {
            let dt = now - std::mem::replace(&mut peer.updated_at, now);
            peer.client.update(dt.mul_f64(peer.clock_rate));
        }
    }

    /// The simulated time since the start.
    pub fn elapsed(&self) -> Duration {
        self.network.now()
    }

    /// The server.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The server.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.server
    }

    #[track_caller]
    fn peer(&self, id: ClientId) -> &Peer {
        self.peers.get(&id).expect("the client is not one of this simulation's")
    }

    #[track_caller]
    fn peer_mut(&mut self, id: ClientId) -> &mut Peer {
        self.peers.get_mut(&id).expect("the client is not one of this simulation's")
    }

    /// A client, also after its connection has ended.
    #[track_caller]
    pub fn client(&self, id: ClientId) -> &Client {
        &self.peer(id).client
    }

    /// A client, also after its connection has ended.
    #[track_caller]
    pub fn client_mut(&mut self, id: ClientId) -> &mut Client {
        &mut self.peer_mut(id).client
    }

    /// Changes a client's link in both directions. Packets on their way keep their delay.
    #[track_caller]
    pub fn set_link(&mut self, id: ClientId, link: Link) {
        self.set_links(id, link.clone(), link);
    }

    /// Changes a client's link from the server and to it. Each takes half of its own round trip.
    #[track_caller]
    pub fn set_links(&mut self, id: ClientId, down: Link, up: Link) {
        self.network.set_links(id, down, up);
    }

    /// Has a client's connection fail at both ends at once, with whatever is on its way.
    #[track_caller]
    pub fn break_connection(&mut self, id: ClientId) {
        self.network.break_connection(id);
    }

    /// Stops or resumes a client's updates, as a frozen process would. Its packets wait for it.
    #[track_caller]
    pub fn set_paused(&mut self, id: ClientId, is_paused: bool) {
        self.peer_mut(id).is_paused = is_paused;
    }

    /// Makes a client's clock run fast or slow: 1.0001 is a poor crystal, and 2 a cheat.
    ///
    /// # Panics
    ///
    /// Unless `rate` is from 0 to 1,000.
    #[track_caller]
    pub fn set_clock_rate(&mut self, id: ClientId, rate: f64) {
        assert!((0.0..=1000.0).contains(&rate), "a clock's rate must be from 0 to 1,000");
        self.peer_mut(id).clock_rate = rate;
    }

    /// What has been sent over a client's link.
    #[track_caller]
    pub fn traffic(&self, id: ClientId) -> Traffic {
        self.network.traffic(id)
    }
}

impl std::fmt::Debug for Sim {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sim")
            .field("seed", &self.network.seed())
            .field("elapsed", &self.network.now())
            .finish_non_exhaustive()
    }
}
