//! The rules that decide whether a client should have an object.

use foldhash::HashMap;

use super::{ClientIndex, Population, Relation, Slot};
use crate::schema::{AnyId, ClientId, Point, Pose, Role, distance_squared};

/// The question that [`Server::set_sight_test`](crate::Server::set_sight_test) answers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sighting {
    /// The client that would get the actor.
    pub client: ClientId,
    /// The actor that the client looks through.
    pub viewer: AnyId,
    /// Where the viewer is.
    pub eye: [f32; 3],
    /// The actor in question.
    pub actor: AnyId,
    /// Where that actor is.
    pub location: [f32; 3],
    /// `eye` with all of its field's precision, for a world that is too large for `f32`.
    pub precise_eye: [f64; 3],
    /// The same for `location`.
    pub precise_location: [f64; 3],
}

impl Sighting {
    pub(crate) fn new(client: ClientId, from: (AnyId, Point), to: (AnyId, Point)) -> Self {
        let ((viewer, precise_eye), (actor, precise_location)) = (from, to);
        let [eye, location] =
            [precise_eye, precise_location].map(|point| point.map(|axis| axis as f32));
        Self { client, viewer, eye, actor, location, precise_eye, precise_location }
    }
}

/// Why a client may not have an object, wherever the two are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    /// It is destroyed, torn off, unregistered or has no remote role, or stands on one that is.
    Unshared,
    /// The client's build lacks its type.
    UnknownType,
    Overridden,
    NotInGroup,
    OwnerOnly,
    /// The client does not have its base.
    Base,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The client may not have it, and loses it at once.
    Denied(Denial),
    /// It is out of range or sight. A client that has it keeps it until the timeout.
    Fails,
    /// It is relevant for now, and must be asked about again.
    Qualifies,
    /// It is relevant until the game changes something that prompts a review.
    Granted,
}

impl Verdict {
    pub(crate) fn is_relevant(self) -> bool {
        matches!(self, Self::Qualifies | Self::Granted)
    }

    pub(crate) fn is_denied(self) -> bool {
        matches!(self, Self::Denied(_))
    }
}

/// For one client, the object whose verdict each attached one inherits, and that verdict. With it
/// a chain of attachments is walked once, and not once for each link.
#[derive(Default)]
pub(crate) struct VerdictCache(HashMap<Slot, (Slot, Verdict)>);

impl VerdictCache {
    /// It holds only while the game stands still.
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }
}

/// Where the objects are that others are attached to, so that a chain is added up once for all its
/// links. It holds only while the game stands still.
#[derive(Default)]
pub(crate) struct LocationCache(HashMap<Slot, Pose>);

impl LocationCache {
    /// As [`Rules::location`].
    #[inline]
    pub(crate) fn get(&mut self, game: &impl Rules, slot: Slot) -> Option<Point> {
        match game.base_of(slot) {
            Some(base) => self.origin(game, base).carry(own_pose(game, slot)).location,
            None => *game.object(slot).offset,
        }
    }

    fn origin(&mut self, game: &impl Rules, base: Slot) -> Pose {
        let (mut next, mut unknown) = (Some(base), Vec::new());
        while let Some(slot) = next.filter(|slot| !self.0.contains_key(slot)) {
            unknown.push(slot);
            next = game.base_of(slot);
        }
        let mut origin = next.map_or(Pose::default(), |slot| self.0[&slot]);
        for slot in unknown.into_iter().rev() {
            origin = origin.carry(own_pose(game, slot));
            self.0.insert(slot, origin);
        }
        origin
    }
}

fn own_pose(game: &impl Rules, slot: Slot) -> Pose {
    let object = game.object(slot);
    Pose { location: *object.offset, rotation: *object.rotation }
}

/// The questions that any [`Population`] can be asked.
pub(crate) trait Rules: Population + Sized {
    /// Whether any client may be sent the object.
    #[inline]
    fn is_shared(&self, slot: Slot) -> bool {
        let object = self.object(slot);
        object.settings.remote_role != Role::None
            && self.is_registered(object.kind)
            && !object.is_torn_off
            && !object.is_gone
    }

    /// Whether the client is at the top of the object's owner chain.
    fn takes_input_from(&self, client: ClientId, id: AnyId) -> bool {
        self.find(id)
            .is_some_and(|slot| self.object(slot).owner == Some(client) && self.is_shared(slot))
    }

