//! Booleans, integers, exact floats, characters and durations.

use std::convert::identity;
use std::time::Duration;

use super::wire_via;
use crate::wire::codes::{unzigzag, zigzag};
use crate::wire::quantize::extrapolate;
use crate::wire::{
    BitReader, BitWriter, Capture, Exact, LaneKind, Loader, Malformed, Mismatch, Past, Rule, Saved,
    Saver, Shape, Value, Wire,
};

/// Counters and scores mostly change by a little.
const DIFFERENCE_ORDER: u32 = 2;

/// The methods of a type that is its own `Repr`.
macro_rules! captured_as_is {
    ($type:ty) => {
        type Repr = Self;

        fn describe(_: Rule<Exact>, shape: &mut Shape) {
            shape.scalar(stringify!($type));
        }

        #[inline]
        fn capture(_: Rule<Exact>, value: &Self, _: &mut Capture) -> Self {
            *value
        }

        #[inline]
        fn restore(_: Rule<Exact>, repr: &Self) -> Result<Self, Malformed> {
            Ok(*repr)
        }
    };
}

impl Wire for bool {
    captured_as_is!(bool);

    fn show(_: Rule<Exact>, value: &Self) -> Value {
        Value::Bool(*value)
    }

    #[inline]
    fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
        saver.bool(*value);
    }

    fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
        saved.as_bool().ok_or_else(|| loader.is_no::<Self>(saved))
    }

    #[inline]
    fn write(_: Rule<Exact>, repr: &Self, writer: &mut BitWriter) {
        writer.flag(*repr);
    }

    #[inline]
    fn read(_: Rule<Exact>, reader: &mut BitReader) -> Result<Self, Malformed> {
        reader.flag()
    }
}

macro_rules! integers {
    ($($type:ty: $signed:ty, $to_unsigned:expr, $from_unsigned:expr, $save:ident $(, $all:ident)?;)*) => {$(
        impl Wire for $type {
            captured_as_is!($type);
            const AXIS: bool = true;

            fn show(_: Rule<Exact>, value: &Self) -> Value {
                Value::integer((*value).into())
            }

            #[inline]
            fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
                saver.$save((*value).into());
            }

            $(fn write_saved_list(_: Rule<Exact>, values: &[Self], saver: &mut Saver) {
                saver.$all(values);
            })?

            fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let number = saved.as_integer().and_then(|number| number.try_into().ok());
                number.ok_or_else(|| loader.is_no::<Self>(saved))
            }

            #[inline]
            fn write(_: Rule<Exact>, repr: &Self, writer: &mut BitWriter) {
                let unsigned = $to_unsigned((*repr).into());
                match Self::BITS {
                    8 => writer.write(unsigned, 8),
                    width => writer.write_sized(unsigned, width),
                }
            }

            #[inline]
            fn read(_: Rule<Exact>, reader: &mut BitReader) -> Result<Self, Malformed> {
                let unsigned = match Self::BITS {
                    8 => reader.read(8),
                    width => reader.read_sized(width),
                };
                Ok($from_unsigned(unsigned?) as Self)
            }

            #[inline]
            fn write_delta(rule: Rule<Exact>, repr: &Self, past: Past<Self>, writer: &mut BitWriter) {
                if past.is_default() {
                    return Self::write(rule, repr, writer);
                }
                let difference = repr.wrapping_sub(*past.base) as $signed;
                writer.write_signed(difference.into(), DIFFERENCE_ORDER);
            }

            #[inline]
            fn read_delta(
                rule: Rule<Exact>,
                past: Past<Self>,
                reader: &mut BitReader,
            ) -> Result<Self, Malformed> {
                if past.is_default() {
                    return Self::read(rule, reader);
                }
                Ok(past.base.wrapping_add(reader.read_signed(DIFFERENCE_ORDER)? as Self))
            }
        }
    )*};
}

integers! {
    u8: i8, identity::<u64>, identity, unsigned, bytes;
    u16: i16, identity::<u64>, identity, unsigned;
    u32: i32, identity::<u64>, identity, unsigned;
    u64: i64, identity::<u64>, identity, unsigned;
    i8: i8, zigzag, unzigzag, signed;
    i16: i16, zigzag, unzigzag, signed;
    i32: i32, zigzag, unzigzag, signed;
    i64: i64, zigzag, unzigzag, signed;
}

