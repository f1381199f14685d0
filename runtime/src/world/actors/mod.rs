//! The storage of a world's actors, and the records of which have changed.

mod dirty;
mod disjoint;
mod engine;
mod entry;
mod feed;

use std::ops::{Index, IndexMut};

use foldhash::HashMap;

pub use engine::Ecs;
pub use feed::Change;

pub(super) use dirty::DirtySet;
pub(super) use entry::{Entry, Membership, Value};
pub(super) use feed::Feed;

use disjoint::Disjoint;
use entry::{Details, Life};

use crate::interest::{Fetch, Slot};
use crate::schema::{AnyId, Origin, Settings};
use crate::state::{Fields, FieldsMut};
use crate::tables::{LEAD, ahead, grow_by};

const AT_REST: &str = "replication runs between calls into game code";

/// The live actors of one type.
#[derive(Default)]
struct OfKind {
    /// In an order that depends only on the order of spawns and removals, and not on the slots.
    slots: Vec<Slot>,
    /// The cache of [`Disjoint`].
    ascending: Vec<usize>,
}

/// Entries by slot, by id and by type.
#[derive(Default)]
pub(super) struct Actors {
    entries: Vec<Entry>,
    free: Vec<Slot>,
    /// By the number of the id.
    slots: HashMap<u64, Slot>,
    /// By the low bits of an id's serial, the last slot to get such an id. Actors that were spawned
    /// together are neighbours here, whereas `slots` scatters them over memory.
    likely_slots: Vec<Slot>,
    by_kind: Vec<OfKind>,
    ids_issued: u64,
    ecs: Option<Box<dyn Ecs>>,
    /// Allocated ahead in batches. One allocation after each actor's would spread the actors over
    /// several times the memory, which each tick's passes then pay for.
    #[expect(clippy::vec_box, reason = "the boxes are what is kept")]
    spare_details: Vec<Box<Details>>,
}

impl Actors {
    pub(super) fn new_id(&mut self, origin: Origin) -> AnyId {
        self.ids_issued += 1;
        AnyId::new(origin, self.ids_issued)
    }

    pub(super) fn ids_issued(&self) -> u64 {
        self.ids_issued
    }

    /// Has new ids follow the number `last`.
    pub(super) fn skip_ids(&mut self, last: u64) {
        self.ids_issued = self.ids_issued.max(last);
    }

    /// An entry for [`Self::insert`].
    pub(super) fn new_entry(
        &mut self,
        id: AnyId,
        kind: usize,
        value: Value,
        settings: Settings,
    ) -> Entry {
        if self.spare_details.is_empty() {
            self.spare_details.resize_with((self.entries.len() / 8).clamp(1, 64), Box::default);
        }
        let mut details = self.spare_details.pop().expect("there is at least one");
        details.settings = settings;
        Entry::new(id, kind, value, details)
    }

    pub(super) fn insert(&mut self, entry: Entry) -> Slot {
        let id = entry.id;
        let slot = match self.free.pop() {
            Some(slot) => {
                self[slot] = entry;
                slot
            }
            None => {
                grow_by(&mut self.entries, 1);
                self.entries.push(entry);
                Slot(self.entries.len() as u32 - 1)
            }
        };
        self.slots.insert(id.0, slot);
        if self.entries.len() * 2 > self.likely_slots.len() {
            self.likely_slots = vec![slot; (self.entries.len() * 2).next_power_of_two()];
            for (id, slot) in &self.slots {
                let place = self.likely_place(*id);
                self.likely_slots[place] = *slot;
            }
        }
        let place = self.likely_place(id.0);
        self.likely_slots[place] = slot;
        self.list(slot);
        slot
    }

    /// Adds an entry to those of its type.
    fn list(&mut self, slot: Slot) {
        let entry = &mut self.entries[slot.index()];
        if self.by_kind.len() <= entry.kind {
            self.by_kind.resize_with(entry.kind + 1, OfKind::default);
        }
        entry.place_in_kind = self.by_kind[entry.kind].slots.len();
        self.by_kind[entry.kind].slots.push(slot);
    }

    /// For an entity.
    pub(super) fn set_kind(&mut self, slot: Slot, kind: usize) {
        self.unlist(slot);
        self[slot].kind = kind;
        self.list(slot);
    }

    /// Puts an actor out of the game's reach. Its entry keeps its slot until [`Self::release`].
    pub(super) fn remove(&mut self, slot: Slot) {
        let entry = &mut self.entries[slot.index()];
        entry.life = Life::Gone;
        self.slots.remove(&entry.id.0);
        self.unlist(slot);
    }

    fn unlist(&mut self, slot: Slot) {
        let entry = &self.entries[slot.index()];
        let (place, siblings) = (entry.place_in_kind, &mut self.by_kind[entry.kind].slots);
        siblings.swap_remove(place);
        if let Some(moved) = siblings.get(place) {
            self.entries[moved.index()].place_in_kind = place;
        }
    }

    /// Drops an actor that was removed, and lets its slot be reused.
    pub(super) fn release(&mut self, slot: Slot) {
        debug_assert!(self[slot].is_gone() && self.try_fields(slot).is_some());
        self[slot].value = Value::NONE;
        self.free.push(slot);
    }

    #[inline]
    pub(super) fn ecs(&self) -> Option<&dyn Ecs> {
        self.ecs.as_deref()
    }

