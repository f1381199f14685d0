//! Runs game code with an actor lent to it, now or later.

use std::any::TypeId;
use std::time::Duration;

use super::{Actor, Cx, Error, Slot, World};
use crate::schema::{AnyId, Erased, Id};
use crate::wire::short_type_name;

pub(super) type Task = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// The tick in which a timer is due, and a number that keeps timers in the order of starting.
pub(crate) type TimerKey = (u64, u64);

/// What `after` has started, for `cancel`. Dropping it changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timer(TimerKey);

impl World {
    /// Lends an actor to `call`, together with the rest of the world.
    #[inline]
    pub(crate) fn run<R>(
        &mut self,
        slot: Slot,
        call: impl FnOnce(&mut Erased, &mut Cx) -> R,
    ) -> Result<R, Error> {
        // A client needs the offset only while the actor is out of reach.
        if !self.is_server() {
            self.refresh_offset(slot);
            self.watch_writes(slot, None);
        }
        let entry = &mut self.entries[slot];
        let mut actor = entry.value.take().ok_or(Error::Running(entry.id))?;
        Ok(self.batch(|world| {
            let address = std::ptr::from_ref(&*actor).addr();
            let result = call(&mut *actor, &mut Cx::new(world, slot, address));
            world.entries[slot].value = Some(actor);
            world.note_writes(slot, None, 0);
            world.mark(slot);
            result
        }))
    }

    /// Runs `work` as one call: what it defers happens when the outermost call returns.
    #[inline]
    pub(crate) fn batch<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let result = work(self);
        if self.depth == 1 {
            while let Some(task) = self.deferred.pop_front() {
                task(self);
            }
        }
        self.depth -= 1;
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
        let id = self.entries[slot].id;
        Box::new(move |world| {
            if let Some(slot) = world.find(id) {
                task(world, slot);
            }
        })
    }

    pub(super) fn start_timer(&mut self, ticks: u64, task: Task) -> TimerKey {
        self.timers_started += 1;
        let key = (self.tick + ticks.clamp(1, 1 << 60), self.timers_started);
        self.timers.insert(key, task);
        key
    }

    pub(super) fn run_due_timers(&mut self) {
        while let Some(timer) = self.timers.first_entry().filter(|timer| timer.key().0 <= self.tick)
        {
            let task = timer.remove();
            self.batch(task);
        }
    }

    fn wrong_type<T: ?Sized>(&self, slot: Slot) -> Error {
        let (actor, found) = (self.entries[slot].id, self.kind(slot).name);
        Error::WrongType { actor, found, expected: short_type_name::<T>() }
    }

    pub(crate) fn is<A: 'static>(&self, slot: Slot) -> bool {
        self.kind(slot).type_id == TypeId::of::<A>()
    }

    pub(crate) fn with<A: Actor, R>(
        &mut self,
        id: Id<A>,
        call: impl FnOnce(&mut A, &mut Cx<A>) -> R,
    ) -> Result<R, Error> {
        let slot = self.slot(id.any())?;
        let result =
            self.run(slot, |actor, cx| Some(call(actor.downcast_mut()?, &mut cx.retype())))?;
        result.ok_or_else(|| self.wrong_type::<A>(slot))
    }

    pub(crate) fn with_as<T: ?Sized + 'static, R>(
        &mut self,
        id: AnyId,
        call: impl FnOnce(&mut T, &mut Cx) -> R,
    ) -> Result<R, Error> {
        let slot = self.slot(id)?;
        let result = self.run(slot, |actor, cx| {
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
        let task = move |world: &mut Self| match world.with(id, call) {
            Ok(()) | Err(Error::NoSuchActor(_)) => {}
            Err(error) => world.report(error),
        };
        match delay {
            _ if self.is_replaying() => {}
            Some(delay) => return Timer(self.start_timer(self.ticks_until(delay), Box::new(task))),
            None => self.soon(task),
        }
        // Real ones are numbered from 1.
        Timer((0, 0))
    }

    pub(crate) fn cancel(&mut self, timer: Timer) -> bool {
        !self.is_replaying() && self.timers.remove(&timer.0).is_some()
    }
}
