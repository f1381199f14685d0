//! The rate of files, which take the cuts until they are well below the game's rate.

use std::ops::Range;

use super::path::Path;

const OPENING_RATE: f64 = 64_000.0;
const MIN_RATE: f64 = 2000.0;
/// For each round trip without a queue: far from the rate that last caused one, and near it.
const FAST_GROWTH: f64 = 1.25;
const SLOW_GROWTH: f64 = 1.04;
const NEAR: Range<f64> = 0.55..1.2;
/// A cut is deep enough to drain the queue in about this long.
const DRAIN_TIME: f64 = 0.3;

pub(super) struct FileRate {
    rate: f64,
    decided_at: f64,
    congested_at_rate: f64,
    /// At the last decision, if it was too long.
    queue: Option<f64>,
    /// The budget ran out since the last decision, so more would have been used.
    was_short: bool,
    /// A file is under way.
    is_active: bool,
}

impl Default for FileRate {
    fn default() -> Self {
        Self {
            rate: OPENING_RATE,
            decided_at: 0.0,
            congested_at_rate: f64::MAX,
            queue: None,
            was_short: false,
            is_active: false,
        }
    }
}

impl FileRate {
    /// What files could give up for the game.
    pub(super) fn active_rate(&self) -> f64 {
        if self.is_active { self.rate } else { 0.0 }
    }

    pub(super) fn pause(&mut self) {
        self.is_active = false;
    }

    /// Decides once in a round trip at most. Returns the rate, or zero while packets are overdue.
    pub(super) fn revise(&mut self, path: &Path, now: f64, is_spent: bool, ceiling: f64) -> f64 {
        self.is_active = true;
        self.was_short |= is_spent && !path.is_overdue();
        if let Some(queue) = path.queue_since(self.decided_at) {
            let has_heavy_loss = path.has_heavy_loss();
            let is_congested = queue > path.tolerance() || has_heavy_loss;
            let change = match (is_congested, self.queue, std::mem::take(&mut self.was_short)) {
                (true, Some(last), _) if queue < last && !has_heavy_loss => 1.0,
                (true, last, _) => {
                    self.congested_at_rate = last.map_or(self.rate, |_| self.congested_at_rate);
                    (1.0 - queue / DRAIN_TIME).clamp(0.4, 0.8)
                }
                (false, _, false) => 1.0,
                _ if NEAR.contains(&(self.rate / self.congested_at_rate)) => SLOW_GROWTH,
                _ => FAST_GROWTH,
            };
            self.rate = (self.rate * change).max(MIN_RATE);
            self.decided_at = now;
            self.queue = is_congested.then_some(queue);
        }
        self.rate = self.rate.min(ceiling);
        if path.is_overdue() { 0.0 } else { self.rate }
    }
}
