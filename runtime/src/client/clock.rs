//! Estimates the server's time.
//!
//! No packet arrives before it was sent. So each exchange gives a floor and a ceiling for the
//! server's lead over this client's own time, and a delay can only loosen them: outliers need no
//! filter. The estimate is the line that keeps the most room to the tightest of both, and its
//! slope is the drift.

use std::collections::VecDeque;
use std::time::Duration;

use crate::channel::{Channel, Exchange, LinkStats, Packet};
use crate::prediction::LinkTimes;

const MAX_SAMPLES: usize = 48;
/// Far more than any real clock's.
const MAX_DRIFT: f64 = 0.02;

/// A slope must gain this much room for each second that it moves the far end of the line.
const DRIFT_PENALTY: f64 = 0.4;
/// The rounding of the times in a stamp.
const MIN_GAIN: f64 = 0.0002;
/// An estimate is given up if it has a packet arrive this long before it was sent.
const MAX_EARLINESS: f64 = 0.05;
/// It is also given up if an exchange differs from it by this much more than delays can explain.
const MAX_SURPRISE: f64 = 0.01;
/// The share by which the reported time may run fast or slow in order to meet the estimate.
const SLEW: f64 = 0.1;
/// From this error on, the reported time jumps forward or all but stands still.
const MAX_SLEWED_ERROR: f64 = 0.1;
/// The reported time stops this far past the newest tick that has arrived. A stalled or paused
/// server loses time, and a clock that cannot go back needs as long to shed a lead as the lead is.
/// It is the default timeout, so that the clock runs on through any outage that a connection survives.
const MAX_EXTRAPOLATION: f64 = 10.0;

/// All in seconds.
#[derive(Clone, Copy)]
struct Sample {
    at: f64,
    floor: f64,
    ceiling: f64,
}

#[derive(Clone, Copy)]
struct Line {
    at: f64,
    lead: f64,
    drift: f64,
}

impl Line {
    fn lead_at(&self, time: f64) -> f64 {
        self.lead + self.drift * (time - self.at)
    }
}

#[derive(Default)]
pub(super) struct Clock {
    samples: VecDeque<Sample>,
    estimate: Option<Line>,
    /// The last time reported, and this client's own time then.
    reported: Option<(f64, f64)>,
    /// The latest of the server's times that a packet has carried.
    newest: f64,
    has_pinged: bool,
}

impl Clock {
    pub(super) fn learn(&mut self, channel: &mut Channel, packet: &Packet, tick_rate: u32) {
        let (LinkStats { ping, jitter, .. }, exchange) = (channel.stats(), channel.take_exchange());
        self.has_pinged |= exchange.is_some();
        if self.note_packet(packet.tick as f64 / f64::from(tick_rate), packet.arrived_at, ping)
            || exchange.is_some_and(|exchange| self.note_exchange(exchange, jitter, tick_rate))
        {
            channel.start_pinging();
        }
    }

    /// Notes when a packet that left at the server's `sent_at` came, and says whether that proved
    /// the estimate wrong.
    fn note_packet(&mut self, sent_at: f64, came: Duration, ping: Duration) -> bool {
        let at = came.as_secs_f64();
        self.newest = self.newest.max(sent_at);
        let is_wrong =
            self.estimate.is_none_or(|line| sent_at - at > line.lead_at(at) + MAX_EARLINESS);
        if is_wrong {
            self.samples.clear();
            let lead = sent_at - at + ping.as_secs_f64() / 2.0;
            self.estimate = Some(Line { at, lead, drift: 0.0 });
        }
        is_wrong
    }

