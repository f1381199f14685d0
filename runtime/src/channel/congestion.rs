//! Lowers the send rate when packets queue on their way, and raises it when they no longer do.
//!
//! Delay is the signal, because a game must not take random loss for congestion. There is no limit
//! until a queue shows. Times are in seconds, and rates in bytes a second.

use super::delay::QueueDelay;

/// A cut is deep enough to drain the queue in about this long.
const DRAIN_TIME: f64 = 0.4;
/// The share by which the limit grows in a second without a queue.
const GROWTH: f64 = 1.0;
/// After so long without one the link has changed, and the growth itself grows, by so much a second.
const CALM_TIME: f64 = 0.5;
const HASTE: f64 = 10.0;
/// A smaller change of the queue between two decisions is none.
const STEADY: f64 = 0.01;
/// With nothing acknowledged for this much over a round trip, the link is taken to be out.
const STALL: f64 = 0.3;
/// A packet that is this late shows a queue before any round trip can, and the rate falls at once
/// to this share of what arrives. Loss delays acknowledgements too, by so much for all of it.
const OVERDUE: f64 = 0.01;
const OVERDUE_SHARE: f64 = 0.5;
const LOSS_DELAY: f64 = 1.0;
const RATE_WINDOW: f64 = 0.1;
/// A link with next to no queue shows overload only as loss: over this share of so many packets.
const HEAVY_LOSS: f64 = 0.4;
const LOSS_WINDOW: u32 = 64;
/// The limit then is this many times what arrives, which holds unless chance loses 60%.
const LOSSY_HEADROOM: f64 = 2.5;

/// The time from a queue's first sign until it has drained.
struct Episode {
    /// What arrived in a second while the queue stood.
    capacity: f64,
    queue: f64,
    steady_rounds: u32,
    limit_before: Option<f64>,
}

#[derive(Default)]
pub(super) struct Congestion {
    pub(super) delay: QueueDelay,
    limit: Option<f64>,
    episode: Option<Episode>,
    decided_at: f64,
    calm: f64,
    /// Packets sent until then say how long an outage was, and nothing about the rate.
    stalled_at: Option<f64>,
    pub(super) is_stalled: bool,
    pub(super) is_overdue: bool,
    pub(super) file_rate: f64,
    delivered: f64,
    /// Two earlier moments, and `delivered` at each.
    marks: [(f64, f64); 2],
    resolved: u32,
    losses: u32,
    loss: f64,
    /// The most that acknowledgements have lately waited, at either end.
    hold: f64,
    pub(super) has_heavy_loss: bool,
}

impl Congestion {
    /// `bytes` are the game's, without those of files.
    pub(super) fn note_delivery(&mut self, sent_at: f64, bytes: usize, is_kept: bool) {
        self.delivered += if is_kept { bytes as f64 } else { 0.0 };
        if self.stalled_at < Some(sent_at) {
            self.resolved += 1;
            self.losses += u32::from(!is_kept);
            self.loss += (f64::from(u8::from(!is_kept)) - self.loss) / f64::from(LOSS_WINDOW);
        }
    }

    pub(super) fn note_round_trip(&mut self, sent_at: f64, round_trip: f64, held: f64) {
        if self.stalled_at < Some(sent_at) {
            self.delay.note(sent_at, round_trip, self.episode.is_some());
            self.hold = held.max(self.hold * 0.98);
        }
    }

    /// Starts afresh on another connection.
    pub(super) fn reset(&mut self, now: f64) {
        *self = Self { stalled_at: Some(now), ..Self::default() };
    }

    /// The rate to keep to, if that is below the ceiling. `oldest` is how long a packet has waited
    /// for its delivery status, and `silence` how long data has without any acknowledgement.
    pub(super) fn revise(
        &mut self,
        now: f64,
        dt: f64,
        [oldest, silence]: [f64; 2],
        [floor, ceiling]: [f64; 2],
    ) -> Option<f64> {
        if now - self.marks[1].0 >= RATE_WINDOW {
            self.marks = [self.marks[1], (now, self.delivered)];
        }
        let arriving =
            (self.delivered - self.marks[0].1) / (now - self.marks[0].0).max(RATE_WINDOW);
        let usual =
            self.delay.base().map_or(f64::MAX, |base| base + self.delay.tolerance() + self.hold);
        self.is_stalled = silence > usual + STALL;
        self.is_overdue = oldest > usual + OVERDUE + LOSS_DELAY * self.loss;
        if self.is_stalled {
            (self.stalled_at, self.decided_at) = (Some(now), now);
            // What looked like a queue was the start of the outage.
            self.limit = self.episode.take().map_or(self.limit, |episode| episode.limit_before);
            return Some(floor.min(ceiling));
        }
        // Files give way first.
        let is_shielded = self.file_rate > floor.max(arriving / 2.0);
        if let Some(queue) = self.delay.since(self.decided_at) {
            self.follow(queue, arriving, is_shielded, now, dt);
        }
        if self.resolved >= LOSS_WINDOW {
            self.has_heavy_loss = f64::from(self.losses) > HEAVY_LOSS * f64::from(self.resolved);
            (self.resolved, self.losses) = (0, 0);
            if self.has_heavy_loss && !is_shielded {
                self.limit = Some(self.limit.unwrap_or(ceiling).min(LOSSY_HEADROOM * arriving));
            }
        }
        self.limit = self.limit.map(|limit| limit.max(floor)).filter(|limit| *limit < ceiling);
        match self.is_overdue && !is_shielded {
            true => Some(self.limit.unwrap_or(ceiling).min(floor.max(OVERDUE_SHARE * arriving))),
            false => self.limit,
        }
    }

    fn follow(&mut self, queue: f64, arriving: f64, is_shielded: bool, now: f64, dt: f64) {
        let tolerance = self.delay.tolerance();
        match &mut self.episode {
            None if queue <= tolerance => {
                self.calm += dt;
                let growth = GROWTH + HASTE * (self.calm - CALM_TIME).max(0.0);
                self.limit = self.limit.map(|limit| limit * (1.0 + growth * dt));
            }
            None if is_shielded => {}
            Some(_) if queue <= tolerance => self.end_episode(),
            Some(episode) if queue <= episode.queue + STEADY => {
                let is_steady = queue >= episode.queue - STEADY;
                episode.steady_rounds = if is_steady { episode.steady_rounds + 1 } else { 0 };
                (episode.queue, self.decided_at) = (queue, now);
                // Sending less does not shorten it, so it is a longer route or another's queue.
                if episode.steady_rounds == 2 {
                    self.delay.rebase();
                    self.end_episode();
                }
            }
            _ => {
                let limit_before =
                    self.episode.as_ref().map_or(self.limit, |episode| episode.limit_before);
                self.limit = Some(arriving * (1.0 - queue / DRAIN_TIME).clamp(0.5, 0.8));
                self.episode =
                    Some(Episode { capacity: arriving, queue, steady_rounds: 0, limit_before });
                (self.decided_at, self.calm) = (now, 0.0);
            }
        }
    }

    fn end_episode(&mut self) {
        let capacity = self.episode.take().map_or(0.0, |episode| episode.capacity);
        self.limit = self.limit.map(|limit| limit.max(0.85 * capacity));
    }
}
