//! Lag compensation: the history of an actor's `rewind` fields, and the moment that a client saw.

use std::time::Duration;

use crate::replication::{Clock, PARTS_PER_TICK, Turns, Viewpoint};
use crate::schema::{AnyId, Erased};
use crate::smoothing::{Attachment, Blend, Projection, Sample, Samples};
use crate::state::{Row, StructCodec};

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

/// When one actor's changes go out.
#[derive(Clone, Copy)]
pub(crate) struct Schedule {
    pub(crate) turns: Turns,
    pub(crate) tick_rate: u32,
    /// In seconds.
    pub(crate) send_interval: f64,
}

impl Schedule {
    /// Whether clients have been told by `time` that the actor rests, if it last moved at `stop`. That
    /// takes a send in which it has a turn.
    fn has_told_of_rest(self, stop: f64, time: f64) -> bool {
        let rate = self.tick_rate;
        let [earlier, tick] = [stop, time].map(|time| (time * f64::from(rate)).round() as u64);
        // Where the send rate does not divide the tick rate, sends may be half of the interval apart.
        time - stop >= 0.49 * self.send_interval
            && self.turns.has_one_since(earlier, Clock { tick, rate })
    }
}

/// When a state is sent. Times are in seconds.
pub(crate) struct SendTime {
    pub(crate) now: f64,
    /// The send before. A server with long frames sends less often than its rate.
    pub(crate) previous: f64,
    /// The usual time between two updates of an actor that keeps changing, as far as clients know.
    pub(crate) interval: f64,
    /// The earliest time to which the server may rewind.
    pub(crate) horizon: f64,
    pub(crate) schedule: Schedule,
}

/// A history of an actor's `Rewound` struct. Clients are sent only changes, so only those are kept.
struct States<V> {
    /// The fields that matter here, as they were last sent.
    sent: Row,
    /// The samples that a client's view has.
    path: Samples<V>,
    /// The changes to fields that are not interpolated.
    steps: Samples<V>,
}

/// The states of one actor that were sent to clients, which are the ones that they draw from.
#[derive(Default)]
pub(crate) struct RewindHistory(Option<Box<Erased>>);

