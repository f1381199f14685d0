//! Decides when a changed object's changes are due, by its update rate and its dormancy.

use foldhash::HashSet;

use crate::interest::{Object, Slot};
use crate::replication::{Clock, Turns};
use crate::tables::prefetch;

/// A copy of what the host says of an object, so that a wait reads nothing of the game's.
#[derive(Clone, Copy, Default)]
struct Pace {
    turns: Turns,
    activity: Activity,
    is_waiting: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Activity {
    #[default]
    Awake,
    Dormant,
    Gone,
}

#[derive(Default)]
pub(crate) struct Throttle {
    /// The tick of the send before this one.
    previous_tick: u64,
    /// By slot.
    paces: Vec<Pace>,
    /// Objects whose changes wait for their update rate.
    waiting: Vec<Slot>,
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

    /// For an object that is new, or whose settings may have changed.
    pub(crate) fn note_reviewed(&mut self, slot: Slot, object: &Object) {
        if slot.index() >= self.paces.len() {
            self.paces.resize(slot.index() + 1, Pace::default());
        }
        let pace = &mut self.paces[slot.index()];
        pace.turns = Turns::new(object.id, object.settings.update_rate);
        pace.activity = match (object.settings.dormant, object.is_gone) {
            (true, _) => Activity::Dormant,
            (false, true) => Activity::Gone,
            (false, false) => Activity::Awake,
        };
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
        prefetch(&self.paces[slot.index()].activity);
    }

    /// Whether an object's update rate lets it be sent now.
    #[inline]
    fn has_turn(&self, pace: Pace, clock: Clock) -> bool {
        pace.turns.has_one_since(self.previous_tick, clock)
    }

    /// [`Self::has_turn`] after [`Self::take_due`]. One that still waits had no turn.
    #[inline]
    pub(crate) fn has_had_turn(&self, slot: Slot, clock: Clock) -> bool {
        let pace = self.paces[slot.index()];
        !pace.is_waiting && self.has_turn(pace, clock)
    }

    #[inline]
    pub(crate) fn note_dirty(&mut self, slot: Slot, is_flushed: bool) -> Turn {
        let pace = &mut self.paces[slot.index()];
        let is_dormant = pace.activity == Activity::Dormant;
        if is_flushed || (pace.turns.are_unlimited() && !is_dormant) {
            self.note_examined(slot);
            return Turn::Now;
        }
        if is_dormant {
            self.unexamined.insert(slot);
            return Turn::Never;
        }
        if !std::mem::replace(&mut pace.is_waiting, true) {
            self.waiting.push(slot);
        }
        Turn::Later
    }

    /// Moves the waiting objects whose turn has come to `due`.
    pub(crate) fn take_due(&mut self, clock: Clock, due: &mut Vec<Slot>) {
        let mut waiting = std::mem::take(&mut self.waiting);
        waiting.retain(|slot| {
            let pace = self.paces[slot.index()];
            let is_pending = pace.activity == Activity::Awake;
            let is_due = is_pending && self.has_turn(pace, clock);
            if is_due {
                due.push(*slot);
            }
            self.paces[slot.index()].is_waiting = is_pending && !is_due;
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
