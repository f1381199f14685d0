//! Actors that a client's moves have spawned, and that the server has neither sent nor refused.

use std::collections::VecDeque;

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
pub(crate) struct PredictedSpawns {
    by_id: HashMap<AnyId, PredictedSpawn>,
    /// Those that the server will not refuse, because their move was sent before it ran. Each has the
    /// tick in which the client gives up on it.
    deadlines: VecDeque<(u64, AnyId)>,
}

impl PredictedSpawns {
    pub(crate) fn insert(&mut self, id: AnyId, spawn: PredictedSpawn) {
        self.by_id.insert(id, spawn);
    }

    pub(crate) fn contains(&self, id: AnyId) -> bool {
        self.by_id.contains_key(&id)
    }

    pub(crate) fn set_deadline(&mut self, id: AnyId, tick: u64) {
        self.deadlines.push_back((tick, id));
    }

    pub(crate) fn next_overdue(&mut self, tick: u64) -> Option<AnyId> {
        self.deadlines.pop_front_if(|(deadline, _)| *deadline <= tick).map(|(_, id)| id)
    }

    pub(crate) fn has_deadlines(&self) -> bool {
        !self.deadlines.is_empty()
    }

    /// Ends the wait for the server's answer, and returns what was predicted under this id.
    pub(crate) fn resolve(&mut self, id: AnyId) -> Option<PredictedSpawn> {
        self.by_id.remove(&id)
    }
}
