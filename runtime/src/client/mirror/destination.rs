//! A client's world, as the receiver sees it while it decodes.

use crate::insight::Diagnostics;
use crate::interest::{Fetch, Slot};
use crate::replication::{Catalogue, Destination, PartType};
use crate::schema::{AnyId, FieldMask};
use crate::state::{ComponentIndex, RowRef};
use crate::tables::prefetch;
use crate::wire::Malformed;
use crate::world::{World, copies, entities};

pub(super) struct WorldDestination<'a> {
    world: &'a mut World,
    rewritten: &'a mut Vec<AnyId>,
}

impl<'a> WorldDestination<'a> {
    /// Actors whose views are affected by what is written are added to `rewritten`.
    pub(super) fn new(world: &'a mut World, rewritten: &'a mut Vec<AnyId>) -> Self {
        Self { world, rewritten }
    }
}

impl Catalogue for WorldDestination<'_> {
    fn type_count(&self) -> usize {
        self.world.schema().kinds().len()
    }

    fn component_count(&self) -> usize {
        self.world.component_count()
    }

    #[inline]
    fn part_type(&self, kind: usize) -> PartType<'_> {
        self.world.part_type(kind)
    }

    #[inline]
    fn diagnostics(&self) -> &Diagnostics {
        self.world.diagnostics()
    }
}

impl Destination for WorldDestination<'_> {
    #[inline]
    fn lacks_type(&self, kind: usize) -> bool {
        self.world.schema().is_absent(kind)
    }

    fn compose(&mut self, components: &[ComponentIndex]) -> Option<usize> {
        entities::compose(self.world, components)
    }

    #[inline(always)]
    fn prefetch(&self, part: Slot, stage: Fetch) {
        match stage {
            // An update reads only the first line of an entry.
            Fetch::Record => prefetch(&self.world.entry(part).id),
            _ if entities::ecs(self.world).is_some() => {}
            _ => self.world.entry(part).prefetch(stage),
        }
    }

    #[inline(always)]
    fn write_now(
        &mut self,
        (slot, id): (Slot, AnyId),
        row: RowRef,
        changed: FieldMask,
        tick: u64,
    ) -> Result<bool, Malformed> {
        copies::write_received(self.world, (slot, id), (row, changed), tick)
    }

    fn note_rewritten(&mut self, id: AnyId) {
        self.rewritten.push(id);
    }
}
