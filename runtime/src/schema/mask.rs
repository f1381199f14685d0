//! Sets of an actor's fields.

use crate::wire::{BitReader, BitWriter, Malformed};

/// One bit per replicated field, in the order of declaration.
pub(crate) type FieldMask = u128;

pub(crate) const MAX_FIELDS: usize = FieldMask::BITS as usize;
/// Up to this many candidates, a flag for each is shorter than a list.
const MAX_FLAGGED: u32 = 10;
const GAP_ORDER: u32 = 2;

#[inline]
pub(crate) const fn bit(field: usize) -> FieldMask {
    1 << field
}

/// The indices in `mask`, lowest first.
#[inline]
pub(crate) fn fields_of(mut mask: FieldMask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let field = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(field)
    })
}

#[inline]
fn is_many(candidates: FieldMask) -> bool {
    candidates >> MAX_FLAGGED != 0 && candidates.count_ones() > MAX_FLAGGED
}

/// How many they are, if they are a type's first fields, whose flags are the mask itself.
#[inline]
fn as_prefix(candidates: FieldMask) -> Option<u32> {
    let low = u64::try_from(candidates).ok()?;
    (low & low.wrapping_add(1) == 0).then(|| low.trailing_ones())
}

/// Writes which of `candidates` are in `subset`.
pub(crate) fn write_subset(subset: FieldMask, candidates: FieldMask, writer: &mut BitWriter) {
    let members = fields_of(candidates).map(|field| subset & bit(field) != 0);
    if !is_many(candidates) || writer.flag(subset.count_ones() * 6 > candidates.count_ones()) {
        if let Some(count) = as_prefix(candidates) {
            return writer.write((subset & candidates) as u64, count);
        }
        for is_member in members {
            writer.flag(is_member);
        }
        return;
    }
    let mut gap = 0;
    for is_member in members {
        if is_member {
            writer.flag(true);
            writer.write_golomb(std::mem::take(&mut gap), GAP_ORDER);
        } else {
            gap += 1;
        }
    }
    writer.flag(false);
}

pub(crate) fn read_subset(
    candidates: FieldMask,
    reader: &mut BitReader,
) -> Result<FieldMask, Malformed> {
    let mut subset = 0;
    let mut rest = fields_of(candidates);
    if !is_many(candidates) || reader.flag()? {
        if let Some(count) = as_prefix(candidates) {
            return reader.read(count).map(FieldMask::from);
        }
        for field in rest {
            subset |= FieldMask::from(reader.flag()?) << field;
        }
        return Ok(subset);
    }
    while reader.flag()? {
        let gap = reader.read_up_to(MAX_FIELDS, GAP_ORDER)?;
        subset |= bit(rest.nth(gap).ok_or(Malformed("an unknown field"))?);
    }
    Ok(subset)
}
