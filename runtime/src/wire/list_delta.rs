//! Lists on the wire: whole, or as edits to the version that the reader has.
//!
//! A delta is a row of edits, each after a run of kept elements. One changed, inserted or removed
//! element costs about one element, wherever it is.

use std::marker::PhantomData;

use super::shared::Shared;
use super::value::{Hint, Span};
use super::{BitReader, BitWriter, Malformed, Past, Repr, Rule, Wire};

/// How far ahead to look for the place where two lists agree again.
const LOOKAHEAD: usize = 64;
/// Equal elements in a row that count as agreeing; fewer match by chance in lists of small numbers.
const AGREEMENT: usize = 3;

/// How the elements of a list are coded.
pub(super) trait Elements: Copy {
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

pub(super) fn write_list<E: Elements>(elements: E, list: &[E::Repr], writer: &mut BitWriter) {
    writer.write_length(list.len());
    for element in list {
        // Every element takes a bit at least, so that a short packet cannot hold a long loop.
        let before = writer.len_bits();
        elements.write(element, None, writer);
        if writer.len_bits() == before {
            writer.flag(false);
        }
    }
}

pub(super) fn read_list<E: Elements>(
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

#[derive(Clone, Copy)]
enum Edit {
    Patch,
    Insert(usize),
    Remove(usize),
}

/// Chooses the edit for two lists that differ at their start.
fn next_edit<R: Eq>(old: &[R], new: &[R], search: bool) -> Edit {
    if old.is_empty() {
        return Edit::Insert(new.len());
    }
    if new.is_empty() {
        return Edit::Remove(old.len());
    }
    let agree = |old: &[R], new: &[R]| old.iter().zip(new).take(AGREEMENT).all(|(a, b)| a == b);
    if !search || (old.len().min(new.len()) > 1 && agree(&old[1..], &new[1..])) {
        return Edit::Patch;
    }
    // The difference in length is where a single large edit ends.
    for shift in (1..=LOOKAHEAD).chain([old.len().abs_diff(new.len())]) {
        if shift < old.len() && agree(&old[shift..], new) {
            return Edit::Remove(shift);
        }
        if shift < new.len() && agree(old, &new[shift..]) {
            return Edit::Insert(shift);
        }
    }
    Edit::Patch
}

/// The lengths of what two lists share at their start and, in what is left, at their end.
pub(super) fn shared_ends<R: Eq>(old: &[R], new: &[R]) -> (usize, usize) {
    let head = shared_start(old, new);
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev());
    (head, tail.take_while(|(a, b)| a == b).count())
}

fn shared_start<R: Eq>(old: &[R], new: &[R]) -> usize {
    old.iter().zip(new).take_while(|(a, b)| a == b).count()
}

/// Elements move about, so an older version of the list says nothing about one of them.
fn element_past<R>(base: &R, span: Span) -> Option<Past<'_, R>> {
    Some(Past { base, older: None, span, hint: Hint::None })
}

pub(super) fn write_edits<E: Elements>(
    elements: E,
    list: &[E::Repr],
    past: Past<Shared<[E::Repr]>>,
    writer: &mut BitWriter,
) {
    let (_, tail) = shared_ends(past.base, list);
    let (mut old, mut new) = (&past.base[..past.base.len() - tail], &list[..list.len() - tail]);
    let mut patches_in_a_row = 0usize;
    loop {
        let kept = shared_start(old, new);
        (old, new) = (&old[kept..], &new[kept..]);
        if !writer.flag(!old.is_empty() || !new.is_empty()) {
            return;
        }
        writer.write_golomb(kept as u64, 0);
        patches_in_a_row = if kept == 0 { patches_in_a_row + 1 } else { 1 };
        // Searching at every element would be slow for a list in which everything changed.
        match next_edit(old, new, patches_in_a_row.is_power_of_two()) {
            Edit::Patch => {
                writer.flag(true);
                elements.write(&new[0], element_past(&old[0], past.span), writer);
                (old, new) = (&old[1..], &new[1..]);
            }
            Edit::Insert(count) => {
                writer.write(0b10, 2);
                write_list(elements, &new[..count], writer);
                new = &new[count..];
            }
            Edit::Remove(count) => {
                writer.write(0b00, 2);
                writer.write_length(count);
                old = &old[count..];
            }
        }
    }
}

pub(super) fn read_edits<E: Elements>(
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