    fn verdict(&self, slot: Slot, index: ClientIndex, cache: &mut VerdictCache) -> Verdict {
        match self.is_shared(slot) {
            true => verdict_if_shared(self, slot, index, cache),
            false => Verdict::Denied(Denial::Unshared),
        }
    }

    /// Whether the rules let a client have the object, but for its being destroyed or torn off.
    fn may_see_last_state(&self, slot: Slot, index: ClientIndex, cache: &mut VerdictCache) -> bool {
        self.object(slot).settings.remote_role != Role::None
            && !verdict_if_shared(self, slot, index, cache).is_denied()
    }

    /// Whether a client has the object, or will have it once the rules are next applied.
    fn is_recipient(&self, slot: Slot, index: ClientIndex) -> bool {
        !self.watchers().finished(slot).contains(&self.members()[index].id)
            && match self.verdict(slot, index, &mut VerdictCache::default()) {
                Verdict::Fails => self.watchers().contains(slot, index),
                verdict => verdict.is_relevant(),
            }
    }

    /// Everyone whom a multicast called now must reach. The rules are asked only about an object that
    /// `is_unreviewed`, and about clients that changed since they were last applied.
    fn audience(&self, slot: Slot, is_unreviewed: bool) -> Vec<ClientId> {
        let members = self.members();
        let is_recipient = |index: &ClientIndex| self.is_recipient(slot, *index);
        let id_of = |index: ClientIndex| members[index].id;
        if is_unreviewed || self.object(slot).links.base.is_some() {
            return members.indices().filter(is_recipient).map(id_of).collect();
        }
        let watching = self.watchers().of(slot).iter().map(|watcher| watcher.index);
        let settled = watching.filter(|index| !members.changed().contains(index));
        settled.chain(members.changed().iter().copied().filter(is_recipient)).map(id_of).collect()
    }

    /// How far away the object can be noticed, if where the viewer is matters at all.
    fn reach(&self, slot: Slot) -> Option<f64> {
        let object = self.object(slot);
        let settings = object.settings;
        (*object.offset)?;
        let only_heard =
            settings.audible_radius.filter(|_| settings.hidden && !settings.blocks_players);
        let limit = [settings.cull_distance, only_heard].into_iter().flatten().reduce(f32::min);
        limit.map(f64::from).or(self.has_sight_test().then_some(f64::INFINITY))
    }

    fn is_imperceptible(&self, slot: Slot) -> bool {
        let object = self.object(slot);
        let is_audible = object.settings.audible_radius.is_some() && object.offset.is_some();
        object.settings.hidden && !object.settings.blocks_players && !is_audible
    }

    /// Where the object was in the world when replication last looked.
    #[inline]
    fn location(&self, slot: Slot) -> Option<Point> {
        let object = self.object(slot);
        if object.links.base.is_none() {
            return *object.offset;
        }
        self.pose(slot).location
    }

    /// [`Self::location`], with the rotation.
    fn pose(&self, slot: Slot) -> Pose {
        let chain = std::iter::successors(Some(slot), |slot| self.base_of(*slot));
        Pose::of_chain(chain.map(|slot| own_pose(self, slot)))
    }

    #[inline]
    fn base_of(&self, slot: Slot) -> Option<Slot> {
        self.find(self.object(slot).links.base?)
    }

    /// Each of a client's viewers that has a location, with that.
    fn eyes(&self, index: ClientIndex) -> impl Iterator<Item = (Slot, Point)> {
        let viewers = self.members()[index].viewers.iter().filter_map(|id| self.find(*id));
        viewers.filter_map(|slot| Some((slot, self.location(slot)?)))
    }

    /// `slots`, and everything that they own however indirectly.
    fn with_owned(&self, mut slots: Vec<Slot>) -> Vec<Slot> {
        let mut next = 0;
        while let Some(&slot) = slots.get(next) {
            slots.extend(self.relations().of(Relation::OwnedByActor(self.object(slot).id)));
            next += 1;
        }
        slots
    }

    fn owned_by(&self, client: ClientId) -> Vec<Slot> {
        self.with_owned(self.relations().of(Relation::OwnedByClient(client)).collect())
    }

    /// The objects that a client may have for a reason other than where they are.
    fn related_to(&self, index: ClientIndex) -> Vec<Slot> {
        let (member, relations) = (&self.members()[index], self.relations());
        if member.is_observer() {
            return self.live_slots().collect();
        }
        let mut related = self.owned_by(member.id);
        let owned: Vec<_> = related.iter().map(|slot| self.object(*slot).id).collect();
        related.extend(member.viewers.iter().filter_map(|id| self.find(*id)));
        // What a viewer has instigated counts even when the viewer has gone.
        for id in owned.iter().chain(&member.viewers) {
            related.extend(relations.of(Relation::InstigatedBy(*id)));
        }
        for group in &member.groups {
            related.extend(relations.of(Relation::InGroup(*group)));
        }
        related.extend(relations.of(Relation::OverriddenFor(member.id)));
        related
    }
}

