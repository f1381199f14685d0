//! A player that knows only what its client is sent, and aims at what it would see drawn.

use std::time::Duration;

use arcade::Rng;
use glam::Vec2;
use netrole::prelude::*;

use crate::arena;
use crate::rules::{Effect, Input, Pawn, Pickup, RADIUS, Trigger};
use crate::session::own_pawn;

/// In radians, at worst.
const AIM_ERROR: f32 = 0.16;
const RANGE: f32 = 16.0;

#[derive(Clone, Copy, Default)]
struct Plan {
    goal: Vec2,
    aim_error: f32,
    trigger: Trigger,
    until: Duration,
}

fn new_plan(client: &Client, position: Vec2, rng: &mut Rng) -> Plan {
    let pickups = client
        .iter::<Pickup>()
        .filter(|(_, pickup)| !pickup.is_taken)
        .map(|(_, pickup)| pickup.position);
    let near = pickups.filter(|goal| (2.0..9.0).contains(&goal.distance(position)));
    let wanted: Vec<_> = near.filter(|_| rng.unit() > 0.0).collect();
    let mut goals = wanted.into_iter().chain((0..8).map(|_| rng.point(arena::HALF_SIZE - 2.0)));
    let goal = goals.find(|goal| arena::is_in_sight(position, *goal)).unwrap_or_default();
    let trigger = match rng.unit() {
        ..-0.3 => Trigger::None,
        ..0.7 => Trigger::Rifle,
        _ => Trigger::Launcher,
    };
    Plan {
        goal,
        aim_error: rng.unit() * AIM_ERROR,
        trigger,
        until: client.server_time() + Duration::from_secs_f32(0.9 + 0.4 * rng.unit()),
    }
}

pub fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
    client.drain_events::<Effect>().for_each(drop);
    let me = own_pawn(client)
        .filter(|_| !is_resting)
        .and_then(|id| Some((id, client.get(id)?.position)));
    let Some((me, position)) = me else {
        client.insert_resource(Input::default());
        return;
    };
    let holds =
        |plan: &Plan| client.server_time() < plan.until && plan.goal.distance(position) > RADIUS;
    let plan =
        client.resource().copied().filter(holds).unwrap_or_else(|| new_plan(client, position, rng));
    let enemies = client.iter::<Pawn>().filter(|(id, pawn)| *id != me && pawn.health > 0);
    let target = enemies
        .filter_map(|(id, _)| Some(client.view(id)?.position - position))
        .filter(|offset| {
            offset.length() < RANGE && arena::is_in_sight(position, position + *offset)
        })
        .min_by(|a, b| a.length().total_cmp(&b.length()));
    let stick = (plan.goal - position).normalize_or_zero();
    let (aim, trigger) = target.map_or((stick.to_angle(), Trigger::None), |offset| {
        (offset.to_angle() + plan.aim_error, plan.trigger)
    });
    client.insert_resource(Input { stick, aim, trigger });
    client.insert_resource(plan);
}
