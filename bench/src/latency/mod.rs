//! How well latency is hidden, in the simulator.

mod baseline;
pub mod clock;
pub mod prediction;
pub mod rewind;
pub mod smoothing;

use std::time::Duration;

use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

#[derive(clap::Args)]
pub struct Runs {
    /// How many games to play, each with a seed of its own.
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    pub seeds: u64,
}

/// About 60 frames a second, and in step with no tick rate.
const FRAME: Duration = Duration::from_micros(16_411);

const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

/// A number from -1 to 1.
fn random_unit(random: &mut Pcg32) -> f32 {
    random.next_u32().cast_signed() as f32 / i32::MAX as f32
}

/// Sorted measurements.
pub struct Spread(Vec<f64>);

impl Spread {
    pub fn new(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// NaN if there are none.
    pub fn quantile(&self, share: f64) -> f64 {
        let rank = (self.0.len() as f64 * share).ceil() as usize;
        self.0.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}
