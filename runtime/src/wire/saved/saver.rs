//! Writes values for a save.
//!
//! This runs while the tick waits, with 100 ns for a whole actor, so it writes CBOR's few headers
//! itself. Reading goes through ciborium.

use std::ops::Range;

use foldhash::HashMap;

use super::{MAX_SAVED_DEPTH, Names, Record, tag};
use crate::wire::{Rule, Wire};

const UNSIGNED: u8 = 0x00;
const NEGATIVE: u8 = 0x20;
const BYTES: u8 = 0x40;
const TEXT: u8 = 0x60;
const ARRAY: u8 = 0x80;
const TAG: u8 = 0xc0;
const OPEN_ARRAY: u8 = 0x9f;
const FALSE: u8 = 0xf4;
const NULL: u8 = 0xf6;
const F32: u8 = 0xfa;
const F64: u8 = 0xfb;
const BREAK: u8 = 0xff;

/// Says why some bytes would not load, if they would not.
pub(crate) type Check = fn(&[u8]) -> Result<(), String>;

/// All that a [`Saver`] was given.
#[derive(Default)]
pub(crate) struct Written {
    pub(crate) bytes: Vec<u8>,
    pub(crate) names: Vec<Names>,
    /// Too slow for the tick, so they are left to whoever writes the file.
    pub(crate) checks: Vec<(Check, Range<usize>)>,
}

impl Written {
    /// An empty saver in the same memory, with room for a quarter more than this held.
    pub(crate) fn recycle(self) -> Saver {
        let Self { bytes, checks, .. } = self;
        Saver {
            bytes: emptied(bytes, 0),
            checks: emptied(checks, (|_| Ok(()), 0..0)),
            ..Saver::default()
        }
    }
}

fn emptied<T: Clone>(mut items: Vec<T>, filler: T) -> Vec<T> {
    let room = items.len() / 4;
    items.reserve_exact(room);
    // The system supplies a page when it is first written, which had better be now.
    items.resize(items.len() + room, filler);
    items.shrink_to_fit();
    items.clear();
    items
}

/// Is given values in turn. It notes the first problem, so that saving itself cannot fail.
#[derive(Debug, Default)]
pub struct Saver {
    bytes: Vec<u8>,
    records: Vec<&'static Record>,
    /// By a record's address.
    numbers: HashMap<usize, u64>,
    checks: Vec<(Check, Range<usize>)>,
    depth: usize,
    problem: Option<String>,
}

