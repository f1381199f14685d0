//! The server's say over owners, loans, instigators and bases.

macro_rules! links_access {
    () => {
        /// The actors of one type that a client owns, directly or not.
        pub fn owned_by<B: $crate::Actor>(
            &self,
            client: $crate::ClientId,
        ) -> impl Iterator<Item = $crate::Id<B>> {
            let ids = $crate::interest::Rules::owned_by(&*self.scene().world, client).into_iter();
            ids.filter_map(|slot| self.downcast(self.world.entry(slot).id))
        }

        /// Gives an actor, and all that it owns, to a client or to another actor.
        ///
        /// # Errors
        ///
        /// If either is not there, the actor would own itself, or it is `lendable`.
        pub fn set_owner(
            &mut self,
            id: impl Into<$crate::AnyId>,
            owner: impl Into<$crate::Owner>,
        ) -> Result<(), $crate::Error> {
            self.world.set_owner(id.into(), Some(owner.into()))
        }

        /// Leaves an actor without an owner.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn clear_owner(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            self.world.set_owner(id.into(), None)
        }

        /// Lets a client write the fields of a `lendable` actor until [`Self::take_back`], or until
        /// it leaves. It owns the actor for that time, and runs its tick methods in the server's place.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// # use netrole::sim::{Link, Sim};
        /// #[derive(Actor, Default)]
        /// #[actor(lendable)]
        /// struct Vase {
        ///     #[replicate]
        ///     height: f32,
        /// }
        ///
        /// let schema = Schema::new("shop").with::<Vase>();
        /// let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 1);
        /// let (first, second) = (sim.connect(Link::new())?, sim.connect(Link::new())?);
        /// let vase = sim.server_mut().spawn(Vase::default());
        /// sim.server_mut().lend(vase, first)?;
        /// assert!(sim.server_mut().lend(vase, second).is_err());
        /// sim.settle()?;
        ///
        /// sim.client_mut(first).get_mut(vase).unwrap().height = 1.5;
        /// sim.settle()?;
        /// assert_eq!(sim.client(second).get(vase).unwrap().height, 1.5);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        ///
        /// # Errors
        ///
        /// If either is not there, the type is not `lendable`, or another client holds the actor.
        #[doc(alias("give_authority", "client authority"))]
        pub fn lend(
            &mut self,
            id: impl Into<$crate::AnyId>,
            client: $crate::ClientId,
        ) -> Result<(), $crate::Error> {
            self.world.lend_to(id.into(), client)
        }

        /// Ends a loan, if there is one. Writes that are still on their way are ignored.
        ///
        /// # Errors
        ///
        /// If the actor is not there, or its type is not `lendable`.
        pub fn take_back(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            self.world.take_back(id.into())
        }

        /// What was last given to `set_owner`: the first link of the owner chain.
        pub fn direct_owner_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::Owner> {
            self.world.direct_owner(id.into())
        }

        /// Names the actor that is responsible for this one. Clients are told.
        ///
        /// # Errors
        ///
        /// If the first actor is not there.
        pub fn set_instigator(
            &mut self,
            id: impl Into<$crate::AnyId>,
            instigator: impl Into<$crate::AnyId>,
        ) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.set_instigator(slot, instigator.into());
            Ok(())
        }

        /// Attaches an actor to a base. From then on its `location` field is an offset from the
        /// base, its `rotation` is relative to the base's, and in place of its own distance it is relevant where the base is.
        ///
        /// # Errors
        ///
        /// If either is not there, or the actor would be its own base.
        pub fn attach(
            &mut self,
            id: impl Into<$crate::AnyId>,
            base: impl Into<$crate::AnyId>,
        ) -> Result<(), $crate::Error> {
            self.world.attach(id.into(), base.into())
        }

        /// Takes an actor off its base when the outermost call returns, and rewrites its
        /// `location` and `rotation` fields so that it stays as it is.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn detach(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            self.world.detach(id.into())
        }
    };
}

pub(crate) use links_access;
