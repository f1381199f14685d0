//! Corrects a mispredicted actor: restores the server's state, and replays the later moves.

use super::run::{predicted_state, run_body};
use crate::interest::Slot;
use crate::prediction::{AuthoritativeState, Rollback, RunningMove};
use crate::schema::{ClientId, Erased};
use crate::state::Boxed;
use crate::wire::Malformed;
use crate::world::running::{assume_states, follow_states};
use crate::world::{Cx, World};

/// Compares the server's state with the prediction, and rolls back if they differ. In that case
/// it returns the old values of the corrected fields that have a notify.
pub(crate) fn reconcile(
    world: &mut World,
    slot: Slot,
    state: &AuthoritativeState,
) -> Result<Option<Vec<Boxed>>, Malformed> {
    let (entry, kind) = (&world.actors[slot], &world.kinds[world.actors[slot].kind]);
    let Some(mut rollback) = world.moves.saved.reconcile(state, &kind.codec) else {
        return Ok(None);
    };
    let predicted = match rollback.mispredicted() {
        Some(predicted) => predicted,
        None => &predicted_state(world, slot, entry.at_rest()),
    };
    for correction in state.corrections(predicted, kind.name, &kind.codec) {
        world.diagnostics.note_correction(correction);
    }
    let mut old_values = Vec::new();
    if let Some(client) = world.client.id()
        && let Ok(replayed) =
            world.run(slot, |actor, cx| replay(cx, actor, client, state, &mut rollback))
    {
        old_values = replayed?;
    }
    world.moves.saved.finish(rollback);
    Ok(Some(old_values))
}

fn replay(
    cx: &mut Cx,
    actor: &mut Erased,
    client: ClientId,
    state: &AuthoritativeState,
    rollback: &mut Rollback,
) -> Result<Vec<Boxed>, Malformed> {
    let (slot, kind) = (cx.slot, cx.world.shared_kind(cx.slot));
    let (codec, descriptor) = (&kind.codec, kind.codec.descriptor());
    let before = codec.row_of(actor, descriptor.all);
    let states_before = cx.world.actors[slot].states;

    codec.apply(state.row, actor, state.fields)?;
    cx.world.link_base(slot, state.base);
    // The server's state already has the effects of its `enter` and `exit` methods.
    assume_states(cx, actor);
    rollback.replay(|serial, rpc, arguments| {
        run_body(cx, actor, rpc, arguments, Some(RunningMove::replayed(slot, client, serial)))?;
        Ok::<_, Malformed>(predicted_state(cx.world, slot, actor))
    })?;

    // Fields that were not restored have now had the moves twice, so they are put back.
    let doubled = codec.changed(actor, &before) & !state.fields;
    codec.apply(&before, actor, doubled)?;
    // If the correction has changed the actor's state, the player sees that change now. Its `enter`
    // and `exit` methods run, but what they do to the predicted fields is undone.
    if cx.world.actors[slot].states != states_before {
        let result = codec.row_of(actor, state.fields);
        cx.world.actors[slot].states = states_before;
        follow_states(cx, actor);
        codec.apply(&result, actor, state.fields)?;
        assume_states(cx, actor);
    }
    cx.world.note_writes(slot, Some(actor), descriptor.all);
    codec.restore(&before, codec.changed(actor, &before) & state.fields & descriptor.notified)
}
