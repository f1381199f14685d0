//! Lag compensation: the history of an actor's `rewind` fields, and the moment that a client saw.

use std::time::Duration;

use crate::replication::{Clock, PARTS_PER_TICK, Viewpoint};
use crate::schema::{AnyId, Erased};
use crate::smoothing::{Attachment, Blend, Sample, Samples};

/// The viewpoint of a client whose views show the server's time `drawn_seconds`, and whose newest
/// state is from the tick `newest`.
pub(crate) fn viewpoint_at(drawn_seconds: f64, newest: u64, clock: Clock) -> Viewpoint {
    let ticks = drawn_seconds * f64::from(clock.rate);
    let (parts, nearest) = ((ticks * PARTS_PER_TICK as f64) as u64, ticks.round() as u64);
    // A teleport is shown from its tick on, so rounding must stay on the same side of that tick.
    let drawn = match drawn_seconds < clock.seconds_in(nearest) {
        true => parts.min((nearest * PARTS_PER_TICK).saturating_sub(1)),
        false => parts.max(nearest * PARTS_PER_TICK),
    };
    Viewpoint { drawn, newest }
}

/// When a state is sent. All in seconds.
pub(crate) struct SendTime {
    pub(crate) now: f64,
    /// The send before. A server with long frames sends less often than its rate.
    pub(crate) previous: f64,
    /// The usual time between two updates of an actor that keeps changing.
    pub(crate) interval: f64,
    /// The earliest time to which the server may rewind.
    pub(crate) horizon: f64,
}

/// The states of one actor that were sent to clients, which are the ones that they draw from.
///
/// It holds the `Samples` of the actor's `Rewound` struct, which it blends as a client's views do.
#[derive(Default)]
pub(crate) struct RewindHistory(Option<Box<Erased>>);

impl RewindHistory {
    /// `snap` is the type's threshold for a teleport.
    pub(crate) fn record<V: Blend>(
        &mut self,
        value: V,
        attachment: Attachment,
        snap: Option<f64>,
        time: &SendTime,
    ) {
        let samples =
            self.0.get_or_insert_with(|| Box::new(Samples::<V>::new(time.interval, snap)));
        if let Some(samples) = samples.downcast_mut::<Samples<V>>() {
            let sample =
                Sample { time: time.now, value, velocity: None, is_resting: true, attachment };
            samples.record(sample, time.previous, time.horizon);
        }
    }

    /// The fields as a client saw them, but no older than `max_rewind`, and the base to which their
    /// location is relative. `None` if the client had been sent no state by then.
    pub(crate) fn as_seen<V: Blend>(
        &self,
        viewpoint: Viewpoint,
        clock: Clock,
        max_rewind: Duration,
        has_update_rate: bool,
    ) -> Option<(V, Option<AnyId>)> {
        let samples = self.0.as_deref()?.downcast_ref::<Samples<V>>()?;
        let now = clock.seconds_in(clock.tick);
        let allowed = |time: f64| time.clamp(now - max_rewind.as_secs_f64(), now);
        let newest = allowed(clock.seconds_in(viewpoint.newest));
        let latest = samples.latest(newest)?;
        let middle = (viewpoint.drawn as f64 + 0.5) / PARTS_PER_TICK as f64 * clock.seconds_in(1);
        let (drawn, shown) = samples.as_drawn(allowed(middle), newest, has_update_rate)?;
        // Interpolated fields come from the view, and the others from the client's newest state.
        let is_smoothed = drawn.location().is_some() || drawn.place().is_none();
        let base = if is_smoothed { shown.base } else { latest.attachment.base };
        Some((V::blend(&drawn, &drawn, 0.0, &latest.value), base))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOCK: Clock = Clock { tick: 10, rate: 1 };

    #[derive(Clone, Debug, PartialEq)]
    struct Target {
        interpolated: f32,
        plain: u64,
    }

    impl Blend for Target {
        fn blend(from: &Self, to: &Self, t: f32, latest: &Self) -> Self {
            let interpolated = from.interpolated + (to.interpolated - from.interpolated) * t;
            Self { interpolated, plain: latest.plain }
        }

        fn location(&self) -> Option<[f64; 3]> {
            None
        }

        fn set_location(&mut self, _: [f64; 3]) {}
    }

    /// Looks at a target whose fields were both `n` in each tick `n` from 3 to 10.
    fn seen(drawn_seconds: f64, newest: u64, max_rewind: u64) -> Option<Target> {
        let mut history = RewindHistory::default();
        for tick in 3..=CLOCK.tick {
            let target = Target { interpolated: tick as f32, plain: tick };
            let now = tick as f64;
            let time = SendTime { now, previous: now - 1.0, interval: 1.0, horizon: 0.0 };
            history.record(target, Attachment { base: None, teleports: 0 }, None, &time);
        }
        let viewpoint = viewpoint_at(drawn_seconds, newest, CLOCK);
        history
            .as_seen(viewpoint, CLOCK, Duration::from_secs(max_rewind), false)
            .map(|(seen, _)| seen)
    }

    #[test]
    fn interpolated_fields_are_as_drawn_and_the_others_as_last_received() {
        let middle = 5.5 + 0.5 / PARTS_PER_TICK as f32;
        assert_eq!(seen(5.5, 7, 10), Some(Target { interpolated: middle, plain: 7 }));
    }

    #[test]
    fn a_client_cannot_reach_beyond_the_limit_or_before_the_first_state() {
        assert_eq!(seen(4.0, 5, 2), Some(Target { interpolated: 8.0, plain: 8 }));
        assert_eq!(seen(1.0, 2, 10), None);
    }

    #[test]
    fn a_send_that_comes_early_still_ends_the_extrapolation() {
        let mut history = RewindHistory::default();
        for tick in [1, 6] {
            let target = Target { interpolated: tick as f32, plain: tick };
            let time = SendTime { now: tick as f64, previous: 1.0, interval: 5.0, horizon: 0.0 };
            history.record(target, Attachment { base: None, teleports: 0 }, None, &time);
        }
        let drawn = [6, 10].map(|newest| {
            let viewpoint = viewpoint_at(8.0, newest, CLOCK);
            let seen = history.as_seen::<Target>(viewpoint, CLOCK, Duration::from_secs(10), false);
            seen.unwrap().0.interpolated
        });
        let furthest = 6.0 + crate::schema::MAX_EXTRAPOLATION as f32;
        assert!((drawn[0] - furthest).abs() < 1e-4 && drawn[1] == 6.0, "{drawn:?}");
    }

    #[test]
    fn a_viewpoint_stays_on_its_side_of_every_tick() {
        let clock = Clock { tick: 0, rate: 60 };
        for tick in 1..1000 {
            let tick_of = |seconds| viewpoint_at(seconds, tick, clock).drawn / PARTS_PER_TICK;
            let seconds = clock.seconds_in(tick);
            assert_eq!([tick_of(seconds.next_down()), tick_of(seconds)], [tick - 1, tick]);
        }
    }
}
