//! Writes decoded state into actors, then runs `begin_play` and the notifies.

use std::sync::Arc;

use super::replica::{Applied, Written};
use super::{Key, Mirror};
use crate::replication::message::Ending;
use crate::replication::update::{Identity, View};
use crate::schema::{AnyId, Boxed, FieldMask, Origin, bit};
use crate::transport::{Cause, Disconnect};
use crate::wire::Malformed;
use crate::world::{Event, Slot, World};

/// The game code that new state calls for.
#[derive(Default)]
struct Reactions {
    spawned: Vec<AnyId>,
    notifies: Vec<(AnyId, Vec<Boxed>)>,
    owner_changed: Vec<AnyId>,
}

/// Whether a replica can be in the world.
enum Standing {
    Present {
        is_new: bool,
    },
    /// Its id is still taken, or the game has not placed it yet.
    Waiting,
    Absent,
}

impl Mirror {
    pub(super) fn apply_states(&mut self, world: &mut World) -> Result<(), Disconnect> {
        let mut reactions = Reactions::default();
        let mut fresh = std::mem::take(&mut self.fresh);
        for key in fresh.drain(..) {
            match self.materialise(world, key)? {
                Standing::Waiting => self.fresh.push(key),
                Standing::Absent => self.replicas[key].is_fresh = false,
                Standing::Present { is_new } => {
                    self.replicas[key].is_fresh = false;
                    self.write_state(world, key, is_new, &mut reactions)?;
                }
            }
        }
        fresh.append(&mut self.fresh);
        self.fresh = fresh;
        self.add_resolved_references(world, &mut reactions)?;

        for id in reactions.spawned {
            world.find(id).into_iter().for_each(|slot| world.begin_play(slot));
        }
        for (id, old_values) in reactions.notifies {
            world.notify(id, old_values);
        }
        for id in reactions.owner_changed {
            world.find(id).into_iter().for_each(|slot| world.run_hooks(slot, Event::OwnerChanged));
        }
        world.batch(|_| ());
        Ok(())
    }

    fn materialise(&mut self, world: &mut World, key: Key) -> Result<Standing, Disconnect> {
        let replica = &self.replicas[key];
        let (Some(Identity { kind, id }), Some(newest)) = (replica.identity, &replica.newest)
        else {
            return Ok(Standing::Absent);
        };
        if replica.applied.is_some() || replica.is_superseded {
            return Ok(if replica.slot(world).is_some() {
                Standing::Present { is_new: false }
            } else {
                Standing::Absent
            });
        }
        if let Some(holder) = self.holders.get(&id) {
            let is_superseded =
                self.replicas[*holder].newest.as_ref().is_some_and(|held| held.tick > newest.tick);
            self.replicas[key].is_superseded = is_superseded;
            return Ok(if is_superseded { Standing::Absent } else { Standing::Waiting });
        }
        let registered = Arc::clone(&world.schema.kinds()[kind]);
        let (codec, is_placed) = (&*registered.codec, id.origin() == Origin::Level);
        let mut snapshot = codec.duplicate(codec.default_snapshot());
        let slot = match (world.find(id), is_placed) {
            (None, false) => world.insert(id, kind, codec.default_actor()),
            (Some(_), false) => return Err(Malformed("an actor was spawned twice").into()),
            (None, true) if world.is_level_actor_gone(id) => {
                self.replicas[key].is_superseded = true;
                return Ok(Standing::Absent);
            }
            (None, true) => return Ok(Standing::Waiting),
            (Some(slot), true) if world.entries[slot].kind != kind => {
                let (theirs, ours) = (registered.name, world.kind(slot).name);
                let message = format!(
                    "level actor {id} is a `{theirs}` on the server and a `{ours}` on the client"
                );
                return Err(Disconnect::new(Cause::Incompatible, message));
            }
            (Some(slot), true) => {
                codec.capture(world.entries[slot].at_rest(), &mut *snapshot, codec.layout().all);
                slot
            }
        };
        let replica = &mut self.replicas[key];
        world.entries[slot].is_replicated = replica.ending != Some(Ending::Released);
        replica.applied =
            Some(Applied { slot, snapshot, view: View::blank(world.resting_role(slot)), tick: 0 });
        self.holders.insert(id, key);
        Ok(Standing::Present { is_new: !is_placed })
    }

