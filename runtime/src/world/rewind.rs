//! Lag compensation: the past of `rewind` fields, and the moment of it that a client saw.

use super::{Actor, Authority, Entry, Slot, World};
use crate::replication::{PARTS_PER_TICK, Viewpoint};
use crate::schema::Id;
use crate::smoothing::{Blend, Projection, Sample, Samples};

/// Where a tick stands in a history. All in seconds.
pub(super) struct Recording {
    time: f64,
    interval: f64,
    horizon: f64,
    snap: Option<f64>,
}

pub(super) fn record<A: Actor>(entry: &mut Entry, now: &Recording) {
    let Some(value) = entry.at_rest().downcast_ref().map(A::Rewound::of) else { return };
    let footing = entry.links.into();
    let new = || Box::new(Samples::<A::Rewound>::new(now.interval, now.snap)) as _;
    if let Some(past) = entry.past.get_or_insert_with(new).downcast_mut::<Samples<A::Rewound>>() {
        past.record(
            Sample { time: now.time, value, velocity: None, is_resting: true, footing },
            now.horizon,
        );
    }
}

impl World {
    /// On a client, once a frame.
    pub(crate) fn note_viewpoint(&mut self, drawn_seconds: f64, newest: u64) {
        let ticks = drawn_seconds * f64::from(self.tick_rate);
        let (parts, nearest) = ((ticks * PARTS_PER_TICK as f64) as u64, ticks.round() as u64);
        // A teleport is shown from its tick on, so rounding must stay on the same side of that.
        let drawn = match drawn_seconds < self.seconds_at(nearest) {
            true => parts.min((nearest * PARTS_PER_TICK).saturating_sub(1)),
            false => parts.max(nearest * PARTS_PER_TICK),
        };
        self.viewpoint = self.has_rewind.then_some(Viewpoint { drawn, newest });
    }

    /// On the server, for the actors whose changes go out in this send. A history of these has the
    /// states that clients draw from, and one of every tick would not.
    pub(crate) fn record_pasts(&mut self, slots: &[Slot], send_interval: u32) {
        if !self.has_rewind {
            return;
        }
        let (time, send_interval) =
            (self.seconds_at(self.tick), self.seconds_at(send_interval.into()));
        let horizon = time - self.max_rewind.as_secs_f64();
        for slot in slots {
            let (kind, entry) = self.kind_and_entry(*slot);
            let (interval, descriptor) =
                (kind.update_interval(send_interval), kind.codec.descriptor());
            if descriptor.rewound != 0 && !entry.is_gone() {
                (kind.dispatch.record)(
                    entry,
                    &Recording { time, interval, horizon, snap: descriptor.snap },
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
        let newest = allowed(self.seconds_at(viewpoint.newest));
        let latest = past.latest(newest)?;
        let middle = (viewpoint.drawn as f64 + 0.5) / PARTS_PER_TICK as f64 * self.seconds_at(1);
        let drawn = past.as_drawn(allowed(middle), newest)?;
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
