//! What a client shows of an entity: a track for each component that has `interpolate` fields.
//!
//! An engine draws from the components themselves. So the view is written into them for each frame, and
//! their true values are put back before anything else runs.

use std::sync::Arc;

use super::{AnyTrack, Attachment, Blend, Moment, Overlay, Sample, Track};
use crate::schema::{AnyId, Erased, Pose};
use crate::state::{ComponentIndex, Fields, FieldsMut, typed, typed_mut};

/// A type of component that has a view.
#[derive(Clone, Copy)]
pub(crate) struct Viewed {
    pub(crate) component: ComponentIndex,
    pub(crate) new_track: NewTrack,
    pub(crate) snap: Option<f64>,
    /// It has `from = owner` fields, which the view would overwrite.
    pub(crate) is_written_by_owner: bool,
}

pub(crate) type NewTrack = fn(Option<f64>) -> Box<dyn ComponentTrack>;

pub(crate) trait ComponentTrack: Send + Sync {
    fn track(&self) -> &dyn AnyTrack;
    fn track_mut(&mut self) -> &mut dyn AnyTrack;
    fn is_still(&self, now: &Moment) -> bool;
    /// Writes the view into the component, with the parts of `pose` in place of its own.
    fn show(&mut self, component: &mut Erased, now: &Moment, pose: Pose);
    /// Undoes [`Self::show`].
    fn hide(&mut self, component: &mut Erased);
}

struct Typed<C, V> {
    track: Track<V>,
    /// The component's own values, while the view has their place.
    hidden: Option<V>,
    component: std::marker::PhantomData<fn() -> C>,
}

pub(crate) fn new_track<C: 'static, V: Overlay<C>>(snap: Option<f64>) -> Box<dyn ComponentTrack> {
    let track = Track::new(|component| Some(V::of(component.downcast_ref()?)), snap);
    Box::new(Typed::<C, V> { track, hidden: None, component: std::marker::PhantomData })
}

impl<C: 'static, V: Overlay<C>> ComponentTrack for Typed<C, V> {
    fn track(&self) -> &dyn AnyTrack {
        &self.track
    }

    fn track_mut(&mut self) -> &mut dyn AnyTrack {
        &mut self.track
    }

    fn is_still(&self, now: &Moment) -> bool {
        self.track.is_still(now)
    }

    fn show(&mut self, component: &mut Erased, now: &Moment, pose: Pose) {
        let Some((mut view, _)) = self.track.shown(now) else { return };
        if let Some(location) = pose.location {
            Blend::set_location(&mut view, location);
        }
        if let Some(rotation) = pose.rotation {
            Blend::set_rotation(&mut view, rotation);
        }
        self.hidden = Some(V::of(typed(component)));
        view.write_to(typed_mut(component));
    }

    fn hide(&mut self, component: &mut Erased) {
        if let Some(own) = self.hidden.take() {
            own.write_to(typed_mut(component));
        }
    }
}

struct Part {
    of: Viewed,
    track: Box<dyn ComponentTrack>,
    /// The game has been shown something other than the component's own values.
    was_moving: bool,
}

pub(crate) struct EntityTrack {
    types: Arc<[Viewed]>,
    parts: Vec<Part>,
    is_live: bool,
    interval: f64,
    /// The time of the newest state, which alone says which components there are.
    newest: f64,
}

impl EntityTrack {
    pub(crate) fn new(types: Arc<[Viewed]>) -> Self {
        Self { types, parts: Vec::new(), is_live: false, interval: 0.0, newest: 0.0 }
    }

