//! Turns changed actors into versions, and tells their watchers.

use foldhash::HashMap;

use super::conditions::Outcomes;
use super::writes::OwnerValues;
use super::{Publisher, Shared, VersionId};
use crate::replication::update::Handle;
use crate::schema::Links;
use crate::schema::{FieldMask, bit};
use crate::world::{Seat, Slot, Watcher, World};

/// The watchers for which an update is encoded when it is captured.
const ENCODED_AHEAD: usize = 1;

/// What capturing an actor found.
#[derive(Clone, Copy, Default)]
pub(super) struct Changes {
    pub(super) fields: FieldMask,
    links: bool,
    /// The actor had no version.
    is_first: bool,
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
        // More than one turn a tick adds nothing, and would saturate the count of turns.
        let per_tick = (f64::from(rate) / f64::from(world.tick_rate)).min(1.0);
        let turn = |tick: u64| ((tick + (entry.id.0 >> 2) % 1024) as f64 * per_tick) as u64;
        turn(world.tick) != turn(previous_tick)
    })
}

impl Publisher {
    /// Notes which actors were touched, and which of them have their changes go out now.
    pub(super) fn find_due(&mut self, world: &mut World) {
        let due = &mut self.due;
        world.drain_marked(|world, slot| {
            let (entry, source) = (&world.entries[slot], &mut self.shared.sources[slot]);
            source.is_stale = true;
            source.is_unexamined =
                entry.is_throttled && entry.settings.dormant && !entry.is_flushed;
            if !entry.is_throttled {
                due.push(slot);
            } else if entry.is_flushed {
                due.push(slot);
                self.dormancy.note_flush(entry.id);
            } else if entry.settings.dormant {
                return self.dormancy.note_borrow(world, slot);
            } else if !std::mem::replace(&mut source.is_waiting, true) {
                self.waiting.push(slot);
            }
            world.refresh_offset(slot);
            if let Some(location) = world.entries[slot].offset {
                self.grid.shift(slot, location);
            }
        });
        self.waiting.retain(|slot| {
            let (entry, source) = (&world.entries[*slot], &mut self.shared.sources[*slot]);
            let is_pending = source.is_waiting && !entry.is_gone() && !entry.settings.dormant;
            let is_turn = has_turn(world, *slot, self.previous_tick);
            due.extend((is_pending && is_turn).then_some(*slot));
            source.is_waiting = is_pending && !is_turn;
            source.is_waiting
        });
    }

