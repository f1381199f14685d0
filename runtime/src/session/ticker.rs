//! Turns the time that a game reports into fixed ticks.

use std::time::Duration;

use crate::channel::MAX_STEP;

/// Time is counted in nanoseconds times the tick rate, which is exact however long a game runs.
const TICK: i64 = 1_000_000_000;
/// A `Duration` cannot hold a thirtieth of a second, and what it holds should still be one tick.
const TOLERANCE: i64 = TICK / 1000;

#[derive(Default)]
pub(crate) struct Ticker {
    banked: i64,
}

impl Ticker {
    /// Adds `dt` and takes the ticks that are due.
    pub(crate) fn advance(&mut self, dt: Duration, tick_rate: u32) -> u64 {
        self.banked += dt.min(MAX_STEP).as_nanos() as i64 * i64::from(tick_rate);
        let due = (self.banked + TOLERANCE) / TICK;
        self.banked = (self.banked - due * TICK).max(0);
        due as u64
    }

    /// The share of a tick that has passed since the last one was due.
    pub(crate) fn fraction(&self) -> f64 {
        if self.banked < TOLERANCE { 0.0 } else { self.banked as f64 / TICK as f64 }
    }
}
