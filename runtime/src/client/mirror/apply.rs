//! Writes received state into actors, then runs `begin_play` and the notifies.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Parts, levels, live_copy, predicted};
use crate::interest::Slot;
use crate::replication::{
    CopyKey, Header, Identity, Observation, Received, Spawn, StateChange, StateEvent, Timing,
    Visibility,
};
use crate::schema::{AnyId, FieldMask, Links, Origin, Pose, bit};
use crate::state::{Boxed, Row};
use crate::transport::{Cause, Disconnect};
use crate::wire::Malformed;
use crate::world::moves::Corrected;
use crate::world::{Event, World, copies, entities, moves, owner_writes};

/// The game code that new state calls for.
#[derive(Default)]
struct Reactions {
    /// Predicted actors, each with those of its predicted fields that have changed on the server, and
    /// whether its base has.
    predicted: Vec<(CopyKey, FieldMask, bool)>,
    /// Actors with a new base whose offset this client writes, and where they were. The server's offset
    /// comes later, as a correction.
    rebased: Vec<(Slot, Pose)>,
    spawned: Vec<AnyId>,
    notifies: Vec<(AnyId, Vec<Boxed>)>,
    owner_changed: Vec<AnyId>,
}

pub(super) fn apply_states(parts: &mut Parts, world: &mut World) -> Result<(), Disconnect> {
    let count = parts.receiver.begin_states();
    if count == 0 && !parts.levels.has_unnotified() && !world.moves().timeline().is_on() {
        world.batch(|_| ());
        return Ok(());
    }
    let mut reactions = Reactions::default();
    for _ in 0..count {
        let (key, is_new) = match parts.receiver.next_state(world) {
            Some(StateEvent::State(key)) => (key, false),
            Some(StateEvent::Spawn(spawn)) if world.kind_at(spawn.identity.kind).is_entity() => {
                (spawn.key, super::entities::materialise(parts, world, &spawn)?)
            }
            Some(StateEvent::Spawn(spawn)) => (spawn.key, materialise(parts, world, &spawn)?),
            Some(StateEvent::Withheld(key)) => {
                if let Some((slot, _)) = live_copy(&parts.receiver, world, key) {
                    moves::note_withheld(world, slot);
                }
                continue;
            }
            None => continue,
        };
        if let Some((slot, _)) = live_copy(&parts.receiver, world, key) {
            write_state(parts, world, (key, slot), is_new, &mut reactions)?;
        }
    }
    for (slot, pose) in std::mem::take(&mut reactions.rebased) {
        world.keep_at(slot, pose, world.codec(slot).descriptor().from_owner);
        parts.rewritten.push(world.entry(slot).id);
    }
    reconcile(parts, world, &mut reactions)?;
    add_resolved_references(parts, world, &mut reactions)?;
    // They came in the order of their handles, which means nothing to the game.
    reactions.spawned.sort_unstable();
    for id in reactions.spawned {
        if let Some(slot) = world.find(id) {
            world.begin_play(slot);
        }
    }
    for (id, old_values) in reactions.notifies {
        world.notify(id, old_values);
    }
    for id in reactions.owner_changed {
        if let Some(slot) = world.find(id) {
            world.run_hooks(slot, Event::OwnerChanged);
        }
    }
    world.batch(|_| ());
    Ok(())
}

