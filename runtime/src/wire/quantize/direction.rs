//! Directions, projected onto a diamond in two dimensions and an octahedron in three.

use super::predict::{Ring, code_on_ring};
use super::{Float, is_unit, normalize, round};
use crate::wire::types::saved_exactly;
use crate::wire::{
    BitReader, BitWriter, Capture, LaneKind, Malformed, Past, Rule, Shape, Value, Wire,
};

/// `quantize(unit, bits = ..)`: a direction, in `bits` bits for each degree of freedom.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    ring: Ring,
}

impl Unit {
    /// Evaluated at compile time, so a bad constant stops the build.
    pub const fn new(bits: u32) -> Self {
        assert!(bits >= 3 && bits <= 32, "`bits` must be from 3 to 32");
        Self { ring: Ring { bits } }
    }

    /// The code for "no direction", which is what a default vector is.
    const fn zero_vector(self) -> i64 {
        -(1 << (self.ring.bits - 1))
    }

    /// Levels from the centre of the octahedron's map to its edge.
    const fn radius(self) -> f64 {
        (-self.zero_vector() - 1) as f64
    }

    /// Levels on each side of the diamond; the same on all four, so that the axes are exact.
    const fn side(self) -> i64 {
        (1 << (self.ring.bits - 2)) - 1
    }
}

/// Maps between the lower half of the octahedron and the corners of the square.
fn fold([x, y]: [f64; 2]) -> [f64; 2] {
    let sign = |axis: f64| if axis < 0.0 { -1.0 } else { 1.0 };
    [(1.0 - y.abs()) * sign(x), (1.0 - x.abs()) * sign(y)]
}

macro_rules! directions {
    ($($float:ty),*) => {$(
        impl Wire<Unit> for [$float; 3] {
            type Repr = [i64; 2];

            saved_exactly!(Unit);

            fn show(_: Rule<Unit>, value: &Self) -> Value {
                Value::List(value.map(Value::float).into())
            }

            fn describe(rule: Rule<Unit>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::Level; 2], format_args!("[{}; 3] unit bits {}", <$float>::NAME, rule.quantizer.ring.bits));
            }

            fn capture(rule: Rule<Unit>, value: &Self, capture: &mut Capture) -> [i64; 2] {
                capture.was_rounded |= is_unit(value.map(<$float>::widen));
                capture.was_clamped |= value.iter().any(|axis| !axis.is_finite());
                let Some([x, y, z]) = normalize(value.map(<$float>::widen)) else {
                    return [rule.quantizer.zero_vector(), 0];
                };
                let taxicab = x.abs() + y.abs() + z.abs();
                let flat = [x / taxicab, y / taxicab];
                let square = if z < 0.0 { fold(flat) } else { flat };
                square.map(|axis| round(axis * rule.quantizer.radius()))
            }

            fn restore(rule: Rule<Unit>, repr: &[i64; 2]) -> Result<Self, Malformed> {
                if repr.contains(&rule.quantizer.zero_vector()) {
                    return Ok([<$float>::narrow(0.0); 3]);
                }
                let square = repr.map(|level| level as f64 / rule.quantizer.radius());
                let z = 1.0 - square[0].abs() - square[1].abs();
                let [x, y] = if z < 0.0 { fold(square) } else { square };
                Ok(normalize([x, y, z]).unwrap_or_default().map(<$float>::narrow))
            }

            code_on_ring!(Unit, write_all, read_all);
        }

        impl Wire<Unit> for [$float; 2] {
            type Repr = i64;

            saved_exactly!(Unit);

            fn show(_: Rule<Unit>, value: &Self) -> Value {
                Value::List(value.map(Value::float).into())
            }

            fn describe(rule: Rule<Unit>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::Level], format_args!("[{}; 2] unit bits {}", <$float>::NAME, rule.quantizer.ring.bits));
            }

            fn capture(rule: Rule<Unit>, value: &Self, capture: &mut Capture) -> i64 {
                capture.was_rounded |= is_unit(value.map(<$float>::widen));
                capture.was_clamped |= value.iter().any(|axis| !axis.is_finite());
                let Some([x, y]) = normalize(value.map(<$float>::widen)) else {
                    return rule.quantizer.zero_vector();
                };
                let sides_from_x_axis = 1.0 - x / (x.abs() + y.abs());
                let level = round(sides_from_x_axis * rule.quantizer.side() as f64);
                if y < 0.0 { -level } else { level }
            }

            fn restore(rule: Rule<Unit>, level: &i64) -> Result<Self, Malformed> {
                let side = rule.quantizer.side();
                if level.abs() > 2 * side {
                    return Ok([<$float>::narrow(0.0); 2]);
                }
                let x = 1.0 - level.abs() as f64 / side as f64;
                let y = (1.0 - x.abs()) * level.signum() as f64;
                Ok(normalize([x, y]).unwrap_or_default().map(<$float>::narrow))
            }

            code_on_ring!(Unit, write, read);
        }
    )*};
}

directions!(f32, f64);
