//! The server's say over the level and its actors.

macro_rules! levels_access {
    () => {
        /// Destroys every level actor and tells each client to load the level `name`. Connections
        /// and other actors stay.
        pub fn change_level(&mut self, name: impl Into<String>) {
            let epoch = self.world.next_level_epoch();
            self.world.change_level(epoch, name.into());
        }

        /// Adds a level actor: one that each client loads for itself, with the same key. Fields are
        /// sent only if they come to differ from these, or if a client has loaded other values.
        ///
        /// # Errors
        ///
        /// If the key has been used in this level, or the type is not in the schema.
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
    };
}

pub(crate) use levels_access;