/// A float is kept as its bits, so NaN equals itself and is sent once. The bits of nearby floats
/// are nearby integers, which makes the usual prediction work on them.
macro_rules! exact_floats {
    ($($type:ident: $bits:ty, $signed:ty, $kind:ident;)*) => {$(
        impl Wire for $type {
            type Repr = $bits;
            const AXIS: bool = true;

            fn show(_: Rule<Exact>, value: &Self) -> Value {
                Value::float(value)
            }

            #[inline]
            fn write_saved(_: Rule<Exact>, value: &Self, saver: &mut Saver) {
                saver.$type(*value);
            }

            fn read_saved(_: Rule<Exact>, saved: &Saved, loader: &mut Loader) -> Result<Self, Mismatch> {
                let number = match *saved {
                    Saved::Float(wide) => Some(wide as Self).filter(|own| {
                        own.is_finite() == wide.is_finite()
                    }),
                    Saved::Integer(whole) => Some(i128::from(whole) as Self),
                    _ => None,
                };
                number.ok_or_else(|| loader.is_no::<Self>(saved))
            }

            fn describe(_: Rule<Exact>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::$kind], stringify!($type));
            }

            #[inline]
            fn capture(_: Rule<Exact>, value: &Self, capture: &mut Capture) -> $bits {
                capture.has_non_finite |= !value.is_finite();
                value.to_bits()
            }

            #[inline]
            fn restore(_: Rule<Exact>, repr: &$bits) -> Result<Self, Malformed> {
                Ok(Self::from_bits(*repr))
            }

            #[inline]
            fn write(_: Rule<Exact>, repr: &$bits, writer: &mut BitWriter) {
                if writer.flag(*repr != 0) {
                    writer.write((*repr).into(), <$bits>::BITS);
                }
            }

            #[inline]
            fn read(_: Rule<Exact>, reader: &mut BitReader) -> Result<$bits, Malformed> {
                let bits = if reader.flag()? { reader.read(<$bits>::BITS)? as $bits } else { 0 };
                // A client's values are never deltas, so this is the only way in.
                let is_refused = reader.needs_finite && !Self::from_bits(bits).is_finite();
                if is_refused { Err(Malformed::NOT_FINITE) } else { Ok(bits) }
            }

            #[inline]
            fn write_delta(rule: Rule<Exact>, repr: &$bits, past: Past<$bits>, writer: &mut BitWriter) {
                if past.is_default() {
                    return Self::write(rule, repr, writer);
                }
                let miss = repr.wrapping_sub(past.guess_bits()) as $signed;
                writer.write_sized(zigzag(miss.into()), <$bits>::BITS);
            }

            #[inline]
            fn read_delta(
                rule: Rule<Exact>,
                past: Past<$bits>,
                reader: &mut BitReader,
            ) -> Result<$bits, Malformed> {
                if past.is_default() {
                    return Self::read(rule, reader);
                }
                let miss = unzigzag(reader.read_sized(<$bits>::BITS)?);
                Ok(past.guess_bits().wrapping_add(miss as $bits))
            }
        }

        impl Past<'_, $bits> {
            #[inline]
            fn guess_bits(self) -> $bits {
                let moved = self.older.map_or(0, |older| self.base.wrapping_sub(*older) as $signed);
                self.base.wrapping_add(extrapolate(moved.into(), self.span) as $bits)
            }
        }
    )*};
}

exact_floats! {
    f32: u32, i32, F32;
    f64: u64, i64, F64;
}

wire_via!([] usize as u64, Exact, |value| *value as u64, |wide| wide.try_into().ok());
wire_via!([] isize as i64, Exact, |value| *value as i64, |wide| wide.try_into().ok());
wire_via!([] char as u32, Exact, |value| u32::from(*value), char::from_u32);
wire_via!(
    [] u128 as (u64, u64), Exact,
    |value| (*value as u64, (*value >> 64) as u64),
    |(low, high)| Some(u128::from(high) << 64 | u128::from(low))
);
wire_via!(
    [] i128 as u128, Exact,
    |value| ((*value << 1) ^ (*value >> 127)) as u128,
    |folded| Some((folded >> 1) as i128 ^ -((folded & 1) as i128))
);
wire_via!(
    [] Duration as (u64, u32), Exact,
    |value| (value.as_secs(), value.subsec_nanos()),
    |(seconds, nanos)| (nanos < 1_000_000_000).then(|| Duration::new(seconds, nanos))
);
