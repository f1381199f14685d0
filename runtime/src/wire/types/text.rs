//! Strings of bytes. A delta keeps the shared start and end and replaces the middle.

use bytes::Bytes;

use super::{HasLength, code_as};
use crate::wire::list_edits::shared_ends;
use crate::wire::shared::Shared;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Past, Rule, Saved, Saver,
    Shape, Value, Wire,
};

impl HasLength for Bytes {}
impl HasLength for String {}

pub(super) fn capture_bytes(bytes: &[u8], max_len: usize, capture: &mut Capture) -> Shared<[u8]> {
    capture.check_len(bytes.len(), max_len);
    Shared::new(bytes)
}

impl Wire for Bytes {
    type Repr = Shared<[u8]>;

    fn show(_: Rule<Exact>, value: &Self) -> Value {
        Value::bytes(value)
    }

    fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
        saver.bytes(value);
    }

    fn read_saved(rule: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        Vec::<u8>::read_saved(rule, saved, loader).map(Self::from)
    }

    fn describe(rule: Rule<Exact>, shape: &mut Shape) {
        shape.scalar(format_args!("Bytes max_len {}", rule.max_len));
    }

    fn capture(rule: Rule<Exact>, value: &Self, capture: &mut Capture) -> Self::Repr {
        capture_bytes(value, rule.max_len, capture)
    }

    fn matches(_: Rule<Exact>, value: &Self, repr: &Self::Repr) -> bool {
        **value == **repr
    }

    fn restore(_: Rule<Exact>, repr: &Self::Repr) -> Result<Self, Malformed> {
        Ok(Self::copy_from_slice(repr))
    }

    fn write(_: Rule<Exact>, repr: &Self::Repr, writer: &mut BitWriter) {
        writer.write_blob(repr);
    }

    fn read(rule: Rule<Exact>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        reader.read_blob(rule.max_len).map(Shared::new)
    }

    fn write_delta(
        _: Rule<Exact>,
        repr: &Self::Repr,
        past: Past<Self::Repr>,
        writer: &mut BitWriter,
    ) {
        let (head, tail) = shared_ends(past.base, repr);
        if !past.base.is_empty() {
            writer.write_golomb(head as u64, 0);
            writer.write_golomb(tail as u64, 0);
        }
        writer.write_blob(&repr[head..repr.len() - tail]);
    }

    fn read_delta(
        rule: Rule<Exact>,
        past: Past<Self::Repr>,
        reader: &mut BitReader,
    ) -> Result<Self::Repr, Malformed> {
        let old = &past.base[..];
        if old.is_empty() {
            return Self::read(rule, reader);
        }
        let head = reader.read_up_to(old.len(), 0)?;
        let tail = reader.read_up_to(old.len() - head, 0)?;
        let middle = reader.read_length(rule.max_len.saturating_sub(head + tail))?;
        let mut bytes = old[..head].to_vec();
        reader.read_bytes(middle, &mut bytes)?;
        bytes.extend_from_slice(&old[old.len() - tail..]);
        Ok(Shared::new(bytes))
    }
}

impl Wire for String {
    type Repr = Shared<[u8]>;

    fn show(_: Rule<Exact>, value: &Self) -> Value {
        Value::Text(value.clone())
    }

    #[inline]
    fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
        saver.text(value);
    }

    fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        saved.as_text().map(Self::from).ok_or_else(|| loader.is_no::<Self>(saved))
    }

    fn describe(rule: Rule<Exact>, shape: &mut Shape) {
        shape.scalar(format_args!("String max_len {}", rule.max_len));
    }

    fn capture(rule: Rule<Exact>, value: &Self, capture: &mut Capture) -> Self::Repr {
        capture_bytes(value.as_bytes(), rule.max_len, capture)
    }

    #[inline]
    fn matches(_: Rule<Exact>, value: &Self, repr: &Self::Repr) -> bool {
        *value.as_bytes() == **repr
    }

    fn restore(_: Rule<Exact>, repr: &Self::Repr) -> Result<Self, Malformed> {
        str::from_utf8(repr).map(Self::from).map_err(|_| Malformed("a string is not UTF-8"))
    }

    code_as!(Bytes, Exact);
}
