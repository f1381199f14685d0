//! How a client's world follows what the server says of the connection and of its copies.

use super::LocalWrites;
use crate::interest::Slot;
use crate::schema::{AnyId, ClientId, FieldMask, Links, Role};
use crate::state::{FieldsMut, RowRef, StructCodec};
use crate::wire::Malformed;
use crate::world::{World, entities};

/// Takes the terms on which the server has admitted this client.
pub(crate) fn note_admitted(
    world: &mut World,
    id: ClientId,
    tick_rate: u32,
    max_message_bytes: usize,
) {
    world.client.id = Some(id);
    world.time.set_rate(tick_rate);
    world.max_client_message_bytes = max_message_bytes;
}

/// For a connection that has ended: nothing more is sent, and no reply will come.
pub(crate) fn cut_off(world: &mut World) {
    world.client.is_cut_off = true;
    world.outgoing.clear();
    world.replies.fail_all_from(None);
}

/// Empties the dirty set, which only a server's sends read.
pub(crate) fn unmark_all(world: &mut World) {
    world.dirty.unmark_all(&mut world.actors);
}

/// Looks at the actors that `get_mut` has handed out, before replication writes to them.
pub(crate) fn note_all_writes(world: &mut World) {
    for slot in world.client.local_writes().map_or(Vec::new(), LocalWrites::watched) {
        world.note_writes(slot, None, 0);
    }
}

/// A copy's fields, for replication to write to. That does not mark it.
#[inline]
pub(crate) fn codec_and_copy(world: &mut World, slot: Slot) -> (&StructCodec, FieldsMut<'_>) {
    (&world.kinds[world.actors[slot].kind].codec, world.actors.fields_mut(slot))
}

/// Writes the `changed` fields of the server's `tick` into a copy. It says no if the game has ended the
/// copy, or predicts it. An entity's may wait for [`entities::write_batch`].
#[inline(always)]
pub(crate) fn write_received(
    world: &mut World,
    (slot, id): (Slot, AnyId),
    (row, changed): (RowRef, FieldMask),
    tick: u64,
) -> Result<bool, Malformed> {
    let entry = &mut world.actors[slot];
    if entry.id != id || entry.is_gone() || entry.is_member() {
        return Ok(false);
    }
    entry.state_tick = tick;
    if entry.value.actor().is_some() {
        world.feed.note_change(entry);
        world.stack.defer_state_check(entry);
    } else if entities::batch(world, slot, (row, changed))? {
        return Ok(true);
    }
    let (codec, mut copy) = codec_and_copy(world, slot);
    codec.apply(row, &mut copy, changed).map(|()| true)
}

/// Takes the header of an update, all but its base: that is predicted, or set with `link_base`.
pub(crate) fn apply_header(
    world: &mut World,
    slot: Slot,
    tick: u64,
    role: Role,
    is_owned: bool,
    links: Links,
) {
    let entry = &mut world.actors[slot];
    entry.state_tick = tick;
    entry.role = role;
    entry.client = world.client.id.filter(|_| is_owned);
    entry.links = Links { base: entry.links.base, ..links };
}

/// Tells the simulator that a copy's `fields` have the server's values again.
pub(crate) fn note_restored(world: &mut World, slot: Slot, fields: FieldMask) {
    if let Some(writes) = world.client.local_writes_mut() {
        writes.clear(slot, fields);
    }
}

/// Says whether the server decides when a copy ends.
pub(crate) fn set_replicated(world: &mut World, slot: Slot, is_replicated: bool) {
    world.actors[slot].is_replicated = is_replicated;
}

/// Leaves a level actor that is no longer relevant where it is, without an owner or links.
pub(crate) fn put_to_rest(world: &mut World, slot: Slot) {
    world.actors[slot].client = None;
    world.actors[slot].role = world.resting_role(slot);
    world.detach_in_place(slot);
    world.actors[slot].links = Links::NONE;
    world.mark(slot);
    world.forget_view(slot);
    world.revise_view(slot);
}
