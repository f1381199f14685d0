//! Actors that a client's moves have spawned, and that the server has neither sent nor refused.

use foldhash::HashMap;

use crate::schema::AnyId;
use crate::state::Row;

/// The client may have destroyed the actor since, and must then not get it back from the server.
pub(crate) struct PredictedSpawn {
    pub(crate) kind: usize,
    /// Its fields before any of its code ran.
    pub(crate) as_spawned: Row,
}

#[derive(Default)]
pub(crate) struct PredictedSpawns(HashMap<AnyId, PredictedSpawn>);

impl PredictedSpawns {
    pub(crate) fn insert(&mut self, id: AnyId, spawn: PredictedSpawn) {
        self.0.insert(id, spawn);
    }

    pub(crate) fn contains(&self, id: AnyId) -> bool {
        self.0.contains_key(&id)
    }

    /// Ends the wait for the server's answer, and returns what was predicted under this id.
    pub(crate) fn resolve(&mut self, id: AnyId) -> Option<PredictedSpawn> {
        self.0.remove(&id)
    }
}