    fn write_state(
        &mut self,
        world: &mut World,
        key: Key,
        is_new: bool,
        reactions: &mut Reactions,
    ) -> Result<(), Malformed> {
        let replica = &mut self.replicas[key];
        let (Some(applied), Some(newest)) = (&mut replica.applied, &replica.newest) else {
            return Ok(());
        };
        let (slot, old, new) = (applied.slot, applied.view, newest.view);
        let (codec, entry) = world.codec_and_entry(slot);
        let layout = codec.layout();

        // While the client owns the actor, the server's word on these comes as corrections.
        let own = if old.is_owned && new.is_owned { layout.from_owner } else { 0 };
        let kept = if applied.tick == 0 { !layout.reset } else { 0 };
        let annex = replica
            .annex
            .as_ref()
            .map(|annex| (&*annex.snapshot, annex.fields & (new.fields | kept) & new.annexed));
        let leftovers = std::mem::take(&mut replica.leftovers);
        let leftovers = leftovers.iter().map(|(snapshot, fields)| (&**snapshot, fields & kept));
        let reset = old.fields & !new.fields & layout.reset;
        let sources = [
            Some((&*newest.snapshot, new.carried())),
            annex,
            Some((codec.default_snapshot(), reset)),
        ];
        let mut changed = 0;
        for (snapshot, fields) in
            leftovers.chain(sources.into_iter().flatten()).filter(|(_, fields)| fields & !own != 0)
        {
            let differing = codec.diff(snapshot, &*applied.snapshot, fields & !own);
            codec.copy(snapshot, &mut *applied.snapshot, differing);
            changed |= differing;
        }
        // An owner's writes may never have been accepted, so they go when it gains or loses the actor.
        if old.is_owned != new.is_owned && !is_new {
            changed |= codec.changed(entry.at_rest(), &*applied.snapshot)
                & layout.from_owner
                & new.carried();
        }
        // A default need not lie on its quantiser's grid, and the server's value does.
        let written = if is_new { new.fields | changed } else { changed };
        let mut old_values = codec.apply(&*applied.snapshot, entry.at_rest_mut(), written)?;
        old_values.retain(|(field, _)| changed & bit(*field) != 0);

        if old.is_owned != new.is_owned {
            replica.written = (new.is_owned && layout.from_owner != 0).then(|| {
                let mut snapshot = codec.duplicate(codec.default_snapshot());
                codec.capture(entry.at_rest(), &mut *snapshot, layout.from_owner);
                Written { snapshot, fields: 0, is_unconfirmed: false }
            });
            reactions.owner_changed.extend((!is_new).then_some(entry.id));
        }
        let id = entry.id;
        (entry.role, entry.links) = (new.role, newest.links);
        (applied.view, applied.tick) = (new, newest.tick);
        if changed & layout.notified != 0 {
            self.references.update(codec, id, &*applied.snapshot, changed & layout.notified);
            reactions.notifies.push((id, old_values));
        }
        world.entries[slot].client = world.client.filter(|_| new.is_owned);
        world.refresh_offset(slot);
        world.mark(slot);
        reactions.spawned.extend(is_new.then_some(id));
        Ok(())
    }

    /// A field that names an actor is notified when that actor arrives, with its value unchanged.
    fn add_resolved_references(
        &mut self,
        world: &World,
        reactions: &mut Reactions,
    ) -> Result<(), Malformed> {
        let mut resolved = std::collections::BTreeMap::<AnyId, FieldMask>::new();
        for (holder, field) in
            reactions.spawned.iter().flat_map(|target| self.references.to(*target))
        {
            *resolved.entry(holder).or_default() |= bit(field);
        }
        if resolved.is_empty() {
            return Ok(());
        }
        let restore = |id: AnyId, fields: FieldMask| {
            let replica = self.holders.get(&id).map(|key| &self.replicas[*key]);
            let held: Option<(Slot, &Applied)> =
                replica.and_then(|replica| replica.slot(world).zip(replica.applied.as_ref()));
            held.map_or(Ok(Vec::new()), |(slot, applied)| {
                world.codec(slot).restore(&*applied.snapshot, fields)
            })
        };
        for (id, old_values) in &mut reactions.notifies {
            let Some(fields) = resolved.remove(id) else { continue };
            old_values.extend(restore(
                *id,
                old_values.iter().fold(fields, |rest, (field, _)| rest & !bit(*field)),
            )?);
            old_values.sort_by_key(|(field, _)| *field);
        }
        for (id, fields) in resolved {
            reactions.notifies.push((id, restore(id, fields)?));
        }
        Ok(())
    }
}
