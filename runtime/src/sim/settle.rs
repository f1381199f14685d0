//! Runs a simulation until it is quiet, and checks that it converged.

use std::time::Duration;

use super::Sim;
use super::compare::compare;
use super::network::Network;
use super::oracle::Oracle;
use crate::client::Client;
use crate::schema::ClientId;
use crate::server::Server;
use crate::transport::{Cause, Disconnect};
use crate::world::{Error, copies};

const MAX_SETTLING_TIME: Duration = Duration::from_secs(600);

/// Why a simulation did not get where it was asked to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// The client's connection ended before it was admitted.
    #[error("the client was not admitted: {0}")]
    NotAdmitted(Disconnect),
    /// Something was still going on after ten simulated minutes.
    #[error("seed {seed}: not settled after {MAX_SETTLING_TIME:?}: {reason}")]
    #[non_exhaustive]
    Unsettled {
        /// The simulation's seed.
        seed: u64,
        /// What was outstanding.
        reason: &'static str,
    },
    /// What [`Sim::run_until`] waited for had not happened after ten simulated minutes.
    #[error("seed {seed}: it did not happen within {MAX_SETTLING_TIME:?}")]
    #[non_exhaustive]
    Never {
        /// The simulation's seed.
        seed: u64,
    },
    /// A client does not hold what it should.
    #[error("seed {seed}: on {client}, {difference}")]
    #[non_exhaustive]
    Diverged {
        /// The simulation's seed.
        seed: u64,
        /// The client.
        client: ClientId,
        /// The actor and the field.
        difference: String,
    },
    /// The server has an actor that cannot be replicated.
    #[error(transparent)]
    Game(Error),
}

impl Sim {
    /// Runs ticks until `is_done`, and returns how long that took.
    ///
    /// # Errors
    ///
    /// If it takes over ten simulated minutes.
    pub fn run_until(
        &mut self,
        mut is_done: impl FnMut(&Self) -> bool,
    ) -> Result<Duration, SimError> {
        let start = self.network.now();
        while !is_done(self) {
            check_wait(&self.network, start)?;
            self.step();
        }
        Ok(self.network.now() - start)
    }

    /// Runs until no state, RPC, acknowledgement or relevancy check is outstanding, then compares
    /// each connected client's actors with the server's.
    ///
    /// The comparison does not rely on replication's own records. It works out relevancy and
    /// conditions afresh, and reads the fields of the actors themselves. Where a client's own code
    /// has changed a field, the value that it was last sent is compared instead.
    ///
    /// # Errors
    ///
    /// If a client differs, the game never stops changing things, a panic has broken the server, or
    /// it has spawned a type that is not in the schema.
    pub fn settle(&mut self) -> Result<(), SimError> {
        let mut settling = Settling::new(&self.network, &self.server);
        loop {
            self.server.world.panics().check().map_err(SimError::Game)?;
            self.step();
            let clients = self.peers.iter().map(|(id, peer)| (*id, &peer.client, peer.is_paused));
            if settling.is_done(&self.network, &self.server, clients)? {
                break;
            }
        }
        let verifier = Verifier::new(&self.network, &mut self.server)?;
        self.peers.iter_mut().try_for_each(|(id, peer)| verifier.check(*id, &mut peer.client))
    }
}

/// Fails once a wait that began at `start` has gone on for too long.
pub fn check_wait(network: &Network, start: Duration) -> Result<(), SimError> {
    match network.now() - start > MAX_SETTLING_TIME {
        true => Err(SimError::Never { seed: network.seed() }),
        false => Ok(()),
    }
}

/// The wait for a simulation to be quiet.
pub struct Settling {
    deadline: Duration,
    scan_interval: u64,
    quiet_since: Option<u64>,
}

impl Settling {
    /// One that begins now.
    pub fn new(network: &Network, server: &Server) -> Self {
        // A relevancy interval may be endless.
        let scan_interval =
            server.sender.scan_interval().min(server.world.ticks_in(MAX_SETTLING_TIME));
        Self { deadline: network.now() + MAX_SETTLING_TIME, scan_interval, quiet_since: None }
    }

    /// Comes after each tick. Each client is given with whether it is paused.
    pub fn is_done<'a>(
        &mut self,
        network: &Network,
        server: &Server,
        clients: impl Iterator<Item = (ClientId, &'a Client, bool)>,
    ) -> Result<bool, SimError> {
        let tick = server.world.tick();
        if server.sent_in != tick {
            return Ok(false);
        }
        match outstanding(server, clients) {
            Some(reason) if network.now() > self.deadline => {
                Err(SimError::Unsettled { seed: network.seed(), reason })
            }
            Some(_) => {
                self.quiet_since = None;
                Ok(false)
            }
            // Every client must have been scanned since the last change.
            None => Ok(tick - *self.quiet_since.get_or_insert(tick) > self.scan_interval),
        }
    }
}

fn outstanding<'a>(
    server: &Server,
    mut clients: impl Iterator<Item = (ClientId, &'a Client, bool)>,
) -> Option<&'static str> {
    if server.sessions.is_anybody_interrupted() {
        return Some("a client may still resume");
    }
    server.outstanding().or_else(|| {
        clients.find_map(|(id, client, is_paused)| {
            match (server.world.index_of(id).is_ok(), client.is_connected()) {
                (false, false) if !is_paused && client.disconnect_reason().is_none() => {
                    Some("a client is connecting")
                }
                (false, false) => None,
                (false, true) if is_paused => None,
                (true, true) if client.is_resuming() => Some("a client is resuming"),
                (true, true) if !client.channel.is_idle() => {
                    Some("a client's messages await an acknowledgement")
                }
                (true, true) if !is_paused && !client.are_views_settled() => {
                    Some("a client's views are catching up")
                }
                (true, true) => client.mirror.outstanding(&client.world),
                _ => Some("only one end knows that a connection has ended"),
            }
        })
    })
}

/// Compares the clients of a quiet simulation with its server.
pub struct Verifier<'a> {
    seed: u64,
    server: &'a Server,
    oracle: Oracle<'a>,
}

impl<'a> Verifier<'a> {
    /// Fails if the server has an actor that cannot be replicated.
    pub fn new(network: &Network, server: &'a mut Server) -> Result<Self, SimError> {
        if let Some(name) = server.world.unregistered_type() {
            return Err(SimError::Game(Error::Unregistered(name)));
        }
        server.sender.report_unflushed(&mut server.world, true);
        Ok(Self { seed: network.seed(), server, oracle: Oracle::new(server) })
    }

    /// Fails with the first way in which a client is wrong.
    pub fn check(&self, id: ClientId, client: &mut Client) -> Result<(), SimError> {
        copies::note_all_writes(&mut client.world);
        let outcome = match client.disconnect_reason() {
            // A simulated link corrupts nothing, so the fault is netrole's own.
            Some(reason) if reason.cause() == Cause::Malformed => Err(reason.to_string()),
            _ => compare(&self.server.world, &self.oracle, id, client),
        };
        outcome.map_err(|difference| SimError::Diverged { seed: self.seed, client: id, difference })
    }
}
