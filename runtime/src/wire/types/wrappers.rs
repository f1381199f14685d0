//! Options, results, boxes and tuples.

use super::HasLength;
use crate::wire::shared::Shared;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, Loader, Malformed, Mismatch, Node, Past, Quantizer, Rule,
    Saved, Saver, Shape, Value, Wire, read_member, show_parts, tag, write_member,
};

impl<T: HasLength> HasLength for Option<T> {}
impl<T: HasLength> HasLength for Box<T> {}

/// Implements the four coding methods of `Wire` by one function each way, with or without a past.
macro_rules! code_with {
    ($quantizer:ty, $write:expr, $read:expr) => {
        #[inline]
        fn write(rule: Rule<$quantizer>, repr: &Self::Repr, writer: &mut BitWriter) {
            $write(rule, repr, None, writer);
        }

        #[inline]
        fn read(rule: Rule<$quantizer>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
            $read(rule, None, reader)
        }

        #[inline]
        fn write_delta(
            rule: Rule<$quantizer>,
            repr: &Self::Repr,
            past: Past<Self::Repr>,
            writer: &mut BitWriter,
        ) {
            $write(rule, repr, Some(past), writer);
        }

        #[inline]
        fn read_delta(
            rule: Rule<$quantizer>,
            past: Past<Self::Repr>,
            reader: &mut BitReader,
        ) -> Result<Self::Repr, Malformed> {
            $read(rule, Some(past), reader)
        }
    };
}

fn write_option<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    repr: &Option<T::Repr>,
    past: Option<Past<Option<T::Repr>>>,
    writer: &mut BitWriter,
) {
    writer.flag(repr.is_some());
    if let Some(repr) = repr {
        write_member::<T, Q>(
            rule,
            repr,
            past.and_then(|past| past.variant(Option::as_ref)),
            writer,
        );
    }
}

fn read_option<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    past: Option<Past<Option<T::Repr>>>,
    reader: &mut BitReader,
) -> Result<Option<T::Repr>, Malformed> {
    let past = past.and_then(|past| past.variant(Option::as_ref));
    reader.flag()?.then(|| read_member::<T, Q>(rule, past, reader)).transpose()
}

impl<T: Wire<Q>, Q: Quantizer> Wire<Q> for Option<T> {
    type Repr = Option<T::Repr>;

    fn show(rule: Rule<Q>, value: &Self) -> Value {
        value.as_ref().map_or(Value::Nothing, |value| T::show(rule, value))
    }

    #[inline]
    fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
        match value {
            Some(value) => saver.tagged(tag::SOME, |saver| T::write_saved(rule, value, saver)),
            None => saver.null(),
        }
    }

    fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        match saved {
            Saved::Null => Ok(None),
            Saved::Tag(tag::SOME, inner) => T::read_saved(rule, inner, loader).map(Some),
            // It was not optional when it was saved.
            plain => T::read_saved(rule, plain, loader).map(Some),
        }
    }

    fn describe(rule: Rule<Q>, shape: &mut Shape) {
        shape.open("Option<", Node::Option);
        T::describe(rule, shape);
        shape.push(">");
    }

    fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
        value.as_ref().map(|value| T::capture(rule, value, capture))
    }

    fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
        match (value, repr) {
            (Some(value), Some(repr)) => T::matches(rule, value, repr),
            (value, repr) => value.is_none() && repr.is_none(),
        }
    }

    fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
        repr.as_ref().map(|repr| T::restore(rule, repr)).transpose()
    }

    fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
        repr.iter().for_each(|repr| T::references(repr, found));
    }

    code_with!(Q, write_option::<T, Q>, read_option::<T, Q>);
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    type Repr = Result<T::Repr, E::Repr>;

    fn show(rule: Rule<Exact>, value: &Self) -> Value {
        match value {
            Ok(value) => show_parts("Ok", vec![("", T::show(rule, value))]),
            Err(error) => show_parts("Err", vec![("", E::show(rule, error))]),
        }
    }

    fn write_saved(rule: Rule<Exact>, value: &Self, saver: &mut Saver) {
        match value {
            Ok(value) => saver.tagged(tag::OK, |saver| T::write_saved(rule, value, saver)),
            Err(error) => saver.tagged(tag::ERR, |saver| E::write_saved(rule, error, saver)),
        }
    }

    fn read_saved(rule: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        match saved {
            Saved::Tag(tag::OK, value) => T::read_saved(rule, value, loader).map(Ok),
            Saved::Tag(tag::ERR, error) => E::read_saved(rule, error, loader).map(Err),
            _ => Err(loader.is_no::<Self>(saved)),
        }
    }

    fn describe(rule: Rule<Exact>, shape: &mut Shape) {
        shape.open("Result(", Node::Result);
        T::describe(rule, shape);
        shape.push(", ");
        E::describe(rule, shape);
        shape.push(")");
    }

    fn capture(rule: Rule<Exact>, value: &Self, capture: &mut Capture) -> Self::Repr {
        match value {
            Ok(value) => Ok(T::capture(rule, value, capture)),
            Err(error) => Err(E::capture(rule, error, capture)),
        }
    }

    fn restore(rule: Rule<Exact>, repr: &Self::Repr) -> Result<Self, Malformed> {
        match repr {
            Ok(repr) => T::restore(rule, repr).map(Ok),
            Err(repr) => E::restore(rule, repr).map(Err),
        }
    }

    fn write(rule: Rule<Exact>, repr: &Self::Repr, writer: &mut BitWriter) {
        writer.flag(repr.is_ok());
        match repr {
            Ok(repr) => T::write(rule, repr, writer),
            Err(repr) => E::write(rule, repr, writer),
        }
    }

    fn read(rule: Rule<Exact>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
        if reader.flag()? { T::read(rule, reader).map(Ok) } else { E::read(rule, reader).map(Err) }
    }

    fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
        match repr {
            Ok(repr) => T::references(repr, found),
            Err(repr) => E::references(repr, found),
        }
    }
}

