//! Corrects the predicted set: takes all of its members back to one tick, and runs the later ticks again.

use super::members::{self, key_of};
use super::replay::{Before, Corrected, describe, note_correction};
use super::run::{run_forwarded_moves, run_logged, run_tick_methods};
use super::timeline::{save_members, trim};
use crate::insight::{Rollback, RollbackCause};
use crate::interest::Slot;
use crate::prediction::{PredictedState, Review};
use crate::wire::Malformed;
use crate::world::running::assume_states;
use crate::world::{Event, Membership, World, physics};

/// Compares the members with what the server has said, and rolls back if any was wrong.
/// It comes after all of an update's state has been written, since moves may read other actors.
pub(crate) fn reconcile_set(world: &mut World) -> Result<Vec<Corrected>, Malformed> {
    let Some(mut reconciliation) = Reconciliation::begin(world) else { return Ok(Vec::new()) };
    while reconciliation.next_tick(world) {
        run_tick(world);
    }
    reconciliation.finish(world)
}

/// The steps of [`reconcile_set`]. An engine takes them itself, and runs its own systems for each tick.
pub(crate) struct Reconciliation {
    review: Review,
    unheard: Vec<Slot>,
    rewound: Option<Rewound>,
}

/// A rollback that is under way.
struct Rewound {
    start: u64,
    /// The tick that has been begun, until the last has ended.
    running: Option<u64>,
    befores: Vec<(Slot, Before)>,
    outcome: Result<(), Malformed>,
}

impl Reconciliation {
    /// Takes the members back if any was wrong. `None` if the client is not yet on the server's timeline.
    pub(crate) fn begin(world: &mut World) -> Option<Self> {
        let review = world.moves.timeline.review()?;
        let surprise = world.moves.timeline.take_surprise(review);
        let (mispredicted, unheard) = judge(world, review);
        let earliest = mispredicted.into_iter().chain(surprise).min_by_key(|(tick, _)| *tick);
        let rewound = earliest.map(|(start, cause)| {
            let depth = review.present - start;
            world.moves.stats.rollbacks += 1;
            world.moves.stats.replayed_ticks += depth;
            world.diagnostics.last_rollback = Some(Rollback { cause, depth });
            let befores =
                world.moves.members().map(|slot| (slot, Before::of(world, slot))).collect();
            world.moves.is_replaying = true;
            restore(world, start);
            world.time.revisit(start, review.server_tick(start));
            Rewound { start, running: Some(start), befores, outcome: Ok(()) }
        });
        Some(Self { review, unheard, rewound })
    }

    /// The tick to whose end the members have been taken back, if they have.
    pub(crate) fn start(&self) -> Option<u64> {
        Some(self.rewound.as_ref()?.start)
    }

    /// Ends a tick, and begins the next that the game must run again with its moves. Says whether there is one.
    pub(crate) fn next_tick(&mut self, world: &mut World) -> bool {
        let (Some(rewound), review) = (&mut self.rewound, self.review) else { return false };
        while let Some(ended) = rewound.running {
            if ended > rewound.start {
                physics::save(world, ended);
            }
            rewound.outcome = rewound.outcome.and(pass_checkpoints(world, review, ended));
            save_members(world, ended);
            rewound.running = (ended < review.present).then_some(ended + 1);
            let Some(tick) = rewound.running else { break };
            world.time.revisit(tick, review.server_tick(tick));
            if !world.time.is_standing() {
                run_logged_moves(world, tick);
                run_forwarded_moves(world);
                return true;
            }
        }
        false
    }

    /// Comes after the last tick, and returns the actors that have changed.
    pub(crate) fn finish(self, world: &mut World) -> Result<Vec<Corrected>, Malformed> {
        let mut corrected = Vec::new();
        if let Some(Rewound { befores, outcome, .. }) = self.rewound {
            // The game may have made moves since the last tick.
            run_logged_moves(world, self.review.present + 1);
            world.moves.is_replaying = false;
            world.moves.latecomers.clear();
            outcome?;
            corrected = world.batch(|world| find_changes(world, &befores))?;
        }
        // Such an actor may be out of range, and the server would then never confirm a prediction of it.
        for slot in self.unheard {
            corrected.extend(members::release(world, slot)?);
        }
        trim(world, self.review.heard);
        Ok(corrected)
    }
}

