//! Runs game code with an actor lent to it, now or later.

mod hooks;
mod panics;
mod stack;
mod states;
mod timers;

use std::panic::resume_unwind;
use std::time::Duration;

pub use timers::Timer;

pub(crate) use panics::{Panic, catch};

pub(super) use panics::Panics;
pub(super) use stack::{CallStack, Task};
pub(super) use states::{assume_states, follow_states, matching_states};
pub(super) use timers::{Due, TimerKey, Timers};

use stack::task_for;

use crate::interest::{Rules, Slot};
use crate::schema::{AnyId, Erased, FieldMask, Id, Role};
use crate::wire::short_type_name;
use crate::world::actors::Value;
use crate::world::{Actor, Cx, Error, TimerArguments, World, moves};

/// One level of [`World::batch`], which notices if a panic unwinds through it.
struct Frame<'a> {
    world: &'a mut World,
    is_finished: bool,
}

impl Drop for Frame<'_> {
    #[inline]
    fn drop(&mut self) {
        self.world.stack.leave();
        if !self.is_finished {
            self.world.panics.note_broken();
        }
    }
}

impl World {
    /// Lends an actor to `call`, together with the rest of the world, and takes it back even if
    /// that panics.
    #[inline]
    fn lend<R>(
        &mut self,
        slot: Slot,
        call: impl FnOnce(&mut Erased, &mut Cx) -> R,
    ) -> Result<Result<R, Panic>, Error> {
        if !self.is_server() {
            // While the actor is lent out, `location_of` reads the cached offset. A server's sends
            // keep that up to date, but a client has to do it here.
            self.refresh_offset(slot);
            moves::note_borrow(self, slot);
            self.watch_writes(slot, None);
            self.note_borrow(slot);
        }
        let (entry, was_in_move) = (&mut self.actors[slot], self.moves.running().is_some());
        let mut actor = entry.value.take_actor().ok_or(Error::Running(entry.id))?;
        Ok(self.batch(|world| {
            let address = std::ptr::from_ref(&*actor).addr();
            let result = catch(|| call(&mut *actor, &mut Cx::new(world, slot, address)));
            if result.is_err() && !was_in_move {
                world.moves.abort();
            }
            world.actors[slot].value = Value::Actor(actor);
            world.note_writes(slot, None, 0);
            world.mark(slot);
            result
        }))
    }

    /// A batch would run it too, but by then an actor may be lent out.
    #[inline]
    fn run_preamble(&mut self) {
        if let Some(task) = self.stack.take_preamble() {
            self.soon(task);
        }
    }

    /// For the simulator's record of a client's own writes. Pass `actor` if it is lent out.
    #[inline]
    pub(super) fn watch_writes(&mut self, slot: Slot, actor: Option<&Erased>) {
        let Some(writes) = self.client.local_writes_mut() else { return };
        let entry = &self.actors[slot];
        // A rollback undoes all that it does to a member's other fields.
        if entry.is_member() && self.moves.is_replaying() {
            return;
        }
        if let Some(actor) = actor.or(entry.value.actor()) {
            writes.watch(slot, &self.kinds[entry.kind].codec, actor);
        }
    }

    /// Ends [`Self::watch_writes`]. Changes to the `excused` fields are not the client's own.
    #[inline]
    pub(super) fn note_writes(&mut self, slot: Slot, actor: Option<&Erased>, excused: FieldMask) {
        let Some(writes) = self.client.local_writes_mut() else { return };
        let entry = &self.actors[slot];
        if let Some(actor) = actor.or(entry.value.actor()) {
            let codec = &self.kinds[entry.kind].codec;
            let predicted = if entry.is_member() { codec.descriptor().predicted } else { 0 };
            writes.note(slot, codec, actor, excused | predicted);
        }
    }

    /// Runs game code on the runtime's behalf, so a panic is held until the runtime is done.
    #[inline]
    pub(crate) fn run<R>(
        &mut self,
        slot: Slot,
        call: impl FnOnce(&mut Erased, &mut Cx) -> R,
    ) -> Result<R, Error> {
        let id = self.actors[slot].id;
        self.lend(slot, call)?.map_err(|panic| {
            self.panics.hold(panic);
            Error::Panicked(id)
        })
    }

    /// Runs game code on the game's behalf, so a panic unwinds into the caller.
    #[inline]
    fn run_nested<R>(
        &mut self,
        slot: Slot,
        is_in_move: bool,
        call: impl FnOnce(&mut Erased, &mut Cx) -> R,
    ) -> Result<R, Error> {
        let is_in_move = is_in_move && self.is_driven_by_mover(slot);
        let outcome = self.lend(slot, |actor, cx| {
            cx.is_in_move = is_in_move;
            call(actor, cx)
        })?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Whether a move is running whose owner is sure to have this actor, and to run all its methods.
    fn is_driven_by_mover(&self, slot: Slot) -> bool {
        let entry = &self.actors[slot];
        let role = match self.is_server() {
            true if self.is_shared(slot) => entry.settings.remote_role,
            _ => entry.role,
        };
        role == Role::AutonomousProxy
            && self.moves.running().is_some_and(|running| {
                running.client().is_some() && entry.client == running.client()
            })
    }

    /// Runs `work` as one call: what it defers happens when the outermost call returns.
    #[inline]
    pub(crate) fn batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.stack.enter();
        let mut frame = Frame { world: self, is_finished: false };
        if let Some(task) = frame.world.stack.take_preamble() {
            task(frame.world);
        }
        let result = work(frame.world);
        while let Some(task) = frame.world.stack.next_task() {
            task(frame.world);
        }
        frame.is_finished = true;
        drop(frame);
        if self.stack.is_idle() {
            self.panics.raise();
        }
        result
    }

