//! Decides when a changed object's changes are due, by its update rate and its dormancy.

use foldhash::HashSet;

use crate::interest::Slot;
use crate::replication::Host;
use crate::tables::prefetch;

#[derive(Default)]
pub(crate) struct Throttle {
    /// The tick of the send before this one.
    previous_tick: u64,
    /// Objects whose changes wait for their update rate, and by slot whether one is among them.
    waiting: Vec<Slot>,
    is_waiting: Vec<bool>,
    /// Objects that were changed while dormant, and so may not be where the grid has them.
    unexamined: HashSet<Slot>,
}

/// What is to become of a changed object.
#[derive(PartialEq, Eq)]
pub(crate) enum Turn {
    Now,
    Later,
    /// It is dormant.
    Never,
}

impl Throttle {
    pub(crate) fn new(tick: u64) -> Self {
        Self { previous_tick: tick, ..Self::default() }
    }

    pub(crate) fn previous_tick(&self) -> u64 {
        self.previous_tick
    }

    pub(crate) fn end_send(&mut self, tick: u64) {
        self.previous_tick = tick;
    }

    /// Whether an object's update rate lets it be sent now. The turns are fixed in advance, so that a
    /// hidden change cannot use one up.
    fn has_turn(&self, host: &impl Host, slot: Slot) -> bool {
        let (object, clock) = (host.object(slot), host.clock());
        object.settings.update_rate.is_none_or(|rate| {
            // More than one turn a tick adds nothing, and would saturate the count of turns.
            let per_tick = (f64::from(rate) / f64::from(clock.rate)).min(1.0);
            let turn = |tick: u64| ((tick + (object.id.0 >> 2) % 1024) as f64 * per_tick) as u64;
            turn(clock.tick) != turn(self.previous_tick)
        })
    }

    /// [`Self::has_turn`] after [`Self::take_due`]. One that still waits had no turn, so it is not read.
    #[inline]
    pub(crate) fn has_had_turn(&self, host: &impl Host, slot: Slot) -> bool {
        self.is_waiting.get(slot.index()) != Some(&true) && self.has_turn(host, slot)
    }

    #[inline]
    pub(crate) fn note_dirty(&mut self, host: &impl Host, slot: Slot, is_flushed: bool) -> Turn {
        let object = host.object(slot);
        if is_flushed || !object.is_throttled {
            self.note_examined(slot);
            return Turn::Now;
        }
        if object.settings.dormant {
            self.unexamined.insert(slot);
            return Turn::Never;
        }
        if slot.index() >= self.is_waiting.len() {
            self.is_waiting.resize(slot.index() + 1, false);
        }
        if !std::mem::replace(&mut self.is_waiting[slot.index()], true) {
            self.waiting.push(slot);
        }
        Turn::Later
    }

    /// Moves the waiting objects whose turn has come to `due`.
    pub(crate) fn take_due(&mut self, host: &impl Host, due: &mut Vec<Slot>) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.iter().for_each(|slot| prefetch(&host.object(*slot).settings.dormant));
        waiting.retain(|slot| {
            let object = host.object(*slot);
            let is_pending = !object.is_gone && !object.settings.dormant;
            let is_due = is_pending && self.has_turn(host, *slot);
            if is_due {
                due.push(*slot);
            }
            self.is_waiting[slot.index()] = is_pending && !is_due;
            is_pending && !is_due
        });
        self.waiting = waiting;
    }

    pub(crate) fn waiting(&self) -> &[Slot] {
        &self.waiting
    }

    #[inline]
    pub(crate) fn note_examined(&mut self, slot: Slot) {
        if !self.unexamined.is_empty() {
            self.unexamined.remove(&slot);
        }
    }

    pub(crate) fn is_unexamined(&self, slot: Slot) -> bool {
        self.unexamined.contains(&slot)
    }
}