/// Returns the earliest misprediction, and the mispredicted level actors that the server has never sent.
fn judge(world: &mut World, review: Review) -> (Option<(u64, RollbackCause)>, Vec<Slot>) {
    let (mut verdicts, clock, moves) = (Vec::new(), world.time.clock(), &mut world.moves);
    for member in moves.set.iter_mut() {
        let entry = &world.actors[member.slot()];
        let kind = &world.kinds[entry.kind];
        // The server answers each move, so until then its silence says nothing.
        let is_answer_due = entry.client.is_some()
            && member
                .state()
                .is_some_and(|state| moves.log.has_any_after(entry.id, state.last_move));
        let patience = if is_answer_due { u64::MAX } else { moves.timeline.patience(kind, clock) };
        if let Some(verdict) = member.judge(&kind.codec, review, patience) {
            verdicts.push((member.slot(), verdict));
        }
    }
    verdicts.sort_by_key(|(_, verdict)| (verdict.tick, !verdict.mismatch.is_correction));
    let (mut earliest, mut unheard) = (None, Vec::new());
    for (slot, verdict) in verdicts {
        let Some(state) =
            world.moves.set.get(key_of(world, slot)).and_then(|member| member.state())
        else {
            continue;
        };
        if state.tick == 0 {
            unheard.push(slot);
        }
        if earliest.is_some() && !verdict.mismatch.is_correction {
            continue;
        }
        let fields = describe(world, slot, state, (&verdict.predicted, verdict.mismatch));
        earliest = earliest
            .or_else(|| Some((verdict.tick, RollbackCause::Field(fields.first()?.clone()))));
        if verdict.mismatch.is_correction {
            note_correction(world, fields);
        }
    }
    (earliest, unheard)
}

fn find_changes(
    world: &mut World,
    befores: &[(Slot, Before)],
) -> Result<Vec<Corrected>, Malformed> {
    let mut corrected = Vec::new();
    for &(slot, ref before) in befores {
        let predicted = world.codec(slot).descriptor().predicted;
        before.undo_repeats(world, slot, predicted)?;
        if world.actors[slot].has_states && world.actors[slot].has_begun {
            _ = world.run(slot, |actor, cx| before.follow_states(cx, actor, predicted));
        }
        if let Some(changes) = before.changes(world, slot, predicted)? {
            world.mark(slot);
            corrected.push(changes);
        }
    }
    Ok(corrected)
}

fn restore(world: &mut World, tick: u64) {
    let mut bases = Vec::new();
    for member in world.moves.set.iter() {
        let codec = &world.kinds[world.actors[member.slot()].kind].codec;
        let base = member.restore(codec, &mut world.actors.fields_mut(member.slot()), tick);
        let entry = &world.actors[member.slot()];
        if base != entry.links.base || entry.has_states {
            bases.push((member.slot(), base));
        }
    }
    for (slot, base) in bases {
        world.link_base(slot, base);
        settle_states(world, slot);
    }
    physics::restore(world, tick);
}

/// For an actor whose fields have been set to values that already have the effects of its `enter` and `exit` methods.
fn settle_states(world: &mut World, slot: Slot) {
    if world.actors[slot].has_states && world.actors[slot].has_begun {
        _ = world.run(slot, |actor, cx| assume_states(cx, actor));
    }
}

fn run_logged_moves(world: &mut World, tick: u64) {
    for logged in world.moves.log.of_tick(tick).cloned().collect::<Vec<_>>() {
        world.moves.stats.replayed += 1;
        run_logged(world, &logged);
    }
}

fn run_tick(world: &mut World) {
    let tick = world.tick();
    let ticking = world.moves.set.iter().filter(|member| {
        let entry = &world.actors[member.slot()];
        world.kinds[entry.kind].has_hooks(Event::Tick)
            && entry.membership == Membership::Whole
            && member.exists_in(tick)
    });
    for slot in ticking.map(|member| member.slot()).collect::<Vec<_>>() {
        run_tick_methods(world, slot);
    }
    physics::step(world);
}

/// Gives each member that the server has reported for `tick` the server's values where it differs.
fn pass_checkpoints(world: &mut World, review: Review, tick: u64) -> Result<(), Malformed> {
    let mut changed = Vec::new();
    for member in world.moves.set.iter() {
        let Some((state, moving)) = member.checkpoint(tick) else { continue };
        let entry = &world.actors[member.slot()];
        let kind = &world.kinds[entry.kind];
        let predicted = PredictedState::of_member(
            &kind.codec,
            &world.actors.fields(member.slot()),
            entry.links.base,
        );
        let mismatch = state.compare(&predicted, &kind.codec, moving);
        if mismatch.is_any() {
            kind.codec.apply(
                &state.row,
                &mut world.actors.fields_mut(member.slot()),
                mismatch.fields,
            )?;
            changed.push((member.slot(), state.base));
        }
        let entry = &world.actors[member.slot()];
        if entry.client.is_some() {
            let wait =
                |rpc: usize| Some(world.time.clock().ticks_in(kind.rpcs[rpc].stand_in?.wait()));
            world.moves.log.follow_server(
                entry.id,
                [tick, review.own_tick(state.tick)],
                state.last_move,
                wait,
            );
        }
    }
    for (slot, base) in changed {
        world.link_base(slot, base);
        settle_states(world, slot);
    }
    Ok(())
}
