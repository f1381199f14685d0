//! Seeded chance for bots.

use glam::Vec2;
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng as _;

/// Random numbers.
#[derive(Debug)]
pub struct Rng(Pcg32);

impl Rng {
    /// The same seed gives the same numbers.
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), seed))
    }

    /// From -1 to 1.
    pub fn unit(&mut self) -> f32 {
        self.0.next_u32().cast_signed() as f32 / i32::MAX as f32
    }

    /// Somewhere within `half_size` of the origin.
    pub fn point(&mut self, half_size: Vec2) -> Vec2 {
        Vec2::new(self.unit(), self.unit()) * half_size
    }
}
