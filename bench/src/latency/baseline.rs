//! The smoothing that most games write for themselves: a buffer, and straight lines through it.

use std::collections::BTreeMap;

use netrole::Interpolate;

/// Each entity's positions by the server's tick.
#[derive(Default)]
pub struct Buffer(BTreeMap<u64, BTreeMap<u64, [f32; 3]>>);

impl Buffer {
    pub fn insert(&mut self, entity: u64, tick: u64, position: [f32; 3]) {
        self.0.entry(entity).or_default().insert(tick, position);
    }

    /// It holds the newest position when it has none later than `tick`.
    pub fn at(&self, entity: u64, tick: f64) -> Option<[f32; 3]> {
        let positions = self.0.get(&entity)?;
        let (start, from) = positions.range(..=tick as u64).next_back()?;
        Some(positions.range(tick as u64 + 1..).next().map_or(*from, |(end, to)| {
            from.interpolate(to, ((tick - *start as f64) / (end - start) as f64) as f32)
        }))
    }
}
