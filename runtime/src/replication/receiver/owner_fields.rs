//! How new each of one copy's `from = owner` fields is.
//!
//! Their values come in updates, in oversized messages and in corrections, and any of those may
//! overtake another. So each field keeps the tick of its value, and takes only a later one.

use crate::schema::FieldMask;
use crate::state::Row;

/// What a key frame has of a copy that its client has owned.
pub(super) struct Restored {
    pub(super) row: Row,
    pub(super) is_owned: bool,
}

#[derive(Default)]
pub(super) struct OwnerFields {
    /// Each field that has had a value is in one of these.
    ticks: Vec<(u64, FieldMask)>,
    has_been_owned: bool,
    /// Until the game has the copy.
    restored: Option<Restored>,
}

impl OwnerFields {
    pub(super) fn restored(restored: Restored, ticks: Vec<(u64, FieldMask)>) -> Self {
        Self { ticks, has_been_owned: true, restored: Some(restored) }
    }

    pub(super) fn take_restored(&mut self) -> Option<Restored> {
        self.restored.take()
    }

    /// Returns those of `fields` whose values are from before `tick`, and gives them that tick.
    pub(super) fn renew(&mut self, fields: FieldMask, tick: u64) -> FieldMask {
        let newer = self.ticks.iter().filter(|(own, _)| *own >= tick);
        let older = newer.fold(fields, |rest, (_, fields)| rest & !fields);
        if older != 0 {
            self.ticks.retain_mut(|(_, fields)| {
                *fields &= !older;
                *fields != 0
            });
            self.ticks.push((tick, older));
        }
        older
    }

    pub(super) fn note_owned(&mut self) {
        self.has_been_owned = true;
    }

    /// The fields by their ticks, if the client has ever been the owner. Otherwise updates and oversized
    /// messages say all.
    pub(super) fn ticks_if_once_owned(&self) -> Option<&[(u64, FieldMask)]> {
        self.has_been_owned.then_some(&self.ticks)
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
        assert_eq!(fields.ticks, [(9, 0b001), (7, 0b110)]);
    }
}
