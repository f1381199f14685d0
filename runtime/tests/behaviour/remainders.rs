//! The exact values that moves build on, across corrections, ranges and send rates.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use glam::Vec2;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

fn owning<A: Actor>(config: ClientConfig) -> (Sim, ClientId, Id<A>) {
    let server = Server::new(&Schema::new("test").with::<A>(), ServerConfig::default());
    let mut sim = Sim::new(server, 0);
    let ann = sim.connect_with(Link::new().rtt(ms(100)).loss(0.05), config).unwrap();
    let id = spawn_for(&mut sim, ann, A::default());
    sim.settle().unwrap();
    (sim, ann, id)
}

/// Its bounces magnify the least difference between two machines.
#[derive(Actor, Default)]
struct Pinball {
    #[replicate(predict, quantize(step = 0.01))]
    height: f32,
    #[replicate(predict, quantize(step = 0.1))]
    speed: f32,
    #[replicate(predict, if = "net.owner")]
    credits: u32,
}

#[methods]
impl Pinball {
    #[rpc(server, predicted)]
    fn roll(&mut self, cx: &mut Cx<Self>) {
        self.speed -= 0.33;
        self.height += self.speed * cx.dt();
        if self.height < 0.0 {
            self.speed = 3.0 + (1000.0 * self.height).sin();
        }
    }
}

#[test]
fn a_correction_of_one_field_leaves_the_others_exact_whether_or_not_the_owner_is_moving() {
    let (mut sim, ann, id) = owning::<Pinball>(ClientConfig::default());
    let roll = |sim: &mut Sim| {
        for _ in 0..91 {
            sim.client_mut(ann).with(id, Pinball::roll).unwrap();
            sim.run(1);
        }
    };
    roll(&mut sim);
    for (count, rest) in (1..=8).zip([0, 60].into_iter().cycle()) {
        sim.run(rest);
        edit(&mut sim, id).credits += 1;
        sim.run(rest);
        roll(&mut sim);
        assert_eq!(sim.client(ann).prediction_stats().corrections, count);
    }
}

#[derive(Actor, Default)]
struct Bot {
    #[replicate(location, predict, quantize(step = 0.1))]
    position: [f32; 2],
    #[replicate(velocity, predict, quantize(step = 0.1))]
    velocity: [f32; 2],
}

#[methods]
impl Bot {
    #[rpc(server, predicted)]
    fn walk(&mut self, cx: &mut Cx<Self>) {
        self.position[0] += self.velocity[0] * cx.dt();
        self.velocity[0] *= 0.5;
    }
}

#[test]
fn a_bot_whose_velocity_the_server_keeps_setting_goes_as_far_at_any_send_rate() {
    for rate in [60, 30, 10] {
        let config = ServerConfig::default().tick_rate(60).send_rate(rate);
        let (mut sim, [_]) = game_with(&Schema::new("test").with::<Bot>(), config, Link::new(), 0);
        let id = sim.server_mut().spawn(Bot::default());
        sim.server_mut().before_tick(move |server| {
            server.get_mut(id).unwrap().velocity[0] = 1.0;
            server.with(id, |bot, cx| bot.walk(cx)).unwrap();
        });
        sim.run(600);
        let distance = sim.server().get(id).unwrap().position[0];
        assert!((distance - 10.0).abs() < 0.11, "{distance} at {rate} sends");
    }
}

#[derive(Actor, Default)]
struct Paddle {
    #[replicate(predict, quantize(range = 0.0..=10.0, bits = 8))]
    at: Vec2,
    /// A list is clamped as a whole.
    #[replicate(predict, quantize(range = 0.0..=10.0, bits = 8))]
    listed: Vec<f32>,
}

#[methods]
impl Paddle {
    /// A level is 0.04.
    #[rpc(server, predicted)]
    fn slide(&mut self, _: &mut Cx<Self>, by: i8) {
        self.at += Vec2::new(by.into(), 0.01);
        self.listed = vec![self.listed.first().unwrap_or(&0.0) + f32::from(by), 3.33];
    }
}

#[test]
fn a_range_holds_one_axis_while_small_changes_add_up_in_another() {
    // An input delay puts a client on the timeline.
    for delay in [0, 30] {
        let (mut sim, ann, id) = owning::<Paddle>(ClientConfig::default().input_delay(ms(delay)));
        for by in [1; 40].into_iter().chain([-4]) {
            sim.client_mut(ann).with(id, |paddle, cx| paddle.slide(cx, by)).unwrap();
            sim.run(1);
        }
        sim.settle().unwrap();
        for Paddle { at, listed } in [sim.server().get(id).unwrap(), copy(&sim, ann, id)] {
            let is_right =
                at.abs_diff_eq(Vec2::new(6.0, 0.41), 0.03) && (listed[0] - 6.0).abs() < 0.03;
            assert!(is_right, "{at} and {listed:?} with a delay of {delay} ms");
        }
    }
}

static MAPS_MADE: AtomicUsize = AtomicUsize::new(0);
static MAPS_DROPPED: AtomicUsize = AtomicUsize::new(0);

struct Map;

impl Default for Map {
    fn default() -> Self {
        MAPS_MADE.fetch_add(1, Relaxed);
        Self
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        MAPS_DROPPED.fetch_add(1, Relaxed);
    }
}

#[derive(Actor, Default)]
struct Scout {
    #[replicate(predict, quantize(step = 0.1))]
    x: f32,
    _explored: Map,
}

#[methods]
impl Scout {
    #[rpc(server, predicted)]
    fn walk(&mut self, _: &mut Cx<Self>) {
        self.x += 0.0137;
    }
}

#[test]
fn moves_make_few_default_actors_and_those_of_an_outage_are_freed() {
    let (mut sim, ann, id) = owning::<Scout>(ClientConfig::default());
    sim.client_mut(ann).before_tick(move |client| client.with(id, Scout::walk).unwrap());
    sim.run(600);
    let count = MAPS_MADE.load(Relaxed);
    assert!(count < 40, "{count}");
    sim.set_link(ann, cut());
    sim.run(240);
    sim.set_link(ann, Link::new().rtt(ms(100)));
    sim.run(900);
    let count = MAPS_MADE.load(Relaxed) - MAPS_DROPPED.load(Relaxed);
    assert!(sim.client(ann).is_connected() && count < 40, "{count}");
}
