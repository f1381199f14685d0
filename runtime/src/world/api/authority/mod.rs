//! What only the server may do.

use std::fmt::{self, Debug};
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use crate::schema::{AnyId, Id, Orientation, Vector};
use crate::world::{Actor, AnyActor, Cx, Error, SpawnOptions, Timer, moves, write_access};

/// A [`Cx`] on the server. A method that takes one cannot be called from simulated code.
pub struct Authority<'a, A = AnyActor>(pub(crate) Cx<'a, A>);

impl<'a, A> Deref for Authority<'a, A> {
    type Target = Cx<'a, A>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<A> DerefMut for Authority<'_, A> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Declares the methods that a server and an `Authority` have in common.
macro_rules! authority_access {
    () => {
        /// Runs `call` on an actor, with that actor's context.
        ///
        /// # Errors
        ///
        /// If the actor is not here or is running.
        pub fn with<B: $crate::Actor, R>(
            &mut self,
            id: $crate::Id<B>,
            call: impl FnOnce(&mut B, &mut $crate::Authority<B>) -> R,
        ) -> Result<R, $crate::Error> {
            self.world.with(id, false, |actor, cx| call(actor, &mut $crate::Authority(cx.retype())))
        }

        /// Every actor of one type that is not running, mutably, in the order of `iter`.
        ///
        /// It spares the look-up of a `get_mut` for each. An actor is marked as the iterator yields
        /// it, so those after an early stop are not compared at the next send.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// #[derive(Actor, Default)]
        /// struct Raindrop {
        ///     #[replicate]
        ///     height: f32,
        /// }
        ///
        /// let schema = Schema::new("rain").with::<Raindrop>();
        /// let mut server = Server::new(&schema, ServerConfig::default());
        /// server.spawn(Raindrop { height: 10.0 });
        /// server.spawn(Raindrop { height: 20.0 });
        ///
        /// for (_, drop) in server.iter_mut::<Raindrop>() {
        ///     drop.height -= 1.0;
        /// }
        /// let heights: Vec<_> = server.iter::<Raindrop>().map(|(_, drop)| drop.height).collect();
        /// assert_eq!(heights, [9.0, 19.0]);
        /// ```
        #[inline]
        pub fn iter_mut<B: $crate::Actor>(
            &mut self,
        ) -> impl Iterator<Item = ($crate::Id<B>, &mut B)> {
            self.world.iter_mut()
        }

        /// The admitted clients, oldest first.
        pub fn clients(&self) -> impl Iterator<Item = $crate::ClientId> {
            self.world.server().members().clients()
        }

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

        /// From the next tick on, stops or resumes moves, timers, lifespans, tick methods, tick
        /// hooks and physics, here and on every client. RPCs and state still flow.
        ///
        /// ```
        /// # use netrole::prelude::*;
        /// # use std::time::Duration;
        /// let mut server = Server::new(&Schema::new("game"), ServerConfig::default());
        /// server.set_paused(true);
        /// server.update(Duration::from_secs(1));
        /// assert_eq!((server.server_time().as_secs(), server.game_time().as_secs()), (1, 0));
        /// ```
        pub fn set_paused(&mut self, is_paused: bool) {
            self.world.rescale_time(|scale| scale.is_paused = is_paused);
        }

        /// From the next tick on, multiplies the game time in each tick, here and on every client.
        /// Ticks come as often as before; `dt`, timers and lifespans follow the scale.
        ///
        /// # Errors
        ///
        /// Unless the scale is from 0.01 to 100.
        #[doc(alias("time dilation", "slow motion"))]
        pub fn set_time_scale(&mut self, factor: f32) -> Result<(), $crate::Error> {
            if !$crate::replication::TimeScale::FACTORS.contains(&factor) {
                return Err($crate::Error::BadSettings(
                    "a time scale must be from 0.01 to 100; to stop time, use `set_paused`",
                ));
            }
            self.world.rescale_time(|scale| scale.factor = factor);
            Ok(())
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

        /// Disconnects a client after the next send, with a message that it can read.
        /// Nothing more that it sends is acted on.
        ///
        /// # Errors
        ///
        /// If the client is not there.
        pub fn kick(
            &mut self,
            client: $crate::ClientId,
            message: impl Into<String>,
        ) -> Result<(), $crate::Error> {
            $crate::world::clients::kick(&mut self.world, client, message.into())
        }

        /// Destroys every level actor and tells each client to load the level `name`. Connections
        /// and other actors stay.
        pub fn change_level(&mut self, name: impl Into<String>) {
            let epoch = self.world.level().epoch() + 1;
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

pub(crate) use authority_access;

impl<A> Authority<'_, A> {
    authority_access!();
    // Repeated from `Cx`: through `DerefMut`, `cx.destroy(cx.id())` would not borrow-check.
    write_access!();

    /// [`Cx::spawn`], except that it is never predicted.
    pub fn spawn<B: Actor>(&mut self, actor: B) -> Id<B> {
        self.0.aside().spawn(actor)
    }

    /// [`Server::spawn_with`](crate::Server::spawn_with). Unless the options name an instigator, the
    /// new actor has this one's.
    ///
    /// # Errors
    ///
    /// If the owner, the base or a client is not there, or the settings make no sense.
    pub fn spawn_with<B: Actor>(
        &mut self,
        actor: B,
        options: SpawnOptions,
    ) -> Result<Id<B>, Error> {
        let spawner = self.slot;
        options.add_to(self.world, |world| Ok(moves::spawn_from(world, spawner, actor, false)))
    }

    /// [`Cx::emit`], which does nothing on the server.
    pub fn emit<E: Send + Sync + 'static>(&mut self, event: E) {
        self.0.emit(event);
    }

    /// [`Cx::defer`], with an `Authority` for the closure.
    pub fn defer<B: Actor>(
        &mut self,
        id: Id<B>,
        call: impl FnOnce(&mut B, &mut Authority<B>) + Send + Sync + 'static,
    ) {
        self.0.defer(id, |actor, cx| call(actor, &mut Authority(cx.retype())));
    }

    /// An actor's `rewind` fields as the client whose call or move is running saw them, in a struct
    /// with the same field names: from its view if they are `interpolate`, else from its copy.
    ///
    /// It goes back by [`ServerConfig::max_rewind`](crate::ServerConfig::max_rewind) at most.
    /// Outside a client's call it gives the present. `None` if the actor has gone, or is too new
    /// for the client to have heard of it.
    pub fn rewound<B: Actor>(&self, id: Id<B>) -> Option<B::Rewound> {
        moves::rewound(self.world, id)
    }

    /// Where in the world the caller saw an actor: its rewound location, turned and moved by the
    /// bases that it had then. Their `location` and `rotation` fields must be `rewind` too, or
    /// they count as they are now.
    pub fn rewound_location<V: Vector>(&self, id: impl Into<AnyId>) -> Option<V> {
        moves::rewound_pose(self.world, id.into())?.location.map(V::from_xyz)
    }

    /// The same for its rotation.
    pub fn rewound_rotation<R: Orientation>(&self, id: impl Into<AnyId>) -> Option<R> {
        moves::rewound_pose(self.world, id.into())?.rotation.map(R::from_xyzw)
    }

    /// The base to which the location of [`Self::rewound`] is relative.
    pub fn rewound_base(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        moves::rewound_link(self.world, self.world.find(id.into())?)?.1
    }

    /// [`Self::rewound`] for every actor of one type that is not running.
    pub fn iter_rewound<B: Actor>(&self) -> impl Iterator<Item = (Id<B>, B::Rewound)> {
        self.world.iter::<B>().filter_map(|(id, _)| Some((id, self.rewound(id)?)))
    }
}

impl<A: Actor> Authority<'_, A> {
    /// [`Cx::after`], with an `Authority` for the closure.
    pub fn after(
        &mut self,
        delay: Duration,
        call: impl FnOnce(&mut A, &mut Authority<A>) + Send + Sync + 'static,
    ) -> Timer {
        self.0.after(delay, |actor, cx| call(actor, &mut Authority(cx.retype())))
    }
}

impl<A> Debug for Authority<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Authority").field(&self.0).finish()
    }
}
