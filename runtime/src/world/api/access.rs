//! The ways to reach actors and resources that servers, clients and contexts have in common.

use std::any::TypeId;
use std::time::Duration;

use crate::interest::Slot;
use crate::schema::{AnyId, Id, Pose, Vector};
use crate::wire::short_type_name;
use crate::world::{Actor, Error, World, moves};

impl World {
    #[inline]
    pub(crate) fn get<A: Actor>(&self, id: Id<A>) -> Option<&A> {
        self.actors[self.find(id.unchecked())?].value.actor()?.downcast_ref()
    }

    #[inline]
    pub(crate) fn get_mut<A: Actor>(&mut self, id: Id<A>) -> Option<&mut A> {
        let slot = self.find(id.unchecked())?;
        if !self.is_server() {
            moves::note_borrow(self, slot);
        }
        self.watch_writes(slot, None);
        self.mark(slot);
        self.actors[slot].value.actor_mut()?.downcast_mut()
    }

    pub(crate) fn iter<A: Actor>(&self) -> impl Iterator<Item = (Id<A>, &A)> {
        let slots = self.kinds.index_of::<A>().map_or(&[][..], |kind| self.actors.of_kind(kind));
        slots.iter().filter_map(|slot| {
            let entry = &self.actors[*slot];
            Some((Id::new(entry.id), entry.value.actor()?.downcast_ref()?))
        })
    }

    /// Only for a server: it leaves out what `get_mut` does for a client's writes.
    #[inline]
    pub(crate) fn iter_mut<A: Actor>(&mut self) -> impl Iterator<Item = (Id<A>, &mut A)> {
        let Self { kinds, actors, feed, dirty, stack, .. } = self;
        actors.of_kind_mut(kinds.index_of::<A>()).filter_map(|(slot, entry)| {
            // A running actor is not yielded, so it is not marked.
            entry.value.actor()?;
            feed.note_change(entry);
            dirty.mark(slot, entry);
            stack.defer_state_check(entry);
            Some((Id::new(entry.id), entry.value.actor_mut()?.downcast_mut()?))
        })
    }

    pub(in crate::world) fn emit<E: Send + Sync + 'static>(&mut self, event: E) {
        if !self.is_server() && !self.moves.is_replaying() && self.client.events_mut().push(event) {
            self.report(Error::EventsDropped(short_type_name::<E>()));
        }
    }

    pub(crate) fn is<A: 'static>(&self, slot: Slot) -> bool {
        self.kind(slot).type_id == TypeId::of::<A>()
    }

    pub(crate) fn age_of(&self, id: AnyId) -> Option<Duration> {
        let tick = self.actors[self.find(id)?].state_tick;
        (tick > 0).then(|| self.time.since(tick))
    }

    /// Moves a point into or out of the frame of `base`.
    pub(crate) fn convert<V: Vector>(
        &self,
        base: AnyId,
        mut point: V,
        way: fn(Pose, Pose) -> Pose,
    ) -> Option<V> {
        let converted = way(self.pose(self.find(base)?)?, Pose::new(Some(point.to_xyz()), None));
        point.set_xyz(converted.location?);
        Some(point)
    }

    pub(crate) fn get_as<T: ?Sized + 'static>(&self, id: AnyId) -> Option<&T> {
        let slot = self.find(id)?;
        self.kind(slot).cast::<T>()?.shared(self.actors[slot].value.actor()?)
    }

    pub(crate) fn iter_as<T: ?Sized + 'static>(&self) -> impl Iterator<Item = (AnyId, &T)> {
        let casts = self.kinds.iter().filter_map(|(index, kind)| Some((index, kind.cast::<T>()?)));
        casts.flat_map(move |(kind, cast)| {
            self.actors.of_kind(kind).iter().filter_map(move |slot| {
                let entry = &self.actors[*slot];
                Some((entry.id, cast.shared(entry.value.actor()?)?))
            })
        })
    }
}

