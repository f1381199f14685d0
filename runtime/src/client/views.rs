//! Keeps a track for each actor that has `interpolate` fields, and answers what to draw.

use std::any::Any;
use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashMap;

use super::Client;
use super::mirror::Mirror;
use crate::interest::{Population, Slot};
use crate::replication::{Identity, Observation};
use crate::schema::{AnyId, Erased, Id, Orientation, Pose, Role, Vector};
use crate::smoothing::{AnyTrack, EntityTrack, GLIDE, Moment, Projection, Sample, Track};
use crate::state::Fields;
use crate::world::{Actor, Error, Predicted, World, copies};

/// In seconds: how far behind the views, and at most behind the clock, a lost base is remembered.
const DEPARTED_MARGIN: f64 = 1.0;
const MAX_DEPARTED_AGE: Duration = Duration::from_secs(60);
/// A view changes over between the past and the predicted present in this many times the gap between
/// them. At under 2 it would go backwards.
const EASING_RATIO: f64 = 2.5;
const MAX_EASING: f64 = 2.0;

#[derive(Default)]
pub(super) struct Views {
    tracks: HashMap<AnyId, Box<dyn AnyTrack>>,
    /// The tracks of actors that have gone, until views reach their end. Others may ride on them.
    fading: HashMap<AnyId, Box<dyn AnyTrack>>,
    live: BTreeSet<AnyId>,
    /// Those that the game simulates for itself.
    chosen: BTreeSet<AnyId>,
    /// For each kind, an actor through which a state becomes a view.
    models: HashMap<usize, Box<Erased>>,
    /// The entities whose views may differ from their components.
    restless: BTreeSet<AnyId>,
    pub(super) now: Moment,
    has_advanced: bool,
    /// The last update ended with a tick, with no time left over.
    was_aligned: bool,
    /// The newest time that any sample has, and the client's own when the last came.
    newest: Option<(f64, f64)>,
    /// The client's own time at which the last changeover ends.
    eased_until: f64,
}

fn own_state(world: &World, slot: Slot, time: f64) -> Sample<Fields<'_>> {
    let entry = world.entry(slot);
    Sample {
        time,
        value: world.fields(slot),
        velocity: None,
        is_resting: true,
        attachment: entry.links.into(),
    }
}

impl Views {
    /// Whether this client moves the actor itself, so that the server's states are out of date.
    fn is_live(&self, world: &World, slot: Slot) -> bool {
        let (entry, kind) = (world.entry(slot), world.kind(slot));

        entry.role == Role::Authority
            || !entry.is_replicated
            || entry.is_member()
            || world.moves().spawns().contains(entry.id)
            || (entry.client.is_some()
                && world.client().control().steers()
                && kind.steered() & kind.codec.descriptor().interpolated != 0)
            || self.chosen.contains(&entry.id)
    }

    /// Gives an actor the kind of track that it needs now.
    fn revise(&mut self, world: &World, mirror: &mut Mirror, slot: Slot, send_interval: f64) {
        let (id, kind, is_live) =
            (world.entry(slot).id, world.kind(slot), self.is_live(world, slot));
        if self.tracks.get(&id).map_or(!is_live, |track| track.is_live() == is_live) {
            return;
        }
        let track = self.tracks.entry(id).or_insert_with(|| kind.new_track());
        let (time, interval) = match is_live {
            true => (world.seconds_at(world.tick()), world.seconds_at(1)),
            false => (0.0, kind.update_interval(send_interval)),
        };
        // A predicted actor is shown this much later in its life than a buffered one.
        let timeline = world.moves().timeline();
        let gap = world.seconds_at(timeline.server_tick(world.tick())) - self.now.buffered;
        let is_changeover =
            timeline.is_on() && world.entry(slot).is_replicated && track.pose(&self.now).is_some();
        let easing = is_changeover.then_some((EASING_RATIO * gap).clamp(GLIDE, MAX_EASING));
        track.restart(own_state(world, slot, time), (is_live, interval), easing, &self.now);
        self.eased_until = self.eased_until.max(self.now.wall + easing.unwrap_or_default());
        mirror.observe_again(world, id);
        if kind.is_entity() {
            self.restless.insert(id);
        }
        _ = if is_live { self.live.insert(id) } else { self.live.remove(&id) };
    }

