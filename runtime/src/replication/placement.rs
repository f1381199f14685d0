//! What a client tells the server of a level actor that it has placed: enough to find out whether
//! both loaded the same values.
//!
//! Each conditional field has a digest of its own. Otherwise a hidden field that differs would have
//! the visible ones sent, and a client could test a guess at it.

use crate::schema::{Descriptor, FieldMask, bit, fields_of, fingerprint};
use crate::state::Delta;
use crate::state::Row;
use crate::state::RowCodec;
use crate::wire::{BitReader, BitWriter, Malformed};

/// The sets of fields that have a digest each.
fn digested(descriptor: &Descriptor) -> impl Iterator<Item = FieldMask> {
    std::iter::once(descriptor.all & !descriptor.conditional)
        .chain(fields_of(descriptor.conditional).map(bit))
}

/// One level actor as one machine loaded it.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    kind: usize,
    /// `None` for a part that has its defaults.
    digests: Box<[Option<u32>]>,
}

impl Placement {
    pub(crate) fn new(kind: usize, codec: &RowCodec, row: &Row) -> Self {
        let known = codec.as_known(row.into(), FieldMask::MAX);
        let row = known.row();
        let digest = |fields| {
            (codec.diff(row, codec.default_row(), fields) != 0).then(|| {
                let mut writer = BitWriter::default();
                Delta::from_default(codec).write_whole(row, fields, &mut writer);
                let hash = fingerprint([&*writer.to_bytes()]);
                (hash ^ hash >> u32::BITS) as u32
            })
        };
        Self { kind, digests: digested(codec.descriptor()).map(digest).collect() }
    }

    /// The fields in which the other may differ. `descriptor` is that of this one's type.
    pub(crate) fn mismatch(&self, other: &Self, descriptor: &Descriptor) -> FieldMask {
        if self.kind != other.kind {
            return descriptor.all;
        }
        let pairs = digested(descriptor).zip(self.digests.iter().zip(&other.digests));
        pairs.filter(|(_, (ours, theirs))| ours != theirs).fold(0, |all, (fields, _)| all | fields)
    }

    /// About how much memory it takes in a table.
    pub(crate) fn size_bytes(&self) -> usize {
        2 * size_of::<Self>() + size_of_val(&*self.digests)
    }

    /// Writes the next entry of a list, whose last had the key `previous`.
    pub(crate) fn write(&self, key: u32, previous: u32, kinds: usize, writer: &mut BitWriter) {
        // The list needs no end mark, because a message's padding has no set bit.
        writer.flag(true);
        writer.write_signed(key.wrapping_sub(previous).cast_signed().into(), 1);
        writer.write_choice(self.kind, kinds);
        for digest in &self.digests {
            writer.flag(digest.is_some());
            if let Some(digest) = digest {
                writer.write((*digest).into(), u32::BITS);
            }
        }
    }

    /// The next key and placement, or `None` at the end of the list. For the number of a type, `type_of` gives the
    /// server's, if it has that, and how many fields have a condition.
    pub(crate) fn read(
        previous: u32,
        kinds: usize,
        type_of: impl Fn(usize) -> (Option<usize>, usize),
        reader: &mut BitReader,
    ) -> Result<Option<(u32, Self)>, Malformed> {
        if reader.finish().is_ok() {
            return Ok(None);
        }
        if !reader.flag()? || kinds == 0 {
            return Err(Malformed("there is data after the end"));
        }
        let key = previous.wrapping_add(reader.read_signed(1)? as u32);
        let (kind, conditional_count) = type_of(reader.read_choice(kinds)?);
        let (kind, mut digests) = (kind.unwrap_or(usize::MAX), Vec::new());
        for _ in 0..=conditional_count {
            digests.push(if reader.flag()? { Some(reader.read(u32::BITS)? as u32) } else { None });
        }
        Ok(Some((key, Self { kind, digests: digests.into() })))
    }
}
