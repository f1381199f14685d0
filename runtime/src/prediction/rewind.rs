//! Lag compensation: the history of an actor's `rewind` fields, and the moment that a client saw.

use std::collections::VecDeque;
use std::time::Duration;

use crate::replication::{Clock, PARTS_PER_TICK, Viewpoint};
use crate::schema::{AnyId, Erased};
use crate::smoothing::{Attachment, Blend, MAX_SAMPLES, Projection, Sample, Samples};
use crate::state::{ComponentIndex, Row, StructCodec, typed_mut};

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
    /// The usual time between two updates of an actor that keeps changing, as far as clients know.
    pub(crate) interval: f64,
    /// The actor's update rate lets it go out in this send.
    pub(crate) is_turn: bool,
    /// The first send from then on tells clients if the actor has stopped.
    pub(crate) rest_notice: f64,
    /// The earliest time to which the server may rewind.
    pub(crate) horizon: f64,
}

/// Values that each hold from a time on, in order.
struct Steps<T>(VecDeque<(f64, T)>);

impl<T> Steps<T> {
    fn at(&self, time: f64) -> Option<&T> {
        self.0.iter().rfind(|(since, _)| *since <= time).map(|(_, value)| value)
    }

    fn push(&mut self, value: T, &SendTime { now, horizon, .. }: &SendTime) {
        self.0.pop_back_if(|(since, _)| *since == now);
        self.0.push_back((now, value));
        while self.0.len() > MAX_SAMPLES || self.0.get(1).is_some_and(|next| next.0 <= horizon) {
            self.0.pop_front();
        }
    }
}

/// A history of an actor's `Rewound` struct. Clients are sent only changes, so only those are kept.
struct States<V> {
    /// The fields that matter here, as they were last sent.
    sent: Row,
    /// The samples that a client's view has.
    path: Samples<V>,
    /// For each of those, its [`SendTime::rest_notice`].
    rest_notices: Steps<f64>,
    /// The changes to the base, and to fields that are not interpolated.
    newest: Steps<(V, Attachment)>,
}

impl<V: Blend> States<V> {
    fn new(codec: &StructCodec, interval: f64) -> Self {
        Self {
            sent: codec.default_row().clone(),
            path: Samples::new(interval, codec.descriptor().snap),
            rest_notices: Steps(VecDeque::new()),
            newest: Steps(VecDeque::new()),
        }
    }

    fn add_to_path(&mut self, value: V, attachment: Attachment, time: &SendTime) {
        let last_notice = self.rest_notices.at(time.now);
        if last_notice.is_some_and(|notice| *notice <= time.previous) {
            self.path.rest();
        }
        // A first update says that the actor rests.
        let is_resting = time.rest_notice <= time.now || last_notice.is_none();
        let sample = Sample { time: time.now, value, velocity: None, is_resting, attachment };
        self.path.insert(sample, time.horizon);
        self.rest_notices.push(time.rest_notice, time);
    }

    /// For a send in which clients hear of no motion. The update rate may have changed since the last.
    fn note_rest(&mut self, time: &SendTime) {
        if let Some((moved, notice)) = self.rest_notices.0.back_mut()
            && *moved < time.now
            && time.now < *notice
        {
            *notice = if time.is_turn { time.now } else { time.rest_notice };
        }
    }
}

/// The states of one actor that were sent to clients, which are the ones that they draw from.
#[derive(Default)]
pub(crate) struct RewindHistory(Option<Box<Erased>>);

/// What an entity's history holds.
type ByComponent = Vec<(ComponentIndex, RewindHistory)>;

impl RewindHistory {
    /// For an entity: the history of one of its components.
    pub(crate) fn component(&self, component: ComponentIndex) -> Option<&Self> {
        let all = self.0.as_deref()?.downcast_ref::<ByComponent>()?;
        all.iter().find(|(other, _)| *other == component).map(|(_, history)| history)
    }

    /// As [`Self::component`], and starts one if there is none.
    pub(crate) fn component_mut(&mut self, component: ComponentIndex) -> &mut Self {
        let all: &mut ByComponent =
            typed_mut(&mut **self.0.get_or_insert_with(|| Box::new(ByComponent::new())));
        let place = all.iter().position(|(other, _)| *other == component).unwrap_or_else(|| {
            all.push((component, Self::default()));
            all.len() - 1
        });
        &mut all[place].1
    }

