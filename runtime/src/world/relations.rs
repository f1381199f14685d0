//! Ties between actors, clients and groups: owners, bases, instigators and overrides.

use std::collections::BTreeSet;

use super::{Error, Event, Slot, World};
use crate::schema::{AnyId, ClientId, Id, Point, Role};

/// What `set_owner` takes: a client, or an actor whose own owner then counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Owner {
    /// A client.
    Client(ClientId),
    /// Another actor.
    Actor(AnyId),
}

impl From<ClientId> for Owner {
    fn from(client: ClientId) -> Self {
        Self::Client(client)
    }
}

impl From<AnyId> for Owner {
    fn from(actor: AnyId) -> Self {
        Self::Actor(actor)
    }
}

impl<A> From<Id<A>> for Owner {
    fn from(actor: Id<A>) -> Self {
        Self::Actor(actor.any())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    OwnedByClient(ClientId),
    OwnedByActor(AnyId),
    AttachedTo(AnyId),
    InstigatedBy(AnyId),
    InGroup(u64),
    OverriddenFor(ClientId),
}

impl From<Owner> for Relation {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Client(client) => Self::OwnedByClient(client),
            Owner::Actor(actor) => Self::OwnedByActor(actor),
        }
    }
}

/// Finds the actors that have a relation without a pass over all of them.
#[derive(Default)]
pub(crate) struct Relations(BTreeSet<(Relation, Slot)>);

impl Relations {
    pub(crate) fn of(&self, relation: Relation) -> impl Iterator<Item = Slot> + '_ {
        self.0.range((relation, Slot(0))..=(relation, Slot(u32::MAX))).map(|(_, slot)| *slot)
    }

    fn replace(&mut self, slot: Slot, old: Option<Relation>, new: Option<Relation>) {
        if let Some(old) = old {
            self.0.remove(&(old, slot));
        }
        self.0.extend(new.map(|new| (new, slot)));
    }
}

impl World {
    pub(crate) fn set_owner(&mut self, id: AnyId, owner: Option<Owner>) -> Result<(), Error> {
        let slot = self.slot(id)?;
        let mut above = owner;
        while let Some(link) = above {
            above = match link {
                Owner::Actor(actor) if actor == id => return Err(Error::Cycle(id)),
                Owner::Actor(actor) => self.entries[self.slot(actor)?].owner,
                Owner::Client(client) => self.members.seat(client).map(|_| None)?,
            };
        }
        self.assign_owner(slot, owner);
        Ok(())
    }

    pub(crate) fn direct_owner(&self, id: AnyId) -> Option<Owner> {
        self.entries[self.find(id)?].owner
    }

    pub(super) fn assign_owner(&mut self, slot: Slot, owner: Option<Owner>) {
        let old = std::mem::replace(&mut self.entries[slot].owner, owner);
        self.relations.replace(slot, old.map(Relation::from), owner.map(Relation::from));
        self.feed.note_change(&mut self.entries[slot]);
        let client = owner.and_then(|owner| match owner {
            Owner::Client(client) => Some(client),
            Owner::Actor(actor) => self.entries[self.find(actor)?].client,
        });
        if client == self.entries[slot].client {
            return;
        }
        let seat = client.and_then(|client| self.members.seat(client).ok());
        let last_move = seat.map_or(0, |seat| self.members[seat].last_move);
        self.batch(|world| {
            for slot in world.with_owned(vec![slot]) {
                world.entries[slot].client = client;
                world.entries[slot].last_move = last_move;
                world.feed.note_change(&mut world.entries[slot]);
                world.review(slot);
                let instigated = world.relations.of(Relation::InstigatedBy(world.entries[slot].id));
                instigated.collect::<Vec<_>>().into_iter().for_each(|slot| world.review(slot));
                world.soon_for(slot, |world, slot| world.run_hooks(slot, Event::OwnerChanged));
            }
        });
    }

    /// `slots`, and everything that they own however indirectly.
    fn with_owned(&self, mut slots: Vec<Slot>) -> Vec<Slot> {
        let mut next = 0;
        while let Some(slot) = slots.get(next) {
            slots.extend(self.relations.of(Relation::OwnedByActor(self.entries[*slot].id)));
            next += 1;
        }
        slots
    }

    pub(crate) fn owned_by(&self, client: ClientId) -> Vec<Slot> {
        self.with_owned(self.relations.of(Relation::OwnedByClient(client)).collect())
    }

    pub(crate) fn link_instigator(&mut self, slot: Slot, instigator: Option<AnyId>) {
        let old = std::mem::replace(&mut self.entries[slot].links.instigator, instigator);
        self.relations.replace(
            slot,
            old.map(Relation::InstigatedBy),
            instigator.map(Relation::InstigatedBy),
        );
        self.feed.note_change(&mut self.entries[slot]);
        self.review(slot);
    }

    pub(crate) fn attach(&mut self, id: AnyId, base: AnyId) -> Result<(), Error> {
        self.set_base(self.slot(id)?, Some(base))
    }

