//! Time as the server counts it.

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
