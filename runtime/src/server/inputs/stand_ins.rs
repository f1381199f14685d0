//! Moves that the server makes in place of a client's missing ones.

use crate::replication::{Clock, Move};
use crate::schema::AnyId;
use crate::wire::{SmallBytes, Version};
use crate::world::StandIn;

/// A move that should come in every tick.
struct Expected {
    actor: AnyId,
    rpc: usize,
    stand_in: StandIn,
    /// That of its arguments.
    version: Version,
    /// Those of the last real one.
    arguments: SmallBytes,
    /// The ticks that have ended since that. Its own is the first.
    ticks: u64,
    /// The tick for which the last one was made, whether or not that has run.
    seen_in: Option<u64>,
    /// How many stand-ins have run since that.
    replaced: u64,
}

/// A stand-in that is to run.
pub(super) struct Missing {
    pub(super) actor: AnyId,
    pub(super) rpc: usize,
    pub(super) arguments: SmallBytes,
    /// It is among the first second's. Later ones are not worth a steady stream of forwarded messages.
    pub(super) is_recent: bool,
}

#[derive(Default)]
pub(super) struct StandIns {
    expected: Vec<Expected>,
    /// The tick for which the last move of any kind was made.
    latest: Option<u64>,
}

impl StandIns {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.expected.is_empty()
    }

    fn find(&mut self, made: &Move) -> Option<&mut Expected> {
        self.expected.iter_mut().find(|it| (it.actor, it.rpc) == (made.actor, made.rpc))
    }

    /// For a real move that has run.
    pub(super) fn expect_more(&mut self, made: &Move, stand_in: StandIn, version: Version) {
        let Move { actor, rpc, .. } = *made;
        let new = Expected {
            actor,
            rpc,
            stand_in,
            version,
            arguments: made.arguments.clone(),
            ticks: 0,
            seen_in: made.due,
            replaced: 0,
        };
        match self.find(made) {
            Some(old) => *old = new,
            None => self.expected.push(new),
        }
    }

    /// Whether stand-ins have run since the last real move of this kind, so that this one is stale. The last
    /// of a burst always runs, or a client whose moves have become later for good would never get one in.
    pub(super) fn has_replaced(
        &mut self,
        made: &Move,
        has_successor: impl FnOnce() -> bool,
    ) -> bool {
        self.latest = made.due;
        self.find(made).is_some_and(|it| {
            it.seen_in = made.due;
            it.replaced > 0 && has_successor()
        })
    }

    /// For a pause. Clients hear late of its end, and their moves are not missing until they have.
    pub(super) fn clear(&mut self) {
        self.expected.clear();
    }

    /// Comes after a tick's real moves. `is_owned` says whether the client may still move an actor.
    pub(super) fn end_tick(
        &mut self,
        clock: Clock,
        is_owned: impl Fn(AnyId) -> bool,
    ) -> Vec<Missing> {
        // Nobody should drive on for long at the last throttle of a player who has gone.
        let is_stale = |it: &Expected| it.stand_in.repeats() && it.replaced >= clock.rate.into();
        // A client that has made other moves since has chosen not to make this one.
        self.expected.retain(|it| is_owned(it.actor) && !is_stale(it) && it.seen_in >= self.latest);
        let mut missing = Vec::new();
        for it in &mut self.expected {
            it.ticks += 1;
            if it.ticks > 1 + clock.ticks_in(it.stand_in.wait()) {
                it.replaced += 1;
                let arguments = it
                    .stand_in
                    .default_arguments(it.version)
                    .unwrap_or_else(|| it.arguments.clone());
                missing.push(Missing {
                    actor: it.actor,
                    rpc: it.rpc,
                    arguments,
                    is_recent: it.replaced <= clock.rate.into(),
                });
            }
        }
        missing
    }
}
