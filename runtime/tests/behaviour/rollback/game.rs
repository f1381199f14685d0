//! Sliders on a line, which kick a puck and push crates.

use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Physics, PhysicsStep};

use crate::common::*;

pub const SPEED: f32 = 6.0;

#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Slider {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub at: [f32; 2],
}

#[methods]
impl Slider {
    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn slide(&mut self, cx: &mut Cx<Self>, stick: i8) {
        self.at[0] += f32::from(stick) * SPEED * cx.dt();
    }

    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn rest(&mut self, _: &mut Cx<Self>) {}

    #[rpc(server, predicted)]
    pub fn board(&mut self, cx: &mut Cx<Self>, raft: Id<Raft>) {
        self.at = cx.to_local(raft, self.at).unwrap();
        cx.set_base(Some(raft.any())).unwrap();
    }

    #[rpc(server, predicted)]
    pub fn kick(&mut self, cx: &mut Cx<Self>, puck: Id<Puck>, speed: i8) {
        if let Some(puck) = cx.get_mut(puck).filter(|puck| !puck.is_bolted) {
            puck.speed = speed.into();
        }
    }

    #[rpc(server, predicted)]
    pub fn push(&mut self, cx: &mut Cx<Self>, id: Id<Crate>, speed: i8) {
        if let Some(pushed) = cx.get_mut(id).filter(|pushed| !pushed.is_bolted) {
            pushed.speed = speed.into();
            pushed.pushes += 1;
        }
    }

    #[rpc(server, predicted)]
    pub fn throw(&mut self, cx: &mut Cx<Self>, speed: i8) {
        cx.spawn(Puck { at: self.at, speed: speed.into(), ..Puck::default() });
    }

    #[rpc(server, reliable)]
    pub fn mark(&mut self, cx: &mut Authority<Self>) {
        note(cx, format!("{:.1}", self.at[0]));
    }
}

fn coast(at: &mut [f32; 2], speed: &mut f32, dt: f32) {
    at[0] += *speed * dt;
    *speed -= speed.clamp(-4.0 * dt, 4.0 * dt);
}

#[derive(Debug, PartialEq)]
pub struct Stopped;

/// Its tick method moves it.
#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Puck {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub at: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    pub speed: f32,
    #[replicate(predict, notify = on_colour)]
    pub colour: u8,
    /// Only the server knows.
    pub is_bolted: bool,
}

#[methods]
impl Puck {
    #[on(tick)]
    fn glide(&mut self, cx: &mut Cx<Self>) {
        let was_moving = self.speed != 0.0;
        coast(&mut self.at, &mut self.speed, cx.dt());
        if was_moving && self.speed == 0.0 {
            cx.emit(Stopped);
        }
    }

    fn on_colour(&mut self, cx: &mut Cx<Self>, old: u8) {
        note(cx, format!("{old} to {}", self.colour));
    }
}

/// The engine moves it.
#[derive(Actor, Default)]
#[actor(predicted = on_touch)]
pub struct Crate {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub at: [f32; 2],
    #[replicate(predict, quantize(step = 0.01))]
    pub speed: f32,
    #[replicate]
    pub pushes: u32,
    pub is_bolted: bool,
}

/// It is predicted only if a client names it.
#[derive(Actor, Default)]
pub struct Tram {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub at: [f32; 2],
}

#[methods]
impl Tram {
    #[on(tick)]
    fn roll(&mut self, cx: &mut Cx<Self>) {
        self.at[0] += 15.0 * cx.dt();
    }
}

#[derive(Actor, Default)]
pub struct Raft {
    #[replicate(location)]
    pub at: [f32; 2],
    #[replicate(rotation)]
    pub angle: f32,
}

#[derive(Default)]
pub struct Engine {
    /// The steps that led to its state, and all that it has run.
    pub age: u64,
    pub steps: u64,
    pub panics: bool,
}

impl Physics for Engine {
    type Snapshot = u64;

    fn step(&mut self, step: &mut PhysicsStep) {
        assert!(!(step.is_replaying() && std::mem::take(&mut self.panics)), "on purpose");
        (self.age, self.steps) = (self.age + 1, self.steps + 1);
        let dt = step.dt();
        for id in step.simulated::<Crate>().collect::<Vec<_>>() {
            let Crate { at, speed, .. } = step.get_mut(id).unwrap();
            coast(at, speed, dt);
        }
    }

    fn save(&self) -> u64 {
        self.age
    }

    fn restore(&mut self, age: &u64) {
        self.age = *age;
    }
}

pub struct Stick(pub i8);

pub fn far() -> Link {
    Link::new().rtt(ms(200))
}

pub fn schema() -> Schema {
    Schema::new("rink")
        .with::<Slider>()
        .with::<Puck>()
        .with::<Crate>()
        .with::<Tram>()
        .with::<Raft>()
}

pub fn rink(seed: u64) -> Sim {
    let mut server = Server::new(&schema(), ServerConfig::default().tick_rate(60).send_rate(60));
    server.set_physics(Engine::default());
    Sim::new(server, seed)
}

/// A player who slides in every tick while there is a `Stick`.
pub fn join(sim: &mut Sim, link: Link, config: ClientConfig) -> (ClientId, Id<Slider>) {
    let client = sim.connect_with(link, config).unwrap();
    let slider = spawn_for(sim, client, Slider::default());
    sim.client_mut(client).set_physics(Engine::default());
    sim.client_mut(client).before_tick(move |client| {
        if let Some(&Some(Stick(stick))) = client.resource() {
            _ = client.with(slider, |slider, cx| slider.slide(cx, stick));
        }
    });
    sim.run(180);
    (client, slider)
}

pub fn hold(sim: &mut Sim, client: ClientId, stick: Option<i8>) {
    sim.client_mut(client).insert_resource(stick.map(Stick));
}

pub fn corrections(sim: &Sim, client: ClientId) -> u64 {
    sim.client(client).prediction_stats().corrections
}

/// Where a client draws an actor in each of the next ticks.
pub fn drawn(sim: &mut Sim, client: ClientId, id: AnyId, ticks: usize) -> Vec<f32> {
    let mut next = || {
        sim.run(1);
        sim.client(client).view_location::<[f32; 2]>(id).unwrap()[0]
    };
    (0..ticks).map(|_| next()).collect()
}

/// The least and the most by which one place follows another.
pub fn step_range(places: &[f32]) -> (f32, f32) {
    let steps = places.windows(2).map(|pair| pair[1] - pair[0]);
    steps.fold((f32::MAX, f32::MIN), |(least, most), step| (least.min(step), most.max(step)))
}
