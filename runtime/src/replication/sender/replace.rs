//! Moves an entity that has outgrown its type to new handles.
//!
//! A handle has one type, so each client's is closed and another opened. The client keeps its entity in
//! between, and so must get the new state as surely as that of a reliable call.

use super::capture::Capturer;
use super::clients::Clients;
use super::sources::Sources;
use crate::interest::{Rules, Slot, VerdictCache, Watcher};
use crate::replication::{Ending, Host};

/// Returns the new handles of the clients that may have the entities. It comes first in a send.
pub(super) fn replace(
    host: &mut impl Host,
    (sources, clients): (&mut Sources, &mut Clients),
    outgrown: &[(Slot, usize)],
) -> Vec<Watcher> {
    let mut successors = Vec::new();
    for &(slot, kind) in outgrown {
        let is_disputed = sources.owner_values_mut(slot).is_some_and(|values| {
            let from_owner = host.type_of(slot).codec.descriptor().from_owner;
            host.changed(slot, values.believed()) & from_owner != 0
                || values.base() != host.object(slot).links.base
        });
        let mut keeping = Vec::new();
        for Watcher { index, handle } in host.watchers().of(slot).to_vec() {
            let client = &mut clients[index];
            let is_owner = host.object(slot).owner == Some(client.id);
            let is_overruled =
                is_owner && (is_disputed || client.corrections.due().any(|due| due == handle));
            let ending = match host.verdict(slot, index, &mut VerdictCache::default()).is_denied() {
                true => Ending::Gone,
                false => Ending::Replaced { is_overruled },
            };
            if ending != Ending::Gone {
                keeping.push(index);
            }
            client.close(host, sources, handle, ending);
            host.watchers_mut().remove(slot, index);
        }
        sources.forget(slot);
        host.set_kind(slot, kind);
        for index in keeping {
            let handle = clients[index].open(host, sources, slot);
            clients[index].needs.note_called(handle);
            successors.push(Watcher { index, handle });
        }
    }
    successors
}

/// Forces the first states of the new handles out. It comes after all other capturing.
pub(super) fn require(capturer: &mut Capturer<impl Host>, successors: &[Watcher]) {
    for &Watcher { index, handle } in successors {
        capturer.capture_for(index, handle);
        capturer.clients[index].require_current(handle, capturer.host.clock().tick);
    }
}