    /// Says whether the exchange proved the estimate wrong.
    fn note_exchange(&mut self, exchange: Exchange, jitter: Duration, tick_rate: u32) -> bool {
        let answer_left =
            exchange.tick as f64 / f64::from(tick_rate) + exchange.phase.as_secs_f64();
        let [sent, answered, held] =
            [exchange.sent_at, exchange.answered_at, exchange.held].map(|time| time.as_secs_f64());
        let sample = Sample {
            at: sent.midpoint(answered),
            floor: answer_left - answered,
            ceiling: answer_left - held - sent,
        };
        let round_trip = |sample: &Sample| sample.ceiling - sample.floor;
        let shortest = self.samples.iter().map(round_trip).reduce(f64::min);
        let is_wrong = self.estimate.zip(shortest).is_some_and(|(line, shortest)| {
            let explained =
                (round_trip(&sample) - shortest).abs() / 2.0 + 2.0 * jitter.as_secs_f64();
            let difference = sample.floor.midpoint(sample.ceiling) - line.lead_at(sample.at);
            difference.abs() > explained + MAX_SURPRISE
        });
        let kept = if is_wrong { 0 } else { MAX_SAMPLES - 1 };
        self.samples.drain(..self.samples.len().saturating_sub(kept));
        self.samples.push_back(sample);
        self.estimate = Some(self.fit(sample.at, jitter.as_secs_f64()));
        is_wrong
    }

    fn fit(&self, at: f64, jitter: f64) -> Line {
        let tightest = |drift: f64| {
            self.samples.iter().fold((f64::MIN, f64::MAX), |(floor, ceiling), sample| {
                let since = drift * (at - sample.at);
                (floor.max(sample.floor + since), ceiling.min(sample.ceiling + since))
            })
        };
        let span = self.samples.front().map_or(0.0, |first| at - first.at);
        let room = |drift: f64| {
            let (floor, ceiling) = tightest(drift);
            ceiling - floor - DRIFT_PENALTY * drift.abs() * span
        };
        // The room is concave in the drift, so a ternary search finds its peak.
        let (mut low, mut high) = (-MAX_DRIFT, MAX_DRIFT);
        while high - low > 1e-7 {
            let third = (high - low) / 3.0;
            if room(low + third) < room(high - third) {
                low += third;
            } else {
                high -= third;
            }
        }
        // Some slope always suits the jitter a little better than none.
        let drift = if room(low) - room(0.0) > jitter / 2.0 + MIN_GAIN { low } else { 0.0 };
        let (floor, ceiling) = tightest(drift);
        Line { at, lead: floor.midpoint(ceiling), drift }
    }

    /// The times by which a lead is chosen, at this client's `wall`. They are not slewed, because a lead
    /// changes gradually by itself.
    pub(super) fn link_times(
        &self,
        wall: Duration,
        has_ended: bool,
        stats: LinkStats,
    ) -> Option<LinkTimes> {
        let [wall, ping, jitter, round_trip] =
            [wall, stats.ping, stats.jitter, stats.round_trip].map(|time| time.as_secs_f64());
        let server_time = wall + self.estimate?.lead_at(wall);
        // Until the first ping is answered, only the handshake's acknowledgements have measured the link.
        let unmeasured = if self.has_pinged { 0.0 } else { round_trip };
        let server_time = self.limited(server_time + unmeasured / 2.0, has_ended);
        Some(LinkTimes { server_time, ping: ping + unmeasured, jitter, is_guess: !self.has_pinged })
    }

    /// The server's time at this client's `wall`. It never goes back.
    pub(super) fn advance(&mut self, wall: Duration, has_ended: bool) -> Option<f64> {
        let wall = wall.as_secs_f64();
        let target = wall + self.estimate?.lead_at(wall);
        let time = self.reported.map_or(target, |(time, then)| {
            let dt = wall - then;
            match target - (time + dt) {
                error if error > MAX_SLEWED_ERROR => target,
                error if error < -MAX_SLEWED_ERROR => target.max(time + SLEW * dt),
                error => time + dt + error.clamp(-SLEW * dt, SLEW * dt),
            }
        });
        let time = self.limited(time, has_ended);
        self.reported = Some((time, wall));
        Some(time)
    }

    /// Once the connection has ended there is no server to wait for, and time runs on without a limit.
    fn limited(&self, time: f64, has_ended: bool) -> f64 {
        if has_ended { time } else { time.min(self.newest + MAX_EXTRAPOLATION) }
    }
}
