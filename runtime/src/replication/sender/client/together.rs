//! The sets of objects whose changes one client must see together.
//!
//! Each update says when its object was last in such a set, and the client holds it back until a
//! reliable message has named the sets of that tick. So updates need not share a packet.

use super::HandleSet;
use crate::interest::Handle;
use crate::replication::Down;

#[derive(Default)]
pub(crate) struct Together {
    /// The tick of the last message.
    told: u64,
    /// The latest tick that an update may make the client wait to be told of.
    owed: u64,
    /// Those that the client may still be waiting to complete, each with its tick.
    sets: Vec<(u64, Vec<Handle>)>,
    blocked: HandleSet,
}

impl Together {
    /// For an object that was last in a set in `tick`.
    #[inline]
    pub(crate) fn owe(&mut self, tick: u64) {
        self.owed = self.owed.max(tick);
    }

    #[inline]
    pub(crate) fn is_owed(&self) -> bool {
        self.owed > self.told
    }

    pub(crate) fn told(&self) -> u64 {
        self.told
    }

    /// The message for all the sets of `tick`. Nothing has to wait for a set of one.
    pub(crate) fn announce(&mut self, tick: u64, mut sets: Vec<Vec<Handle>>) -> Down {
        sets.retain(|set| set.len() > 1);
        self.told = tick;
        self.sets.extend(sets.iter().map(|set| (tick, set.clone())));
        Down::Together { tick, sets }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.sets.is_empty()
    }

    /// Whether the client may be waiting for a handle.
    #[inline]
    pub(crate) fn awaits(&self, handle: Handle) -> bool {
        self.sets.iter().any(|(_, set)| set.contains(&handle))
    }

    /// Forgets the sets whose handles have all arrived with the changes of their tick.
    pub(crate) fn forget_complete(&mut self, has_arrived: impl Fn(Handle, u64) -> bool) {
        self.sets.retain(|(tick, set)| !set.iter().all(|handle| has_arrived(*handle, *tick)));
    }

    /// Those whose updates must wait.
    #[inline]
    pub(crate) fn blocked(&self) -> &HandleSet {
        &self.blocked
    }

    /// Blocks the sets with a handle whose changes of their tick cannot be sent yet. A client keeps only the
    /// newest state, so their other updates would keep it from ever completing the earlier sets.
    pub(crate) fn block(&mut self, must_wait: impl Fn(Handle, u64) -> bool) {
        self.blocked.clear();
        for (tick, set) in &self.sets {
            if set.iter().any(|handle| must_wait(*handle, *tick)) {
                set.iter().for_each(|handle| self.blocked.insert(*handle));
            }
        }
    }

    #[inline]
    pub(crate) fn close(&mut self, handle: Handle) {
        for (_, set) in &mut self.sets {
            set.retain(|other| *other != handle);
        }
    }

    /// Adds to the `chosen` updates those without which the client could not use them.
    pub(crate) fn complete(&self, chosen: &mut HandleSet, is_sendable: impl Fn(Handle) -> bool) {
        for (_, set) in &self.sets {
            if set.iter().any(|handle| chosen.contains(*handle)) {
                for handle in set.iter().filter(|handle| is_sendable(**handle)) {
                    chosen.insert(*handle);
                }
            }
        }
    }
}
