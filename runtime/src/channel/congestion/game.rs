//! The game's rate, which has no limit until a queue shows.
//!
//! Two rules lower it. A queue that stands sets a limit just below what the link delivers, which
//! grows again once the queue is gone. Overdue packets throttle it only while they are overdue.
//!
//! Both wait if the link has drained an earlier backlog faster than the game sends. Late packets
//! then most likely mean another stall, perhaps only of the acknowledgements, and a cut would make
//! the state older.

use super::episode::{Episode, Verdict};
use super::path::Path;
use super::{Demand, InFlight};

/// A cut is deep enough to drain the queue in about this long, within these shares of capacity.
const DRAIN_TIME: f64 = 0.4;
const DEEPEST_CUT: f64 = 0.25;
const LIGHTEST_CUT: f64 = 0.8;
/// The share of capacity at which to go on once the queue has drained, or the link has widened.
const RESUME_SHARE: f64 = 0.85;
/// A steady queue is taken for a longer route only if it stays at this share of the game's sending.
const PROBE_SHARE: f64 = 0.5;
/// Within this many times the floor, a further cut would show little.
const NEAR_FLOOR: f64 = 2.0;
/// The share by which the limit grows in a second without a queue.
const GROWTH: f64 = 1.0;
/// After so long without one the link has changed, and the growth itself grows, by so much a second.
const CALM_TIME: f64 = 0.5;
const HASTE: f64 = 10.0;
/// The times above suit acknowledgements up to this far apart, and stretch with slower ones.
const PROMPT_ACK_SPAN: f64 = 1.0 / 15.0;
/// Under heavy loss the limit is this many times what arrives, which holds unless chance loses 60%.
const LOSSY_HEADROOM: f64 = 2.5;
/// While packets are overdue, the rate is this share of what arrives.
const OVERDUE_SHARE: f64 = 0.5;

/// A link that has drained a backlog at this many times the game's rate has spare capacity.
const SPARE: f64 = 1.25;
/// The stall window is what that spare capacity would work off in this long.
const CATCH_UP_TIME: f64 = 2.0;
/// It is this much of the game's sending at most, because the link may come back slower.
const MAX_STALL_WINDOW: f64 = 3.0;
/// The end of the window is filled at a share of the rate, to outlast a longer stall. The floor
/// would make state many times older if only the acknowledgements have stalled.
const TAIL: f64 = 1.0 / 6.0;
const TAIL_RATE: f64 = 0.25;
/// A link that falls silent without a stall window gets a tail alone, for so long. Its rate has a
/// bound of its own, because the game may have been in the burst of a join.
const FIRST_TAIL_TIME: f64 = 0.85;
const MAX_FIRST_TAIL_RATE: f64 = 12_000.0;
/// How long a queue must stand for a cut, while the stall window has room.
const PATIENCE: f64 = 0.3;
/// How long the backlog of a stall must stand for a cut. Two samples or more give its rate.
const MIN_STANDING_TIME: f64 = 0.06;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Unlimited,
    /// From a cut until its queue has drained.
    Draining,
    /// The limit is on its way back to the ceiling.
    Growing,
}

#[derive(Default)]
pub(super) struct GameRate {
    limit: Option<f64>,
    episode: Option<Episode>,
    /// Only packets sent after this show the effect of the last decision.
    decided_at: f64,
    /// How long the limit has been growing.
    calm: f64,
    /// What the game sent in a second when no packet was overdue.
    send_rate: f64,
    /// The same over the last round trip alone. A second's average is wrong just after a join.
    latest_send_rate: f64,
}

impl GameRate {
    pub(super) fn phase(&self) -> Phase {
        match (&self.episode, self.limit) {
            (Some(_), _) => Phase::Draining,
            (None, Some(_)) => Phase::Growing,
            (None, None) => Phase::Unlimited,
        }
    }

