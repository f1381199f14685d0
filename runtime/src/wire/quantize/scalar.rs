//! Quantisers of single numbers. Vectors and arrays apply them to each component.

use std::f64::consts::TAU;

use super::predict::{Guess, Ring, code_on_ring};
use super::{Float, MAX_STEPS, round};
use crate::wire::codes::{unzigzag, zigzag};
use crate::wire::types::saved_exactly;
use crate::wire::{
    BitReader, BitWriter, Capture, Hint, LaneKind, Malformed, Past, Rule, Shape, Travel, Value,
    Wire,
};

/// In steps.
const MIN_LEAP: i64 = 256;

/// `quantize(step = ..)`: the nearest multiple of a step.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    step: f64,
}

impl Step {
    /// Evaluated at compile time, so a bad constant stops the build.
    pub const fn new(step: f64) -> Self {
        assert!(step > 0.0 && step.is_finite(), "`step` must be a finite number above zero");
        Self { step }
    }

    /// The steps of what has gone `distance` from `base`.
    #[inline(always)]
    fn carry(self, base: i64, distance: f64) -> i64 {
        base + round(distance / self.step)
    }

    #[inline(always)]
    fn guess(self, past: Past<i64>) -> Guess {
        match past.hint.travel() {
            Some(Travel { distance, doubt: 0.0 }) => {
                Guess { value: self.carry(*past.base, distance), order: 0 }
            }
            Some(Travel { distance, doubt }) => {
                Guess::within(self.carry(*past.base, distance), round(doubt / self.step))
            }
            None => Guess::linear(past, i64::wrapping_sub),
        }
    }
}

/// Codes the axes of a vector of [`Step`] without knowing its type.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    step: Step,
    axes: u8,
    is_f32: bool,
}

impl Steps {
    pub(in crate::wire) fn with_axes(self, axes: usize) -> Self {
        Self { axes: axes as u8, ..self }
    }

    #[inline(always)]
    pub(crate) fn axes(self) -> usize {
        self.axes.into()
    }

    /// How many of the `other`'s steps one of these is. NaN if an `f32` might not hold a multiple of it to 24 bits.
    pub(super) fn ratio_to(self, other: Self) -> f64 {
        let step = self.step.step;
        if (1e-20..1e20).contains(&step) { step / other.step.step } else { f64::NAN }
    }

    /// The steps in a `distance`.
    #[inline(always)]
    pub(super) fn count(self, distance: f64) -> i64 {
        self.step.carry(0, distance)
    }

    /// The vector that starts at `lanes`, as its own type would hold it.
    #[inline(always)]
    pub(crate) fn vector(self, lanes: &[i64]) -> [f64; 3] {
        let lanes = &lanes[..self.axes()];
        // Neither a closure nor `array::map` is inlined here, and reading their results back stalls.
        [self.axis(lanes.first()), self.axis(lanes.get(1)), self.axis(lanes.get(2))]
    }

    #[inline(always)]
    pub(super) fn axis(self, steps: Option<&i64>) -> f64 {
        let Some(steps) = steps else { return 0.0 };
        let value = *steps as f64 * self.step.step;
        if self.is_f32 { f32::narrow(value).widen() } else { f64::narrow(value) }
    }

    #[inline(always)]
    pub(crate) fn write_axis(self, steps: i64, past: Past<i64>, writer: &mut BitWriter) {
        f64::write_delta(Rule::new(self.step), &steps, past, writer);
    }

    #[inline(always)]
    pub(crate) fn read_axis(
        self,
        past: Past<i64>,
        reader: &mut BitReader,
    ) -> Result<i64, Malformed> {
        f64::read_delta(Rule::new(self.step), past, reader)
    }
}

