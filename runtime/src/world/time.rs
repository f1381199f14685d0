//! A world's tick counter, its reading of the server's time, and the game time that follows from that.

use std::collections::VecDeque;
use std::time::Duration;

use crate::bounded::keep_newest;
use crate::replication::{Clock, TimeScale};

/// Enough for a scale that changes in every tick, as far back as a rollback or a view goes.
const MAX_SCALES: usize = 128;

pub(crate) struct Time {
    clock: Clock,
    /// The server's time, or a client's estimate of it.
    now: Duration,
    /// The last changes, oldest first.
    scales: VecDeque<TimeScale>,
    /// That of the tick that is running, or that ran last.
    running: TimeScale,
    /// The ticks' worth of game time that has passed on this machine, by which timers go.
    game_ticks: u64,
    game_fraction: f64,
}

impl Time {
    pub(super) fn new(tick: u64, rate: u32) -> Self {
        Self {
            clock: Clock { tick, rate },
            now: Duration::from_secs(tick) / rate,
            scales: VecDeque::new(),
            running: TimeScale::NORMAL,
            game_ticks: 0,
            game_fraction: 0.0,
        }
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
        self.running = self.scale();
        let passed = self.game_fraction + self.running.speed();
        (self.game_ticks, self.game_fraction) = (self.game_ticks + passed as u64, passed.fract());
    }

    /// On a server: begins a tick in which no game time passes, and returns the scale that says so.
    pub(super) fn begin_idle_tick(&mut self) -> TimeScale {
        let (scale, clock) = (self.scale(), self.clock);
        self.clock.tick += 1;
        TimeScale { after: self.clock.tick, game_time: scale.game_time_at(clock), ..scale }
    }

    /// On a client: has `tick`, which stands for `server_tick`, be the one that is running.
    pub(super) fn revisit(&mut self, tick: u64, server_tick: u64) {
        (self.clock.tick, self.running) = (tick, self.scale_in(server_tick));
    }

    /// The newest.
    pub(crate) fn scale(&self) -> TimeScale {
        self.scales.back().copied().unwrap_or(TimeScale::NORMAL)
    }

    /// That of one of the server's ticks.
    #[inline]
    pub(crate) fn scale_in(&self, tick: u64) -> TimeScale {
        self.scales.iter().rfind(|scale| scale.after < tick).copied().unwrap_or(TimeScale::NORMAL)
    }

    pub(crate) fn set_scale(&mut self, scale: TimeScale) {
        while self.scales.pop_back_if(|old| old.after >= scale.after).is_some() {}
        keep_newest(&mut self.scales, scale, MAX_SCALES);
    }

    /// On a server that has yet to tick: goes on from a save.
    pub(super) fn resume(&mut self, scale: TimeScale, game_fraction: f64) {
        let is_normal =
            scale.speed() == 1.0 && scale.game_time == TimeScale::NORMAL.game_time_at(self.clock);
        if !is_normal {
            self.set_scale(scale);
        }
        (self.running, self.game_fraction) = (scale, game_fraction);
    }

    pub(super) fn game_fraction(&self) -> f64 {
        self.game_fraction
    }

    /// Whether the game stands still in this tick.
    #[inline]
    pub(crate) fn is_standing(&self) -> bool {
        self.running.is_paused
    }

    #[inline]
    pub(crate) fn dt(&self) -> f32 {
        self.running.factor / self.clock.rate as f32
    }

    pub(crate) fn game_time(&self) -> Duration {
        // The start of a tick is rounded down to a nanosecond.
        let nanoticks = (self.now.as_nanos() + 1) * u128::from(self.clock.rate);
        let tick = u64::try_from(nanoticks / 1_000_000_000).unwrap_or(u64::MAX);
        self.scale_in(tick.saturating_add(1)).game_time_at(Clock { tick, ..self.clock })
    }

    pub(super) fn game_ticks(&self) -> u64 {
        self.game_ticks
    }

    /// What [`Self::game_ticks`] will be once the game time of `ticks` has surely passed.
    pub(super) fn game_ticks_after(&self, ticks: u64) -> u64 {
        self.game_ticks + ticks + u64::from(self.game_fraction > 0.0)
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
        let phase = self.since(self.clock.tick).mul_f64(self.running.speed());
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