/// Finds or makes the actor of a new copy if there can be one, and says whether it was made.
fn materialise(parts: &mut Parts, world: &mut World, spawn: &Spawn) -> Result<bool, Disconnect> {
    let (Identity { kind, id }, receiver) = (spawn.identity, &mut parts.receiver);
    let Some(newest) = receiver.newest(spawn.key) else { return Ok(false) };
    let registered = Arc::clone(&world.schema().kinds()[kind]);
    let (codec, is_placed) = (&registered.codec, id.origin() == Origin::Level);
    let (mut row, visibility) = (codec.default_row().clone(), newest.header.visibility);
    let mut predicted = world.moves_mut().spawns_mut().resolve(id);
    // The server's run of the move spawned something else.
    if predicted.take_if(|predicted| predicted.kind != kind).is_some()
        && let Some(slot) = world.find(id)
    {
        world.doom(slot);
    }
    let slot = match (world.find(id), is_placed) {
        (None, false) if predicted.is_some() => None,
        (None, false) => Some(world.insert(id, kind, codec.default_actor())),
        (Some(slot), false) if let Some(predicted) = &predicted => {
            let actor = &world.fields(slot);
            codec.capture(actor, &mut row, codec.descriptor().all);
            // A temporary actor is the client's to simulate, and it has had a head start.
            if spawn.is_released {
                codec.copy(&newest.row, &mut row, codec.changed(actor, &predicted.as_spawned));
            }
            world.link_instigator(slot, None);
            world.set_expiry(slot, None);
            Some(slot)
        }
        (Some(_), false) => return Err(Malformed("an actor was spawned twice").into()),
        (None, true) if world.level().has_lost(id) => None,
        (None, true) => {
            receiver.postpone(spawn.key);
            levels::note_missing(parts, world, id);
            return Ok(false);
        }
        (Some(slot), true) if world.entry(slot).kind != kind => {
            let (theirs, ours) = (registered.name, world.kind(slot).name);
            let message = format!(
                "level actor {id} is a `{theirs}` on the server and a `{ours}` on the client"
            );
            return Err(Disconnect::new(Cause::Incompatible, message));
        }
        (Some(slot), true) => {
            codec.capture(&world.fields(slot), &mut row, codec.descriptor().all);
            Some(slot)
        }
    };
    let Some(slot) = slot else {
        receiver.refuse(spawn.key);
        return Ok(false);
    };
    if codec.descriptor().interpolated != 0 {
        // What was observed while the actor could not be in the world is lost.
        let loaded = is_placed.then(|| as_loaded(newest, &row, codec.descriptor().all));
        let states = loaded.into_iter().chain([newest.clone()]);
        let observations: Vec<_> =
            states.map(|state| Observation { identity: spawn.identity, state }).collect();
        receiver.observed_mut().extend(observations);
    }
    // A field that is left out is as it was placed on the server too, whatever has been predicted since.
    // If the server has placed the actor anew, those that earlier stays have altered are yet to be told.
    if let Some(placed) = receiver.placed(spawn.identity) {
        let (descriptor, told) = (codec.descriptor(), visibility.fields | parts.levels.altered(id));
        let own = if visibility.is_owned { descriptor.from_owner } else { 0 };
        codec.copy(placed, &mut row, descriptor.all & !descriptor.conditional & !told & !own);
    }
    copies::set_replicated(world, slot, !spawn.is_released);
    let header =
        Header { visibility: Visibility::blank(world.resting_role(slot)), links: Links::NONE };
    receiver.begin(spawn, slot, row, header);
    Ok(!is_placed && predicted.is_none())
}

/// The state from which a level actor's view starts.
fn as_loaded(newest: &Received, row: &Row, fields: FieldMask) -> Received {
    let Header { visibility, links } = newest.header;
    let header = Header {
        visibility: Visibility { fields, oversized: 0, ..visibility },
        links: Links { base: None, ..links },
    };
    Received {
        row: row.clone(),
        header,
        last_move: newest.last_move,
        tick: 0,
        timing: Timing::RESTING,
    }
}

