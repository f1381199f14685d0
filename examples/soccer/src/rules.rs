//! The whole game. Every client runs it ahead of the server, and rolls it back where it was wrong.

mod ball;
mod footballer;
mod kart;
mod turntable;

use glam::{Vec2, vec2};
use netrole::prelude::*;

pub use ball::Ball;
pub use footballer::{Footballer, Input};
pub use kart::Kart;
pub use turntable::Turntable;

/// In metres, with z up.
pub const HALF_PITCH: Vec2 = vec2(20.0, 12.0);
pub const HALF_GOAL: f32 = 3.5;

pub fn schema() -> Schema {
    Schema::new("soccer")
        .with::<Match>()
        .with::<Footballer>()
        .with::<Ball>()
        .with::<Kart>()
        .with::<Turntable>()
}

/// The actor of a type that has only one.
pub fn the<A: Actor>(scene: netrole::Scene) -> Option<Id<A>> {
    scene.iter().map(|(id, _)| id).next()
}

/// It is not predicted, so a goal that is shown is never taken back.
#[derive(Actor, Default)]
pub struct Match {
    /// Of the team that plays to the right, and of the other.
    #[replicate]
    pub goals: [u16; 2],
}

#[methods]
impl Match {
    #[on(tick)]
    fn referee(&mut self, cx: &mut Authority<Self>) {
        let Some(id) = the::<Ball>(cx.scene()) else { return };
        if let Some(ball) = cx.get_mut(id).filter(|ball| ball.is_in_goal()) {
            let goals = &mut self.goals[usize::from(ball.body.position.x < 0.0)];
            *goals = goals.saturating_add(1);
            *ball = Ball::default();
            cx.teleport(id).expect("it was just found");
        }
    }
}
