//! Time as the server counts it.

use std::ops::RangeInclusive;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    pub(crate) tick: u64,
    /// Ticks a second.
    pub(crate) rate: u32,
}

impl Clock {
    /// The whole ticks that cover `duration`. A hair over a whole number, as the nearest
    /// `Duration` to three ticks can be, does not cost another.
    pub(crate) fn ticks_in(self, duration: Duration) -> u64 {
        let nanoticks = duration.as_nanos() * u128::from(self.rate);
        let ticks = nanoticks.saturating_sub(1_000_000).div_ceil(1_000_000_000);
        ticks.min(1 << 60) as u64
    }

    pub(crate) fn seconds_in(self, ticks: u64) -> f64 {
        ticks as f64 / f64::from(self.rate)
    }

    /// In ticks: an update that is older than this predicts nothing, so a server need not keep it.
    #[inline]
    pub(super) fn prediction_window(self) -> u64 {
        u64::from(self.rate).max(8)
    }
}

/// How game time passes in the server's ticks from `after + 1` on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct TimeScale {
    pub(crate) after: u64,
    /// The game time at the tick `after`.
    pub(crate) game_time: Duration,
    pub(crate) factor: f32,
    pub(crate) is_paused: bool,
}

impl TimeScale {
    pub(crate) const NORMAL: Self =
        Self { after: 0, game_time: Duration::ZERO, factor: 1.0, is_paused: false };
    pub(crate) const FACTORS: RangeInclusive<f32> = 0.01..=100.0;

    /// The seconds of game time in a second of the server's.
    pub(crate) fn speed(self) -> f64 {
        if self.is_paused { 0.0 } else { self.factor.into() }
    }

    pub(crate) fn game_time_at(self, clock: Clock) -> Duration {
        let passed = Duration::from_secs(clock.tick.saturating_sub(self.after)) / clock.rate;
        let scaled = match self.speed() {
            1.0 => passed,
            speed => {
                Duration::try_from_secs_f64(passed.as_secs_f64() * speed).unwrap_or(Duration::MAX)
            }
        };
        self.game_time.saturating_add(scaled)
    }
}