    pub(super) fn capture_all(&mut self, world: &mut World, reviewed: &[Slot]) {
        for slot in reviewed {
            self.reassess_watchers(world, *slot);
            self.capture(world, *slot, Occasion::Review);
        }
        let mut due = std::mem::take(&mut self.due);
        for slot in due.drain(..) {
            let is_flushed = std::mem::take(&mut world.entries[slot].is_flushed);
            self.capture(world, slot, if is_flushed { Occasion::Flush } else { Occasion::Due });
        }
        self.due = due;
        let mut outcomes = HashMap::<Slot, Outcomes>::default();
        for seat in 0..self.subscribers.0.len() {
            let Some(subscriber) = &mut self.subscribers.0[seat] else { continue };
            if subscriber.unassessed.is_empty() {
                continue;
            }
            let seat = subscriber.seat;
            for handle in std::mem::take(&mut subscriber.unassessed).iter() {
                let subscriber = &mut self.subscribers[seat];
                let slot = subscriber.records[handle].slot;
                let outcomes = if subscriber.records.conditional.contains(handle) {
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
        for watcher in world.entries[slot].watchers.iter() {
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
        let records = &self.subscribers[seat].records;
        let (slot, is_held_back) = (records[handle].slot, records.held_back(handle).is_some());
        if self.shared.sources[slot].is_stale
            || self.shared.sources[slot].version.is_none()
            || is_held_back
        {
            self.capture(world, slot, Occasion::Demand(seat));
        }
    }

    #[inline]
    fn capture(&mut self, world: &mut World, slot: Slot, occasion: Occasion) {
        if world.entries[slot].watchers.is_empty() {
            self.shared.sources[slot].is_stale = true;
            return;
        }
        let owner = world.entries[slot].client;
        let holds_owner_back = matches!(occasion, Occasion::Demand(seat)
            if owner.is_some_and(|owner| owner != self.subscribers[seat].client));
        let (news, previous) = self.shared.advance_version(world, slot, holds_owner_back);
        let (kind, source) = (world.kind(slot), &self.shared.sources[slot]);
        let is_uniform = kind.is_uniform && source.rare.is_none() && !source.has_odd_watchers;
        if !is_uniform || occasion != Occasion::Due || news.links {
            self.tell_each(world, slot, occasion, news, previous);
        } else if news.fields != 0 {
            let has_moved = news.fields & kind.smoothed != 0;
            for Watcher { seat, handle } in world.entries[slot].watchers.iter() {
                let records = &mut self.subscribers[seat].records;
                records.queue.insert(handle);
                if has_moved {
                    records.note_motion(world, handle);
                }
            }
            // Now the actor is in the cache, and by the time that clients choose it is not.
            for Watcher { seat, handle } in world.entries[slot].watchers.iter().take(ENCODED_AHEAD)
            {
                let subscriber = &self.subscribers[seat];
                if subscriber.has_room && subscriber.records[handle].base.is_some() {
                    self.shared.encode(world, &subscriber.records, handle);
                }
            }
        }
        previous.into_iter().for_each(|version| self.shared.versions.release(version));
    }

    /// Works out what a capture means for each watcher.
    fn tell_each(
        &mut self,
        world: &World,
        slot: Slot,
        occasion: Occasion,
        news: Changes,
        previous: Option<VersionId>,
    ) {
        let (entry, smoothed) = (&world.entries[slot], world.kind(slot).smoothed);
        let is_partial = self.shared.sources[slot].loaded().is_some();
        let is_due = matches!(occasion, Occasion::Due | Occasion::Flush);
        let (mut outcomes, mut any_is_odd) = (Outcomes::default(), false);
        for Watcher { seat, handle } in entry.watchers.iter() {
            let subscriber = &mut self.subscribers[seat];
            let records = &mut subscriber.records;
            if matches!(occasion, Occasion::Demand(other) if other != seat) && !news.is_first {
                if records.held_back(handle).is_none() && (news.fields != 0 || news.moves) {
                    records.extras_mut(handle).held_back =
                        previous.map(|version| self.shared.versions.hold(version));
                }
                any_is_odd = true;
                continue;
            }
            let changes = match records.held_back(handle) {
                Some(held) => {
                    records.extras_mut(handle).held_back = None;
                    self.shared.catch_up(world, slot, held, news)
                }
                None => news,
            };
            if is_partial || records.conditional.contains(handle) {
                subscriber.note_conditional_changes(
                    world,
                    &mut self.shared,
                    handle,
                    changes,
                    &mut outcomes,
                );
            }
            let records = &mut subscriber.records;
            let view = &self.shared.views[records[handle].view()];
            let changed = changes.fields & view.carried();
            let is_reckoned = changed != 0
                && occasion != Occasion::Flush
                && records.can_reckon(world, &self.shared, handle, changed);
            if is_reckoned {
                records.reckoned.insert(handle);
            }
            let cannot_wait = changes.links || (changes.moves && view.is_owned);
            records.add_news(handle, cannot_wait || (changed != 0 && !is_reckoned));
            if changes.fields & view.fields & view.annexed != 0 {
                records.extras_mut(handle).annex_has_news = true;
            }
            if changed & smoothed != 0 || (changes.links && smoothed != 0) {
                records.note_motion(world, handle);
            }
            if is_due || cannot_wait || records.unsent.contains(handle) {
                if occasion == Occasion::Flush && records.has_news(handle) {
                    records.flushed.insert(handle);
                }
                subscriber.enqueue_news(handle);
            } else {
                // Its news waits, and only this way is it noticed when the actor is due.
                any_is_odd = true;
            }
            any_is_odd |= view.annexed != 0;
        }
        self.shared.sources[slot].has_odd_watchers = any_is_odd;
    }
}

impl Shared {
    /// Lets go of the version at which a client was held back, and says what has changed since.
    fn catch_up(&mut self, world: &World, slot: Slot, held: VersionId, news: Changes) -> Changes {
        let (codec, newest) = (world.codec(slot), self.sources[slot].version.unwrap_or(held));
        let moves = self.versions[held].last_move != self.versions[newest].last_move;
        let fields = codec.diff(
            &self.versions[held].snapshot,
            &self.versions[newest].snapshot,
            codec.descriptor().all,
        );
        self.versions.release(held);
        Changes { fields, moves, ..news }
    }

    /// Also returns the version that a new one has replaced, with its hold.
    #[inline]
    fn advance_version(
        &mut self,
        world: &mut World,
        slot: Slot,
        holds_owner_back: bool,
    ) -> (Changes, Option<VersionId>) {
        let (entry, kind, source) =
            (&world.entries[slot], world.kind(slot), &mut self.sources[slot]);
        let codec = &kind.codec;
        let (id, new, old) = self.versions.branch(slot, entry.kind, codec, source.version);
        let mut changes = Changes {
            links: entry.links != *old.map_or(&Links::NONE, |old| old.links()),
            moves: kind.has_moves && old.is_some_and(|old| old.last_move != entry.last_move),
            is_first: old.is_none(),
            ..Changes::default()
        };
        let (before, mut refused) =
            (old.map_or_else(|| codec.default_row(), |old| &old.snapshot), Vec::new());
        let is_stale = std::mem::take(&mut source.is_stale) || changes.is_first;
        if is_stale {
            new.snapshot.assign(before.into());
            let captured = codec.capture_all(entry.at_rest(), &mut new.snapshot);
            (changes.fields, refused) = (captured.changed, captured.refused);
        } else {
            codec.copy(before, &mut new.snapshot, FieldMask::MAX);
        }
        if *new.links() != entry.links {
            new.links = Some(Box::new(entry.links));
        }
        new.last_move = entry.last_move;
        let is_needed = changes.fields != 0 || changes.links || changes.moves || changes.is_first;
        let previous = if is_needed {
            source.version.replace(id)
        } else {
            self.versions.release(id);
            None
        };
        if source.rare.is_some() || !refused.is_empty() || !kind.is_uniform {
            changes.overruled =
                self.review_version(world, slot, is_stale.then_some(refused), holds_owner_back);
        }
        (changes, previous)
    }

    /// Keeps up what few actors need, and returns the fields in which the owner is overruled.
    /// `refused` is what could not be captured, if the actor was looked at.
    fn review_version(
        &mut self,
        world: &mut World,
        slot: Slot,
        refused: Option<Vec<(usize, String)>>,
        holds_owner_back: bool,
    ) -> FieldMask {
        let (codec, source) = (world.codec(slot), &mut self.sources[slot]);
        let is_needed = source.rare.is_some()
            || codec.descriptor().from_owner != 0
            || refused.as_ref().is_some_and(|refused| !refused.is_empty());
        let Some(version) = source.version.filter(|_| is_needed) else { return 0 };
        let (rare, snapshot) =
            (source.rare.get_or_insert_default(), &self.versions[version].snapshot);
        let (mut unreported, was_stale) = (Vec::new(), refused.is_some());
        if let Some(refused) = refused {
            let reported = std::mem::replace(
                &mut rare.refused,
                refused.iter().fold(0, |fields, (field, _)| fields | bit(*field)),
            );
            unreported.extend(refused.into_iter().filter(|(field, _)| reported & bit(*field) == 0));
        }
        if let Some(loaded) = &mut rare.loaded {
            loaded.note_capture(codec, snapshot, !rare.refused, &world.entries[slot].links);
        }
        let mut overruled = 0;
        if codec.descriptor().from_owner != 0 {
            let base = world.entries[slot].links.base;
            let values = rare.owner_values.get_or_insert_with(|| OwnerValues::new(snapshot, base));
            if holds_owner_back {
                // A dispute is left for the owner's own capture to find.
                source.is_stale = was_stale;
            } else {
                overruled = values.note_capture(codec, snapshot, base);
            }
        }
        world.report_unsendable(slot, unreported);
        overruled
    }
}