fn write_box<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    repr: &Shared<T::Repr>,
    past: Option<Past<Shared<T::Repr>>>,
    writer: &mut BitWriter,
) {
    write_member::<T, Q>(rule, repr, past.map(|past| past.part(|boxed| &**boxed)), writer);
}

fn read_box<T: Wire<Q>, Q: Copy>(
    rule: Rule<Q>,
    past: Option<Past<Shared<T::Repr>>>,
    reader: &mut BitReader,
) -> Result<Shared<T::Repr>, Malformed> {
    reader.charge(size_of::<T>() + size_of::<T::Repr>())?;
    let past = past.map(|past| past.part(|boxed| &**boxed));
    reader.nested(|reader| read_member::<T, Q>(rule, past, reader)).map(Shared::new)
}

impl<T: Wire<Q>, Q: Quantizer> Wire<Q> for Box<T> {
    type Repr = Shared<T::Repr>;

    fn show(rule: Rule<Q>, value: &Self) -> Value {
        T::show(rule, value)
    }

    fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
        T::write_saved(rule, value, saver);
    }

    fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        T::read_saved(rule, saved, loader).map(Self::new)
    }

    fn describe(rule: Rule<Q>, shape: &mut Shape) {
        shape.open("Box<", Node::Box);
        T::describe(rule, shape);
        shape.push(">");
    }

    fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
        capture.charge(size_of::<T>() + size_of::<T::Repr>());
        Shared::new(capture.nested(|capture| T::capture(rule, value, capture)))
    }

    fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
        T::matches(rule, value, repr)
    }

    fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
        T::restore(rule, repr).map(Self::new)
    }

    fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
        T::references(repr, found);
    }

    code_with!(Q, write_box::<T, Q>, read_box::<T, Q>);
}

impl Wire for () {
    type Repr = ();

    fn show(_: Rule<Exact>, _: &Self) -> Value {
        Value::Nothing
    }

    fn write_saved(_: Rule<Exact>, (): &(), saver: &mut Saver) {
        saver.array(0, |_| ());
    }

    fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<(), Mismatch> {
        let is_empty = saved.as_array().is_some_and(Vec::is_empty);
        if is_empty { Ok(()) } else { Err(loader.is_no::<Self>(saved)) }
    }

    fn describe(_: Rule<Exact>, shape: &mut Shape) {
        shape.scalar_in(&[], "()");
    }

    fn capture(_: Rule<Exact>, (): &(), _: &mut Capture) {}

    fn restore(_: Rule<Exact>, (): &()) -> Result<(), Malformed> {
        Ok(())
    }

    fn write(_: Rule<Exact>, (): &(), _: &mut BitWriter) {}

    fn read(_: Rule<Exact>, _: &mut BitReader) -> Result<(), Malformed> {
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),+))*) => {$(
        impl<$($member: Wire<Q>,)+ Q: Quantizer> Wire<Q> for ($($member,)+) {
            type Repr = ($($member::Repr,)+);

            fn show(rule: Rule<Q>, value: &Self) -> Value {
                Value::List(vec![$($member::show(rule, &value.$index)),+])
            }

            #[inline]
            fn write_saved(rule: Rule<Q>, value: &Self, saver: &mut Saver) {
                saver.array([$($index),+].len(), |saver| {
                    $($member::write_saved(rule, &value.$index, saver);)+
                });
            }

            fn read_saved(rule: Rule<Q>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let members = loader.elements::<Self>(saved)?;
                if members.len() != [$($index),+].len() {
                    return Err(loader.is_no::<Self>(saved));
                }
                Ok(($($member::read_saved(rule, &members[$index], loader)?,)+))
            }

            fn describe(rule: Rule<Q>, shape: &mut Shape) {
                shape.open("(", Node::Tuple([$($index),+].len()));
                $(
                    shape.push(if $index == 0 { "" } else { ", " });
                    $member::describe(rule, shape);
                )+
                shape.push(")");
            }

            fn capture(rule: Rule<Q>, value: &Self, capture: &mut Capture) -> Self::Repr {
                ($($member::capture(rule, &value.$index, capture),)+)
            }

            fn matches(rule: Rule<Q>, value: &Self, repr: &Self::Repr) -> bool {
                $($member::matches(rule, &value.$index, &repr.$index))&&+
            }

            fn bring_into_range(rule: Rule<Q>, value: &mut Self) {
                $($member::bring_into_range(rule, &mut value.$index);)+
            }

            fn restore(rule: Rule<Q>, repr: &Self::Repr) -> Result<Self, Malformed> {
                Ok(($($member::restore(rule, &repr.$index)?,)+))
            }

            fn references(repr: &Self::Repr, found: &mut dyn FnMut(u64)) {
                $($member::references(&repr.$index, found);)+
            }

            code_with!(
                Q,
                |rule, repr: &Self::Repr, past: Option<Past<Self::Repr>>, writer: &mut BitWriter| {$(
                    let member = past.map(|past| past.part(|tuple| &tuple.$index));
                    write_member::<$member, Q>(rule, &repr.$index, member, writer);
                )+},
                |rule, past: Option<Past<Self::Repr>>, reader: &mut BitReader| Ok(($({
                    let member = past.map(|past| past.part(|tuple| &tuple.$index));
                    read_member::<$member, Q>(rule, member, reader)?
                },)+))
            );
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}
