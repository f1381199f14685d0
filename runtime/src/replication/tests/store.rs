//! A server's game whose entities are ids with sets of parts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parts::{KINDS, POSITION, Part, Types};
use crate::insight::Diagnostics;
use crate::interest::{Members, Object, Population, Relation, Relations, Sighting, Slot, Watchers};
use crate::replication::{Catalogue, Clock, Host, Journal, Notice, PartType};
use crate::schema::{AnyId, ClientId, FieldMask, Links, Net, Origin, Point, Pose, Settings};
use crate::state::{Captured, Row, RowRef, RowTarget};

pub(super) const TICK_RATE: u32 = 30;
pub(super) const CULL_DISTANCE: f32 = 50.0;

/// What the rules of relevancy ask of an entity, besides its place.
#[derive(Clone, Default)]
pub(super) struct Ties {
    pub(super) settings: Settings,
    pub(super) links: Links,
    /// The client at the top of the owner chain, and the next entity up that chain.
    pub(super) owner: Option<ClientId>,
    pub(super) parent: Option<AnyId>,
    pub(super) group: Option<u64>,
    pub(super) is_torn_off: bool,
}

impl Ties {
    fn relations(&self) -> [Option<Relation>; 3] {
        [
            self.parent.map(Relation::OwnedByActor).or(self.owner.map(Relation::OwnedByClient)),
            self.links.base.map(Relation::AttachedTo),
            self.group.map(Relation::InGroup),
        ]
    }
}

#[derive(Default)]
struct Entity {
    ties: Ties,
    offset: Option<Point>,
    /// By kind.
    parts: [Option<Slot>; KINDS],
}

struct Entry {
    id: AnyId,
    part: Part,
    is_gone: bool,
}

#[derive(Default)]
pub(super) struct Store {
    types: Types,
    tick: u64,
    /// One that has no parts stays here, unseen.
    entities: BTreeMap<AnyId, Entity>,
    entries: Vec<Entry>,
    free: Vec<Slot>,
    relations: Relations,
    members: Members,
    watchers: Watchers,
    reviewed: BTreeSet<Slot>,
    dirty: BTreeSet<Slot>,
    lookups: AtomicUsize,
}

impl Store {
    pub(super) fn advance(&mut self) {
        self.tick += 1;
    }

    /// How often replication has looked at a part since the last call.
    pub(super) fn take_lookups(&mut self) -> usize {
        std::mem::take(self.lookups.get_mut())
    }

    pub(super) fn spawn(&mut self, parts: impl IntoIterator<Item = Part>) -> AnyId {
        let id = AnyId::new(Origin::Server, self.entities.len() as u64 + 1);
        self.entities.entry(id).or_default().ties.settings.cull_distance = Some(CULL_DISTANCE);
        for part in parts {
            self.set(id, part);
        }
        id
    }

    pub(super) fn despawn(&mut self, id: AnyId) {
        for kind in 0..KINDS {
            self.remove(id, kind);
        }
    }

    /// Changes a part, or adds it.
    pub(super) fn set(&mut self, id: AnyId, part: Part) {
        let (kind, entity) = (part.kind(), self.entities.get_mut(&id).unwrap());
        if kind == POSITION {
            entity.offset = self.types.codec(kind).location(part.erased());
        }
        if let Some(slot) = entity.parts[kind] {
            self.entries[slot.index()].part = part;
            self.dirty.insert(slot);
            if kind == POSITION {
                self.dirty.extend(entity.parts.into_iter().flatten());
            }
            return;
        }
        let slot = self.free.pop().unwrap_or(Slot(self.entries.len() as u32));
        let entry = Entry { id, part, is_gone: false };
        match self.entries.get_mut(slot.index()) {
            Some(free) => *free = entry,
            None => self.entries.push(entry),
        }
        entity.parts[kind] = Some(slot);
        for relation in entity.ties.relations() {
            self.relations.replace(slot, None, relation);
        }
        self.reviewed.insert(slot);
        if kind == POSITION {
            self.reviewed.extend(entity.parts.into_iter().flatten());
        }
    }

    pub(super) fn remove(&mut self, id: AnyId, kind: usize) {
        let entity = self.entities.get_mut(&id).unwrap();
        let Some(slot) = entity.parts[kind].take() else { return };
        self.entries[slot.index()].is_gone = true;
        for relation in entity.ties.relations() {
            self.relations.replace(slot, relation, None);
        }
        self.dirty.remove(&slot);
        self.reviewed.insert(slot);
        if kind == POSITION {
            entity.offset = None;
            self.reviewed.extend(entity.parts.into_iter().flatten());
        }
    }

