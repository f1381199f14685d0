//! A client's saved moves: those to send, and those to replay after a correction.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::state::Mismatch;
use super::{AuthoritativeState, LoggedMove, PredictedState};
use crate::insight::DropReason;
use crate::replication::{MAX_PENDING_MOVES, Move};
use crate::schema::AnyId;
use crate::state::RowCodec;
use crate::wire::SmallBytes;

struct SavedMove {
    serial: u64,
    rpc: usize,
    arguments: SmallBytes,
    result: PredictedState,
}

/// A misprediction, with the moves that must run again on top of the server's state.
pub(crate) struct Replay {
    actor: AnyId,
    mismatch: Mismatch,
    mispredicted: Option<PredictedState>,
    moves: VecDeque<SavedMove>,
}

impl Replay {
    pub(crate) fn mismatch(&self) -> Mismatch {
        self.mismatch
    }

    pub(crate) fn len(&self) -> usize {
        self.moves.len()
    }

    /// What the client had after the last move that the server's state includes. `None` if that
    /// state includes no new move, and the server has changed the actor by itself.
    pub(crate) fn mispredicted(&self) -> Option<&PredictedState> {
        self.mispredicted.as_ref()
    }

    /// Gives `run` the serial, RPC and arguments of each move in order, and saves the new results.
    pub(crate) fn run<E>(
        &mut self,
        mut run: impl FnMut(u64, usize, &[u8]) -> Result<PredictedState, E>,
    ) -> Result<(), E> {
        for saved in &mut self.moves {
            saved.result = run(saved.serial, saved.rpc, &saved.arguments)?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct SavedMoves {
    last_serial: u64,
    /// The tick of the last move, and the actor and RPC of each move in that tick.
    last_tick: u64,
    called: Vec<(AnyId, usize)>,
    /// The moves that the server may not have, in order.
    undelivered: VecDeque<Move>,
    /// For each actor, the moves whose result the server has not reported.
    unconfirmed: HashMap<AnyId, VecDeque<SavedMove>>,
}

impl SavedMoves {
    /// Gives a new move its serial, unless it repeats one of this tick or too many are on their way.
    pub(crate) fn begin(&mut self, actor: AnyId, rpc: usize, tick: u64) -> Result<u64, DropReason> {
        if std::mem::replace(&mut self.last_tick, tick) != tick {
            self.called.clear();
        }
        let is_full = self.undelivered.len() == MAX_PENDING_MOVES;
        if is_full || self.called.contains(&(actor, rpc)) {
            return Err(if is_full { DropReason::TooLate } else { DropReason::TooFast });
        }
        self.called.push((actor, rpc));
        self.last_serial += 1;
        Ok(self.last_serial)
    }

    /// Keeps a move until the server has it.
    pub(crate) fn send(&mut self, made: Move) {
        self.undelivered.push_back(made);
    }

    /// Counts what a move has spawned since it was kept, and says whether that will be sent with it. It will if
    /// the move is from this `tick`.
    pub(crate) fn note_spawns(&mut self, serial: u64, tick: u64, spawns: u8) -> bool {
        let made =
            self.undelivered.iter_mut().rfind(|made| (made.serial, made.tick) == (serial, tick));
        made.map(|made| made.spawns = spawns).is_some()
    }

    /// Keeps a move that has run, with the state that it left.
    pub(crate) fn save(&mut self, made: &Move, result: PredictedState) {
        let saved = self.unconfirmed.entry(made.actor).or_default();
        // Only an actor that is never sent, such as a dormant one, collects this many.
        if saved.len() == MAX_PENDING_MOVES {
            saved.pop_front();
        }
        let arguments = made.arguments.clone();
        saved.push_back(SavedMove { serial: made.serial, rpc: made.rpc, arguments, result });
    }

    /// Forgets the moves that `state` includes. If the last of them was mispredicted, the later
    /// ones are lent out until [`Self::finish`].
    pub(crate) fn reconcile(
        &mut self,
        state: &AuthoritativeState,
        codec: &RowCodec,
    ) -> Option<Replay> {
        let actor = state.actor;
        let mut moves = self.unconfirmed.remove(&actor).unwrap_or_default();
        let confirmed = moves.partition_point(|saved| saved.serial <= state.last_move);
        let predicted = moves.drain(..confirmed).next_back().map(|saved| saved.result);
        // Only a later move is sure to bring another state.
        let moving = if moves.is_empty() { 0 } else { state.changed };
        let mismatch = match &predicted {
            Some(predicted) => state.compare(predicted, codec, moving),
            None if state.changed == 0 && !state.is_rebased => Mismatch::default(),
            None => Mismatch { fields: state.fields, is_base_wrong: true, is_correction: true },
        };
        if !mismatch.is_any() {
            self.keep(actor, moves);
            return None;
        }
        Some(Replay { actor, mismatch, mispredicted: predicted, moves })
    }

    /// Takes back the moves of a replay.
    pub(crate) fn finish(&mut self, replay: Replay) {
        self.keep(replay.actor, replay.moves);
    }

    /// Whether the server has yet to report the result of one of an actor's moves up to `serial`.
    pub(crate) fn is_unconfirmed(&self, actor: AnyId, serial: u64) -> bool {
        self.unconfirmed
            .get(&actor)
            .and_then(VecDeque::front)
            .is_some_and(|saved| saved.serial <= serial)
    }

    /// Hands the unconfirmed moves over to a log, in order, as if they had all run in `tick`.
    pub(crate) fn take_unconfirmed(&mut self, tick: u64) -> Vec<LoggedMove> {
        let mut all = Vec::new();
        for (actor, moves) in self.unconfirmed.drain() {
            for SavedMove { serial, rpc, arguments, .. } in moves {
                all.push(LoggedMove::new(serial, (actor, rpc), arguments, tick, true));
            }
        }
        all.sort_unstable_by_key(|logged| logged.serial);
        all
    }

    fn keep(&mut self, actor: AnyId, moves: VecDeque<SavedMove>) {
        if !moves.is_empty() {
            self.unconfirmed.insert(actor, moves);
        }
    }

    /// Stops predicting an actor that has gone or has changed its owner. Its moves are still sent,
    /// because the server waits for every serial.
    pub(crate) fn forget(&mut self, actor: AnyId) {
        self.unconfirmed.remove(&actor);
    }

    pub(crate) fn last_serial(&self) -> u64 {
        self.last_serial
    }

    pub(crate) fn has_undelivered(&self) -> bool {
        !self.undelivered.is_empty()
    }

    /// The moves that the server may not have, in order.
    pub(crate) fn undelivered(&mut self) -> &[Move] {
        self.undelivered.make_contiguous()
    }

    /// Notes that a packet with these moves has arrived. Those behind a gap are still sent again.
    pub(crate) fn note_delivered(&mut self, serials: RangeInclusive<u64>) {
        while self.undelivered.pop_front_if(|made| serials.contains(&made.serial)).is_some() {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{X, codec, id, predicted_at, state_at};

    /// Makes one move in each tick from 1 to `count`. Move `n` leaves the pawn at `n`.
    fn after_moves(count: u64) -> SavedMoves {
        let mut saved = SavedMoves::default();
        for tick in 1..=count {
            let (actor, serial) = (id(1), saved.begin(id(1), 0, tick).unwrap());
            let made = Move {
                serial,
                tick,
                actor,
                rpc: 0,
                arguments: SmallBytes::new(),
                spawns: 0,
                viewpoint: None,
                due: None,
            };
            saved.save(&made, predicted_at(tick as f32));
            saved.send(made);
        }
        saved
    }

    /// Reconciles with the pawn at `x`. Returns the serials that were replayed, each a step of 1.
    fn replayed(
        saved: &mut SavedMoves,
        last_move: u64,
        mut x: f32,
        has_changed: bool,
    ) -> Option<Vec<u64>> {
        let state = AuthoritativeState {
            last_move,
            changed: if has_changed { X } else { 0 },
            ..state_at(x)
        };
        let mut rollback = saved.reconcile(&state, &codec())?;
        let mut serials = Vec::new();
        let run = |serial, _, _: &[u8]| {
            serials.push(serial);
            x += 1.0;
            Ok::<_, ()>(predicted_at(x))
        };
        rollback.run(run).unwrap();
        saved.finish(rollback);
        Some(serials)
    }

    #[test]
    fn a_misprediction_replays_the_later_moves_and_their_new_results_count() {
        let mut saved = after_moves(4);
        assert_eq!(replayed(&mut saved, 1, 1.0, true), None);
        assert_eq!(replayed(&mut saved, 2, 10.0, true), Some(vec![3, 4]));
        assert_eq!(replayed(&mut saved, 3, 11.0, true), None);
        assert_eq!(replayed(&mut saved, 4, 4.0, true), Some(vec![]));
    }

    #[test]
    fn a_state_without_a_new_move_is_a_correction_only_if_it_has_changed() {
        let mut saved = after_moves(2);
        assert_eq!(replayed(&mut saved, 0, 0.0, false), None);
        assert_eq!(replayed(&mut saved, 0, 5.0, true), Some(vec![1, 2]));
    }

    #[test]
    fn a_forgotten_actors_moves_are_sent_but_not_replayed() {
        let mut saved = after_moves(2);
        saved.forget(id(1));
        assert_eq!(replayed(&mut saved, 0, 5.0, true), Some(vec![]));
        assert_eq!(saved.undelivered().len(), 2);
    }

    #[test]
    fn each_actor_may_call_each_method_once_a_tick() {
        let mut saved = SavedMoves::default();
        let calls = [(1, 0, 7), (1, 1, 7), (2, 0, 7), (1, 0, 7), (1, 0, 8)];
        let serials = calls.map(|(actor, rpc, tick)| saved.begin(id(actor), rpc, tick));
        assert_eq!(serials, [Ok(1), Ok(2), Ok(3), Err(DropReason::TooFast), Ok(4)]);
    }

    #[test]
    fn a_full_queue_refuses_moves_until_its_oldest_have_arrived() {
        let mut saved = after_moves(MAX_PENDING_MOVES as u64);
        saved.note_delivered(2..=3);
        assert_eq!(saved.begin(id(1), 0, u64::MAX), Err(DropReason::TooLate));
        saved.note_delivered(1..=2);
        assert_eq!(saved.undelivered()[0].serial, 3);
        assert_eq!(saved.begin(id(1), 0, u64::MAX), Ok(MAX_PENDING_MOVES as u64 + 1));
    }
}
