//! A server's game whose objects are never destroyed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::parts::{KINDS, Part, Types};
use crate::insight::Diagnostics;
use crate::interest::{Members, Object, Population, Relation, Relations, Sighting, Slot, Watchers};
use crate::replication::{Catalogue, Clock, Host, Journal, Notice, PartType};
use crate::schema::{AnyId, ClientId, FieldMask, Links, Net, Origin, Point, Pose, Settings};
use crate::state::{Captured, Row, RowRef, RowTarget};

pub(super) const TICK_RATE: u32 = 30;
pub(super) const CULL_DISTANCE: f32 = 50.0;

/// What the rules of relevancy ask of an object, besides its place.
#[derive(Clone, Default)]
pub(super) struct Ties {
    pub(super) settings: Settings,
    pub(super) links: Links,
    /// The client at the top of the owner chain, and the next object up that chain.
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

struct Entry {
    id: AnyId,
    part: Part,
    ties: Ties,
    offset: Option<Point>,
}

#[derive(Default)]
pub(super) struct Store {
    types: Types,
    tick: u64,
    /// An id's number is its slot plus one.
    entries: Vec<Entry>,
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

    /// How often replication has looked at an object since the last call.
    pub(super) fn take_lookups(&mut self) -> usize {
        std::mem::take(self.lookups.get_mut())
    }

    pub(super) fn spawn(&mut self, part: Part) -> AnyId {
        let (slot, id) = (
            Slot(self.entries.len() as u32),
            AnyId::new(Origin::Server, self.entries.len() as u64 + 1),
        );
        let ties = Ties {
            settings: Settings { cull_distance: Some(CULL_DISTANCE), ..Settings::DEFAULT },
            ..Ties::default()
        };
        self.entries.push(Entry { id, part, ties, offset: None });
        self.reviewed.insert(slot);
        id
    }

    pub(super) fn set(&mut self, id: AnyId, part: Part) {
        let slot = self.find(id).unwrap();
        self.entries[slot.index()].part = part;
        self.dirty.insert(slot);
    }

    pub(super) fn tie(&mut self, id: AnyId, change: impl FnOnce(&mut Ties)) {
        let slot = self.find(id).unwrap();
        let ties = &mut self.entries[slot.index()].ties;
        let old = ties.relations();
        change(ties);
        for (old, new) in old.into_iter().zip(ties.relations()) {
            self.relations.replace(slot, old, new);
        }
        self.reviewed.insert(slot);
    }

    pub(super) fn set_viewer(&mut self, client: ClientId, viewer: AnyId) {
        let index = self.members.index_of(client).unwrap();
        self.members.edit(index, |member| member.viewers = vec![viewer]);
    }
}

impl Population for Store {
    fn find(&self, id: AnyId) -> Option<Slot> {
        Some(Slot((id.0 >> 2) as u32 - 1))
    }

    fn object(&self, slot: Slot) -> Object<'_> {
        self.lookups.fetch_add(1, Ordering::Relaxed);
        let Entry { id, part, ties, offset } = &self.entries[slot.index()];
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
            is_gone: false,
            is_torn_off: ties.is_torn_off,
            is_leaving_base: false,
        }
    }

    fn slot_count(&self) -> usize {
        self.entries.len()
    }

    fn live_slots(&self) -> impl Iterator<Item = Slot> {
        (0..self.entries.len() as u32).map(Slot)
    }

    fn is_registered(&self, kind: usize) -> bool {
        kind < KINDS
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
        let entry = &mut self.entries[slot.index()];
        entry.offset = self.types.codec(entry.part.kind()).location(entry.part.erased());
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

    fn set_kind(&mut self, _: Slot, _: usize) {
        panic!("these objects keep their types");
    }

    fn release(&mut self, _: Slot) {
        panic!("these objects are never destroyed");
    }

    fn report(&mut self, _: Notice) {
        panic!("these games make no mistake that is reported");
    }
}
