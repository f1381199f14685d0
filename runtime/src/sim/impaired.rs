//! A simulated link on top of a real connection, for playing a game on a bad network.

use std::fmt::{self, Debug};

use std::time::Duration;

use bytes::Bytes;

use super::Link;
use super::pipe::Pipe;
use crate::transport::{Connection, Disconnect, forward_to};

/// More than this in one call is left in the driver for the next.
const MAX_PACKETS_PER_CALL: usize = 4096;

/// Delays and drops a real connection's packets in both directions. Wrap one end only.
///
/// It works above the driver, whose own congestion control sees none of it. A delayed packet leaves
/// in the first update after it is due.
///
/// ```
/// # use std::time::{Duration, Instant};
/// # use netrole::sim::{Impaired, Link};
/// # let connection = netrole::memory::Hub::new().dial();
/// let link = Link::new().rtt(Duration::from_millis(200)).loss(0.05);
/// let start = Instant::now();
/// let connection = Impaired::new(connection, link, 7, move || start.elapsed());
/// ```
pub struct Impaired<C> {
    connection: C,
    clock: Box<dyn Fn() -> Duration + Send + Sync>,
    inbound: Pipe,
    outbound: Pipe,
    ended: Option<Disconnect>,
}

impl<C: Connection> Impaired<C> {
    /// Puts `link` on top of `connection`. `clock` gives the time since any fixed moment.
    pub fn new(
        connection: C,
        link: Link,
        seed: u64,
        clock: impl Fn() -> Duration + Send + Sync + 'static,
    ) -> Self {
        let inbound = Pipe::new(link.clone().max_packet_size(usize::MAX), clock(), seed, 0);
        let outbound = Pipe::new(link, clock(), seed, 1);
        Self { connection, clock: Box::new(clock), inbound, outbound, ended: None }
    }
}

impl<C: Connection> Connection for Impaired<C> {
    fn send(&mut self, packet: &[u8]) {
        self.outbound.now = (self.clock)();
        self.outbound.send(packet);
    }

    fn flush(&mut self) {
        self.outbound.now = (self.clock)();
        while let Ok(Some(packet)) = self.outbound.receive() {
            self.connection.send(&packet);
        }
        self.connection.flush();
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        self.flush();
        let now = (self.clock)();
        for _ in 0..MAX_PACKETS_PER_CALL {
            match self.connection.receive() {
                Ok(Some(packet)) => {
                    self.inbound.now = now.saturating_sub(self.connection.last_packet_age());
                    self.inbound.send(&packet);
                }
                other => {
                    self.ended = other.err();
                    break;
                }
            }
        }
        self.inbound.now = now;
        match self.ended.clone().filter(|_| self.inbound.is_empty()) {
            Some(reason) => Err(reason),
            None => self.inbound.receive(),
        }
    }

    fn max_packet_size(&self) -> usize {
        self.connection.max_packet_size().min(self.outbound.link.max_packet_size)
    }

    fn close(&mut self, reason: &Disconnect) {
        self.outbound.drain().for_each(|packet| self.connection.send(&packet));
        self.connection.close(reason);
    }

    fn last_packet_age(&self) -> Duration {
        self.inbound.last_packet_age
    }

    forward_to!(self => self.connection);
}

impl<C> Debug for Impaired<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Impaired").field("link", &self.outbound.link).finish_non_exhaustive()
    }
}