    /// Returns the rate to keep to, if any. `is_shielded` says that files will take the cut.
    pub(super) fn revise(
        &mut self,
        path: &mut Path,
        now: f64,
        dt: f64,
        flight: InFlight,
        Demand { send_rate, floor, ceiling }: Demand,
        is_shielded: bool,
    ) -> Option<f64> {
        if !path.is_overdue() {
            self.send_rate = send_rate;
            self.latest_send_rate = flight.rate();
        }
        let window = self.stall_window(path);
        let has_room = (flight.bytes as f64) < (1.0 - TAIL) * window;

        if path.is_stalled() {
            self.decided_at = now;
        } else {
            self.follow_widening(path);
            let is_near_floor = send_rate <= NEAR_FLOOR * floor;
            self.follow_queue(path, now, dt, is_near_floor, has_room, is_shielded);
        }
        if path.take_heavy_loss() && !is_shielded {
            let lossy_limit = LOSSY_HEADROOM * path.delivery_rate();
            self.limit = Some(self.limit.unwrap_or(ceiling).min(lossy_limit));
        }
        self.limit = self.limit.map(|limit| limit.max(floor)).filter(|limit| *limit < ceiling);

        if !path.is_overdue() || has_room || is_shielded && !path.is_stalled() {
            return self.limit;
        }
        let is_in_first_tail = self.limit.is_none()
            && path.has_fallen_silent(flight)
            && flight.silence < FIRST_TAIL_TIME;
        let throttle = if (flight.bytes as f64) < window {
            TAIL_RATE * self.send_rate
        } else if is_in_first_tail {
            (TAIL_RATE * self.latest_send_rate).min(MAX_FIRST_TAIL_RATE)
        } else if path.is_stalled() {
            floor
        } else {
            OVERDUE_SHARE * path.delivery_rate_at(now)
        };
        Some(self.limit.unwrap_or(ceiling).min(throttle.max(floor)))
    }

    /// How many bytes may be in flight before late packets are taken for congestion.
    fn stall_window(&self, path: &Path) -> f64 {
        let capacity = path.backlog().drain_rate().min(self.limit.unwrap_or(f64::MAX));
        if capacity <= SPARE * self.send_rate {
            return 0.0;
        }
        (CATCH_UP_TIME * (capacity - self.send_rate)).min(MAX_STALL_WINDOW * self.send_rate)
    }

    /// Undoes a cut as soon as the link delivers faster, without waiting for the queue to drain.
    fn follow_widening(&mut self, path: &Path) {
        if let Some(episode) = &mut self.episode
            && episode.widen_to(path.peak_delivery_rate())
        {
            self.limit = self.limit.map(|limit| limit.max(RESUME_SHARE * episode.capacity()));
        }
    }

    fn follow_queue(
        &mut self,
        path: &mut Path,
        now: f64,
        dt: f64,
        is_near_floor: bool,
        has_room: bool,
        is_shielded: bool,
    ) {
        let Some(queue) = path.queue_since(self.decided_at) else {
            // What was sent into a stall is the first to show that the link has come back slow.
            let time = if has_room { PATIENCE } else { MIN_STANDING_TIME };
            if let Some(queue) = path.backlog().standing_for(time)
                && self.episode.is_none()
                && !is_shielded
            {
                self.cut(path, queue, now);
            }
            return;
        };
        let is_clear = queue <= path.tolerance();
        let may_cut = !has_room || path.backlog().standing_for(PATIENCE).is_some();
        let Some(episode) = &mut self.episode else {
            if is_clear {
                self.grow(dt / stretch(path));
            } else if !is_shielded && may_cut {
                self.cut(path, queue, now);
            }
            return;
        };
        if is_clear {
            return self.end_episode();
        }
        if episode.has_grown_to(queue) && !may_cut {
            return;
        }
        self.decided_at = now;
        match episode.note_round(queue, path.noise(), is_near_floor) {
            Verdict::Wait => {}
            Verdict::Cut => self.cut(path, queue, now),
            Verdict::Probe => {
                self.limit = self.limit.map(|limit| limit.min(PROBE_SHARE * self.send_rate));
            }
            Verdict::Rebase => {
                path.rebase();
                self.end_episode();
            }
        }
    }

    fn cut(&mut self, path: &Path, queue: f64, now: f64) {
        let capacity = path.delivery_rate();
        let share = 1.0 - queue / (DRAIN_TIME * stretch(path));
        self.limit = Some(capacity * share.clamp(DEEPEST_CUT, LIGHTEST_CUT));
        self.episode = Some(Episode::new(capacity, queue, self.episode.take()));
        self.decided_at = now;
        self.calm = 0.0;
    }

    fn grow(&mut self, dt: f64) {
        self.calm += dt;
        let growth = GROWTH + HASTE * (self.calm - CALM_TIME).max(0.0);
        self.limit = self.limit.map(|limit| limit * (1.0 + growth * dt));
    }

    fn end_episode(&mut self) {
        let capacity = self.episode.take().map_or(0.0, |episode| episode.capacity());
        self.limit = self.limit.map(|limit| limit.max(RESUME_SHARE * capacity));
    }
}

/// How many times slower to act for a peer that acknowledges seldom, or the rate would overshoot
/// far before the effect showed.
fn stretch(path: &Path) -> f64 {
    (path.ack_span() / PROMPT_ACK_SPAN).max(1.0)
}
