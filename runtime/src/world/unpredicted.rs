//! Warns when a move changes a replicated field that is not `predict`.
//!
//! The server's value is a round trip behind and overwrites the owner's, so such a field flickers.

use foldhash::HashMap;

use super::{Error, Slot, World};
use crate::schema::{Erased, FieldMask, fields_of};
use crate::state::Row;

/// Of one type.
struct Watch {
    /// The fields that have not been reported.
    fields: FieldMask,
    /// Those fields before the move. It is kept, so that one which has not changed is not copied.
    before: Row,
}

/// By kind.
#[derive(Default)]
pub(super) struct Unpredicted(HashMap<usize, Watch>);

impl World {
    /// Comes before a move on its owner.
    pub(super) fn watch_unpredicted(&mut self, slot: Slot, actor: &Erased) {
        let kind = self.actors[slot].kind;
        let codec = &self.kinds[kind].codec;
        let watch = self.moves.unpredicted.0.entry(kind).or_insert_with(|| {
            let descriptor = codec.descriptor();
            let fields = descriptor.all & !descriptor.predicted & !descriptor.from_owner;
            Watch { fields, before: codec.default_row().clone() }
        });
        if watch.fields != 0 {
            let stale = codec.changed(actor, &watch.before) & watch.fields;
            codec.capture(actor, &mut watch.before, stale);
        }
    }

    /// Comes after it.
    pub(super) fn report_unpredicted(&mut self, slot: Slot, actor: &Erased) {
        let kind = self.actors[slot].kind;
        let watch = self.moves.unpredicted.0.get_mut(&kind);
        let Some(watch) = watch.filter(|watch| watch.fields != 0) else { return };
        let changed = self.kinds[kind].codec.changed(actor, &watch.before) & watch.fields;
        watch.fields &= !changed;
        for field in fields_of(changed) {
            self.report(Error::Unpredicted(self.field_name(slot, field)));
        }
    }
}
