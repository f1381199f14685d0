//! The sources and the history of a range of slots. Pages share nothing, so each can be captured on
//! another thread.

use std::ops::{Index, IndexMut};

use super::source::{Changes, Freshness, Source};
use crate::interest::Slot;
use crate::replication::{Host, Notice};
use crate::schema::FieldMask;
use crate::state::{Captured, History, RowTarget, Snapshot};
use crate::tables::prefetch;

pub(super) const PAGE_SLOTS: usize = 4096;

/// The number of a slot's page.
#[inline(always)]
pub(crate) fn page_of(slot: Slot) -> usize {
    slot.index() / PAGE_SLOTS
}

/// A slot's number within its page, and so in the page's history.
#[inline(always)]
pub(super) fn within(slot: Slot) -> usize {
    slot.index() % PAGE_SLOTS
}

#[derive(Default)]
pub(crate) struct Page {
    sources: Vec<Source>,
    history: History,
    notices: Vec<Notice>,
}

impl Page {
    pub(super) fn make_room(&mut self, slots: usize) {
        self.sources.resize_with(slots, Source::default);
    }

    /// How many slots it has.
    pub(crate) fn len(&self) -> usize {
        self.sources.len()
    }

    #[inline]
    pub(super) fn get(&self, slot: Slot) -> Option<&Source> {
        self.sources.get(within(slot))
    }

    pub(super) fn forget(&mut self, slot: Slot) {
        self[slot] = Source::default();
        self.history.forget(within(slot));
    }

    #[inline(always)]
    pub(super) fn history(&self) -> &History {
        &self.history
    }

    pub(super) fn history_mut(&mut self) -> &mut History {
        &mut self.history
    }

    pub(super) fn drain_notices(&mut self) -> impl Iterator<Item = Notice> {
        self.notices.drain(..)
    }

    /// Comes some time before an object is captured or encoded.
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
        prefetch(&self[slot]);
        self.history.prefetch_head(within(slot));
    }

    /// Comes some time after [`Self::prefetch`].
    #[inline(always)]
    pub(crate) fn prefetch_state(&self, slot: Slot, is_whole: bool) {
        self.history.prefetch_row(within(slot), is_whole);
        self[slot].prefetch_cold();
    }

    /// Comes some time after [`Self::prefetch_state`].
    #[inline(always)]
    pub(crate) fn prefetch_values(&self, slot: Slot, is_whole: bool) {
        if is_whole {
            self.history.prefetch_values(within(slot));
        }
        if let Some(outcomes) = self[slot].outcomes() {
            outcomes.prefetch();
        }
    }

    /// Brings the state that all clients share up to date, unless nobody is watching. An object that
    /// has not been reviewed or flushed `keeps_links`, and they are not looked at.
    #[inline]
    pub(crate) fn capture(
        &mut self,
        host: &impl Host,
        slot: Slot,
        keeps_links: bool,
    ) -> Option<Changes> {
        let (source, history) = (&mut self.sources[within(slot)], &mut self.history);
        if host.watchers().of(slot).is_empty() {
            source.set_freshness(Freshness::Unwatched);
            return None;
        }
        let (object, part) = (host.object(slot), host.type_of(slot));
        let freshness = source.set_freshness(Freshness::Fresh);
        let is_fresh = freshness == Freshness::Fresh;
        // A review captures nothing while nobody is watching.
        let keeps_links = keeps_links && freshness != Freshness::Unwatched;
        let last_move = if part.has_moves { last_move_of(host, slot) } else { 0 };
        let (mut changes, mut captured) = (Changes::default(), Captured::default());
        if history.contains(within(slot)) {
            let old = history.current(within(slot));
            let links = Some(object.links).filter(|links| !keeps_links && *links != old.links);
            (changes.links, changes.moves) = (links.is_some(), old.last_move != last_move);
            let capture = |row: RowTarget, captured: &mut Captured| {
                if !is_fresh {
                    host.capture_changes(slot, row, captured);
                }
            };
            history.advance(
                (within(slot), part.codec.descriptor().location),
                host.clock().tick,
                (links, last_move),
                &mut captured,
                capture,
            );
        } else {
            let mut row = part.codec.default_row().clone();
            captured = host.capture(slot, (&mut row).into());
            changes.links = *object.links != Default::default();
            history.start(within(slot), Snapshot { row, links: *object.links, last_move });
        }
        changes.fields = captured.changed;
        if !is_fresh {
            source.note_refusals(slot, &mut captured.refused, &mut self.notices);
        }
        source.note_capture(part.codec, || history.current(within(slot)), &mut changes);
        Some(changes)
    }

    /// [`Self::capture`] for a watched object that is [ordinary](Source::is_ordinary), keeps its links, and has no
    /// moves and no fields of an owner's. Only its fields can have changed, and it returns those. `location` is
    /// the bit of that field.
    #[inline(always)]
    pub(crate) fn capture_fields(
        &mut self,
        host: &impl Host,
        slot: Slot,
        location: FieldMask,
    ) -> FieldMask {
        let (source, mut captured) = (&mut self.sources[within(slot)], Captured::default());
        source.set_freshness(Freshness::Fresh);
        let capture =
            |row: RowTarget, captured: &mut Captured| host.capture_changes(slot, row, captured);
        self.history.advance(
            (within(slot), location),
            host.clock().tick,
            (None, 0),
            &mut captured,
            capture,
        );
        source.note_refusals(slot, &mut captured.refused, &mut self.notices);
        captured.changed
    }

    /// Captures an object for one client alone, which has `from`. Only a capture for the owner finds
    /// disputes, or their timing would show it that somebody else was watching.
    pub(crate) fn capture_privately(
        &mut self,
        host: &impl Host,
        slot: Slot,
        from: Option<Snapshot>,
        is_for_owner: bool,
    ) -> (Option<Snapshot>, Changes) {
        let (part, was_private) = (host.type_of(slot), from.is_some());
        let mut now = from.unwrap_or_else(|| self.history.current(within(slot)).to_snapshot());
        let mut captured = host.capture(slot, (&mut now.row).into());
        let last_move = if part.has_moves { last_move_of(host, slot) } else { 0 };
        let moves = std::mem::replace(&mut now.last_move, last_move) != last_move;
        let mut changes = Changes { fields: captured.changed, moves, ..Changes::default() };
        let source = &mut self.sources[within(slot)];
        source.note_refusals(slot, &mut captured.refused, &mut self.notices);
        if is_for_owner {
            source.find_disputes(part.codec, || now.as_ref(), &mut changes);
        }
        let is_private = was_private || changes.fields != 0 || moves;
        if is_private {
            source.note_special_watcher();
        } else if is_for_owner || part.codec.descriptor().from_owner == 0 {
            source.set_freshness(Freshness::Fresh);
        }
        (is_private.then_some(now), changes)
    }
}

impl Index<Slot> for Page {
    type Output = Source;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Source {
        &self.sources[within(slot)]
    }
}

impl IndexMut<Slot> for Page {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Source {
        &mut self.sources[within(slot)]
    }
}

/// Inlined, it would be read for every object, at the cost of a cache miss.
#[inline(never)]
fn last_move_of(host: &impl Host, slot: Slot) -> u64 {
    host.object(slot).last_move
}
