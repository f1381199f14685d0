//! A player that chases the ball. Now and then it takes a kart, or a ride on the turntable.

use arcade::Rng;
use glam::{Vec2, vec2};
use netrole::prelude::*;

use crate::rules::*;
use crate::session::own;

/// Like a person, it holds its input for a while. Each change is a rollback for everybody else.
const REACTION_TICKS: u64 = 6;
const PLAN_TICKS: u64 = 360;
/// Longer than a round trip, so that it has its answer before it asks for a kart again.
const ASK_TICKS: u64 = 90;

#[derive(Clone, Copy, Default, PartialEq)]
enum Plan {
    #[default]
    Play,
    Drive,
    Ride,
}

#[derive(Clone, Copy, Default)]
struct Mind {
    plan: Plan,
    /// From -1 to 1: where it waits, and where it aims in the goal.
    whim: Vec2,
    /// The ticks from which it may do each again.
    plans_in: u64,
    reacts_in: u64,
    asks_in: u64,
}

/// Whether the time has come. If so, it comes next after `interval`.
fn is_due(next: &mut u64, now: u64, interval: u64) -> bool {
    let is_due = now >= *next;
    if is_due {
        *next = now + interval;
    }
    is_due
}

fn nearest_free_kart(client: &Client, place: Vec2) -> Option<Vec2> {
    let is_taken =
        |kart| client.iter().any(|(id, _)| Footballer::kart(client.scene(), id) == Some(kart));
    let free = client.iter::<Kart>().filter(|(id, _)| !is_taken(*id));
    free.map(|(_, kart)| kart.body.position.truncate())
        .min_by(|a, b| a.distance(place).total_cmp(&b.distance(place)))
}

fn steer(place: Vec2, ahead: Vec2, ball: Vec2) -> Vec2 {
    let turn = ahead.angle_to(ball - place);
    let is_facing_wall = (place + ahead * 2.0).abs().cmpgt(HALF_PITCH).any();
    if is_facing_wall || turn.abs() > 2.0 {
        vec2(-turn.signum(), 1.0)
    } else {
        vec2((2.0 * turn).clamp(-1.0, 1.0), -1.0)
    }
}

fn decide(client: &Client, id: Id<Footballer>, mind: Mind) -> Option<Input> {
    let (place, ahead) = (client.location_of(id)?, Vec2::from_angle(client.rotation_of(id)?));
    let ball = client.get(the::<Ball>(client.scene())?)?.body;
    let ball = (ball.position + ball.linear_velocity * 0.1).truncate();
    if own::<Kart>(client).is_some() {
        return Some(Input { stick: steer(place, ahead, ball), kicks: false });
    }
    let is_blue = client.get(id)?.is_blue;
    let goal = vec2(if is_blue { -HALF_PITCH.x } else { HALF_PITCH.x }, mind.whim.y * 2.0);
    let mut mates = client.iter::<Footballer>().filter(|(_, other)| other.is_blue == is_blue);
    let is_nearest = mates.all(|(mate, _)| {
        client.location_of(mate).is_none_or(|at| ball.distance(at) >= ball.distance(place))
    });
    let target = match (mind.plan, nearest_free_kart(client, place)) {
        (Plan::Ride, _) if place.distance(Turntable::PLACE) < Turntable::RADIUS - 0.8 => place,
        (Plan::Ride, _) => Turntable::PLACE,
        (Plan::Drive, Some(kart)) => kart,
        _ if place.distance(ball) < 1.2 => goal,
        _ if is_nearest => ball,
        _ => ball + mind.whim * 7.0,
    };
    let is_lined_up = ahead.angle_to(goal - place).abs() < 0.3;
    Some(Input {
        stick: (target - place).clamp_length_max(1.0),
        kicks: is_lined_up && place.distance(ball) < 2.0 && place.distance(goal) < 22.0,
    })
}

pub fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
    let Some(me) = own::<Footballer>(client) else { return };
    let (mut mind, now) = (client.resource::<Mind>().copied().unwrap_or_default(), client.tick());
    if is_due(&mut mind.plans_in, now, PLAN_TICKS) {
        mind.whim = rng.point(Vec2::ONE);
        mind.plan = match rng.unit() {
            ..-0.7 => Plan::Ride,
            0.5.. => Plan::Drive,
            _ => Plan::Play,
        };
    }
    if is_due(&mut mind.reacts_in, now, REACTION_TICKS) {
        client
            .insert_resource(decide(client, me, mind).filter(|_| !is_resting).unwrap_or_default());
    }
    let place = client.location_of(me).unwrap_or_default();
    let is_by_kart =
        nearest_free_kart(client, place).is_some_and(|at| at.distance(place) < Kart::REACH);
    let wants_change = match own::<Kart>(client) {
        Some(_) => mind.plan != Plan::Drive,
        None => mind.plan == Plan::Drive && is_by_kart,
    };
    if wants_change && !is_resting && is_due(&mut mind.asks_in, now, ASK_TICKS) {
        client.with(me, Footballer::get_in_or_out).expect("it was just found");
    }
    client.insert_resource(mind);
}
