//! What conditions are told about one client's copies, and which copies must be assessed again.

use foldhash::HashMap;

use super::HandleSet;
use crate::interest::Handle;
use crate::replication::list::handles_in;
use crate::schema::FieldMask;

#[derive(Default)]
pub(crate) struct ConditionFacts {
    /// Those whose type has conditions or `from = owner` fields.
    conditional: HandleSet,
    /// Those for which `net.dirty` holds, if any condition reads it.
    dirty: HandleSet,
    /// Fields of level actors for which `net.initial` holds until an update after this tick arrives.
    late_initial: HashMap<Handle, (FieldMask, u64)>,
    unassessed: HandleSet,
}

impl ConditionFacts {
    pub(crate) fn open(&mut self, handle: Handle, is_conditional: bool, is_dirty: bool) {
        self.conditional.set(handle, is_conditional);
        self.dirty.set(handle, is_dirty);
        self.unassessed.insert(handle);
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        self.unassessed.remove(handle);
        if self.conditional.remove(handle) {
            self.dirty.remove(handle);
            self.late_initial.remove(&handle);
        }
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        self.conditional.prefetch();
        self.unassessed.prefetch();
    }

    #[inline]
    pub(crate) fn is_conditional(&self, handle: Handle) -> bool {
        self.conditional.contains(handle)
    }

    pub(crate) fn is_dirty(&self, handle: Handle) -> bool {
        self.dirty.contains(handle)
    }

    pub(crate) fn set_dirty(&mut self, handle: Handle, is_dirty: bool) {
        self.dirty.set(handle, is_dirty);
    }

    pub(crate) fn late_initial(&self, handle: Handle) -> FieldMask {
        self.late_initial.get(&handle).map_or(0, |(fields, _)| *fields)
    }

    pub(crate) fn add_late_initial(&mut self, handle: Handle, fields: FieldMask, tick: u64) {
        if fields != 0 {
            self.late_initial.insert(handle, (self.late_initial(handle) | fields, tick));
        }
    }

    /// Has conditions judged again where an acknowledgement has ended `net.initial` or `net.dirty`.
    /// `progress` says of a handle whether it has everything, and whether it has its oversized state.
    #[inline]
    pub(crate) fn note_acked(
        &mut self,
        (block, mask, first): (usize, u64, u64),
        tick: u64,
        progress: impl Fn(Handle) -> (bool, bool),
    ) {
        if self.conditional.is_empty() {
            return;
        }
        self.unassessed.insert_block(block, first & self.conditional.block(block));
        for handle in handles_in(block, mask & self.dirty.block(block)) {
            if progress(handle).0 {
                self.dirty.remove(handle);
                self.unassessed.insert(handle);
            }
        }
        for handle in handles_in(block, if self.late_initial.is_empty() { 0 } else { mask }) {
            let has_ended = |(_, since): &(_, u64)| tick > *since && progress(handle).1;
            if self.late_initial.get(&handle).is_some_and(has_ended) {
                self.late_initial.remove(&handle);
                self.unassessed.insert(handle);
            }
        }
    }

    pub(crate) fn reassess(&mut self, handle: Handle) {
        self.unassessed.insert(handle);
    }

    /// For a client whose groups have changed.
    pub(crate) fn reassess_all(&mut self) {
        self.unassessed.add_all(&self.conditional);
    }

    #[inline]
    pub(crate) fn has_unassessed(&self) -> bool {
        !self.unassessed.is_empty()
    }

    pub(crate) fn drain_unassessed(&mut self, handles: &mut Vec<Handle>) {
        handles.extend(self.unassessed.iter());
        self.unassessed.clear();
    }
}
