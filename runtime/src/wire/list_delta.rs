//! Lists on the wire: whole, or as edits to the version that the reader has.
//!
//! A delta is a row of edits, each after a run of kept elements. One changed, inserted or removed
//! element costs about one element, wherever it is.

use std::hash::Hasher;
use std::marker::PhantomData;

use fnv::FnvHasher;

use super::list_edits::{Edit, choose_edits};
use super::shared::Shared;
use super::value::{Hint, Span};
use super::{BitReader, BitWriter, Malformed, Past, Repr, Rule, Wire};

/// How the elements of a list are coded.
pub(crate) trait Elements: Copy {
    type Repr: Repr;
    /// The memory that one element takes once decoded and restored.
    const FOOTPRINT: usize;

    fn write(self, repr: &Self::Repr, past: Option<Past<Self::Repr>>, writer: &mut BitWriter);
    fn read(
        self,
        past: Option<Past<Self::Repr>>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed>;
}

/// Elements of type `T`.
pub(super) struct Plain<T, Q>(Rule<Q>, PhantomData<fn() -> T>);

impl<T, Q: Copy> Plain<T, Q> {
    pub(super) fn new(list: Rule<Q>) -> Self {
        Self(list.inner(), PhantomData)
    }
}

impl<T, Q: Copy> Clone for Plain<T, Q> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, Q: Copy> Copy for Plain<T, Q> {}

impl<T: Wire<Q>, Q: Copy> Elements for Plain<T, Q> {
    type Repr = T::Repr;
    const FOOTPRINT: usize = size_of::<T>() + size_of::<T::Repr>();

    fn write(self, repr: &T::Repr, past: Option<Past<T::Repr>>, writer: &mut BitWriter) {
        match past {
            Some(past) => T::write_delta(self.0, repr, past, writer),
            None => T::write(self.0, repr, writer),
        }
    }

    fn read(
        self,
        past: Option<Past<T::Repr>>,
        reader: &mut BitReader,
    ) -> Result<T::Repr, Malformed> {
        match past {
            Some(past) => T::read_delta(self.0, past, reader),
            None => T::read(self.0, reader),
        }
    }
}

pub(crate) fn write_list<E: Elements>(elements: E, list: &[E::Repr], writer: &mut BitWriter) {
    writer.write_length(list.len());
    // A guess: most long lists are of bytes or more.
    writer.reserve(8 * list.len());
    for element in list {
        // Every element takes a bit at least, so that a short packet cannot hold a long loop.
        let before = writer.len_bits();
        elements.write(element, None, writer);
        if writer.len_bits() == before {
            writer.flag(false);
        }
    }
}

pub(crate) fn read_list<E: Elements>(
    elements: E,
    max_len: usize,
    reader: &mut BitReader,
) -> Result<Shared<[E::Repr]>, Malformed> {
    let mut list = Vec::new();
    reader.nested(|reader| read_run(elements, max_len, &mut list, reader))?;
    Ok(Shared::new(list))
}

fn read_run<E: Elements>(
    elements: E,
    max_len: usize,
    list: &mut Vec<E::Repr>,
    reader: &mut BitReader,
) -> Result<(), Malformed> {
    for _ in 0..reader.read_length(max_len)? {
        let before = reader.position();
        reader.charge(E::FOOTPRINT)?;
        list.push(elements.read(None, reader)?);
        if reader.position() == before {
            reader.flag()?;
        }
    }
    Ok(())
}

/// Elements move about, so an older version of the list says nothing about one of them.
fn element_past<R>(base: &R, span: Span) -> Option<Past<'_, R>> {
    Some(Past { base, older: None, span, hint: Hint::None })
}

/// Hashes an element's encoding, which unlike its memory is the same on every platform.
fn hasher<E: Elements>(elements: E) -> impl FnMut(&E::Repr) -> u64 {
    let (mut bits, mut bytes) = (BitWriter::default(), Vec::new());
    move |element| {
        bits.clear();
        elements.write(element, None, &mut bits);
        bits.copy_to(&mut bytes);
        let mut hasher = FnvHasher::default();
        hasher.write(&bytes);
        hasher.finish()
    }
}

pub(crate) fn write_edits<E: Elements>(
    elements: E,
    list: &[E::Repr],
    past: Past<Shared<[E::Repr]>>,
    writer: &mut BitWriter,
) {
    let (mut old, mut new) = (&past.base[..], list);
    let mut kept = 0;
    let start_edit = |kept: &mut usize, writer: &mut BitWriter| {
        writer.flag(true);
        writer.write_golomb(std::mem::take(kept) as u64, 0);
    };
    for edit in choose_edits(old, new, hasher(elements)) {
        match edit {
            Edit::Keep(count) => {
                kept += count;
                (old, new) = (&old[count..], &new[count..]);
            }
            Edit::Patch(count) => {
                for (base, element) in old.iter().zip(&new[..count]) {
                    start_edit(&mut kept, writer);
                    writer.flag(true);
                    elements.write(element, element_past(base, past.span), writer);
                }
                (old, new) = (&old[count..], &new[count..]);
            }
            Edit::Insert(count) => {
                start_edit(&mut kept, writer);
                writer.write(0b10, 2);
                write_list(elements, &new[..count], writer);
                new = &new[count..];
            }
            Edit::Remove(count) => {
                start_edit(&mut kept, writer);
                writer.write(0b00, 2);
                writer.write_length(count);
                old = &old[count..];
            }
        }
    }
    writer.flag(false);
}

pub(crate) fn read_edits<E: Elements>(
    elements: E,
    max_len: usize,
    past: Past<Shared<[E::Repr]>>,
    reader: &mut BitReader,
) -> Result<Shared<[E::Repr]>, Malformed> {
    let mut old = &past.base[..];
    let mut list = Vec::with_capacity(old.len());
    reader.nested(|reader| {
        while reader.flag()? {
            let (kept, rest) = old.split_at(reader.read_up_to(old.len(), 0)?);
            list.extend_from_slice(kept);
            old = rest;
            if reader.flag()? {
                let base = old.split_off_first().ok_or(Malformed("an edit is past the end"))?;
                list.push(elements.read(element_past(base, past.span), reader)?);
            } else if reader.flag()? {
                read_run(elements, max_len.saturating_sub(list.len()), &mut list, reader)?;
            } else {
                old = &old[reader.read_length(old.len())?..];
            }
        }
        Ok(())
    })?;
    list.extend_from_slice(old);
    if list.len() > max_len {
        return Err(Malformed("a collection is over its `max_len`"));
    }
    Ok(Shared::new(list))
}
