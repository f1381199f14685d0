//! A base on the water, which goes where those aboard paddle.

use glam::Vec2;
use netrole::prelude::*;

use super::{Chunk, SIGHT, Tile, slide};

const SPEED: f32 = 4.0;

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT)]
pub struct Raft {
    #[replicate(location, interpolate, quantize(step = 0.01))]
    pub position: Vec2,
    /// The sum of this tick's strokes. It is neither sent nor saved.
    pub strokes: Vec2,
}

#[methods]
impl Raft {
    pub const RADIUS: f32 = 0.8;

    #[on(tick)]
    fn glide(&mut self, cx: &mut Authority<Self>) {
        let step = std::mem::take(&mut self.strokes).clamp_length_max(1.5) * SPEED * cx.dt();
        self.position = slide(self.position, step, Self::RADIUS, |place| {
            Chunk::tile_at(cx.scene(), place) == Some(Tile::Water)
        });
    }
}
