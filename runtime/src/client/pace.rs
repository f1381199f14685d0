//! Keeps a client's ticks from drifting ahead of the server's.
//!
//! A client ticks by its own time, so that input never waits for a clock. The server runs one tick
//! of moves per tick of its own, so over hours a crystal that is a little fast would look like a
//! cheat.

use std::time::Duration;

/// In seconds. The estimate of the server's time is never out by this much for long.
const TOLERATED_LEAD: f64 = 0.25;
/// More is a stall of the server's, which it does not hold against its clients.
const MAX_LEAD: f64 = 0.5;
const SLOW_RATE: f64 = 0.98;

#[derive(Default)]
pub(super) struct Pace {
    lead: f64,
}

impl Pace {
    /// The time to tick for, in an update of `dt` in which the server's time rose by `theirs`.
    pub(super) fn adjust(&mut self, dt: Duration, theirs: Duration) -> Duration {
        let dt = if self.lead > TOLERATED_LEAD { dt.mul_f64(SLOW_RATE) } else { dt };
        self.lead = (self.lead + dt.as_secs_f64() - theirs.as_secs_f64()).clamp(0.0, MAX_LEAD);
        dt
    }
}
