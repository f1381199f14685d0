//! Runs game code with an actor lent to it, now or later.

use std::any::TypeId;
use std::panic::resume_unwind;
use std::time::Duration;

use super::panics::{Panic, catch};
use super::timers::TimerKey;
use super::{Actor, Cx, Error, Slot, Timer, World};
use crate::schema::{AnyId, Erased, Id};
use crate::wire::short_type_name;

pub(super) type Task = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// One level of [`World::batch`], which notices if a panic unwinds through it.
struct Level<'a> {
    world: &'a mut World,
    is_finished: bool,
}

impl Drop for Level<'_> {
    #[inline]
    fn drop(&mut self) {
        self.world.depth -= 1;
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
            // A client needs the offset only while the actor is out of reach.
            self.refresh_offset(slot);
            self.watch_writes(slot, None);
            self.note_borrow(slot);
        }
        let (entry, was_in_move) = (&mut self.actors[slot], self.moves.step.is_some());
        let mut actor = entry.value.take().ok_or(Error::Running(entry.id))?;
        Ok(self.batch(|world| {
            let address = std::ptr::from_ref(&*actor).addr();
            let result = catch(|| call(&mut *actor, &mut Cx::new(world, slot, address)));
            if result.is_err() && !was_in_move {
                world.moves.step = None;
            }
            world.actors[slot].value = Some(actor);
            world.note_writes(slot, None, 0);
            world.mark(slot);
            result
        }))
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
        is_in_step: bool,
        call: impl FnOnce(&mut Erased, &mut Cx) -> R,
    ) -> Result<R, Error> {
        let is_in_step = is_in_step && self.is_driven_by_mover(slot);
        let outcome = self.lend(slot, |actor, cx| {
            cx.is_in_step = is_in_step;
            call(actor, cx)
        })?;
        Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }

    /// Runs `work` as one call: what it defers happens when the outermost call returns.
    #[inline]
    pub(crate) fn batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let mut level = Level { world: self, is_finished: false };
        let result = work(level.world);
        if level.world.depth == 1 {
            while let Some(task) = level.world.deferred.pop_front() {
                task(level.world);
            }
        }
        level.is_finished = true;
        drop(level);
        if self.depth == 0 && !self.is_updating {
            self.panics.raise();
        }
        result
    }

    /// Runs `task` when the outermost call returns, or now if there is none.
    pub(super) fn soon(&mut self, task: impl FnOnce(&mut Self) + Send + Sync + 'static) {
        self.batch(|world| world.deferred.push_back(Box::new(task)));
    }

    /// Like [`Self::soon`], and dropped if the actor has gone by then.
    pub(super) fn soon_for(
        &mut self,
        slot: Slot,
        task: impl FnOnce(&mut Self, Slot) + Send + Sync + 'static,
    ) {
        let task = self.task_for(slot, task);
        self.batch(|world| world.deferred.push_back(task));
    }

    pub(super) fn task_for(
        &self,
        slot: Slot,
        task: impl FnOnce(&mut Self, Slot) + Send + Sync + 'static,
    ) -> Task {
        let id = self.actors[slot].id;
        Box::new(move |world| {
            if let Some(slot) = world.find(id) {
                task(world, slot);
            }
        })
    }

    pub(super) fn start_timer(&mut self, slot: Slot, ticks: u64, task: Task) -> TimerKey {
        self.timers.start(slot, self.tick + ticks.clamp(1, 1 << 60), task)
    }

    pub(super) fn run_due_timers(&mut self) {
        while let Some(task) = self.timers.pop_due(self.tick) {
            self.batch(task);
        }
    }

    fn wrong_type<T: ?Sized>(&self, slot: Slot) -> Error {
        let (actor, found) = (self.actors[slot].id, self.kind(slot).name);
        Error::WrongType { actor, found, expected: short_type_name::<T>() }
    }

    pub(crate) fn is<A: 'static>(&self, slot: Slot) -> bool {
        self.kind(slot).type_id == TypeId::of::<A>()
    }

    /// `is_in_step` is that of the caller's context, if it has one.
    pub(crate) fn with<A: Actor, R>(
        &mut self,
        id: Id<A>,
        is_in_step: bool,
        call: impl FnOnce(&mut A, &mut Cx<A>) -> R,
    ) -> Result<R, Error> {
        let slot = self.slot(id.unchecked())?;
        let result = self.run_nested(slot, is_in_step, |actor, cx| {
            Some(call(actor.downcast_mut()?, &mut cx.retype()))
        })?;
        result.ok_or_else(|| self.wrong_type::<A>(slot))
    }

    pub(crate) fn with_as<T: ?Sized + 'static, R>(
        &mut self,
        id: AnyId,
        is_in_step: bool,
        call: impl FnOnce(&mut T, &mut Cx) -> R,
    ) -> Result<R, Error> {
        let slot = self.slot(id)?;
        let result = self.run_nested(slot, is_in_step, |actor, cx| {
            let actor = cx.world.kind(slot).cast::<T>()?.exclusive(actor)?;
            Some(call(actor, cx))
        })?;
        result.ok_or_else(|| self.wrong_type::<T>(slot))
    }

    /// A server's time goes on between ticks, and no timer may be early by that clock.
    fn ticks_until(&self, delay: Duration) -> u64 {
        match self.time.checked_sub(Duration::from_secs(self.tick) / self.tick_rate) {
            Some(phase) if self.is_server() && !phase.is_zero() => {
                let nanoticks = (delay.as_nanos() + phase.as_nanos()) * u128::from(self.tick_rate);
                nanoticks.div_ceil(1_000_000_000).try_into().unwrap_or(u64::MAX)
            }
            _ => self.ticks_in(delay),
        }
    }

    /// Runs `call` when the outermost call returns, or after `delay`.
    pub(super) fn later<A: Actor>(
        &mut self,
        id: Id<A>,
        delay: Option<Duration>,
        call: impl FnOnce(&mut A, &mut Cx<A>) + Send + Sync + 'static,
    ) -> Timer {
        let Some(slot) = self.find(id.any()).filter(|_| !self.is_replaying()) else {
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
                Timer(self.start_timer(slot, self.ticks_until(delay), self.task_for(slot, task)))
            }
            None => {
                self.soon_for(slot, task);
                Timer::NONE
            }
        }
    }

    pub(crate) fn cancel(&mut self, timer: Timer) -> bool {
        !self.is_replaying() && self.timers.remove(timer.0).is_some()
    }
}
