//! Acts on the server's messages: runs calls, and ends copies and levels.

use super::{Parts, levels, live_copy, predicted};
use crate::insight::DropReason;
use crate::interest::Slot;
use crate::replication::{Applied, Body, CopyKey, Despawn, Ending, Identity, Message, Subject};
use crate::schema::{AnyId, FieldMask, Origin, bit, read_subset};
use crate::state::Delta;
use crate::wire::{BitReader, Malformed};
use crate::world::entities::{self, Succession};
use crate::world::{Event, ReplyError, Target, World, copies, moves, owner_writes, rpc};

const MAX_DESTROYED_LEVEL_ACTORS: usize = 1 << 22;

/// Runs the calls that are ready, and returns the endings, which come after all of them.
pub(super) fn run_calls(parts: &mut Parts, world: &mut World) -> Result<Vec<Message>, Malformed> {
    let mut endings = Vec::new();
    while let Some((message, is_skipped)) = next_message(parts, world) {
        match message {
            Message::Call { key, rpc, request, body } => {
                let actor = parts.receiver.identity(key).map(|identity| identity.id);
                if is_skipped || parts.receiver.is_abandoned(key) {
                    drop_call(world, actor, rpc, request);
                } else {
                    call(world, actor, rpc, request, &body)?;
                }
            }
            Message::Correct { key, tick, body } => {
                correct(parts, world, key, tick, body.reader())?
            }
            Message::Answer { request, body } => {
                let mut reader = body.as_ref().map(Body::reader);
                world.replies_mut().complete(
                    None,
                    request,
                    reader.as_mut().ok_or(ReplyError::Refused),
                )?;
            }
            ending => endings.push(ending),
        }
    }
    for (actor, rpc, body) in parts.receiver.take_unreliable_calls() {
        call(
            world,
            Some(actor).filter(|actor| actor.origin() != Origin::Client),
            rpc,
            None,
            &body,
        )?;
    }
    Ok(endings)
}

/// The next reliable message, and whether it has not waited for its actor because that was unloaded.
fn next_message(parts: &mut Parts, world: &World) -> Option<(Message, bool)> {
    if let Some(message) = parts.receiver.next_message(world) {
        return Some((message, false));
    }
    let id = parts.receiver.awaited().filter(|id| id.origin() == Origin::Level)?;
    let is_unloaded = parts.receiver.is_unloading(id) || parts.levels.is_unloaded(world, id);
    Some((is_unloaded.then(|| parts.receiver.skip_message())??, true))
}

fn drop_call(world: &mut World, actor: Option<AnyId>, number: usize, request: Option<u64>) {
    if let Some(actor) = actor {
        let rpc = rpc::index_of(world, actor, number, None);
        rpc::note_dropped(world, actor, rpc, None, DropReason::NoSuchActor);
    }
    rpc::answer(world, None, request, None);
}

fn call(
    world: &mut World,
    actor: Option<AnyId>,
    number: usize,
    request: Option<u64>,
    body: &Body,
) -> Result<(), Malformed> {
    let Some(slot) = actor.and_then(|actor| world.find(actor)) else {
        drop_call(world, actor, number, request);
        return Ok(());
    };
    let rpc = world.kind(slot).rpc_index(number);
    if world.kind(slot).rpcs.get(rpc).is_none_or(|rpc| rpc.target == Target::Server) {
        return Err(Malformed("a call names no client or multicast RPC"));
    }
    rpc::deliver(world, slot, rpc, None, request, body.reader()).map(drop)
}

/// Takes the server's values of `from = owner` fields in place of the owner's.
fn correct(
    parts: &mut Parts,
    world: &mut World,
    key: CopyKey,
    tick: Option<u64>,
    mut reader: BitReader,
) -> Result<(), Malformed> {
    let written = parts.writes.note_correction(key);
    let Some((slot, _)) = live_copy(&parts.receiver, world, key) else { return Ok(()) };
    let id = world.entry(slot).id;
    let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
    let fields = read_subset(codec.descriptor().from_owner, &mut reader)?;
    let values = Delta::from_default(codec).read_whole(fields, &mut reader)?;
    reader.finish()?;
    let taken = parts.receiver.correct(key, codec, (&values, fields), tick);
    // The server has refused an owner's writes to all of them, even where a later value has come since.
    let fields = if written.is_some() { fields } else { taken };
    let Some(Applied { row, .. }) = parts.receiver.applied(key).filter(|_| fields != 0) else {
        return Ok(());
    };
    let differing = codec.changed(actor, row) & fields;
    let old_values = codec.replace(row, actor, differing)?;
    if let Some(written) = written {
        written.overrule(codec, actor, fields);
    }
    parts.references.update(codec, id, row, fields & codec.descriptor().notified);
    if let Some(applied) = parts.receiver.applied(key).filter(|_| world.entry(slot).is_member()) {
        moves::hear(world, slot, predicted::state_of(world, slot, applied));
    }
    parts.rewritten.push(id);
    owner_writes::withdraw_writes(world, id);
    world.mark(slot);
    world.notify(id, old_values);
    Ok(())
}

