//! When an update rate lets an object be sent.

use super::{Clock, MAX_TICK};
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

    /// The number of the last one up to `tick`.
    #[inline]
    fn number(self, tick: u64, tick_rate: u32) -> u64 {
        ((tick + u64::from(self.phase)) as f64 * self.per_tick(tick_rate)) as u64
    }

    /// More than one turn a tick adds nothing, and would saturate the count of turns.
    #[inline]
    fn per_tick(self, tick_rate: u32) -> f64 {
        (f64::from(self.rate) / f64::from(tick_rate)).min(1.0)
    }

    /// The first tick after that of `clock` in which a send would be a turn.
    pub(crate) fn next(self, Clock { tick, rate }: Clock) -> u64 {
        if self.are_unlimited() {
            return tick + 1;
        }
        let number = self.number(tick, rate);
        let about = ((number + 1) as f64 / self.per_tick(rate)) as u64;
        let about = about.saturating_sub(self.phase.into()).min(MAX_TICK).max(tick + 1);
        about + u64::from(self.number(about, rate) == number)
    }

    /// Whether one has come after the tick `earlier`, if there is a send now.
    #[inline]
    pub(crate) fn has_one_since(self, earlier: u64, clock: Clock) -> bool {
        self.are_unlimited()
            || self.number(clock.tick, clock.rate) != self.number(earlier, clock.rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_turn_is_the_first_tick_that_has_one() {
        for rate in [None, Some(0.3), Some(7.0), Some(8.0), Some(20.0), Some(1000.0)] {
            let turns = Turns::new(AnyId::from_bits(52), rate);
            for start in (0..300).chain(1 << 40..(1 << 40) + 300) {
                let has_one =
                    |tick: &u64| turns.has_one_since(start, Clock { tick: *tick, rate: 60 });
                assert_eq!(
                    (start + 1..).find(has_one),
                    Some(turns.next(Clock { tick: start, rate: 60 }))
                );
            }
        }
    }
}
