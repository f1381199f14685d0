//! Finds or makes the entity of a new copy, and keeps the fields that name it up to date.

use super::{Mirror, Parts};
use crate::replication::{Header, Identity, Observation, Spawn, Visibility};
use crate::schema::{AnyId, Links, Origin, bit};
use crate::wire::Malformed;
use crate::world::{World, copies, entities};

/// Says whether the entity was made. The client has it already if it predicted its spawn, or if its last handle
/// was replaced.
pub(super) fn materialise(
    parts: &mut Parts,
    world: &mut World,
    spawn: &Spawn,
) -> Result<bool, Malformed> {
    let Identity { kind, id } = spawn.identity;
    let Some(newest) = parts.receiver.newest(spawn.key).cloned() else { return Ok(false) };
    if id.origin() == Origin::Level {
        return Err(Malformed("an entity has a level actor's id"));
    }
    let was_predicted = world.moves_mut().spawns_mut().resolve(id).is_some();
    let succession = entities::succession(world, id);
    let (slot, is_new) = match (world.find(id), was_predicted || succession.is_some()) {
        (Some(slot), true) if world.is_entity(slot) => (Some(slot), false),
        (Some(_), _) => return Err(Malformed("an actor was spawned twice")),
        // The game has despawned it.
        (None, true) => (None, false),
        (None, false) => (entities::add_copy(world, id, kind), true),
    };
    let Some(slot) = slot else {
        parts.receiver.refuse(spawn.key);
        return Ok(false);
    };
    let mut row = world.kind_at(kind).codec.default_row().clone();
    let mut visibility = Visibility::blank(world.resting_role(slot));
    if !is_new {
        entities::change_kind(world, slot, kind);
        let (codec, new) = (world.codec(slot), newest.header.visibility);
        let descriptor = codec.descriptor();
        codec.capture(&world.fields(slot), &mut row, descriptor.all);
        parts.references.forget(id, 0..=usize::MAX);
        parts.references.update(codec, id, &row, descriptor.notified);
        // As if it had been shown these, so that those which are hidden now are reset.
        visibility.fields = descriptor.reset;
        let is_overruled = succession.is_some_and(|it| it.is_overruled)
            || new.oversized & descriptor.from_owner != 0;
        // An owner that is overruled starts afresh, as a new one does.
        visibility.is_owned = world.entry(slot).client.is_some() && !(new.is_owned && is_overruled);
    }
    copies::set_replicated(world, slot, !spawn.is_released);
    let links = if is_new { Links::NONE } else { world.entry(slot).links };
    parts.receiver.begin(spawn, slot, row, Header { visibility, links });
    if world.codec(slot).descriptor().interpolated != 0 {
        // What was observed while the entity could not have this type is lost.
        parts.receiver.observed_mut().push(Observation { identity: spawn.identity, state: newest });
    }
    Ok(is_new)
}

impl Mirror {
    /// For an entity that is going: maps the fields that name it again.
    pub(crate) fn remap_holders(&self, world: &mut World, target: AnyId) {
        for (holder, field) in self.parts.references.to(target) {
            if let Some(slot) = world.find(holder) {
                entities::remap(world, slot, bit(field));
            }
        }
    }
}
