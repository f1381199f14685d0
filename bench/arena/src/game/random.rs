//! Seeded random numbers. Each bot and actor has its own, so the order of ticks changes no draw.

use std::f32::consts::TAU;

use glam::Vec2;
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

use crate::workload::fraction;

pub struct Random(Pcg32);

/// For clients' copies of actors, which draw nothing.
impl Default for Random {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Pcg32::new(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15), seed))
    }

    /// An independent generator.
    pub fn fork(&mut self) -> Self {
        Self::new(self.0.next_u64())
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// True about once in so many seconds, if it is asked in each tick.
    pub fn every(&mut self, seconds: f32) -> bool {
        fraction(&mut self.0) * seconds * (crate::TICK_RATE as f32) < 1.0
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * fraction(&mut self.0)
    }

    pub fn angle(&mut self) -> f32 {
        self.between(0.0, TAU)
    }

    /// A point spread evenly over a disc around the origin.
    pub fn within(&mut self, radius: f32) -> Vec2 {
        Vec2::from_angle(self.angle()) * radius * fraction(&mut self.0).sqrt()
    }

    pub fn letters(&mut self, count: usize) -> String {
        (0..count).map(|_| char::from(b'a' + self.below(26) as u8)).collect()
    }
}
