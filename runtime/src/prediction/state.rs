//! What a client predicted of an actor, what the server computed, and how the two differ.

use crate::insight::Correction;
use crate::schema::{AnyId, FieldMask, bit, fields_of};
use crate::state::{AsFields, Row, RowCodec, StructCodec};
use crate::wire::{Leeway, Value};

/// An actor's `predict` fields and its base, as a move or a tick left them on the client.
pub(crate) struct PredictedState {
    row: Row,
    /// The fields that lay between two of their quantiser's levels.
    rounded: FieldMask,
    /// Physics may have had a part in it, which seldom gives the same last bits on two machines.
    has_noise: bool,
    base: Option<AnyId>,
}

impl PredictedState {
    pub(crate) fn of(
        codec: &StructCodec,
        actor: &(impl AsFields + ?Sized),
        base: Option<AnyId>,
    ) -> Self {
        let (row, captured) = codec.rounded_row_of(actor, codec.descriptor().predicted);
        Self { row, rounded: captured.rounded, has_noise: false, base }
    }

    /// [`Self::of`] a member of the predicted set.
    pub(crate) fn of_member(
        codec: &StructCodec,
        actor: &(impl AsFields + ?Sized),
        base: Option<AnyId>,
    ) -> Self {
        Self { has_noise: true, ..Self::of(codec, actor, base) }
    }

    /// For an actor whose `fields` have been rounded already.
    pub(crate) fn with_remainder(self, fields: FieldMask) -> Self {
        Self { rounded: self.rounded | fields, ..self }
    }
}

/// The server's state of an actor that this client predicts.
pub(crate) struct AuthoritativeState {
    pub(crate) actor: AnyId,
    /// The server's tick.
    pub(crate) tick: u64,
    pub(crate) row: Row,
    /// The `predict` fields that no condition hides from this client.
    pub(crate) fields: FieldMask,
    pub(crate) base: Option<AnyId>,
    /// The serial of the last move that it includes.
    pub(crate) last_move: u64,
    /// The fields that differ from the server's previous state, and whether the base does.
    pub(crate) changed: FieldMask,
    pub(crate) is_rebased: bool,
}

/// How a prediction differs from the server's state.
///
/// Both ends compute with exact values, but a client gets the server's rounded. So the two may be up to half a
/// step apart for good, and then round to neighbouring levels now and then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mismatch {
    /// The fields in which the server's value is to replace the client's.
    pub(crate) fields: FieldMask,
    pub(crate) is_base_wrong: bool,
    /// It is more than rounding explains.
    pub(crate) is_correction: bool,
}

impl Mismatch {
    pub(crate) fn is_any(self) -> bool {
        self.fields != 0 || self.is_base_wrong
    }
}

impl AuthoritativeState {
    /// A difference that rounding explains is let be in the fields that are `moving`, since a later
    /// state will settle those.
    pub(crate) fn compare(
        &self,
        predicted: &PredictedState,
        codec: &RowCodec,
        moving: FieldMask,
    ) -> Mismatch {
        let differing = codec.diff(&predicted.row, &self.row, self.fields);
        let PredictedState { rounded, has_noise, .. } = *predicted;
        let leeway = |field| Leeway { has_rounding: rounded & bit(field) != 0, has_noise };
        let near = if differing == 0 {
            0
        } else {
            codec.near(&predicted.row, &self.row, differing, leeway)
        };
        let is_base_wrong = predicted.base != self.base;
        Mismatch {
            fields: differing & !(near & moving),
            is_base_wrong,
            is_correction: is_base_wrong || differing != near,
        }
    }

    /// Describes each of `fields` that differs, and then the base if that was wrong too.
    pub(crate) fn corrections(
        &self,
        (predicted, fields): (&PredictedState, FieldMask),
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
        for field in fields_of(codec.diff(&predicted.row, &self.row, fields)) {
            let name = format!("{type_name}.{}", codec.descriptor().names[field]);
            let values = [&predicted.row, &self.row].map(|row| codec.show(row, field));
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
    use crate::prediction::fixture::{X, codec, id, predicted_at, state_at};

    #[test]
    fn a_wrong_base_and_each_wrong_field_that_the_owner_may_see_are_corrections() {
        let (codec, predicted) = (codec(), predicted_at(1.0));
        let wrong = |fields, base| {
            let state = AuthoritativeState { fields, base, ..state_at(2.0) };
            let mismatch = state.compare(&predicted, &codec, X);
            let corrections = state.corrections((&predicted, mismatch.fields), "Pawn", &codec);
            assert_eq!(mismatch.is_correction, !corrections.is_empty());
            corrections.into_iter().map(|correction| correction.field).collect::<Vec<_>>()
        };
        assert_eq!(wrong(X, Some(id(2))), ["Pawn.x", "Pawn's base"]);
        assert_eq!(wrong(X, None), ["Pawn.x"]);
        assert_eq!(wrong(0, Some(id(2))), ["Pawn's base"]);
        assert!(wrong(0, None).is_empty());
    }

    #[test]
    fn a_neighbouring_level_is_let_be_while_it_moves_and_is_no_correction() {
        let judged = |predicted, moving| {
            let mismatch = state_at(2.0).compare(&predicted_at(predicted), &codec(), moving);
            (mismatch.fields, mismatch.is_correction)
        };
        assert_eq!(
            [judged(1.4, X), judged(1.4, 0), judged(0.4, X)],
            [(0, false), (X, false), (X, true)]
        );
    }
}
