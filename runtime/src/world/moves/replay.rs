//! Corrects an owner's mispredicted actor: restores the server's state, and replays the later moves.

use super::run::{predicted_state, run_body, save_result};
use crate::insight::{Correction, Rollback, RollbackCause};
use crate::interest::Slot;
use crate::prediction::{AuthoritativeState, Mismatch, PredictedState, Replay, RunningMove};
use crate::schema::{AnyId, ClientId, Erased, FieldMask};
use crate::state::{Boxed, Row};
use crate::wire::Malformed;
use crate::world::running::{assume_states, follow_states};
use crate::world::{Cx, World, copies};

/// An actor that a rollback has changed.
pub(crate) struct Corrected {
    pub(crate) actor: AnyId,
    /// Those of the changed fields that have a notify.
    pub(crate) old_values: Vec<Boxed>,
}

/// An actor as the game last saw it, before a rollback.
pub(super) struct Before {
    row: Row,
    states: u128,
    base: Option<AnyId>,
}

impl Before {
    pub(super) fn of(world: &World, slot: Slot) -> Self {
        let (codec, entry) = (world.codec(slot), &world.actors[slot]);
        Self {
            row: codec.row_of(&world.fields(slot), codec.descriptor().all),
            states: entry.states,
            base: entry.links.base,
        }
    }

    /// If a rollback has changed the actor's state, the player sees that change now. Its `enter` and
    /// `exit` methods run, but what they do to the `restored` fields is undone.
    pub(super) fn follow_states(&self, cx: &mut Cx, actor: &mut Erased, restored: FieldMask) {
        if cx.world.actors[cx.slot].states != self.states {
            let codec = &cx.world.shared_kind(cx.slot).codec;
            let mut result = codec.default_actor();
            codec.copy_predicted(actor, &mut *result, restored);
            cx.world.actors[cx.slot].states = self.states;
            follow_states(cx, actor);
            codec.copy_predicted(&*result, actor, restored);
            assume_states(cx, actor);
        }
    }

    /// Puts back the fields that were not `restored`, which have now had the same changes twice.
    pub(super) fn undo_repeats(
        &self,
        world: &mut World,
        slot: Slot,
        restored: FieldMask,
    ) -> Result<(), Malformed> {
        let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
        if codec.descriptor().all == restored {
            return Ok(());
        }
        let doubled = codec.changed(actor, &self.row) & !restored;
        codec.apply(&self.row, actor, doubled)
    }

    /// `None` if the actor is as it was.
    pub(super) fn changes(
        &self,
        world: &World,
        slot: Slot,
        restored: FieldMask,
    ) -> Result<Option<Corrected>, Malformed> {
        let (entry, codec) = (&world.actors[slot], world.codec(slot));
        let changed = codec.changed(&world.fields(slot), &self.row) & restored;
        let old_values = codec.restore(&self.row, changed & codec.descriptor().notified)?;
        Ok((changed != 0 || entry.links.base != self.base)
            .then_some(Corrected { actor: entry.id, old_values }))
    }
}

/// The fields of a misprediction, each with both values.
pub(super) fn describe(
    world: &World,
    slot: Slot,
    state: &AuthoritativeState,
    (predicted, mismatch): (&PredictedState, Mismatch),
) -> Vec<Correction> {
    let kind = world.kind(slot);
    state.corrections((predicted, mismatch.fields), kind.name, &kind.codec)
}

pub(super) fn note_correction(world: &mut World, fields: Vec<Correction>) {
    world.moves.stats.corrections += 1;
    for correction in fields {
        world.diagnostics.note_correction(correction);
    }
}

/// Compares the server's state with the prediction, and replays the actor's moves if they differ.
pub(crate) fn reconcile(
    world: &mut World,
    slot: Slot,
    state: &AuthoritativeState,
) -> Result<Option<Corrected>, Malformed> {
    if let Some(remainder) = &mut world.actors[slot].remainder {
        remainder.confirm(state.last_move);
    }
    let kind = &world.kinds[world.actors[slot].kind];
    let Some(mut replay) = world.moves.saved.reconcile(state, &kind.codec) else {
        return Ok(None);
    };
    let predicted = match replay.mispredicted() {
        Some(predicted) => predicted,
        None => &predicted_state(world, slot, world.fields(slot).into_struct()),
    };
    let before = Before::of(world, slot);
    let (fields, depth) =
        (describe(world, slot, state, (predicted, replay.mismatch())), replay.len() as u64);
    if let Some(first) = fields.first() {
        world.diagnostics.last_rollback =
            Some(Rollback { cause: RollbackCause::Field(first.clone()), depth });
    }
    if replay.mismatch().is_correction {
        note_correction(world, fields);
    }
    world.moves.stats.rollbacks += 1;
    world.moves.stats.replayed += depth;
    let Some(client) = world.client.id() else { return Ok(None) };
    // What the replay defers comes after its repeats have been undone.
    let outcome = world.batch(|world| {
        let outcome = world.run(slot, |actor, cx| run_again(cx, actor, client, state, &mut replay));
        world.moves.is_replaying = false;
        // A panic is held for later.
        outcome.unwrap_or(Ok(()))?;
        before.undo_repeats(world, slot, state.fields)?;
        _ = world.run(slot, |actor, cx| {
            before.follow_states(cx, actor, state.fields);
            cx.world.note_writes(slot, Some(actor), FieldMask::MAX);
        });
        before.changes(world, slot, state.fields)
    });
    world.moves.saved.finish(replay);
    outcome
}

fn run_again(
    cx: &mut Cx,
    actor: &mut Erased,
    client: ClientId,
    state: &AuthoritativeState,
    replay: &mut Replay,
) -> Result<(), Malformed> {
    let slot = cx.slot;
    cx.world.note_writes(slot, Some(actor), 0);
    cx.world.codec(slot).apply(&state.row, actor, state.fields)?;
    cx.world.link_base(slot, state.base);
    let codec = &cx.world.shared_kind(slot).codec;
    if let Some(remainder) = &mut cx.world.actors[slot].remainder {
        remainder.correct(codec, state.last_move, (&state.row, state.fields));
    }
    // The server's state already has the effects of its `enter` and `exit` methods.
    assume_states(cx, actor);
    cx.world.moves.is_replaying = true;
    replay.run(|serial, rpc, arguments| {
        run_body(cx, actor, rpc, arguments, Some(RunningMove::new(slot, client, serial)))?;
        Ok(save_result(cx.world, slot, actor, serial))
    })
}
