//! Quaternions as their three smallest components.

use std::f64::consts::SQRT_2;

use super::predict::Ring;
use super::{Float, normalize, round};
use crate::wire::{BitReader, BitWriter, Capture, Malformed, Past, Rule, Shape, Wire};

const IDENTITY: [f64; 4] = [0.0, 0.0, 0.0, 1.0];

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

macro_rules! rotations {
    ($($float:ty),*) => {$(
        /// The order is x, y, z, w.
        impl Wire<Rotation> for [$float; 4] {
            type Repr = SmallestThree;

            fn describe(rule: Rule<Rotation>, shape: &mut Shape) {
                shape.push(format_args!("[{}; 4] rotation bits {}", <$float>::NAME, rule.quantizer.ring.bits));
            }

            fn capture(rule: Rule<Rotation>, value: &Self, _: &mut Capture) -> SmallestThree {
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

            fn write_delta(
                rule: Rule<Rotation>,
                (largest, others): &SmallestThree,
                past: Past<SmallestThree>,
                writer: &mut BitWriter,
            ) {
                if writer.flag(*largest != past.base.0) {
                    writer.write(u64::from(*largest), 2);
                }
                rule.quantizer.ring.write_all(others, comparable(past, *largest), writer);
            }

            fn read_delta(
                rule: Rule<Rotation>,
                past: Past<SmallestThree>,
                reader: &mut BitReader,
            ) -> Result<SmallestThree, Malformed> {
                let largest = if reader.flag()? { reader.read(2)? as u8 } else { past.base.0 };
                Ok((largest, rule.quantizer.ring.read_all(comparable(past, largest), reader)?))
            }
        }
    )*};
}

rotations!(f32, f64);
