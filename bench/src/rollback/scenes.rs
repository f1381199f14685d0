//! One seed's run of each measurement.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use netrole::glam033::glam::{Vec2, Vec3};
use netrole::prelude::*;

use super::engine::Engine;
use super::game::{Pitch, Shape, TICK_RATE, error, places};
use crate::rng::Rng;

/// In metres: a larger difference counts as a correction, or as disagreement.
pub const TOLERANCE: f32 = 0.05;
pub const DRIBBLE_TICKS: u32 = 1800;
pub const BODIES: usize = 50;
const HALF_PITCH: f32 = 20.0;
/// Far less than a touch moves the ball in one tick.
const STILL: f32 = 0.001;

fn direction(rng: &mut Rng) -> Vec2 {
    Vec2::from_angle(rng.fraction() * TAU)
}

/// A player runs at a resting ball. Returns by how many ticks of the server's timeline the player first
/// sees it move after the tick in which the server's does.
pub fn touch(seed: u64) -> Result<i64> {
    let (mut pitch, mut rng) = (Pitch::new(seed, HALF_PITCH), Rng::new(seed));
    let (way, ball) = (direction(&mut rng), pitch.drop_body(Shape::Ball, Vec2::ZERO));
    let player = pitch.drop_body(Shape::Player, -way * (3.0 + rng.fraction()));
    let client = pitch.join(Some(player), ClientConfig::default())?;
    pitch.warm_up();
    pitch.hold(client, way);
    let (mut seen, mut touched) = (None, None);
    for _ in 0..2 * TICK_RATE {
        pitch.sim.run(1);
        let (server, has_moved) = (pitch.sim.server(), |place: Vec2| place.length() > STILL);
        seen = seen.or(has_moved(pitch.drawn(client, ball)?)
            .then_some(pitch.sim.client(client).predicted_tick()));
        touched =
            touched.or(server.location_of(ball).is_some_and(has_moved).then_some(server.tick()));
    }
    let (seen, touched) = seen.zip(touched).context("the ball was missed")?;
    Ok(seen as i64 - touched as i64)
}

/// Where a client's last tick left the bodies, and by how much each rollback since the start has moved them.
#[derive(Default)]
struct Jolts {
    last: Vec<Vec3>,
    sizes: Vec<f32>,
}

pub struct Dribble {
    /// For each tick, the most that a rollback moved the ball or the player before it.
    pub corrections: Vec<f32>,
    pub touches: u32,
    pub rollbacks: u64,
}

/// A player drives the ball from one random spot to the next, by what its own screen shows.
pub fn dribble(seed: u64) -> Result<Dribble> {
    let (mut pitch, mut rng) = (Pitch::new(seed, HALF_PITCH), Rng::new(seed));
    let (ball, player) =
        (pitch.drop_body(Shape::Ball, Vec2::ZERO), pitch.drop_body(Shape::Player, Vec2::X * 2.0));
    let client = pitch.join(Some(player), ClientConfig::default())?;
    pitch.warm_up();
    let watched = pitch.sim.client_mut(client);
    watched.insert_resource(Jolts { last: places(watched.scene()), sizes: Vec::new() });
    let earlier_rollbacks = watched.prediction_stats().rollbacks;
    watched.after_tick(|client| {
        let now = places(client.scene());
        client.resource_mut::<Jolts>().expect("it was inserted").last = now;
    });
    // The move that comes before this changes only a velocity.
    watched.before_tick(|client| {
        let now = places(client.scene());
        let jolts = client.resource_mut::<Jolts>().expect("it was inserted");
        jolts.sizes.push(error(&jolts.last, &now));
    });
    let (mut goal, mut touches, mut velocity) = (Vec2::ZERO, 0, Vec3::ZERO);
    for _ in 0..DRIBBLE_TICKS {
        let (at, own) = (pitch.drawn(client, ball)?, pitch.drawn(client, player)?);
        if at.distance(goal) < 3.0 {
            goal = direction(&mut rng) * 12.0;
        }
        let behind = at - (goal - at).normalize_or_zero() * 0.6;
        pitch.hold(client, (behind - own).normalize_or_zero());
        pitch.sim.run(1);
        let new = pitch.sim.server().get(ball).context("the ball is gone")?.state.linear_velocity;
        touches += u32::from(std::mem::replace(&mut velocity, new).distance(new) > 1.0);
    }
    let client = pitch.sim.client_mut(client);
    let corrections = client.insert_resource(Jolts::default()).unwrap_or_default().sizes;
    Ok(Dribble {
        corrections,
        touches,
        rollbacks: client.prediction_stats().rollbacks - earlier_rollbacks,
    })
}

