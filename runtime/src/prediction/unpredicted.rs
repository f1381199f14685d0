//! Finds the replicated fields that a move changes although they are not `predict`.
//!
//! The server's value is a round trip behind and overwrites the owner's, so such a field flickers.

use foldhash::HashMap;

use crate::schema::{Erased, FieldMask};
use crate::state::{Row, StructCodec};

/// The watched fields of one type.
struct Watch {
    /// The fields that have not been reported.
    fields: FieldMask,
    /// Their values before the move. The row is reused, so that an unchanged value is not copied.
    before: Row,
}

#[derive(Default)]
pub(crate) struct UnpredictedFields {
    by_kind: HashMap<usize, Watch>,
}

impl UnpredictedFields {
    pub(crate) fn before_move(&mut self, kind: usize, codec: &StructCodec, actor: &Erased) {
        let watch = self.by_kind.entry(kind).or_insert_with(|| {
            let descriptor = codec.descriptor();
            let fields = descriptor.all & !descriptor.predicted & !descriptor.from_owner;
            Watch { fields, before: codec.default_row().clone() }
        });
        if watch.fields != 0 {
            let stale = codec.changed(actor, &watch.before) & watch.fields;
            codec.capture(actor, &mut watch.before, stale);
        }
    }

    /// Returns the fields that the move should not have changed, each only once.
    pub(crate) fn after_move(
        &mut self,
        kind: usize,
        codec: &StructCodec,
        actor: &Erased,
    ) -> FieldMask {
        let watch = self.by_kind.get_mut(&kind);
        let Some(watch) = watch.filter(|watch| watch.fields != 0) else { return 0 };
        let changed = codec.changed(actor, &watch.before) & watch.fields;
        watch.fields &= !changed;
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{Pawn, SCORE, codec};

    #[test]
    fn only_the_first_change_that_a_move_makes_to_a_plain_field_is_reported() {
        let (mut watch, mut pawn, codec) = (UnpredictedFields::default(), Pawn::default(), codec());
        let reports = [0, 1, 1].map(|points| {
            // The server's update between two moves.
            pawn.score += 5;
            watch.before_move(0, &codec, &pawn);
            pawn.x += 1.0;
            pawn.score += points;
            watch.after_move(0, &codec, &pawn)
        });
        assert_eq!(reports, [0, SCORE, 0]);
    }
}
