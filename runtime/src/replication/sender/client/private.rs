//! The states that one client has, or is to be sent, and that the shared history cannot give.

use foldhash::HashMap;

use super::HandleSet;
use crate::interest::Handle;
use crate::state::{Snapshot, SnapshotRef};

#[derive(Default)]
pub(crate) struct PrivateStates {
    /// An object is captured for one client alone if that needs it before its changes are due. If the
    /// capture were shared, other clients' bytes would show that it had happened.
    ahead: HashMap<Handle, Snapshot>,
    /// By the tick of their update: states that were sent from `ahead`, and baselines that have been
    /// in use for longer than the history lasts.
    pinned: HashMap<Handle, Vec<(u64, Snapshot)>>,
    /// The handles that are in either.
    any: HandleSet,
}

impl PrivateStates {
    #[inline]
    pub(crate) fn handles(&self) -> &HandleSet {
        &self.any
    }

    #[inline]
    pub(crate) fn ahead(&self, handle: Handle) -> Option<SnapshotRef<'_>> {
        self.any.contains(handle).then(|| self.ahead.get(&handle))?.map(Snapshot::as_ref)
    }

    pub(crate) fn set_ahead(&mut self, handle: Handle, snapshot: Snapshot) {
        self.ahead.insert(handle, snapshot);
        self.any.insert(handle);
    }

    #[inline]
    pub(crate) fn take_ahead(&mut self, handle: Handle) -> Option<Snapshot> {
        let ahead = self.any.contains(handle).then(|| self.ahead.remove(&handle))??;
        self.any.set(handle, self.pinned.contains_key(&handle));
        Some(ahead)
    }

    #[inline]
    pub(crate) fn pinned(&self, handle: Handle, tick: u64) -> Option<SnapshotRef<'_>> {
        let pins = self.any.contains(handle).then(|| self.pinned.get(&handle))??;
        pins.iter().find(|(other, _)| *other == tick).map(|(_, snapshot)| snapshot.as_ref())
    }

    pub(crate) fn pin(&mut self, handle: Handle, tick: u64, snapshot: Snapshot) {
        self.pinned.entry(handle).or_insert_with(|| Vec::with_capacity(1)).push((tick, snapshot));
        self.any.insert(handle);
    }

    /// Comes with each update that is sent in `tick`.
    pub(crate) fn note_sent(&mut self, handle: Handle, tick: u64) {
        if let Some(ahead) = self.ahead.get(&handle) {
            self.pin(handle, tick, ahead.clone());
        }
    }

    pub(crate) fn unpin_before(&mut self, handle: Handle, tick: u64) {
        let Some(pins) = self.pinned.get_mut(&handle) else { return };
        pins.retain(|(other, _)| *other >= tick);
        if pins.is_empty() {
            self.pinned.remove(&handle);
            self.any.set(handle, self.ahead.contains_key(&handle));
        }
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        if self.any.remove(handle) {
            self.ahead.remove(&handle);
            self.pinned.remove(&handle);
        }
    }
}
