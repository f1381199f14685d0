//! The one way for a client to send NaN or infinity.

use super::HasLength;
use crate::wire::{
    BitReader, BitWriter, Capture, Loader, Malformed, Mismatch, Past, Quantizer, Rule, Saved,
    Saver, Serde, Shape, Value, Wire,
};

/// A value whose floats may be NaN or infinite even though a client sends it.
///
/// Without it, such an RPC argument, result or `from = owner` field is not sent, and the client's
/// `drain_errors` says so. A client that sends one all the same is disconnected. The server's own
/// values need no wrapper.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct AnyFloat<T>(pub T);

impl<T: HasLength> HasLength for AnyFloat<T> {}

fn leniently<T>(reader: &mut BitReader, read: impl FnOnce(&mut BitReader) -> T) -> T {
    let needed_finite = std::mem::take(&mut reader.needs_finite);
    let value = read(reader);
    reader.needs_finite = needed_finite;
    value
}

/// Any encoding that a game can ask for.
pub trait Encoding: Copy {}

impl<Q: Quantizer> Encoding for Q {}
impl Encoding for Serde {}

impl<T: Wire<Q>, Q: Encoding> Wire<Q> for AnyFloat<T> {
    type Repr = T::Repr;

    fn show(rule: Rule<Q>, value: &Self) -> Value {
        T::show(rule, &value.0)
    }

    fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
        T::write_saved(rule, &value.0, saver);
    }

    fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        T::read_saved(rule, saved, loader).map(Self)
    }

    fn describe(rule: Rule<Q>, shape: &mut Shape) {
        shape.push("AnyFloat ");
        T::describe(rule, shape);
    }

    fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> T::Repr {
        let had_non_finite = capture.has_non_finite;
        let repr = T::capture(rule, &value.0, capture);
        capture.has_non_finite = had_non_finite;
        repr
    }

    fn matches(rule: Rule<Q>, value: &Self, repr: &T::Repr) -> bool {
        T::matches(rule, &value.0, repr)
    }

    fn restore(rule: Rule<Q>, repr: &T::Repr) -> Result<Self, Malformed> {
        T::restore(rule, repr).map(Self)
    }

    fn write(rule: Rule<Q>, repr: &T::Repr, writer: &mut BitWriter) {
        T::write(rule, repr, writer);
    }

    fn read(rule: Rule<Q>, reader: &mut BitReader) -> Result<T::Repr, Malformed> {
        leniently(reader, |reader| T::read(rule, reader))
    }

    fn write_delta(rule: Rule<Q>, repr: &T::Repr, past: Past<T::Repr>, writer: &mut BitWriter) {
        T::write_delta(rule, repr, past, writer);
    }

    fn read_delta(
        rule: Rule<Q>,
        past: Past<T::Repr>,
        reader: &mut BitReader,
    ) -> Result<T::Repr, Malformed> {
        leniently(reader, |reader| T::read_delta(rule, past, reader))
    }

    fn references(repr: &T::Repr, found: &mut dyn FnMut(u64)) {
        T::references(repr, found);
    }
}
