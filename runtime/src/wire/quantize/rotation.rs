//! Quaternions as their three smallest components.

use std::f64::consts::SQRT_2;

use super::predict::{Guess, Ring, reach};
use super::{Float, is_unit, normalize, round};
use crate::wire::codes::{unzigzag, zigzag};
use crate::wire::types::saved_exactly;
use crate::wire::{
    BitReader, BitWriter, Capture, LaneKind, Malformed, Past, Rule, Shape, Value, Wire,
};

const IDENTITY: [f64; 4] = [0.0, 0.0, 0.0, 1.0];
/// Misses up to this are what rounding leaves of a steady spin.
const NEAR: i64 = 3;

/// `quantize(rotation, bits = ..)`: a unit quaternion, in `2 + 3 * bits` bits.
#[derive(Clone, Copy, Debug)]
pub struct Rotation {
    ring: Ring,
}

impl Rotation {
    /// Evaluated at compile time, so a bad constant stops the build.
    pub const fn new(bits: u32) -> Self {
        assert!(bits >= 3 && bits <= 32, "`bits` must be from 3 to 32");
        Self { ring: Ring { bits } }
    }

    /// No component but the largest exceeds one over the root of two.
    fn levels_per_unit(self) -> f64 {
        ((1u64 << (self.ring.bits - 1)) - 1) as f64 * SQRT_2
    }
}

/// Which component was left out, and the other three.
type SmallestThree = (u8, [i64; 3]);

