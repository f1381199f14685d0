//! Keeps what rounding takes from an owner's predicted fields, and gives it back to its next move.
//!
//! Between moves the fields have the wire's values, which are then the same on both ends. Moves build on
//! the exact ones, so a change of under a step adds up.

use crate::schema::{Erased, FieldMask, bit};
use crate::state::{Row, StructCodec};

/// One actor's. A field whose type is not `Clone` has none.
pub(crate) struct Remainder {
    /// Has `fields` as the last move left them.
    exact: Box<Erased>,
    fields: FieldMask,
    /// What they were rounded to.
    rounded: Row,
}

impl Remainder {
    pub(crate) fn new(codec: &StructCodec) -> Self {
        Self { exact: codec.default_actor(), fields: 0, rounded: codec.default_row().clone() }
    }

    /// The fields whose exact values lie between two levels.
    pub(crate) fn fields(&self) -> FieldMask {
        self.fields
    }

    /// For an actor that has been given the server's values.
    pub(crate) fn clear(&mut self) {
        self.fields = 0;
    }

    /// What other code has written since the last move is rounded, as the owner will get it.
    pub(crate) fn before_move(&self, codec: &StructCodec, actor: &mut Erased) {
        let (row, _) = round(codec, actor, |_, _| ());
        if self.fields != 0 {
            let untouched = self.fields & !codec.diff(&row, &self.rounded, self.fields);
            codec.copy_predicted(&*self.exact, actor, untouched);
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
        let mut remainder = Remainder::new(&codec);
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
