//! One actor that a client runs ahead of the server: its past, and the server's last word on it.
//!
//! Ticks are the client's, but for those that are said to be the server's.

use std::collections::{BTreeMap, VecDeque};

use super::forwarded::ForwardedInput;
use super::state::Mismatch;
use super::{AuthoritativeState, PredictedState};
use crate::interest::Slot;
use crate::replication::{Clock, Forwarded};
use crate::schema::{AnyId, Erased, FieldMask};
use crate::state::{AsFields, AsFieldsMut, StructCodec};
use crate::wire::SmallBytes;

/// The exact predicted fields, in an actor that has defaults for all others.
struct Snapshot {
    fields: Box<Erased>,
    base: Option<AnyId>,
}

/// The ticks by which members are judged in one update.
#[derive(Clone, Copy)]
pub(crate) struct Review {
    /// The server's tick that each of the client's stands for, less that.
    pub(crate) offset: i64,
    /// The furthest that a rollback may go back.
    pub(crate) oldest: u64,
    /// The tick of the server's newest packet, or the last that has run if that is earlier.
    pub(crate) heard: u64,
    /// The last that has run.
    pub(crate) present: u64,
}

impl Review {
    pub(crate) fn own_tick(self, server_tick: u64) -> u64 {
        server_tick.saturating_add_signed(self.offset.saturating_neg())
    }

    pub(crate) fn server_tick(self, tick: u64) -> u64 {
        tick.saturating_add_signed(self.offset)
    }
}

/// What comparing a member with the server's state has found.
pub(crate) struct Verdict {
    pub(crate) tick: u64,
    pub(crate) predicted: PredictedState,
    pub(crate) mismatch: Mismatch,
}

pub(crate) struct Member {
    slot: Slot,
    /// As it was after each tick from `first` on. The first also stands for all earlier ticks.
    past: VecDeque<Snapshot>,
    first: u64,
    spare: Vec<Snapshot>,
    /// The first tick in which it exists, if a move has spawned it.
    born: u64,
    /// `None` for a predicted spawn that the server has yet to send.
    state: Option<AuthoritativeState>,
    is_judged: bool,
    /// The tick in which a rollback of this update is to compare it with `state`, and the fields that
    /// are moving then.
    checkpoint: Option<(u64, FieldMask)>,
    /// Since when it has differed from `state`, while the server has said no more.
    doubted_since: Option<u64>,
    /// By RPC.
    inputs: BTreeMap<usize, ForwardedInput>,
}

impl Member {
    /// For an actor as it is after `tick`.
    pub(crate) fn new(
        slot: Slot,
        codec: &StructCodec,
        (actor, base): (&(impl AsFields + ?Sized), Option<AnyId>),
        tick: u64,
        born: u64,
    ) -> Self {
        let mut member = Self {
            slot,
            past: VecDeque::new(),
            first: tick,
            spare: Vec::new(),
            born,
            state: None,
            is_judged: true,
            checkpoint: None,
            doubted_since: None,
            inputs: BTreeMap::new(),
        };
        member.save(codec, (actor, base), tick);
        member
    }

    pub(crate) fn slot(&self) -> Slot {
        self.slot
    }

    pub(crate) fn exists_in(&self, tick: u64) -> bool {
        tick >= self.born
    }

    pub(crate) fn state(&self) -> Option<&AuthoritativeState> {
        self.state.as_ref()
    }

    /// Takes what the server is known to have had until now, though it has not said so lately.
    pub(crate) fn assume(&mut self, state: AuthoritativeState) {
        self.state = Some(state);
    }

    /// For an entity that has another type from now on. Its past holds whole components, and stays.
    pub(crate) fn forget_state(&mut self) {
        (self.state, self.checkpoint) = (None, None);
    }

    /// For an entity that has been spawned in the middle of a tick, and so is missing from that tick's start.
    pub(crate) fn delay_birth(&mut self) {
        self.born += 1;
    }

    pub(crate) fn hear(&mut self, state: AuthoritativeState) {
        (self.state, self.is_judged) = (Some(state), false);
    }

    /// The server has said more, which cannot be heard yet.
    pub(crate) fn excuse_silence(&mut self) {
        self.doubted_since = None;
    }

    /// Keeps the actor as `tick` has left it, in place of what was kept for that tick and later ones.
    #[inline]
    pub(crate) fn save(
        &mut self,
        codec: &StructCodec,
        (actor, base): (&(impl AsFields + ?Sized), Option<AnyId>),
        tick: u64,
    ) {
        self.first = self.first.min(tick);
        while self.first + self.past.len() as u64 > tick {
            self.spare.extend(self.past.pop_back());
        }
        let mut fields =
            self.spare.pop().map_or_else(|| codec.default_actor(), |spare| spare.fields);
        codec.copy_predicted(actor, &mut *fields, codec.descriptor().predicted);
        self.past.push_back(Snapshot { fields, base });
    }

    fn snapshot(&self, tick: u64) -> &Snapshot {
        &self.past[(tick.saturating_sub(self.first) as usize).min(self.past.len() - 1)]
    }

