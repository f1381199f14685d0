//! What each pass over the clients is about to read of one. See [`tables`](crate::tables) for why.

use super::client::ClientState;
use super::sources::Sources;
use crate::interest::{Fetch, Handle};
use crate::replication::Host;
use crate::replication::list::locate;
use crate::tables::prefetch;

/// Whether a pass over so many of so many slots needs no prefetching. The processor sees by itself where such a pass is
/// going, but not where actors' boxes are.
pub(super) fn is_dense(host: &impl Host, visited: usize, slots: usize) -> bool {
    !host.captures_whole() && visited * 2 > slots
}

#[inline]
fn is_busy(client: &ClientState) -> bool {
    !client.pending.queued().is_empty() || client.motion.is_any_moving()
}

pub(super) fn for_acks(client: &ClientState) {
    prefetch(client);
    client.outbox.channel().prefetch();
    client.acks.prefetch_flight(false);
    client.private.handles().prefetch();
    client.visibilities.with_past().prefetch();
    client.facts.prefetch();
}

pub(super) fn for_assessing(client: &ClientState, handle: Handle) {
    let (block, bit) = locate(handle);
    client.handles.prefetch_block(block, bit);
    client.acks.prefetch_one(handle);
    client.visibilities.prefetch_one(handle);
    client.pending.prefetch_all();
    client.motion.prefetch();
    client.facts.prefetch();
}

#[inline]
pub(super) fn for_requests(client: &ClientState) {
    if is_busy(client) && !client.handles.are_in_order() {
        client.pending.prefetch();
        client.handles.prefetch();
        client.acks.prefetch();
        client.visibilities.prefetch();
        client.motion.prefetch_all();
        client.private.handles().prefetch();
    }
}

/// Comes some time after [`for_requests`].
#[inline]
pub(super) fn queued(client: &ClientState) {
    if client.handles.are_in_order() {
        return;
    }
    for (block, mask) in client.pending.queued().blocks() {
        let mask = client.handles.scattered(block, mask);
        if mask != 0 {
            client.acks.prefetch_block(block, mask);
            client.visibilities.prefetch_block(block, mask);
            client.handles.prefetch_block(block, mask);
        }
    }
}

/// Prefetches the ticks of what is queued, for a client that has no answers to requests.
#[inline]
pub(super) fn ticks(client: &ClientState) {
    for (block, mask) in client.pending.queued().blocks() {
        client.acks.prefetch_block(block, mask);
    }
}

/// Prefetches what decides the priorities, for a client whose budget is short.
pub(super) fn contenders(host: &impl Host, sources: &Sources, client: &ClientState) {
    let slots = || client.pending.queued().iter().map(|handle| client.handles.slot(handle));
    for slot in slots() {
        host.prefetch(slot, Fetch::Record);
        sources.page(slot).prefetch(slot);
    }
    slots().for_each(|slot| host.prefetch(slot, Fetch::Rules));
}

#[inline]
pub(super) fn for_packets(client: &ClientState) {
    if is_busy(client) {
        prefetch(client);
        client.outbox.channel().prefetch();
        client.acks.prefetch_flight(true);
        client.handles.prefetch();
        client.pending.prefetch();
        client.motion.prefetch_all();
        if client.handles.are_in_order() {
            client.visibilities.prefetch();
        }
        client.visibilities.prefetch_for_sending();
        client.special.prefetch();
    }
}