    pub(super) fn set_base(&mut self, slot: Slot, base: Option<AnyId>) -> Result<(), Error> {
        let id = self.entries[slot].id;
        if let Some(base) = base
            && self.chain(self.slot(base)?).any(|above| above == slot)
        {
            return Err(Error::Cycle(id));
        }
        if self.entries[slot].role == Role::Authority {
            // A move may say it in every tick, and a review asks about every client.
            if self.entries[slot].links.base != base {
                self.link_base(slot, base);
            }
        } else if self.moves.step.is_some_and(|step| step.slot == slot) {
            self.entries[slot].links.base = base;
        } else {
            return Err(Error::NotLocal(id));
        }
        Ok(())
    }

    pub(crate) fn detach(&mut self, id: AnyId) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.soon_for(slot, Self::detach_in_place);
        Ok(())
    }

    fn detach_in_place(&mut self, slot: Slot) {
        if let Some(location) =
            self.live_location(slot).filter(|_| self.entries[slot].links.base.is_some())
        {
            let entry = &mut self.entries[slot];
            self.kinds[entry.kind].codec.set_location(entry.at_rest_mut(), location);
            entry.offset = Some(location);
            self.mark(slot);
        }
        self.link_base(slot, None);
    }

    fn link_base(&mut self, slot: Slot, base: Option<AnyId>) {
        let old = std::mem::replace(&mut self.entries[slot].links.base, base);
        self.relations.replace(slot, old.map(Relation::AttachedTo), base.map(Relation::AttachedTo));
        self.feed.note_change(&mut self.entries[slot]);
        self.review(slot);
    }

    /// An actor and then its bases. A client gets each link separately and can hold a loop for a
    /// moment, hence the bound.
    fn chain(&self, slot: Slot) -> impl Iterator<Item = Slot> + '_ {
        let base = |slot: &Slot| self.find(self.entries[*slot].links.base?);
        std::iter::successors(Some(slot), base).take(self.slots.len().max(1))
    }

    fn sum_offsets(&self, slot: Slot, offset: impl Fn(Slot) -> Option<Point>) -> Option<Point> {
        self.chain(slot).filter_map(offset).reduce(|a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]])
    }

    /// Where the actor was in the world when replication last looked.
    #[inline]
    pub(crate) fn location(&self, slot: Slot) -> Option<Point> {
        match &self.entries[slot] {
            entry if entry.links.base.is_none() => entry.offset,
            _ => self.sum_offsets(slot, |slot| self.entries[slot].offset),
        }
    }

    pub(crate) fn live_location(&self, slot: Slot) -> Option<Point> {
        let top = &self.entries[self.chain(slot).last()?];
        if top.links.base.is_some() {
            return None;
        }
        self.sum_offsets(slot, |slot| match self.entries[slot].value.as_deref() {
            Some(actor) => self.codec(slot).location(actor),
            None => self.entries[slot].offset,
        })
    }

    #[inline]
    pub(crate) fn refresh_offset(&mut self, slot: Slot) {
        if let Some(actor) = self.entries[slot].value.as_deref() {
            self.entries[slot].offset = self.codec(slot).location(actor);
        }
    }

    pub(crate) fn set_in_group(&mut self, slot: Slot, group: u64, is_in: bool) {
        let groups = &mut self.entries[slot].groups;
        groups.retain(|other| *other != group);
        groups.extend(is_in.then_some(group));
        let relation = Relation::InGroup(group);
        self.relations.replace(slot, Some(relation), is_in.then_some(relation));
        self.review(slot);
    }

    pub(crate) fn set_override(&mut self, slot: Slot, client: ClientId, is_relevant: Option<bool>) {
        let overrides = &mut self.entries[slot].overrides;
        overrides.retain(|(other, _)| *other != client);
        overrides.extend(is_relevant.map(|is_relevant| (client, is_relevant)));
        let relation = Relation::OverriddenFor(client);
        self.relations.replace(slot, Some(relation), is_relevant.map(|_| relation));
        self.review(slot);
    }

    /// Frees what depends on an actor that is going. Its own entry keeps its owner and links,
    /// which its last update needs.
    pub(super) fn sever_relations(&mut self, slot: Slot) {
        let id = self.entries[slot].id;
        for attached in self.relations.of(Relation::AttachedTo(id)).collect::<Vec<_>>() {
            self.detach_in_place(attached);
        }
        for owned in self.relations.of(Relation::OwnedByActor(id)).collect::<Vec<_>>() {
            if self.entries[owned].is_doomed() {
                // Its `end_play` should still see whose it was.
                self.entries[owned].owner = None;
                self.relations.replace(owned, Some(Relation::OwnedByActor(id)), None);
            } else {
                self.assign_owner(owned, None);
            }
        }
        let entry = &self.entries[slot];
        let groups = entry.groups.iter().map(|group| Relation::InGroup(*group));
        let overrides = entry.overrides.iter().map(|(client, _)| Relation::OverriddenFor(*client));
        let links = [
            entry.owner.map(Relation::from),
            entry.links.base.map(Relation::AttachedTo),
            entry.links.instigator.map(Relation::InstigatedBy),
        ];
        for relation in groups.chain(overrides).chain(links.into_iter().flatten()) {
            self.relations.replace(slot, Some(relation), None);
        }
    }
}
