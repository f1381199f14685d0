//! The move that is running, and the ids of what it spawns.

use crate::interest::Slot;
use crate::schema::{AnyId, ClientId};

/// One run of a move: on its client, in a replay there, or on the server.
#[derive(Clone, Copy)]
pub(crate) struct RunningMove {
    slot: Slot,
    client: ClientId,
    serial: u64,
    spawns: u8,
    is_replay: bool,
}

impl RunningMove {
    pub(crate) fn new(slot: Slot, client: ClientId, serial: u64) -> Self {
        Self { slot, client, serial, spawns: 0, is_replay: false }
    }

    pub(crate) fn replayed(slot: Slot, client: ClientId, serial: u64) -> Self {
        Self { is_replay: true, ..Self::new(slot, client, serial) }
    }

    /// The actor that it was called on.
    pub(crate) fn slot(self) -> Slot {
        self.slot
    }

    pub(crate) fn client(self) -> ClientId {
        self.client
    }

    pub(crate) fn is_replay(self) -> bool {
        self.is_replay
    }

    /// How many ids it has used.
    pub(crate) fn spawns(self) -> u8 {
        self.spawns
    }

    /// The id of its next spawn, which is the same in every run. `None` if it has used them all.
    pub(crate) fn next_spawn_id(&mut self) -> Option<AnyId> {
        let id = AnyId::predicted(self.client, self.serial, self.spawns)?;
        self.spawns += 1;
        Some(id)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::schema::MAX_PREDICTED_SPAWNS;

    fn ids(mut running: RunningMove) -> Vec<AnyId> {
        std::iter::from_fn(|| running.next_spawn_id()).collect()
    }

    #[test]
    fn every_run_of_a_move_has_the_same_ids_and_no_other_move_has_them() {
        let of = |client, serial| ids(RunningMove::new(Slot(0), ClientId(client), serial));
        assert_eq!(of(1, 5), ids(RunningMove::replayed(Slot(9), ClientId(1), 5)));
        let all: BTreeSet<_> = [of(1, 5), of(1, 6), of(2, 5)].concat().into_iter().collect();
        assert_eq!(all.len(), 3 * usize::from(MAX_PREDICTED_SPAWNS));
    }
}
