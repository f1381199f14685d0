//! A method's view of the world.

use std::any::Any;
use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::time::Duration;

use crate::interest::{Rules, Slot};
use crate::schema::{AnyId, ClientId, Erased, Id, Role};
use crate::world::{Actor, Authority, Error, Timer, World, moves, read_access, write_access};

/// The type parameter of a [`Cx`] whose actor was reached through a trait.
#[derive(Debug)]
pub enum AnyActor {}

/// The world as a method of the actor `A` sees it, on any machine.
pub struct Cx<'a, A = AnyActor> {
    pub(in crate::world) world: &'a mut World,
    pub(in crate::world) slot: Slot,
    /// Where the running actor is in memory, to tell it from another value of its type.
    address: usize,
    /// The hook or notify that the runtime is calling, which runs whatever the role.
    admitted: &'static str,
    /// This code runs in every run of a move (the owner's, its replays and the server's), so those
    /// can agree on the ids of what it spawns.
    pub(in crate::world) is_in_move: bool,
    actor: PhantomData<fn() -> A>,
}

impl<'a, A> Cx<'a, A> {
    pub(in crate::world) fn new(world: &'a mut World, slot: Slot, address: usize) -> Self {
        Self { world, slot, address, admitted: "", is_in_move: false, actor: PhantomData }
    }

    #[doc(hidden)]
    pub fn retype<B>(&mut self) -> Cx<'_, B> {
        Cx { is_in_move: self.is_in_move, ..Cx::new(self.world, self.slot, self.address) }
    }

    /// For code that not every run of a move reaches.
    #[doc(hidden)]
    pub fn aside(&mut self) -> Cx<'_, A> {
        Cx { is_in_move: false, ..self.retype() }
    }

    #[doc(hidden)]
    pub fn admitting(self, method: &'static str) -> Self {
        Self { admitted: method, ..self }
    }

    /// Whether a method that is not `#[simulated]` runs.
    #[doc(hidden)]
    pub fn admits(&self, method: &str) -> bool {
        matches!(self.role(), Role::Authority | Role::AutonomousProxy)
            || self.admitted == method
            || self.world.actors[self.slot].is_member()
    }

    /// The id of this method's actor, without its type.
    pub fn any_id(&self) -> AnyId {
        self.world.actors[self.slot].id
    }

    /// This context with its actor's type, which a trait's method needs in order to call an RPC.
    pub fn typed<B: Actor>(&mut self) -> Option<Cx<'_, B>> {
        self.world.is::<B>(self.slot).then(|| self.retype())
    }

    /// This machine's role for the actor.
    pub fn role(&self) -> Role {
        self.world.actors[self.slot].role
    }

    /// The role at the other end: on the server, the highest that a client has; on a client,
    /// `Authority`. It is `None` for an actor that exists only here.
    pub fn remote_role(&self) -> Role {
        let entry = &self.world.actors[self.slot];
        match entry.role {
            Role::Authority if self.world.is_server() && self.world.is_shared(self.slot) => {
                entry.settings.role_for(entry.client.is_some())
            }
            Role::Authority => Role::None,
            _ => Role::Authority,
        }
    }

    /// The client at the top of the actor's owner chain. A client learns only of itself.
    pub fn owner(&self) -> Option<ClientId> {
        self.world.actors[self.slot].client
    }

    /// The actor that is responsible for this one, such as the pawn that fired a rocket.
    pub fn instigator(&self) -> Option<AnyId> {
        self.world.actors[self.slot].links.instigator
    }

    /// What only the server may do, if this is the server.
    pub fn authority(&mut self) -> Option<Authority<'_, A>> {
        self.world.is_server().then(|| Authority(self.aside()))
    }

    /// Runs `call` on another actor, with that actor's context.
    ///
    /// # Errors
    ///
    /// If the actor is not here or is running.
    pub fn with<B: Actor, R>(
        &mut self,
        id: Id<B>,
        call: impl FnOnce(&mut B, &mut Cx<B>) -> R,
    ) -> Result<R, Error> {
        self.world.with(id, self.is_in_move, call)
    }

    /// Runs `call` on an actor when the outermost call returns, unless it has gone by then. Unlike
    /// [`Self::with`], this reaches an actor that is running now.
    pub fn defer<B: Actor>(
        &mut self,
        id: Id<B>,
        call: impl FnOnce(&mut B, &mut Cx<B>) + Send + Sync + 'static,
    ) {
        self.world.later(id, None, call);
    }

    /// Spawns an actor, which has this actor's instigator. On a client it is local to that client.
    /// Its `begin_play` runs when the outermost call returns.
    ///
    /// In a move the spawn is predicted: the owner has the actor at once, under the id that the
    /// server gives it, and loses it if the server does not send it. Its instigator is then the
    /// move's actor, unless this actor has one.
    pub fn spawn<B: Actor>(&mut self, actor: B) -> Id<B> {
        moves::spawn_from(self.world, self.slot, actor, self.is_in_move)
    }

    /// Whether this is a move or a tick that runs again in a rollback. Calls to RPCs, `spawn`,
    /// `destroy`, `emit`, `defer` and `after` then do nothing; skip any other one-shot effect.
    pub fn is_replaying(&self) -> bool {
        self.world.moves.is_replaying()
    }

    /// Attaches this actor to a base, or to none, in a way that a move can predict. The `location`
    /// field is left alone: make it an offset from the new base yourself.
    ///
    /// # Errors
    ///
    /// If the base is not here or is attached to this actor, or on a proxy outside a move.
    pub fn set_base(&mut self, base: Option<AnyId>) -> Result<(), Error> {
        self.world.set_base(self.slot, base)
    }

    /// Queues an event for [`Client::drain_events`](crate::Client::drain_events). On the server
    /// and in a replay it does nothing.
    pub fn emit<E: Send + Sync + 'static>(&mut self, event: E) {
        self.world.emit(event);
    }

    read_access!();
    write_access!(is_in_move);
}

impl<A: Actor> Cx<'_, A> {
    /// The id of this method's actor.
    pub fn id(&self) -> Id<A> {
        Id::new(self.any_id())
    }

    /// Runs `call` on this actor at the start of the first tick that is at least `delay` away,
    /// unless it has gone by then.
    pub fn after(
        &mut self,
        delay: Duration,
        call: impl FnOnce(&mut A, &mut Cx<A>) + Send + Sync + 'static,
    ) -> Timer {
        self.world.later(self.id(), Some(delay), call)
    }
}

impl Cx<'_> {
    pub(in crate::world) fn is_for(&self, actor: &Erased) -> bool {
        std::ptr::from_ref(actor).addr() == self.address
            && self.world.kind(self.slot).type_id == Any::type_id(actor)
    }
}

impl<A> Debug for Cx<'_, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cx")
            .field("id", &self.any_id())
            .field("role", &self.role())
            .finish_non_exhaustive()
    }
}
