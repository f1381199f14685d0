//! Finds what clients still lack, for the simulator and for the warning about dormancy.

use super::client::ClientState;
use super::clients::Clients;
use super::sources::Sources;
use crate::interest::{Handle, Slot};
use crate::replication::Host;

/// Whether a client lacks a change to an object: one that has not been captured, or one that is held.
/// If `counts_queued`, so does one that only waits for the budget.
pub(super) fn is_behind(
    host: &impl Host,
    sources: &Sources,
    clients: &Clients,
    slot: Slot,
    counts_queued: bool,
) -> bool {
    let lacks = |client: &ClientState, handle: Handle| {
        host.changed(slot, client.snapshot(sources, handle).row) & !sources.refused(slot) != 0
            || client.pending.held().contains(handle)
            || client.oversized.is_held(handle)
            || (counts_queued && client.pending.queued().contains(handle))
    };
    let watchers = host.watchers().of(slot).iter();
    let mut players = watchers.filter(|watcher| !host.members()[watcher.index].is_observer());
    sources.is_captured(slot)
        && players.any(|watcher| lacks(&clients[watcher.index], watcher.handle))
}

/// What has still to happen before a client is up to date.
pub(super) fn outstanding(client: &ClientState) -> Option<&'static str> {
    if !client.pending.queued().is_empty()
        || !client.oversized.active().is_empty()
        || client.facts.has_unassessed()
        || client.motion.is_any_moving()
    {
        Some("state is still being sent")
    } else if !client.outbox.channel().is_idle() || client.handles.has_closed() {
        Some("state or messages await an acknowledgement")
    } else if client.relevance.is_any_failing() {
        Some("an actor is waiting out its relevancy timeout")
    } else {
        None
    }
}
