//! Turns changed actors into versions, and tells their watchers.

use foldhash::HashMap;

use super::conditions::Outcomes;
use super::{Publisher, Record, Shared, VersionId};
use crate::replication::update::Handle;
use crate::schema::{FieldMask, bit};
use crate::world::{Seat, Slot, World};

/// What capturing an actor found.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub(super) fields: FieldMask,
    links: bool,
    /// The owner is to hear that more of its moves have run.
    moves: bool,
    /// `from = owner` fields in which the server now disagrees with the owner.
    pub(super) overruled: FieldMask,
}

/// Why an actor is being captured, which decides whose records join the queue.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// Its changes are due.
    Due,
    /// Its changes are due, ahead of those of other actors.
    Flush,
    /// Its rules have changed. Clients hear of any changed fields when those are due.
    Review,
    /// One client needs it. The others are held back, or their bytes would show that it did.
    Demand(Seat),
}

/// Whether an actor's update rate lets it be sent now. The turns are fixed in advance, so that a
/// hidden change cannot use one up.
pub(super) fn has_turn(world: &World, slot: Slot, previous_tick: u64) -> bool {
    let entry = &world.entries[slot];
    entry.settings.update_rate.is_none_or(|rate| {
        let per_tick = f64::from(rate) / f64::from(world.tick_rate);
        let turn = |tick: u64| ((tick + (entry.id.0 >> 2) % 1024) as f64 * per_tick) as u64;
        turn(world.tick) != turn(previous_tick)
    })
}

impl Publisher {
    /// Notes which actors were touched, and returns those whose changes go out now.
    pub(super) fn take_due(&mut self, world: &mut World) -> Vec<Slot> {
        let mut due = Vec::new();
        for slot in world.take_marked() {
            let (entry, source) = (&world.entries[slot], &mut self.shared.sources[slot]);
            source.is_stale = true;
            if entry.is_flushed || (!entry.settings.dormant && entry.settings.update_rate.is_none())
            {
                due.push(slot);
            } else if entry.settings.dormant {
                continue;
            } else if !std::mem::replace(&mut source.is_waiting, true) {
                self.waiting.push(slot);
            }
            self.relocate(world, slot, false);
        }
        self.waiting.retain(|slot| {
            let (entry, source) = (&world.entries[*slot], &mut self.shared.sources[*slot]);
            let is_pending = source.is_waiting && !entry.is_gone() && !entry.settings.dormant;
            let is_turn = has_turn(world, *slot, self.previous_tick);
            due.extend((is_pending && is_turn).then_some(*slot));
            source.is_waiting = is_pending && !is_turn;
            source.is_waiting
        });
        due
    }

    pub(super) fn capture_all(&mut self, world: &mut World, due: &[Slot], reviewed: &[Slot]) {
        for slot in reviewed {
            self.reassess_watchers(world, *slot);
            self.capture(world, *slot, Occasion::Review);
        }
        for slot in due {
            let is_flushed = std::mem::take(&mut world.entries[*slot].is_flushed);
            self.capture(world, *slot, if is_flushed { Occasion::Flush } else { Occasion::Due });
        }
        let mut outcomes = HashMap::<Slot, Outcomes>::default();
        for seat in 0..self.subscribers.0.len() {
            let Some(subscriber) = &mut self.subscribers.0[seat] else { continue };
            let seat = subscriber.seat;
            for handle in std::mem::take(&mut subscriber.unassessed).iter() {
                let subscriber = &mut self.subscribers[seat];
                let Record { slot, has_conditions, .. } = subscriber.records[handle as usize];
                let outcomes = if has_conditions {
                    outcomes.entry(slot).or_default()
                } else {
                    &mut Outcomes::default()
                };
                if subscriber.reassess(world, &mut self.shared, handle, outcomes) {
                    self.capture_for(world, seat, handle);
                }
            }
        }
    }

    fn reassess_watchers(&mut self, world: &World, slot: Slot) {
        let mut outcomes = Outcomes::default();
        for watcher in &world.entries[slot].watchers {
            self.subscribers[watcher.seat].reassess(
                world,
                &mut self.shared,
                watcher.handle,
                &mut outcomes,
            );
        }
    }

    /// Brings one client up to date with an actor whose changes may not be due.
    pub(super) fn capture_for(&mut self, world: &mut World, seat: Seat, handle: Handle) {
        let record = &self.subscribers[seat].records[handle as usize];
        let source = &self.shared.sources[record.slot];
        if source.is_stale || source.version.is_none() || record.held_back.is_some() {
            self.capture(world, record.slot, Occasion::Demand(seat));
        }
    }

