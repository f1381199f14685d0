//! What a receiver asks of the game while it decodes.

use crate::interest::{Fetch, Slot};
use crate::replication::Catalogue;
use crate::schema::{AnyId, FieldMask};
use crate::state::{ComponentIndex, RowRef};
use crate::wire::Malformed;

/// A game that a [`Receiver`](super::Receiver) can write to while it decodes.
pub(crate) trait Destination: Catalogue {
    /// Writes the `changed` fields of an update into an object while both are in the processor's cache.
    /// An entity's may wait for the end of the packet. None of them has a notify. It says no if the game has
    /// ended the object, or must see each of its states.
    fn write_now(
        &mut self,
        part: (Slot, AnyId),
        row: RowRef,
        changed: FieldMask,
        tick: u64,
    ) -> Result<bool, Malformed>;

    /// Follows [`Self::write_now`] if that has changed a field that a view shows.
    fn note_rewritten(&mut self, _id: AnyId) {}

    /// Whether it cannot decode the actors of a type, though that has a number.
    fn lacks_type(&self, _kind: usize) -> bool {
        false
    }

    /// The type of the entities that have room for these components, unless that would pass a limit.
    fn compose(&mut self, _components: &[ComponentIndex]) -> Option<usize> {
        None
    }

    /// May prefetch for [`Self::write_now`].
    fn prefetch(&self, _part: Slot, _stage: Fetch) {}
}