    pub(super) fn tie(&mut self, id: AnyId, change: impl FnOnce(&mut Ties)) {
        let entity = self.entities.get_mut(&id).unwrap();
        let old = entity.ties.relations();
        change(&mut entity.ties);
        for slot in entity.parts.into_iter().flatten() {
            for (old, new) in old.into_iter().zip(entity.ties.relations()) {
                self.relations.replace(slot, old, new);
            }
            self.reviewed.insert(slot);
        }
    }

    pub(super) fn set_viewer(&mut self, client: ClientId, viewer: AnyId) {
        let index = self.members.index_of(client).unwrap();
        self.members.edit(index, |member| member.viewers = vec![viewer]);
    }

    pub(super) fn join_group(&mut self, client: ClientId, group: u64) {
        let index = self.members.index_of(client).unwrap();
        self.members.edit(index, |member| member.groups.push(group));
    }
}

impl Population for Store {
    fn find(&self, id: AnyId) -> Option<Slot> {
        self.parts_of(id).next()
    }

    fn parts_of(&self, id: AnyId) -> impl Iterator<Item = Slot> {
        self.entities.get(&id).into_iter().flat_map(|entity| entity.parts).flatten()
    }

    fn object(&self, slot: Slot) -> Object<'_> {
        self.lookups.fetch_add(1, Ordering::Relaxed);
        let Entry { id, part, is_gone } = &self.entries[slot.index()];
        let Entity { ties, offset, .. } = &self.entities[id];
        Object {
            id: *id,
            kind: part.kind(),
            settings: &ties.settings,
            links: &ties.links,
            owner: ties.owner,
            last_move: 0,
            groups: ties.group.as_slice(),
            overrides: &[],
            subscribers: &[],
            offset,
            rotation: &None,
            facing: &None,
            is_gone: *is_gone,
            is_torn_off: ties.is_torn_off,
            is_leaving_base: false,
        }
    }

    fn slot_count(&self) -> usize {
        self.entries.len()
    }

    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.entities.values().flat_map(|entity| entity.parts).flatten()
    }

    fn kind_count(&self) -> usize {
        KINDS
    }

    fn relations(&self) -> &Relations {
        &self.relations
    }

    fn members(&self) -> &Members {
        &self.members
    }

    fn watchers(&self) -> &Watchers {
        &self.watchers
    }

    fn has_sight_test(&self) -> bool {
        false
    }

    fn is_in_sight(&self, _: &Sighting) -> bool {
        true
    }
}

impl Catalogue for Store {
    fn type_count(&self) -> usize {
        KINDS
    }

    fn part_type(&self, kind: usize) -> PartType<'_> {
        self.types.part_type(kind)
    }

    fn diagnostics(&self) -> &Diagnostics {
        self.types.diagnostics()
    }
}

impl Host for Store {
    fn clock(&self) -> Clock {
        Clock { tick: self.tick, rate: TICK_RATE }
    }

    fn level_epoch(&self) -> u32 {
        0
    }

    fn members_mut(&mut self) -> &mut Members {
        &mut self.members
    }

    fn watchers_mut(&mut self) -> &mut Watchers {
        &mut self.watchers
    }

    fn take_journal(&mut self) -> Journal {
        let reviewed = std::mem::take(&mut self.reviewed).into_iter().collect();
        Journal { reviewed, ..Journal::default() }
    }

    fn take_dirty(&mut self, slots: &mut Vec<Slot>) {
        slots.extend(std::mem::take(&mut self.dirty));
    }

    fn clean(&mut self, _: Slot) -> bool {
        false
    }

    fn locate(&mut self, slot: Slot) -> Option<Point> {
        *self.object(slot).offset
    }

    fn capture(&self, slot: Slot, row: RowTarget) -> Captured {
        let part = &self.entries[slot.index()].part;
        self.types.codec(part.kind()).capture_all(part.erased(), row)
    }

    fn changed(&self, slot: Slot, row: RowRef) -> FieldMask {
        let part = &self.entries[slot.index()].part;
        self.types.codec(part.kind()).changed(part.erased(), row)
    }

    fn detach(&self, slot: Slot, row: &mut Row, base: Pose) {
        self.types.codec(self.entries[slot.index()].part.kind()).detach(row, base);
    }

    fn visible(&self, slot: Slot, net: &Net) -> FieldMask {
        let part = &self.entries[slot.index()].part;
        self.types.codec(part.kind()).visible(part.erased(), net)
    }

    fn release(&mut self, slot: Slot) {
        self.free.push(slot);
    }

    fn report(&mut self, _: Notice) {
        panic!("these games make no mistake that is reported");
    }
}
