//! What a client shows of one actor: a path through samples, without a jolt when that changes.

use std::any::Any;

use super::samples::distance;
use super::{Attachment, Blend, Sample, Samples};
use crate::schema::{AnyId, Erased, MAX_EXTRAPOLATION, Pose};
use crate::state::Fields;

/// The seconds in which a view makes up for a change of its path.
pub(crate) const GLIDE: f64 = 0.15;
/// Without `snap`, a change snaps if it is over this, and over half a second's travel.
const MIN_SNAP: f64 = 2.0;

/// A frame, on the three clocks that views use. All are in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    /// The server's time that buffered states are shown for.
    pub(crate) buffered: f64,
    /// Between the client's last two ticks, for actors that it moves itself.
    pub(crate) live: f64,
    pub(crate) wall: f64,
}

/// The view is off its path by `shown - path`, and less so with time.
struct Glide<V> {
    shown: V,
    path: V,
    since: f64,
    seconds: f64,
}

pub(crate) struct Track<V> {
    project: fn(&Erased) -> Option<V>,
    samples: Samples<V>,
    /// The samples are the actor's own fields after each of the client's ticks.
    is_live: bool,
    /// While it is live, the server's states that it is given.
    standby: Samples<V>,
    glide: Option<Glide<V>>,
}

/// A [`Track`] of any type. The values that it is given are actors or entities.
pub(crate) trait AnyTrack: Any + Send + Sync {
    fn is_live(&self) -> bool;
    /// Changes to the other kind of samples, which come `interval` apart. With an `easing`, the view
    /// takes so many seconds to get there, however far that is.
    fn restart(
        &mut self,
        first: Sample<Fields>,
        kind: (bool, f64),
        easing: Option<f64>,
        now: &Moment,
    );
    /// Adds a state from the server.
    fn receive(&mut self, sample: Sample<Fields>, now: &Moment);
    /// Adds the state after a tick of the client's.
    fn record(&mut self, sample: Sample<Fields>);
    /// Moves a live path so that it ends in the state to which the server has corrected it.
    fn correct(&mut self, actor: Fields, attachment: Attachment, now: &Moment);
    /// The base of its newest sample.
    fn base(&self) -> Option<AnyId>;
    /// Makes its path relative to `base`. `frames` has the world's poses of the old base and of the new.
    fn rebase(&mut self, base: Option<AnyId>, frames: [Pose; 2]);
    /// Whether it has states from the server that are yet to be shown.
    fn has_future(&self, now: &Moment) -> bool;
    /// The pose as shown, and the base to which it is relative.
    fn pose(&self, now: &Moment) -> Option<(Pose, Option<AnyId>)>;
}

/// `value + to - from`, in terms of interpolation alone.
fn shift<V: Blend>(value: &V, from: &V, to: &V) -> V {
    V::blend(from, &V::blend(value, to, 0.5, value), 2.0, value)
}

impl<V: Blend> Track<V> {
    pub(crate) fn new(project: fn(&Erased) -> Option<V>, snap: Option<f64>) -> Self {
        Self {
            project,
            samples: Samples::new(0.0, snap),
            is_live: false,
            standby: Samples::new(0.0, snap),
            glide: None,
        }
    }

    fn on_path(&self, now: &Moment) -> Option<(V, Attachment)> {
        self.samples.at(if self.is_live { now.live } else { now.buffered })
    }

    pub(crate) fn shown(&self, now: &Moment) -> Option<(V, Attachment)> {
        let (value, attachment) = self.on_path(now)?;
        let Some(glide) =
            self.glide.as_ref().filter(|glide| now.wall - glide.since < glide.seconds)
        else {
            return Some((value, attachment));
        };
        let left = 1.0 - (now.wall - glide.since) / glide.seconds;
        let off_path = shift(&value, &glide.path, &glide.shown);
        Some((V::blend(&value, &off_path, (left * left) as f32, &value), attachment))
    }

    /// Whether it shows the server's newest state, and will until another comes.
    pub(super) fn is_still(&self, now: &Moment) -> bool {
        let has_arrived = |last: &Sample<V>| last.is_resting && last.time <= now.buffered;
        !self.is_live
            && self.samples.samples.back().is_none_or(has_arrived)
            && self.glide.as_ref().is_none_or(|glide| now.wall - glide.since >= glide.seconds)
    }

    fn projected(&self, sample: Sample<Fields>) -> Option<Sample<V>> {
        let value = (self.project)(sample.value.into_struct())?;
        Some(sample.map(|_| value))
    }

