//! Actors that a move spawns: the owner has one at once, and the server's takes its place.

use super::members;
use crate::interest::Slot;
use crate::prediction::PredictedSpawn;
use crate::schema::{AnyId, Id, Role};
use crate::world::{Actor, World};

/// Like `spawn`, but inside a move the id is one that the client and the server agree on.
pub(in crate::world) fn spawn_from<A: Actor>(
    world: &mut World,
    spawner: Slot,
    actor: A,
    is_in_move: bool,
) -> Id<A> {
    let instigator = world.actors[spawner].links.instigator;
    let is_replaying = world.moves.is_replaying;
    let Some(running) = &mut world.moves.running else {
        return if is_replaying { Id::new(AnyId::NOBODY) } else { world.spawn(actor, instigator) };
    };
    let instigator = instigator.or(Some(world.actors[running.slot()].id));
    let kind = world.kinds.registered::<A>().filter(|_| A::SETTINGS.remote_role != Role::None);
    let id = if kind.is_some() && is_in_move { running.next_spawn_id() } else { None };
    // After an input delay, the server's actor may have come first.
    if is_replaying || id.is_some_and(|id| world.find(id).is_some()) {
        return Id::new(id.unwrap_or(AnyId::NOBODY));
    }
    let Some((kind, id)) = kind.zip(id) else {
        let local = world.spawn(actor, instigator);
        // The server's actor will come under another id, so the client would have two. One of a type that is later
        // than the client's version will not come at all.
        let is_later = A::SETTINGS.remote_role != Role::None
            && world.schema().is_unnumbered(std::any::TypeId::of::<A>());
        if (kind.is_some() || is_later)
            && !world.is_server()
            && let Some(slot) = world.find(local.any())
        {
            world.doom(slot);
        }
        return local;
    };
    let slot = world.insert(id, kind, Box::new(actor));
    if !world.is_server() {
        await_server(world, slot);
    }
    world.start(slot, instigator);
    if world.actors[slot].is_replicated {
        world.set_expiry(slot, None);
    }
    Id::new(id)
}

/// On a client, for what a move has just spawned.
pub(super) fn await_server(world: &mut World, slot: Slot) {
    let codec = world.codec(slot);
    let as_spawned = codec.row_of(&world.fields(slot), codec.descriptor().all);
    let entry = &mut world.actors[slot];
    entry.role = entry.settings.role_for(false);
    entry.is_replicated = !entry.settings.temporary;
    world.moves.spawns.insert(entry.id, PredictedSpawn { kind: entry.kind, as_spawned });
    members::admit(world, slot);
}

/// Ends a predicted actor that the server will not send.
pub(crate) fn refuse_spawn(world: &mut World, id: AnyId) {
    if world.moves.spawns.resolve(id).is_some()
        && let Some(slot) = world.find(id)
    {
        world.doom(slot);
    }
}