    /// Follows what has been spawned, destroyed, received and corrected.
    pub(super) fn follow(&mut self, world: &mut World, mirror: &mut Mirror) {
        let send_interval = world.seconds_at(mirror.send_interval());
        for id in world.client_mut().drain_ended_views() {
            if let Some(track) = self.tracks.remove(&id) {
                self.fading.insert(id, track);
            }
            self.live.remove(&id);
        }
        self.chosen.retain(|id| world.find(*id).is_some());
        self.follow_bases(world);
        for id in mirror.drain_rewritten().filter(|id| self.live.contains(id)) {
            if let Some((slot, track)) = world.find(id).zip(self.tracks.get_mut(&id)) {
                let entry = world.entry(slot);
                track.correct(world.fields(slot), entry.links.into(), &self.now);
                self.newest = Some((self.newest.map_or(0.0, |(time, _)| time), self.now.wall));
            }
        }
        for id in world.client_mut().take_stale_views() {
            if let Some(slot) = world.find(id) {
                self.revise(world, mirror, slot, send_interval);
            }
        }
        let mut observed = std::mem::take(mirror.observed_mut());
        observed.sort_by_key(|observation| observation.state.tick);
        for observation in
            observed.drain(..).filter(|observation| mirror.holds(observation.identity.id))
        {
            self.receive(world, &observation, send_interval);
        }
        *mirror.observed_mut() = observed;
    }

    /// Carries the views of the predicted set over to the bases that a tick or a rollback has given them, so
    /// that boarding is as smooth as any other step.
    fn follow_bases(&mut self, world: &World) {
        for slot in world.moves().members() {
            let (id, new) = (world.entry(slot).id, world.entry(slot).links.base);
            let old =
                self.tracks.get(&id).filter(|track| track.is_live()).map(|track| track.base());
            let Some(old) = old.filter(|old| *old != new) else { continue };
            let frame = |base: Option<AnyId>| {
                base.map_or(Some(Pose::default()), |base| self.pose(world, base))
            };
            if let Some((from, to)) = frame(old).zip(frame(new))
                && let Some(track) = self.tracks.get_mut(&id)
            {
                track.rebase(new, [from, to]);
            }
        }
    }

    fn receive(
        &mut self,
        world: &World,
        Observation { identity: Identity { id, kind }, state }: &Observation,
        send_interval: f64,
    ) {
        let slot = world.find(*id).filter(|slot| world.entry(*slot).kind == *kind);
        // A member that may leave the set needs the server's path to go back to.
        let may_leave = |slot| {
            world.entry(slot).is_member()
                && world.kind(slot).predicted != Predicted::Always
                && world.entry(slot).client.is_none()
        };
        let Some(slot) = slot.filter(|slot| !self.live.contains(id) || may_leave(*slot)) else {
            return;
        };
        let codec = world.codec(slot);
        let (interpolated, carried) =
            (codec.descriptor().interpolated, state.header.visibility.carried());
        let model = self.models.entry(*kind).or_insert_with(|| codec.default_actor());
        // A field that a condition hides keeps the value that the actor has.
        let hidden = Some(interpolated & !carried).filter(|hidden| *hidden != 0);
        let kept = hidden.map(|hidden| (codec.row_of(&world.fields(slot), hidden), hidden));
        let sources = kept.iter().map(|(snapshot, fields)| (snapshot, *fields));
        let absences = codec.descriptor().absences;
        // The components that are there come first, since a hidden field must have one to go into.
        let mut sources = [(&state.row, absences)]
            .into_iter()
            .filter(|_| absences != 0)
            .chain(sources)
            .chain([(&state.row, interpolated & carried)]);
        if sources.any(|(snapshot, fields)| codec.apply(snapshot, &mut **model, fields).is_err()) {
            return;
        }
        let tick = state.tick.saturating_sub(state.timing.age.into());
        // A view runs on the server's clock, and a velocity is in game time.
        let speed = world.time().scale_in(tick).speed();
        let velocity = codec.motion(&state.row, carried).and_then(|(_, velocity)| velocity);
        let sample = Sample {
            time: world.seconds_at(tick),
            value: Fields::Struct(&**model),
            velocity: velocity.map(|velocity| velocity.map(|axis| axis * speed)),
            is_resting: state.timing.is_resting,
            attachment: state.header.links.into(),
        };
        self.newest = Some((
            self.newest.map_or(sample.time, |(time, _)| time.max(sample.time)),
            self.now.wall,
        ));
        if absences != 0 {
            self.restless.insert(*id);
        }
        if let Some(track) = self.tracks.get_mut(id) {
            return track.receive(sample, &self.now);
        }
        let (kind, now) = (world.kind(slot), &self.now);
        let track = self.tracks.entry(*id).or_insert_with(|| kind.new_track());
        track.restart(sample, (false, kind.update_interval(send_interval)), None, now);
    }

