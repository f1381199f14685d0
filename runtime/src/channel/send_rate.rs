//! A moving average of the game's bytes.

use std::time::Duration;

/// An average counts as covering this much of its second at least, so one packet is not a burst.
const MIN_COVERAGE: f32 = 0.25;

/// What has been sent in about the last second.
#[derive(Default)]
pub(super) struct SendRate {
    bytes: f32,
    /// How much of that second the channel has existed for, weighted as `bytes` are.
    coverage: f32,
}

impl SendRate {
    pub(super) fn add(&mut self, bytes: usize) {
        self.bytes += bytes as f32;
    }

    pub(super) fn advance(&mut self, dt: Duration) {
        let share = dt.as_secs_f32().min(1.0);
        self.bytes *= 1.0 - share;
        self.coverage += (1.0 - self.coverage) * share;
    }

    pub(super) fn bytes_per_second(&self) -> f32 {
        self.bytes / self.coverage.max(MIN_COVERAGE)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_rate_reads_right_within_the_first_second() {
        let mut rate = SendRate::default();
        for tick in 1..=250 {
            rate.advance(Duration::from_millis(20));
            rate.add(1000);
            let share = rate.bytes_per_second() / 50_000.0;
            assert!(share < 1.01 && (tick < 15 || share > 0.99), "{share} in tick {tick}");
        }
    }
}