/// A velocity that was steady and now changes mostly leaps: a turn, a bounce, a stop. The leap is
/// then about as large as the velocity.
#[inline(always)]
fn leap_order(past: Past<i64>) -> Option<u32> {
    let was_steady =
        matches!(past.hint, Hint::Rate) && past.older.is_none_or(|older| older == past.base);
    was_steady.then(|| Guess::within(0, (past.base.abs() + MIN_LEAP) / 2).order)
}

#[inline]
pub(super) fn within_limit(steps: i64) -> Result<i64, Malformed> {
    let within = (-MAX_STEPS..=MAX_STEPS).contains(&steps);
    if within { Ok(steps) } else { Err(Malformed("a quantised number is out of range")) }
}

/// `quantize(range = .., bits = ..)`: evenly spaced levels that include both ends.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    min: f64,
    max: f64,
    top_level: i64,
    ring: Ring,
}

impl Range {
    /// Evaluated at compile time, so a bad constant stops the build.
    pub const fn new(min: f64, max: f64, bits: u32) -> Self {
        assert!(min < max && (max - min).is_finite(), "`range` must be finite and not empty");
        assert!(bits >= 1 && bits <= 32, "`bits` must be from 1 to 32");
        // A range around zero gives up one level to have zero itself: a stick at rest must not creep.
        let spare_levels = (min == -max && bits > 1) as i64;
        Self { min, max, top_level: (1 << bits) - 1 - spare_levels, ring: Ring { bits } }
    }

    /// The ring counts from minus half its size.
    const fn first_level(self) -> i64 {
        -(1 << (self.ring.bits - 1))
    }
}

/// `quantize(angle, bits = ..)`: radians on a circle of `2^bits` directions.
#[derive(Clone, Copy, Debug)]
pub struct Angle {
    ring: Ring,
}

impl Angle {
    /// Evaluated at compile time, so a bad constant stops the build.
    pub const fn new(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= 32, "`bits` must be from 1 to 32");
        Self { ring: Ring { bits } }
    }

    #[inline]
    fn step(self) -> f64 {
        TAU / (1u64 << self.ring.bits) as f64
    }
}

