//! Puts what happens into words for the world's diagnostics.

use super::{Slot, World};
use crate::insight::{Action, DropReason, DroppedCall};
use crate::replication::Host;
use crate::schema::{AnyId, ClientId};
use crate::wire::Value;

impl World {
    /// `client` is at the other end, or `None` on a client.
    pub(crate) fn note_call(
        &self,
        slot: Slot,
        client: Option<ClientId>,
        rpc: usize,
        (arguments, bits): (&[Value], usize),
        is_received: bool,
    ) {
        if self.diagnostics.is_on {
            let action =
                Action::Call(self.kind(slot).rpcs[rpc].name.to_owned(), arguments.to_vec());
            let tick = if self.is_server() { self.tick } else { self.diagnostics.server_tick };
            self.subject(slot, client).note(tick, bits, action, is_received);
        }
    }

    /// `rpc` may be anything that a peer has sent.
    pub(crate) fn note_dropped(
        &mut self,
        actor: AnyId,
        rpc: usize,
        client: Option<ClientId>,
        reason: DropReason,
    ) {
        let slot = self.find(actor).filter(|slot| rpc < self.kind(*slot).rpcs.len());
        self.diagnostics.note_dropped(DroppedCall {
            actor,
            rpc: slot.map(|slot| self.rpc_name(slot, rpc)),
            client,
            reason,
        });
    }

    /// For a call from a client that may not make it.
    pub(crate) fn note_unauthorised(&mut self, actor: AnyId, rpc: usize, client: ClientId) {
        let reason =
            if self.find(actor).is_some() { DropReason::NotOwner } else { DropReason::NoSuchActor };
        self.note_dropped(actor, rpc, Some(client), reason);
    }
}