impl<P: Population> Rules for P {}

/// A loop and not recursion, because a chain of bases can be of any length.
fn verdict_if_shared(
    game: &impl Rules,
    slot: Slot,
    index: ClientIndex,
    cache: &mut VerdictCache,
) -> Verdict {
    let (mut top, mut riders) = (slot, Vec::new());
    let (top, verdict) = loop {
        if let Some(verdict) = verdict_by_right(game, top, index) {
            break (top, verdict);
        }
        let Some(base) = game.base_of(top) else { break (top, perceives(game, top, index)) };
        if let Some(inherited) = cache.0.get(&top) {
            break *inherited;
        }
        if !can_carry(game, base, top) {
            break (top, Verdict::Denied(Denial::Unshared));
        }
        // Most attachments are one deep, and looking those up again would save nothing.
        if top != slot {
            riders.push(top);
        }
        top = base;
    };
    cache.0.extend(riders.into_iter().map(|rider| (rider, (top, verdict))));
    match verdict {
        // What is attached has no timeout of its own: it stays for as long as its base does.
        Verdict::Fails if top != slot && game.watchers().contains(top, index) => Verdict::Qualifies,
        Verdict::Fails if top != slot => Verdict::Denied(Denial::Base),
        verdict => verdict,
    }
}

/// Whether a base passes its relevancy on. One that is torn off still does to what was torn off
/// with it, and to what is about to be detached from it.
fn can_carry(game: &impl Rules, base: Slot, rider: Slot) -> bool {
    let (object, rider) = (game.object(base), game.object(rider));
    let is_parting = object.is_torn_off && (rider.is_torn_off || rider.is_leaving_base);
    game.is_shared(base) || (is_parting && object.settings.remote_role != Role::None)
}

/// The rules that come before an object's base and its place. `None` if none of them applies.
#[inline]
pub(super) fn verdict_by_right(
    game: &impl Rules,
    slot: Slot,
    index: ClientIndex,
) -> Option<Verdict> {
    let (object, member) = (game.object(slot), &game.members()[index]);
    if member.is_observer() {
        return Some(Verdict::Granted);
    }
    if !member.dialect.has_type(object.kind) {
        return Some(Verdict::Denied(Denial::UnknownType));
    }
    match object.overrides.iter().find(|(client, _)| *client == member.id) {
        Some((_, true)) => return Some(Verdict::Granted),
        Some((_, false)) => return Some(Verdict::Denied(Denial::Overridden)),
        None => {}
    }
    let is_owner = object.owner == Some(member.id);
    let is_in_group =
        object.groups.is_empty() || object.groups.iter().any(|group| member.groups.contains(group));
    if !is_owner && !is_in_group {
        return Some(Verdict::Denied(Denial::NotInGroup));
    }
    if object.settings.always_relevant || is_owner {
        return Some(Verdict::Granted);
    }
    if object.settings.owner_only {
        return Some(Verdict::Denied(Denial::OwnerOnly));
    }
    // A change of viewers has all of the client's objects judged again.
    if member.viewers.contains(&object.id) {
        return Some(Verdict::Granted);
    }
    let is_theirs = |id: AnyId| {
        member.viewers.contains(&id)
            || game.find(id).is_some_and(|slot| game.object(slot).owner == Some(member.id))
    };
    object.links.instigator.is_some_and(is_theirs).then_some(Verdict::Qualifies)
}

fn perceives(game: &impl Rules, slot: Slot, index: ClientIndex) -> Verdict {
    if game.is_imperceptible(slot) {
        return Verdict::Fails;
    }
    let object = game.object(slot);
    let (Some(reach), Some(location)) = (game.reach(slot), *object.offset) else {
        return Verdict::Granted;
    };
    let client = game.members()[index].id;
    let is_noticed = game.eyes(index).any(|(viewer, eye)| {
        distance_squared(eye, location) <= reach * reach
            && game.is_in_sight(&Sighting::new(
                client,
                (game.object(viewer).id, eye),
                (object.id, location),
            ))
    });
    if is_noticed { Verdict::Qualifies } else { Verdict::Fails }
}
