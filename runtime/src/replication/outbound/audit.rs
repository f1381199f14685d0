//! Finds what clients still lack: for `is_flushed`, the simulator and the warning about dormancy.

use super::record::Records;
use super::{Publisher, Shared, Subscriber, Subscribers, VersionId};
use crate::replication::update::Handle;
use crate::world::{Seat, Slot, Watcher, World};

/// Whether a client lacks a change to an actor: one that has not been captured, one that was
/// captured for another client, or one for which its record `has_news`.
fn is_behind(
    world: &World,
    shared: &Shared,
    subscribers: &Subscribers,
    slot: Slot,
    has_news: fn(&Records, Handle) -> bool,
) -> bool {
    let (entry, source) = (&world.entries[slot], &shared.sources[slot]);
    let differs = |version: VersionId| {
        let changed =
            world.codec(slot).changed(entry.at_rest(), &shared.versions[version].snapshot);
        changed & !source.rare.as_ref().map_or(0, |rare| rare.refused) != 0
    };
    let lacks_news = |Watcher { seat, handle }| {
        let records = &subscribers[seat].records;
        has_news(records, handle) || records.held_back(handle).is_some()
    };
    let clients =
        || entry.watchers.iter().filter(|watcher| !world.members[watcher.seat].is_observer());
    clients().next().is_some() && (source.version.is_some_and(differs) || clients().any(lacks_news))
}

impl Subscriber {
    /// Whether the client has acknowledged all that was queued for it.
    pub(super) fn has_everything(&self) -> bool {
        self.records.queue.is_empty() && self.bulky.is_empty() && self.channel.is_idle()
    }

    fn outstanding(&self) -> Option<&'static str> {
        Some(
            if [&self.records.queue, &self.bulky, &self.unassessed, &self.records.moving]
                .iter()
                .any(|set| !set.is_empty())
            {
                "state is still being sent"
            } else if !self.moves.is_empty() {
                "moves wait to be run"
            } else if !self.channel.is_idle() || !self.closed.is_empty() {
                "state or messages await an acknowledgement"
            } else if !self.records.failing.is_empty() {
                "an actor is waiting out its relevancy timeout"
            } else {
                return None;
            },
        )
    }
}

impl Publisher {
    pub(crate) fn scan_interval(&self) -> u64 {
        self.pacing.scan_interval
    }

    pub(crate) fn is_flushed(&self, world: &World, seat: Seat) -> bool {
        !world.has_unsent_changes() && self.subscribers[seat].has_everything()
    }

    /// What has still to happen before clients are up to date. Call it straight after a send.
    pub(crate) fn outstanding(&self, world: &World) -> Option<&'static str> {
        let has_unsent_changes = |slot: &Slot| {
            is_behind(world, &self.shared, &self.subscribers, *slot, Records::has_news)
        };
        if !world.posts.is_empty()
            || !world.unreviewed.is_empty()
            || !world.members.kicked.is_empty()
        {
            return Some("the server has yet to send its last tick");
        }
        if self.waiting.iter().any(has_unsent_changes) {
            return Some("an actor is waiting for its update rate");
        }
        let subscribers = self.subscribers.0.iter().flatten();
        subscribers
            .filter(|subscriber| !world.members[subscriber.seat].is_observer())
            .find_map(Subscriber::outstanding)
    }

    pub(crate) fn report_unflushed(&mut self, world: &mut World, at_rest: bool) {
        self.dormancy.check(world, at_rest, |world, slot| {
            is_behind(world, &self.shared, &self.subscribers, slot, Records::waits_for_turn)
        });
    }

    /// Whether a dormant actor may have moved since the rules last looked.
    pub(crate) fn is_unexamined(&self, slot: Slot) -> bool {
        self.shared.sources[slot].is_unexamined
    }

    /// Whether every hold on a version has an owner, which a leak or a double release would break.
    pub(crate) fn versions_are_accounted_for(&self) -> bool {
        let sources =
            self.shared.sources.0.iter().filter(|source| source.version.is_some()).count();
        let records: usize = self
            .subscribers
            .0
            .iter()
            .flatten()
            .map(|subscriber| subscriber.records.holds() + subscriber.sent.len())
            .sum();
        sources + records == self.shared.versions.total_holders()
    }
}
