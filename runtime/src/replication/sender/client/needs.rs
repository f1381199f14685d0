//! The objects for which a reliable call waits on one client.

use foldhash::HashMap;

use super::HandleSet;
use crate::interest::Handle;

#[derive(Default)]
pub(crate) struct Needs {
    /// The tick that each copy must reach, until an update of that tick or later is acknowledged.
    ticks: HashMap<Handle, u64>,
    awaited: HandleSet,
    /// Those that are called in this send, and so may not be closed before the calls are written.
    called: HandleSet,
}

impl Needs {
    pub(crate) fn require(&mut self, handle: Handle, tick: u64) {
        self.ticks.insert(handle, tick);
        self.awaited.insert(handle);
    }

    #[inline]
    pub(crate) fn get(&self, handle: Handle) -> Option<u64> {
        self.awaited.contains(handle).then(|| self.ticks[&handle])
    }

    #[inline]
    pub(crate) fn awaited(&self) -> &HandleSet {
        &self.awaited
    }

    /// For a copy that has reached `tick`.
    pub(crate) fn meet(&mut self, handle: Handle, tick: u64) {
        if self.get(handle).is_some_and(|need| need <= tick) {
            self.ticks.remove(&handle);
            self.awaited.remove(handle);
        }
    }

    pub(crate) fn note_called(&mut self, handle: Handle) {
        self.called.insert(handle);
    }

    pub(crate) fn is_called(&self, handle: Handle) -> bool {
        self.called.contains(handle)
    }

    #[inline]
    pub(crate) fn end_calls(&mut self) {
        self.called.clear();
    }
}