    /// Puts the actor back to where it was after `tick`, and returns the base that it had.
    pub(crate) fn restore(
        &self,
        codec: &StructCodec,
        actor: &mut (impl AsFieldsMut + ?Sized),
        tick: u64,
    ) -> Option<AnyId> {
        let Snapshot { fields, base } = self.snapshot(tick);
        codec.copy_predicted(&**fields, actor, codec.descriptor().predicted);
        *base
    }

    /// Forgets what a rollback to `tick` or later does not need. `server` is at that tick.
    pub(crate) fn trim(&mut self, tick: u64, server: Clock) {
        while self.first < tick && self.past.len() > 1 {
            self.spare.extend(self.past.pop_front());
            self.first += 1;
        }
        for input in self.inputs.values_mut() {
            input.trim(server);
        }
    }

    /// Compares it with the server's state, and returns how it was wrong.
    ///
    /// The server sends nothing about an actor that it has not changed, so silence confirms the last state.
    /// But an update may also be lost or held back, so silence counts only after `patience` ticks.
    pub(crate) fn judge(
        &mut self,
        codec: &StructCodec,
        review: Review,
        patience: u64,
    ) -> Option<Verdict> {
        self.checkpoint = None;
        let state = self.state.as_ref()?;
        let tick = if self.is_judged {
            review.heard
        } else {
            review.own_tick(state.tick).max(review.oldest)
        };
        if tick > review.present || review.own_tick(state.tick) > review.present {
            return None;
        }
        let is_news = !std::mem::replace(&mut self.is_judged, true);
        let is_silent = review.heard > review.own_tick(state.tick);
        if !is_news && !is_silent {
            return None;
        }
        let Snapshot { fields, base } = self.snapshot(tick);
        let predicted = PredictedState::of_member(codec, &**fields, *base);
        let moving = if is_news { state.changed } else { 0 };
        let mut mismatch = state.compare(&predicted, codec, moving);
        // A client that has just joined has predicted nothing for the ticks before its first, and likewise for a new member.
        mismatch.is_correction &=
            tick >= self.first && (!is_news || state.tick > review.server_tick(0));
        let is_doubted = !is_news && mismatch.is_any();
        if is_doubted && tick < self.doubted_since.get_or_insert(tick).saturating_add(patience) {
            return None;
        }
        self.doubted_since = None;
        self.checkpoint = (is_news || mismatch.is_any()).then_some((tick, moving));
        mismatch.is_any().then_some(Verdict { tick, predicted, mismatch })
    }

    /// The server's state, if a rollback is to compare the actor with it after `tick`, and the fields that are moving.
    #[inline]
    pub(crate) fn checkpoint(&self, tick: u64) -> Option<(&AuthoritativeState, FieldMask)> {
        let (_, moving) = self.checkpoint.filter(|(due, _)| *due == tick)?;
        Some((self.state.as_ref()?, moving))
    }

    /// Returns the first of the server's ticks whose arguments are not what they were taken to be.
    pub(crate) fn hear_input(&mut self, rpc: usize, forwarded: Forwarded) -> Option<u64> {
        self.inputs.entry(rpc).or_default().merge(forwarded)
    }

    pub(crate) fn forget_inputs(&mut self) {
        self.inputs.clear();
    }

    /// The moves that its owner is taken to make in one of the server's ticks.
    pub(crate) fn inputs(&self, server_tick: u64) -> impl Iterator<Item = (usize, &SmallBytes)> {
        self.inputs.iter().filter_map(move |(rpc, input)| Some((*rpc, input.in_tick(server_tick)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{Pawn, codec, state_at};

    /// One that was at `n` after each tick `n` up to 20.
    fn moving() -> Member {
        let at = |tick: u64| Pawn { x: tick as f32, score: 0 };
        let mut member = Member::new(Slot(0), &codec(), (&at(0), None), 0, 0);
        (1..=20).for_each(|tick| member.save(&codec(), (&at(tick), None), tick));
        member
    }

    fn wrong_in(member: &mut Member, heard: u64) -> Option<u64> {
        let review = Review { offset: 100, oldest: 2, heard, present: 20 };
        member.judge(&codec(), review, 4).map(|verdict| verdict.tick)
    }

    #[test]
    fn a_state_is_compared_with_its_own_tick_once_that_has_run() {
        let wrong = |tick, x| {
            let mut member = moving();
            member.hear(AuthoritativeState { tick, ..state_at(x) });
            wrong_in(&mut member, (tick - 100).min(20))
        };
        assert_eq!(
            [wrong(105, 5.0), wrong(105, 9.0), wrong(121, 9.0), wrong(101, 9.0)],
            [None, Some(5), None, Some(2)]
        );
    }

    #[test]
    fn silence_confirms_the_last_state_only_after_a_while() {
        let mut member = moving();
        member.hear(AuthoritativeState { tick: 105, ..state_at(5.0) });
        assert_eq!(
            [5, 6, 9, 10].map(|heard| wrong_in(&mut member, heard)),
            [None, None, None, Some(10)]
        );
    }

    #[test]
    fn a_restored_actor_has_its_exact_values() {
        let (mut member, mut pawn) = (moving(), Pawn { x: 0.25, score: 7 });
        member.save(&codec(), (&pawn, None), 10);
        member.trim(9, Clock { tick: 9, rate: 30 });
        pawn.x = 99.0;
        member.restore(&codec(), &mut pawn, 10);
        assert_eq!((pawn.x, pawn.score), (0.25, 7));
    }
}
