//! A player that chases the ball as it would see it drawn. Now and then it takes the kart.

use std::time::Duration;

use arcade::Rng;
use glam::{Vec2, Vec3, vec2};
use netrole::prelude::*;

use crate::physics::HALF_PITCH;
use crate::rules::*;
use crate::session::own;

#[derive(Clone, Copy)]
struct Mood {
    /// Where it waits, from the ball, and how far from the middle of the goal it aims.
    offset: Vec2,
    wants_kart: bool,
    until: Duration,
}

fn place_of<A: Actor>(client: &Client) -> Option<(Id<A>, Vec2)> {
    client.iter().next().and_then(|(id, _)| Some((id, client.view_location(id)?)))
}

fn decide(client: &Client, mood: Mood) -> Option<Input> {
    let (id, (ball_id, ball), (kart, kart_place)) =
        (own::<Footballer>(client)?, place_of::<Ball>(client)?, place_of::<Kart>(client)?);
    let me = client.get(id)?;
    if me.is_driving {
        let ahead = (client.get(kart)?.body.rotation * Vec3::X).truncate();
        let turn = ahead.angle_to(ball - kart_place);
        let is_facing_wall = (kart_place + ahead * 2.0).abs().cmpgt(HALF_PITCH).any();
        let stick = if is_facing_wall || turn.abs() > 2.0 {
            vec2(-turn.signum(), 1.0)
        } else {
            vec2(2.0 * turn, -1.0)
        };
        return Some(Input { stick, kicks: false });
    }
    let goal = vec2(if me.is_blue { -HALF_PITCH.x } else { HALF_PITCH.x }, mood.offset.y * 0.6);
    let mates = client
        .iter::<Footballer>()
        .filter(|(_, other)| other.is_blue == me.is_blue && !other.is_driving);
    let nearest = mates
        .min_by(|(_, a), (_, b)| a.position.distance(ball).total_cmp(&b.position.distance(ball)));
    let has_ball = client.base_of(ball_id) == Some(id.any());
    let target = if has_ball {
        goal
    } else if mood.wants_kart {
        kart_place
    } else if nearest.is_some_and(|(nearest, _)| nearest == id) {
        ball
    } else {
        ball + mood.offset
    };
    let is_lined_up = Vec2::from_angle(me.facing).angle_to(goal - me.position).abs() < 0.2;
    Some(Input {
        stick: (target - me.position).clamp_length_max(1.0),
        kicks: has_ball && is_lined_up && me.position.distance(goal) < 16.0,
    })
}

pub fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
    let now = client.server_time();
    let mood =
        client.resource().copied().filter(|mood: &Mood| now < mood.until).unwrap_or_else(|| {
            client.insert_resource(SimulatesBall(rng.unit() > 0.0));
            Mood {
                offset: rng.point(Vec2::splat(7.0)),
                wants_kart: rng.unit() > 0.6,
                until: now + Duration::from_secs(5),
            }
        });
    client.insert_resource(mood);
    client.insert_resource(decide(client, mood).filter(|_| !is_resting).unwrap_or_default());

    // Once a second, so that the answer has come before it asks again.
    let second = client.tick() / 60;
    if let Some((me, (_, kart))) = own::<Footballer>(client).zip(place_of::<Kart>(client))
        && client.insert_resource(AskedIn(second)).is_some_and(|asked| asked.0 != second)
    {
        let ask = |me: &mut Footballer, cx: &mut Cx<Footballer>| {
            if me.is_driving != mood.wants_kart
                && (me.is_driving || me.position.distance(kart) < KART_REACH)
            {
                me.get_in_or_out(cx);
            }
        };
        client.with(me, ask).expect("it was just found");
    }
}

struct AskedIn(u64);
