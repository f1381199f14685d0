//! Deltas of values with members: only those that changed are written.

use super::{BitReader, BitWriter, Capture, Malformed, Past, Rule, Wire};

/// Writes one member of a struct, tuple or variant: whole without a past, else a flag and a delta.
#[inline]
pub fn write_member<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    repr: &T::Repr,
    past: Option<Past<T::Repr>>,
    writer: &mut BitWriter,
) {
    match past {
        None => T::write(rule, repr, writer),
        Some(past) => {
            if writer.flag(repr != past.base) {
                T::write_delta(rule, repr, past, writer);
            }
        }
    }
}

/// Reads what [`write_member`] wrote.
#[inline]
pub fn read_member<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    past: Option<Past<T::Repr>>,
    reader: &mut BitReader,
) -> Result<T::Repr, Malformed> {
    match past {
        None => T::read(rule, reader),
        Some(past) if reader.flag()? => T::read_delta(rule, past, reader),
        Some(past) => Ok(past.base.clone()),
    }
}

/// Captures the fallback of a member or a variant.
pub fn captured<T: Wire<Q>, Q: Copy>(rule: Rule<Q>, value: &T) -> T::Repr {
    T::capture(rule, value, &mut Capture::default())
}
