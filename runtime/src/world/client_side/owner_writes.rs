//! Puts an owner's writes to `from = owner` fields among its calls, so that a call on the server
//! sees what was written before it.

use crate::interest::Slot;
use crate::replication::Outgoing;
use crate::schema::{AnyId, Erased};
use crate::state::Fields;
use crate::world::World;

/// Takes the owned actors that may have been written since the last call of this.
pub(crate) fn take_borrowed(world: &mut World) -> Vec<Slot> {
    let slots: Vec<_> = std::mem::take(&mut world.client.borrowed)
        .into_iter()
        .filter_map(|id| world.find(id))
        .collect();
    for slot in &slots {
        world.actors[*slot].may_have_writes = false;
    }
    slots
}

/// Queues the writes so far, ahead of a call on `caller`, which is lent out of `slot` unless that is an
/// entity's.
pub(in crate::world) fn queue_writes(world: &mut World, slot: Slot, caller: Option<&Erased>) {
    world.note_borrow(slot);
    for other in take_borrowed(world) {
        let (entry, fields) = (&world.actors[other], world.writable_fields(other));
        let actor =
            caller.filter(|_| other == slot).map(Fields::Struct).or(world.actors.try_fields(other));
        // A value that cannot be sent is left to the send, which reports it.
        let values = actor.and_then(|actor| {
            let mut values = world.codec(other).default_row().clone();
            world.codec(other).capture(&actor, &mut values, fields).is_empty().then_some(values)
        });
        world.outgoing.push(Outgoing::Write { actor: entry.id, values });
    }
}

/// For an actor whose fields the server has just set: writes that are still queued must
/// not undo that.
pub(crate) fn withdraw_writes(world: &mut World, id: AnyId) {
    for message in &mut world.outgoing {
        if let Outgoing::Write { actor, values } = message
            && *actor == id
        {
            *values = None;
        }
    }
}
