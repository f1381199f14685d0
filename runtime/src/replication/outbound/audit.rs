//! Tells the simulator what is outstanding, and what each client should hold once nothing is.
//!
//! It asks the rules about every actor, so it also checks the bookkeeping that avoids doing that.

use super::conditions::Outcomes;
use super::{Publisher, Subscriber, VersionId};
use crate::replication::update::View;
use crate::schema::{AnyId, Erased};
use crate::world::{Links, Seat, Slot, Watcher, World};

/// An actor as a client should have it.
pub(crate) struct Expected<'a> {
    pub(crate) slot: Slot,
    pub(crate) id: AnyId,
    pub(crate) view: View,
    pub(crate) links: Links,
    /// `None` for a dormant actor, which a client may hold in an older state.
    pub(crate) snapshot: Option<&'a Erased>,
}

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

    pub(crate) fn expected<'a>(
        &'a self,
        world: &'a World,
        seat: Seat,
    ) -> impl Iterator<Item = Result<Expected<'a>, String>> {
        let subscriber = &self.subscribers[seat];
        world.live_slots().filter_map(move |slot| {
            let entry = &world.entries[slot];
            let is_due = world.verdict(slot, seat).is_relevant()
                && !entry.done_with.contains(&subscriber.client);
            let name = format!("{}{}", world.kind(slot).name, entry.id);
            let handle = match (entry.watchers.handle_of(seat), is_due) {
                (None, false) => return None,
                (None, true) => return Some(Err(format!("{name} is relevant and was never sent"))),
                (Some(_), false) => {
                    return Some(Err(format!("{name} is not relevant and was not withdrawn")));
                }
                (Some(handle), true) => handle,
            };

            let snapshot =
                &*self.shared.versions[self.shared.current(&subscriber.records, handle)].snapshot;
            let view = match entry.settings.dormant {
                true => self.shared.views[subscriber.records[handle].view()],
                false => subscriber.assess(world, &self.shared, handle, &mut Outcomes::default()),
            };
            let snapshot = Some(snapshot).filter(|_| !entry.settings.dormant);
            Some(Ok(Expected { slot, id: entry.id, view, links: entry.links, snapshot }))
        })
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
