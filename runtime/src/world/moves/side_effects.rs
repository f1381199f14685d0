//! Notices which actors predicted code reaches, and what it changes there that no rollback restores.

use super::members::touch;
use crate::interest::Slot;
use crate::prediction::{RunningMove, SideEffect, Wait};
use crate::schema::{AnyId, Erased, FieldMask};
use crate::world::World;

/// On a client, before game code gets mutable access to an actor.
#[inline]
pub(in crate::world) fn note_borrow(world: &mut World, slot: Slot) {
    if let Some(running) = world.moves.running.filter(|_| world.actors[slot].is_replicated) {
        if running.slot() != slot {
            touch(world, slot);
        }
        watch(world, slot, None);
        // This client speaks for its own moves and its own actors' ticks, and only the first time.
        let is_own = running.client().is_some() || running.slot() == slot;
        if !is_own || world.moves.is_replaying {
            guard(world, slot);
        }
    }
}

fn guard(world: &mut World, slot: Slot) {
    let (entry, fields) = (&world.actors[slot], world.writable_fields(slot));
    if let Some(actor) = entry.value.actor() {
        world.moves.side_effects.guard(entry.id, &world.kinds[entry.kind].codec, actor, fields);
    }
}

/// If the server does what was guessed, it sends the result.
fn restore_guarded(world: &mut World) {
    for (id, (before, fields)) in world.moves.side_effects.take_guarded() {
        let Some(slot) = world.find(id) else { continue };
        let codec = &world.kinds[world.actors[slot].kind].codec;
        if let Some(actor) = world.actors[slot].value.actor_mut() {
            let changed = codec.changed(actor, &before) & fields;
            // A field that cannot be restored keeps its value.
            _ = codec.apply(&before, actor, changed);
        }
    }
}

/// Pass `actor` if it is lent out.
pub(super) fn watch(world: &mut World, slot: Slot, actor: Option<&Erased>) {
    let entry = &world.actors[slot];
    // A rollback undoes all that it does to a member's other fields.
    if entry.is_member() && world.moves.is_replaying && !world.moves.latecomers.contains(&slot) {
        return;
    }
    if let Some(actor) = actor.or(entry.value.actor()) {
        let fields = unrestored(world, slot);
        world.moves.side_effects.watch(entry.id, &world.kinds[entry.kind].codec, actor, fields);
    }
}

/// The fields that this client neither predicts in its set nor writes as their owner.
pub(super) fn unrestored(world: &World, slot: Slot) -> FieldMask {
    let descriptor = world.codec(slot).descriptor();
    let predicted = if world.actors[slot].is_member() { descriptor.predicted } else { 0 };
    descriptor.all & !predicted & !world.writable_fields(slot)
}

/// For predicted code that has returned. Pass its `actor` if that is still lent out.
#[inline]
pub(super) fn note_changes(world: &mut World, running: RunningMove, actor: Option<&Erased>) {
    if !world.moves.side_effects.is_watching() {
        return;
    }
    restore_guarded(world);
    let wait = match running.serial().filter(|_| !world.moves.timeline.is_on()) {
        Some(serial) => Wait::Move(world.actors[running.slot()].id, serial),
        None => Wait::Lead(world.tick()),
    };
    let mut effects = std::mem::take(&mut world.moves.side_effects);
    effects.note(wait, |id, before| {
        let Some(slot) = world.find(id) else { return 0 };
        let actor = actor.filter(|_| slot == running.slot()).or(world.actors[slot].value.actor());
        actor.map_or(0, |actor| world.codec(slot).changed(actor, before))
    });
    world.moves.side_effects = effects;
}

/// The changes that the server has had the time to confirm by now.
pub(crate) fn take_side_effects(world: &mut World) -> Vec<(AnyId, SideEffect)> {
    if world.moves.side_effects.is_empty() {
        return Vec::new();
    }
    let mut effects = std::mem::take(&mut world.moves.side_effects);
    let (moves, clock) = (&world.moves, world.time.clock());
    let deadline = |id: AnyId| {
        let patience =
            world.find(id).map_or(0, |slot| moves.timeline.patience(world.kind(slot), clock));
        Wait::Tick(clock.tick.saturating_add(patience))
    };
    let due = effects.take_due(clock.tick, |id, wait| match wait {
        Wait::Move(actor, serial) if !moves.saved.is_unconfirmed(actor, serial) => deadline(id),
        Wait::Lead(tick) if moves.timeline.has_heard_of(tick) => deadline(id),
        _ => wait,
    });
    let due = due.into_iter().filter_map(|(id, mut effect)| {
        let slot = world.find(id).filter(|slot| world.actors[*slot].is_replicated)?;
        // An actor's own moves will be compared with the server's results, and correct these too.
        let is_moving = moves.saved.is_unconfirmed(id, u64::MAX);
        effect.fields &= unrestored(world, slot)
            & !if is_moving { world.codec(slot).descriptor().predicted } else { 0 };
        Some((id, effect))
    });
    let due = due.collect();
    world.moves.side_effects = effects;
    due
}
