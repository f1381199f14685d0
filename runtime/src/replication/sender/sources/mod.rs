//! What the sender keeps about each object, whoever watches it.

mod loaded;
mod page;
mod source;

use std::ops::{Index, IndexMut};

pub(super) use loaded::Loaded;
pub(super) use page::{Page, page_of};
pub(super) use source::{Changes, Freshness};

use super::compressor::Compressor;
use super::owner_values::OwnerValues;
use crate::interest::Slot;
use crate::replication::Notice;
use crate::schema::FieldMask;
use crate::state::{History, LanesAt, RowCodec, SnapshotRef, Walks};
use page::{PAGE_SLOTS, within};
use source::Source;

#[derive(Default)]
pub(crate) struct Sources {
    pages: Vec<Page>,
    compressor: Compressor,
}

impl Sources {
    pub(crate) fn compressor(&self) -> &Compressor {
        &self.compressor
    }

    pub(crate) fn compressor_mut(&mut self) -> &mut Compressor {
        &mut self.compressor
    }

    pub(crate) fn make_room(&mut self, slots: usize) {
        self.pages.resize_with(slots.div_ceil(PAGE_SLOTS), Page::default);
        for (index, page) in self.pages.iter_mut().enumerate() {
            page.make_room((slots - index * PAGE_SLOTS).min(PAGE_SLOTS));
        }
    }

    /// In the order of [`page_of`].
    pub(crate) fn pages_mut(&mut self) -> &mut [Page] {
        &mut self.pages
    }

    #[inline(always)]
    pub(crate) fn page(&self, slot: Slot) -> &Page {
        &self.pages[page_of(slot)]
    }

    #[inline(always)]
    pub(crate) fn page_mut(&mut self, slot: Slot) -> &mut Page {
        &mut self.pages[page_of(slot)]
    }

    /// `None` for a slot that is newer than the last send.
    #[inline]
    fn get(&self, slot: Slot) -> Option<&Source> {
        self.pages.get(page_of(slot))?.get(slot)
    }

    pub(crate) fn forget(&mut self, slot: Slot) {
        self.page_mut(slot).forget(slot);
    }

    pub(crate) fn refused(&self, slot: Slot) -> FieldMask {
        self.get(slot).map_or(0, Source::refused)
    }

    pub(crate) fn owner_values_mut(&mut self, slot: Slot) -> Option<&mut OwnerValues> {
        self.get(slot)?;
        self[slot].owner_values_mut()
    }

    /// For a level actor that a send has seen.
    #[inline]
    pub(crate) fn loaded(&self, slot: Slot) -> Option<&Loaded> {
        self.get(slot)?.loaded()
    }

    pub(crate) fn is_captured(&self, slot: Slot) -> bool {
        self.pages.get(page_of(slot)).is_some_and(|page| page.history().contains(within(slot)))
    }

    #[inline]
    pub(crate) fn current(&self, slot: Slot) -> SnapshotRef<'_> {
        self.page(slot).history().current(within(slot))
    }

    #[inline]
    pub(crate) fn at(&self, slot: Slot, tick: u64) -> SnapshotRef<'_> {
        self.page(slot).history().at(within(slot), tick)
    }

    /// See [`History::lanes`].
    #[inline(always)]
    pub(crate) fn lanes(
        &self,
        slot: Slot,
        base: u64,
        older: Option<u64>,
    ) -> Option<(&[i64], LanesAt<'_>, Option<LanesAt<'_>>)> {
        self.page(slot).history().lanes(within(slot), base, older)
    }

    /// See [`History::has_only_moved`].
    #[inline(always)]
    pub(crate) fn has_only_moved(&self, slot: Slot, since: u64) -> bool {
        self.page(slot).history().has_only_moved(within(slot), since)
    }

    /// Starts to prefetch for [`Self::lanes`], for each object back to a tick.
    #[inline]
    pub(crate) fn start_walks(&self, slots: impl Iterator<Item = (Slot, u64)>, walks: &mut Walks) {
        walks.clear();
        for (slot, oldest) in slots {
            self.page(slot).history().start_walk((page_of(slot), within(slot)), oldest, walks);
        }
    }

    /// See [`History::step_walks`].
    #[inline]
    pub(crate) fn step_walks(&self, walks: &mut Walks) -> bool {
        History::step_walks(walks, |page| self.pages[page].history())
    }

    pub(crate) fn trim(&mut self, horizon: u64) {
        self.pages.iter_mut().for_each(|page| page.history_mut().trim(horizon));
    }

    /// For fields that no watcher gets in updates. Their old values would fill the history.
    pub(crate) fn discard_old_values(&mut self, slot: Slot, codec: &RowCodec, fields: FieldMask) {
        self.page_mut(slot).history_mut().discard_old_values(within(slot), codec, fields);
    }

    pub(crate) fn drain_notices(&mut self) -> impl Iterator<Item = Notice> {
        self.pages.iter_mut().flat_map(Page::drain_notices)
    }
}

impl Index<Slot> for Sources {
    type Output = Source;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Source {
        &self.page(slot)[slot]
    }
}

impl IndexMut<Slot> for Sources {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Source {
        &mut self.page_mut(slot)[slot]
    }
}
