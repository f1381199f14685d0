//! Tells the simulator what is outstanding.

use super::{Publisher, Subscriber, VersionId};
use crate::world::{Seat, Slot, Watcher, World};

impl Subscriber {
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
        let subscriber = &self.subscribers[seat];
        !world.has_unsent_changes()
            && subscriber.records.queue.is_empty()
            && subscriber.bulky.is_empty()
            && subscriber.channel.is_idle()
    }

    /// What has still to happen before clients are up to date. Call it straight after a send.
    pub(crate) fn outstanding(&self, world: &World) -> Option<&'static str> {
        let has_unsent_changes = |slot: &Slot| {
            let entry = &world.entries[*slot];
            let source = &self.shared.sources[*slot];
            let differs = |version: VersionId| {
                world
                    .codec(*slot)
                    .changed(entry.at_rest(), &*self.shared.versions[version].snapshot)
                    & !source.rare.as_ref().map_or(0, |rare| rare.refused)
                    != 0
            };
            let is_behind = |Watcher { seat, handle }| {
                let records = &self.subscribers[seat].records;
                records.has_news(handle) || records.held_back(handle).is_some()
            };
            let clients = || {
                entry.watchers.iter().filter(|watcher| !world.members[watcher.seat].is_observer())
            };
            clients().next().is_some()
                && (source.version.is_some_and(differs) || clients().any(is_behind))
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

    /// Whether an actor has been marked since it was last captured.
    pub(crate) fn is_unexamined(&self, slot: Slot) -> bool {
        self.shared.sources[slot].is_stale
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
