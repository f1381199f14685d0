//! What only the server may do.

mod accounts;
mod audience;
mod levels;
mod links;
mod sending;

pub(crate) use accounts::accounts_access;
pub(crate) use audience::audience_access;
pub(crate) use levels::levels_access;
pub(crate) use links::links_access;
pub(crate) use sending::sending_access;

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

        $crate::world::accounts_access!();
        $crate::world::levels_access!();
        $crate::world::links_access!();
        $crate::world::sending_access!();
        $crate::world::audience_access!();

        /// From the next tick on, stops or resumes moves, timers, lifespans, tick methods, tick
        /// hooks and physics, here and on every client. RPCs and state still flow. Moves that are
        /// made meanwhile are dropped.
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
