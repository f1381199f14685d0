//! The ticks of a client that predicts a set of actors. Each stands for one of the server's.

use std::time::Duration;

use super::members::key_of;
use super::run::{run_delayed, run_forwarded_moves};
use super::spawns::refuse_spawn;
use crate::insight::RollbackCause;
use crate::prediction::{Lead, LinkTimes, Member, PredictedState, Review};
use crate::replication::Clock;
use crate::world::{Kind, World, physics};

/// In ticks: what an update may be late by, besides a round trip and its actor's interval.
const SPARE_PATIENCE: u64 = 2;

/// Ticks are the client's, but for those that are said to be the server's.
#[derive(Default)]
pub(crate) struct Timeline {
    /// Until then the client ticks by its own time, and predicts only its own moves.
    is_on: bool,
    input_delay: Duration,
    max_rollback: Duration,
    lead: Lead,
    /// The last tick that has ended.
    present: u64,
    /// The earliest that a rollback can go back to.
    oldest: u64,
    /// The server's tick in its newest packet.
    heard: u64,
    /// In seconds, with some room for jitter.
    round_trip: f64,
    send_interval: f64,
    /// The first of the server's ticks that must run again although no state has differed.
    surprise: Option<(u64, RollbackCause)>,
}

impl Timeline {
    pub(crate) fn new(is_on: bool, input_delay: Duration, max_rollback: Duration) -> Self {
        Self { is_on, input_delay, max_rollback, ..Self::default() }
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn turn_on(&mut self) {
        (self.is_on, self.oldest) = (true, self.present);
    }

    /// The earliest tick that a rollback can go back to.
    pub(crate) fn oldest(&self) -> u64 {
        self.oldest
    }

    pub(super) fn present(&self) -> u64 {
        self.present
    }

    pub(crate) fn server_tick(&self, tick: u64) -> u64 {
        tick.saturating_add_signed(self.lead.offset().unwrap_or_default())
    }

    /// The tick in which a move runs that is made now, and the server's tick for that.
    pub(super) fn next_move(&self, clock: Clock) -> (u64, Option<u64>) {
        let tick = self.present + 1 + clock.ticks_in(self.input_delay);
        (tick, self.lead.offset().map(|_| self.server_tick(tick).max(1)))
    }

    pub(crate) fn note_packet(&mut self, server_tick: u64) {
        self.heard = self.heard.max(server_tick);
    }

    /// Comes before an update's ticks, which begin `fraction` into the tick of `clock`. Returns the time to
    /// tick for, if the timeline decides that.
    pub(crate) fn adjust(
        &mut self,
        dt: Duration,
        (clock, fraction): (Clock, f64),
        link: LinkTimes,
        send_interval: f64,
    ) -> Option<Duration> {
        (self.round_trip, self.send_interval) = (link.ping + 2.0 * link.jitter, send_interval);
        if !self.is_on {
            return None;
        }
        let old = self.lead.offset();
        let dt = self.lead.adjust(dt, (clock, fraction), link, clock.ticks_in(self.input_delay));
        // After a skip ahead, the server's next state is from further back than was kept.
        let skipped = self.lead.offset().zip(old).map_or(0, |(new, old)| (new - old).max(0));
        let limit = self.present.saturating_sub(clock.ticks_in(self.max_rollback));
        self.oldest = self.oldest.saturating_sub(skipped as u64).max(limit).min(self.oldest);
        Some(dt)
    }

    /// The ticks after which a change to an actor of this type would have come, even if it was lost once.
    pub(super) fn patience(&self, kind: &Kind, clock: Clock) -> u64 {
        let seconds = self.round_trip + kind.update_interval(self.send_interval);
        ((seconds * f64::from(clock.rate)).ceil() as u64).saturating_add(SPARE_PATIENCE)
    }

    pub(super) fn has_heard_of(&self, tick: u64) -> bool {
        tick <= self.oldest
    }

    pub(super) fn review(&self) -> Option<Review> {
        let Self { oldest, present, .. } = *self;
        let review = Review { offset: self.lead.offset()?, oldest, heard: 0, present };
        Some(Review { heard: review.own_tick(self.heard).clamp(oldest, present), ..review })
    }

    pub(super) fn note_surprise(
        &mut self,
        server_tick: u64,
        cause: impl FnOnce() -> RollbackCause,
    ) {
        if self.surprise.as_ref().is_none_or(|(earlier, _)| server_tick < *earlier) {
            self.surprise = Some((server_tick, cause()));
        }
    }

    /// The tick to go back to, unless the surprise is about one that has yet to run.
    pub(super) fn take_surprise(&mut self, review: Review) -> Option<(u64, RollbackCause)> {
        let (server_tick, cause) = self.surprise.take()?;
        let start = review.own_tick(server_tick).saturating_sub(1).max(review.oldest);
        (start < review.present).then_some((start, cause))
    }
}

/// Runs the moves that a tick has besides those that the game has just made.
#[inline]
pub(crate) fn run_due_moves(world: &mut World) {
    if world.moves.timeline.is_on {
        while let Some(logged) = world.moves.log.next_delayed(world.tick()) {
            run_delayed(world, &logged);
        }
        run_forwarded_moves(world);
    }
}

/// On a client, at the end of each tick, paused or not.
pub(crate) fn finish_tick(world: &mut World) {
    let tick = world.tick();
    world.moves.timeline.present = tick;
    if !world.moves.timeline.is_on {
        return;
    }
    // The server drops the moves of a pause.
    while world.time.is_standing() && world.moves.log.next_delayed(tick).is_some() {}
    while let Some(id) = world.moves.spawns.next_overdue(tick) {
        refuse_spawn(world, id);
    }
    save_members(world, tick);
    if !world.moves.set.is_empty() {
        physics::save(world, tick);
    }
    trim(world, tick.saturating_sub(world.ticks_in(world.moves.timeline.max_rollback)));
}

pub(super) fn save_members(world: &mut World, tick: u64) {
    world.moves.timeline.present = tick;
    for member in world.moves.set.iter_mut() {
        let entry = &world.actors[member.slot()];
        member.save(
            &world.kinds[entry.kind].codec,
            (&world.actors.fields(member.slot()), entry.links.base),
            tick,
        );
    }
}

/// Gives up going back further than `tick`.
pub(super) fn trim(world: &mut World, tick: u64) {
    if tick <= world.moves.timeline.oldest {
        return;
    }
    world.moves.timeline.oldest = tick;
    let server = Clock { tick: world.moves.timeline.server_tick(tick), rate: world.tick_rate() };
    for member in world.moves.set.iter_mut() {
        member.trim(tick, server);
    }
    let mut log = std::mem::take(&mut world.moves.log);
    log.trim(tick, |logged| {
        let member =
            world.find(logged.actor).and_then(|slot| world.moves.set.get(key_of(world, slot)));
        member
            .and_then(|member| member.state())
            .is_none_or(|state| logged.serial <= state.last_move)
    });
    world.moves.log = log;
    physics::trim(world, tick);
}

/// What prediction has still to do before a simulation is at rest.
pub(crate) fn outstanding(world: &World) -> Option<&'static str> {
    let is_ahead = |member: &Member| {
        let (entry, codec) = (&world.actors[member.slot()], world.codec(member.slot()));
        let predicted =
            PredictedState::of_member(codec, &world.fields(member.slot()), entry.links.base);
        member.state().is_some_and(|state| state.compare(&predicted, codec, 0).is_any())
    };
    let moves = &world.moves;
    if moves.saved.has_undelivered() || moves.log.has_delayed() {
        Some("a client is still making moves")
    } else if !moves.side_effects.is_empty()
        || moves.set.has_touched()
        || moves.spawns.has_deadlines()
    {
        Some("a client has yet to learn whether the server did as it predicted")
    } else {
        moves
            .set
            .iter()
            .any(is_ahead)
            .then_some("a client predicts an actor to differ from the server's")
    }
}
