//! Tells from round trips how long packets wait in a queue.

/// The lowest round trip is remembered for one to two of these.
const MEMORY: f64 = 10.0;
const MEMORY_WHILE_DRAINING: f64 = 30.0;
/// Less waiting than this, plus the link's noise, is no congestion.
const TOLERANCE: f64 = 0.04;
const NOISE_SMOOTHING: f64 = 32.0;
/// How many times its mean fall a round trip may rise by chance.
const NOISE_FACTOR: f64 = 4.0;
/// A greater fall is the end of a stall. Counted in full, it would hide the next queue for seconds.
const MAX_FALL: f64 = 0.3;
/// Two samples that came this far apart say as much as three.
const SPARSE: f64 = 0.06;

#[derive(Default)]
pub(super) struct QueueDelay {
    /// The last three, newest first: when each packet was sent, and its round trip.
    samples: [(f64, f64); 3],
    count: u64,
    /// The round trip without a queue, in this period and the one before.
    bases: [f64; 2],
    period_start: f64,
    mean_fall: f64,
    /// The same with the falls of a draining queue, which are noise too if it turns out to be none.
    mean_of_all_falls: f64,
}

impl QueueDelay {
    pub(super) fn note(&mut self, sent_at: f64, round_trip: f64, is_draining: bool) {
        if self.count == 0 {
            (self.samples, self.bases, self.period_start) =
                ([(sent_at, round_trip); 3], [round_trip; 2], sent_at);
        }
        self.count += 1;
        let [last, before, _] = self.samples;
        self.samples = [(sent_at, round_trip), last, before];
        // A queue that fills only lengthens round trips, where jitter shortens them as often.
        let fall = (last.1 - round_trip).max(0.0);
        let smoothing = NOISE_SMOOTHING.min(self.count as f64);
        self.mean_of_all_falls += (fall - self.mean_of_all_falls) / smoothing;
        if !is_draining {
            self.mean_fall += (fall.min(MAX_FALL) - self.mean_fall) / smoothing;
        }
        // The worst of three, so that one lucky packet does not make all others look late.
        let typical = round_trip.max(last.1).max(before.1);
        // A queue that takes long to drain must not become the base.
        let period = if is_draining { MEMORY_WHILE_DRAINING } else { MEMORY };
        if sent_at - self.period_start > period {
            (self.bases, self.period_start) = ([typical, self.bases[0]], sent_at);
        }
        self.bases[0] = self.bases[0].min(typical);
    }

    pub(super) fn base(&self) -> Option<f64> {
        (self.count > 0).then(|| self.bases[0].min(self.bases[1]))
    }

    /// How long the last few packets all waited, if they were sent after `moment`.
    pub(super) fn since(&self, moment: f64) -> Option<f64> {
        let [newest, last, before] = self.samples;
        let is_sparse = newest.0 + newest.1 - (last.0 + last.1) > SPARSE && last.1 > before.1;
        let first = if is_sparse { last } else { before };
        let base = self.base().filter(|_| self.count >= 3 && first.0 > moment)?;
        Some(newest.1.min(last.1).min(first.1) - base)
    }

    pub(super) fn noise(&self) -> f64 {
        TOLERANCE + NOISE_FACTOR * self.mean_of_all_falls
    }

    pub(super) fn tolerance(&self) -> f64 {
        TOLERANCE + NOISE_FACTOR * self.mean_fall
    }

    /// Takes the present delay for the length of the route.
    pub(super) fn rebase(&mut self) {
        self.bases = [self.samples[0].1; 2];
        self.mean_fall = self.mean_of_all_falls;
    }
}
