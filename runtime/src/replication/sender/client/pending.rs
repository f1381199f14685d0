//! Which objects have changes that one client may see, and that are in no update yet.

use super::{Column, HandleSet};
use crate::interest::Handle;

#[derive(Default)]
pub(crate) struct Pending {
    /// To be sent when the budget allows.
    queued: HandleSet,
    /// To be sent when the object's update rate or dormancy allows.
    held: HandleSet,
    /// Nothing has been sent about these, whether or not they have changes.
    unsent: HandleSet,
    /// Queued, and to go ahead of others.
    flushed: HandleSet,
    /// Queued while the budget was short, and since which tick.
    starved: HandleSet,
    starved_since: Column<u64>,
}

impl Pending {
    pub(crate) fn open(&mut self, handle: Handle) {
        self.unsent.insert(handle);
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.queued.prefetch();
        self.unsent.prefetch();
    }

    /// With what a single change touches.
    pub(crate) fn prefetch_all(&self) {
        self.prefetch();
        self.held.prefetch();
    }

    /// Notes a change, which waits for [`Self::release`].
    #[inline]
    pub(crate) fn hold(&mut self, handle: Handle) {
        self.held.insert(handle);
    }

    /// Queues what is held, if anything.
    #[inline]
    pub(crate) fn release(&mut self, handle: Handle) {
        if self.held.remove(handle) {
            self.queued.insert(handle);
        }
    }

    #[inline]
    pub(crate) fn queue_block(&mut self, block: usize, mask: u64) {
        self.queued.insert_block(block, mask);
    }

    pub(crate) fn flush(&mut self, handle: Handle) {
        if self.is_dirty(handle) {
            self.flushed.insert(handle);
        }
    }

    /// For handles that have been sent, or closed.
    #[inline]
    pub(crate) fn clear_block(&mut self, block: usize, mask: u64) {
        let Self { queued, held, unsent, flushed, starved, .. } = self;
        for set in [queued, held, unsent, flushed, starved] {
            set.remove_block(block, mask);
        }
    }

    pub(crate) fn note_shortage(&mut self, tick: u64) {
        for handle in self.queued.iter() {
            if !self.starved.contains(handle) {
                self.starved.insert(handle);
                self.starved_since.set(handle, tick);
            }
        }
    }

    #[inline]
    pub(crate) fn is_any_starved(&self) -> bool {
        !self.starved.is_empty()
    }

    /// Frees what only a shortage needs, if there is none.
    pub(crate) fn shrink(&mut self) {
        if !self.is_any_starved() {
            self.starved_since = Column::default();
        }
    }

    #[inline]
    pub(crate) fn queued(&self) -> &HandleSet {
        &self.queued
    }

    pub(crate) fn held(&self) -> &HandleSet {
        &self.held
    }

    #[inline]
    pub(crate) fn unsent(&self) -> &HandleSet {
        &self.unsent
    }

    pub(crate) fn is_dirty(&self, handle: Handle) -> bool {
        self.queued.contains(handle) || self.held.contains(handle)
    }

    pub(crate) fn is_flushed(&self, handle: Handle) -> bool {
        self.flushed.contains(handle)
    }

    pub(crate) fn starved_since(&self, handle: Handle) -> Option<u64> {
        self.starved.contains(handle).then(|| self.starved_since.get(handle))
    }
}
