//! The game's own names for its players, and the actors that wait for those who are away.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use crate::schema::{AnyId, ClientId};

/// What a player had when they left.
#[derive(Default)]
pub(crate) struct Kept {
    /// Those that the client owned directly. They have no owner meanwhile.
    pub(crate) actors: BTreeSet<AnyId>,
    pub(crate) groups: Vec<u64>,
    pub(crate) viewers: Vec<AnyId>,
}

#[derive(Default)]
pub(crate) struct Accounts {
    keys: HashMap<ClientId, Arc<str>>,
    clients: HashMap<Arc<str>, ClientId>,
    /// Each has at least one actor.
    absent: BTreeMap<Arc<str>, Kept>,
    /// The account for which each of those actors waits.
    awaited: HashMap<AnyId, Arc<str>>,
}

impl Accounts {
    pub(crate) fn key_of(&self, client: ClientId) -> Option<&str> {
        self.keys.get(&client).map(|key| &**key)
    }

    pub(crate) fn client_of(&self, key: &str) -> Option<ClientId> {
        self.clients.get(key).copied()
    }

    pub(crate) fn kept_for(&self, key: &str) -> Option<&Kept> {
        self.absent.get(key)
    }

    pub(crate) fn absent(&self) -> impl Iterator<Item = (&str, &Kept)> {
        self.absent.iter().map(|(key, kept)| (&**key, kept))
    }

    /// Gives a client a key that no other has, and returns what was kept for that.
    pub(super) fn log_in(&mut self, client: ClientId, key: Arc<str>) -> Kept {
        self.log_out(client);
        let kept = self.take(&key);
        self.keys.insert(client, Arc::clone(&key));
        self.clients.insert(key, client);
        kept
    }

    pub(super) fn log_out(&mut self, client: ClientId) -> Option<Arc<str>> {
        let key = self.keys.remove(&client)?;
        self.clients.remove(&key);
        Some(key)
    }

    fn take(&mut self, key: &str) -> Kept {
        let kept = self.absent.remove(key).unwrap_or_default();
        for id in &kept.actors {
            self.awaited.remove(id);
        }
        kept
    }

    pub(in crate::world) fn keep(&mut self, key: Arc<str>, kept: Kept) {
        self.take(&key);
        for id in &kept.actors {
            self.release(*id);
            self.awaited.insert(*id, Arc::clone(&key));
        }
        if !kept.actors.is_empty() {
            self.absent.insert(key, kept);
        }
    }

    /// For an actor that has gone or has been given an owner, and so waits for nobody.
    #[inline]
    pub(in crate::world) fn release(&mut self, id: AnyId) {
        if !self.awaited.is_empty()
            && let Some(key) = self.awaited.remove(&id)
            && let Some(kept) = self.absent.get_mut(&key)
            && kept.actors.remove(&id)
            && kept.actors.is_empty()
        {
            self.absent.remove(&key);
        }
    }
}