impl RewindHistory {
    pub(crate) fn record<A: Send + Sync + 'static, V: Projection<A>>(
        &mut self,
        (actor, codec): (&A, &StructCodec),
        attachment: Attachment,
        time: &SendTime,
    ) {
        let descriptor = codec.descriptor();
        let states = self.0.get_or_insert_with(|| {
            let [path, steps] = [(); 2].map(|()| Samples::<V>::new(time.interval, descriptor.snap));
            Box::new(States { sent: codec.default_row().clone(), path, steps })
        });
        let Some(states) = states.downcast_mut::<States<V>>() else { return };
        let last = states.path.latest(time.now).map(|last| (last.time, last.attachment));
        let is_new = last.is_none_or(|(_, old)| old != attachment);
        let changed =
            codec.update(actor, &mut states.sent, descriptor.smoothed | descriptor.rewound);
        let sample = |is_resting| Sample {
            time: time.now,
            value: V::of(actor),
            velocity: None,
            is_resting,
            attachment,
        };
        if is_new || changed & descriptor.smoothed != 0 {
            if last.is_some_and(|(then, _)| time.schedule.has_told_of_rest(then, time.previous)) {
                states.path.rest();
            }
            states.path.insert(sample(false), time.horizon);
        }
        if is_new || changed & descriptor.rewound & !descriptor.interpolated != 0 {
            states.steps.insert(sample(true), time.horizon);
        }
    }

    /// The fields as a client saw them, but no older than `max_rewind`, and the base to which their
    /// location is relative. `None` if the client had been sent no state by then.
    pub(crate) fn as_seen<V: Blend>(
        &self,
        viewpoint: Viewpoint,
        clock: Clock,
        max_rewind: Duration,
        schedule: Schedule,
    ) -> Option<(V, Option<AnyId>)> {
        let States { path, steps, .. } = self.0.as_deref()?.downcast_ref::<States<V>>()?;
        let now = clock.seconds_in(clock.tick);
        let allowed = |time: f64| time.clamp(now - max_rewind.as_secs_f64(), now);
        let newest = allowed(clock.seconds_in(viewpoint.newest));
        let latest = steps.latest(newest)?;
        let middle = (viewpoint.drawn as f64 + 0.5) / PARTS_PER_TICK as f64 * clock.seconds_in(1);
        let knows_of_rest = |stop| schedule.has_told_of_rest(stop, newest);
        let (drawn, shown) = path.as_drawn(allowed(middle), newest, knows_of_rest)?;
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

    type Rewound = <Target as crate::Actor>::Rewound;

    #[derive(netrole_macros::Actor, Default)]
    struct Target {
        #[replicate(interpolate, rewind)]
        interpolated: f32,
        #[replicate(rewind)]
        plain: u64,
    }

    struct Recorded(RewindHistory, Schedule);

    /// Of a target that had these fields in these ticks. Sends are `interval` apart at most.
    fn history(states: impl Iterator<Item = (u64, f32, u64)>, interval: f64) -> Recorded {
        let (mut history, codec) = (RewindHistory::default(), StructCodec::of::<Target>());
        let schedule = Schedule { turns: Turns::default(), tick_rate: 1, send_interval: interval };
        let mut previous = 0.0;
        for (tick, interpolated, plain) in states {
            let time = SendTime { now: tick as f64, previous, interval, horizon: 0.0, schedule };
            let attachment = Attachment { base: None, teleports: 0 };
            let target = Target { interpolated, plain };
            history.record::<_, Rewound>((&target, &codec), attachment, &time);
            previous = time.now;
        }
        Recorded(history, schedule)
    }

    /// Its fields were both `n` in each tick `n` from 3 to 10.
    fn steady() -> Recorded {
        history((3..=CLOCK.tick).map(|tick| (tick, tick as f32, tick)), 1.0)
    }

    fn seen(recorded: &Recorded, drawn: f64, newest: u64, limit: u64) -> Option<(f32, u64)> {
        let (viewpoint, limit) = (viewpoint_at(drawn, newest, CLOCK), Duration::from_secs(limit));
        let (seen, _) = recorded.0.as_seen::<Rewound>(viewpoint, CLOCK, limit, recorded.1)?;
        Some((seen.interpolated, seen.plain))
    }

    const HALF_A_PART: f32 = 0.5 / PARTS_PER_TICK as f32;

    #[test]
    fn interpolated_fields_are_as_drawn_and_the_others_as_last_received() {
        assert_eq!(seen(&steady(), 5.5, 7, 10), Some((5.5 + HALF_A_PART, 7)));
    }

    #[test]
    fn a_client_cannot_reach_beyond_the_limit_or_before_the_first_state() {
        assert_eq!(seen(&steady(), 4.0, 5, 2), Some((8.0, 8)));
        assert_eq!(seen(&steady(), 1.0, 2, 10), None);
    }

    #[test]
    fn a_send_that_comes_early_still_ends_the_extrapolation() {
        let history = history([(1, 1.0, 1), (6, 6.0, 6)].into_iter(), 5.0);
        let drawn = [6, 10].map(|newest| seen(&history, 8.0, newest, 10).unwrap().0);
        let furthest = 6.0 + crate::schema::MAX_EXTRAPOLATION as f32;
        assert!((drawn[0] - furthest).abs() < 1e-4 && drawn[1] == 6.0, "{drawn:?}");
    }

    #[test]
    fn a_start_takes_a_whole_interval_although_a_plain_field_changed_within_it() {
        let history = history([(5, 0.0, 0), (7, 0.0, 1), (8, 2.0, 1)].into_iter(), 2.0);
        assert_eq!(seen(&history, 6.5, 8, 10), Some((0.5 + HALF_A_PART, 1)));
        assert_eq!(seen(&history, 6.5, 7, 10), Some((0.0, 1)));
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
