//! Lag compensation: the past of `rewind` fields, and the moment of it that a client saw.

use super::{Actor, Authority, Entry, World};
use crate::schema::Id;
use crate::smoothing::{Blend, Projection, Sample, Samples};

/// The parts into which a viewpoint divides a tick.
pub(crate) const PARTS_PER_TICK: u64 = 32;

/// What a client had on its screen when it made a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Viewpoint {
    /// The moment that its views showed, in parts of ticks.
    pub(crate) drawn: u64,
    /// The newest tick that it had heard of, which is what actors' own fields showed.
    pub(crate) newest: u64,
}

/// Where a tick stands in a history. All in seconds.
pub(super) struct Recording {
    time: f64,
    interval: f64,
    horizon: f64,
    snap: Option<f64>,
}

pub(super) fn record<A: Actor>(entry: &mut Entry, now: &Recording) {
    let Some(value) = entry.at_rest().downcast_ref().map(A::Rewound::of) else { return };
    let new = || Box::new(Samples::<A::Rewound>::new(now.interval, now.snap)) as _;
    if let Some(past) = entry.past.get_or_insert_with(new).downcast_mut::<Samples<A::Rewound>>() {
        let footing = entry.links.footing();
        past.record(
            Sample { time: now.time, value, velocity: None, is_resting: true, footing },
            now.horizon,
        );
    }
}

impl World {
    /// On a client, once a frame.
    pub(crate) fn note_viewpoint(&mut self, drawn_seconds: f64, newest: u64) {
        let parts = drawn_seconds * f64::from(self.tick_rate) * PARTS_PER_TICK as f64;
        self.viewpoint =
            self.has_rewind.then_some(Viewpoint { drawn: parts.round() as u64, newest });
    }

    /// On the server, after each tick. An actor that was not touched costs nothing.
    pub(crate) fn record_pasts(&mut self) {
        if !self.has_rewind {
            return;
        }
        let (time, interval) = (self.seconds_at(self.tick), self.seconds_at(1));
        let horizon = time - self.max_rewind.as_secs_f64();
        for slot in &self.marked {
            let entry = &mut self.entries[*slot];
            let kind = &self.kinds[entry.kind];
            if kind.codec.layout().rewound != 0 && !entry.is_gone() {
                (kind.dispatch.record)(
                    entry,
                    &Recording { time, interval, horizon, snap: kind.codec.layout().snap },
                );
            }
        }
    }

    fn rewound<A: Actor>(&self, entry: &Entry) -> Option<A::Rewound> {
        let Some(viewpoint) = self.viewpoint else {
            return entry.value.as_deref()?.downcast_ref().map(A::Rewound::of);
        };
        let past = entry.past.as_deref()?.downcast_ref::<Samples<A::Rewound>>()?;
        let now = self.seconds_at(self.tick);
        let allowed = |time: f64| time.clamp(now - self.max_rewind.as_secs_f64(), now);
        let latest = past.latest(allowed(self.seconds_at(viewpoint.newest)))?;
        let (drawn, _) =
            past.at(allowed(self.seconds_at(viewpoint.drawn) / PARTS_PER_TICK as f64))?;
        Some(A::Rewound::blend(&drawn, &drawn, 0.0, &latest.value))
    }
}

impl<A> Authority<'_, A> {
    /// An actor's `rewind` fields as the client whose call or move is running saw them, in a struct
    /// with the same field names: from its view if they are `interpolate`, else from its copy.
    ///
    /// It goes back by [`ServerConfig::max_rewind`](crate::ServerConfig::max_rewind) at most.
    /// Outside a client's call it gives the present. `None` if the actor has gone, or is too new
    /// for the client to have heard of it.
    pub fn rewound<B: Actor>(&self, id: Id<B>) -> Option<B::Rewound> {
        self.world.rewound::<B>(&self.world.entries[self.world.find(id.any())?])
    }

    /// [`Self::rewound`] for every actor of one type that is not running.
    pub fn iter_rewound<B: Actor>(&self) -> impl Iterator<Item = (Id<B>, B::Rewound)> {
        self.world.iter::<B>().filter_map(|(id, _)| Some((id, self.rewound(id)?)))
    }
}