    /// Notes where a tick has left the actors that this client moves.
    pub(super) fn record(&mut self, world: &World) {
        for id in &self.live {
            if let Some((slot, track)) = world.find(*id).zip(self.tracks.get_mut(id)) {
                let state = own_state(world, slot, world.seconds_at(world.tick()));
                track.record(Sample { is_resting: false, ..state });
            }
        }
    }

    /// Moves on to a frame that is `fraction` of a tick after the client's last.
    pub(super) fn advance(&mut self, world: &mut World, buffered: f64, wall: f64, fraction: f64) {
        // A game that draws once per tick has nothing to show in between, and need not wait.
        let is_aligned =
            std::mem::replace(&mut self.was_aligned, fraction == 0.0) && fraction == 0.0;
        let behind = if is_aligned { 0.0 } else { (1.0 - fraction) * world.seconds_at(1) };
        self.now = Moment { buffered, live: world.seconds_at(world.tick()) - behind, wall };
        self.has_advanced = true;
        self.fading.retain(|_, track| track.has_future(&self.now));
        let horizon = Duration::try_from_secs_f64(buffered - DEPARTED_MARGIN).unwrap_or_default();
        world.forget_departed(horizon.max(world.time().now().saturating_sub(MAX_DEPARTED_AGE)));
    }

    /// The server's time that is shown, once there is any.
    pub(super) fn shown_time(&self) -> Option<f64> {
        self.has_advanced.then_some(self.now.buffered)
    }

    fn entity_track(&mut self, id: AnyId) -> Option<&mut EntityTrack> {
        (&mut **self.tracks.get_mut(&id)? as &mut dyn Any).downcast_mut()
    }

    /// The view of an entity that has changed its base, as an offset from the new one. An engine knows only that.
    fn rebased_pose(&self, world: &World, slot: Slot) -> Option<Pose> {
        let (id, new) = (world.entry(slot).id, world.entry(slot).links.base);
        let (own, _) = self.tracks.get(&id)?.pose(&self.now).filter(|(_, shown)| *shown != new)?;
        let base = new.map_or(Some(Pose::default()), |base| self.pose(world, base))?;
        Some(base.relative(self.pose(world, id)?).limited_to(own))
    }

    /// Writes the views of entities into their components.
    fn show(&mut self, world: &mut World) {
        let restless = std::mem::take(&mut self.restless).into_iter();
        let found = restless.filter_map(|id| Some((id, world.find(id)?)));
        let poses: Vec<_> =
            found.map(|(id, slot)| (id, slot, self.rebased_pose(world, slot))).collect();
        let now = self.now;
        let moving = poses.into_iter().filter(|&(id, slot, pose)| {
            let is_owned = world.entry(slot).client.is_some() && world.client().control().steers();
            let (_, entity) = copies::codec_and_copy(world, slot);
            self.entity_track(id).is_some_and(|track| {
                track.show(entity, &now, pose.unwrap_or_default(), is_owned) || track.is_live()
            })
        });
        self.restless = moving.map(|(id, ..)| id).collect::<Vec<_>>().into_iter().collect();
    }

    fn hide(&mut self, world: &mut World) {
        let restless = std::mem::take(&mut self.restless);
        for &id in &restless {
            if let Some((slot, track)) = world.find(id).zip(self.entity_track(id)) {
                track.hide(copies::codec_and_copy(world, slot).1);
            }
        }
        self.restless = restless;
    }

    /// An actor's own pose as it is shown, and the base to which that is relative.
    fn own_pose(&self, world: &World, id: AnyId) -> Option<(Pose, Option<AnyId>)> {
        let Some(slot) = world.find(id) else {
            let shown = self.fading.get(&id).and_then(|track| track.pose(&self.now));
            let last_known = || Some((world.client().departed().origin(id)?, None));
            return shown.filter(|(pose, _)| pose.location.is_some()).or_else(last_known);
        };
        let entry = world.entry(slot);
        let newest = world.codec(slot).pose(&world.fields(slot));
        let shown = self.tracks.get(&id).and_then(|track| track.pose(&self.now));
        let (shown, base) = shown.unwrap_or((newest, entry.links.base));
        // An offset that is not smoothed is the newest, and belongs with the newest base.
        let is_smoothed =
            shown.location.is_some() || newest.location.is_none() && shown.rotation.is_some();
        Some((shown.or(newest), if is_smoothed { base } else { entry.links.base }))
    }

