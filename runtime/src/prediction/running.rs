//! The move that is running, and the ids of what it spawns.

use crate::interest::Slot;
use crate::schema::{AnyId, ClientId};

/// One run of a move: on its client, in a replay there, or on the server. Or, on a client, other code
/// of a predicted actor that the server runs too.
#[derive(Clone, Copy)]
pub(crate) struct RunningMove {
    slot: Slot,
    /// Its client and serial. A tick method or another client's move has none.
    name: Option<(ClientId, u64)>,
    spawns: u8,
}

impl RunningMove {
    pub(crate) fn new(slot: Slot, client: ClientId, serial: u64) -> Self {
        Self { slot, name: Some((client, serial)), spawns: 0 }
    }

    pub(crate) fn unnamed(slot: Slot) -> Self {
        Self { slot, name: None, spawns: 0 }
    }

    /// The actor that it was called on.
    pub(crate) fn slot(self) -> Slot {
        self.slot
    }

    pub(crate) fn client(self) -> Option<ClientId> {
        Some(self.name?.0)
    }

    pub(crate) fn serial(self) -> Option<u64> {
        Some(self.name?.1)
    }

    /// How many ids it has used.
    pub(crate) fn spawns(self) -> u8 {
        self.spawns
    }

    /// The id of its next spawn, which is the same in every run. `None` if it has used them all.
    pub(crate) fn next_spawn_id(&mut self) -> Option<AnyId> {
        let (client, serial) = self.name?;
        let id = AnyId::predicted(client, serial, self.spawns)?;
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
        assert_eq!(of(1, 5), ids(RunningMove::new(Slot(9), ClientId(1), 5)));
        let all: BTreeSet<_> = [of(1, 5), of(1, 6), of(2, 5)].concat().into_iter().collect();
        assert_eq!(all.len(), 3 * usize::from(MAX_PREDICTED_SPAWNS));
    }
}
