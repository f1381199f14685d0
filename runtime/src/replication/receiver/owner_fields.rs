//! How new each of one copy's `from = owner` fields is.
//!
//! Their values come in updates, in oversized messages and in corrections, and any of those may
//! overtake another. So each field keeps the tick of its value, and takes only a later one.

use crate::schema::{FieldMask, FieldStamps};
use crate::state::Row;

/// What a key frame has of them, until the game has the copy.
pub(super) struct Restored {
    pub(super) row: Row,
    pub(super) is_owned: bool,
}

#[derive(Default)]
pub(super) struct OwnerFields {
    /// For each field that has had a value.
    ticks: FieldStamps,
    /// The tick of the last applied state in which the client was the owner, or zero.
    owned_in: u64,
    /// The tick of the last state, applied or not, in which it was not.
    unowned_in: u64,
    restored: Option<Restored>,
}

impl OwnerFields {
    pub(super) fn restored(restored: Restored, owned_in: u64, ticks: FieldStamps) -> Self {
        Self { ticks, owned_in, unowned_in: 0, restored: Some(restored) }
    }

    pub(super) fn take_restored(&mut self) -> Option<Restored> {
        self.restored.take()
    }

    /// Returns those of `fields` whose values are from before `tick`, and gives them that tick.
    pub(super) fn renew(&mut self, fields: FieldMask, tick: u64) -> FieldMask {
        let older = fields & !self.ticks.matching(|own| own >= tick);
        self.ticks.set(older, tick);
        older
    }

    /// [`Self::renew`] for an update or an oversized message. One from before the client last owned the
    /// object may be older than its own writes.
    pub(super) fn renew_unless_owned_since(&mut self, fields: FieldMask, tick: u64) -> FieldMask {
        if tick > self.owned_in { self.renew(fields, tick) } else { 0 }
    }

    pub(super) fn note_owned(&mut self, tick: u64) {
        self.owned_in = tick;
    }

    pub(super) fn note_unowned(&mut self, tick: u64) {
        self.unowned_in = tick;
    }

    /// Whether a state has come, since the last one as the owner, that takes the object from the client.
    pub(super) fn was_lost(&self) -> bool {
        self.unowned_in > self.owned_in
    }

    pub(super) fn owned_in(&self) -> u64 {
        self.owned_in
    }

    pub(super) fn ticks(&self) -> &[(u64, FieldMask)] {
        self.ticks.entries()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_takes_only_a_later_value() {
        let mut fields = OwnerFields::default();
        let offers = [(0b011, 5), (0b110, 3), (0b111, 5), (0b001, 9), (0b111, 7), (0b111, 7)];
        let taken = offers.map(|(offered, tick)| fields.renew(offered, tick));
        assert_eq!(taken, [0b011, 0b100, 0b100, 0b001, 0b110, 0]);
        assert_eq!(fields.ticks(), [(9, 0b001), (7, 0b110)]);
    }
}
