//! How bad a simulated network is.

use std::sync::Arc;
use std::time::Duration;

/// The conditions on a simulated link. [`Link::new`] is perfect.
///
/// Each setting applies to each direction separately. A chance outside 0 to 1, or NaN, is a panic.
/// Any time is allowed: a packet that is delayed by `Duration::MAX` never arrives.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Link {
    pub(super) latency: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f64,
    pub(super) duplicate: f64,
    pub(super) reorder: (f64, Duration),
    pub(super) burst: (f64, Duration),
    pub(super) bytes_per_second: Option<u32>,
    pub(super) schedule: Option<Schedule>,
    pub(super) queue: Duration,
    pub(super) max_packet_size: usize,
    pub(super) trace: Option<(Duration, Arc<[Option<Duration>]>)>,
}

/// A recording of when a link could carry a packet, played in a loop.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Schedule {
    bytes_each: u128,
    /// In order; the last is above zero, and is the length of the loop.
    moments: Arc<[Duration]>,
}

impl Schedule {
    fn period(&self) -> Duration {
        self.moments[self.moments.len() - 1]
    }

    /// How many bytes could have crossed before `now`.
    pub(super) fn bytes_before(&self, now: Duration) -> u128 {
        let period = self.period().as_nanos();
        let loops = now.as_nanos() / period;
        let passed = self.moments.partition_point(|at| at.as_nanos() < now.as_nanos() % period);
        (loops * self.moments.len() as u128 + passed as u128) * self.bytes_each
    }

    /// When the link can have carried so many bytes.
    pub(super) fn moment_of(&self, bytes: u128) -> Duration {
        let chance = bytes.saturating_sub(1) / self.bytes_each;
        let count = self.moments.len() as u128;
        let loop_start = self.period().as_nanos().saturating_mul(chance / count);
        Duration::from_nanos_u128(loop_start.min(Duration::MAX.as_nanos()))
            .saturating_add(self.moments[(chance % count) as usize])
    }
}

impl Default for Link {
    fn default() -> Self {
        Self::new()
    }
}

#[track_caller]
fn checked(chance: f64) -> f64 {
    assert!((0.0..=1.0).contains(&chance), "a chance must be from 0 to 1, not {chance}");
    chance
}

impl Link {
    /// A link that delivers everything at once.
    pub fn new() -> Self {
        Self {
            latency: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            duplicate: 0.0,
            reorder: (0.0, Duration::ZERO),
            burst: (0.0, Duration::ZERO),
            bytes_per_second: None,
            schedule: None,
            queue: Duration::from_millis(250),
            max_packet_size: 1200,
            trace: None,
        }
    }

    /// The round trip. Each direction takes half.
    pub fn rtt(self, round_trip: Duration) -> Self {
        Self { latency: round_trip / 2, ..self }
    }

    /// Delays each packet by up to this much more, evenly spread. Packets overtake one another.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// The chance that a packet is lost.
    ///
    /// # Panics
    ///
    /// Unless `chance` is from 0 to 1.
    #[track_caller]
    pub fn loss(self, chance: f64) -> Self {
        Self { loss: checked(chance), ..self }
    }

    /// The chance that a packet arrives twice, each copy with a delay of its own.
    ///
    /// # Panics
    ///
    /// Unless `chance` is from 0 to 1.
    #[track_caller]
    pub fn duplicate(self, chance: f64) -> Self {
        Self { duplicate: checked(chance), ..self }
    }

    /// The chance that a packet is held back for `delay`, so that later ones overtake it.
    ///
    /// # Panics
    ///
    /// Unless `chance` is from 0 to 1.
    #[track_caller]
    pub fn reorder(self, chance: f64, delay: Duration) -> Self {
        Self { reorder: (checked(chance), delay), ..self }
    }

    /// The chance that a packet starts an outage, in which all are lost for `length`.
    ///
    /// # Panics
    ///
    /// Unless `chance` is from 0 to 1.
    #[track_caller]
    pub fn burst_loss(self, chance: f64, length: Duration) -> Self {
        Self { burst: (checked(chance), length), ..self }
    }

    /// The link's capacity. Packets queue behind one another, up to [`Self::queue`]. At zero,
    /// all are lost.
    pub fn bandwidth(self, bytes_per_second: u32) -> Self {
        Self { bytes_per_second: Some(bytes_per_second), ..self }
    }

    /// A recorded capacity, played in a loop, in place of [`Self::bandwidth`]: at each of the
    /// `moments` since the start, `bytes_each` may cross. Mahimahi's traces have this form.
    ///
    /// # Panics
    ///
    /// If `bytes_each` is zero, or no moment is after the start.
    #[track_caller]
    pub fn schedule(self, bytes_each: u32, moments: impl IntoIterator<Item = Duration>) -> Self {
        let mut moments: Vec<_> = moments.into_iter().collect();
        moments.sort_unstable();
        assert!(
            bytes_each > 0 && moments.last().is_some_and(|last| !last.is_zero()),
            "a schedule needs bytes and a moment after the start"
        );
        Self {
            schedule: Some(Schedule { bytes_each: bytes_each.into(), moments: moments.into() }),
            ..self
        }
    }

    /// A packet that would wait longer than this for bandwidth is dropped. The default is 250 ms.
    pub fn queue(self, queue: Duration) -> Self {
        Self { queue, ..self }
    }

    /// The largest packet, 1,200 bytes by default. Making it smaller drops the larger ones that
    /// are on their way. Below [`MIN_PACKET_SIZE`](crate::transport::MIN_PACKET_SIZE) the connection
    /// fails, and netrole uses 2,048 bytes at most.
    pub fn max_packet_size(self, max_packet_size: usize) -> Self {
        Self { max_packet_size, ..self }
    }

    /// Plays a recording in a loop: one sample per `interval`, which is the one-way delay to add to
    /// the packets sent then, or `None` to lose them.
    ///
    /// # Panics
    ///
    /// If there are no samples or the interval is zero.
    #[track_caller]
    pub fn trace(
        self,
        interval: Duration,
        samples: impl IntoIterator<Item = Option<Duration>>,
    ) -> Self {
        let samples: Arc<[_]> = samples.into_iter().collect();
        assert!(
            !samples.is_empty() && !interval.is_zero(),
            "a trace needs samples and an interval above zero"
        );
        Self { trace: Some((interval, samples)), ..self }
    }
}
