//! Chooses the moment of the server's past that views show.
//!
//! It goes by when packets arrive, not by the clock: what matters is which states are here, and a
//! link may be slower in one direction.

use std::collections::VecDeque;
use std::time::Duration;

use crate::channel::Packet;

/// In seconds, like all times here. Arrivals older than this are forgotten, but for a few.
const WINDOW: f64 = 4.0;
const MIN_ARRIVALS: usize = 8;
const MAX_ARRIVALS: usize = 128;
/// The share of packets that an adaptive delay lets be late.
const LATE_SHARE: f64 = 0.02;
/// One to have a state ahead, and one for a lost packet.
const SPARE_SENDS: f64 = 2.0;
/// The time in which most of a change of delay is made, and the most that this warps time.
const EASING: f64 = 0.5;
const MAX_WARP: f64 = 0.1;
/// Three arrivals in a row that are out by this much replace the others, and the timeline jumps.
const MAX_EASED: f64 = 0.5;
const ARRIVALS_TO_JUMP: usize = 3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Delay {
    Fixed(Duration),
    Adaptive,
}

pub(super) struct Timeline {
    delay: Delay,
    /// When the freshest packet of each update came, and the server's time in it less that.
    arrivals: VecDeque<(f64, f64)>,
    freshest: Option<(f64, f64)>,
    /// The leads of the median arrival and of a late one.
    leads: Option<[f64; 2]>,
    /// The view's time less the client's own, and when that was last eased.
    lead: Option<(f64, f64)>,
    pub(super) newest_tick: u64,
}

impl Timeline {
    pub(super) fn new(delay: Delay) -> Self {
        Self {
            delay,
            arrivals: VecDeque::new(),
            freshest: None,
            leads: None,
            lead: None,
            newest_tick: 0,
        }
    }

    pub(super) fn note(&mut self, packet: &Packet, sent_at: f64) {
        let came = packet.arrived_at.as_secs_f64();
        if self.freshest.is_none_or(|(_, lead)| sent_at - came > lead) {
            self.freshest = Some((came, sent_at - came));
        }
        self.newest_tick = self.newest_tick.max(packet.tick);
    }

    /// After a suspension. Earlier arrivals no longer say where the server is, so the next decides.
    pub(super) fn forget_arrivals(&mut self) {
        self.arrivals.clear();
    }

    fn learn(&mut self, arrival: (f64, f64)) {
        self.arrivals.push_back(arrival);
        let is_far = |(_, lead): &&(f64, f64)| {
            self.leads.is_some_and(|[median, _]| (lead - median).abs() > MAX_EASED)
        };
        let has_jumped = self.arrivals.iter().rev().take_while(is_far).count() >= ARRIVALS_TO_JUMP;
        let recent = self.arrivals.iter().filter(|(came, _)| arrival.0 - came < WINDOW).count();
        let kept = if has_jumped { 1 } else { recent.clamp(MIN_ARRIVALS, MAX_ARRIVALS) };
        self.arrivals.drain(..self.arrivals.len().saturating_sub(kept));
        let mut leads: Vec<_> = self.arrivals.iter().map(|(_, lead)| *lead).collect();
        leads.sort_unstable_by(f64::total_cmp);
        self.leads =
            Some([0.5, LATE_SHARE].map(|share| leads[(leads.len() as f64 * share) as usize]));
    }

    /// The server's time to show at the client's `wall`.
    pub(super) fn advance(&mut self, wall: f64, send_interval: f64) -> Option<f64> {
        self.freshest.take().into_iter().for_each(|arrival| self.learn(arrival));
        let [median, late] = self.leads?;
        let target = match self.delay {
            Delay::Fixed(delay) => median - delay.as_secs_f64(),
            Delay::Adaptive => late - SPARE_SENDS * send_interval,
        };
        let near = self.lead.filter(|(lead, _)| (target - lead).abs() < MAX_EASED);
        let lead = near.map_or(target, |(lead, then)| {
            lead + ((target - lead) / EASING).clamp(-MAX_WARP, MAX_WARP) * (wall - then).min(EASING)
        });
        self.lead = Some((lead, wall));
        Some(wall + lead)
    }
}
