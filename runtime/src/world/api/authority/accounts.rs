//! The server's say over who its clients are, from one visit to the next.

macro_rules! accounts_access {
    () => {
        /// Says who a client is, by a key of the game's own, and gives it back that account's actors, groups and
        /// viewers. Returns the actors that it now owns directly by that.
        ///
        /// When a client with an account leaves, what it owns stays in the world without an owner, and waits. It does so
        /// in a save too. If another client has the account, that one is kicked, and this one takes over.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// # #[derive(Actor, Default)]
        /// # struct Pawn;
        /// fn log_in(server: &mut Server, client: ClientId, account: &str) -> Option<AnyId> {
        ///     server.set_account(client, account).ok()?;
        ///     let returning = server.owned_by::<Pawn>(client).next();
        ///     Some(returning.unwrap_or_else(|| server.spawn(Pawn)).any())
        /// }
        /// ```
        ///
        /// # Errors
        ///
        /// If the client is not there.
        pub fn set_account(
            &mut self,
            client: $crate::ClientId,
            key: &str,
        ) -> Result<Vec<$crate::AnyId>, $crate::Error> {
            $crate::world::clients::set_account(&mut self.world, client, key)
        }

        /// The key that was given to `set_account`.
        pub fn account_of(&self, client: $crate::ClientId) -> Option<&str> {
            self.world.server().accounts().key_of(client)
        }

        /// The [version](crate::Schema::version) of the game that an admitted client has.
        pub fn version_of(&self, client: $crate::ClientId) -> Option<u32> {
            let index = self.world.index_of(client).ok()?;
            Some(self.world.server().members()[index].dialect.version().0)
        }

        /// The actors that wait for an account whose player is away. One that is destroyed, or is given an owner,
        /// waits no longer.
        pub fn kept_for(&self, key: &str) -> impl Iterator<Item = $crate::AnyId> {
            let kept = self.world.server().accounts().kept_for(key);
            kept.into_iter().flat_map(|kept| kept.actors.iter().copied())
        }
    };
}

pub(crate) use accounts_access;