/// Declares the methods that read `self.world`.
macro_rules! read_access {
    () => {
        /// The actor, unless it is not here or is running.
        #[inline]
        pub fn get<B: $crate::Actor>(&self, id: $crate::Id<B>) -> Option<&B> {
            self.world.get(id)
        }

        /// Every actor of one type that is not running, in an order that is the same in every run.
        pub fn iter<B: $crate::Actor>(&self) -> impl Iterator<Item = ($crate::Id<B>, &B)> {
            self.world.iter()
        }

        /// The actor as a `dyn Trait` that its type lists in `#[actor(implements(..))]`.
        pub fn get_as<T: ?Sized + 'static>(&self, id: impl Into<$crate::AnyId>) -> Option<&T> {
            self.world.get_as(id.into())
        }

        /// Every actor that is not running and whose type lists the trait.
        pub fn iter_as<T: ?Sized + 'static>(&self) -> impl Iterator<Item = ($crate::AnyId, &T)> {
            self.world.iter_as()
        }

        /// The typed id, if the actor is here and is a `B`.
        pub fn downcast<B: $crate::Actor>(&self, id: $crate::AnyId) -> Option<$crate::Id<B>> {
            self.world.is::<B>(self.world.find(id)?).then(|| $crate::Id::new(id))
        }

        /// Whether the actor is here, running or not.
        pub fn contains(&self, id: impl Into<$crate::AnyId>) -> bool {
            self.world.find(id.into()).is_some()
        }

        /// This machine's role for the actor; `Role::None` if it is not here.
        pub fn role_of(&self, id: impl Into<$crate::AnyId>) -> $crate::Role {
            self.world
                .find(id.into())
                .map_or($crate::Role::None, |slot| self.world.entry(slot).role)
        }

        /// The client at the top of the actor's owner chain. A client learns only of itself.
        pub fn owner_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::ClientId> {
            self.world.entry(self.world.find(id.into())?).client
        }

        /// The client to which the actor is lent. A client learns only of itself.
        pub fn holder_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::ClientId> {
            self.world.holder(self.world.find(id.into())?)
        }

        /// Whether any client holds the actor.
        pub fn is_lent(&self, id: impl Into<$crate::AnyId>) -> bool {
            self.world.find(id.into()).is_some_and(|slot| self.world.entry(slot).links.is_lent)
        }

        /// The actor that is responsible for this one, such as the pawn that fired a rocket.
        pub fn instigator_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::AnyId> {
            self.world.entry(self.world.find(id.into())?).links.instigator
        }

        /// The actor to which this one is attached.
        pub fn base_of(&self, id: impl Into<$crate::AnyId>) -> Option<$crate::AnyId> {
            self.world.entry(self.world.find(id.into())?).links.base
        }

        /// Where the actor is in the world: its `location` field, turned and moved by its bases.
        /// `None` if there is no such field, or if a client has never had one of the bases.
        pub fn location_of<V: $crate::Vector>(&self, id: impl Into<$crate::AnyId>) -> Option<V> {
            self.world.pose(self.world.find(id.into())?)?.location.map(V::from_xyz)
        }

        /// Which way the actor is turned in the world: its `rotation` field after those of its
        /// bases. `None` if none of them has such a field.
        pub fn rotation_of<R: $crate::Orientation>(
            &self,
            id: impl Into<$crate::AnyId>,
        ) -> Option<R> {
            self.world.pose(self.world.find(id.into())?)?.rotation.map(R::from_xyzw)
        }

        /// The place in the world that an `offset` from `base` stands for. `None` if that is not here.
        pub fn to_world<V: $crate::Vector>(
            &self,
            base: impl Into<$crate::AnyId>,
            offset: V,
        ) -> Option<V> {
            self.world.convert(base.into(), offset, $crate::schema::Pose::carry)
        }

        /// The offset from `base` that stands for a `place` in the world. `None` if that is not here.
        pub fn to_local<V: $crate::Vector>(
            &self,
            base: impl Into<$crate::AnyId>,
            place: V,
        ) -> Option<V> {
            self.world.convert(base.into(), place, $crate::schema::Pose::relative)
        }

        /// The resource of this type, if one was inserted.
        pub fn resource<T: 'static>(&self) -> Option<&T> {
            self.world.resources().get()
        }

        /// The number of fixed ticks that this machine has begun. It counts on in a pause.
        pub fn tick(&self) -> u64 {
            self.world.tick()
        }

        /// The server's tick that this machine's present tick stands for. A client that predicts a set
        /// of actors is ahead of the server by this count. On any other machine it is `tick`.
        pub fn predicted_tick(&self) -> u64 {
            self.world.moves().timeline().server_tick(self.world.tick())
        }

        /// Whether the actor is in this client's predicted set. On the server none is.
        pub fn is_predicted(&self, id: impl Into<$crate::AnyId>) -> bool {
            self.world.find(id.into()).is_some_and(|slot| self.world.entry(slot).is_member())
        }

        /// The time on the server: its ticks times their length, and between ticks the time since
        /// the last. A client has an estimate, which never goes back, and is zero until it is admitted.
        pub fn server_time(&self) -> std::time::Duration {
            self.world.time().now()
        }

        /// On a client, how old the newest state of an actor is by now. `None` if none has come.
        pub fn age_of(&self, id: impl Into<$crate::AnyId>) -> Option<std::time::Duration> {
            self.world.age_of(id.into())
        }

        /// The seconds of game time in a fixed tick: its length times the time scale.
        pub fn dt(&self) -> f32 {
            self.world.time().dt()
        }

        /// The game time in all of the server's ticks so far. It follows the time scale and stops in
        /// a pause. A client's goes back when it hears late of either.
        pub fn game_time(&self) -> std::time::Duration {
            self.world.time().game_time()
        }

        /// What was last given to `set_time_scale`, or 1.
        pub fn time_scale(&self) -> f32 {
            self.world.time().scale().factor
        }

        /// Whether the server has paused the game.
        pub fn is_paused(&self) -> bool {
            self.world.time().scale().is_paused
        }

        /// What kind of process this world is part of.
        pub fn net_mode(&self) -> $crate::NetMode {
            self.world.net_mode()
        }

        /// The name that the server last gave to `change_level`; empty before that.
        pub fn level(&self) -> &str {
            self.world.level().name()
        }
    };
}

