//! What acknowledgements, and their absence, show of the way to the peer.

use super::InFlight;
use super::backlog::{Backlog, Sample};
use super::delay::QueueDelay;
use super::game::Phase;
use super::meters::{DeliveryRate, Loss, Progress, WindowedMax};

/// With nothing acknowledged for this much over the usual wait, the link is taken to be out.
const STALL: f64 = 0.3;
/// A packet that is this late shows a queue before any round trip can.
const OVERDUE: f64 = 0.01;
/// Loss delays acknowledgements too, by so much for all of it.
const LOSS_DELAY: f64 = 1.0;
/// The longest ack delay that is put down to the peer's updates: one a second, and a little over.
const MAX_ACK_DELAY: f64 = 1.1;
/// What is left of an ack delay after each further acknowledgement.
const ACK_DELAY_DECAY: f64 = 0.98;
/// An acknowledgement of more than this much sending ends a long frame at the peer. Its delay is
/// remembered for one to two periods, however many short frames follow.
const LONG_FRAME: f64 = 0.12;
const LONG_FRAME_PERIOD: f64 = 5.0;
const ACK_SPAN_SMOOTHING: f64 = 4.0;

/// How long a packet that has arrived may wait for its acknowledgement to be sent and read.
///
/// The peer reports that wait only for the newest packet. After a long frame the oldest has waited
/// longer, by the span of sending that the acknowledgement covers.
#[derive(Default)]
struct AckDelay {
    recent: f64,
    long_frames: WindowedMax,
    mean_span: f64,
    last_read_at: f64,
}

impl AckDelay {
    fn note(&mut self, read_at: f64, span: f64, held: f64) {
        // A draining queue also gives a wide span, but no gap between acknowledgements.
        let gap = read_at - std::mem::replace(&mut self.last_read_at, read_at);
        let delay = (span + held).min(gap).max(held).min(MAX_ACK_DELAY);
        self.recent = delay.max(self.recent * ACK_DELAY_DECAY);
        let long_frame = if span > LONG_FRAME { delay } else { 0.0 };
        self.long_frames.note(read_at, long_frame, LONG_FRAME_PERIOD);
        self.mean_span += (span.min(MAX_ACK_DELAY) - self.mean_span) / ACK_SPAN_SMOOTHING;
    }

    fn max(&self) -> f64 {
        self.recent.max(self.long_frames.get())
    }
}

#[derive(Default)]
pub(super) struct Path {
    delay: QueueDelay,
    backlog: Backlog,
    delivery: DeliveryRate,
    loss: Loss,
    ack_delay: AckDelay,
    delivered: f64,
    /// When the oldest packet was sent that the acknowledgement being read reports as kept.
    span_start: Option<f64>,
    /// Packets sent until then went over another connection.
    started_at: Option<f64>,
    /// Packets sent until then were lost to an outage, if at all, and not to the rate.
    stalled_at: Option<f64>,
    is_stalled: bool,
    is_overdue: bool,
}

impl Path {
    pub(super) fn starting_at(now: f64) -> Self {
        Self { started_at: Some(now), stalled_at: Some(now), ..Self::default() }
    }

    pub(super) fn note_delivery(&mut self, sent_at: f64, bytes: usize, is_kept: bool) {
        if is_kept && self.started_at < Some(sent_at) {
            self.delivered += bytes as f64;
            self.span_start.get_or_insert(sent_at);
        }
        if self.stalled_at < Some(sent_at) {
            self.loss.note(is_kept);
        }
    }

    pub(super) fn note_round_trip(
        &mut self,
        sent_at: f64,
        round_trip: f64,
        held: f64,
        phase: Phase,
    ) {
        let Some(span_start) = self.span_start.take() else { return };
        let progress = Progress { at: sent_at + round_trip, bytes: self.delivered };
        self.ack_delay.note(progress.at + held, sent_at - span_start, held);
        self.delivery.note(progress);
        self.delay.note(sent_at, round_trip, phase == Phase::Draining);
        let queue = round_trip - self.delay.base().unwrap_or(round_trip);
        self.backlog.note(Sample { progress, queue }, self.tolerance(), phase == Phase::Unlimited);
    }

    /// Compares the packets in flight with how long an acknowledgement usually takes.
    pub(super) fn check(&mut self, now: f64, flight: InFlight) {
        let usual = self
            .delay
            .base()
            .map_or(f64::MAX, |base| base + self.tolerance() + self.ack_delay.max());
        self.is_stalled = flight.silence > usual + STALL;
        self.is_overdue =
            self.is_stalled || flight.oldest > usual + OVERDUE + LOSS_DELAY * self.loss.smoothed();
        if self.is_stalled {
            self.stalled_at = Some(now);
        }
    }

    /// Takes the present delay for the length of the route.
    pub(super) fn rebase(&mut self) {
        self.delay.rebase();
        self.backlog.dismiss();
    }

    /// Says, once for each window of packets, that too many of them were lost.
    pub(super) fn take_heavy_loss(&mut self) -> bool {
        self.loss.close_window()
    }

    pub(super) fn has_heavy_loss(&self) -> bool {
        self.loss.is_heavy()
    }

    pub(super) fn is_stalled(&self) -> bool {
        self.is_stalled
    }

    /// Whether acknowledgements have stopped, although the last one showed no queue.
    pub(super) fn has_fallen_silent(&self, flight: InFlight) -> bool {
        flight.silence > self.tolerance() + self.ack_delay.max() && self.backlog.is_empty()
    }

    /// Whether a packet has waited for longer than usual, which a queue or a stall may cause.
    pub(super) fn is_overdue(&self) -> bool {
        self.is_overdue
    }

    /// How long the last few packets all waited in a queue, if they were sent after `moment`.
    pub(super) fn queue_since(&self, moment: f64) -> Option<f64> {
        self.delay.since(moment)
    }

    /// The longest queue that is no congestion.
    pub(super) fn tolerance(&self) -> f64 {
        self.delay.tolerance()
    }

    /// What [`Self::tolerance`] would be if the present queue were none.
    pub(super) fn noise(&self) -> f64 {
        self.delay.noise()
    }

    pub(super) fn backlog(&self) -> &Backlog {
        &self.backlog
    }

    /// The delivery rate as of the last acknowledgement.
    pub(super) fn delivery_rate(&self) -> f64 {
        self.delivery.mean_until(0.0)
    }

    /// The same, but falling while acknowledgements that are due do not come.
    pub(super) fn delivery_rate_at(&self, now: f64) -> f64 {
        self.delivery.mean_until(now - self.ack_delay.max())
    }

    pub(super) fn peak_delivery_rate(&self) -> f64 {
        self.delivery.peak()
    }

    /// How much sending one acknowledgement covers on average: about a frame of a slow peer.
    pub(super) fn ack_span(&self) -> f64 {
        self.ack_delay.mean_span
    }
}
