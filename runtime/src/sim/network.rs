//! The links of a simulation, and its clock.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::line::Line;
use super::{Link, Traffic};
use crate::channel::MAX_DT;
use crate::schema::ClientId;
use crate::server::Server;
use crate::sync::lock;
use crate::transport::{Cause, Connection, Disconnect};

const NANOS_PER_SECOND: u128 = 1_000_000_000;

/// What lies between a simulation's server and its clients. Its methods are those of [`Sim`](super::Sim).
pub struct Network {
    lines: BTreeMap<ClientId, Arc<Mutex<Line>>>,
    seed: u64,
    now: Duration,
}

/// Makes one client's connections.
pub struct Dialler(Arc<Mutex<Line>>);

impl Dialler {
    /// The client's end of a new one.
    pub fn dial(&self) -> impl Connection + use<> {
        lock(&self.0).dial()
    }
}

impl Network {
    /// The server draws its tokens from the seed too.
    pub fn new(server: &mut Server, seed: u64) -> Self {
        server.sessions.seed = Some(seed);
        Self { lines: BTreeMap::new(), seed, now: Duration::ZERO }
    }

    /// Lays a line to the server for one more client.
    pub fn add(&mut self, server: &mut Server, link: Link) -> (ClientId, Dialler) {
        let line = Line::new(link, self.now, self.seed, self.lines.len() as u64);
        let id = server.take_connection(Box::new(line.server_end()));
        let line = Arc::new(Mutex::new(line));
        self.lines.insert(id, Arc::clone(&line));
        (id, Dialler(line))
    }

    /// The time until the server's next tick.
    pub fn until_tick(&self, server: &Server) -> Duration {
        let rate = u128::from(server.config.tick_rate);
        let next_tick = self.now.as_nanos() * rate / NANOS_PER_SECOND + 1;
        Duration::from_nanos_u128((next_tick * NANOS_PER_SECOND).div_ceil(rate)) - self.now
    }

    /// Lets `dt` pass, or a year if that is less, and returns how much has.
    pub fn advance(&mut self, server: &mut Server, dt: Duration) -> Duration {
        let dt = dt.min(MAX_DT);
        self.now += dt;
        for end in self.lines.values().flat_map(|line| lock(line).advance(self.now)) {
            server.take_connection(Box::new(end));
        }
        dt
    }

    /// The time since the start.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// What decides every loss and delay.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    #[track_caller]
    fn line(&self, id: ClientId) -> &Mutex<Line> {
        self.lines.get(&id).expect("the client is not one of this simulation's")
    }

    /// Changes a client's link from the server and to it.
    #[track_caller]
    pub fn set_links(&mut self, id: ClientId, down: Link, up: Link) {
        let line = lock(self.line(id));
        (lock(&line.down).link, lock(&line.up).link) = (down, up);
    }

    /// Has a client's connection fail at both ends at once.
    #[track_caller]
    pub fn break_connection(&mut self, id: ClientId) {
        let line = lock(self.line(id));
        for pipe in [&line.down, &line.up] {
            lock(pipe)
                .fail(Disconnect::new(Cause::Transport, "the simulation broke the connection"));
        }
    }

    /// What has been sent over a client's link.
    #[track_caller]
    pub fn traffic(&self, id: ClientId) -> Traffic {
        let line = lock(self.line(id));
        let (down, up) = (lock(&line.down), lock(&line.up));
        Traffic {
            down_bytes: down.bytes_sent,
            up_bytes: up.bytes_sent,
            down_packets: down.packets_sent,
            up_packets: up.packets_sent,
            down_digest: down.digest,
            up_digest: up.digest,
        }
    }
}
