//! The quantisers: how a float becomes an integer and back.
//!
//! They use only IEEE arithmetic and square roots, never trigonometry, so every platform gets the
//! same integers. `docs/wire.md` states the rounding and the error of each.

mod coasting;
mod direction;
mod predict;
mod rotation;
mod scalar;

pub use direction::Unit;
pub use rotation::Rotation;
pub use scalar::{Angle, Range, Step, Steps};

pub(crate) use coasting::Coasting;
pub(super) use predict::extrapolate;

/// An encoding that reaches through options, boxes, arrays and collections to their elements.
pub trait Quantizer: Copy + Send + Sync + 'static {}

/// The encoding of a field without `quantize`: nothing is lost.
#[derive(Clone, Copy, Debug)]
pub struct Exact;

impl Quantizer for Exact {}
impl Quantizer for Step {}
impl Quantizer for Range {}
impl Quantizer for Angle {}
impl Quantizer for Unit {}
impl Quantizer for Rotation {}

/// `f32` and `f64`.
pub trait Float: Copy + 'static {
    const NAME: &'static str;

    fn widen(self) -> f64;
    /// The nearest finite value.
    fn narrow(value: f64) -> Self;
}

impl Float for f32 {
    const NAME: &'static str = "f32";

    #[inline]
    fn widen(self) -> f64 {
        f64::from(self)
    }

    #[inline]
    fn narrow(value: f64) -> Self {
        (value as Self).clamp(Self::MIN, Self::MAX)
    }
}

impl Float for f64 {
    const NAME: &'static str = "f64";

    #[inline]
    fn widen(self) -> f64 {
        self
    }

    #[inline]
    fn narrow(value: f64) -> Self {
        value.clamp(Self::MIN, Self::MAX)
    }
}

/// Beyond this, an `f64` no longer holds every half step.
const MAX_STEPS: i64 = 1 << 52;

/// The nearest integer, halves away from zero, within [`MAX_STEPS`]; zero for NaN.
///
/// `f64::round` is a library call on the baseline x86-64 target, and this is the hottest code.
#[inline(always)]
fn round(value: f64) -> i64 {
    let (whole, error) = round_to_even(value);
    if i32::try_from(whole).is_ok() && error.abs() < 0.5 { whole } else { round_any(value) }
}

/// The nearest integer, and how much more it is. Both are nonsense beyond 2^51.
#[inline(always)]
fn round_to_even(value: f64) -> (i64, f64) {
    // A float this large has no bits for a fraction, so adding it rounds.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let shifted = value + SHIFT;
    (shifted.to_bits().wrapping_sub(SHIFT.to_bits()).cast_signed(), shifted - SHIFT - value)
}

#[cold]
fn round_any(value: f64) -> i64 {
    // Adding a whole half would carry the float just below a half up to one.
    let half = 0.5f64.next_down().copysign(value);
    (value.clamp(-MAX_STEPS as f64, MAX_STEPS as f64) + half) as i64
}

/// Scales a vector to length one, or gives `None` if it is zero or not finite.
fn normalize<const N: usize>(vector: [f64; N]) -> Option<[f64; N]> {
    // Dividing by the largest component first keeps the squares from overflowing.
    let largest = vector.iter().fold(0.0, |largest: f64, axis| largest.max(axis.abs()));
    if largest == 0.0 || !vector.iter().all(|axis| axis.is_finite()) {
        return None;
    }
    let scaled = vector.map(|axis| axis / largest);
    let length = scaled.iter().map(|axis| axis * axis).sum::<f64>().sqrt();
    Some(scaled.map(|axis| axis / length))
}

/// Whether quantising a direction or a rotation only rounds it, and leaves its length alone.
#[inline]
fn is_unit<const N: usize>(vector: [f64; N]) -> bool {
    (vector.iter().map(|part| part * part).sum::<f64>() - 1.0).abs() < 1e-4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_agrees_with_the_standard_library_around_each_tie() {
        let sizes =
            (0..51).flat_map(|shift| [0, 1, 2].map(|less| ((1_i64 << shift) - less) as f64));
        let ties = sizes.flat_map(|size| [size, size + 0.5]).flat_map(|size| [size, -size]);
        for value in ties.flat_map(|tie| [tie.next_down(), tie, tie.next_up()]) {
            assert_eq!(round(value), value.round() as i64, "{value}");
        }
        assert_eq!([f64::NAN, f64::INFINITY, f64::MIN].map(round), [0, MAX_STEPS, -MAX_STEPS]);
    }
}
