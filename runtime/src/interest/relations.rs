//! Finds the objects that are tied to a client, an object or a group, without a pass over all.

use std::collections::BTreeSet;

use super::Slot;
use crate::schema::{AnyId, ClientId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Relation {
    OwnedByClient(ClientId),
    OwnedByActor(AnyId),
    AttachedTo(AnyId),
    InstigatedBy(AnyId),
    InGroup(u64),
    OverriddenFor(ClientId),
    SubscribedBy(ClientId),
}

#[derive(Default)]
pub(crate) struct Relations(BTreeSet<(Relation, Slot)>);

impl Relations {
    pub(crate) fn of(&self, relation: Relation) -> impl Iterator<Item = Slot> + '_ {
        self.0.range((relation, Slot(0))..=(relation, Slot(u32::MAX))).map(|(_, slot)| *slot)
    }

    pub(crate) fn has_any(&self, relation: Relation) -> bool {
        self.of(relation).next().is_some()
    }

    pub(crate) fn replace(&mut self, slot: Slot, old: Option<Relation>, new: Option<Relation>) {
        if let Some(old) = old {
            self.0.remove(&(old, slot));
        }
        if let Some(new) = new {
            self.0.insert((new, slot));
        }
    }
}