    pub(crate) fn record<A: Send + Sync + 'static, V: Projection<A>>(
        &mut self,
        (actor, codec): (&A, &StructCodec),
        attachment: Attachment,
        time: &SendTime,
    ) {
        let states = self.0.get_or_insert_with(|| Box::new(States::<V>::new(codec, time.interval)));
        let Some(states) = states.downcast_mut::<States<V>>() else { return };
        let descriptor = codec.descriptor();
        // Most clients get no sample for a change to a conditional field.
        let smoothed = descriptor.smoothed & (descriptor.rewound | !descriptor.conditional);
        let fields = smoothed | descriptor.rewound;
        let captured = codec.update(actor as &Erased, &mut states.sent, fields);
        let is_new = states.newest.at(time.now).is_none_or(|(_, old)| *old != attachment);
        let value = || {
            if captured.clamped == 0 && captured.refused.is_empty() {
                return V::of(actor);
            }
            // Only a change on the wire replaces a value, so one that clients never get must stay out.
            let mut as_sent = codec.default_actor();
            _ = codec.apply(&states.sent, &mut *as_sent, fields);
            V::of(as_sent.downcast_ref().unwrap_or(actor))
        };
        let plain = descriptor.rewound & !descriptor.interpolated;
        let [moved, stepped] =
            [smoothed, plain].map(|fields| (is_new || captured.changed & fields != 0).then(value));
        match moved {
            Some(value) => states.add_to_path(value, attachment, time),
            None => states.note_rest(time),
        }
        if let Some(value) = stepped {
            states.newest.push((value, attachment), time);
        }
    }

    /// The fields as a client saw them, but no older than `max_rewind`, and the base to which their
    /// location is relative. `None` if the client had been sent no state by then.
    pub(crate) fn as_seen<V: Blend>(
        &self,
        viewpoint: Viewpoint,
        clock: Clock,
        max_rewind: Duration,
    ) -> Option<(V, Option<AnyId>)> {
        let states = self.0.as_deref()?.downcast_ref::<States<V>>()?;
        let now = clock.seconds_in(clock.tick);
        let allowed = |time: f64| time.clamp(now - max_rewind.as_secs_f64(), now);
        let newest = allowed(clock.seconds_in(viewpoint.newest));
        let (latest, attachment) = states.newest.at(newest)?;
        let middle = (viewpoint.drawn as f64 + 0.5) / PARTS_PER_TICK as f64 * clock.seconds_in(1);
        let knows_of_rest = states.rest_notices.at(newest).is_none_or(|notice| *notice <= newest);
        let (drawn, shown) = states.path.as_drawn(allowed(middle), newest, knows_of_rest)?;
        // Interpolated fields come from the view, and the others from the client's newest state.
        let is_smoothed = drawn.location().is_some() || drawn.place().is_none();
        let base = if is_smoothed { shown.base } else { attachment.base };
        Some((V::blend(&drawn, &drawn, 0.0, latest), base))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLOCK: Clock = Clock { tick: 10, rate: 1 };

    #[derive(netrole_macros::Actor, Default)]
    struct Target {
        #[replicate(interpolate, rewind)]
        interpolated: f32,
        #[replicate(rewind)]
        plain: u64,
    }

    #[derive(Clone)]
    struct Rewound(f32, u64);

    impl Blend for Rewound {
        fn blend(from: &Self, to: &Self, t: f32, latest: &Self) -> Self {
            Self(from.0 + (to.0 - from.0) * t, latest.1)
        }

        fn location(&self) -> Option<[f64; 3]> {
            None
        }

        fn set_location(&mut self, _: [f64; 3]) {}
    }

    impl Projection<Target> for Rewound {
        fn of(target: &Target) -> Self {
            Self(target.interpolated, target.plain)
        }
    }

    /// Of a target that had these fields in these ticks. Sends are `interval` apart at most.
    fn history(states: impl Iterator<Item = (u64, f32, u64)>, interval: f64) -> RewindHistory {
        let (mut history, codec) = (RewindHistory::default(), StructCodec::of::<Target>());
        let mut previous = 0.0;
        for (tick, interpolated, plain) in states {
            let (now, rest_notice) = (tick as f64, tick as f64 + interval / 2.0);
            let time =
                SendTime { now, previous, interval, is_turn: true, rest_notice, horizon: 0.0 };
            let attachment = Attachment { base: None, teleports: 0 };
            let target = Target { interpolated, plain };
            history.record::<_, Rewound>((&target, &codec), attachment, &time);
            previous = now;
        }
        history
    }

    /// Its fields were both `n` in each tick `n` from 3 to 10.
    fn steady() -> RewindHistory {
        history((3..=CLOCK.tick).map(|tick| (tick, tick as f32, tick)), 1.0)
    }

    fn seen(history: &RewindHistory, drawn: f64, newest: u64, limit: u64) -> Option<(f32, u64)> {
        let (viewpoint, limit) = (viewpoint_at(drawn, newest, CLOCK), Duration::from_secs(limit));
        let (seen, _) = history.as_seen::<Rewound>(viewpoint, CLOCK, limit)?;
        Some((seen.0, seen.1))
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
