//! Gives prediction what has arrived for it: the server's states, and other clients' moves.

use super::{Mirror, Parts, live_copy};
use crate::interest::Slot;
use crate::prediction::AuthoritativeState;
use crate::replication::{Applied, CopyKey, Forwarded};
use crate::schema::{AnyId, Descriptor, FieldMask};
use crate::wire::Malformed;
use crate::world::moves::{self, Corrected};
use crate::world::{World, copies, entities};

/// Nothing can be said of a field that its condition hides.
fn known_fields(descriptor: &Descriptor, applied: &Applied) -> FieldMask {
    applied.header.visibility.fields | !descriptor.conditional | descriptor.reset
}

pub(super) fn state_of(world: &World, slot: Slot, applied: &Applied) -> AuthoritativeState {
    let descriptor = world.codec(slot).descriptor();
    AuthoritativeState {
        actor: world.entry(slot).id,
        tick: applied.tick,
        row: applied.row.clone(),
        fields: descriptor.predicted & known_fields(descriptor, applied),
        base: applied.header.links.base,
        last_move: applied.last_move,
        changed: 0,
        is_rebased: false,
    }
}

/// Corrects the predicted actors. Each of `heard` has new state, with these changes to its fields and its base.
pub(super) fn reconcile(
    parts: &mut Parts,
    world: &mut World,
    heard: &[(CopyKey, FieldMask, bool)],
) -> Result<Vec<Corrected>, Malformed> {
    let mut corrected = Vec::new();
    for &(key, changed, is_rebased) in heard {
        let Some((slot, applied)) = live_copy(&parts.receiver, world, key) else { continue };
        let state = AuthoritativeState { changed, is_rebased, ..state_of(world, slot, applied) };
        if world.moves().timeline().is_on() {
            moves::hear(world, slot, state);
        } else {
            corrected.extend(moves::reconcile(world, slot, &state)?);
        }
    }
    parts.rewritten.extend(corrected.iter().map(|it| it.actor));
    if world.moves().timeline().is_on() {
        corrected.extend(moves::revise_set(world)?);
        for (actor, rpc, body) in parts.receiver.take_forwarded() {
            moves::hear_input(world, actor, rpc, Forwarded::read(body.reader())?)?;
        }
        // An engine runs the ticks of a rollback itself, once all that has come is applied.
        if entities::ecs(world).is_none() {
            corrected.extend(moves::reconcile_set(world)?);
        }
        parts.rewritten.extend(members_among(world, &corrected));
    }
    Ok(corrected)
}

/// The view of one that has left the set changes over by itself.
fn members_among(world: &World, corrected: &[Corrected]) -> impl Iterator<Item = AnyId> {
    let is_member = |id: &AnyId| world.find(*id).is_some_and(|slot| world.entry(slot).is_member());
    corrected.iter().map(|it| it.actor).filter(is_member)
}

impl Mirror {
    /// For a rollback that an engine has run.
    pub(crate) fn note_corrected(&mut self, world: &World, corrected: &[Corrected]) {
        self.parts.rewritten.extend(members_among(world, corrected));
    }

    /// Gives the server's values back to the fields that predicted code has changed and the server has not.
    /// That leaves out the actors that the game `simulates` for itself.
    pub(crate) fn undo_side_effects(
        &mut self,
        world: &mut World,
        simulates: impl Fn(AnyId) -> bool,
    ) -> Result<(), Malformed> {
        for (id, effect) in moves::take_side_effects(world) {
            let Some(slot) = world.find(id) else { continue };
            if simulates(id) || world.moves().spawns().contains(id) {
                continue;
            }
            let applied = self.applied(world, id);
            let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
            let (row, fields) = match &applied {
                Some(applied) => {
                    (&applied.row, effect.fields & known_fields(codec.descriptor(), applied))
                }
                None => (&effect.before, effect.fields & !codec.descriptor().conditional),
            };
            let wrong = codec.changed(actor, row) & fields;
            let old_values = codec.replace(row, actor, wrong)?;
            copies::note_restored(world, slot, fields);
            if wrong != 0 {
                self.parts.rewritten.push(id);
                world.mark(slot);
                world.notify(id, old_values);
            }
        }
        Ok(())
    }
}
