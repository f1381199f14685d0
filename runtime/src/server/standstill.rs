//! Notices a game that pauses by giving `update` no time.
//!
//! State goes out only in a new tick, so such a server needs ticks that no time has paid for. A loop that
//! polls with no time between its ticks must not get those, or its clock would run fast.

use std::time::Duration;

/// Time stands still after this many updates without any, and this many times the longest recent such run.
const MIN_UPDATES: u64 = 16;
const RUN_RATIO: u64 = 4;
/// A run is recent for between one and two times this much of the time that the server is given.
const MEMORY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Standstill {
    /// The updates in a row that have had no time.
    run: u64,
    /// The longest run of this period and of the last. There is none before time has first been given.
    longest: [Option<u64>; 2],
    period: Duration,
}

impl Standstill {
    /// Counts an update, and says whether time is standing still.
    pub(super) fn note(&mut self, dt: Duration) -> bool {
        if dt.is_zero() {
            self.run += 1;
            let longest = self.longest[0].max(self.longest[1]);
            return longest.is_some_and(|longest| self.run > MIN_UPDATES + RUN_RATIO * longest);
        }
        self.longest[0] = self.longest[0].max(Some(std::mem::take(&mut self.run)));
        self.period = self.period.saturating_add(dt);
        if self.period >= MEMORY {
            (self.longest, self.period) = ([None, self.longest[0]], Duration::ZERO);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of each run's updates are at a standstill, with so many ticks after each run.
    fn standing<const N: usize>(runs: [usize; N], ticks: usize) -> [usize; N] {
        let mut standstill = Standstill::default();
        runs.map(|run| {
            let count = (0..run).filter(|_| standstill.note(Duration::ZERO)).count();
            (0..ticks).for_each(|_| _ = standstill.note(Duration::from_millis(30)));
            count
        })
    }

    #[test]
    fn each_pause_is_noticed() {
        assert_eq!(standing([0, 100, 20], 70), [0, 84, 4]);
    }

    #[test]
    fn polling_is_no_pause_even_if_a_late_tick_leaves_no_time_for_it() {
        assert_eq!(standing([300, 900, 0, 0, 400, 1000], 1), [0; 6]);
    }
}
