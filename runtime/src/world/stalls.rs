//! Rounds what a move leaves, and warns when that keeps undoing the move.
//!
//! A field that is set to a value between two steps, such as an aim, is also rounded in each move,
//! and that is no fault. So a stall counts only in a field that no move has ever changed, or in a
//! location whose velocity says that it should be moving.

use foldhash::HashMap;

use super::{Error, Slot, World};
use crate::schema::{Erased, FieldMask, Point, bit, distance_squared, fields_of, moved};
use crate::state::Row;

/// The game is warned after this many in a row.
const STALLED_MOVES: u8 = 10;

/// Of one type.
#[derive(Default)]
struct History {
    ever_changed: FieldMask,
    reported: FieldMask,
    /// By field.
    runs: HashMap<usize, u8>,
}

/// By kind.
#[derive(Default)]
pub(super) struct Stalls(HashMap<usize, History>);

impl World {
    /// `before` has the predicted fields as they were before the move.
    pub(super) fn round_result(&mut self, slot: Slot, actor: &mut Erased, before: &Row) {
        let codec = self.codec(slot);
        let (descriptor, unrounded) = (codec.descriptor(), codec.location(actor));
        let changed = codec.changed(actor, before) & descriptor.predicted;
        let undone = codec.round(actor, descriptor.predicted) & !changed;
        let is_crawling = undone & descriptor.location != 0
            && unrounded.is_some_and(|aim| self.was_heading_for(slot, actor, aim));
        let crawling = if is_crawling { descriptor.location } else { 0 };

        let history = self.moves.stalls.0.entry(self.actors[slot].kind).or_default();
        history.ever_changed |= changed;
        history.runs.retain(|field, _| changed & bit(*field) == 0);
        let mut stalled = 0;
        for field in fields_of((undone & !history.ever_changed | crawling) & !history.reported) {
            let run = history.runs.entry(field).or_default();
            *run += 1;
            stalled |= FieldMask::from(*run == STALLED_MOVES) << field;
        }
        history.reported |= stalled;
        fields_of(stalled)
            .for_each(|field| self.report(Error::CoarseStep(self.field_name(slot, field))));
    }

    /// Whether a tick at the actor's velocity would take it to about `aim`.
    fn was_heading_for(&self, slot: Slot, actor: &Erased, aim: Point) -> bool {
        let codec = self.codec(slot);
        let fields = codec.descriptor().location | codec.descriptor().velocity;
        let Some((location, Some(velocity))) = codec.motion(&codec.row_of(actor, fields), fields)
        else {
            return false;
        };
        distance_squared(moved(location, velocity, self.seconds_at(1)), aim)
            < distance_squared(location, aim) / 4.0
    }
}