    /// An actor's pose in the world, from what is shown of it and of its bases.
    fn pose(&self, world: &World, id: AnyId) -> Option<Pose> {
        let link = |id| self.own_pose(world, id);
        Pose::of_links(link(id)?, world.slot_count() + self.fading.len(), link)
    }

    /// [`Self::pose`], or the newest. A link that slows takes views back, perhaps to a base that has
    /// been forgotten.
    fn pose_or_newest(&self, world: &World, id: AnyId) -> Option<Pose> {
        let slot = world.find(id)?;
        self.pose(world, id).or_else(|| world.pose(slot))
    }

    /// Whether the game simulates an actor for itself.
    pub(super) fn is_chosen(&self, id: AnyId) -> bool {
        self.chosen.contains(&id)
    }

    /// Whether every view has caught up with what has arrived.
    pub(super) fn are_settled(&self) -> bool {
        self.now.wall >= self.eased_until
            && self.newest.is_none_or(|(time, wall)| {
                self.now.buffered >= time && self.now.wall - wall >= GLIDE
            })
    }
}

impl Client {
    /// Writes the views of entities into their components, until [`Self::hide_views`].
    pub(crate) fn show_views(&mut self) {
        self.views.show(&mut self.world);
    }

    pub(crate) fn has_restless_views(&self) -> bool {
        !self.views.restless.is_empty()
    }

    pub(crate) fn hide_views(&mut self) {
        self.views.hide(&mut self.world);
    }

    /// An actor's `interpolate` fields as they should be drawn in this frame, in a struct with
    /// the same field names. `None` if the actor is not here.
    ///
    /// The server's actors are shown a little in the past, between two states. Those that this
    /// client predicts or simulates are shown between its last two ticks.
    pub fn view<A: Actor>(&self, id: Id<A>) -> Option<A::View> {
        let actor = self.world.get(id)?;
        let track = self.views.tracks.get(&id.any());
        let track = track.and_then(|track| (&**track as &dyn Any).downcast_ref::<Track<A::View>>());
        let shown = track.and_then(|track| track.shown(&self.views.now));
        Some(shown.map_or_else(|| A::View::of(actor), |(view, _)| view))
    }

    /// Where to draw an actor in the world: the location of its view, turned and moved by its bases' views.
    /// `None` if it has no location or is not here, or if this client has never had one of the bases.
    /// If only the view is on a base that the client does not know, it is the actor's newest location.
    pub fn view_location<V: Vector>(&self, id: impl Into<AnyId>) -> Option<V> {
        self.views.pose_or_newest(&self.world, id.into())?.location.map(V::from_xyz)
    }

    /// Which way to draw an actor in the world: the rotation of its view after those of its bases.
    /// `None` if none of them has a `rotation` field.
    pub fn view_rotation<R: Orientation>(&self, id: impl Into<AnyId>) -> Option<R> {
        self.views.pose_or_newest(&self.world, id.into())?.rotation.map(R::from_xyzw)
    }

    /// The base to which an actor's view is relative. Around boarding it differs from
    /// [`Self::base_of`], which is the newest.
    pub fn view_base(&self, id: impl Into<AnyId>) -> Option<AnyId> {
        let id = id.into();
        self.world.find(id)?;
        self.views.own_pose(&self.world, id)?.1
    }

    /// The server's time that views of its actors show now.
    pub fn view_time(&self) -> Duration {
        Duration::try_from_secs_f64(self.views.now.buffered).unwrap_or_default()
    }

    /// Says whether the game simulates one of the server's actors on this client. If so, its view
    /// follows its own fields, and what the server writes to them is smoothed like a correction.
    ///
    /// # Errors
    ///
    /// If the actor is not here.
    pub fn set_simulated_locally(
        &mut self,
        id: impl Into<AnyId>,
        is_simulated: bool,
    ) -> Result<(), Error> {
        let id = id.into();
        let slot = self.world.slot(id)?;
        _ = if is_simulated { self.views.chosen.insert(id) } else { self.views.chosen.remove(&id) };
        self.world.revise_view(slot);
        Ok(())
    }
}
