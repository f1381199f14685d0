//! An RPC's number on the wire, which leaves out those that the client's version lacks.

use crate::interest::Slot;
use crate::replication::Host;
use crate::schema::{AnyId, ClientId};
use crate::world::{Kind, World};

/// An actor's type as both this machine and a `peer` have it. `None` stands for the server.
#[inline]
pub(crate) fn kind_for(world: &World, slot: Slot, peer: Option<ClientId>) -> &Kind {
    world.kinds.at(world.actors[slot].kind, world.revision_of(peer))
}

/// The index of the RPC that has this `number` between this machine and a `peer`. It may be out of range.
pub(crate) fn index_of(
    world: &World,
    actor: AnyId,
    number: usize,
    peer: Option<ClientId>,
) -> usize {
    world.find(actor).map_or(number, |slot| kind_for(world, slot, peer).rpc_index(number))
}
