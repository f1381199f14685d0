//! `Vec` and `VecDeque`.

use std::collections::VecDeque;

use super::HasLength;
use crate::wire::list_delta::{Elements, Plain, read_edits, read_list, write_edits, write_list};
use crate::wire::shared::Shared;
use crate::wire::{
    BitReader, BitWriter, Capture, Loader, Malformed, Mismatch, Node, Past, Quantizer, Rule, Saved,
    Saver, Shape, Value, Wire,
};

macro_rules! lists {
    ($($list:ident: $as_slice:expr;)*) => {$(
        impl<T> HasLength for $list<T> {}

        impl<T: Wire<Q>, Q: Quantizer> Wire<Q> for $list<T> {
            type Repr = Shared<[T::Repr]>;

            fn show(rule: Rule<Q>, value: &Self) -> Value {
                Value::List(value.iter().map(|value| T::show(rule, value)).collect())
            }

            #[inline]
            fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
                let as_slice: fn(&Self) -> Option<&[T]> = $as_slice;
                match as_slice(value) {
                    Some(slice) => T::write_saved_list(rule, slice, saver),
                    None => saver.array(value.len(), |saver| {
                        value.iter().for_each(|value| T::write_saved(rule, value, saver));
                    }),
                }
            }

            fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let elements = loader.elements::<Self>(saved)?;
                elements.iter().map(|saved| T::read_saved(rule, saved, loader)).collect()
            }

            fn describe(rule: Rule<Q>, shape: &mut Shape) {
                shape.open("List<", Node::List { max_len: rule.max_len });
                T::describe(rule.inner(), shape);
                shape.push(format_args!("> max_len {}", rule.max_len));
            }

            fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
                capture.check_len(value.len(), rule.max_len);
                capture.charge(value.len().saturating_mul(Plain::<T, Q>::FOOTPRINT));
                Shared::new(capture.nested(|capture| {
                    let elements = value.iter().map(|value| T::capture(rule.inner(), value, capture));
                    elements.collect::<std::sync::Arc<_>>()
                }))
            }

            fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
                let mut pairs = value.iter().zip(repr.iter());
                value.len() == repr.len()
                    && pairs.all(|(value, repr)| T::matches(rule.inner(), value, repr))
            }

            fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
                repr.iter().map(|repr| T::restore(rule.inner(), repr)).collect()
            }

            fn write(rule: Rule<Q>, repr: &Self::Repr, writer: &mut BitWriter) {
                write_list(Plain::<T, Q>::new(rule), repr, writer);
            }

            fn read(rule: Rule<Q>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
                read_list(Plain::<T, Q>::new(rule), rule.max_len, reader)
            }

            fn write_delta(
                rule: Rule<Q>,
                repr: &Self::Repr,
                past: Past<Self::Repr>,
                writer: &mut BitWriter,
            ) {
                write_edits(Plain::<T, Q>::new(rule), repr, past, writer);
            }

            fn read_delta(
                rule: Rule<Q>,
                past: Past<Self::Repr>,
                reader: &mut BitReader,
            ) -> Result<Self::Repr, Malformed> {
                read_edits(Plain::<T, Q>::new(rule), rule.max_len, past, reader)
            }

            fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
                repr.iter().for_each(|repr| T::references(repr, found));
            }
        }
    )*};
}

lists! {
    Vec: |list| Some(list);
    VecDeque: |list| Some(list.as_slices().0).filter(|front| front.len() == list.len());
}
