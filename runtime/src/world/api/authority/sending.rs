//! The server's say over when and how an actor's changes go out.

macro_rules! sending_access {
    () => {
        /// An actor's settings.
        pub fn settings_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::Settings> {
            Some(self.world.entry(self.world.find(id.into())?).settings)
        }

        /// Changes one actor's settings.
        ///
        /// # Errors
        ///
        /// If the actor is not there, or the new settings make no sense.
        pub fn configure(
            &mut self,
            id: impl Into<$crate::AnyId>,
            change: impl FnOnce(&mut $crate::Settings),
        ) -> Result<(), $crate::Error> {
            self.world.configure(id.into(), change)
        }

        /// Sends an actor's changes in the next packets, ahead of other actors and whatever its
        /// update rate. A dormant actor stays dormant afterwards.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn flush(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.flush(slot);
            Ok(())
        }

        /// Has each client see this tick's changes to those of the actors that it holds in one
        /// update, or none of them yet. They are flushed. Call it before destroying one of them.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// #[derive(Actor, Default)]
        /// struct Purse {
        ///     #[replicate]
        ///     coins: u32,
        /// }
        ///
        /// let mut server = Server::new(&Schema::new("market").with::<Purse>(), ServerConfig::default());
        /// let (buyer, seller) = (server.spawn(Purse { coins: 5 }), server.spawn(Purse::default()));
        /// server.get_mut(buyer).unwrap().coins -= 3;
        /// server.get_mut(seller).unwrap().coins += 3;
        /// server.send_together([buyer.any(), seller.any()])?;
        /// # Ok::<(), netrole::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// If any of the actors is not there. Nothing is sent together then.
        #[doc(alias("atomic", "transaction", "replication group"))]
        pub fn send_together(
            &mut self,
            ids: impl IntoIterator<Item: Into<$crate::AnyId>>,
        ) -> Result<(), $crate::Error> {
            let slots =
                ids.into_iter().map(|id| self.world.slot(id.into())).collect::<Result<_, _>>()?;
            self.world.server_mut().send_together(slots);
            Ok(())
        }

        /// Says that an actor jumps in this tick, so that no view slides or rewinds across that.
        /// A long jump of a `location` is recognised without this.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn teleport(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.teleport(slot);
            Ok(())
        }

        /// Sends an actor's last state, and gives authority over their copies to the clients that
        /// have it. No other client will see it. The server keeps its own until it destroys it.
        /// What is attached to it is detached with the next send, unless that is torn off too.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn tear_off(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.tear_off(slot);
            Ok(())
        }
    };
}

pub(crate) use sending_access;
