//! Runs a simulation until it is quiet, and checks that it converged.

use std::time::Duration;

use super::compare::compare;
use super::oracle::Oracle;
use super::{Peer, Sim};
use crate::schema::ClientId;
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
        let start = self.now;
        while !is_done(self) {
            if self.now - start > MAX_SETTLING_TIME {
                return Err(SimError::Never { seed: self.seed });
            }
            self.step();
        }
        Ok(self.now - start)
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
        let deadline = self.now + MAX_SETTLING_TIME;
        // A relevancy interval may be endless.
        let longest_wait = self.server.world.ticks_in(MAX_SETTLING_TIME);
        let scan_interval = self.server.sender.scan_interval().min(longest_wait);
        let mut quiet_since = None;
        loop {
            if self.server.world.panics().is_broken() {
                return Err(SimError::Game(Error::Broken));
            }
            self.step();
            let tick = self.server.world.tick();
            if self.server.sent_in != tick {
                continue;
            }
            match self.outstanding() {
                Some(reason) if self.now > deadline => {
                    return Err(SimError::Unsettled { seed: self.seed, reason });
                }
                Some(_) => quiet_since = None,
                // Every client must have been scanned since the last change.
                None if tick - *quiet_since.get_or_insert(tick) > scan_interval => {
                    break;
                }
                None => {}
            }
        }
        if let Some(name) = self.server.world.unregistered_type() {
            return Err(SimError::Game(Error::Unregistered(name)));
        }
        self.server.sender.report_unflushed(&mut self.server.world, true);
        for peer in self.peers.values_mut() {
            copies::note_all_writes(&mut peer.client.world);
        }
        let oracle = Oracle::new(&self.server);
        for (id, Peer { client, .. }) in &self.peers {
            let outcome = match client.disconnect_reason() {
                // A simulated link corrupts nothing, so the fault is netrole's own.
                Some(reason) if reason.cause() == Cause::Malformed => Err(reason.to_string()),
                _ => compare(&self.server.world, &oracle, *id, client),
            };
            outcome.map_err(|difference| SimError::Diverged {
                seed: self.seed,
                client: *id,
                difference,
            })?;
        }
        Ok(())
    }

    fn outstanding(&self) -> Option<&'static str> {
        if self.server.sessions.is_anybody_interrupted() {
            return Some("a client may still resume");
        }
        self.server.outstanding().or_else(|| {
            self.peers.iter().find_map(|(id, Peer { client, is_paused, .. })| {
                match (self.server.world.index_of(*id).is_ok(), client.is_connected()) {
                    (false, false) if !is_paused && client.disconnect_reason().is_none() => {
                        Some("a client is connecting")
                    }
                    (false, false) => None,
                    (false, true) if *is_paused => None,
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
}
