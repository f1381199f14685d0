//! Keeps what rounding takes from an owner's predicted fields, and gives it back to its next move.
//!
//! Between moves the fields have the wire's values, which are then the same on both ends. Moves build on
//! the exact ones, so a change of under a step adds up.
//!
//! A corrected owner must find the server's remainders again, or a near miss of a wall would cost it a second
//! correction. It keeps its own for the fields that were right. Those of the location and the velocity it
//! cannot know after a shove, so there both ends start from the state that is sent.

use crate::schema::{Erased, FieldMask, bit};
use crate::state::{Row, StructCodec};

/// One actor's. A field whose type is not `Clone` has none.
pub(crate) struct Remainder {
    /// Has `fields` as the last move left them.
    exact: Box<Erased>,
    fields: FieldMask,
    /// What they were rounded to.
    rounded: Row,
    /// Other code has written the location or the velocity since the last send.
    is_shoved: bool,
}

fn motion_fields(codec: &StructCodec) -> FieldMask {
    let descriptor = codec.descriptor();
    (descriptor.location | descriptor.velocity) & descriptor.predicted
}

impl Remainder {
    /// For an actor that is about to make its first move.
    pub(crate) fn new(codec: &StructCodec, actor: &Erased) -> Self {
        let rounded = codec.row_of(actor, codec.descriptor().predicted);
        Self { exact: codec.default_actor(), fields: 0, rounded, is_shoved: false }
    }

    /// `None` if nothing remains.
    pub(crate) fn copy(&self, codec: &StructCodec) -> Option<Self> {
        (self.fields != 0).then(|| {
            let mut exact = codec.default_actor();
            codec.copy_predicted(&*self.exact, &mut *exact, self.fields);
            Self { exact, rounded: self.rounded.clone(), ..*self }
        })
    }

    /// The fields whose exact values lie between two levels.
    pub(crate) fn fields(&self) -> FieldMask {
        self.fields
    }

    /// On the owner: keeps what still holds once the server has reported `row` for this move.
    pub(crate) fn correct(&mut self, codec: &StructCodec, row: &Row) {
        let motion = motion_fields(codec);
        if codec.diff(row, &self.rounded, motion) != 0 {
            self.fields &= !motion;
        }
    }

    /// On the server, for an actor whose state is being sent.
    pub(crate) fn note_send(&mut self, codec: &StructCodec, actor: &Erased) {
        let motion = motion_fields(codec);
        let is_written = motion != 0 && codec.update(actor, &mut self.rounded, motion) != 0;
        if std::mem::take(&mut self.is_shoved) || is_written {
            self.fields &= !motion;
        }
    }

    /// What other code has written since the last move is rounded, as the owner will get it.
    pub(crate) fn before_move(&mut self, codec: &StructCodec, actor: &mut Erased) {
        let (row, _) = round(codec, actor, |_, _| ());
        let written = codec.diff(&row, &self.rounded, codec.descriptor().predicted);
        self.is_shoved |= written & motion_fields(codec) != 0;
        if self.fields & !written != 0 {
            codec.copy_predicted(&*self.exact, actor, self.fields & !written);
        }
    }

    pub(crate) fn after_move(&mut self, codec: &StructCodec, actor: &mut Erased) {
        let keep = |actor: &Erased, fields| codec.copy_predicted(actor, &mut *self.exact, fields);
        (self.rounded, self.fields) = round(codec, actor, keep);
    }
}

/// Brings predicted fields into their ranges, and leaves those exact that lie between two levels.
pub(crate) fn clamp_predicted(codec: &StructCodec, actor: &mut Erased) {
    let (row, sendable, rounded) = capture(codec, actor);
    _ = codec.apply(&row, actor, sendable & !rounded);
}

/// Gives the predicted fields the values that a receiver would get, after showing `keep` those that this
/// changes. Returns their row, and those fields. One that cannot be sent is left as it is.
fn round(
    codec: &StructCodec,
    actor: &mut Erased,
    keep: impl FnOnce(&Erased, FieldMask),
) -> (Row, FieldMask) {
    let (row, sendable, rounded) = capture(codec, actor);
    keep(actor, rounded);
    // A field that cannot be restored keeps its value.
    _ = codec.apply(&row, actor, sendable);
    (row, rounded)
}

/// The predicted fields' row, those that can be sent, and those of them that lie between two levels.
fn capture(codec: &StructCodec, actor: &Erased) -> (Row, FieldMask, FieldMask) {
    let predicted = codec.descriptor().predicted;
    let (row, captured) = codec.rounded_row_of(actor, predicted);
    let sendable = captured.refused.iter().fold(predicted, |rest, (field, _)| rest & !bit(*field));
    (row, sendable, captured.rounded & sendable)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{Pawn, codec};

    #[test]
    fn small_changes_add_up_until_other_code_writes_the_field() {
        let (codec, mut pawn) = (codec(), Pawn::default());
        let mut remainder = Remainder::new(&codec, &pawn);
        let mut creep = |pawn: &mut Pawn| {
            remainder.before_move(&codec, pawn);
            pawn.x += 0.3;
            remainder.after_move(&codec, pawn);
            pawn.x
        };
        assert_eq!([(); 4].map(|()| creep(&mut pawn)), [0.0, 1.0, 1.0, 1.0]);
        pawn.x = 7.4;
        assert_eq!([(); 2].map(|()| creep(&mut pawn)), [7.0, 8.0]);
    }
}
