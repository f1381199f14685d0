//! Tells the simulator what is outstanding on a client, and what that has received.

use super::Mirror;
use crate::schema::AnyId;
use crate::state::Row;
use crate::world::World;

impl Mirror {
    pub(crate) fn outstanding(&self, world: &World) -> Option<&'static str> {
        Some(
            if !self.orders.is_empty() || !self.newly_placed.is_empty() || !self.fresh.is_empty() {
                "a client is waiting for an actor; has it placed its level actors?"
            } else if !self.writing.is_empty()
                || !world.posts.is_empty()
                || !world.level.newly_placed.is_empty()
                || !self.unreported.is_empty()
            {
                "a client has calls or writes to send"
            } else if !world.moves.ledger.undelivered.is_empty() {
                "a client is still making moves"
            } else {
                return None;
            },
        )
    }

    /// The values that the server last sent for an actor, whatever the client has written since.
    pub(crate) fn last_received(&self, world: &World, id: AnyId) -> Option<&Row> {
        let replica = &self.replicas[*self.holders.get(&id)?];
        replica.slot(world).and(replica.applied.as_ref()).map(|applied| &applied.snapshot)
    }
}
