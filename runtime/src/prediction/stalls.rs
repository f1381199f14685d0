//! Rounds what a move leaves, and finds the fields in which that keeps undoing the move.
//!
//! A field that is set to a value between two steps, such as an aim, is also rounded in each move,
//! and that is no fault. So a stall counts only in a field that no move has ever changed, or in a
//! location whose velocity says that it should be moving.

use foldhash::HashMap;

use crate::schema::{Erased, FieldMask, Point, bit, distance_squared, fields_of, moved};
use crate::state::{Row, StructCodec};

/// The game is warned after this many in a row.
const STALLED_MOVES: u8 = 10;

/// What moves have done to the fields of one type.
#[derive(Default)]
struct Fields {
    ever_changed: FieldMask,
    reported: FieldMask,
    /// For each field, how many moves rounding has undone since one last changed it.
    undone: HashMap<usize, u8>,
}

#[derive(Default)]
pub(crate) struct Stalls {
    by_kind: HashMap<usize, Fields>,
}

impl Stalls {
    /// Rounds the `predict` fields after a move of `dt` seconds, which found them as in `before`.
    /// Returns the fields that have now stalled, each only once.
    pub(crate) fn round(
        &mut self,
        kind: usize,
        codec: &StructCodec,
        actor: &mut Erased,
        before: &Row,
        dt: f64,
    ) -> FieldMask {
        let (descriptor, unrounded) = (codec.descriptor(), codec.location(actor));
        let (after, rounded) = codec.round(actor, descriptor.predicted);
        let changed = codec.diff(&after, before, descriptor.predicted);
        let undone = rounded & !changed;
        let is_crawling = undone & descriptor.location != 0
            && unrounded.is_some_and(|target| was_heading_for(target, codec, actor, dt));
        let crawling = if is_crawling { descriptor.location } else { 0 };

        let fields = self.by_kind.entry(kind).or_default();
        fields.ever_changed |= changed;
        fields.undone.retain(|field, _| changed & bit(*field) == 0);
        let mut stalled = 0;
        for field in fields_of((undone & !fields.ever_changed | crawling) & !fields.reported) {
            let count = fields.undone.entry(field).or_default();
            *count += 1;
            if *count == STALLED_MOVES {
                stalled |= bit(field);
            }
        }
        fields.reported |= stalled;
        stalled
    }
}

/// Whether `dt` at the actor's velocity would at least halve its distance from `target`.
fn was_heading_for(target: Point, codec: &StructCodec, actor: &Erased, dt: f64) -> bool {
    let fields = codec.descriptor().location | codec.descriptor().velocity;
    let Some((location, Some(velocity))) = codec.motion(&codec.row_of(actor, fields), fields)
    else {
        return false;
    };
    distance_squared(moved(location, velocity, dt), target)
        < distance_squared(location, target) / 4.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{Pawn, X, codec, row_at};

    /// The moves, counted from 1, after which a stall was reported.
    fn reports(strides: &[f32]) -> Vec<usize> {
        let (mut stalls, mut pawn, mut reports) = (Stalls::default(), Pawn::default(), Vec::new());
        for (number, stride) in (1..).zip(strides) {
            let before = row_at(pawn.x);
            pawn.x += stride;
            if stalls.round(0, &codec(), &mut pawn, &before, 0.1) == X {
                reports.push(number);
            }
            assert_eq!(pawn.x.fract(), 0.0);
        }
        reports
    }

    #[test]
    fn the_tenth_move_that_rounding_undoes_is_reported_and_no_other() {
        assert_eq!(reports(&[0.3; 30]), [10]);
    }

    #[test]
    fn a_field_that_a_move_has_once_changed_is_not_reported() {
        assert!(reports(&[&[2.0][..], &[0.3; 30]].concat()).is_empty());
    }
}
