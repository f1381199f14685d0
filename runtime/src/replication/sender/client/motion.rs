//! What a client needs in order to draw an object between updates, and what it can do without.
//!
//! When `interpolate` fields stop changing, one more update says so, or the client would carry the
//! motion on. With a `tolerance`, the server follows the client's dead reckoning and stays silent
//! while that is good enough.

use foldhash::HashMap;

use super::{Column, HandleSet};
use crate::interest::Handle;
use crate::replication::list::{handles_in, locate};
use crate::replication::{Clock, Timing};
use crate::schema::{MAX_EXTRAPOLATION, Point, distance_squared, moved};

/// The next update must be there before the client gives up extrapolating.
const MAX_SILENCE: f64 = MAX_EXTRAPOLATION * 0.8;

/// Enough for an object whose update rate is a third of the send rate.
const RECENT_SENDS: usize = 3;

/// The line along which a client takes an object to be moving.
#[derive(Clone, Copy)]
struct Reckoning {
    tick: u64,
    location: Point,
    velocity: Option<Point>,
}

#[derive(Default)]
pub(crate) struct Motion {
    /// Those whose type has `interpolate` fields.
    smoothed: HandleSet,
    /// The client has not been told that these rest.
    moving: HandleSet,
    /// Those that have moved in this send.
    moved: HandleSet,
    /// Those that moved in each of the sends before, newest first, with its tick. Most movers are
    /// always in one of these, and never touch `moved_in`.
    recent: [(u64, HandleSet); RECENT_SENDS],
    /// When the others last moved, or zero.
    moved_in: Column<u64>,
    reckonings: HashMap<Handle, Reckoning>,
    /// Those with changes that were left to the client's reckoning.
    reckoned: HandleSet,
}

impl Motion {
    pub(crate) fn open(&mut self, handle: Handle, is_smoothed: bool) {
        self.smoothed.set(handle, is_smoothed);
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        if self.smoothed.remove(handle) {
            let recent = self.recent.iter_mut().map(|(_, moved)| moved);
            for set in recent.chain([&mut self.moving, &mut self.reckoned, &mut self.moved]) {
                set.remove(handle);
            }
            self.moved_in.reset(handle);
            self.reckonings.remove(&handle);
        }
    }

    pub(crate) fn prefetch(&self) {
        self.moving.prefetch();
        self.moved.prefetch();
    }

    /// Prefetches for [`Self::timing`] and [`Self::end_send`].
    pub(crate) fn prefetch_all(&self) {
        self.prefetch();
        self.smoothed.prefetch();
        self.recent.iter().for_each(|(_, moved)| moved.prefetch());
    }

    #[inline]
    pub(crate) fn end_send(&mut self, tick: u64) {
        if self.smoothed.is_empty() {
            return;
        }
        let [later @ .., (earliest, oldest)] = &mut self.recent;
        for (block, mask) in oldest.blocks() {
            let again =
                later.iter().fold(self.moved.block(block), |all, (_, set)| all | set.block(block));
            for handle in handles_in(block, mask & !again) {
                self.moved_in.set(handle, *earliest);
            }
        }
        oldest.clear();
        std::mem::swap(oldest, &mut self.moved);
        *earliest = tick;
        self.recent.rotate_right(1);
    }

    /// These have moved in this send, and will again if they go on.
    #[inline]
    pub(crate) fn note_moved(&mut self, block: usize, mask: u64, may_go_on: bool) {
        self.moved.insert_block(block, mask);
        if may_go_on {
            self.moving.insert_block(block, mask);
        } else {
            self.moving.remove_block(block, mask);
        }
    }

    #[inline]
    fn last_move(&self, handle: Handle, now: u64) -> u64 {
        if self.moved.contains(handle) {
            return now;
        }
        let recent = self.recent.iter().find(|(_, moved)| moved.contains(handle));
        recent.map_or_else(|| self.moved_in.get(handle), |(tick, _)| *tick)
    }

    /// The handles of a block whose timing is [`Timing::MOVING`].
    #[inline]
    pub(crate) fn plainly_moving(&self, block: usize) -> u64 {
        !self.smoothed.block(block) | self.moved.block(block) & self.moving.block(block)
    }