    /// Makes a change to the path, from which the view glides on unless it is a large one.
    fn reroute(&mut self, now: &Moment, easing: Option<f64>, change: impl FnOnce(&mut Self)) {
        let before = self.shown(now);
        // An easing that is under way goes on through the corrections that it brings.
        let left = self.glide.as_ref().map(|glide| glide.since + glide.seconds - now.wall);
        let easing = easing.or(left.filter(|left| *left > GLIDE + 1e-9));
        let speed =
            self.samples.samples.len().checked_sub(2).and_then(|last| self.samples.speed(last));
        change(self);
        let limit = self
            .samples
            .snap
            .unwrap_or(MIN_SNAP.max(speed.unwrap_or_default() * MAX_EXTRAPOLATION));
        self.glide = before.zip(self.on_path(now)).and_then(|((shown, old), (path, new))| {
            let is_small = old == new
                && (easing.is_some()
                    || distance(&shown, &path).is_none_or(|distance| distance <= limit));
            is_small.then_some(Glide {
                shown,
                path,
                since: now.wall,
                seconds: easing.unwrap_or(GLIDE),
            })
        });
    }
}

impl<V: Blend> AnyTrack for Track<V> {
    fn is_live(&self) -> bool {
        self.is_live
    }

    fn restart(
        &mut self,
        first: Sample<Fields>,
        (is_live, interval): (bool, f64),
        easing: Option<f64>,
        now: &Moment,
    ) {
        let first = self.projected(first);
        self.reroute(now, easing, |track| {
            (track.is_live, track.samples.interval) = (is_live, interval);
            let standby = std::mem::take(&mut track.standby.samples);
            let is_ready = !is_live && easing.is_some() && !standby.is_empty();
            let new = if is_ready { standby } else { first.into_iter().collect() };
            track.samples.samples = new;
        });
    }

    fn receive(&mut self, sample: Sample<Fields>, now: &Moment) {
        let Some(sample) = self.projected(sample) else { return };
        if self.is_live {
            return self.standby.insert(sample, now.buffered);
        }
        // It has a bearing on the step that it ends, and on whether the one before is a teleport.
        let mut earlier =
            self.samples.samples.iter().rev().filter(|other| other.time <= sample.time);
        let is_timely = earlier.nth(1).is_some_and(|other| other.time > now.buffered);
        let insert = |track: &mut Self| track.samples.insert(sample, now.buffered);
        if is_timely { insert(self) } else { self.reroute(now, None, insert) }
    }

    fn record(&mut self, sample: Sample<Fields>) {
        if let Some(sample) = self.projected(sample) {
            let horizon = sample.time;
            self.samples.insert(sample, horizon);
        }
    }

    fn correct(&mut self, actor: Fields, attachment: Attachment, now: &Moment) {
        let (Some(new), Some(old)) =
            ((self.project)(actor.into_struct()), self.samples.samples.back().cloned())
        else {
            return;
        };
        self.reroute(now, None, |track| {
            let mut samples = track.samples.samples.iter_mut().rev();
            samples
                .next()
                .into_iter()
                .for_each(|last| (last.value, last.attachment) = (new.clone(), attachment));
            for sample in samples.filter(|sample| sample.attachment == old.attachment) {
                (sample.value, sample.attachment) =
                    (shift(&sample.value, &old.value, &new), attachment);
            }
        });
    }

    fn base(&self) -> Option<AnyId> {
        self.samples.samples.back()?.attachment.base
    }

    fn rebase(&mut self, base: Option<AnyId>, [from, to]: [Pose; 2]) {
        let convert = |value: &mut V| {
            let pose = to.relative(from.carry(Pose::new(value.location(), value.rotation())));
            if let Some(location) = pose.location {
                value.set_location(location);
            }
            if let Some(rotation) = pose.rotation {
                value.set_rotation(rotation);
            }
        };
        let old = self.base();
        for sample in self.samples.samples.iter_mut().filter(|sample| sample.attachment.base == old)
        {
            convert(&mut sample.value);
            sample.attachment.base = base;
        }
        if let Some(Glide { shown, path, .. }) = &mut self.glide {
            convert(shown);
            convert(path);
        }
    }

    fn has_future(&self, now: &Moment) -> bool {
        !self.is_live && self.samples.samples.back().is_some_and(|last| last.time > now.buffered)
    }

    fn pose(&self, now: &Moment) -> Option<(Pose, Option<AnyId>)> {
        let (value, attachment) = self.shown(now)?;
        Some((Pose::new(value.location(), value.rotation()), attachment.base))
    }
}
