//! Players who push a ball with their bodies, at 60 Hz over 150 ms with 2% loss.

use std::time::Duration;

use anyhow::{Context, Result};
use netrole::Scene;
use netrole::glam033::glam::{Vec2, Vec3};
use netrole::glam033::{ExactBodyState, RigidBodyState};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use super::engine::Engine;

pub const TICK_RATE: u32 = 60;
pub const ROUND_TRIP_TICKS: u32 = 9;
pub const BALL_RADIUS: f32 = 0.35;
pub const PLAYER_RADIUS: f32 = 0.5;
const SPEED: f32 = 7.0;
const ACCELERATION: f32 = 30.0;
/// For bodies to come to rest, and for clients to measure their links.
const WARM_UP_TICKS: u32 = 240;

#[derive(Wire, Clone, Copy, Default)]
pub enum Shape {
    #[default]
    Ball,
    Player,
    Crate,
}

#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Body {
    #[replicate(location, predict, interpolate, with = ExactBodyState)]
    pub state: RigidBodyState,
    #[replicate]
    pub shape: Shape,
}

#[methods]
impl Body {
    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    fn run(
        &mut self,
        cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 6))] stick: Vec2,
    ) {
        let velocity = self.state.linear_velocity;
        let level = velocity
            .truncate()
            .move_towards(stick.clamp_length_max(1.0) * SPEED, ACCELERATION * cx.dt());
        self.state.linear_velocity = level.extend(velocity.z);
    }
}

struct Stick(Vec2);

pub struct Pitch {
    pub sim: Sim,
    half_size: f32,
}

impl Pitch {
    pub fn new(seed: u64, half_size: f32) -> Self {
        let config = ServerConfig::default().tick_rate(TICK_RATE).send_rate(TICK_RATE);
        let mut server = Server::new(&Schema::new("pitch").with::<Body>(), config);
        server.set_physics(Engine::new(half_size));
        Self { sim: Sim::new(server, seed), half_size }
    }

    pub fn drop_body(&mut self, shape: Shape, place: Vec2) -> Id<Body> {
        let state = RigidBodyState { position: place.extend(1.1), ..RigidBodyState::default() };
        self.sim.server_mut().spawn(Body { state, shape })
    }

    /// A client that has `body`, if any, and moves it by [`Self::hold`].
    pub fn join(&mut self, body: Option<Id<Body>>, config: ClientConfig) -> Result<ClientId> {
        let round_trip = Duration::from_secs(ROUND_TRIP_TICKS.into()) / TICK_RATE;
        let id = self.sim.connect_with(Link::new().rtt(round_trip).loss(0.02), config)?;
        self.sim.client_mut(id).set_physics(Engine::new(self.half_size));
        let Some(body) = body else { return Ok(id) };
        self.sim.server_mut().set_owner(body, id)?;
        self.hold(id, Vec2::ZERO);
        self.sim.client_mut(id).before_tick(move |client| {
            if let Some(&Stick(stick)) =
                client.resource().filter(|_| client.owner_of(body).is_some())
            {
                client.with(body, |body, cx| body.run(cx, stick)).expect("it has an owner");
            }
        });
        Ok(id)
    }

    pub fn warm_up(&mut self) {
        self.sim.run(WARM_UP_TICKS);
    }

    pub fn hold(&mut self, client: ClientId, stick: Vec2) {
        self.sim.client_mut(client).insert_resource(Stick(stick));
    }

    /// Where a client draws a body.
    pub fn drawn(&self, client: ClientId, id: Id<Body>) -> Result<Vec2> {
        self.sim.client(client).view_location(id).context("a client lacks a body")
    }
}

/// Where all bodies are, in the order of their ids.
pub fn places(scene: Scene) -> Vec<Vec3> {
    let mut bodies: Vec<_> =
        scene.iter::<Body>().map(|(id, body)| (id, body.state.position)).collect();
    bodies.sort_by_key(|(id, _)| *id);
    bodies.into_iter().map(|(_, place)| place).collect()
}

/// The most by which any body differs between two lists of [`places`].
pub fn error(a: &[Vec3], b: &[Vec3]) -> f32 {
    let distances = a.iter().zip(b).map(|(a, b)| a.distance(*b));
    distances.fold(if a.len() == b.len() { 0.0 } else { f32::INFINITY }, f32::max)
}
