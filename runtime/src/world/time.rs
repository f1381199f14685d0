//! A world's tick counter and its reading of the server's time.

use std::time::Duration;

use crate::replication::Clock;

pub(crate) struct Time {
    clock: Clock,
    /// The server's time, or a client's estimate of it.
    now: Duration,
}

impl Time {
    pub(super) fn new(tick: u64, rate: u32) -> Self {
        Self { clock: Clock { tick, rate }, now: Duration::from_secs(tick) / rate }
    }

    #[inline]
    pub(super) fn clock(&self) -> Clock {
        self.clock
    }

    /// The number of ticks that this machine has begun.
    #[inline]
    pub(super) fn tick(&self) -> u64 {
        self.clock.tick
    }

    pub(crate) fn now(&self) -> Duration {
        self.now
    }

    pub(crate) fn set_tick(&mut self, tick: u64) {
        self.clock.tick = tick;
    }

    pub(crate) fn begin_tick(&mut self) {
        self.clock.tick += 1;
    }

    pub(super) fn set_rate(&mut self, rate: u32) {
        self.clock.rate = rate;
    }

    /// On a server: sets the time to `phase` after the start of the present tick.
    pub(crate) fn set_phase(&mut self, phase: Duration) {
        self.now = self.start_of(self.clock.tick) + phase;
    }

    /// On a client: takes a new estimate of the server's time, and returns how far that has moved on.
    pub(crate) fn follow(&mut self, estimate: Duration) -> Duration {
        estimate.saturating_sub(std::mem::replace(&mut self.now, estimate))
    }

    fn start_of(&self, tick: u64) -> Duration {
        Duration::from_secs(tick) / self.clock.rate
    }

    /// The time since one of the server's ticks.
    pub(super) fn since(&self, tick: u64) -> Duration {
        self.now.saturating_sub(self.start_of(tick))
    }

    /// On a server: the ticks until `delay` has passed. Its time goes on between ticks, and no timer
    /// may be early by that time.
    pub(super) fn ticks_until(&self, delay: Duration) -> u64 {
        let phase = self.since(self.clock.tick);
        if phase.is_zero() {
            return self.clock.ticks_in(delay);
        }
        let nanoticks = (delay.as_nanos() + phase.as_nanos()) * u128::from(self.clock.rate);
        nanoticks.div_ceil(1_000_000_000).try_into().unwrap_or(u64::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delay_that_starts_between_two_ticks_counts_from_then() {
        let (mut time, ms) = (Time::new(7, 10), Duration::from_millis);
        assert_eq!([200, 201].map(|delay| time.ticks_until(ms(delay))), [2, 3]);
        time.set_phase(ms(60));
        assert_eq!(time.now(), ms(760));
        assert_eq!([140, 141].map(|delay| time.ticks_until(ms(delay))), [2, 3]);
    }
}
