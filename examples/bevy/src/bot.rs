//! A player that gets behind the nearest ball and pushes.

use avian2d::prelude::Position;
use bevy::prelude::*;
use netrole_bevy::prelude::*;

use crate::rules::{ARENA, BALL_RADIUS, Ball, PLAYER_RADIUS, Stick, downhill};

/// While a bot's app has this, the bot lets go of its stick.
#[derive(Resource)]
pub struct Resting;

pub fn plugin(app: &mut App) {
    app.add_systems(FixedUpdate, think);
}

fn think(
    me: Single<(&Position, &mut Stick), With<Owned>>,
    balls: Query<&Position, With<Ball>>,
    resting: Option<Res<Resting>>,
) {
    let (&Position(here), mut stick) = me.into_inner();
    let balls = balls.iter().map(|ball| ball.0).filter(|_| resting.is_none());
    // Chasing a ball on the bank would pin it to the wall.
    let balls = balls.filter(|ball| downhill(*ball).is_none());
    let nearest = balls.min_by(|a, b| a.distance(here).total_cmp(&b.distance(here)));
    stick.0 = nearest.map_or(Vec2::ZERO, |ball| {
        let room = ARENA - PLAYER_RADIUS;
        let behind = ball + ball.normalize_or_zero() * (PLAYER_RADIUS + BALL_RADIUS + 0.6);
        let behind = behind.clamp(-room, room);
        let goal = if here.distance(behind) < 1.0 { ball } else { behind };
        (goal - here).normalize_or_zero()
    });
}
