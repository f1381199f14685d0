//! Client authority. A lendable actor's fields are all `from = owner`, and its only owner is the client
//! that holds it. So a loan has the handover, the validators and the corrections of those fields.

use super::Owner;
use crate::interest::{Relation, Slot};
use crate::schema::{AnyId, ClientId};
use crate::world::{Error, World};

impl World {
    fn lendable(&self, id: AnyId) -> Result<Slot, Error> {
        let slot = self.slot(id)?;
        let kind = self.kind(slot);
        if kind.is_lendable { Ok(slot) } else { Err(Error::NotLendable(kind.name)) }
    }

    pub(crate) fn lend_to(&mut self, id: AnyId, client: ClientId) -> Result<(), Error> {
        let slot = self.lendable(id)?;
        self.index_of(client)?;
        if let Some(holder) = self.actors[slot].client.filter(|holder| *holder != client) {
            return Err(Error::Lent { actor: id, holder });
        }
        self.assign_owner(slot, Some(Owner::Client(client)));
        Ok(())
    }

    pub(crate) fn take_back(&mut self, id: AnyId) -> Result<(), Error> {
        self.assign_owner(self.lendable(id)?, None);
        Ok(())
    }

    pub(in crate::world) fn take_back_all(&mut self, client: ClientId) {
        for slot in self.relations.of(Relation::OwnedByClient(client)).collect::<Vec<_>>() {
            if self.kind(slot).is_lendable {
                self.assign_owner(slot, None);
            }
        }
    }

    /// The client that writes the actor. A client knows only of itself.
    #[inline]
    pub(crate) fn holder(&self, slot: Slot) -> Option<ClientId> {
        let entry = &self.actors[slot];
        let is_shared = if self.is_server() { !entry.is_torn_off } else { entry.is_replicated };
        entry.client.filter(|_| is_shared && self.kind(slot).is_lendable)
    }
}