    #[inline]
    pub(super) fn ecs_mut(&mut self) -> &mut Option<Box<dyn Ecs>> {
        &mut self.ecs
    }

    /// `None` for an actor that is running.
    #[inline]
    pub(super) fn try_fields(&self, slot: Slot) -> Option<Fields<'_>> {
        match &self[slot].value {
            Value::Actor(actor) => Some(Fields::Struct(&**actor)),
            Value::Elsewhere(key) => Some(Fields::Entity(self.ecs()?, *key)),
        }
    }

    /// It may be called only between calls into game code.
    #[inline]
    pub(super) fn fields(&self, slot: Slot) -> Fields<'_> {
        self.try_fields(slot).expect(AT_REST)
    }

    #[inline]
    pub(super) fn fields_mut(&mut self, slot: Slot) -> FieldsMut<'_> {
        match &mut self.entries[slot.index()].value {
            Value::Actor(actor) => FieldsMut::Struct(&mut **actor),
            Value::Elsewhere(key) => {
                FieldsMut::Entity(self.ecs.as_deref_mut().expect(AT_REST), *key)
            }
        }
    }

    /// The live actor with this id's number, whatever type the id claims.
    #[inline]
    pub(super) fn slot_of(&self, id: AnyId) -> Option<Slot> {
        let likely = *self.likely_slots.get(self.likely_place(id.0))?;
        let is_right = self[likely].id.0 == id.0 && !self[likely].is_gone();
        if is_right { Some(likely) } else { self.slots.get(&id.0).copied() }
    }

    /// Comes some time before [`Self::slot_of`].
    #[inline(always)]
    pub(super) fn prefetch_id(&self, id: AnyId) {
        if let Some(likely) = self.likely_slots.get(self.likely_place(id.0)) {
            self[*likely].prefetch(Fetch::Record);
        }
    }

    /// The lowest two bits of an id are its origin.
    #[inline]
    fn likely_place(&self, id: u64) -> usize {
        (id >> 2) as usize & self.likely_slots.len().wrapping_sub(1)
    }

    /// Prefetches for a loop over the actors in `slots` that has reached `index`.
    #[inline(always)]
    pub(super) fn prefetch_ahead(&self, slots: &[Slot], index: usize) {
        ahead(slots, index, 4 * LEAD).for_each(|slot| self[*slot].prefetch(Fetch::Record));
        ahead(slots, index, 2 * LEAD).for_each(|slot| self[*slot].prefetch(Fetch::Fields));
    }

    pub(super) fn live_count(&self) -> usize {
        self.slots.len()
    }

    /// One more than the highest slot.
    pub(super) fn slot_count(&self) -> usize {
        self.entries.len()
    }

    /// Every live actor, type by type.
    pub(super) fn live_slots(&self) -> impl Iterator<Item = Slot> {
        self.by_kind.iter().flat_map(|kind| &kind.slots).copied()
    }

    #[inline]
    pub(super) fn of_kind(&self, kind: usize) -> &[Slot] {
        self.by_kind.get(kind).map_or(&[], |kind| &kind.slots)
    }

    /// The entries of [`Self::of_kind`], in its order. There are none if there is no `kind`.
    pub(super) fn of_kind_mut(&mut self, kind: Option<usize>) -> Disjoint<'_, Entry> {
        match kind.and_then(|kind| self.by_kind.get_mut(kind)) {
            Some(OfKind { slots, ascending }) => Disjoint::new(&mut self.entries, slots, ascending),
            None => Disjoint::new(&mut [], &[], &mut Vec::new()),
        }
    }
}

impl Index<Slot> for Actors {
    type Output = Entry;

    #[inline]
    fn index(&self, slot: Slot) -> &Entry {
        &self.entries[slot.index()]
    }
}

impl IndexMut<Slot> for Actors {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Entry {
        &mut self.entries[slot.index()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn spawn(actors: &mut Actors, kind: usize) -> Slot {
        let id = actors.new_id(Origin::Server);
        let entry = actors.new_entry(id, kind, Value::Actor(Box::new(())), Settings::default());
        actors.insert(entry)
    }

    #[test]
    fn a_removed_actor_is_not_found_and_keeps_its_slot_until_it_is_released() {
        let mut actors = Actors::default();
        let slot = spawn(&mut actors, 0);
        let id = actors[slot].id;
        assert_eq!(actors.slot_of(id), Some(slot));
        actors.remove(slot);
        assert_eq!(actors.slot_of(id), None);
        assert_ne!(spawn(&mut actors, 0), slot);
        actors.release(slot);
        assert_eq!(spawn(&mut actors, 1), slot);
        assert_eq!(actors.slot_of(id), None);
    }

    #[test]
    fn the_list_of_a_type_survives_the_removal_of_an_actor_that_was_moved_in_it() {
        let mut actors = Actors::default();
        let [a, b, other, c, d] = [2, 2, 0, 2, 2].map(|kind| spawn(&mut actors, kind));
        actors.remove(a);
        assert_eq!(actors.of_kind(2), [d, b, c]);
        actors.remove(d);
        assert_eq!(actors.live_slots().collect::<Vec<_>>(), [other, c, b]);
        assert!(actors.of_kind(1).is_empty() && actors.of_kind(3).is_empty());
    }
}
