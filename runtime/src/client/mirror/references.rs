//! Which notified fields name which actors.

use std::collections::BTreeSet;

use crate::schema::{AnyId, FieldMask, Origin, bit, fields_of};
use crate::state::Row;
use crate::state::StructCodec;

const ANY_ID: std::ops::RangeInclusive<AnyId> = AnyId::from_bits(0)..=AnyId::from_bits(u64::MAX);

#[derive(Default)]
pub(super) struct References {
    /// Target, holder, field.
    by_target: BTreeSet<(AnyId, AnyId, usize)>,
    /// Holder, field, target.
    by_holder: BTreeSet<(AnyId, usize, AnyId)>,
}

impl References {
    pub(super) fn update(
        &mut self,
        codec: &StructCodec,
        holder: AnyId,
        snapshot: &Row,
        fields: FieldMask,
    ) {
        for field in fields_of(fields) {
            self.forget(holder, field..=field);
            codec.references(snapshot, bit(field), &mut |target| {
                self.by_target.insert((AnyId::from_bits(target), holder, field));
                self.by_holder.insert((holder, field, AnyId::from_bits(target)));
            });
        }
    }

    pub(super) fn forget(&mut self, holder: AnyId, fields: std::ops::RangeInclusive<usize>) {
        let range =
            (holder, *fields.start(), *ANY_ID.start())..=(holder, *fields.end(), *ANY_ID.end());
        for (_, field, target) in self.by_holder.extract_if(range, |_| true) {
            self.by_target.remove(&(target, holder, field));
        }
    }

    pub(super) fn forget_level(&mut self) {
        self.by_target.retain(|(_, holder, _)| holder.origin() != Origin::Level);
        self.by_holder.retain(|(holder, ..)| holder.origin() != Origin::Level);
    }

    /// The holders and fields that name `target`.
    pub(super) fn to(&self, target: AnyId) -> impl Iterator<Item = (AnyId, usize)> + '_ {
        let range = (target, *ANY_ID.start(), 0)..=(target, *ANY_ID.end(), usize::MAX);
        self.by_target.range(range).map(|(_, holder, field)| (*holder, *field))
    }
}
