//! What an operator watches: the sums over all of a server's clients.

use std::collections::HashMap;

use super::{ConnectionEvent, Server, Stats};
use crate::channel::Lane;
use crate::schema::ClientId;
use crate::transport::Cause;

/// One server's state and counts, from [`Server::totals`]. The counts include clients that have gone, so they never fall.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Admitted clients, with those that are interrupted.
    pub clients: usize,
    /// Those of them that have lost their connection and may resume.
    pub interrupted: usize,
    /// Connections that have yet to be admitted.
    pub pending: usize,
    /// The actors in the world.
    pub actors: usize,
    /// Reliable bytes that clients have yet to acknowledge, without files.
    pub backlog_bytes: usize,
    /// Bytes to admitted clients, without the drivers' headers.
    pub bytes_sent: u64,
    /// Bytes from them.
    pub bytes_received: u64,
    /// Their RPCs, moves and writes for actors that they did not own.
    pub unauthorised: u64,
    /// Those that a validator turned down.
    pub rejected: u64,
    /// Their moves that were not run.
    pub moves_refused: u64,
    /// Clients that have been admitted.
    pub joins: u64,
    /// Connections that ended without being admitted, by their cause.
    pub refusals: HashMap<Cause, u64>,
    /// Admitted clients that have gone, by their cause.
    pub departures: HashMap<Cause, u64>,
}

impl Totals {
    pub(super) fn add_client(&mut self, stats: &Stats) {
        self.bytes_sent += stats.link.bytes_sent;
        self.bytes_received += stats.link.bytes_received;
        self.unauthorised += stats.unauthorised;
        self.rejected += stats.rejected;
        self.moves_refused += stats.moves_refused;
    }

    pub(super) fn count(&mut self, event: &ConnectionEvent) {
        match event {
            ConnectionEvent::Joined(_) => self.joins += 1,
            ConnectionEvent::Left(_, reason) => {
                *self.departures.entry(reason.cause()).or_default() += 1
            }
            ConnectionEvent::NotAdmitted(_, reason) => {
                *self.refusals.entry(reason.cause()).or_default() += 1
            }
            _ => {}
        }
    }
}

impl Server {
    /// The sums over all clients. It takes time for each client, so ask about once a second.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// # use netrole::sim::{Link, Sim};
    /// let mut sim = Sim::new(Server::new(&Schema::new("game"), ServerConfig::default().max_clients(1)), 1);
    /// assert!(sim.connect(Link::new()).is_ok() && sim.connect(Link::new()).is_err());
    /// let totals = sim.server().totals();
    /// assert_eq!((totals.clients, totals.refusals[&netrole::Cause::Full]), (1, 1));
    /// ```
    pub fn totals(&self) -> Totals {
        let mut totals = Totals {
            pending: self.pending.len(),
            actors: self.world.actor_count(),
            ..self.past_totals.clone()
        };
        for client in self.clients() {
            totals.clients += 1;
            totals.interrupted += usize::from(self.is_interrupted(client));
            totals.backlog_bytes += self.backlog_bytes(client);
            totals.add_client(&self.stats(client).unwrap_or_default());
        }
        totals
    }

    fn backlog_bytes(&self, client: ClientId) -> usize {
        let Ok(channel) = self.world.index_of(client).map(|index| self.sender.channel(index))
        else {
            return 0;
        };
        channel.backlog_bytes(Lane::Main) + channel.backlog_bytes(Lane::Bulk)
    }
}
