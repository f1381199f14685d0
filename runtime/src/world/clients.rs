//! What the game does to its clients.

use super::{Error, World};
use crate::interest::{ClientIndex, Member, Relation, Rules};
use crate::schema::ClientId;

impl World {
    pub(crate) fn index_of(&self, client: ClientId) -> Result<ClientIndex, Error> {
        self.members.index_of(client).ok_or(Error::NoSuchClient(client))
    }

    /// Changes a client's groups or viewers.
    pub(crate) fn edit_member(
        &mut self,
        client: ClientId,
        edit: impl FnOnce(&mut Member),
    ) -> Result<(), Error> {
        self.members.edit(self.index_of(client)?, edit);
        Ok(())
    }

    /// Destroys what a departing client still owns, and forgets it.
    pub(crate) fn dismiss(&mut self, client: ClientId) {
        self.batch(|world| {
            for slot in world.owned_by(client) {
                world.doom(slot);
            }
        });
        // `end_play` may have given it more.
        for slot in self.relations.of(Relation::OwnedByClient(client)).collect::<Vec<_>>() {
            self.assign_owner(slot, None);
        }
        for slot in self.relations.of(Relation::OverriddenFor(client)).collect::<Vec<_>>() {
            self.set_override(slot, client, None);
        }
        self.members.remove(client);
        self.replies.fail_all_from(Some(client));
    }
}
