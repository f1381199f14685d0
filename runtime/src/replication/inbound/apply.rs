//! Writes decoded state into actors, then runs `begin_play` and the notifies.

use std::sync::Arc;

use super::history::Version;
use super::replica::Applied;
use super::written::Written;
use super::{Key, Mirror, Observation};
use crate::replication::message::Ending;
use crate::replication::update::{Frame, Identity, Timing, View};
use crate::schema::Links;
use crate::schema::{AnyId, FieldMask, Origin, Point, Role, bit};
use crate::state::Boxed;
use crate::state::Row;
use crate::transport::{Cause, Disconnect};
use crate::wire::Malformed;
use crate::world::{Event, Ruling, World};

/// The game code that new state calls for.
#[derive(Default)]
struct Reactions {
    /// Predicted actors, and whether what is predicted of each has changed on the server.
    rulings: Vec<(Key, bool)>,
    /// Actors with a new base whose offset this client writes, and where they were. The server's offset
    /// comes later, as a correction.
    rebased: Vec<(AnyId, Point)>,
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
        for (id, place) in std::mem::take(&mut reactions.rebased) {
            world.keep_at(id, place);
            self.rewritten.push(id);
        }
        self.reconcile(world, &mut reactions)?;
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

        if replica.applied.is_some() || replica.is_superseded {
            return Ok(if replica.slot(world).is_some() {
                Standing::Present { is_new: false }
            } else {
                Standing::Absent
            });
        }
        let (Some(Identity { kind, id }), Some(newest)) = (replica.identity, &replica.newest)
        else {
            return Ok(Standing::Absent);
        };
        if let Some(holder) = self.holders.get(&id) {
            let is_superseded = self.replicas[*holder].newest_tick() > newest.tick;
            self.replicas[key].is_superseded = is_superseded;
            return Ok(if is_superseded { Standing::Absent } else { Standing::Waiting });
        }
        let registered = Arc::clone(&world.schema.kinds()[kind]);
        let (codec, is_placed) = (&registered.codec, id.origin() == Origin::Level);
        let mut snapshot = codec.default_row().clone();
        let mut provisional = world.provisional.remove(&id);
        // The server's run of the move spawned something else.
        if provisional.take_if(|provisional| provisional.kind != kind).is_some() {
            world.find(id).into_iter().for_each(|slot| world.doom(slot));
        }
        let slot = match (world.find(id), is_placed) {
            (None, false) if provisional.is_some() => {
                self.replicas[key].is_superseded = true;
                return Ok(Standing::Absent);
            }
            (None, false) => world.insert(id, kind, codec.default_actor()),
            (Some(slot), false) if let Some(provisional) = &provisional => {
                let actor = world.entries[slot].at_rest();
                codec.capture(actor, &mut snapshot, codec.descriptor().all);
                // A temporary actor is the client's to simulate, and it has had a head start.
                if replica.ending == Some(Ending::Released) {
                    codec.copy(
                        &newest.snapshot,
                        &mut snapshot,
                        codec.changed(actor, &provisional.as_spawned),
                    );
                }
                world.link_instigator(slot, None);
                world.set_expiry(slot, None);
                slot
            }
            (Some(_), false) => return Err(Malformed("an actor was spawned twice").into()),
            (None, true) if world.is_level_actor_gone(id) => {
                self.replicas[key].is_superseded = true;
                return Ok(Standing::Absent);
            }
            (None, true) if world.is_observer => world.insert(id, kind, codec.default_actor()),
            (None, true) => return Ok(Standing::Waiting),
            (Some(slot), true) if world.entries[slot].kind != kind => {
                let (theirs, ours) = (registered.name, world.kind(slot).name);
                let message = format!(
                    "level actor {id} is a `{theirs}` on the server and a `{ours}` on the client"
                );
                return Err(Disconnect::new(Cause::Incompatible, message));
            }
            (Some(slot), true) => {
                codec.capture(world.entries[slot].at_rest(), &mut snapshot, codec.descriptor().all);
                slot
            }
        };
        if codec.descriptor().interpolated != 0 {
            // What was observed while the actor could not be in the world is lost. A level actor's
            // view starts from how it was loaded.
            let copy = |snapshot: &Row| Version { snapshot: snapshot.clone(), ..**newest };
            let frame = Frame {
                view: View { fields: codec.descriptor().all, annexed: 0, ..newest.frame.view },
                links: Links { base: None, ..newest.frame.links },
            };
            let loaded = is_placed.then(|| Version {
                frame,
                tick: 0,
                timing: Timing::RESTING,
                ..copy(&snapshot)
            });
            let versions = loaded.into_iter().chain([copy(&newest.snapshot)]);
            self.observed.extend(versions.map(|version| Observation { id, kind, version }));
        }
        let replica = &mut self.replicas[key];
        world.entries[slot].is_replicated = replica.ending != Some(Ending::Released);
        let frame = Frame { view: View::blank(world.resting_role(slot)), links: Links::default() };
        replica.applied = Some(Applied {
            snapshot,
            tick: 0,
            slot,
            timing: Timing::RESTING,
            is_direct: false,
            last_move: 0,
            frame,
        });
        self.holders.insert(id, key);
        Ok(Standing::Present { is_new: !is_placed && provisional.is_none() })
    }

    fn write_state(
        &mut self,
        world: &mut World,
        key: Key,
        is_new: bool,
        reactions: &mut Reactions,
    ) -> Result<(), Malformed> {
        let replica = &mut self.replicas[key];
        let (Some(applied), newest) = (&mut replica.applied, replica.newest.take()) else {
            return Ok(());
        };
        let (is_first, old_frame) = (applied.tick == 0, applied.frame);
        if let Some(newest) = &newest {
            (applied.frame, applied.last_move) = (newest.frame, newest.last_move);
            (applied.tick, applied.timing) = (newest.tick, newest.timing);
        }
        let (slot, old, Frame { view: new, links }) = (applied.slot, old_frame.view, applied.frame);
        let frame_to_come =
            replica.handle.and_then(|handle| self.threads.get(handle).history.frame());
        applied.is_direct =
            !new.is_owned && new.annexed == 0 && frame_to_come == Some(&applied.frame);
        let (has_moves, steered) =
            (world.kind(slot).has_moves && !world.is_playback, world.kind(slot).steered());
        // In a replay the owner's input is gone, so its actors are shown as others saw them.
        let role = if world.is_playback && new.role == Role::AutonomousProxy {
            Role::SimulatedProxy
        } else {
            new.role
        };
        let (codec, entry) = world.codec_and_entry(slot);
        let layout = codec.descriptor();

        // While the client owns the actor, the server's word on these comes as corrections.
        let own = if old.is_owned && new.is_owned { layout.from_owner } else { 0 };

        let kept = if is_first { !layout.reset } else { 0 };
        let annex = replica
            .annex
            .as_ref()
            .map(|annex| (&annex.snapshot, annex.fields & (new.fields | kept) & new.annexed));
        let leftovers = std::mem::take(&mut replica.leftovers);
        let leftovers = leftovers.iter().map(|(snapshot, fields)| (snapshot, fields & kept));
        let reset = old.fields & !new.fields & layout.reset;
        let sources = [
            newest.as_ref().map(|newest| (&newest.snapshot, new.carried())),
            annex,
            Some((codec.default_row(), reset)),
        ];
        let mut changed = 0;
        for (snapshot, fields) in
            leftovers.chain(sources.into_iter().flatten()).filter(|(_, fields)| fields & !own != 0)
        {
            let differing = codec.diff(snapshot, &applied.snapshot, fields & !own);
            codec.copy(snapshot, &mut applied.snapshot, differing);
            changed |= differing;
        }
        // An owner's writes may never have been accepted, so they go when it gains or loses the actor.
        if old.is_owned != new.is_owned && !is_new {
            // An owner is not sent its own fields, so it waits for those unless a level actor's
            // absence from the update says that they are as they were loaded.
            let is_placed = entry.id.origin() == Origin::Level && !new.is_owned;
            let awaited = if is_placed { new.fields & new.annexed } else { layout.from_owner };
            let known = new.carried() | !layout.conditional & !awaited;
            changed |= codec.changed(entry.at_rest(), &applied.snapshot) & steered & known;
        }
        let is_predicted = has_moves && old.is_owned && new.is_owned;
        let predicted = if is_predicted { layout.predicted } else { 0 };
        reactions.rulings.extend(is_predicted.then_some((
            key,
            (changed | new.fields & !old.fields) & predicted != 0
                || old_frame.links.base != links.base,
        )));
        // A default need not lie on its quantiser's grid, and the server's value does.
        let written = if is_new { new.fields | changed } else { changed & !predicted };
        let mut old_values = codec.apply(&applied.snapshot, entry.at_rest_mut(), written)?;
        old_values.retain(|(field, _)| changed & bit(*field) != 0);

        if old.is_owned != new.is_owned {
            replica.written = (new.is_owned && layout.from_owner != 0).then(|| {
                let snapshot = codec.row_of(entry.at_rest(), layout.from_owner);
                Box::new(Written::new(snapshot))
            });
            reactions.owner_changed.extend((!is_new).then_some(entry.id));
        }
        let id = entry.id;
        let is_rebased =
            own & layout.location != 0 && !is_predicted && entry.links.base != links.base;
        (entry.role, entry.links) = (role, Links { base: entry.links.base, ..links });
        entry.state_tick = applied.tick;
        self.rewritten.extend((written & layout.interpolated != 0).then_some(id));
        if changed & layout.notified != 0 {
            self.references.update(codec, id, &applied.snapshot, changed & layout.notified);
            reactions.notifies.push((id, old_values));
        }
        world.entries[slot].client = world.client.filter(|_| new.is_owned);
        if is_rebased {
            reactions.rebased.extend(world.live_location(slot).map(|place| (id, place)));
        }
        if !is_predicted {
            world.link_base(slot, links.base);
        }
        if old.is_owned != new.is_owned {
            world.moves.ledger.forget(id);
            world.withdraw_writes(id);
        }
        if old.is_owned != new.is_owned || is_first {
            world.revise_view(slot);
        }

        world.mark(slot);
        reactions.spawned.extend(is_new.then_some(id));
        Ok(())
    }

    /// Comes after all state, because moves may read other actors.
    fn reconcile(&mut self, world: &mut World, reactions: &mut Reactions) -> Result<(), Malformed> {
        for (key, has_changed) in std::mem::take(&mut reactions.rulings) {
            let replica = &self.replicas[key];
            let (Some(slot), Some(applied)) = (replica.slot(world), &replica.applied) else {
                continue;
            };
            let (id, layout) = (world.entries[slot].id, world.codec(slot).descriptor());
            // Nothing can be said of a field that its condition hides.
            let ruling = Ruling {
                snapshot: &applied.snapshot,
                fields: layout.predicted
                    & (applied.frame.view.fields | !layout.conditional | layout.reset),
                base: applied.frame.links.base,
                serial: applied.last_move,
                has_changed,
            };
            let Some(corrected) = world.reconcile(slot, &ruling)? else { continue };
            self.rewritten.push(id);
            match reactions.notifies.iter_mut().find(|(other, _)| *other == id) {
                Some((_, old_values)) => {
                    old_values.extend(corrected);
                    old_values.sort_by_key(|(field, _)| *field);
                }
                None => reactions.notifies.push((id, corrected)),
            }
        }
        Ok(())
    }

    /// A field that names an actor is notified when that actor arrives, with its value unchanged.
    fn add_resolved_references(
        &mut self,
        world: &World,
        reactions: &mut Reactions,
    ) -> Result<(), Malformed> {
        let mut resolved = std::collections::BTreeMap::<AnyId, FieldMask>::new();
        let placed = std::mem::take(&mut self.newly_placed);
        for (holder, field) in
            reactions.spawned.iter().chain(&placed).flat_map(|target| self.references.to(*target))
        {
            *resolved.entry(holder).or_default() |= bit(field);
        }
        if resolved.is_empty() {
            return Ok(());
        }
        let restore = |id: AnyId, fields: FieldMask| {
            let Some(slot) = world.find(id) else { return Ok(Vec::new()) };
            let codec = world.codec(slot);
            codec.restore(&codec.row_of(world.entries[slot].at_rest(), fields), fields)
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