    fn capture(&mut self, world: &mut World, slot: Slot, occasion: Occasion) {
        if world.entries[slot].watchers.is_empty() {
            self.shared.sources[slot].is_stale = true;
            return;
        }
        let previous =
            self.shared.sources[slot].version.map(|version| self.shared.versions.hold(version));
        let news = self.shared.advance_version(world, slot);
        let smoothed = world.codec(slot).layout().smoothed();
        let is_partial = self.shared.sources[slot].loaded.is_some();
        let is_due = matches!(occasion, Occasion::Due | Occasion::Flush);
        let mut outcomes = Outcomes::default();
        for watcher in &world.entries[slot].watchers {
            let (subscriber, handle) = (&mut self.subscribers[watcher.seat], watcher.handle);
            let record = &mut subscriber.records[handle as usize];
            let is_overruled =
                news.overruled != 0 && world.entries[slot].client == Some(subscriber.client);
            if matches!(occasion, Occasion::Demand(seat) if seat != watcher.seat && !is_overruled)
                && previous.is_some()
            {
                if record.held_back.is_none() && (news.fields != 0 || news.moves) {
                    record.held_back = previous.map(|version| self.shared.versions.hold(version));
                }
                continue;
            }
            let changes = match record.held_back.take() {
                Some(held) => self.shared.catch_up(world, slot, held, news),
                None => news,
            };
            if is_partial || record.has_conditions {
                subscriber.note_conditional_changes(
                    world,
                    &mut self.shared,
                    handle,
                    changes,
                    &mut outcomes,
                );
            }
            let record = &mut subscriber.records[handle as usize];
            let view = &self.shared.views[record.view];
            let changed = changes.fields & view.carried();
            let is_reckoned = changed != 0
                && occasion != Occasion::Flush
                && record.can_reckon(world, &self.shared, changed);
            record.is_reckoned |= is_reckoned;
            record.has_news |=
                changes.links || (changes.moves && view.is_owned) || (changed != 0 && !is_reckoned);
            if changes.fields & view.fields & view.annexed != 0 {
                record.extras().annex_has_news = true;
            }
            if is_due || changes.links || (changes.moves && view.is_owned) || record.last_sent == 0
            {
                record.is_flushed |= occasion == Occasion::Flush && record.has_news;
                subscriber.enqueue_news(handle);
            }
            if changed & smoothed != 0 || (changes.links && smoothed != 0) {
                subscriber.note_motion(world, handle);
            }
        }
        previous.into_iter().for_each(|version| self.shared.versions.release(version));
    }
}

impl Shared {
    /// Lets go of the version at which a client was held back, and says what has changed since.
    fn catch_up(&mut self, world: &World, slot: Slot, held: VersionId, news: Changes) -> Changes {
        let (codec, newest) = (world.codec(slot), self.sources[slot].version.unwrap_or(held));
        let moves = self.versions[held].last_move != self.versions[newest].last_move;
        let fields = codec.diff(
            &*self.versions[held].snapshot,
            &*self.versions[newest].snapshot,
            codec.layout().all,
        );
        self.versions.release(held);
        Changes { fields, moves, ..news }
    }

    fn advance_version(&mut self, world: &mut World, slot: Slot) -> Changes {
        let (entry, codec, source) =
            (&world.entries[slot], world.codec(slot), &mut self.sources[slot]);
        let (actor, old) = (entry.at_rest(), source.version.map(|version| &self.versions[version]));
        let mut changes = Changes {
            links: entry.links != old.map(|old| old.links).unwrap_or_default(),
            moves: world.kind(slot).has_moves
                && old.is_some_and(|old| old.last_move != entry.last_move),
            ..Changes::default()
        };
        if std::mem::take(&mut source.is_stale) || old.is_none() {
            changes.fields =
                codec.changed(actor, old.map_or(codec.default_snapshot(), |old| &*old.snapshot));
            source.refused &= changes.fields;
        }
        let mut refused = Vec::new();
        if changes.fields != 0 || changes.links || changes.moves || old.is_none() {
            let (id, version) = self.versions.branch(entry.kind, codec, source.version);
            (version.links, version.last_move) = (entry.links, entry.last_move);
            refused = codec.capture(actor, &mut *version.snapshot, changes.fields);
            let unsendable = refused.iter().fold(0, |fields, (field, _)| fields | bit(*field));
            refused.retain(|(field, _)| source.refused & bit(*field) == 0);
            source.refused = source.refused & !changes.fields | unsendable;
            changes.fields &= !unsendable;
            if let Some((loaded, differed)) = source.loaded.as_deref_mut() {
                *differed |=
                    codec.diff(&*version.snapshot, &**loaded, codec.layout().all & !unsendable);
            }
            source.version.replace(id).into_iter().for_each(|old| self.versions.release(old));
        }
        if let Some(version) = source.version.filter(|_| codec.layout().from_owner != 0) {
            let snapshot = &*self.versions[version].snapshot;
            let believed = source.owners_values.get_or_insert_with(|| codec.duplicate(snapshot));
            changes.overruled = codec.diff(snapshot, &**believed, codec.layout().from_owner);
            codec.copy(snapshot, &mut **believed, changes.overruled);
        }
        if !refused.is_empty() {
            world.report_unsendable(slot, refused);
        }
        changes
    }
}
