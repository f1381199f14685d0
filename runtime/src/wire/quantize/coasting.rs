//! Codes a location that has moved by a velocity that has not changed. Most updates are of this kind.

use super::round_to_even;
use super::scalar::{Steps, within_limit};
use crate::wire::tiny_codes::tiny_code;
use crate::wire::{BitReader, BitWriter, Malformed};

/// An estimate of fewer steps than this is out by less than [`MAX_DOUBT`], since an `f32` has 24 bits.
const MAX_ESTIMATE: f64 = 4096.0;
const MAX_DOUBT: f64 = 1.0 / 1024.0;

/// A location of two or three axes and its velocity, each as its first lane and its steps.
#[derive(Clone, Copy)]
pub(crate) struct Coasting {
    location: (usize, Steps),
    velocity: (usize, Steps),
    /// The location's steps in a second, at one of the velocity's.
    ratio: f64,
}

/// Calls a method with the number of the location's axes, and of those that the velocity has too.
macro_rules! by_axes {
    ($this:ident.$method:ident$arguments:tt) => {
        match ($this.location.1.axes(), $this.velocity.1.axes()) {
            (2, _) => $this.$method::<2, 2>$arguments,
            (_, 2) => $this.$method::<3, 2>$arguments,
            _ => $this.$method::<3, 3>$arguments,
        }
    };
}

/// The ticks since a base, and how many there are in a second.
type Elapsed = (u32, u32);

impl Coasting {
    /// `None` for other numbers of axes.
    pub(crate) fn new(location: (usize, Steps), velocity: (usize, Steps)) -> Option<Self> {
        let fits = |(_, steps): (usize, Steps)| (2..=3).contains(&steps.axes());
        let ratio = velocity.1.ratio_to(location.1);
        (fits(location) && fits(velocity)).then_some(Self { location, velocity, ratio })
    }

    /// The steps that each axis goes from `base`. It must round as the general codec does, which divides
    /// and goes through the velocity's own type. That is slow, and only matters near a tie.
    #[inline(always)]
    fn travel<const AXES: usize, const MOVING: usize>(
        &self,
        base: &[i64],
        (ticks, rate): Elapsed,
    ) -> [i64; AXES] {
        let (seconds, mut travel) = (f64::from(ticks) / f64::from(rate), [0; AXES]);
        for (travel, speed) in travel.iter_mut().zip(&base[self.velocity.0..][..MOVING]) {
            let estimate = *speed as f64 * (self.ratio * seconds);
            let (whole, error) = round_to_even(estimate);
            *travel = if estimate.abs() < MAX_ESTIMATE && error.abs() < 0.5 - MAX_DOUBT {
                whole
            } else {
                self.location.1.count(self.velocity.1.axis(Some(speed)) * seconds)
            };
        }
        travel
    }

    #[inline(always)]
    fn location<'a, const AXES: usize>(&self, lanes: &'a [i64]) -> &'a [i64; AXES] {
        lanes[self.location.0..].first_chunk().expect("a row has all its lanes")
    }

    /// The location, with a zero for an axis that it lacks.
    #[inline(always)]
    pub(crate) fn place(&self, lanes: &[i64]) -> [i64; 3] {
        let [x, y] = *self.location(lanes);
        if self.location.1.axes() == 2 { [x, y, 0] } else { *self.location(lanes) }
    }

    /// How far each axis is from where it would have coasted.
    #[inline(always)]
    fn misses<const AXES: usize, const MOVING: usize>(
        &self,
        lanes: &[i64],
        base: &[i64],
        elapsed: Elapsed,
    ) -> [i64; AXES] {
        let mut misses = self.travel::<AXES, MOVING>(base, elapsed);
        let [new, old] = [self.location::<AXES>(lanes), self.location(base)];
        for (miss, (new, old)) in misses.iter_mut().zip(new.iter().zip(old)) {
            *miss = new.wrapping_sub(old + *miss);
        }
        misses
    }

    #[inline(always)]
    pub(crate) fn write(
        &self,
        lanes: &[i64],
        base: &[i64],
        elapsed: Elapsed,
        writer: &mut BitWriter,
    ) {
        by_axes!(self.write_axes(lanes, base, elapsed, writer));
    }

    #[inline(always)]
    fn write_axes<const AXES: usize, const MOVING: usize>(
        &self,
        lanes: &[i64],
        base: &[i64],
        elapsed: Elapsed,
        writer: &mut BitWriter,
    ) {
        writer.write_few_signed(self.misses::<AXES, MOVING>(lanes, base, elapsed));
    }

    /// The bits of [`Self::write`] and their count, if each row's location differs from the next one's, and no axis is
    /// out by more than a step.
    #[inline(always)]
    pub(crate) fn tiny_code(&self, rows: [&[i64]; 3], elapsed: Elapsed) -> Option<(u64, u32)> {
        by_axes!(self.code_axes(rows, elapsed))
    }

    #[inline(always)]
    fn code_axes<const AXES: usize, const MOVING: usize>(
        &self,
        [lanes, base, older]: [&[i64]; 3],
        elapsed: Elapsed,
    ) -> Option<(u64, u32)> {
        let [new, old] = [self.location::<AXES>(lanes), self.location(base)];
        (differs(new, old) && differs(old, self.location(older))).then_some(())?;
        tiny_code(self.misses::<AXES, MOVING>(lanes, base, elapsed))
    }

    /// Reads into `lanes`, which start as those of the base, and says whether any has changed.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        lanes: &mut [i64],
        elapsed: Elapsed,
        reader: &mut BitReader,
    ) -> Result<bool, Malformed> {
        by_axes!(self.read_axes(lanes, elapsed, reader))
    }

    #[inline(always)]
    fn read_axes<const AXES: usize, const MOVING: usize>(
        &self,
        lanes: &mut [i64],
        elapsed: Elapsed,
        reader: &mut BitReader,
    ) -> Result<bool, Malformed> {
        let misses = reader.read_few_signed::<AXES>()?;
        let (travel, mut moved) = (self.travel::<AXES, MOVING>(lanes, elapsed), 0);
        let location = &mut lanes[self.location.0..][..AXES];
        for ((value, travel), miss) in location.iter_mut().zip(travel).zip(misses) {
            let step = travel.wrapping_add(miss);
            *value = within_limit(value.wrapping_add(step))?;
            moved |= step;
        }
        Ok(moved != 0)
    }
}

#[inline(always)]
fn differs<const AXES: usize>(a: &[i64; AXES], b: &[i64; AXES]) -> bool {
    (0..AXES).fold(0, |any, axis| any | a[axis] ^ b[axis]) != 0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{Rule, Step, Wire};

    #[test]
    fn travel_is_what_the_general_codec_guesses() {
        let steps = |step| <[f32; 2]>::steps(Rule::new(Step::new(step))).unwrap();
        let pairs = [(0.01, 0.01), (0.001, 0.1), (0.125, 0.03), (1e-47, 1e-47), (1e37, 1e37)];
        for (location, velocity) in pairs.map(|(a, b)| (steps(a), steps(b))) {
            let coasting = Coasting::new((0, location), (0, velocity)).unwrap();
            for (ticks, rate) in [(1, 30), (3, 60), (7, 64)] {
                for speeds in (-9000..9000).map(|speed| [speed, speed * 997]) {
                    let seconds = f64::from(ticks) / f64::from(rate);
                    let [x, y, _] = velocity.vector(&speeds).map(|it| location.count(it * seconds));
                    assert_eq!(coasting.travel::<2, 2>(&speeds, (ticks, rate)), [x, y]);
                }
            }
        }
    }
}
