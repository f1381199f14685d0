//! Empties a server in good order, so that it can be saved and stopped.

use std::time::Duration;

use super::Server;
use crate::replication::{Down, MAX_TICK};
use crate::transport::{Cause, Disconnect};

pub(super) struct Drain {
    /// A tick and not a duration, so that a warning which arrives late still gives the right time.
    deadline: u64,
    reason: Disconnect,
}

impl Server {
    /// Takes no more players, warns the present ones, and logs them out once `notice` has passed.
    ///
    /// Clients read the time left and `message`, which is cut to 1,000 bytes, in
    /// [`Client::shutdown_warning`](crate::Client::shutdown_warning). Until then they play on, and may resume.
    /// Both they and whoever has yet to be admitted are disconnected with [`Cause::Shutdown`] and `message`.
    ///
    /// The notice is counted in ticks, so it runs on while the game is paused. Another call replaces it and the
    /// message. Draining cannot be called off, and is not saved.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// # use netrole::sim::{Link, Sim};
    /// # use std::time::Duration;
    /// let mut sim = Sim::new(Server::new(&Schema::new("game"), ServerConfig::default()), 1);
    /// let player = sim.connect(Link::new())?;
    /// sim.server_mut().drain(Duration::from_secs(10), "Back in a minute");
    /// sim.run(5);
    /// assert_eq!(sim.client(player).shutdown_warning().map(|it| it.message), Some("Back in a minute"));
    ///
    /// while !sim.server().is_drained() {
    ///     sim.run(1);
    /// }
    /// let mut file = Vec::new();
    /// sim.server().save(&mut file)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias("graceful", "SIGTERM", "maintenance"))]
    pub fn drain(&mut self, notice: Duration, message: impl Into<String>) {
        let deadline = self.tick().saturating_add(self.world.ticks_in(notice)).min(MAX_TICK - 1);
        let reason = Disconnect::new(Cause::Shutdown, message);
        let warning = Down::Draining { deadline, message: reason.message().to_owned() };
        let clients = self.clients().filter_map(|client| self.world.index_of(client).ok());
        for index in clients.collect::<Vec<_>>() {
            self.sender.send_message(index, &warning);
        }
        self.drain = Some(Drain { deadline, reason });
    }

    /// Whether [`Self::drain`] has been called and the last client has been logged out, so that it is time to
    /// save and stop. A draining server that a panic has broken waits for nobody.
    pub fn is_drained(&self) -> bool {
        self.drain.is_some() && (self.clients().next().is_none() || self.world.panics().is_broken())
    }

    /// Gives the reason for which a new player is turned away, if there is one.
    pub(super) fn check_not_draining(&self) -> Result<(), Disconnect> {
        self.drain.as_ref().map_or(Ok(()), |drain| Err(drain.reason.clone()))
    }

    pub(super) fn log_out_if_notice_is_over(&mut self) {
        let Some(drain) = self.drain.as_ref().filter(|drain| self.tick() >= drain.deadline) else {
            return;
        };
        let reason = drain.reason.clone();
        for client in self.clients().collect::<Vec<_>>() {
            self.log_out(client, reason.clone());
        }
    }
}
