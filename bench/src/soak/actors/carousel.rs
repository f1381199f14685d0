//! A target whose place follows from the turning of its base.

use netrole::SpawnOptions;
use netrole::prelude::*;

use super::Runner;

/// It turns while the runner runs.
#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Carousel {
    #[replicate(rotation, interpolate, rewind, quantize(step = 0.001))]
    angle: f32,
}

#[derive(Actor, Default)]
#[actor(always_relevant)]
pub struct Horse {
    #[replicate(location, interpolate, rewind)]
    position: [f32; 2],
}

impl Horse {
    /// Also its distance from the middle, since the carousel turns by a radian a second.
    pub const SPEED: f32 = 3.0;
}

#[methods]
impl Carousel {
    pub fn build(server: &mut Server) {
        let on_it = SpawnOptions::new().base(server.spawn(Self::default()));
        server.spawn_with(Horse { position: [Horse::SPEED, 0.0] }, on_it).unwrap();
    }

    #[on(tick)]
    fn turn(&mut self, cx: &mut Authority<Self>) {
        if cx.iter::<Runner>().any(|(_, runner)| cx.tick() < runner.runs_until) {
            self.angle = (self.angle + cx.dt()) % std::f32::consts::TAU;
        }
    }
}
