//! Ties between actors, clients and groups: owners, instigators, overrides and subscribers.
//! `bases` has the rest.

use crate::interest::{Relation, Rules, Slot};
use crate::schema::{AnyId, ClientId, Id, Point};
use crate::world::{Error, Event, World};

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

impl From<Owner> for Relation {
    fn from(owner: Owner) -> Self {
        match owner {
            Owner::Client(client) => Self::OwnedByClient(client),
            Owner::Actor(actor) => Self::OwnedByActor(actor),
        }
    }
}

impl World {
    pub(crate) fn set_owner(&mut self, id: AnyId, owner: Option<Owner>) -> Result<(), Error> {
        let slot = self.slot(id)?;
        if owner.is_some() && self.kind(slot).is_lendable {
            return Err(Error::Lendable(self.kind(slot).name));
        }
        let mut above = match owner {
            Some(Owner::Client(client)) => self.index_of(client).map(|_| None)?,
            Some(Owner::Actor(actor)) => Some(self.slot(actor)?),
            None => None,
        };
        // If the actor owns nothing, only giving it to itself makes a loop. That spares the walk up
        // a long chain.
        let owns_any = self.relations.has_any(Relation::OwnedByActor(id));
        while let Some(link) = above {
            if link == slot {
                return Err(Error::Cycle(id));
            }
            above = match self.actors[link].owner {
                Some(Owner::Actor(actor)) if owns_any => self.find(actor),
                _ => None,
            };
        }
        self.assign_owner(slot, owner);
        Ok(())
    }

    pub(crate) fn direct_owner(&self, id: AnyId) -> Option<Owner> {
        self.actors[self.find(id)?].owner
    }

    /// Sets the first link of the owner chain, and returns the client at its top.
    fn link_owner(&mut self, slot: Slot, owner: Option<Owner>) -> Option<ClientId> {
        let old = std::mem::replace(&mut self.actors[slot].owner, owner);
        self.actors[slot].has_had_ties = true;
        self.relations.replace(slot, old.map(Relation::from), owner.map(Relation::from));
        self.server.accounts_mut().release(self.actors[slot].id);
        self.feed.note_change(&mut self.actors[slot]);
        match owner? {
            Owner::Client(client) => Some(client),
            Owner::Actor(actor) => self.actors[self.find(actor)?].client,
        }
    }

    /// For an actor that has not begun to play, and so has no change of owner to hear of.
    pub(in crate::world) fn give_first_owner(&mut self, slot: Slot, owner: Owner) {
        let client = self.link_owner(slot, Some(owner));
        (self.actors[slot].client, self.actors[slot].last_move) =
            (client, self.last_move_of(client));
    }

    fn last_move_of(&self, client: Option<ClientId>) -> u64 {
        let index = client.and_then(|client| self.index_of(client).ok());
        index.map_or(0, |index| self.server.members()[index].last_move)
    }

    pub(in crate::world) fn assign_owner(&mut self, slot: Slot, owner: Option<Owner>) {
        let client = self.link_owner(slot, owner);
        if client == self.actors[slot].client {
            return;
        }
        self.actors[slot].links.is_lent = client.is_some() && self.kind(slot).is_lendable;
        let last_move = self.last_move_of(client);
        self.batch(|world| {
            for slot in world.with_owned(vec![slot]) {
                world.actors[slot].client = client;
                world.actors[slot].last_move = last_move;
                world.feed.note_change(&mut world.actors[slot]);
                world.review(slot);
                world.review_instigated(slot);
                world.soon_for(slot, |world, slot| world.run_hooks(slot, Event::OwnerChanged));
            }
        });
    }

    fn review_instigated(&mut self, instigator: Slot) {
        let relation = Relation::InstigatedBy(self.actors[instigator].id);
        for slot in self.relations.of(relation).collect::<Vec<_>>() {
            self.review(slot);
        }
    }

