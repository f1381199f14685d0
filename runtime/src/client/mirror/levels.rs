//! Follows the level actors that a client's game places and unloads.

use std::collections::{BTreeMap, BTreeSet};

use super::Parts;
use super::reports::Report;
use crate::replication::{Identity, Placed, Placement};
use crate::schema::{AnyId, FieldMask};
use crate::wire::Malformed;
use crate::world::{World, copies};

/// A game may stream an endless world, so only so many unloaded actors are told apart from those that it has
/// yet to place.
const MAX_UNLOADED: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Levels {
    /// Level actors whose arrival is still to be notified.
    unnotified: Vec<AnyId>,
    /// Those that have gone out of range, with the fields in which the server has left them other than
    /// they were placed.
    rested: BTreeMap<AnyId, FieldMask>,
    /// The keys of those that the game has unloaded, and has not placed since.
    unloaded: BTreeSet<u32>,
    /// There were too many of those, so any that the client lacks counts as one.
    has_overflowed: bool,
    has_finished_loading: bool,
    has_changed: bool,
}

/// Takes note of the actors that the game has placed since the last call.
pub(super) fn adopt_placed(parts: &mut Parts, world: &mut World) -> Result<(), Malformed> {
    for Placed { id, row, .. } in world.level_mut().take_newly_placed() {
        let Some(slot) = world.find(id) else { continue };
        let (kind, codec) = (world.entry(slot).kind, world.codec(slot));
        parts.references.update(codec, id, &row, codec.descriptor().notified);
        parts.levels.unnotified.push(id);
        parts.levels.unloaded.remove(&id.level_key());
        if parts.has_server(world) {
            parts.reports.push(Report::Placed(id, Placement::new(kind, codec, &row)));
        }
        parts.receiver.note_placed(world, Identity { kind, id }, row)?;
    }
    Ok(())
}

/// Lets go of an actor that the game is about to unload.
pub(super) fn unload(parts: &mut Parts, world: &mut World, id: AnyId) {
    take_back(parts, world, id);
    parts.references.forget(id, 0..=usize::MAX);
    parts.levels.note_unloaded(id);
    if parts.has_server(world) {
        report_unloaded(parts, id);
    } else {
        parts.receiver.forget_placed(id);
    }
}

/// Forgets what the server has done to an actor.
fn take_back(parts: &mut Parts, world: &mut World, id: AnyId) {
    if let Some(key) = parts.receiver.take_back(world, id) {
        parts.writes.close(key);
    }
    world.moves_mut().saved_mut().forget(id);
    parts.levels.rested.remove(&id);
}

fn report_unloaded(parts: &mut Parts, id: AnyId) {
    parts.receiver.await_answer(id);
    parts.reports.push(Report::Unloaded(id));
}

/// For state of an actor that the client lacks. The server forgets who has unloaded an actor when it does
/// so itself, and so may have to be told again.
pub(super) fn note_missing(parts: &mut Parts, world: &World, id: AnyId) {
    if parts.levels.is_unloaded(world, id) && parts.has_server(world) {
        report_unloaded(parts, id);
    }
}

/// A replay's game need not unload what the recorded client did. But what follows builds on the values
/// with which the actor was placed, so it gets those back.
pub(super) fn restore(parts: &mut Parts, world: &mut World, id: AnyId) -> Result<(), Malformed> {
    let Some(slot) = world.find(id).filter(|slot| world.entry(*slot).is_replicated) else {
        return Ok(());
    };
    take_back(parts, world, id);
    let Some(row) = parts.receiver.placed(Identity { id, kind: world.entry(slot).kind }) else {
        return Ok(());
    };
    copies::put_to_rest(world, slot);
    let (codec, ref mut actor) = copies::codec_and_copy(world, slot);
    let changed = codec.changed(actor, row);
    let old_values = codec.replace(row, actor, changed)?;
    parts.references.update(codec, id, row, changed & codec.descriptor().notified);
    world.notify(id, old_values);
    Ok(())
}

/// Comes after [`adopt_placed`], so that the server has the placements first.
pub(super) fn finish_loading(parts: &mut Parts, world: &World) {
    if !std::mem::replace(&mut parts.levels.has_finished_loading, true) && parts.has_server(world) {
        parts.reports.push(Report::Loaded { epoch: world.level().epoch() });
    }
}

impl Levels {
    fn note_unloaded(&mut self, id: AnyId) {
        self.unnotified.retain(|other| *other != id);
        self.has_overflowed |= self.unloaded.len() == MAX_UNLOADED;
        if self.has_overflowed {
            self.unloaded.clear();
        } else {
            self.unloaded.insert(id.level_key());
        }
    }

    /// Whether the game has unloaded a level actor, and has not placed it since.
    pub(super) fn is_unloaded(&self, world: &World, id: AnyId) -> bool {
        (self.has_overflowed || self.unloaded.contains(&id.level_key()))
            && id.level_epoch() == world.level().epoch()
            && world.find(id).is_none()
    }

    pub(super) fn has_unnotified(&self) -> bool {
        !self.unnotified.is_empty()
    }

    pub(super) fn take_unnotified(&mut self) -> Vec<AnyId> {
        std::mem::take(&mut self.unnotified)
    }

    /// `altered` are the fields that are no longer as they were placed.
    pub(super) fn note_rested(&mut self, id: AnyId, altered: FieldMask) {
        *self.rested.entry(id).or_default() |= altered;
    }

    pub(super) fn rested(&self) -> impl Iterator<Item = AnyId> {
        self.rested.keys().copied()
    }

    /// The fields in which earlier stays have left an actor other than it was placed.
    pub(super) fn altered(&self, id: AnyId) -> FieldMask {
        self.rested.get(&id).copied().unwrap_or(0)
    }

    pub(super) fn note_change(&mut self) {
        *self = Self { unnotified: self.take_unnotified(), has_changed: true, ..Self::default() };
    }

    pub(super) fn take_change(&mut self) -> bool {
        std::mem::take(&mut self.has_changed)
    }
}
