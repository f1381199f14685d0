//! One actor's recent states, and the path through them.

use std::collections::VecDeque;

use super::Blend;
use crate::schema::{AnyId, MAX_EXTRAPOLATION, Point, distance_squared, moved};

/// A second at the highest tick rate.
pub(crate) const MAX_SAMPLES: usize = 1024;
/// Without `snap`, a step is a teleport if it is this long, and this many times as fast as those
/// around it.
const MIN_TELEPORT: f64 = 1.0;
const TELEPORT_SPEED_RATIO: f64 = 5.0;
/// A velocity that is more than this many times the step's own would make the curve loop.
const MAX_TANGENT_RATIO: f64 = 3.0;

/// What a sample's location is relative to. Samples that differ in it are not interpolated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attachment {
    pub(crate) base: Option<AnyId>,
    pub(crate) teleports: u8,
}

impl From<crate::schema::Links> for Attachment {
    fn from(links: crate::schema::Links) -> Self {
        Self { base: links.base, teleports: links.teleports }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Sample<V> {
    /// In seconds.
    pub(crate) time: f64,
    pub(crate) value: V,
    pub(crate) velocity: Option<Point>,
    /// It stayed like this until shortly before the next sample.
    pub(crate) is_resting: bool,
    pub(crate) attachment: Attachment,
}

impl<V> Sample<V> {
    pub(super) fn map<W>(self, convert: impl FnOnce(V) -> W) -> Sample<W> {
        let Self { time, value, velocity, is_resting, attachment } = self;
        Sample { time, value: convert(value), velocity, is_resting, attachment }
    }
}

pub(crate) struct Samples<V> {
    /// In order of time.
    pub(super) samples: VecDeque<Sample<V>>,
    /// The usual time between two samples of something that moves.
    pub(super) interval: f64,
    pub(super) snap: Option<f64>,
}

fn length(vector: Point) -> f64 {
    distance_squared(vector, [0.0; 3]).sqrt()
}

pub(super) fn distance<V: Blend>(a: &V, b: &V) -> Option<f64> {
    Some(distance_squared(a.location()?, b.location()?).sqrt())
}

impl<V: Blend> Samples<V> {
    pub(crate) fn new(interval: f64, snap: Option<f64>) -> Self {
        Self { samples: VecDeque::new(), interval, snap }
    }

    /// Adds a sample, and forgets those that have no bearing on `horizon` or later.
    pub(crate) fn insert(&mut self, sample: Sample<V>, horizon: f64) {
        let place = self
            .samples
            .iter()
            .rposition(|other| other.time < sample.time)
            .map_or(0, |before| before + 1);
        match self.samples.get_mut(place).filter(|other| other.time == sample.time) {
            Some(same) => {
                *same = Sample { is_resting: same.is_resting || sample.is_resting, ..sample }
            }
            None => self.samples.insert(place, sample),
        }
        while self.samples.get(3).is_some_and(|fourth| fourth.time <= horizon)
            || self.samples.len() > MAX_SAMPLES
        {
            self.samples.pop_front();
        }
    }

    /// Notes that nothing has changed since the last sample.
    pub(crate) fn rest(&mut self) {
        if let Some(last) = self.samples.back_mut() {
            last.is_resting = true;
        }
    }

    /// The step that starts at a sample: its ends, and how long it takes.
    fn step(&self, index: usize) -> Option<(&Sample<V>, &Sample<V>, f64)> {
        let (from, to) = (self.samples.get(index)?, self.samples.get(index + 1)?);
        let span = to.time - from.time;
        Some((from, to, if from.is_resting { span.min(self.interval) } else { span }))
    }

    pub(super) fn speed(&self, index: usize) -> Option<f64> {
        let (from, to, span) =
            self.step(index).filter(|(from, to, _)| from.attachment == to.attachment)?;
        Some(distance(&from.value, &to.value)? / span)
    }

    /// The step, unless it is a teleport by what the first `known` samples show.
    fn path(&self, index: usize, known: usize) -> Option<(&Sample<V>, &Sample<V>, f64)> {
        let step @ (from, to, span) =
            self.step(index).filter(|(from, to, _)| from.attachment == to.attachment)?;
        let distance = distance(&from.value, &to.value).unwrap_or_default();
        if distance <= self.snap.unwrap_or(MIN_TELEPORT) {
            return Some(step);
        }
        let before =
            index.checked_sub(1).filter(|_| !from.is_resting).and_then(|index| self.speed(index));
        let after = self.speed(index + 1).filter(|_| !to.is_resting && index + 2 < known);
        let speeds = [before, after, from.velocity.map(length), to.velocity.map(length)];
        let usual = span * speeds.into_iter().flatten().fold(0.0, f64::max);
        let limit = self.snap.map_or(usual * TELEPORT_SPEED_RATIO, |snap| usual + snap);
        (distance <= limit).then_some(step)
    }

    /// The value at `time`, which before the first sample is that sample's.
    pub(crate) fn at(&self, time: f64) -> Option<(V, Attachment)> {
        self.at_by(time, self.samples.len())
    }

    fn at_by(&self, time: f64, known: usize) -> Option<(V, Attachment)> {
        let index = self.samples.iter().rposition(|sample| sample.time <= time).unwrap_or(0);
        let sample = self.samples.get(index)?;
        let moved_on = match self.path(index, known) {
            Some((from, to, span)) => interpolate(from, to, span, 1.0 - (to.time - time) / span),
            None if index + 1 < self.samples.len() || sample.is_resting => None,
            None => self.extrapolate(index, (time - sample.time).min(MAX_EXTRAPOLATION)),
        };
        Some((moved_on.unwrap_or_else(|| sample.value.clone()), sample.attachment))
    }

    /// The value at `time` for a client that had only the samples up to `newest`, and that perhaps
    /// knew that the actor rests after the last of those.
    pub(crate) fn as_drawn(
        &self,
        time: f64,
        newest: f64,
        knows_of_rest: bool,
    ) -> Option<(V, Attachment)> {
        let index = self.samples.iter().rposition(|sample| sample.time <= newest)?;
        let last = &self.samples[index];
        if time <= last.time {
            return self.at_by(time, index + 1);
        }
        let ahead = if knows_of_rest { 0.0 } else { (time - last.time).min(MAX_EXTRAPOLATION) };
        Some((
            self.extrapolate(index, ahead).unwrap_or_else(|| last.value.clone()),
            last.attachment,
        ))
    }

    fn extrapolate(&self, index: usize, ahead: f64) -> Option<V> {
        let last = self.samples.get(index).filter(|_| ahead > 0.0)?;
        let mut value = match index.checked_sub(1).and_then(|before| self.path(before, index + 1)) {
            Some((from, _, span)) => {
                V::blend(&from.value, &last.value, (1.0 + ahead / span) as f32, &last.value)
            }
            None => last.value.clone(),
        };
        if let Some((location, velocity)) = last.value.location().zip(last.velocity) {
            value.set_location(moved(location, velocity, ahead));
        }
        Some(value)
    }
}

/// Linear, with the location on a cubic Hermite curve if both velocities are known.
fn interpolate<V: Blend>(from: &Sample<V>, to: &Sample<V>, span: f64, t: f64) -> Option<V> {
    if t <= 0.0 {
        return None;
    }
    let mut value = V::blend(&from.value, &to.value, t as f32, &from.value);
    let ends = from.value.location().zip(to.value.location());
    if let Some(((start, end), (leaving, arriving))) = ends.zip(from.velocity.zip(to.velocity)) {
        let longest = MAX_TANGENT_RATIO * distance_squared(start, end).sqrt();
        let seconds = |velocity: Point| span.min(longest / length(velocity));
        let eased = t * t * (3.0 - 2.0 * t);
        let point = std::array::from_fn(|axis| start[axis] + (end[axis] - start[axis]) * eased);
        let point = moved(point, leaving, seconds(leaving) * t * (1.0 - t) * (1.0 - t));
        value.set_location(moved(point, arriving, seconds(arriving) * t * t * (t - 1.0)));
    }
    Some(value)
}