    /// The instigator may have gone, as a pawn may before its rocket lands.
    pub(crate) fn set_instigator(&mut self, slot: Slot, instigator: AnyId) {
        let is_forged =
            self.find(instigator).is_none() && self.actors.slot_of(instigator).is_some();
        self.link_instigator(slot, (!is_forged).then_some(instigator));
    }

    pub(crate) fn link_instigator(&mut self, slot: Slot, instigator: Option<AnyId>) {
        let old = std::mem::replace(&mut self.actors[slot].links.instigator, instigator);
        self.actors[slot].has_had_ties |= instigator.is_some();
        self.relations.replace(
            slot,
            old.map(Relation::InstigatedBy),
            instigator.map(Relation::InstigatedBy),
        );
        self.feed.note_change(&mut self.actors[slot]);
        self.review(slot);
    }

    pub(crate) fn set_facing(&mut self, slot: Slot, direction: Point) {
        **self.actors[slot].facing.get_or_insert_default() = direction;
        self.actors[slot].has_had_ties = true;
    }

    pub(crate) fn set_in_group(&mut self, slot: Slot, group: u64, is_in: bool) {
        self.actors[slot].has_had_ties = true;
        let groups = &mut self.actors[slot].groups;
        groups.retain(|other| *other != group);
        if is_in {
            groups.push(group);
        }
        let relation = Relation::InGroup(group);
        self.relations.replace(slot, Some(relation), is_in.then_some(relation));
        self.review(slot);
    }

    pub(crate) fn set_override(&mut self, slot: Slot, client: ClientId, is_relevant: Option<bool>) {
        let overrides = &mut self.actors[slot].overrides;
        overrides.retain(|(other, _)| *other != client);
        if let Some(is_relevant) = is_relevant {
            overrides.push((client, is_relevant));
        }
        let relation = Relation::OverriddenFor(client);
        self.relations.replace(slot, Some(relation), is_relevant.map(|_| relation));
        self.review(slot);
    }

    pub(crate) fn set_subscribed(
        &mut self,
        id: AnyId,
        client: ClientId,
        is_subscribed: bool,
    ) -> Result<(), Error> {
        let slot = self.slot(id)?;
        self.index_of(client)?;
        self.link_subscriber(slot, client, is_subscribed);
        Ok(())
    }

    pub(in crate::world) fn link_subscriber(
        &mut self,
        slot: Slot,
        client: ClientId,
        is_subscribed: bool,
    ) {
        let subscribers = &mut self.actors[slot].subscribers;
        match (subscribers.contains(&client), is_subscribed) {
            (false, true) => subscribers.push(client),
            (true, false) => subscribers.retain(|other| *other != client),
            _ => return,
        }
        let relation = Relation::SubscribedBy(client);
        self.relations.replace(slot, Some(relation), is_subscribed.then_some(relation));
        self.review(slot);
    }

    /// Frees what depends on an actor that is going. Its own entry keeps its owner and links,
    /// which its last update needs.
    pub(in crate::world) fn sever_relations(&mut self, slot: Slot) {
        let id = self.actors[slot].id;
        self.vacate_base(slot);
        self.review_instigated(slot);
        for owned in self.relations.of(Relation::OwnedByActor(id)).collect::<Vec<_>>() {
            if self.actors[owned].is_doomed() {
                // Its `end_play` should still see whose it was.
                self.actors[owned].owner = None;
                self.relations.replace(owned, Some(Relation::OwnedByActor(id)), None);
            } else {
                self.assign_owner(owned, None);
            }
        }
        let entry = &self.actors[slot];
        let groups = entry.groups.iter().map(|group| Relation::InGroup(*group));
        let overrides = entry.overrides.iter().map(|(client, _)| Relation::OverriddenFor(*client));
        let subscribers = entry.subscribers.iter().copied().map(Relation::SubscribedBy);
        let links = [
            entry.owner.map(Relation::from),
            entry.links.base.map(Relation::AttachedTo),
            entry.links.instigator.map(Relation::InstigatedBy),
        ];
        for relation in
            groups.chain(overrides).chain(subscribers).chain(links.into_iter().flatten())
        {
            self.relations.replace(slot, Some(relation), None);
        }
    }
}
