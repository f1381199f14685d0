//! Keeps what rounding takes from an owner's predicted fields, and gives it back to its next move.
//!
//! Between moves the fields have the wire's values, which are then the same on both ends. Moves build on
//! the exact ones, so a change of under a step adds up.
//!
//! A corrected owner must find the server's remainders again, or a near miss of a wall would cost it a second
//! correction. So it keeps those of its unconfirmed moves, and takes back the ones of fields that were right.

use std::collections::VecDeque;

use crate::replication::MAX_PENDING_MOVES;
use crate::schema::{Erased, FieldMask, bit};
use crate::state::{Row, StructCodec};

/// Enough for the moves that one state confirms. An outage leaves many more.
const MAX_SPARE: usize = 16;

/// What rounding took from an actor after one move.
struct Taken {
    /// Has `fields` as the move left them.
    exact: Box<Erased>,
    fields: FieldMask,
    /// What they were rounded to.
    rounded: Row,
}

impl Taken {
    fn new(codec: &StructCodec) -> Self {
        Self { exact: codec.default_actor(), fields: 0, rounded: codec.default_row().clone() }
    }

    fn copy_from(&mut self, codec: &StructCodec, other: &Self) {
        codec.copy_predicted(&*other.exact, &mut *self.exact, other.fields);
        self.rounded.clone_from(&other.rounded);
        self.fields = other.fields;
    }
}

/// One actor's. A field whose type is not `Clone` has none.
pub(crate) struct Remainder {
    last: Taken,
    /// On the owner, by serial: those of the last confirmed move and of the later ones.
    saved: VecDeque<(u64, Taken)>,
    /// To make one takes a whole default actor.
    spare: Vec<Taken>,
}

impl Remainder {
    pub(crate) fn new(codec: &StructCodec) -> Self {
        Self { last: Taken::new(codec), saved: VecDeque::new(), spare: Vec::new() }
    }

    /// The fields whose exact values lie between two levels.
    pub(crate) fn fields(&self) -> FieldMask {
        self.last.fields
    }

    /// What other code has written since the last move is rounded, as the owner will get it.
    pub(crate) fn before_move(&self, codec: &StructCodec, actor: &mut Erased) {
        let (row, _) = round(codec, actor, |_, _| ());
        let Taken { exact, fields, rounded } = &self.last;
        if *fields != 0 {
            codec.copy_predicted(&**exact, actor, fields & !codec.diff(&row, rounded, *fields));
        }
    }

    pub(crate) fn after_move(&mut self, codec: &StructCodec, actor: &mut Erased) {
        let Taken { exact, fields, rounded } = &mut self.last;
        let keep = |actor: &Erased, fields| codec.copy_predicted(actor, &mut **exact, fields);
        (*rounded, *fields) = round(codec, actor, keep);
    }

    /// On the owner, after a move.
    pub(crate) fn save(&mut self, codec: &StructCodec, serial: u64) {
        if self.last.fields == 0 && self.saved.is_empty() {
            return;
        }
        // Only an actor that is never sent, such as a dormant one, collects this many.
        if self.saved.len() > MAX_PENDING_MOVES {
            self.spare.extend(self.saved.pop_front().map(|(_, taken)| taken));
        }
        let mut taken = self.spare.pop().unwrap_or_else(|| Taken::new(codec));
        taken.copy_from(codec, &self.last);
        self.saved.push_back((serial, taken));
    }

    /// On the owner, when the server has reported the result of the moves up to `serial`.
    pub(crate) fn confirm(&mut self, serial: u64) {
        let confirmed = self.saved.partition_point(|(saved, _)| *saved <= serial);
        self.spare.extend(self.saved.drain(..confirmed.saturating_sub(1)).map(|(_, taken)| taken));
        self.spare.truncate(MAX_SPARE);
    }

    /// Goes back to the confirmed move `serial`, after which the server has the fields `shown` of `row`.
    pub(crate) fn correct(
        &mut self,
        codec: &StructCodec,
        serial: u64,
        (row, shown): (&Row, FieldMask),
    ) {
        let confirmed = self.saved.partition_point(|(saved, _)| *saved <= serial);
        self.spare.extend(self.saved.drain(confirmed..).map(|(_, taken)| taken));
        self.last.fields = 0;
        if let Some((_, taken)) = self.saved.back_mut() {
            taken.fields &= shown & !codec.diff(row, &taken.rounded, shown);
            self.last.copy_from(codec, taken);
        }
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

/// Clamps the predicted fields. Returns their row, those that can be sent, and those of them that lie
/// between two levels. One that is still outside its range must take the row's value.
fn capture(codec: &StructCodec, actor: &mut Erased) -> (Row, FieldMask, FieldMask) {
    let predicted = codec.descriptor().predicted;
    let (mut row, mut captured) = codec.rounded_row_of(actor, predicted);
    if captured.clamped != 0 {
        codec.clamp(actor, captured.clamped);
        (row, captured) = codec.rounded_row_of(actor, predicted);
    }
    let sendable = captured.refused.iter().fold(predicted, |rest, (field, _)| rest & !bit(*field));
    (row, sendable, captured.rounded & !captured.clamped & sendable)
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