/// Declares the methods that change `self.world` and need no authority. A context passes the name
/// of its field that says whether it is in a move.
macro_rules! write_access {
    ($($is_in_move:ident)?) => {
        /// Stops a timer of this machine, and says whether it had yet to run.
        pub fn cancel(&mut self, timer: $crate::Timer) -> bool {
            self.world.cancel(timer)
        }

        /// The methods that only read, as a value for code that serves every kind of machine.
        pub fn scene(&self) -> $crate::Scene<'_> {
            $crate::Scene { world: &self.world }
        }

        /// The actor, unless it is not here or is running. Changes are found by comparing, so
        /// there is nothing to mark, and a borrow that changes nothing sends nothing.
        #[inline]
        pub fn get_mut<B: $crate::Actor>(&mut self, id: $crate::Id<B>) -> Option<&mut B> {
            self.world.get_mut(id)
        }

        /// Like `with`, for an actor as a `dyn Trait` that its type lists in
        /// `#[actor(implements(..))]`.
        ///
        /// # Errors
        ///
        /// If the actor is not here, is running, or does not list the trait.
        pub fn with_as<T: ?Sized + 'static, R>(
            &mut self,
            id: impl Into<$crate::AnyId>,
            call: impl FnOnce(&mut T, &mut $crate::Cx) -> R,
        ) -> Result<R, $crate::Error> {
            self.world.with_as(id.into(), false $(|| self.$is_in_move)?, call)
        }

        /// Destroys an actor when the outermost call into an actor returns, or at once outside of
        /// any. What it owns loses its owner, and what is attached to it stays where it is.
        ///
        /// # Errors
        ///
        /// If the actor is not here. On a client, unless it is local, temporary or torn off.
        pub fn destroy(&mut self, id: impl Into<$crate::AnyId>) -> Result<(), $crate::Error> {
            self.world.destroy(id.into())
        }

        /// Stores a value that the game shares and does not replicate, and returns the one of the
        /// same type that it replaces.
        pub fn insert_resource<T: Send + Sync + 'static>(&mut self, resource: T) -> Option<T> {
            self.world.resources_mut().insert(resource)
        }

        /// The resource of this type, if one was inserted.
        pub fn resource_mut<T: 'static>(&mut self) -> Option<&mut T> {
            self.world.resources_mut().get_mut()
        }
    };
}

pub(crate) use {read_access, write_access};

/// A read-only view of a world: what sight tests and priority functions get, and what lets one
/// function read from a server, a client or a context.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub(crate) world: &'a World,
}

impl Scene<'_> {
    read_access!();
}

impl std::fmt::Debug for Scene<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scene").field("tick", &self.tick()).finish_non_exhaustive()
    }
}
