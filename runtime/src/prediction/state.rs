//! What a client predicted of an actor, what the server computed, and how the two differ.

use crate::insight::Correction;
use crate::schema::{AnyId, FieldMask, fields_of};
use crate::state::{Row, RowCodec};
use crate::wire::Value;

/// An actor's `predict` fields and its base, as a move left them on the client.
pub(crate) struct PredictedState {
    row: Row,
    base: Option<AnyId>,
}

impl PredictedState {
    pub(crate) fn new(row: Row, base: Option<AnyId>) -> Self {
        Self { row, base }
    }
}

/// The server's state of an actor that this client predicts.
pub(crate) struct AuthoritativeState<'a> {
    pub(crate) actor: AnyId,
    /// The server's tick.
    pub(crate) tick: u64,
    pub(crate) row: &'a Row,
    /// The `predict` fields that no condition hides from the owner.
    pub(crate) fields: FieldMask,
    pub(crate) base: Option<AnyId>,
    /// The serial of the last move that it includes.
    pub(crate) last_move: u64,
    /// Whether the fields or the base differ from the server's previous state.
    pub(crate) has_changed: bool,
}

impl AuthoritativeState<'_> {
    pub(super) fn differs_from(&self, predicted: &PredictedState, codec: &RowCodec) -> bool {
        predicted.base != self.base || codec.diff(&predicted.row, self.row, self.fields) != 0
    }

    /// Describes each mispredicted field, and then the base if that was wrong too.
    pub(crate) fn corrections(
        &self,
        predicted: &PredictedState,
        type_name: &str,
        codec: &RowCodec,
    ) -> Vec<Correction> {
        let correction = |field, [predicted, actual]: [Value; 2]| Correction {
            tick: self.tick,
            actor: self.actor,
            field,
            predicted,
            actual,
        };
        let mut corrections = Vec::new();
        for field in fields_of(codec.diff(&predicted.row, self.row, self.fields)) {
            let name = format!("{type_name}.{}", codec.descriptor().names[field]);
            let values = [&predicted.row, self.row].map(|row| codec.show(row, field));
            corrections.push(correction(name, values));
        }
        if predicted.base != self.base {
            let values = [predicted.base, self.base]
                .map(|base| base.map_or(Value::Nothing, |base| Value::Text(base.to_string())));
            corrections.push(correction(format!("{type_name}'s base"), values));
        }
        corrections
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prediction::fixture::{X, codec, id, row_at};

    #[test]
    fn a_wrong_base_and_each_wrong_field_that_the_owner_may_see_are_corrections() {
        let (codec, row) = (codec(), row_at(2.0));
        let predicted = PredictedState::new(row_at(1.0), None);
        let wrong = |fields, base| {
            let state = AuthoritativeState {
                actor: id(1),
                tick: 9,
                row: &row,
                fields,
                base,
                last_move: 1,
                has_changed: true,
            };
            let corrections = state.corrections(&predicted, "Pawn", &codec);
            assert_eq!(state.differs_from(&predicted, &codec), !corrections.is_empty());
            corrections.into_iter().map(|correction| correction.field).collect::<Vec<_>>()
        };
        assert_eq!(wrong(X, Some(id(2))), ["Pawn.x", "Pawn's base"]);
        assert_eq!(wrong(X, None), ["Pawn.x"]);
        assert_eq!(wrong(0, Some(id(2))), ["Pawn's base"]);
        assert!(wrong(0, None).is_empty());
    }
}