fn write_state(
    parts: &mut Parts,
    world: &mut World,
    (key, slot): (CopyKey, Slot),
    is_new: bool,
    reactions: &mut Reactions,
) -> Result<(), Malformed> {
    let change = parts.receiver.advance(key, world.codec(slot));
    let Some((change, applied)) = change.zip(parts.receiver.applied(key)) else { return Ok(()) };
    let StateChange { old: old_header, is_first, was_lost, fields: mut changed, retold } = change;
    let (old, Header { visibility: new, links }) = (old_header.visibility, applied.header);
    let (has_moves, steered) = (
        world.kind(slot).has_moves && world.client().control().steers(),
        world.kind(slot).steered(),
    );
    let role = world.client().control().role(new.role);
    let was_member = world.entry(slot).is_member();
    if old.is_owned != new.is_owned {
        moves::hand_over(world, slot);
    }
    let (is_member, is_on_timeline) =
        (world.entry(slot).is_member(), world.moves().timeline().is_on());
    let (id, old_base) = (world.entry(slot).id, world.entry(slot).links.base);
    let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
    let descriptor = codec.descriptor();
    let (was_and_is_owned, owner_has_changed) =
        (old.is_owned && new.is_owned, old.is_owned != new.is_owned);
    // An owner's writes may never have been accepted, so they go when it gains or loses the actor.
    if owner_has_changed && !is_new {
        // An owner is not sent its own fields, so it waits for those unless a level actor's
        // absence from the update says that they are as they were loaded.
        let is_placed = id.origin() == Origin::Level && !new.is_owned;
        let awaited = if is_placed { new.fields & new.oversized } else { descriptor.from_owner };
        let known = new.carried() | !descriptor.conditional & !awaited;
        let ahead = steered | if was_member { descriptor.predicted } else { 0 };
        changed |= codec.changed(actor, &applied.row) & ahead & known;
        reactions.owner_changed.push(id);
    }
    // Those in fields that were hidden or on their way go now, even if the server's value is the old one.
    if retold & steered != 0 {
        changed |= codec.changed(actor, &applied.row) & steered & retold;
    }
    // The owner of an entity that has a new type keeps its values, and sends those that the server lacks.
    let keeps_writes = is_first && was_and_is_owned && descriptor.from_owner != 0;
    if keeps_writes {
        changed &= !descriptor.from_owner;
        parts.writes.restart(key, Some(applied.row.clone()));
    }
    let is_predicted = is_member || has_moves && was_and_is_owned;
    let predicted = if is_predicted { descriptor.predicted } else { 0 };
    let has_new_writer = owner_has_changed || old_header.links.is_lent != links.is_lent;
    let may_join = is_on_timeline && (is_first || has_new_writer || old.role != new.role);
    if is_predicted || may_join {
        let changed = (changed | new.fields & !old.fields) & descriptor.predicted;
        reactions.predicted.push((key, changed, old_header.links.base != links.base));
    }
    // A default need not lie on its quantiser's grid, and the server's value does.
    let written = if is_new { new.fields | changed } else { changed & !predicted };
    let mut old_values = codec.replace(&applied.row, actor, written)?;
    old_values.retain(|(field, _)| changed & bit(*field) != 0);
    if owner_has_changed {
        let is_writer = new.is_owned && descriptor.from_owner != 0;
        parts.writes.restart(key, is_writer.then(|| codec.row_of(actor, descriptor.from_owner)));
    }
    let writes_pose = was_and_is_owned
        && descriptor.from_owner & (descriptor.location | descriptor.rotation) != 0;
    let is_rebased = writes_pose && !was_lost && !is_predicted && old_base != links.base;
    if written & descriptor.interpolated != 0 {
        parts.rewritten.push(id);
    }
    if changed & descriptor.notified != 0 {
        parts.references.update(codec, id, &applied.row, changed & descriptor.notified);
        reactions.notifies.push((id, old_values));
    }
    copies::apply_header(world, slot, applied.tick, role, new.is_owned, links);
    if is_rebased && let Some(pose) = world.pose(slot) {
        reactions.rebased.push((slot, pose));
    }
    if !is_predicted {
        world.link_base(slot, links.base);
    }
    if owner_has_changed {
        owner_writes::withdraw_writes(world, id);
    }
    if keeps_writes {
        entities::note_writable(world, slot);
    }
    if may_join {
        moves::propose(world, slot);
    }
    if owner_has_changed || is_first {
        world.revise_view(slot);
    }
    world.mark(slot);
    if is_new {
        reactions.spawned.push(id);
    }
    Ok(())
}

/// Corrects the predicted actors. It runs after all state has been written, because moves may read other actors.
fn reconcile(
    parts: &mut Parts,
    world: &mut World,
    reactions: &mut Reactions,
) -> Result<(), Malformed> {
    for Corrected { actor, old_values } in predicted::reconcile(parts, world, &reactions.predicted)?
    {
        match reactions.notifies.iter_mut().find(|(other, _)| *other == actor) {
            Some((_, earlier)) => {
                earlier.extend(old_values);
                earlier.sort_by_key(|(field, _)| *field);
            }
            None if old_values.is_empty() => {}
            None => reactions.notifies.push((actor, old_values)),
        }
    }
    Ok(())
}

/// A field that names an actor is notified when that actor arrives, with its value unchanged.
fn add_resolved_references(
    parts: &mut Parts,
    world: &World,
    reactions: &mut Reactions,
) -> Result<(), Malformed> {
    let mut resolved = BTreeMap::<AnyId, FieldMask>::new();
    let placed = parts.levels.take_unnotified();
    for (holder, field) in
        reactions.spawned.iter().chain(&placed).flat_map(|target| parts.references.to(*target))
    {
        *resolved.entry(holder).or_default() |= bit(field);
    }
    if resolved.is_empty() {
        return Ok(());
    }
    let restore = |id: AnyId, fields: FieldMask| {
        let Some(slot) = world.find(id) else { return Ok(Vec::new()) };
        let codec = world.codec(slot);
        codec.restore(&codec.row_of(&world.fields(slot), fields), fields)
    };
    for (id, old_values) in &mut reactions.notifies {
        let Some(fields) = resolved.remove(id) else { continue };
        let unchanged = old_values.iter().fold(fields, |rest, (field, _)| rest & !bit(*field));
        old_values.extend(restore(*id, unchanged)?);
        old_values.sort_by_key(|(field, _)| *field);
    }
    for (id, fields) in resolved {
        reactions.notifies.push((id, restore(id, fields)?));
    }
    Ok(())
}