    /// Gives `add` each track with its component's sample. If the sample `is_newest`, a component that has come
    /// gets a track that starts with it, and one that has gone loses its own.
    fn add(
        &mut self,
        sample: Sample<Fields>,
        (is_newest, now): (bool, &Moment),
        mut add: impl FnMut(&mut dyn AnyTrack, Sample<Fields>),
    ) {
        let (store, entity) = sample.value.into_entity();
        for of in self.types.iter() {
            let place = self.parts.iter().position(|part| part.of.component == of.component);
            let is_present = store.read(entity, of.component, &mut |value| {
                let sample = sample.map(|_| Fields::Struct(value));
                if let Some(place) = place {
                    add(self.parts[place].track.track_mut(), sample);
                } else if is_newest {
                    let mut track = (of.new_track)(of.snap);
                    track.track_mut().restart(sample, (self.is_live, self.interval), None, now);
                    self.parts.push(Part { of: *of, track, was_moving: false });
                }
            });
            if let Some(place) = place.filter(|_| is_newest && !is_present) {
                self.parts.remove(place);
            }
        }
    }

    /// Writes the view into the entity, and says whether that differs from the entity's own values.
    pub(crate) fn show(
        &mut self,
        entity: FieldsMut,
        now: &Moment,
        pose: Pose,
        is_owned: bool,
    ) -> bool {
        let (store, entity) = entity.into_entity();
        for Part { of, track, was_moving } in &mut self.parts {
            let is_moving = !(track.is_still(now) || is_owned && of.is_written_by_owner);
            // After the last frame of a motion, the game must notice that the true values are back.
            if std::mem::replace(was_moving, is_moving) || is_moving {
                store.write(entity, of.component, &mut |value| {
                    if is_moving {
                        track.show(value, now, pose);
                    }
                });
            }
        }
        self.parts.iter().any(|part| part.was_moving)
    }

    /// Undoes [`Self::show`].
    pub(crate) fn hide(&mut self, entity: FieldsMut) {
        let (store, entity) = entity.into_entity();
        for part in self.parts.iter_mut().filter(|part| part.was_moving) {
            store.write_quietly(entity, part.of.component, &mut |value| part.track.hide(value));
        }
    }

    fn tracks(&self) -> impl Iterator<Item = &dyn AnyTrack> {
        self.parts.iter().map(|part| part.track.track())
    }
}

impl AnyTrack for EntityTrack {
    fn is_live(&self) -> bool {
        self.is_live
    }

    fn restart(
        &mut self,
        first: Sample<Fields>,
        kind: (bool, f64),
        easing: Option<f64>,
        now: &Moment,
    ) {
        (self.is_live, self.interval, self.newest) = (kind.0, kind.1, 0.0);
        self.add(first, (true, now), |track, first| track.restart(first, kind, easing, now));
    }

    fn receive(&mut self, sample: Sample<Fields>, now: &Moment) {
        let is_newest = !self.is_live && sample.time >= self.newest;
        if is_newest {
            self.newest = sample.time;
        }
        self.add(sample, (is_newest, now), |track, sample| track.receive(sample, now));
    }

    fn record(&mut self, sample: Sample<Fields>) {
        self.add(sample, (true, &Moment::default()), |track, sample| track.record(sample));
    }

    fn correct(&mut self, entity: Fields, attachment: Attachment, now: &Moment) {
        let sample =
            Sample { time: now.live, value: entity, velocity: None, is_resting: true, attachment };
        self.add(sample, (false, now), |track, sample| {
            track.correct(sample.value, attachment, now)
        });
    }

    fn base(&self) -> Option<AnyId> {
        self.tracks().next()?.base()
    }

    fn rebase(&mut self, base: Option<AnyId>, frames: [Pose; 2]) {
        for part in &mut self.parts {
            part.track.track_mut().rebase(base, frames);
        }
    }

    fn has_future(&self, now: &Moment) -> bool {
        self.tracks().any(|track| track.has_future(now))
    }

    fn pose(&self, now: &Moment) -> Option<(Pose, Option<AnyId>)> {
        let poses = self.tracks().filter_map(|track| track.pose(now));
        poses.reduce(|(first, base), (next, _)| (first.or(next), base))
    }
}
