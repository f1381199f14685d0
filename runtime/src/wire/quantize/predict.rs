//! Guesses a number from its acknowledged versions, so that only the miss is sent.

use crate::wire::value::Span;
use crate::wire::{BitReader, BitWriter, Malformed, Past, bits_for};

/// A value that has been silent for this many times its last interval was at rest.
const MAX_EXTRAPOLATION: u32 = 16;
const MAX_ORDER: u32 = 40;
/// On a ring of up to this many bits, every miss has a short code.
const NEAR_BITS: u32 = 4;

/// How far a value goes from the base on, given how far it `moved` to get there.
#[inline]
pub(in crate::wire) fn extrapolate(moved: i64, span: Span) -> i64 {
    if span.ahead == span.behind {
        return moved;
    }
    if span.behind == 0 || span.ahead > span.behind.saturating_mul(MAX_EXTRAPOLATION) {
        return 0;
    }
    let behind = i64::from(span.behind);
    moved.saturating_mul(span.ahead.into()).saturating_add(moved.signum() * (behind / 2)) / behind
}

/// How many times its last interval a value goes on from the base, unless it was at rest.
pub(super) fn reach(span: Span) -> Option<f64> {
    let is_moving = span.behind > 0 && span.ahead <= span.behind.saturating_mul(MAX_EXTRAPOLATION);
    is_moving.then(|| f64::from(span.ahead) / f64::from(span.behind))
}

/// An expected value, and the Exp-Golomb order that suits the expected miss.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub(super) value: i64,
    pub(super) order: u32,
}

impl Guess {
    /// For a miss of about `miss` either way.
    #[inline]
    pub(super) fn within(value: i64, miss: i64) -> Self {
        Self { value, order: bits_for(miss.unsigned_abs()).min(MAX_ORDER) }
    }

    /// Continues the motion between two versions; `difference` subtracts one from the other.
    #[inline]
    pub(super) fn linear(past: Past<i64>, difference: impl Fn(i64, i64) -> i64) -> Self {
        let Some(older) = past.older else {
            return Self { value: *past.base, order: 3 };
        };
        let travel = extrapolate(difference(*past.base, *older), past.span);
        Self::after(past.base.wrapping_add(travel), travel, past.span)
    }

    /// What moves fast turns and accelerates, and the more so the longer it goes unseen.
    #[inline]
    pub(super) fn after(value: i64, travel: i64, span: Span) -> Self {
        let miss = travel.unsigned_abs().saturating_mul(u64::from(span.ahead.min(4)) + 1) / 22;
        Self { value, order: bits_for(miss).min(MAX_ORDER) }
    }
}

/// The integers that fit in `bits` bits, joined into a ring: a miss is sent the short way round.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ring {
    pub(super) bits: u32,
}

impl Ring {
    /// The member of the ring, counted from minus half its size, that `value` stands for.
    #[inline]
    pub(super) fn wrap(self, value: i64) -> i64 {
        value << (64 - self.bits) >> (64 - self.bits)
    }

    #[inline]
    fn guess(self, past: Past<i64>) -> Guess {
        let guess = Guess::linear(past, |base, older| self.wrap(base - older));
        Guess { order: guess.order.min(self.bits - 1), ..guess }
    }

    /// What was steady and now changes may go anywhere, and the ring's own bits are then shorter.
    #[inline]
    fn was_steady(past: Past<i64>) -> bool {
        past.older.is_none_or(|older| older == past.base)
    }

    #[inline]
    pub(super) fn write(self, value: &i64, past: Option<Past<i64>>, writer: &mut BitWriter) {
        match past.filter(|past| !past.is_default()) {
            Some(past) => {
                let guess = self.guess(past);
                let miss = self.wrap(value.wrapping_sub(guess.value));
                if self.bits > NEAR_BITS
                    && Self::was_steady(past)
                    && writer.flag(miss.abs() >> (self.bits / 2) != 0)
                {
                    return self.write(value, None, writer);
                }
                writer.write_signed(miss, guess.order);
            }
            None => writer.write(*value as u64 & ((1 << self.bits) - 1), self.bits),
        }
    }

    #[inline]
    pub(super) fn read(
        self,
        past: Option<Past<i64>>,
        reader: &mut BitReader,
    ) -> Result<i64, Malformed> {
        Ok(self.wrap(match past.filter(|past| !past.is_default()) {
            Some(past) if self.bits > NEAR_BITS && Self::was_steady(past) && reader.flag()? => {
                reader.read(self.bits)? as i64
            }
            Some(past) => {
                let guess = self.guess(past);
                guess.value.wrapping_add(reader.read_signed(guess.order)?)
            }
            None => reader.read(self.bits)? as i64,
        }))
    }

    pub(super) fn write_all<const N: usize>(
        self,
        values: &[i64; N],
        past: Option<Past<[i64; N]>>,
        writer: &mut BitWriter,
    ) {
        for (axis, value) in values.iter().enumerate() {
            self.write(value, past.map(|past| past.part(|values| &values[axis])), writer);
        }
    }

    pub(super) fn read_all<const N: usize>(
        self,
        past: Option<Past<[i64; N]>>,
        reader: &mut BitReader,
    ) -> Result<[i64; N], Malformed> {
        let mut values = [0; N];
        for (axis, value) in values.iter_mut().enumerate() {
            *value = self.read(past.map(|past| past.part(|values| &values[axis])), reader)?;
        }
        Ok(values)
    }
}

/// Implements the four coding methods of `Wire` by two methods of the quantiser's [`Ring`].
macro_rules! code_on_ring {
    ($quantizer:ty, $write:ident, $read:ident) => {
        #[inline]
        fn write(rule: Rule<$quantizer>, repr: &Self::Repr, writer: &mut BitWriter) {
            rule.quantizer.ring.$write(repr, None, writer);
        }

        #[inline]
        fn read(rule: Rule<$quantizer>, reader: &mut BitReader) -> Result<Self::Repr, Malformed> {
            rule.quantizer.ring.$read(None, reader)
        }

        #[inline]
        fn write_delta(
            rule: Rule<$quantizer>,
            repr: &Self::Repr,
            past: Past<Self::Repr>,
            writer: &mut BitWriter,
        ) {
            rule.quantizer.ring.$write(repr, Some(past), writer);
        }

        #[inline]
        fn read_delta(
            rule: Rule<$quantizer>,
            past: Past<Self::Repr>,
            reader: &mut BitReader,
        ) -> Result<Self::Repr, Malformed> {
            rule.quantizer.ring.$read(Some(past), reader)
        }
    };
}
pub(super) use code_on_ring;
