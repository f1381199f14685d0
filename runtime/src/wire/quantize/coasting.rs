//! Codes a location that has moved by a velocity that has not changed. Most updates are of this kind.

use super::scalar::{Steps, within_limit};
use crate::wire::tiny_codes::tiny_code;
use crate::wire::{BitReader, BitWriter, Malformed};

/// A location of two or three axes and its velocity, each as its first lane and its steps.
#[derive(Clone, Copy)]
pub(crate) struct Coasting {
    location: (usize, Steps),
    velocity: (usize, Steps),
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
        (fits(location) && fits(velocity)).then_some(Self { location, velocity })
    }

    /// The steps that each axis goes from `base`. It must round as the general codec does.
    #[inline(always)]
    fn travel<const AXES: usize, const MOVING: usize>(
        &self,
        base: &[i64],
        (ticks, rate): Elapsed,
    ) -> [i64; AXES] {
        let (seconds, mut travel) = (f64::from(ticks) / f64::from(rate), [0; AXES]);
        for (travel, speed) in travel.iter_mut().zip(&base[self.velocity.0..][..MOVING]) {
            *travel = self.location.1.count(self.velocity.1.axis(Some(speed)) * seconds);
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
        let has_moved = |from| {
            self.location::<AXES>(from).iter().zip(self.location::<AXES>(base)).any(|(a, b)| a != b)
        };
        (has_moved(lanes) && has_moved(older)).then_some(())?;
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
