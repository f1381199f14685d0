//! The island's creatures. A boar that was asleep in a save wakes when it would have.

use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;

use super::{Chunk, SIGHT, Survivor, is_free, near, slide};

const SPEED: f32 = 2.0;
const BITE: u8 = 10;
const BREEDING: Duration = Duration::from_secs(60);

#[derive(Wire, Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Roaming,
    Asleep,
}

#[derive(Actor, Default)]
#[actor(cull_distance = SIGHT)]
pub struct Boar {
    #[replicate(location, interpolate, quantize(step = 0.02))]
    pub position: Vec2,
    #[replicate(state)]
    pub mood: Mood,
    #[persist]
    heading: f32,
    #[persist]
    home: Vec2,
}

#[methods]
impl Boar {
    pub const RADIUS: f32 = 0.4;

    pub fn new(home: Vec2) -> Self {
        Self { position: home, home, heading: home.x + home.y, mood: Mood::Roaming }
    }

    #[on(enter(Mood::Roaming))]
    fn set_out(&mut self, cx: &mut Authority<Self>) {
        self.heading += 2.4;
        self.turn_after(cx, Duration::from_secs_f32(6.0 + 2.0 * self.heading.sin()), Mood::Asleep);
    }

    #[on(enter(Mood::Asleep))]
    fn lie_down(&mut self, cx: &mut Authority<Self>) {
        self.turn_after(cx, Duration::from_secs(4), Mood::Roaming);
    }

    #[on(timer)]
    fn turn(&mut self, _: &mut Authority<Self>, mood: Mood) {
        self.mood = mood;
    }

    #[on(tick(Mood::Roaming))]
    fn roam(&mut self, cx: &mut Authority<Self>) {
        if self.position.distance(self.home) > 12.0 {
            self.heading = (self.home - self.position).to_angle();
        }
        let step = Vec2::from_angle(self.heading) * SPEED * cx.dt();
        self.position =
            slide(self.position, step, Self::RADIUS, |place| is_free(cx.scene(), place));
        if cx.tick().is_multiple_of(20)
            && let Some(victim) = near::<Survivor>(cx.scene(), self.position, 1.0)
        {
            cx.defer(victim, |victim, cx| victim.hurt(cx, BITE));
        }
    }

    /// In time another takes its place, at its home.
    pub fn kill(&mut self, cx: &mut Authority<Self>) {
        let home = self.home;
        if let Some(chunk) = Chunk::under(cx.scene(), home) {
            cx.defer(chunk, move |chunk, cx| _ = chunk.breed_after(cx, BREEDING, home));
        }
        cx.destroy(cx.id()).expect("it is running");
    }
}
