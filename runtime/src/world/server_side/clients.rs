//! What a server's world does with its clients and their moves.

use super::SightTest;
use crate::interest::{ClientIndex, Member, Relation, Rules, Slot};
use crate::replication::{Move, Outgoing};
use crate::schema::ClientId;
use crate::world::{Error, World};

impl World {
    pub(crate) fn index_of(&self, client: ClientId) -> Result<ClientIndex, Error> {
        self.server.members.index_of(client).ok_or(Error::NoSuchClient(client))
    }

    /// Changes a client's groups or viewers.
    pub(crate) fn edit_member(
        &mut self,
        client: ClientId,
        edit: impl FnOnce(&mut Member),
    ) -> Result<(), Error> {
        self.server.members.edit(self.index_of(client)?, edit);
        Ok(())
    }

    pub(crate) fn kick(&mut self, client: ClientId, message: String) -> Result<(), Error> {
        self.panics.check()?;
        self.index_of(client)?;
        self.server.kicked.push((client, message));
        Ok(())
    }

    pub(crate) fn set_sight_test(&mut self, test: SightTest) {
        self.server.sight_test = Some(test);
        for slot in self.live_slots().collect::<Vec<_>>() {
            self.review(slot);
        }
    }

    /// Notes that a client's moves up to `serial` have been taken from its queue.
    pub(crate) fn note_move_taken(&mut self, index: ClientIndex, serial: u64) {
        self.server.members.note_move(index, serial);
    }

    /// Has the actor's next update tell its owner of a move. The owner must hear even of one that
    /// does not run, in order to take it back.
    pub(crate) fn acknowledge_move(&mut self, slot: Slot, serial: u64) {
        self.actors[slot].last_move = serial;
        self.mark(slot);
        if self.actors[slot].settings.dormant {
            self.flush(slot);
        }
    }

    /// Has the next send confirm or refuse each actor that a client predicted a move to spawn.
    pub(crate) fn answer_predicted_spawns(&mut self, by: ClientId, made: &Move, has_run: bool) {
        let Move { serial, spawns, .. } = *made;
        if spawns > 0 {
            self.outgoing.push(Outgoing::Predicted { by, serial, spawns, has_run });
        }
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
        self.server.members.remove(client);
        self.replies.fail_all_from(Some(client));
    }
}
