//! Notices a game that pauses by giving `update` no time.
//!
//! State goes out only in a new tick, so such a server needs ticks that no time has paid for. A loop that
//! polls with no time between its ticks must not get those, or its clock would run fast.

use std::time::Duration;

/// Time stands still after this many updates without any, and this many times the last such run.
const MIN_UPDATES: u64 = 16;
const RUN_RATIO: u64 = 4;

#[derive(Default)]
pub(super) struct Standstill {
    /// The updates in a row that have had no time, and how many those were before the last that had.
    run: u64,
    last_run: Option<u64>,
}

impl Standstill {
    /// Counts an update, and says whether time is standing still.
    pub(super) fn note(&mut self, dt: Duration) -> bool {
        if !dt.is_zero() {
            self.last_run = Some(std::mem::take(&mut self.run));
            return false;
        }
        self.run += 1;
        self.last_run.is_some_and(|last| self.run > MIN_UPDATES + RUN_RATIO * last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of each run's updates are at a standstill.
    fn standing<const N: usize>(runs: [usize; N]) -> [usize; N] {
        let mut standstill = Standstill::default();
        runs.map(|run| {
            let count = (0..run).filter(|_| standstill.note(Duration::ZERO)).count();
            standstill.note(Duration::from_millis(30));
            count
        })
    }

    #[test]
    fn each_pause_is_noticed_and_polling_is_not() {
        assert_eq!(standing([0, 100, 0, 20]), [0, 84, 0, 4]);
        assert_eq!(standing([300, 900, 400, 1000]), [0; 4]);
    }
}
