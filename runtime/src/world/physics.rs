//! The game's physics engine: a step in each tick, and on a client the past states that a rollback needs.

use std::collections::VecDeque;
use std::fmt::{self, Debug};

use super::{Actor, World, catch, moves, read_access};
use crate::schema::{AnyId, Erased, Id};

/// A physics engine that netrole steps, and takes back in a rollback. Give the server and each client
/// one with `set_physics`.
///
/// The actors' `predict` fields are the truth. A step copies them into the engine where they differ from
/// it, since a move or a correction may have changed them, and copies the results out.
///
/// ```
/// # use netrole::prelude::*;
/// use netrole::{Physics, PhysicsStep};
///
/// #[derive(Actor, Default)]
/// #[actor(predicted)]
/// struct Stone {
///     #[replicate(predict, quantize(step = 0.01))]
///     height: f32,
/// }
///
/// struct Sinking;
///
/// impl Physics for Sinking {
///     /// It keeps nothing between steps. With rapier, this holds the bodies and their contacts.
///     type Snapshot = ();
///
///     fn step(&mut self, step: &mut PhysicsStep) {
///         let (dt, stones): (_, Vec<_>) = (step.dt(), step.simulated::<Stone>().collect());
///         for id in stones {
///             step.get_mut(id).unwrap().height -= dt;
///         }
///     }
///
///     fn save(&self) {}
///
///     fn restore(&mut self, _: &()) {}
/// }
///
/// let mut server = Server::new(&Schema::new("pond").with::<Stone>(), ServerConfig::default());
/// server.set_physics(Sinking);
/// ```
#[doc(alias("rapier", "avian", "resimulation"))]
pub trait Physics: Send + Sync + 'static {
    /// All that a step leaves for the next one.
    type Snapshot: Send + Sync + 'static;

    /// Advances by `step.dt()`. It comes after the tick methods, and before `after_tick`.
    fn step(&mut self, step: &mut PhysicsStep<'_>);

    /// Is called after each step on a client that predicts a set of actors.
    fn save(&self) -> Self::Snapshot;

    /// Goes back to what [`Self::save`] gave.
    fn restore(&mut self, snapshot: &Self::Snapshot);
}

/// The world as [`Physics::step`] sees it.
pub struct PhysicsStep<'a> {
    world: &'a mut World,
}

impl PhysicsStep<'_> {
    /// Whether this step is to move the actor. The server moves all that it has not lent. A client moves
    /// those that it predicts and, except in a replay, those that it holds or that are its own alone.
    /// Any other is an obstacle at most, and its fields must be left alone.
    pub fn simulates(&self, id: impl Into<AnyId>) -> bool {
        self.world.find(id.into()).is_some_and(|slot| moves::is_simulated_here(self.world, slot))
    }

    /// The actors of one type that this step [simulates](Self::simulates).
    pub fn simulated<B: Actor>(&self) -> impl Iterator<Item = Id<B>> {
        self.iter().map(|(id, _)| id).filter(|id| self.simulates(*id))
    }

    /// The actor, unless it is not here.
    #[inline]
    pub fn get_mut<B: Actor>(&mut self, id: Id<B>) -> Option<&mut B> {
        self.world.get_mut(id)
    }

    /// Says that a predicted body has reached this actor. If its type is `predicted = on_touch`, a
    /// client predicts it from now on, for a while. On the server it does nothing.
    pub fn touch(&mut self, id: impl Into<AnyId>) {
        if let Some(slot) = self.world.find(id.into()) {
            moves::touch(self.world, slot);
        }
    }

    /// Whether this step has run before, and runs again in a rollback.
    pub fn is_replaying(&self) -> bool {
        self.world.moves.is_replaying()
    }

    /// [`Cx::emit`](crate::Cx::emit), for the sound of a contact, say.
    pub fn emit<E: Send + Sync + 'static>(&mut self, event: E) {
        self.world.emit(event);
    }

    /// The resource of this type, if one was inserted.
    pub fn resource_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.world.resources.get_mut()
    }

    read_access!();
}

impl Debug for PhysicsStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PhysicsStep").field("tick", &self.tick()).finish_non_exhaustive()
    }
}

/// A [`Physics`] with its type erased. The engine itself is among the resources, so that the game can query it.
pub(super) struct Engine {
    step: fn(&mut World),
    save: fn(&World) -> Option<Box<Erased>>,
    restore: fn(&mut World, &Erased),
    /// By the client's tick, rising.
    past: VecDeque<(u64, Box<Erased>)>,
}

pub(crate) fn install<P: Physics>(world: &mut World, physics: P) {
    world.resources.insert(physics);
    world.engine = Some(Engine {
        step: |world| {
            let Some(mut physics) = world.resources.remove::<P>() else { return };
            guard(world, |world| physics.step(&mut PhysicsStep { world }));
            world.resources.put_back(physics);
        },
        save: |world| Some(Box::new(world.resources.get::<P>()?.save())),
        restore: |world, snapshot| {
            if let Some((physics, snapshot)) =
                world.resources.get_mut::<P>().zip(snapshot.downcast_ref())
            {
                physics.restore(snapshot);
            }
        },
        past: VecDeque::new(),
    });
}

/// Holds a panic in the engine until the update ends, as for a tick hook.
fn guard<R>(world: &mut World, game_code: impl FnOnce(&mut World) -> R) -> Option<R> {
    catch(|| game_code(world)).map_err(|panic| world.panics.hold(panic)).ok()
}

pub(crate) fn step(world: &mut World) {
    if let Some(Engine { step, .. }) = world.engine {
        world.batch(step);
    }
}

/// Keeps the engine as `tick` has left it. It must be later than all that is kept.
pub(super) fn save(world: &mut World, tick: u64) {
    if let Some(Engine { save, .. }) = world.engine
        && let Some(snapshot) = guard(world, |world| save(world)).flatten()
        && let Some(engine) = &mut world.engine
    {
        engine.past.push_back((tick, snapshot));
    }
}

/// Goes back to the end of `tick`, or as near to it as is kept, and forgets what came after.
pub(super) fn restore(world: &mut World, tick: u64) {
    let Some(mut engine) = world.engine.take() else { return };
    engine.past.truncate(engine.past.partition_point(|(kept, _)| *kept <= tick).max(1));
    if let Some((kept, snapshot)) = engine.past.back_mut() {
        *kept = tick.min(*kept);
        guard(world, |world| (engine.restore)(world, &**snapshot));
    }
    world.engine = Some(engine);
}

/// Forgets what is from before `tick`.
pub(super) fn trim(world: &mut World, tick: u64) {
    if let Some(engine) = &mut world.engine {
        while engine.past.pop_front_if(|(kept, _)| *kept < tick).is_some() {}
    }
}
