//! Work that is due in a later tick. Each piece belongs to an actor, and ends with it.

use std::collections::{BTreeMap, BTreeSet};

use super::stack::Task;
use crate::interest::Slot;

/// The tick in which a timer is due, and a number that keeps timers in the order of starting.
pub(crate) type TimerKey = (u64, u64);

/// What `after` has started, for `cancel`. Dropping it changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timer(pub(super) TimerKey);

impl Timer {
    /// Stands for one that was never started. Real ones are numbered from 1.
    pub(super) const NONE: Self = Self((0, 0));
}

pub(crate) struct Timers<T = Task> {
    tasks: BTreeMap<TimerKey, (Slot, T)>,
    by_actor: BTreeSet<(Slot, TimerKey)>,
    started: u64,
}

impl<T> Default for Timers<T> {
    fn default() -> Self {
        Self { tasks: BTreeMap::new(), by_actor: BTreeSet::new(), started: 0 }
    }
}

impl<T> Timers<T> {
    pub(crate) fn start(&mut self, actor: Slot, tick: u64, task: T) -> TimerKey {
        self.started += 1;
        let key = (tick, self.started);
        self.tasks.insert(key, (actor, task));
        self.by_actor.insert((actor, key));
        key
    }

    pub(crate) fn remove(&mut self, key: TimerKey) -> Option<T> {
        let (actor, task) = self.tasks.remove(&key)?;
        self.by_actor.remove(&(actor, key));
        Some(task)
    }

    pub(crate) fn pop_due(&mut self, tick: u64) -> Option<T> {
        let first = self.tasks.keys().next().filter(|(due, _)| *due <= tick)?;
        self.remove(*first)
    }

    pub(crate) fn remove_all_of(&mut self, actor: Slot) {
        let range = (actor, (0, 0))..=(actor, (u64::MAX, u64::MAX));
        for (_, key) in self.by_actor.extract_if(range, |_| true) {
            self.tasks.remove(&key);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due(timers: &mut Timers<char>, tick: u64) -> String {
        std::iter::from_fn(|| timers.pop_due(tick)).collect()
    }

    #[test]
    fn timers_run_by_their_tick_and_then_in_the_order_of_starting() {
        let mut timers = Timers::default();
        for (slot, tick, task) in [(0, 5, 'c'), (2, 3, 'a'), (1, 3, 'b'), (0, 6, 'd')] {
            timers.start(Slot(slot), tick, task);
        }
        assert_eq!([2, 5, 6].map(|tick| due(&mut timers, tick)), ["", "abc", "d"]);
    }

    #[test]
    fn a_timer_ends_when_it_is_removed_or_its_actor_is() {
        let mut timers = Timers::default();
        let [first, ..] = [(0, 'a'), (1, 'b'), (1, 'c'), (2, 'd')]
            .map(|(slot, task)| timers.start(Slot(slot), 1, task));
        assert_eq!([timers.remove(first), timers.remove(first)], [Some('a'), None]);
        timers.remove_all_of(Slot(1));
        assert_eq!(due(&mut timers, 1), "d");
    }
}