macro_rules! quantized_floats {
    ($($float:ty),*) => {$(
        impl Wire<Step> for $float {
            type Repr = i64;
            const AXIS: bool = true;

            saved_exactly!(Step);

            fn show(_: Rule<Step>, value: &Self) -> Value {
                Value::float(value)
            }

            fn describe(rule: Rule<Step>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::Level], format_args!("{} step {}", Self::NAME, rule.quantizer.step));
            }

            fn steps(rule: Rule<Step>) -> Option<Steps> {
                Some(Steps { step: rule.quantizer, axes: 1, is_f32: size_of::<Self>() == 4 })
            }

            #[inline(always)]
            fn capture(rule: Rule<Step>, value: &Self, capture: &mut Capture) -> i64 {
                let steps = round(value.widen() / rule.quantizer.step);
                capture.was_clamped |= !value.is_finite();
                capture.was_rounded |= Self::narrow(steps as f64 * rule.quantizer.step) != *value;
                steps
            }

            #[inline(always)]
            fn restore(rule: Rule<Step>, steps: &i64) -> Result<Self, Malformed> {
                Ok(Self::narrow(*steps as f64 * rule.quantizer.step))
            }

            #[inline(always)]
            fn write(_: Rule<Step>, steps: &i64, writer: &mut BitWriter) {
                writer.write_sized(zigzag(*steps), 64);
            }

            #[inline(always)]
            fn read(_: Rule<Step>, reader: &mut BitReader) -> Result<i64, Malformed> {
                within_limit(unzigzag(reader.read_sized(64)?))
            }

            #[inline(always)]
            fn write_delta(rule: Rule<Step>, steps: &i64, past: Past<i64>, writer: &mut BitWriter) {
                if past.is_default() {
                    return writer.write_sized(zigzag(steps - past.base), 64);
                }
                if let Some(order) = leap_order(past) {
                    if writer.flag(steps != past.base) {
                        writer.write_signed(steps - past.base, order);
                    }
                    return;
                }
                let guess = rule.quantizer.guess(past);
                writer.write_signed(steps.wrapping_sub(guess.value), guess.order);
            }

            #[inline(always)]
            fn read_delta(
                rule: Rule<Step>,
                past: Past<i64>,
                reader: &mut BitReader,
            ) -> Result<i64, Malformed> {
                if past.is_default() {
                    return within_limit(past.base.wrapping_add(unzigzag(reader.read_sized(64)?)));
                }
                if let Some(order) = leap_order(past) {
                    let leap = if reader.flag()? { reader.read_signed(order)? } else { 0 };
                    return within_limit(past.base.wrapping_add(leap));
                }
                let guess = rule.quantizer.guess(past);
                within_limit(guess.value.wrapping_add(reader.read_signed(guess.order)?))
            }
        }

        impl Wire<Range> for $float {
            type Repr = i64;
            const AXIS: bool = true;

            saved_exactly!(Range);

            fn show(_: Rule<Range>, value: &Self) -> Value {
                Value::float(value)
            }

            fn describe(rule: Rule<Range>, shape: &mut Shape) {
                let Range { min, max, ring, .. } = rule.quantizer;
                shape.scalar_in(&[LaneKind::Level], format_args!("{} range {min}..={max} bits {}", Self::NAME, ring.bits));
            }

            #[inline]
            fn capture(rule: Rule<Range>, value: &Self, capture: &mut Capture) -> i64 {
                let range @ Range { min, max, .. } = rule.quantizer;
                capture.was_clamped |= !(Self::narrow(min)..=Self::narrow(max)).contains(value);
                let value = if value.is_nan() { 0.0 } else { value.widen() };
                let fraction = (value.clamp(min, max) - min) / (max - min);
                let level = round(fraction * range.top_level as f64) + range.first_level();
                capture.was_rounded |= Self::restore(rule, &level) != Ok(Self::narrow(value.clamp(min, max)));
                level
            }

            fn bring_into_range(rule: Rule<Range>, value: &mut Self) {
                *value = value.clamp(Self::narrow(rule.quantizer.min), Self::narrow(rule.quantizer.max));
            }

            #[inline]
            fn restore(rule: Rule<Range>, level: &i64) -> Result<Self, Malformed> {
                let range @ Range { min, max, .. } = rule.quantizer;
                let fraction = (level - range.first_level()) as f64 / range.top_level as f64;
                Ok(Self::narrow((min * (1.0 - fraction) + max * fraction).clamp(min, max)))
            }

            code_on_ring!(Range, write, read);
        }

        impl Wire<Angle> for $float {
            type Repr = i64;
            const AXIS: bool = true;

            saved_exactly!(Angle);

            fn show(_: Rule<Angle>, value: &Self) -> Value {
                Value::float(value)
            }

            fn describe(rule: Rule<Angle>, shape: &mut Shape) {
                shape.scalar_in(&[LaneKind::Level], format_args!("{} angle bits {}", Self::NAME, rule.quantizer.ring.bits));
            }

            #[inline]
            fn capture(rule: Rule<Angle>, value: &Self, capture: &mut Capture) -> i64 {
                let angle = value.widen();
                let angle = if angle.abs() <= TAU { angle } else { angle % TAU };
                let steps = round(angle / rule.quantizer.step());
                capture.was_clamped |= !value.is_finite();
                capture.was_rounded |= Self::restore(rule, &steps) != Ok(Self::narrow(angle));
                rule.quantizer.ring.wrap(steps)
            }

            #[inline]
            fn restore(rule: Rule<Angle>, steps: &i64) -> Result<Self, Malformed> {
                Ok(Self::narrow(*steps as f64 * rule.quantizer.step()))
            }

            code_on_ring!(Angle, write, read);
        }
    )*};
}

quantized_floats!(f32, f64);
