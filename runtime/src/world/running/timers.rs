//! Work that is due in a later tick. Each piece belongs to an actor, and ends with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::stack::Task;
use crate::interest::Slot;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Past, Rule, Saved, Saver,
    Shape, Value, Wire, tag,
};
use crate::world::TimerArguments;

/// The tick in which a timer is due, and a number that keeps timers in the order of starting.
pub(crate) type TimerKey = (u64, u64);

/// What `after` has started, for `cancel`. Dropping it changes nothing. One in a `#[persist]` field
/// still names its timer after a restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timer(pub(super) TimerKey);

impl Timer {
    /// Stands for one that was never started. Real ones are numbered from 1.
    pub(super) const NONE: Self = Self((0, 0));
}

/// It is sent as the number of its tick and its own, which mean nothing on another machine.
impl Wire for Timer {
    type Repr = TimerKey;

    fn describe(_: Rule<Exact>, shape: &mut Shape) {
        shape.push("Timer ");
        TimerKey::describe(Rule::new(Exact), shape);
    }

    fn show(rule: Rule<Exact>, timer: &Self) -> Value {
        TimerKey::show(rule, &timer.0)
    }

    fn capture(_: Rule<Exact>, timer: &Self, _: &mut Capture) -> TimerKey {
        timer.0
    }

    fn restore(_: Rule<Exact>, key: &TimerKey) -> Result<Self, Malformed> {
        Ok(Self(*key))
    }

    fn write(rule: Rule<Exact>, key: &TimerKey, writer: &mut BitWriter) {
        TimerKey::write(rule, key, writer);
    }

    fn read(rule: Rule<Exact>, reader: &mut BitReader) -> Result<TimerKey, Malformed> {
        TimerKey::read(rule, reader)
    }

    fn write_delta(
        rule: Rule<Exact>,
        key: &TimerKey,
        past: Past<TimerKey>,
        writer: &mut BitWriter,
    ) {
        TimerKey::write_delta(rule, key, past, writer);
    }

    fn read_delta(
        rule: Rule<Exact>,
        past: Past<TimerKey>,
        reader: &mut BitReader,
    ) -> Result<TimerKey, Malformed> {
        TimerKey::read_delta(rule, past, reader)
    }

    fn write_saved(_: Rule<Exact>, Self((_, serial)): &Self, saver: &mut Saver) {
        saver.tagged(tag::TIMER, |saver| saver.unsigned(*serial));
    }

    fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        let serial = loader.tagged_number::<Self>(saved, tag::TIMER)?;
        Ok(loader.timer(serial).map_or(Self::NONE, Self))
    }
}

/// What a timer does. All but a closure can be saved.
pub(crate) enum Due {
    Closure(Task),
    /// Ends its actor's lifespan.
    Expiry,
    /// Runs the `#[on(timer)]` with this index.
    Method(usize, Box<dyn TimerArguments>),
}

pub(crate) struct Timers<T = Due> {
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
        let key = (tick, self.started + 1);
        self.insert(actor, key, task);
        key
    }

    /// The number of the last timer.
    pub(crate) fn started(&self) -> u64 {
        self.started
    }

    /// For a key whose number no timer has.
    pub(crate) fn insert(&mut self, actor: Slot, key: TimerKey, task: T) {
        self.started = self.started.max(key.1);
        self.tasks.insert(key, (actor, task));
        self.by_actor.insert((actor, key));
    }

    /// Takes the next `count` numbers out of use.
    pub(crate) fn skip(&mut self, count: u64) {
        self.started += count;
    }

    /// In the order in which they will run.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (TimerKey, Slot, &T)> + Clone {
        self.tasks.iter().map(|(key, (actor, task))| (*key, *actor, task))
    }

    pub(crate) fn of(&self, actor: Slot) -> impl Iterator<Item = (TimerKey, Slot, &T)> {
        self.by_actor.range(keys_of(actor)).map(|(actor, key)| (*key, *actor, &self.tasks[key].1))
    }

    pub(crate) fn remove(&mut self, key: TimerKey) -> Option<T> {
        let (actor, task) = self.tasks.remove(&key)?;
        self.by_actor.remove(&(actor, key));
        Some(task)
    }

    pub(crate) fn pop_due(&mut self, tick: u64) -> Option<(Slot, T)> {
        let (key, (actor, task)) =
            self.tasks.first_entry().filter(|first| first.key().0 <= tick)?.remove_entry();
        self.by_actor.remove(&(actor, key));
        Some((actor, task))
    }

    pub(crate) fn remove_all_of(&mut self, actor: Slot) {
        for (_, key) in self.by_actor.extract_if(keys_of(actor), |_| true) {
            self.tasks.remove(&key);
        }
    }
}

fn keys_of(actor: Slot) -> RangeInclusive<(Slot, TimerKey)> {
    (actor, (0, 0))..=(actor, (u64::MAX, u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn due(timers: &mut Timers<char>, tick: u64) -> String {
        std::iter::from_fn(|| timers.pop_due(tick)).map(|(_, task)| task).collect()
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
