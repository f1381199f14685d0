//! A player that gathers, builds, stores, hunts and sails, knowing only what its client is sent.

use std::time::Duration;

use arcade::Rng;
use glam::Vec2;
use netrole::prelude::*;

use crate::island::{CAMP, JETTY};
use crate::rules::{Boar, Building, Chest, Chunk, Item, REACH, Raft, Survivor, Tile, near};
use crate::session::{Stick, own_survivor};

/// Less than a survivor's reach, since the server has it a little further back.
const ARM: f32 = REACH - 0.7;

#[derive(Clone, Copy, Default)]
struct Plan {
    goal: Vec2,
    /// It does one thing at a time, and changes its mind now and then.
    acts_at: Duration,
    ends_at: Duration,
}

fn act(me: &mut Survivor, cx: &mut Cx<Survivor>, place: Vec2, rng: &mut Rng) {
    let items = me.bag.and_then(|bag| cx.get(bag)).map(|bag| bag.items.clone()).unwrap_or_default();
    let can_afford = |building: Building| items.count(building.cost().0) > 2 * building.cost().1;
    let mut around = (0..12).map(|_| place + rng.point(Vec2::splat(ARM)).clamp_length_max(ARM));
    let resource = around
        .find(|cell| matches!(Chunk::tile_at(cx.scene(), *cell), Some(Tile::Tree | Tile::Rock)));
    let prey = near::<Boar>(cx.scene(), place, ARM).and_then(|boar| cx.location_of(boar));
    let beside = place + Vec2::from_angle(rng.unit() * 3.0) * ARM;
    if let Some(target) = prey.or(resource) {
        me.strike(cx, target);
    } else if me.hunger > 10 && items.count(Item::Meat) > 0 {
        me.eat(cx);
    } else if near::<Raft>(cx.scene(), place, ARM).is_some() && rng.unit() > 0.7 {
        me.board_or_land(cx);
    } else if near::<Chest>(cx.scene(), place, ARM).is_some() && rng.unit() > 0.5 {
        me.use_chest(cx);
    } else if let Some(building) =
        [Building::Chest, Building::Wall].into_iter().find(|it| can_afford(*it))
    {
        me.build(cx, building, beside);
    }
}

pub fn think(client: &mut Client, rng: &mut Rng, is_resting: bool) {
    let me = own_survivor(client).filter(|_| !is_resting);
    let Some((me, place)) = me.and_then(|me| Some((me, client.location_of::<Vec2>(me)?))) else {
        client.insert_resource(Stick(Vec2::ZERO));
        return;
    };
    let (now, mut plan) =
        (client.server_time(), client.resource::<Plan>().copied().unwrap_or_default());
    if now >= plan.ends_at || plan.goal.distance(place) < 0.5 {
        plan.goal = if rng.unit() > 0.7 { JETTY } else { CAMP + rng.point(Vec2::splat(16.0)) };
        plan.ends_at = now + Duration::from_secs(4);
    }
    if now >= plan.acts_at {
        plan.acts_at = now + Duration::from_millis(300);
        client.with(me, |me, cx| act(me, cx, place, rng)).expect("it was just found");
    }
    client.insert_resource(Stick((plan.goal - place).normalize_or_zero()));
    client.insert_resource(plan);
}
