//! The actors that the next send must look at.

use super::{Actors, Entry};
use crate::interest::Slot;

/// Two lists without duplicates. The flags that keep those out are in the entries, which the
/// callers have at hand.
#[derive(Default)]
pub(crate) struct DirtySet {
    /// Actors whose fields may have changed.
    marked: Vec<Slot>,
    /// Actors whose audience, roles or settings may have changed.
    unreviewed: Vec<Slot>,
}

impl DirtySet {
    #[inline]
    pub(crate) fn mark(&mut self, slot: Slot, entry: &mut Entry) {
        if !std::mem::replace(&mut entry.is_marked, true) {
            self.marked.push(slot);
        }
    }

    /// Marks an actor whose changes go out next, whatever its rate or dormancy.
    pub(crate) fn flush(&mut self, slot: Slot, entry: &mut Entry) {
        entry.is_flushed = true;
        self.mark(slot, entry);
    }

    pub(crate) fn review(&mut self, slot: Slot, entry: &mut Entry) {
        if !std::mem::replace(&mut entry.is_unreviewed, true) {
            self.unreviewed.push(slot);
        }
    }

    pub(crate) fn has_marked(&self) -> bool {
        !self.marked.is_empty()
    }

    pub(crate) fn has_unreviewed(&self) -> bool {
        !self.unreviewed.is_empty()
    }

    /// Swaps the empty `slots` for the marked actors. The caller gives each to [`Self::unmark`] as it
    /// visits that, which spares a second pass over the entries.
    #[inline]
    pub(crate) fn take_marked(&mut self, slots: &mut Vec<Slot>) {
        debug_assert!(slots.is_empty());
        std::mem::swap(&mut self.marked, slots);
    }

    /// Returns whether the actor was flushed.
    #[inline]
    pub(crate) fn unmark(entry: &mut Entry) -> bool {
        entry.is_marked = false;
        std::mem::take(&mut entry.is_flushed)
    }

    pub(in crate::world) fn unmark_all(&mut self, actors: &mut Actors) {
        for slot in self.marked.drain(..) {
            Self::unmark(&mut actors[slot]);
        }
    }

    pub(in crate::world) fn take_unreviewed(&mut self, actors: &mut Actors) -> Vec<Slot> {
        for slot in &self.unreviewed {
            actors[*slot].is_unreviewed = false;
        }
        std::mem::take(&mut self.unreviewed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::actors::tests::spawn;

    #[test]
    fn an_actor_is_listed_once_for_each_send_and_a_flush_lasts_for_one() {
        let (mut actors, mut dirty) = (Actors::default(), DirtySet::default());
        let [a, b] = [0, 0].map(|kind| spawn(&mut actors, kind));
        dirty.flush(b, &mut actors[b]);
        for is_first_send in [true, false] {
            for slot in [b, a, b] {
                dirty.mark(slot, &mut actors[slot]);
                dirty.review(slot, &mut actors[slot]);
            }
            assert_eq!(dirty.take_unreviewed(&mut actors), [b, a]);
            let mut marked = Vec::new();
            dirty.take_marked(&mut marked);
            assert_eq!(marked, [b, a]);
            let flushed = [b, a].map(|slot| DirtySet::unmark(&mut actors[slot]));
            assert_eq!(flushed, [is_first_send, false]);
            assert!(!dirty.has_marked() && !dirty.has_unreviewed());
        }
    }
}
