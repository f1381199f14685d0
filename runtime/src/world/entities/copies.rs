//! A client's entities, and how one outlives a change of type.

use super::{ecs_mut, first_kind};
use crate::interest::Slot;
use crate::schema::{AnyId, FieldMask};
use crate::state::{ComponentIndex, EntityKey, RowRef};
use crate::wire::Malformed;
use crate::world::actors::Value;
use crate::world::moves::inputs;
use crate::world::{Error, World, copies, owner_writes};

/// How an entity's last handle has ended.
#[derive(Clone, Copy)]
pub(crate) struct Succession {
    /// The server disagrees with the owner's writes.
    pub(crate) is_overruled: bool,
}

/// Has the engine make an entity for one of the server's.
pub(crate) fn add_copy(world: &mut World, id: AnyId, kind: usize) -> Option<Slot> {
    let key = ecs_mut(world)?.spawn(id);
    Some(world.add(id, kind, Value::Elsewhere(key)))
}

/// For an entity that a move has spawned, and for which the server is to send its own under the same id.
pub(crate) fn add_predicted(
    world: &mut World,
    key: EntityKey,
    id: AnyId,
    components: &[ComponentIndex],
) -> Result<(), Error> {
    let kind = first_kind(world, id, components)?;
    let slot = world.add(id, kind, Value::Elsewhere(key));
    inputs::await_server(world, slot);
    Ok(())
}

/// Keeps an entity whose handle has been replaced until its next state comes.
pub(crate) fn await_successor(world: &mut World, id: AnyId, succession: Succession) {
    world.entities.awaited.insert(id, succession);
}

/// Ends the wait for an entity's next state, if there is one.
pub(crate) fn succession(world: &mut World, id: AnyId) -> Option<Succession> {
    world.entities.awaited.remove(&id)
}

/// Ends an entity that was waiting for a state which will not come.
pub(crate) fn give_up(world: &mut World, id: AnyId) {
    if let Some(slot) = succession(world, id).and_then(|_| world.find(id)) {
        world.doom(slot);
    }
}

/// Gives an entity the type that the server has sent. It loses the components for which that has no room.
pub(crate) fn change_kind(world: &mut World, slot: Slot, kind: usize) {
    let (old, new) = (world.shared_kind(slot), world.kinds.shared(kind));
    let (store, key) = world.actors.fields_mut(slot).into_entity();
    for component in old.components().iter().filter(|it| !new.components().contains(it)) {
        store.remove(key, *component);
    }
    inputs::change_kind(world, slot, kind);
    owner_writes::withdraw_writes(world, world.actors[slot].id);
    world.actors.set_kind(slot, kind);
}

/// Takes the entities in an entity's `fields` to their ids and back, for when one of those has come or gone.
pub(crate) fn remap(world: &mut World, slot: Slot, fields: FieldMask) {
    let (codec, mut entity) = copies::codec_and_copy(world, slot);
    let row = codec.row_of(&entity, fields);
    // These values were captured just now, so they can be restored.
    _ = codec.apply(&row, &mut entity, fields);
}

/// Has the next send look for writes to the `from = owner` fields of an entity.
pub(crate) fn note_writable(world: &mut World, slot: Slot) {
    world.note_borrow(slot);
}

/// Leaves the `changed` fields of a received row to [`write_batch`] if it can. If not, they may be written at once.
#[inline(always)]
pub(crate) fn batch(
    world: &mut World,
    slot: Slot,
    update: (RowRef, FieldMask),
) -> Result<bool, Malformed> {
    let (entry, batch) = (&world.actors[slot], &mut world.entities.received);
    let is_batched =
        batch.add(entry.value.key(), (entry.kind, || &world.kinds[entry.kind].codec), update);
    if !is_batched || batch.is_full() {
        write_batch(world)?;
    }
    Ok(is_batched)
}

/// Comes after each packet, before anything else uses a component.
#[inline(never)]
pub(crate) fn write_batch(world: &mut World) -> Result<(), Malformed> {
    let Some(ecs) = world.actors.ecs_mut().as_deref_mut() else { return Ok(()) };
    let types = world.kinds.schema().entities();
    world.entities.received.write(ecs, |component| &types.component(component).codec)
}
