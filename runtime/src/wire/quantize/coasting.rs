//! Codes a location that has moved by a velocity that has not changed. Most updates are of this kind.

use super::scalar::{Steps, within_limit};
use crate::wire::tiny_codes::tiny_code;
use crate::wire::{BitReader, BitWriter, Malformed};

/// A location of two or three axes and its velocity, each as its first lane and its steps.
pub(crate) struct Coasting {
    location: (usize, Steps),
    velocity: (usize, Steps),
}

impl Coasting {
    /// `None` for other numbers of axes.
    pub(crate) fn new(location: (usize, Steps), velocity: (usize, Steps)) -> Option<Self> {
        let fits = |(_, steps): (usize, Steps)| (2..=3).contains(&steps.axes());
        (fits(location) && fits(velocity)).then_some(Self { location, velocity })
    }

    /// The steps that each axis goes from `base` in so many ticks, at so many a second. It must round as the general
    /// codec does.
    #[inline(always)]
    fn travel<const AXES: usize>(&self, base: &[i64], (ticks, rate): (u32, u32)) -> [i64; AXES] {
        let (velocity, mut travel) = (self.velocity.1.vector(&base[self.velocity.0..]), [0; AXES]);
        let seconds = f64::from(ticks) / f64::from(rate);
        for (travel, speed) in travel.iter_mut().zip(velocity) {
            *travel = self.location.1.count(speed * seconds);
        }
        travel
    }

    /// Writes how far each axis is from where it would have coasted.
    #[inline(always)]
    pub(crate) fn write(&self, lanes: &[i64], base: &[i64], elapsed: (u32, u32), writer: &mut BitWriter) {
        match self.location.1.axes() {
            2 => writer.write_few_signed(self.misses::<2>(lanes, base, elapsed)),
            _ => writer.write_few_signed(self.misses::<3>(lanes, base, elapsed)),
        }
    }

    /// The bits of [`Self::write`] and their count, if no axis is out by more than a step.
    #[inline(always)]
    pub(crate) fn tiny_code(&self, lanes: &[i64], base: &[i64], elapsed: (u32, u32)) -> Option<(u64, u32)> {
        match self.location.1.axes() {
            2 => tiny_code(self.misses::<2>(lanes, base, elapsed)),
            _ => tiny_code(self.misses::<3>(lanes, base, elapsed)),
        }
    }

    #[inline(always)]
    fn misses<const AXES: usize>(&self, lanes: &[i64], base: &[i64], elapsed: (u32, u32)) -> [i64; AXES] {
        let mut misses = self.travel::<AXES>(base, elapsed);
        let (new, old) = (&lanes[self.location.0..][..AXES], &base[self.location.0..][..AXES]);
        for (miss, (new, old)) in misses.iter_mut().zip(new.iter().zip(old)) {
            *miss = new.wrapping_sub(old + *miss);
        }
        misses
    }

    /// Reads into `lanes`, which start as those of the base, and says whether any has changed.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        lanes: &mut [i64],
        elapsed: (u32, u32),
        reader: &mut BitReader,
    ) -> Result<bool, Malformed> {
        match self.location.1.axes() {
            2 => self.advance::<2>(lanes, elapsed, reader.read_few_signed()?),
            _ => self.advance::<3>(lanes, elapsed, reader.read_few_signed()?),
        }
    }

    #[inline(always)]
    fn advance<const AXES: usize>(
        &self,
        lanes: &mut [i64],
        elapsed: (u32, u32),
        misses: [i64; AXES],
    ) -> Result<bool, Malformed> {
        let (travel, mut moved) = (self.travel::<AXES>(lanes, elapsed), 0);
        let location = &mut lanes[self.location.0..][..AXES];
        for ((value, travel), miss) in location.iter_mut().zip(travel).zip(misses) {
            let step = travel.wrapping_add(miss);
            *value = within_limit(value.wrapping_add(step))?;
            moved |= step;
        }
        Ok(moved != 0)
    }
}
