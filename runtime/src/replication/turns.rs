//! When an update rate lets an object be sent.

use super::Clock;
use crate::schema::AnyId;

/// One object's turns. They are fixed in advance, so that a hidden change cannot use one up.
#[derive(Clone, Copy, Default)]
// The sender reads one for each changed object, and keeps two flags in what would be its padding.
#[repr(C, packed(2))]
pub(crate) struct Turns {
    /// In updates a second, or zero for no limit.
    rate: f32,
    /// Spreads the turns of objects that have one rate.
    phase: u16,
}

impl Turns {
    pub(crate) fn new(id: AnyId, update_rate: Option<f32>) -> Self {
        Self { rate: update_rate.unwrap_or(0.0), phase: ((id.0 >> 2) % 1024) as u16 }
    }

    /// Whether every send is a turn.
    #[inline]
    pub(crate) fn are_unlimited(self) -> bool {
        self.rate == 0.0
    }

    /// Whether one has come after the tick `earlier`, if there is a send now.
    #[inline]
    pub(crate) fn has_one_since(self, earlier: u64, clock: Clock) -> bool {
        // More than one turn a tick adds nothing, and would saturate the count of turns.
        let per_tick = (f64::from(self.rate) / f64::from(clock.rate)).min(1.0);
        let turn = |tick: u64| ((tick + u64::from(self.phase)) as f64 * per_tick) as u64;
        self.are_unlimited() || turn(clock.tick) != turn(earlier)
    }
}
