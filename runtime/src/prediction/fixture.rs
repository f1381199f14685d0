//! A replicated type for the tests of this layer.

use super::{AuthoritativeState, PredictedState};
use crate::schema::{AnyId, FieldMask, bit};
use crate::state::{Row, StructCodec};

#[derive(netrole_macros::Actor, Default)]
pub(super) struct Pawn {
    #[replicate(predict, quantize(step = 1.0))]
    pub(super) x: f32,
    #[replicate]
    pub(super) score: u32,
}

pub(super) const X: FieldMask = bit(0);
pub(super) const SCORE: FieldMask = bit(1);

pub(super) fn codec() -> StructCodec {
    StructCodec::of::<Pawn>()
}

pub(super) fn row_at(x: f32) -> Row {
    codec().row_of(&Pawn { x, score: 0 }, X)
}

pub(super) fn id(number: u64) -> AnyId {
    AnyId::from_bits(4 * number)
}

pub(super) fn predicted_at(x: f32) -> PredictedState {
    PredictedState::of(&codec(), &Pawn { x, score: 0 }, None)
}

pub(super) fn state_at(x: f32) -> AuthoritativeState {
    let (actor, row) = (id(1), row_at(x));
    AuthoritativeState {
        actor,
        tick: 0,
        row,
        fields: X,
        base: None,
        last_move: 0,
        changed: X,
        is_rebased: false,
    }
}