    /// Runs `task` when the outermost call returns, or now if there is none.
    pub(super) fn soon(&mut self, task: impl FnOnce(&mut Self) + Send + Sync + 'static) {
        self.batch(|world| world.stack.defer(Box::new(task)));
    }

    /// Like [`Self::soon`], and dropped if the actor has gone by then.
    pub(super) fn soon_for(
        &mut self,
        slot: Slot,
        task: impl FnOnce(&mut Self, Slot) + Send + Sync + 'static,
    ) {
        let task = task_for(self.actors[slot].id, task);
        self.batch(|world| world.stack.defer(task));
    }

    /// Has something happen after the game time of `ticks`, at least one, unless the actor has gone by then.
    pub(super) fn start_timer(&mut self, slot: Slot, ticks: u64, due: Due) -> TimerKey {
        self.timers.start(slot, self.time.game_ticks_after(ticks.clamp(1, 1 << 60)), due)
    }

    fn start_after(&mut self, slot: Slot, delay: Duration, due: Due) -> Timer {
        let ticks =
            if self.is_server() { self.time.ticks_until(delay) } else { self.ticks_in(delay) };
        Timer(self.start_timer(slot, ticks, due))
    }

    /// Whether the server or the client is in its `update`.
    pub(crate) fn is_updating(&self) -> bool {
        self.stack.is_updating()
    }

    /// During an update, panics are held until its end.
    pub(crate) fn set_updating(&mut self, is_updating: bool) {
        self.stack.set_updating(is_updating);
    }

    fn wrong_type<T: ?Sized>(&self, slot: Slot) -> Error {
        let (actor, found) = (self.actors[slot].id, self.kind(slot).name);
        Error::WrongType { actor, found, expected: short_type_name::<T>() }
    }

    /// `is_in_move` is that of the caller's context, if it has one.
    pub(crate) fn with<A: Actor, R>(
        &mut self,
        id: Id<A>,
        is_in_move: bool,
        call: impl FnOnce(&mut A, &mut Cx<A>) -> R,
    ) -> Result<R, Error> {
        self.run_preamble();
        let slot = self.slot(id.unchecked())?;
        let result = self.run_nested(slot, is_in_move, |actor, cx| {
            Some(call(actor.downcast_mut()?, &mut cx.retype()))
        })?;
        result.ok_or_else(|| self.wrong_type::<A>(slot))
    }

    pub(crate) fn with_as<T: ?Sized + 'static, R>(
        &mut self,
        id: AnyId,
        is_in_move: bool,
        call: impl FnOnce(&mut T, &mut Cx) -> R,
    ) -> Result<R, Error> {
        self.run_preamble();
        let slot = self.slot(id)?;
        let result = self.run_nested(slot, is_in_move, |actor, cx| {
            let actor = cx.world.kind(slot).cast::<T>()?.exclusive(actor)?;
            Some(call(actor, cx))
        })?;
        result.ok_or_else(|| self.wrong_type::<T>(slot))
    }

    /// Runs `call` when the outermost call returns, or after `delay`.
    pub(super) fn later<A: Actor>(
        &mut self,
        id: Id<A>,
        delay: Option<Duration>,
        call: impl FnOnce(&mut A, &mut Cx<A>) + Send + Sync + 'static,
    ) -> Timer {
        let Some(slot) = self.find(id.any()).filter(|_| !self.moves.is_replaying()) else {
            return Timer::NONE;
        };
        let task = move |world: &mut Self, slot| {
            let typed = |actor: &mut Erased, cx: &mut Cx| {
                call(actor.downcast_mut()?, &mut cx.retype());
                Some(())
            };
            if let Err(error) = world.run(slot, typed) {
                world.report(error);
            }
        };
        match delay {
            Some(delay) => {
                self.start_after(slot, delay, Due::Closure(task_for(id.unchecked(), task)))
            }
            None => {
                self.soon_for(slot, task);
                Timer::NONE
            }
        }
    }

    pub(crate) fn cancel(&mut self, timer: Timer) -> bool {
        !self.moves.is_replaying() && self.timers.remove(timer.0).is_some()
    }
}

/// Starts the `#[on(timer)]` called `name` of the context's actor, which `actor` must be.
pub fn start_timer(
    actor: &Erased,
    cx: Cx,
    name: &'static str,
    delay: Duration,
    arguments: Box<dyn TimerArguments>,
) -> Timer {
    let methods = cx.world.kind(cx.slot).dispatch.timers();
    let index =
        methods.iter().position(|method| method.names[0] == name).filter(|_| cx.is_for(actor));
    match index {
        _ if cx.world.moves.is_replaying() => Timer::NONE,
        Some(index) => cx.world.start_after(cx.slot, delay, Due::Method(index, arguments)),
        None => {
            let reason = "it was started on another value than the context's actor";
            cx.world.report(Error::Undeliverable {
                actor: cx.any_id(),
                rpc: name.to_owned(),
                reason,
            });
            Timer::NONE
        }
    }
}
