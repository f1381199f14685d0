//! Compares what a client holds with what the server says that it should, for the simulator.

use super::Mirror;
use crate::replication::Expected;
use crate::schema::{AnyId, Origin, fields_of};
use crate::world::World;

impl Mirror {
    pub(crate) fn outstanding(&self, world: &World) -> Option<&'static str> {
        Some(if !self.orders.is_empty() || !self.fresh.is_empty() {
            "a client is waiting for an actor; has it placed its level actors?"
        } else if !self.writing.is_empty() || !world.posts.is_empty() {
            "a client has calls or writes to send"
        } else if !world.moves.ledger.undelivered.is_empty() {
            "a client is still making moves"
        } else {
            return None;
        })
    }

    /// The server's actors that this client holds.
    pub(crate) fn held<'a>(&'a self, world: &'a World) -> impl Iterator<Item = AnyId> {
        self.holders.keys().chain(world.provisional.keys()).copied()
    }

    /// What is wrong with this client's copy, if anything. Its own writes are not looked at.
    pub(crate) fn difference(
        &self,
        world: &World,
        server: &World,
        expected: &Expected,
    ) -> Option<String> {
        let name = format!("{}{}", server.kind(expected.slot).name, expected.id);
        let replica = self.holders.get(&expected.id).map(|key| &self.replicas[*key]);
        let Some((slot, applied)) =
            replica.and_then(|replica| replica.slot(world).zip(replica.applied.as_ref()))
        else {
            let is_as_loaded = expected.id.origin() == Origin::Level && expected.view.fields == 0;
            return (!is_as_loaded).then(|| format!("{name} is missing"));
        };
        let (entry, codec, view) = (&world.entries[slot], world.codec(slot), expected.view);
        if (entry.role, entry.client.is_some()) != (view.role, view.is_owned) {
            return Some(format!("{name} has the wrong role or owner"));
        }
        if entry.links != expected.links {
            return Some(format!("{name} has the wrong base or instigator"));
        }
        let own = if view.is_owned { codec.layout().from_owner } else { 0 };
        let differing = codec.diff(expected.snapshot?, &*applied.snapshot, view.fields & !own);
        fields_of(differing)
            .next()
            .map(|field| format!("{name}.{} differs", codec.layout().names[field]))
    }
}
