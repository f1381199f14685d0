//! Shares a short budget by priority.
//!
//! This is stride scheduling. There is a virtual time, an object's next turn comes `1 / priority` after
//! its last, and the earliest turns go first. That equals a priority that grows with the wait, with
//! the remainder carried over.

use std::time::Duration;

use super::Column;
use crate::interest::Handle;
use crate::replication::Clock;

/// How long an object with nothing to send may save up its turns.
const SAVING_TIME: Duration = Duration::from_millis(250);
/// Urgent updates get this many bits for each one of the others'.
const URGENT_SHARE: usize = 3;
/// No update costs less, which bounds how many need to be sorted.
pub(crate) const MIN_COST_BITS: usize = 4;

/// An update that waits for the budget.
pub(crate) struct Contender {
    pub(crate) handle: Handle,
    pub(crate) priority: f64,
    /// Those that have one go first, the lowest first, within their share.
    pub(crate) urgency: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Scheduler {
    now: f64,
    /// Where the virtual time stood at the last two checks, and the tick of the later one.
    marks: [f64; 2],
    marked_in: u64,
    /// The virtual time of each handle's last turn.
    passes: Column<f64>,
    /// The bits by which urgent updates are ahead of their share.
    urgent_lead: usize,
    /// The tick of the last choice.
    chosen_in: u64,
}

impl Scheduler {
    pub(crate) fn open(&mut self, handle: Handle) {
        if self.now > 0.0 { self.passes.set(handle, self.now) } else { self.passes.reset(handle) }
    }

    /// Starts afresh if the budget has not been short since `tick`, which frees the table of turns.
    pub(crate) fn forget_before(&mut self, tick: u64) {
        if self.chosen_in < tick {
            *self = Self::default();
        }
    }

    /// The earliest virtual time that an object's last turn counts as, so that an idle object cannot
    /// save up turns. It trails `now` by at least `SAVING_TIME`, because `now` jumps when many objects
    /// have the same turn, and the objects that it jumps over must not lose theirs.
    fn earliest_pass(&mut self, clock: Clock) -> f64 {
        if self.now > self.marks[1] && clock.tick - self.marked_in >= clock.ticks_in(SAVING_TIME) {
            (self.marks, self.marked_in) = ([self.marks[1], self.now], clock.tick);
        }
        self.marks[0]
    }

    /// Gives contenders to `take`, which returns the bits that each costs, until the allowance is
    /// spent. The last may overdraw it.
    pub(crate) fn choose(
        &mut self,
        contenders: impl Iterator<Item = Contender>,
        allowance_bits: usize,
        clock: Clock,
        mut take: impl FnMut(Handle) -> usize,
    ) {
        self.chosen_in = clock.tick;
        if allowance_bits == 0 {
            return;
        }
        let (mut waiting, mut urgent) = (Vec::new(), Vec::new());
        for Contender { handle, priority, urgency } in contenders {
            waiting.push((self.passes.get(handle) + 1.0 / priority, handle));
            if let Some(urgency) = urgency {
                urgent.push((urgency, handle));
            }
        }
        let by_turn =
            |a: &(f64, Handle), b: &(f64, Handle)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let most = allowance_bits / MIN_COST_BITS + 1;
        if waiting.len() > most {
            waiting.select_nth_unstable_by(most, by_turn);
            waiting.truncate(most);
        }
        waiting.sort_unstable_by(by_turn);
        urgent.sort_unstable();

        let (mut total, mut taken) = (0, Vec::new());
        let urgent_bits = allowance_bits / (URGENT_SHARE + 1) * URGENT_SHARE;
        for (_, handle) in urgent {
            if total >= allowance_bits || self.urgent_lead >= urgent_bits {
                break;
            }
            let cost = take(handle);
            total += cost;
            self.urgent_lead += cost;
            taken.push(handle);
        }
        taken.sort_unstable();
        let earliest = self.earliest_pass(clock);
        for (turn, handle) in waiting {
            if total >= allowance_bits {
                break;
            }
            if taken.binary_search(&handle).is_err() {
                let cost = take(handle);
                total += cost;
                self.urgent_lead = self.urgent_lead.saturating_sub(cost * URGENT_SHARE);
                self.now = self.now.max(turn);
                self.passes.set(handle, turn.max(earliest));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often each is chosen in 700 sends that have room for one.
    fn turns<const N: usize>(contenders: [(f64, Option<u64>); N]) -> [u32; N] {
        let (mut scheduler, mut turns) = (Scheduler::default(), [0; N]);
        for tick in 1..=700 {
            let contenders = (0..).zip(contenders);
            let contenders = contenders.map(|(handle, (priority, urgency))| Contender {
                handle,
                priority,
                urgency,
            });
            scheduler.choose(contenders, 100, Clock { tick, rate: 30 }, |handle| {
                turns[handle as usize] += 1;
                100
            });
        }
        turns
    }

    #[test]
    fn turns_are_in_proportion_to_priority() {
        assert_eq!(turns([(1.0, None), (2.0, None), (4.0, None)]), [100, 200, 400]);
    }

    #[test]
    fn what_is_always_urgent_starves_nothing() {
        let [urgent, other] = turns([(1.0, Some(1)), (1.0, None)]);
        assert!(urgent > 2 * other && other > 100, "{urgent} {other}");
    }
}
