//! The rules that decide whether a client should have an actor.

use super::{Scene, Seat, Slot, World};
use crate::schema::{AnyId, ClientId, Role, distance_squared};

pub(crate) type SightTest = Box<dyn Fn(&Scene, &Sighting) -> bool + Send + Sync>;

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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// The client may not have it, and loses it at once.
    Denied,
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
}

impl World {
    /// Whether any client may be sent the actor.
    pub(crate) fn is_shared(&self, slot: Slot) -> bool {
        let entry = &self.entries[slot];
        entry.settings.remote_role != Role::None
            && entry.kind < self.schema.kinds().len()
            && !entry.is_torn_off
            && !entry.is_gone()
    }

    /// Whether the client is at the top of the actor's owner chain.
    pub(crate) fn takes_input_from(&self, client: ClientId, actor: AnyId) -> bool {
        self.find(actor)
            .is_some_and(|slot| self.entries[slot].client == Some(client) && self.is_shared(slot))
    }

    pub(crate) fn verdict(&self, slot: Slot, seat: Seat) -> Verdict {
        if self.is_shared(slot) { self.verdict_if_shared(slot, seat) } else { Verdict::Denied }
    }

    /// Whether the rules let a client have the actor, but for its being destroyed or torn off.
    pub(crate) fn may_see_last_state(&self, slot: Slot, seat: Seat) -> bool {
        self.entries[slot].settings.remote_role != Role::None
            && self.verdict_if_shared(slot, seat) != Verdict::Denied
    }

    /// A loop and not recursion, because a chain of bases can be of any length.
    fn verdict_if_shared(&self, slot: Slot, seat: Seat) -> Verdict {
        let mut top = slot;
        let verdict = loop {
            if let Some(verdict) = self.verdict_by_right(top, seat) {
                break verdict;
            }
            match self.entries[top].links.base.and_then(|base| self.find(base)) {
                Some(base) if self.can_carry(base, top) => top = base,
                Some(_) => return Verdict::Denied,
                None => break self.perceives(top, seat),
            }
        };
        match verdict {
            // What is attached has no timeout of its own: it stays for as long as its base does.
            Verdict::Fails if top != slot && self.entries[top].is_watched_by(seat) => {
                Verdict::Qualifies
            }
            Verdict::Fails if top != slot => Verdict::Denied,
            verdict => verdict,
        }
    }

    /// Whether a base passes its relevancy on. One that is torn off still does to what was torn off
    /// with it, and to what is about to be detached from it.
    fn can_carry(&self, base: Slot, rider: Slot) -> bool {
        let (entry, rider) = (&self.entries[base], &self.entries[rider]);
        let is_parting = entry.is_torn_off && (rider.is_torn_off || rider.is_leaving_base);
        self.is_shared(base) || (is_parting && entry.settings.remote_role != Role::None)
    }

    /// The rules that come before an actor's base and its place. `None` if none of them applies.
    #[inline]
    pub(super) fn verdict_by_right(&self, slot: Slot, seat: Seat) -> Option<Verdict> {
        let (entry, member) = (&self.entries[slot], &self.members[seat]);
        if member.is_observer() {
            return Some(Verdict::Granted);
        }
        if let Some((_, is_relevant)) =
            entry.overrides.iter().find(|(client, _)| *client == member.id)
        {
            return Some(if *is_relevant { Verdict::Granted } else { Verdict::Denied });
        }
        let is_owner = entry.client == Some(member.id);
        let is_in_group = entry.groups.is_empty()
            || entry.groups.iter().any(|group| member.groups.contains(group));
        if !is_owner && !is_in_group {
            return Some(Verdict::Denied);
        }
        if entry.settings.always_relevant || is_owner {
            return Some(Verdict::Granted);
        }
        if entry.settings.owner_only {
            return Some(Verdict::Denied);
        }
        let is_theirs = |id: AnyId| {
            member.viewers.contains(&id)
                || self.find(id).is_some_and(|slot| self.entries[slot].client == Some(member.id))
        };
        let is_personal =
            member.viewers.contains(&entry.id) || entry.links.instigator.is_some_and(is_theirs);
        is_personal.then_some(Verdict::Qualifies)
    }

    /// How far away the actor can be noticed, if where the viewer is matters at all.
    pub(crate) fn reach(&self, slot: Slot) -> Option<f64> {
        let entry = &self.entries[slot];
        let settings = &entry.settings;
        entry.offset?;
        let only_heard =
            settings.audible_radius.filter(|_| settings.hidden && !settings.blocks_players);
        let limit = [settings.cull_distance, only_heard].into_iter().flatten().reduce(f32::min);
        limit.map(f64::from).or(self.sight_test.as_ref().map(|_| f64::INFINITY))
    }

    pub(crate) fn is_imperceptible(&self, slot: Slot) -> bool {
        let entry = &self.entries[slot];
        let is_audible = entry.settings.audible_radius.is_some() && entry.offset.is_some();
        entry.settings.hidden && !entry.settings.blocks_players && !is_audible
    }

    fn perceives(&self, slot: Slot, seat: Seat) -> Verdict {
        if self.is_imperceptible(slot) {
            return Verdict::Fails;
        }
        let (entry, member) = (&self.entries[slot], &self.members[seat]);
        let (Some(reach), Some(location)) = (self.reach(slot), entry.offset) else {
            return Verdict::Granted;
        };
        let mut eyes =
            member.viewers.iter().filter_map(|id| Some((*id, self.location(self.find(*id)?)?)));
        let is_noticed = eyes.any(|(viewer, eye)| {
            distance_squared(eye, location) <= reach * reach
                && self.sight_test.as_ref().is_none_or(|test| {
                    let [eye, location] =
                        [eye, location].map(|point| point.map(|axis| axis as f32));
                    test(
                        &Scene { world: self },
                        &Sighting { client: member.id, viewer, eye, actor: entry.id, location },
                    )
                })
        });
        if is_noticed { Verdict::Qualifies } else { Verdict::Fails }
    }

    /// Whether a client has the actor, or will have it once the rules are next applied.
    pub(crate) fn is_recipient(&self, slot: Slot, seat: Seat) -> bool {
        let entry = &self.entries[slot];
        !entry.done_with.contains(&self.members[seat].id)
            && match self.verdict(slot, seat) {
                Verdict::Fails => entry.is_watched_by(seat),
                verdict => verdict.is_relevant(),
            }
    }

    /// Everyone whom a multicast called now must reach. The rules are asked only about actors and
    /// clients that changed since they were last applied.
    pub(super) fn audience(&self, slot: Slot) -> Vec<ClientId> {
        let entry = &self.entries[slot];
        let id_of = |seat: Seat| self.members[seat].id;
        if entry.is_unreviewed || entry.links.base.is_some() {
            let seats = self.members.seats.values().copied();
            return seats.filter(|seat| self.is_recipient(slot, *seat)).map(id_of).collect();
        }
        let changed = &self.members.unreviewed;
        let settled = entry
            .watchers
            .iter()
            .map(|watcher| watcher.seat)
            .filter(|seat| !changed.contains(seat));
        settled
            .chain(changed.iter().copied().filter(|seat| self.is_recipient(slot, *seat)))
            .map(id_of)
            .collect()
    }
}
