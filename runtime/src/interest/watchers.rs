//! The clients that have each object, or are being sent it.

use foldhash::HashMap;

use super::{ClientIndex, Slot};
use crate::schema::ClientId;
use crate::tables::{grow_by, prefetch_if_any};

/// The number by which one client knows one object while it has it. They are small and reused.
pub(crate) type Handle = u32;

/// There is one for each client and object that it has, so it is packed into six bytes.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(2))]
pub(crate) struct Watcher {
    pub(crate) index: ClientIndex,
    pub(crate) handle: Handle,
}

#[derive(Default)]
pub(crate) struct Watchers {
    /// By slot, in the order of the clients' indices.
    lists: Vec<Vec<Watcher>>,
    /// Clients that were sent a temporary object, for which an optional one was dropped, or that have
    /// unloaded a level actor.
    finished: HashMap<Slot, Vec<ClientId>>,
}

impl Watchers {
    #[inline]
    pub(crate) fn of(&self, slot: Slot) -> &[Watcher] {
        self.lists.get(slot.index()).map_or(&[], |list| list)
    }

    /// Prefetches where an object's list is, and how long.
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
        prefetch_if_any(self.lists.get(slot.index()));
    }

    fn search(&self, slot: Slot, index: ClientIndex) -> Result<usize, usize> {
        self.of(slot).binary_search_by_key(&index, |watcher| watcher.index)
    }

    #[inline]
    pub(crate) fn handle_of(&self, slot: Slot, index: ClientIndex) -> Option<Handle> {
        self.search(slot, index).ok().map(|place| self.of(slot)[place].handle)
    }

    pub(crate) fn contains(&self, slot: Slot, index: ClientIndex) -> bool {
        self.search(slot, index).is_ok()
    }

    pub(crate) fn insert(&mut self, slot: Slot, watcher: Watcher) {
        if slot.index() >= self.lists.len() {
            self.lists.resize_with(slot.index() + 1, Vec::new);
        }
        if let Err(place) = self.search(slot, watcher.index) {
            let list = &mut self.lists[slot.index()];
            grow_by(list, 1);
            list.insert(place, watcher);
        }
    }

    pub(crate) fn remove(&mut self, slot: Slot, index: ClientIndex) {
        if let Ok(place) = self.search(slot, index) {
            self.lists[slot.index()].remove(place);
        }
    }

    /// The clients that are not to be sent the object again, unless they place it anew.
    #[inline]
    pub(crate) fn finished(&self, slot: Slot) -> &[ClientId] {
        self.finished.get(&slot).map_or(&[], |clients| clients)
    }

    pub(crate) fn finish(&mut self, slot: Slot, client: ClientId) {
        self.finished.entry(slot).or_default().push(client);
    }

    /// Says whether the client is to be left out, for an object that it may be told of again.
    pub(crate) fn set_finished(&mut self, slot: Slot, client: ClientId, is_finished: bool) {
        let clients = self.finished.entry(slot).or_default();
        clients.retain(|other| *other != client);
        if is_finished {
            clients.push(client);
        } else if clients.is_empty() {
            self.finished.remove(&slot);
        }
    }

    /// For a client that has left, or an id that another connection will have.
    pub(crate) fn forget_client(&mut self, client: ClientId) {
        for clients in self.finished.values_mut() {
            clients.retain(|other| *other != client);
        }
    }

    /// For a slot that is about to be reused.
    pub(crate) fn forget_slot(&mut self, slot: Slot) {
        debug_assert!(self.of(slot).is_empty());
        self.finished.remove(&slot);
    }
}
