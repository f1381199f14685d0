//! Work that is due in a later tick. Each piece belongs to an actor, and ends with it.

use std::collections::{BTreeMap, BTreeSet};

use super::Slot;
use super::running::Task;

/// The tick in which a timer is due, and a number that keeps timers in the order of starting.
pub(crate) type TimerKey = (u64, u64);

/// What `after` has started, for `cancel`. Dropping it changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timer(pub(super) TimerKey);

impl Timer {
    /// Stands for one that was never started. Real ones are numbered from 1.
    pub(super) const NONE: Self = Self((0, 0));
}

#[derive(Default)]
pub(super) struct Timers {
    tasks: BTreeMap<TimerKey, (Slot, Task)>,
    by_actor: BTreeSet<(Slot, TimerKey)>,
    started: u64,
}

impl Timers {
    pub(super) fn start(&mut self, actor: Slot, tick: u64, task: Task) -> TimerKey {
        self.started += 1;
        let key = (tick, self.started);
        self.tasks.insert(key, (actor, task));
        self.by_actor.insert((actor, key));
        key
    }

    pub(super) fn remove(&mut self, key: TimerKey) -> Option<Task> {
        let (actor, task) = self.tasks.remove(&key)?;
        self.by_actor.remove(&(actor, key));
        Some(task)
    }

    pub(super) fn pop_due(&mut self, tick: u64) -> Option<Task> {
        let first = self.tasks.keys().next().filter(|(due, _)| *due <= tick)?;
        self.remove(*first)
    }

    pub(super) fn remove_all_of(&mut self, actor: Slot) {
        let range = (actor, (0, 0))..=(actor, (u64::MAX, u64::MAX));
        for (_, key) in self.by_actor.extract_if(range, |_| true) {
            self.tasks.remove(&key);
        }
    }
}
