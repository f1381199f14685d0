//! QUIC's congestion window.
//!
//! The runtime decides the rate, and keeps queues far shorter than this allows. The window matters
//! when that is turned off, or for what QUIC resends. Neither of quinn's own controllers will do:
//! Cubic takes random loss for congestion and stalls for seconds, and BBR's window grows without end
//! for a sender that is limited by its application.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn::congestion::{Controller, ControllerFactory};
use quinn_proto::RttEstimator;

/// The longest that a peer keeps an acknowledgement back.
pub(super) const MAX_ACK_DELAY: Duration = Duration::from_millis(60);
/// A queue that is longer than this, and stays so for as long, is drained.
const MAX_QUEUE: Duration = Duration::from_millis(200);
/// A second of the default budget, which a server may send at once to a client that joins.
const INITIAL_BYTES: u64 = 256 << 10;
/// Two packets of the largest size.
const MIN_BYTES: u64 = 3000;
const MAX_BYTES: u64 = 64 << 20;
/// After a cut, the window is this share of what the path holds without a queue.
const DRAIN_SHARE: f64 = 0.75;
/// A full window doubles in a round trip without a queue. With one it grows less, down to this share.
const MIN_GROWTH: f64 = 0.125;

/// When a queue that is too long was first seen, and what has been delivered since.
#[derive(Clone, Copy)]
struct Overload {
    since: Instant,
    delivered: u64,
}

#[derive(Clone)]
pub(super) struct Window {
    bytes: u64,
    /// The round trip without a queue. A cut forgets it, in case the route has grown longer.
    base_round_trip: Option<Duration>,
    overload: Option<Overload>,
    /// Packets that were sent until then say nothing about the present window.
    cut_at: Option<Instant>,
    /// When the window last held something back. Only what was in flight then makes it grow.
    filled_at: Option<Instant>,
}

impl Window {
    pub(super) fn new() -> Self {
        Self {
            bytes: INITIAL_BYTES,
            base_round_trip: None,
            overload: None,
            cut_at: None,
            filled_at: None,
        }
    }

    fn acknowledge(&mut self, now: Instant, sent_at: Instant, bytes: u64, is_filled: bool) {
        if Some(sent_at) <= self.cut_at {
            return;
        }
        if is_filled {
            self.filled_at = Some(now);
        }
        let round_trip = now - sent_at;
        let base = self.base_round_trip.map_or(round_trip, |base| base.min(round_trip));
        self.base_round_trip = Some(base);
        let queue = round_trip - base;
        if queue <= MAX_QUEUE {
            self.overload = None;
            if Some(sent_at) <= self.filled_at {
                let growth = MIN_GROWTH.max(1.0 - 2.0 * queue.div_duration_f64(MAX_QUEUE));
                self.bytes = MAX_BYTES.min(self.bytes + (growth * bytes as f64) as u64);
            }
            return;
        }
        let overload = self.overload.get_or_insert(Overload { since: now, delivered: 0 });
        overload.delivered += bytes;
        // An outage makes packets late too, but a wide link delivers those all at once.
        if now - overload.since > MAX_QUEUE {
            let rate = overload.delivered as f64 / (now - overload.since).as_secs_f64();
            let held = rate * (base + MAX_ACK_DELAY).as_secs_f64();
            let bytes = ((DRAIN_SHARE * held) as u64).clamp(MIN_BYTES, self.bytes);
            *self = Self { bytes, cut_at: Some(now), ..Self::new() };
        }
    }
}

impl Controller for Window {
    fn on_ack(
        &mut self,
        now: Instant,
        sent: Instant,
        bytes: u64,
        app_limited: bool,
        _: &RttEstimator,
    ) {
        self.acknowledge(now, sent, bytes, !app_limited);
    }

    /// Loss is left to the runtime, which tells a full link from a noisy one.
    fn on_congestion_event(&mut self, _: Instant, _: Instant, _: bool, _: u64) {}

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        self.bytes
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn initial_window(&self) -> u64 {
        INITIAL_BYTES
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

impl ControllerFactory for Window {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const PACKET: u64 = 1000;

    /// What a second brought.
    #[derive(Clone, Copy, Debug, Default)]
    struct Second {
        delivered: u64,
        held_back: u64,
        worst_ms: u64,
    }

    /// Offers `demand` bytes a second for a minute. `link` gives the capacity and the empty round
    /// trip in each second, and its queue is endless.
    fn play(demand: u64, link: impl Fn(u64) -> (u64, u64)) -> [Second; 60] {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let (mut window, mut seconds) = (Window::new(), [Second::default(); 60]);
        let (mut queued, mut returning) = (VecDeque::new(), VecDeque::new());
        let (mut offered, mut credit, mut is_filled) = (0, 0, false);
        for ms in 0..60_000 {
            let second = &mut seconds[ms as usize / 1000];
            let (capacity, round_trip) = link(ms / 1000);
            while offered + PACKET <= demand * ms / 1000 {
                offered += PACKET;
                is_filled = (queued.len() + returning.len() + 1) as u64 * PACKET > window.bytes;
                match is_filled {
                    true => second.held_back += PACKET,
                    false => queued.push_back(ms),
                }
            }
            credit = if queued.is_empty() { 0 } else { credit + capacity };
            while credit >= 1000 * PACKET
                && let Some(sent) = queued.pop_front()
            {
                credit -= 1000 * PACKET;
                returning.push_back((ms + round_trip, sent));
            }
            while let Some((_, sent)) = returning.pop_front_if(|(due, _)| *due <= ms) {
                window.acknowledge(at(ms), at(sent), PACKET, is_filled);
                second.delivered += PACKET;
                second.worst_ms = second.worst_ms.max(ms - sent);
            }
        }
        seconds
    }

    fn total(seconds: &[Second], part: fn(&Second) -> u64) -> u64 {
        seconds.iter().map(part).sum()
    }

    #[test]
    fn twice_the_capacity_keeps_a_short_queue_and_a_full_link() {
        for (capacity, round_trip) in
            [(34_000, 100), (34_000, 10), (2_000_000, 100), (100_000, 300)]
        {
            let seconds = &play(2 * capacity, |_| (capacity, round_trip))[4..];
            let worst = seconds.iter().map(|second| second.worst_ms).max().unwrap();
            assert!(worst < 2 * round_trip + 400, "{worst} ms at {capacity} B/s");
            assert!(total(seconds, |second| second.delivered) > capacity * 56 * 9 / 10);
        }
    }

    #[test]
    fn a_clear_link_and_an_outage_hold_nothing_back() {
        let link = |second| (if (10..13).contains(&second) { 0 } else { 2_000_000 }, 100);
        assert_eq!(total(&play(68_000, link), |second| second.held_back), 0);
    }

    #[test]
    fn the_window_soon_follows_a_wider_link_or_a_longer_route() {
        let wider = |second| (if second < 20 { 20_000 } else { 5_000_000 }, 100);
        let longer = |second| (5_000_000, if second < 20 { 50 } else { 400 });
        for seconds in [play(1_000_000, wider), play(1_000_000, longer)] {
            assert_eq!(seconds[24..].iter().rposition(|second| second.held_back > 0), None);
        }
    }
}
