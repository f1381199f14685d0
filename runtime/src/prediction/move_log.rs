//! A client's moves by the tick in which they run, for as long as a rollback may need them.

use std::collections::{BTreeSet, VecDeque};

use crate::replication::MAX_PENDING_MOVES;
use crate::schema::AnyId;
use crate::wire::SmallBytes;

#[derive(Clone)]
pub(crate) struct LoggedMove {
    pub(crate) serial: u64,
    pub(crate) actor: AnyId,
    pub(crate) rpc: usize,
    pub(crate) arguments: SmallBytes,
    /// The client's tick that it was made for, and the one that it is now part of.
    made_for: u64,
    tick: u64,
    /// With an input delay, it is sent before it runs.
    has_run: bool,
    /// The server will drop it, having run a stand-in.
    is_replaced: bool,
}

impl LoggedMove {
    pub(crate) fn new(
        serial: u64,
        (actor, rpc): (AnyId, usize),
        arguments: SmallBytes,
        tick: u64,
        has_run: bool,
    ) -> Self {
        Self { serial, actor, rpc, arguments, made_for: tick, tick, has_run, is_replaced: false }
    }
}

/// In the order of their serials.
#[derive(Default)]
pub(crate) struct MoveLog(VecDeque<LoggedMove>);

impl MoveLog {
    pub(crate) fn push(&mut self, logged: LoggedMove) {
        // Only a client that hears nothing of its actor collects this many.
        crate::bounded::keep_newest(&mut self.0, logged, MAX_PENDING_MOVES);
    }

    /// The moves of a tick that have run before.
    pub(crate) fn of_tick(&self, tick: u64) -> impl Iterator<Item = &LoggedMove> {
        self.0
            .iter()
            .filter(move |logged| logged.tick == tick && logged.has_run && !logged.is_replaced)
    }

    /// The next move whose input delay has ended by `tick`. It counts as having run in that.
    pub(crate) fn next_delayed(&mut self, tick: u64) -> Option<LoggedMove> {
        let logged = self.0.iter_mut().find(|logged| !logged.has_run && logged.tick <= tick)?;
        (logged.tick, logged.has_run) = (tick, true);
        Some(logged.clone())
    }

    pub(crate) fn has_any_after(&self, actor: AnyId, serial: u64) -> bool {
        self.0
            .iter()
            .rev()
            .take_while(|logged| logged.serial > serial)
            .any(|logged| logged.actor == actor)
    }

    pub(crate) fn has_delayed(&self) -> bool {
        self.0.iter().any(|logged| !logged.has_run)
    }

    /// For an actor whose state in `tick` is now the one that the server had in `reported`, after its moves
    /// up to `last_move`. Those that are late run in the next tick, as they will on the server, unless their
    /// RPC's `wait` for a stand-in is over.
    pub(crate) fn follow_server(
        &mut self,
        actor: AnyId,
        [tick, reported]: [u64; 2],
        last_move: u64,
        wait: impl Fn(usize) -> Option<u64>,
    ) {
        self.0.retain(|logged| logged.actor != actor || logged.serial > last_move);
        let mut overdue = BTreeSet::new();
        for logged in self.0.iter_mut().filter(|logged| logged.actor == actor) {
            if wait(logged.rpc).is_some_and(|wait| logged.made_for + wait <= reported) {
                overdue.insert(logged.rpc);
            }
            logged.is_replaced = logged.made_for <= reported && overdue.contains(&logged.rpc);
            logged.tick = logged.tick.max(tick + 1);
        }
    }

    /// Forgets the moves up to `tick` that are `is_confirmed`.
    pub(crate) fn trim(&mut self, tick: u64, is_confirmed: impl Fn(&LoggedMove) -> bool) {
        self.0.retain(|logged| logged.tick > tick || !is_confirmed(logged));
    }

    pub(crate) fn forget(&mut self, actor: AnyId) {
        self.0.retain(|logged| logged.actor != actor);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::id;

    /// The serials in the ticks 4 and 5, after the server's state of tick 3 has had `last_move`.
    fn replayed(last_move: u64, wait: Option<u64>) -> [Vec<u64>; 2] {
        let mut log = MoveLog::default();
        for serial in 1..=5 {
            log.push(LoggedMove::new(serial, (id(1), 0), SmallBytes::new(), serial, true));
        }
        log.follow_server(id(1), [3, 3], last_move, |_| wait);
        [4, 5].map(|tick| log.of_tick(tick).map(|logged| logged.serial).collect())
    }

    #[test]
    fn late_moves_catch_up_unless_they_were_replaced_and_early_ones_do_not_run_twice() {
        assert_eq!(replayed(3, None), [vec![4], vec![5]]);
        assert_eq!(replayed(1, Some(2)), [vec![2, 3, 4], vec![5]]);
        assert_eq!(replayed(1, Some(1)), [vec![4], vec![5]]);
        assert_eq!(replayed(4, None), [vec![], vec![5]]);
    }
}
