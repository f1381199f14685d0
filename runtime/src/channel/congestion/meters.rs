//! Running measurements, which decide nothing themselves.

/// The delivery rate is measured over one to two of these.
const RATE_WINDOW: f64 = 0.1;
/// A link with next to no queue shows overload only as loss: over this share of so many packets.
const HEAVY_LOSS: f64 = 0.4;
const LOSS_WINDOW: u32 = 64;

/// The greatest value of the present period and the one before.
#[derive(Default)]
pub(super) struct WindowedMax {
    values: [f64; 2],
    period_start: f64,
}

impl WindowedMax {
    pub(super) fn note(&mut self, now: f64, value: f64, period: f64) {
        if now - self.period_start > period {
            self.values = [0.0, self.values[0]];
            self.period_start = now;
        }
        self.values[0] = self.values[0].max(value);
    }

    pub(super) fn get(&self) -> f64 {
        self.values[0].max(self.values[1])
    }
}

/// How much had been delivered at some moment.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// When the acknowledgement would have come if neither end had held it. Rates that are taken
    /// on this clock do not depend on how often either end updates.
    pub(super) at: f64,
    pub(super) bytes: f64,
}

impl Progress {
    /// The rate since `earlier`, over at least `min_time` so that one packet is not a burst.
    pub(super) fn rate_since(self, earlier: Self, min_time: f64) -> f64 {
        (self.bytes - earlier.bytes) / (self.at - earlier.at).max(min_time)
    }
}

/// How fast the game's bytes reach the peer.
#[derive(Default)]
pub(super) struct DeliveryRate {
    latest: Progress,
    /// The starts of the last window and of the present one.
    marks: [Progress; 2],
}

impl DeliveryRate {
    pub(super) fn note(&mut self, progress: Progress) {
        self.latest = progress;
        if progress.at - self.marks[1].at >= RATE_WINDOW {
            self.marks = [self.marks[1], progress];
        }
    }

    /// The mean over both windows, given that nothing more has arrived until `moment`.
    pub(super) fn mean_until(&self, moment: f64) -> f64 {
        let end = Progress { at: self.latest.at.max(moment), ..self.latest };
        end.rate_since(self.marks[0], RATE_WINDOW)
    }

    /// The rate of the faster window, which shows a burst sooner than the mean does.
    pub(super) fn peak(&self) -> f64 {
        let [last, present] = self.marks;
        present.rate_since(last, RATE_WINDOW).max(self.latest.rate_since(present, RATE_WINDOW))
    }
}

/// The share of packets that are lost.
#[derive(Default)]
pub(super) struct Loss {
    smoothed: f64,
    resolved: u32,
    lost: u32,
    is_heavy: bool,
}

impl Loss {
    pub(super) fn note(&mut self, is_kept: bool) {
        self.resolved += 1;
        self.lost += u32::from(!is_kept);
        self.smoothed += (f64::from(!is_kept) - self.smoothed) / f64::from(LOSS_WINDOW);
    }

    /// Closes the window if it is full, and says whether it was one of heavy loss.
    pub(super) fn close_window(&mut self) -> bool {
        if self.resolved < LOSS_WINDOW {
            return false;
        }
        self.is_heavy = f64::from(self.lost) > HEAVY_LOSS * f64::from(self.resolved);
        (self.resolved, self.lost) = (0, 0);
        self.is_heavy
    }

    pub(super) fn smoothed(&self) -> f64 {
        self.smoothed
    }

    /// Whether the last full window was one of heavy loss.
    pub(super) fn is_heavy(&self) -> bool {
        self.is_heavy
    }
}
