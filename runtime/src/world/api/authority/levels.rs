//! The server's say over the level and its actors.

macro_rules! levels_access {
    () => {
        /// Destroys every level actor and tells each client to load the level `name`. Connections
        /// and other actors stay.
        ///
        /// Before a restored server's first tick, naming the saved level only reports
        /// [`Error::LevelRestored`](crate::Error::LevelRestored).
        pub fn change_level(&mut self, name: impl Into<String>) {
            self.world.start_level(name.into());
        }

        /// Adds a level actor: one that each client loads for itself, with the same key. Fields are
        /// sent only if they come to differ from these, or if a client has loaded other values.
        ///
        /// # Errors
        ///
        /// If the key's actor is here or was destroyed in this level, or the type is not in the schema.
        pub fn place<B: $crate::Actor>(
            &mut self,
            key: u32,
            actor: B,
        ) -> Result<$crate::Id<B>, $crate::Error> {
            self.world.place(key, actor)
        }

        /// `place`, with the actor set up before its `begin_play`.
        ///
        /// # Errors
        ///
        /// As for `place` and `spawn_with`.
        pub fn place_with<B: $crate::Actor>(
            &mut self,
            key: u32,
            actor: B,
            options: $crate::SpawnOptions,
        ) -> Result<$crate::Id<B>, $crate::Error> {
            options.add_to(&mut self.world, |world| world.place(key, actor))
        }

        /// Runs a level actor's `end_play` and removes it, without its counting as destroyed. The
        /// key may then be placed again, with the same type and any values, and gives the same id.
        /// Clients that have placed it keep their copies at rest until then.
        ///
        /// As with `destroy`, what it owns loses its owner and what it carries is detached, and
        /// inside a method it goes when the outermost call returns. One that has been torn off is
        /// destroyed for good.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// #[derive(Actor, Default, Clone)]
        /// struct Chunk {
        ///     #[replicate]
        ///     cells: Vec<u8>,
        /// }
        ///
        /// let mut server = Server::new(&Schema::new("mine").with::<Chunk>(), ServerConfig::default());
        /// let chunk = server.place(7, Chunk { cells: vec![1; 4096] })?;
        ///
        /// // Nobody is near, so it goes to disk.
        /// let saved = server.get(chunk).cloned().unwrap();
        /// server.unload(chunk)?;
        /// assert_eq!(server.place(7, saved)?, chunk);
        /// # Ok::<(), netrole::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// If the actor is not here, or was spawned.
        pub fn unload(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            self.world.unload(id.into())
        }

        /// Whether a client has called [`Client::finish_loading`](crate::Client::finish_loading) in
        /// the present level. It is false of one that is not connected.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// fn can_start_the_round(server: &Server) -> bool {
        ///     server.clients().all(|client| server.has_loaded(client))
        /// }
        /// ```
        pub fn has_loaded(&self, client: $crate::ClientId) -> bool {
            self.world.has_loaded(client)
        }
    };
}

pub(crate) use levels_access;
