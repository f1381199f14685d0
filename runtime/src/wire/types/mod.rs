//! [`Wire`](super::Wire) for the types of the standard library, `bytes`, `glam` and serde.

mod any_float;
mod arrays;
mod lists;
mod maps;
mod numbers;
mod serde;
mod text;
#[cfg(any(feature = "glam", feature = "glam032", feature = "glam033"))]
mod vectors;
mod with;
mod wrappers;

pub use self::serde::Serde;
pub(crate) use self::serde::show_cbor;
pub use any_float::AnyFloat;
pub use with::{Convert, Inside, Whole, With};

/// A type that `max_len` can bound.
#[diagnostic::on_unimplemented(
    message = "`max_len` needs a string or a collection, and `{Self}` is neither",
    label = "has no length to bound",
    note = "to bound a member of a struct, put `#[wire(max_len = ..)]` on that member"
)]
pub trait HasLength {}

/// Compiles only for a type that `max_len` can bound.
pub const fn has_length<T: HasLength>() {}

/// Implements `Wire<$quantizer>` for `$type` as it is for `$via`, with a conversion each way.
macro_rules! wire_via {
    ([$($generics:tt)*] $type:ty as $via:ty, $quantizer:ty, $into:expr, $from:expr) => {
        impl<$($generics)*> Wire<$quantizer> for $type where $via: Wire<$quantizer> {
            type Repr = <$via as Wire<$quantizer>>::Repr;

            fn show(rule: Rule<$quantizer>, value: &Self) -> $crate::wire::Value {
                let into: fn(&Self) -> $via = $into;
                <$via>::show(rule, &into(value))
            }

            fn describe(rule: Rule<$quantizer>, shape: &mut Shape) {
                shape.push(format_args!("{} ", $crate::wire::short_type_name::<Self>()));
                <$via>::describe(rule, shape);
            }

            #[inline(always)]
            fn capture(rule: Rule<$quantizer>, value: &Self, capture: &mut Capture) -> Self::Repr {
                let into: fn(&Self) -> $via = $into;
                <$via>::capture(rule, &into(value), capture)
            }

            fn bring_into_range(rule: Rule<$quantizer>, value: &mut Self) {
                let (into, from): (fn(&Self) -> $via, fn($via) -> Option<Self>) = ($into, $from);
                let mut converted = into(value);
                <$via>::bring_into_range(rule, &mut converted);
                if let Some(clamped) = from(converted) {
                    *value = clamped;
                }
            }

            #[inline(always)]
            fn restore(rule: Rule<$quantizer>, repr: &Self::Repr) -> Result<Self, Malformed> {
                let from: fn($via) -> Option<Self> = $from;
                from(<$via>::restore(rule, repr)?).ok_or(Malformed("a value is out of range"))
            }

            fn steps(rule: Rule<$quantizer>) -> Option<$crate::wire::Steps> {
                <$via>::steps(rule)
            }

            #[inline]
            fn write_saved(rule: Rule<$quantizer>, value: &Self, saver: &mut $crate::wire::Saver) {
                let into: fn(&Self) -> $via = $into;
                <$via>::write_saved(rule, &into(value), saver);
            }

            fn read_saved(
                rule: Rule<$quantizer>,
                saved: &$crate::wire::Saved,
                loader: &mut $crate::wire::Loader,
            ) -> Result<Self, $crate::wire::Mismatch> {
                let from: fn($via) -> Option<Self> = $from;
                from(<$via>::read_saved(rule, saved, loader)?).ok_or_else(|| loader.is_no::<Self>(saved))
            }

            $crate::wire::types::code_as!($via, $quantizer);
        }
    };
}

/// Implements the four coding methods of `Wire` by those of a type with the same `Repr`.
macro_rules! code_as {
    ($via:ty, $quantizer:ty) => {
        #[inline(always)]
        fn write(rule: Rule<$quantizer>, repr: &Self::Repr, writer: &mut BitWriter) {
            <$via as Wire<$quantizer>>::write(rule, repr, writer);
        }

        #[inline(always)]
        fn read(rule: Rule<$quantizer>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
            <$via as Wire<$quantizer>>::read(rule, reader)
        }

        #[inline(always)]
        fn write_delta(
            rule: Rule<$quantizer>,
            repr: &Self::Repr,
            past: Past<Self::Repr>,
            writer: &mut BitWriter,
        ) {
            <$via as Wire<$quantizer>>::write_delta(rule, repr, past, writer);
        }

        #[inline(always)]
        fn read_delta(
            rule: Rule<$quantizer>,
            past: Past<Self::Repr>,
            reader: &mut BitReader,
        ) -> Result<Self::Repr, Malformed> {
            <$via as Wire<$quantizer>>::read_delta(rule, past, reader)
        }
    };
}

/// Implements `save` and `load` for a quantiser by those of the same type without one.
macro_rules! saved_exactly {
    ($quantizer:ty) => {
        #[inline]
        fn write_saved(_: Rule<$quantizer>, value: &Self, saver: &mut $crate::wire::Saver) {
            <Self as Wire>::write_saved(Rule::new($crate::wire::Exact), value, saver);
        }

        fn read_saved(
            _: Rule<$quantizer>,
            saved: &$crate::wire::Saved,
            loader: &mut $crate::wire::Loader,
        ) -> Result<Self, $crate::wire::Mismatch> {
            <Self as Wire>::read_saved(Rule::new($crate::wire::Exact), saved, loader)
        }
    };
}

pub(super) use saved_exactly;
use {code_as, wire_via};
