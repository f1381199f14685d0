//! The server's say over which clients get an actor and its fields.

macro_rules! audience_access {
    () => {
        /// Makes a client look through this actor alone. Distances are measured from it.
        ///
        /// # Errors
        ///
        /// If either is not there.
        pub fn set_viewer(
            &mut self,
            client: $crate::ClientId,
            id: impl Into<$crate::AnyId>,
        ) -> Result<(), $crate::Error> {
            self.set_viewers(client, [id])
        }

        /// Makes a client look through all of these actors, as a split screen does.
        ///
        /// # Errors
        ///
        /// If the client or any of the actors is not there.
        pub fn set_viewers(
            &mut self,
            client: $crate::ClientId,
            ids: impl IntoIterator<Item: Into<$crate::AnyId>>,
        ) -> Result<(), $crate::Error> {
            let viewers: Vec<_> = ids.into_iter().map(Into::into).collect();
            viewers.iter().try_for_each(|id| self.world.slot(*id).map(drop))?;
            $crate::world::clients::edit_member(&mut self.world, client, |member| {
                member.viewers = viewers
            })
        }

        /// Says which way a viewer looks, so that what is in front of it counts for more when
        /// bandwidth is short.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn set_facing(
            &mut self,
            id: impl Into<$crate::AnyId>,
            direction: impl $crate::Vector,
        ) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.set_facing(slot, direction.to_xyz());
            Ok(())
        }

        /// Puts a client in a group, for `net.in_group` and for actors that are in it.
        ///
        /// # Errors
        ///
        /// If the client is not there.
        pub fn join_group(
            &mut self,
            client: $crate::ClientId,
            group: impl Into<u64>,
        ) -> Result<(), $crate::Error> {
            self.world.panics().check()?;
            let group = group.into();
            $crate::world::clients::edit_member(&mut self.world, client, |member| {
                if !member.groups.contains(&group) {
                    member.groups.push(group);
                }
            })
        }

        /// Takes a client out of a group.
        ///
        /// # Errors
        ///
        /// If the client is not there.
        pub fn leave_group(
            &mut self,
            client: $crate::ClientId,
            group: impl Into<u64>,
        ) -> Result<(), $crate::Error> {
            self.world.panics().check()?;
            let group = group.into();
            $crate::world::clients::edit_member(&mut self.world, client, |member| {
                member.groups.retain(|other| *other != group)
            })
        }

        /// Puts an actor in a group. An actor in any groups goes only to their members and to its
        /// owner.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn add_to_group(
            &mut self,
            id: impl Into<$crate::AnyId>,
            group: impl Into<u64>,
        ) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.set_in_group(slot, group.into(), true);
            Ok(())
        }

        /// Takes an actor out of a group. One that is in no group is not restricted.
        ///
        /// # Errors
        ///
        /// If the actor is not there.
        pub fn remove_from_group(
            &mut self,
            id: impl Into<$crate::AnyId>,
            group: impl Into<u64>,
        ) -> Result<(), $crate::Error> {
            let slot = self.world.slot(id.into())?;
            self.world.set_in_group(slot, group.into(), false);
            Ok(())
        }

        /// Makes `net.subscribed` true for one client in one actor's conditions, as for a player who
        /// has opened a chest. It has no bearing on relevancy, and ends when either goes.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// #[derive(Actor, Default)]
        /// struct Chest {
        ///     #[replicate(if = "net.subscribed", reset)]
        ///     items: Vec<u32>,
        /// }
        ///
        /// fn open(server: &mut Server, client: ClientId, chest: Id<Chest>) -> bool {
        ///     server.subscribers_of(chest).is_empty() && server.subscribe(client, chest).is_ok()
        /// }
        /// ```
        ///
        /// # Errors
        ///
        /// If either is not there.
        pub fn subscribe(
            &mut self,
            client: $crate::ClientId,
            id: impl Into<$crate::AnyId>,
        ) -> Result<(), $crate::Error> {
            self.world.set_subscribed(id.into(), client, true)
        }

        /// Undoes [`Self::subscribe`].
        ///
        /// # Errors
        ///
        /// If either is not there.
        pub fn unsubscribe(
            &mut self,
            client: $crate::ClientId,
            id: impl Into<$crate::AnyId>,
        ) -> Result<(), $crate::Error> {
            self.world.set_subscribed(id.into(), client, false)
        }

        /// An actor's subscribers, oldest first.
        pub fn subscribers_of(&self, id: impl Into<$crate::AnyId>) -> &[$crate::ClientId] {
            self.world.find(id.into()).map_or(&[], |slot| &self.world.entry(slot).subscribers)
        }

        /// Decides whether one client has one actor, ahead of every rule but `remote_role = none`.
        /// `None` leaves it to the rules again.
        ///
        /// # Errors
        ///
        /// If either is not there.
        pub fn override_relevancy(
            &mut self,
            client: $crate::ClientId,
            id: impl Into<$crate::AnyId>,
            is_relevant: Option<bool>,
        ) -> Result<(), $crate::Error> {
            self.world.panics().check()?;
            self.world.index_of(client)?;
            let slot = self.world.slot(id.into())?;
            self.world.set_override(slot, client, is_relevant);
            Ok(())
        }
    };
}

pub(crate) use audience_access;