pub(super) fn end(parts: &mut Parts, world: &mut World, message: Message) -> Result<(), Malformed> {
    match message {
        Message::Close { key, ticks_to_live } => close(parts, world, key, ticks_to_live)?,
        Message::Refused { first, later } => {
            moves::refuse_spawn(world, first);
            for place in (0..u64::BITS).filter(|place| later >> place & 1 == 1) {
                moves::refuse_spawn(world, first.later_spawn(place + 1));
            }
        }
        // An id that came back could name an actor of another type than its copy has.
        Message::Level { epoch, .. }
            if epoch <= world.level().epoch() || epoch > AnyId::MAX_LEVEL_EPOCH =>
        {
            return Err(Malformed("a level's epoch does not rise, or is out of range"));
        }
        Message::Level { epoch, name } => change_level(parts, world, epoch, name),
        Message::Unloaded(id) => levels::restore(parts, world, id)?,
        Message::LevelActorDestroyed(id) | Message::MemberDestroyed(id)
            if id.origin() == Origin::Level
                && world.level().destroyed().len() < MAX_DESTROYED_LEVEL_ACTORS =>
        {
            world.level_mut().note_destroyed(id);
            parts.references.forget(id, 0..=usize::MAX);
            // One that was torn off is the client's to end.
            if let Some(slot) = world.find(id).filter(|slot| world.entry(*slot).is_replicated) {
                world.doom(slot);
            }
        }
        _ => return Err(Malformed("a level actor cannot be destroyed")),
    }
    Ok(())
}

pub(super) fn change_level(parts: &mut Parts, world: &mut World, epoch: u32, name: String) {
    parts.references.forget_level();
    parts.levels.note_change();
    parts.receiver.follow_level(epoch);
    world.change_level(epoch, name);
}

fn close(
    parts: &mut Parts,
    world: &mut World,
    key: CopyKey,
    ticks_to_live: Option<u64>,
) -> Result<(), Malformed> {
    let slot = live_copy(&parts.receiver, world, key).map(|(slot, _)| slot);
    parts.writes.close(key);
    // A predicted spawn still waits if too little of the server's actor came to take its place.
    // So does an entity whose last handle was replaced.
    if let Some(identity) =
        parts.receiver.identity(key).filter(|_| !parts.receiver.is_replaced(key))
    {
        moves::refuse_spawn(world, identity.id);
        entities::give_up(world, identity.id);
    }
    let Some(Despawn { identity, ending, applied }) = parts.receiver.despawn(key) else {
        return Ok(());
    };
    let (id, part, diagnostics) =
        (identity.id, world.kind_at(identity.kind).part_type(), world.diagnostics());
    Subject { diagnostics, part, actor: id, client: None }
        .note_close(diagnostics.server_tick, ending);
    if let Ending::Replaced { is_overruled } = ending {
        if slot.is_some_and(|slot| !world.is_entity(slot)) {
            return Err(Malformed("only an entity can be replaced"));
        }
        if slot.is_some() {
            entities::await_successor(world, id, Succession { is_overruled });
        }
        return Ok(());
    }
    world.moves_mut().saved_mut().forget(id);
    // A level actor that is only out of range goes on naming what it named.
    if id.origin() != Origin::Level || ending != Ending::Gone {
        parts.references.forget(id, 0..=usize::MAX);
    }
    let Some(slot) = slot else { return Ok(()) };
    // What is destroyed ends where the player saw it.
    if ending != Ending::Gone || id.origin() == Origin::Level {
        let old_values = moves::release(world, slot)?.map_or(Vec::new(), |it| it.old_values);
        world.notify(id, old_values);
    }
    match ending {
        Ending::TornOff => {
            world.leave_departed_base(slot);
            world.tear_off(slot);
        }
        Ending::Released => {
            world.leave_departed_base(slot);
            copies::set_replicated(world, slot, false);
        }
        Ending::Gone if id.origin() == Origin::Level => let_rest(parts, world, slot, &applied)?,
        Ending::Gone | Ending::Replaced { .. } => world.doom(slot),
    }
    if let Some(slot) = world.find(id).filter(|_| ticks_to_live.is_some()) {
        world.set_expiry(slot, ticks_to_live);
    }
    Ok(())
}

/// Leaves a level actor that is no longer relevant where it is, without what the client may only
/// have while it is being told: its links, its owner and its `reset` fields.
fn let_rest(
    parts: &mut Parts,
    world: &mut World,
    slot: Slot,
    applied: &Applied,
) -> Result<(), Malformed> {
    let (id, was_owned) = (world.entry(slot).id, world.entry(slot).client.is_some());
    let placed = parts.receiver.placed(Identity { id, kind: world.entry(slot).kind });
    let (codec, all) = (world.codec(slot), world.codec(slot).descriptor().all);
    parts.levels.note_rested(id, placed.map_or(0, |placed| codec.diff(placed, &applied.row, all)));
    // The server may not have accepted the owner's last moves and writes, so they are undone.
    let steered =
        world.kind(slot).steered() & if was_owned { FieldMask::MAX } else { applied.untold };
    let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
    let reset = applied.header.visibility.fields & codec.descriptor().reset;
    let mut resting = applied.row.clone();
    codec.copy(codec.default_row(), &mut resting, reset);
    let changed = codec.changed(actor, &resting) & (steered | reset);
    let mut old_values = codec.replace(&resting, actor, changed)?;
    old_values.retain(|(field, _)| reset & bit(*field) != 0);
    parts.references.update(codec, id, &resting, changed & codec.descriptor().notified);
    if was_owned {
        world.link_base(slot, applied.header.links.base);
    }
    copies::put_to_rest(world, slot);
    world.batch(|world| {
        world.notify(id, old_values);
        if was_owned {
            world.run_hooks(slot, Event::OwnerChanged);
        }
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::replication::Protocol;
    use crate::{Client, ClientConfig, Schema};

    #[test]
    fn a_level_whose_epoch_does_not_rise_is_malformed() {
        let mut client =
            Client::for_playback(&Schema::new("test"), ClientConfig::default(), Protocol::V2);
        let mut parts = Parts::default();
        let accepted = [0, 2, 2, 1, 3, 3 + (1 << 30)].map(|epoch| {
            let message = Message::Level { epoch, name: "cave".to_owned() };
            end(&mut parts, &mut client.world, message).is_ok()
        });
        assert_eq!(accepted, [false, true, false, false, true, false]);
    }
}
