//! Which actors a save has, and what stands in for a tie to one that it lacks.

use foldhash::HashSet;

use crate::interest::{Relation, Slot};
use crate::schema::AnyId;
use crate::world::{Owner, World};

pub(super) struct Selection<'a> {
    world: &'a World,
    /// By type: it is in the schema, and not transient.
    is_saved: Vec<bool>,
    /// No actor is left out, so no tie needs looking up.
    has_all: bool,
    only: Option<HashSet<Slot>>,
}

impl<'a> Selection<'a> {
    /// The whole world, or `only` some of it.
    pub(super) fn new(world: &'a World, only: Option<&[Slot]>) -> Self {
        let kinds = world.kinds.iter();
        let is_saved: Vec<_> = kinds
            .map(|(index, kind)| world.is_registered(index) && !kind.evolution.is_transient)
            .collect();
        let only = only.map(|slots| slots.iter().copied().collect());
        let is_whole =
            |(kind, is_saved): (usize, &bool)| *is_saved || world.actors.of_kind(kind).is_empty();
        Self {
            world,
            has_all: only.is_none() && is_saved.iter().enumerate().all(is_whole),
            is_saved,
            only,
        }
    }

    pub(super) fn has_type(&self, kind: usize) -> bool {
        self.is_saved[kind]
    }

    #[inline]
    pub(super) fn has(&self, slot: Slot) -> bool {
        self.is_saved[self.world.actors[slot].kind]
            && self.only.as_ref().is_none_or(|only| only.contains(&slot))
    }

    /// The actor with this id, if there is one and the save lacks it.
    #[inline]
    pub(super) fn left_out(&self, id: AnyId) -> Option<Slot> {
        if self.has_all { None } else { self.world.find(id).filter(|slot| !self.has(*slot)) }
    }

    /// The first actor up an owner chain that the save has.
    #[inline]
    pub(super) fn owner(&self, mut owner: Option<Owner>) -> Option<AnyId> {
        loop {
            let Owner::Actor(id) = owner? else { return None };
            let Some(slot) = self.left_out(id) else { return Some(id) };
            owner = self.world.actors[slot].owner;
        }
    }

    /// `slots`, with what they own in place of those that the save lacks.
    pub(super) fn topmost(&self, slots: impl Iterator<Item = Slot>) -> Vec<Slot> {
        let (mut slots, mut next) = (Vec::from_iter(slots), 0);
        while let Some(&slot) = slots.get(next) {
            if !self.has(slot) {
                slots.extend(
                    self.world.relations.of(Relation::OwnedByActor(self.world.actors[slot].id)),
                );
            }
            next += 1;
        }
        slots.retain(|slot| self.has(*slot));
        slots
    }
}