/// Two players charge the ball and swerve as they reach it, while a third client watches. Returns the ticks
/// from the last swerve until every client's prediction is right, and stays so for a second.
pub fn contest(seed: u64) -> Result<u32> {
    let (mut pitch, mut rng) = (Pitch::new(seed, HALF_PITCH), Rng::new(seed));
    pitch.drop_body(Shape::Ball, Vec2::ZERO);
    let mut players = Vec::new();
    for side in [0.0, 0.3 + 0.4 * rng.fraction()] {
        let way = Vec2::from_angle(side * TAU);
        let body = pitch.drop_body(Shape::Player, -way * (3.0 + 0.2 * rng.fraction()));
        // A player reaches the ball after some 25 ticks.
        let swerves_in = 18 + (rng.fraction() * 10.0) as u32;
        players.push((pitch.join(Some(body), ClientConfig::default())?, way, swerves_in));
    }
    let mut clients: Vec<_> = players.iter().map(|(client, ..)| *client).collect();
    clients.push(pitch.join(None, ClientConfig::default())?);
    pitch.warm_up();

    let last_change = players.iter().map(|(.., tick)| *tick).max().unwrap_or_default();
    let (mut truth, mut predictions) = (BTreeMap::new(), Vec::new());
    for tick in 0..last_change + 2 * TICK_RATE {
        for &(client, way, swerves_in) in &players {
            if tick == 0 {
                pitch.hold(client, way);
            } else if tick == swerves_in {
                pitch.hold(client, Vec2::from_angle(2.0 * rng.fraction() - 1.0).rotate(way));
            }
        }
        pitch.sim.run(1);
        truth.insert(pitch.sim.server().tick(), places(pitch.sim.server_mut().scene()));
        for client in clients
            .iter()
            .filter(|_| (last_change..last_change + 3 * TICK_RATE / 2).contains(&tick))
        {
            let client = pitch.sim.client_mut(*client);
            predictions.push((tick - last_change, client.predicted_tick(), places(client.scene())));
        }
    }
    let wrong = predictions.iter().filter(|(_, tick, predicted)| {
        truth.get(tick).is_none_or(|truth| error(truth, predicted) > TOLERANCE)
    });
    Ok(wrong.map(|(since, ..)| since + 1).max().unwrap_or(0))
}

#[derive(Default)]
pub struct Cost {
    pub rollbacks: u64,
    pub ticks: u64,
    pub stepping: Duration,
    pub copying: Duration,
    /// The whole of the client's updates.
    pub total: Duration,
}

/// The server keeps throwing crates about, which its client cannot foresee.
pub fn cost(seed: u64) -> Result<Cost> {
    let (mut pitch, mut rng) = (Pitch::new(seed, 6.0), Rng::new(seed));
    let place = |index: usize| Vec2::new((index % 7) as f32, (index / 7) as f32) * 1.3 - 4.0;
    let crates: Vec<_> =
        (0..BODIES).map(|index| pitch.drop_body(Shape::Crate, place(index))).collect();
    // The delay makes a rollback ten ticks deep.
    let client =
        pitch.join(None, ClientConfig::default().input_delay(Duration::from_millis(16)))?;
    pitch.warm_up();
    // The simulator leaves the client alone, so that its update can be timed by itself.
    pitch.sim.set_paused(client, true);
    let counts = |client: &Client| {
        (client.prediction_stats(), client.resource().map(Engine::times).unwrap_or_default())
    };
    let mut cost = Cost::default();
    for tick in 0..5 * TICK_RATE as usize {
        let thrown = &mut pitch
            .sim
            .server_mut()
            .get_mut(crates[tick % BODIES])
            .context("a crate is gone")?
            .state;
        thrown.linear_velocity = direction(&mut rng).extend(1.0) * 3.0;
        let before = pitch.sim.elapsed();
        pitch.sim.run(1);
        let dt = pitch.sim.elapsed() - before;
        let client = pitch.sim.client_mut(client);
        let ((old, old_times), start) = (counts(client), Instant::now());
        client.update(dt);
        let (total, (new, times)) = (start.elapsed(), counts(client));
        if tick >= BODIES && new.rollbacks > old.rollbacks {
            cost.rollbacks += 1;
            cost.ticks += new.replayed_ticks - old.replayed_ticks;
            cost.stepping += times[0] - old_times[0];
            cost.copying += times[1] - old_times[1];
            cost.total += total;
        }
    }
    Ok(cost)
}