impl Saver {
    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), ..Self::default() }
    }

    pub(crate) fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Appends a value.
    #[inline(never)]
    pub fn put<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &T) {
        T::write_saved(rule, value, self);
    }

    /// Appends a struct or a variant, whose members `save` appends.
    #[inline]
    pub fn record(&mut self, record: &'static Record, save: impl FnOnce(&mut Self)) {
        self.begin_record(record);
        self.nested(2, save);
    }

    fn begin_record(&mut self, record: &'static Record) {
        let number = *self.numbers.entry(std::ptr::from_ref(record).addr()).or_insert_with(|| {
            self.records.push(record);
            self.records.len() as u64 - 1
        });
        self.head(TAG, tag::FIRST_RECORD + number);
        self.head(ARRAY, record.members.len() as u64);
    }

    #[inline(always)]
    fn head(&mut self, major: u8, value: u64) {
        if value < 24 {
            return self.bytes.push(major | value as u8);
        }
        // The next power of two of bytes that holds it. A copy of fixed size needs no call.
        let order = (value.ilog2() / 8 + 1).next_power_of_two().ilog2();
        let (len, end) = (1 << order, self.bytes.len() + 1 + (1 << order));
        let mut head = [major | (24 + order as u8); 9];
        head[1..].copy_from_slice(&(value << (64 - 8 * len)).to_be_bytes());
        self.bytes.extend_from_slice(&head);
        self.bytes.truncate(end);
    }

    #[inline(always)]
    fn nested(&mut self, levels: usize, save: impl FnOnce(&mut Self)) {
        if self.depth + levels > MAX_SAVED_DEPTH {
            return self.refuse_depth();
        }
        self.depth += levels;
        save(self);
        self.depth -= levels;
    }

    #[cold]
    fn refuse_depth(&mut self) {
        self.refuse(format!("a value is nested more than {MAX_SAVED_DEPTH} deep"));
    }

    #[inline(always)]
    pub(crate) fn unsigned(&mut self, value: u64) {
        self.head(UNSIGNED, value);
    }

    #[inline(always)]
    pub(crate) fn signed(&mut self, value: i64) {
        match u64::try_from(value) {
            Ok(value) => self.head(UNSIGNED, value),
            Err(_) => self.head(NEGATIVE, (!value).cast_unsigned()),
        }
    }

    #[inline(always)]
    pub(crate) fn bool(&mut self, value: bool) {
        self.bytes.push(FALSE + u8::from(value));
    }

    #[inline(always)]
    pub(crate) fn f32(&mut self, value: f32) {
        let [a, b, c, d] = value.to_be_bytes();
        self.bytes.extend_from_slice(&[F32, a, b, c, d]);
    }

    #[inline(always)]
    pub(crate) fn f64(&mut self, value: f64) {
        self.bytes.push(F64);
        self.bytes.extend_from_slice(&value.to_be_bytes());
    }

    #[inline(always)]
    pub(crate) fn null(&mut self) {
        self.bytes.push(NULL);
    }

    #[inline]
    pub(crate) fn text(&mut self, text: &str) {
        self.head(TEXT, text.len() as u64);
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.head(BYTES, bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    /// [`Self::bytes`] that `check` is to be asked about.
    pub(crate) fn checked_bytes(&mut self, bytes: &[u8], check: Check) {
        self.bytes(bytes);
        self.checks.push((check, self.bytes.len() - bytes.len()..self.bytes.len()));
    }

    /// A tag around the one value that `save` appends.
    #[inline(always)]
    pub(crate) fn tagged(&mut self, tag: u64, save: impl FnOnce(&mut Self)) {
        self.head(TAG, tag);
        self.nested(1, save);
    }

    /// An array of the `len` values that `save` appends.
    #[inline(always)]
    pub(crate) fn array(&mut self, len: usize, save: impl FnOnce(&mut Self)) {
        self.head(ARRAY, len as u64);
        self.nested(1, save);
    }

    /// An array of however many values `save` appends.
    #[inline(always)]
    pub(crate) fn open_array(&mut self, save: impl FnOnce(&mut Self)) {
        self.bytes.push(OPEN_ARRAY);
        self.nested(1, save);
        self.bytes.push(BREAK);
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn refuse(&mut self, problem: String) {
        self.problem.get_or_insert(problem);
    }

    #[inline]
    pub(crate) fn take_problem(&mut self) -> Option<String> {
        self.problem.take()
    }

    pub(crate) fn finish(self) -> Written {
        let names = self.records.iter().map(|record| Names {
            variant: record.variant.to_owned(),
            members: record.members.iter().map(|&name| name.to_owned()).collect(),
        });
        Written { names: names.collect(), bytes: self.bytes, checks: self.checks }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_of_every_size_are_written_as_ciborium_writes_them() {
        let sizes = (0..64).flat_map(|shift| [(1u64 << shift) - 1, 1 << shift]);
        for size in sizes.chain([23, 24, u64::MAX]) {
            let (mut saver, mut expected) = (Saver::default(), Vec::new());
            saver.array(2, |saver| {
                saver.unsigned(size);
                saver.signed(!size.cast_signed());
            });
            ciborium::into_writer(&(size, !size.cast_signed()), &mut expected).unwrap();
            assert_eq!(saver.finish().bytes, expected, "{size}");
        }
    }
}