/// Versions that left out another component are no guide.
fn comparable(past: Past<'_, SmallestThree>, largest: u8) -> Option<Past<'_, [i64; 3]>> {
    past.variant(|(left_out, others)| (*left_out == largest).then_some(others))
}

impl Rotation {
    /// All four components, in levels.
    fn whole(self, (largest, others): &SmallestThree) -> [f64; 4] {
        let ([a, b, c], radius) = (others.map(|level| level as f64), self.levels_per_unit());
        let mut whole = [a, b, c, (radius * radius - a * a - b * b - c * c).max(0.0).sqrt()];
        whole[usize::from(*largest)..].rotate_right(1);
        whole
    }

    /// Continues a spin along its great circle, to the second order. Returns where it gets to, and
    /// how far that is.
    fn follow_spin(self, past: Past<SmallestThree>) -> Option<[[f64; 4]; 2]> {
        let older = past.older.filter(|older| *older != past.base)?;
        let (base, older, reach) = (self.whole(past.base), self.whole(older), reach(past.span)?);
        let side = (0..4).map(|axis| base[axis] * older[axis]).sum::<f64>().signum();
        let moved = [0, 1, 2, 3].map(|axis| base[axis] - older[axis] * side);
        let radius = self.levels_per_unit();
        let angle_squared =
            moved.iter().map(|moved| moved * moved).sum::<f64>() / (radius * radius);
        let bend = (angle_squared * reach * (reach + 1.0) / 2.0).min(1.0);
        let travel = moved.map(|moved| moved * reach);
        Some([[0, 1, 2, 3].map(|axis| base[axis] * (1.0 - bend) + travel[axis]), travel])
    }

    fn write_delta(
        self,
        (largest, others): &SmallestThree,
        past: Past<SmallestThree>,
        writer: &mut BitWriter,
    ) {
        let guesses = self.follow_spin(past).map(|spin| guesses(spin, *largest, past));
        let misses = guesses.map(|guesses| {
            [0, 1, 2].map(|axis| self.ring.wrap(others[axis].wrapping_sub(guesses[axis].value)))
        });
        let is_near = misses.is_some_and(|misses| {
            writer.flag(*largest == past.base.0 && misses.iter().all(|miss| miss.abs() <= NEAR))
        });
        if !is_near && writer.flag(*largest != past.base.0) {
            writer.write(u64::from(*largest), 2);
        }
        let Some((guesses, misses)) = guesses.zip(misses) else {
            return self.ring.write_all(others, comparable(past, *largest), writer);
        };
        for (miss, guess) in misses.into_iter().zip(guesses) {
            if is_near {
                writer.write_unary(zigzag(miss) as u32, 2 * NEAR as u32);
            } else {
                writer.write_signed(miss, guess.order.max(2));
            }
        }
    }

    fn read_delta(
        self,
        past: Past<SmallestThree>,
        reader: &mut BitReader,
    ) -> Result<SmallestThree, Malformed> {
        let spin = self.follow_spin(past);
        let is_near = spin.is_some() && reader.flag()?;
        let largest = if !is_near && reader.flag()? { reader.read(2)? as u8 } else { past.base.0 };
        let Some(spin) = spin else {
            return Ok((largest, self.ring.read_all(comparable(past, largest), reader)?));
        };
        let mut others = [0; 3];
        for (level, guess) in others.iter_mut().zip(guesses(spin, largest, past)) {
            let miss = match is_near {
                true if reader.is_protocol_1 => reader.read_signed(0)?,
                true => unzigzag(reader.read_unary(2 * NEAR as u32)?.into()),
                false => reader.read_signed(guess.order.max(2))?,
            };
            *level = self.ring.wrap(guess.value.wrapping_add(miss));
        }
        Ok((largest, others))
    }
}

/// What a spin says about the components other than `largest`.
fn guesses([next, travel]: [[f64; 4]; 2], largest: u8, past: Past<SmallestThree>) -> [Guess; 3] {
    let largest = usize::from(largest);
    [0, 1, 2].map(|axis| {
        let axis = axis + usize::from(axis >= largest);
        Guess::after(round(next[axis] * next[largest].signum()), round(travel[axis]), past.span)
    })
}

macro_rules! rotations {
    ($($float:ty),*) => {$(
        /// The order is x, y, z, w.
        impl Wire<Rotation> for [$float; 4] {
            type Repr = SmallestThree;

            saved_exactly!(Rotation);

            fn show(_: Rule<Rotation>, value: &Self) -> Value {
                Value::List(value.map(Value::float).into())
            }

            fn describe(rule: Rule<Rotation>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::Discrete, LaneKind::Level, LaneKind::Level, LaneKind::Level], format_args!("[{}; 4] rotation bits {}", <$float>::NAME, rule.quantizer.ring.bits));
            }

            fn capture(rule: Rule<Rotation>, value: &Self, capture: &mut Capture) -> SmallestThree {
                capture.was_rounded |= is_unit(value.map(<$float>::widen));
                capture.was_clamped |= value.iter().any(|axis| !axis.is_finite());
                let unit = normalize(value.map(<$float>::widen)).unwrap_or(IDENTITY);
                let largest =
                    (1..4).fold(0, |best, axis| if unit[axis].abs() > unit[best].abs() { axis } else { best });
                // A quaternion and its negative are one rotation, so the largest is made positive.
                let scale = rule.quantizer.levels_per_unit().copysign(unit[largest]);
                let others = [0, 1, 2].map(|axis| round(unit[axis + usize::from(axis >= largest)] * scale));
                (largest as u8, others)
            }

            fn restore(rule: Rule<Rotation>, (largest, others): &SmallestThree) -> Result<Self, Malformed> {
                let [a, b, c] = others.map(|level| level as f64 / rule.quantizer.levels_per_unit());
                let mut unit = [a, b, c, (1.0 - a * a - b * b - c * c).max(0.0).sqrt()];
                unit[usize::from(*largest)..].rotate_right(1);
                Ok(normalize(unit).unwrap_or(IDENTITY).map(<$float>::narrow))
            }

            fn write(rule: Rule<Rotation>, (largest, others): &SmallestThree, writer: &mut BitWriter) {
                writer.write(u64::from(*largest), 2);
                rule.quantizer.ring.write_all(others, None, writer);
            }

            fn read(rule: Rule<Rotation>, reader: &mut BitReader) -> Result<SmallestThree, Malformed> {
                Ok((reader.read(2)? as u8, rule.quantizer.ring.read_all(None, reader)?))
            }

            fn write_delta(rule: Rule<Rotation>, repr: &SmallestThree, past: Past<SmallestThree>, writer: &mut BitWriter) {
                rule.quantizer.write_delta(repr, past, writer);
            }

            fn read_delta(
                rule: Rule<Rotation>,
                past: Past<SmallestThree>,
                reader: &mut BitReader,
            ) -> Result<SmallestThree, Malformed> {
                rule.quantizer.read_delta(past, reader)
            }
        }
    )*};
}

rotations!(f32, f64);