    #[inline]
    pub(crate) fn timing(&self, handle: Handle, clock: Clock) -> Timing {
        // No timing is sent for the others, so they may share an encoding.
        if !self.smoothed.contains(handle) {
            return Timing::MOVING;
        }
        let moved_in = self.last_move(handle, clock.tick);
        if moved_in == 0 {
            return Timing::RESTING;
        }
        let age = Some(clock.tick - moved_in).filter(|age| *age <= clock.rate.into());
        Timing { age: age.unwrap_or_default() as u16, is_resting: !self.moving.contains(handle) }
    }

    /// Gives `note` the movers that `had_turn` in this send and did not move, block by block.
    #[inline]
    pub(crate) fn take_stopped(
        &mut self,
        had_turn: impl Fn(Handle) -> bool,
        mut note: impl FnMut(usize, u64),
    ) {
        for block in 0..self.moving.count_blocks() {
            let still = handles_in(block, self.moving.block(block) & !self.moved.block(block));
            let stopped = still
                .filter(|handle| had_turn(*handle))
                .fold(0, |all, handle| all | locate(handle).1);
            note(block, self.moving.remove_block(block, stopped));
        }
    }

    pub(crate) fn is_any_moving(&self) -> bool {
        !self.moving.is_empty()
    }

    pub(crate) fn is_reckoning(&self, handle: Handle) -> bool {
        self.reckonings.contains_key(&handle)
    }

    pub(crate) fn reckoned(&self) -> &HandleSet {
        &self.reckoned
    }

    /// Leaves a change of place to the client if its reckoning is within `tolerance` of `location`.
    pub(crate) fn try_to_reckon(
        &mut self,
        handle: Handle,
        location: Point,
        tolerance: f64,
        clock: Clock,
    ) -> bool {
        let reckoning = self.reckonings.get(&handle).filter(|_| self.moving.contains(handle));
        let Some(&Reckoning { tick, location: start, velocity: Some(velocity) }) = reckoning else {
            return false;
        };
        let seconds = clock.seconds_in(clock.tick - tick);
        let error = distance_squared(moved(start, velocity, seconds), location).sqrt();
        let is_within = seconds < MAX_SILENCE && error <= tolerance;
        if is_within {
            self.reckoned.insert(handle);
        }
        is_within
    }

    /// Notes what the client will make of an update with this location and velocity.
    pub(crate) fn start_reckoning(
        &mut self,
        handle: Handle,
        motion: Option<(Point, Option<Point>)>,
        clock: Clock,
    ) {
        let last = self.reckonings.remove(&handle);
        let Some((location, velocity)) = motion.filter(|_| self.moving.contains(handle)) else {
            return;
        };
        let tick = self.last_move(handle, clock.tick);
        let slope = last.and_then(|last| match clock.seconds_in(tick - last.tick) {
            0.0 => last.velocity,
            seconds => Some([0, 1, 2].map(|axis| (location[axis] - last.location[axis]) / seconds)),
        });
        self.reckonings.insert(handle, Reckoning { tick, location, velocity: velocity.or(slope) });
    }

    #[inline]
    pub(crate) fn note_sent(&mut self, block: usize, mask: u64) {
        self.reckoned.remove_block(block, mask);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timing_says_when_an_object_last_moved_and_that_it_has_stopped() {
        let mut motion = Motion::default();
        motion.open(0, true);
        let timings = [10, 12, 14, 16, 18, 20, 22, 50].map(|tick| {
            if tick <= 12 {
                motion.note_moved(0, 1, true);
            }
            let mut stopped = 0;
            motion.take_stopped(|_| tick >= 16, |_, mask| stopped |= mask);
            let Timing { age, is_resting } = motion.timing(0, Clock { tick, rate: 30 });
            motion.end_send(tick);
            (age, is_resting, stopped)
        });
        let expected = [
            (0, false, 0),
            (0, false, 0),
            (2, false, 0),
            (4, true, 1),
            (6, true, 0),
            (8, true, 0),
            (10, true, 0),
            (0, true, 0),
        ];
        assert_eq!(timings, expected);
    }
}
