//! A shot at a target that teleports, starts or stops is judged where the target was drawn.

use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Target {
    #[replicate(location, interpolate, rewind, quantize(step = 0.01))]
    at: Vec2,
    #[replicate(interpolate)]
    lean: f32,
    #[replicate(interpolate, if = "net.owner")]
    breath: f32,
}

#[derive(Actor, Default)]
struct Rifle {
    /// How far from where it was drawn each shot's target was judged to be.
    misses: Vec<f32>,
}

#[methods]
impl Rifle {
    #[rpc(server, reliable)]
    fn fire(&mut self, cx: &mut Authority<Self>, target: Id<Target>, drawn: Vec2) {
        let miss = cx.rewound(target).unwrap().at.distance(drawn);
        self.misses.push(if miss.is_nan() { f32::INFINITY } else { miss });
    }
}

type Motion = fn(&mut Server, Id<Target>);

fn teleport(server: &mut Server, target: Id<Target>) {
    server.get_mut(target).unwrap().at.x += 0.05;
    if server.tick().is_multiple_of(31) {
        server.get_mut(target).unwrap().at.y += 40.0;
        server.teleport(target).unwrap();
    }
}

/// It is borrowed while it rests too, as by a tick method.
fn stop_and_go(server: &mut Server, target: Id<Target>) {
    let is_moving = server.tick() % 97 < 40;
    server.get_mut(target).unwrap().at.x += if is_moving { 0.05 } else { 0.0 };
}

fn worst_miss(
    motion: Motion,
    (send_rate, update_rate): (u32, Option<f32>),
    frame: Duration,
    client: ClientConfig,
) -> f32 {
    let schema = Schema::new("test").with::<Target>().with::<Rifle>();
    let config = ServerConfig::default().send_rate(send_rate);
    let (mut sim, []) = game_with(&schema, config, Link::new(), 0);
    let ann = sim.connect_with(Link::new().rtt(ms(120)), client).unwrap();
    let (target, rifle) =
        (sim.server_mut().spawn(Target::default()), spawn_for(&mut sim, ann, Rifle::default()));
    sim.server_mut().configure(target, |it| it.update_rate = update_rate).unwrap();
    sim.server_mut().before_tick(move |server| motion(server, target));
    sim.run(90);
    for _ in 0..900 {
        sim.run_frame(frame);
        let drawn = sim.client(ann).view_location(target).unwrap();
        sim.client_mut(ann).with(rifle, |rifle, cx| rifle.fire(cx, target, drawn)).unwrap();
    }
    sim.run(30);
    let misses = &sim.server().get(rifle).unwrap().misses;
    assert_eq!(misses.len(), 900);
    misses.iter().copied().fold(0.0, f32::max)
}

#[test]
fn a_teleport_is_judged_as_drawn_at_any_rate_of_frames_sends_and_updates() {
    for (send_rate, update_rate) in [(30, None), (20, None), (10, None), (6, None), (30, Some(8.0))]
    {
        for micros in [16_667, 6_944, 7_777, 23_000, 33_334] {
            let (rates, frame) = ((send_rate, update_rate), Duration::from_micros(micros));
            let miss = worst_miss(teleport, rates, frame, ClientConfig::default());
            assert!(
                miss < 0.3,
                "{miss} at {send_rate} sends, {update_rate:?} updates and {micros} µs frames"
            );
        }
    }
}

#[test]
fn starts_and_stops_are_judged_as_drawn_when_sends_are_unevenly_spaced() {
    for rates in [(30, None), (25, None), (45, None), (7, None), (30, Some(8.0)), (25, Some(5.0))] {
        for micros in [16_667, 6_944, 23_000] {
            let client = ClientConfig::default().view_delay(ms(400));
            let miss = worst_miss(stop_and_go, rates, Duration::from_micros(micros), client);
            assert!(miss < 0.005, "{miss} at {rates:?} and {micros} µs frames");
        }
    }
}

fn assert_is_judged_as_drawn(motion: Motion, update_rate: Option<f32>, view_delay: u64) {
    let client = ClientConfig::default().view_delay(ms(view_delay));
    let miss = worst_miss(motion, (30, update_rate), Duration::from_micros(16_667), client);
    assert!(miss < 0.005, "{miss}");
}

#[test]
fn an_update_rate_that_falls_after_a_stop_does_not_carry_the_target_on() {
    let motion: Motion = |server, target| match server.tick() % 197 {
        0 => server.configure(target, |it| it.update_rate = None).unwrap(),
        10..50 => server.get_mut(target).unwrap().at.x += 0.1,
        56 => server.configure(target, |it| it.update_rate = Some(1.0)).unwrap(),
        _ => {}
    };
    assert_is_judged_as_drawn(motion, None, 100);
}

#[test]
fn a_dormant_target_stays_where_a_flush_has_put_it() {
    let motion: Motion = |server, target| {
        if server.tick() % 97 == 50 {
            server.configure(target, |it| it.dormant = true).unwrap();
            server.get_mut(target).unwrap().at.x += 0.5;
            server.flush(target).unwrap();
        }
    };
    assert_is_judged_as_drawn(motion, Some(2.0), 100);
}

#[test]
fn a_hidden_field_that_keeps_changing_has_no_bearing_on_a_start() {
    let motion: Motion = |server, target| {
        stop_and_go(server, target);
        server.get_mut(target).unwrap().breath += 1.0;
    };
    assert_is_judged_as_drawn(motion, Some(5.0), 400);
}

#[test]
fn a_nan_that_clients_never_saw_stays_out_of_the_history() {
    let motion: Motion = |server, target| {
        let tick = server.tick();
        let target = server.get_mut(target).unwrap();
        (target.at.x, target.lean) =
            (if tick % 200 >= 190 { f32::NAN } else { 0.0 }, ((tick + 10) / 200) as f32);
    };
    assert_is_judged_as_drawn(motion, None, 100);
}

#[test]
fn a_flush_in_a_moving_targets_turn_is_no_stop() {
    let motion: Motion = |server, target| {
        server.get_mut(target).unwrap().at.x += 0.02;
        if server.tick().is_multiple_of(31) {
            server.flush(target).unwrap();
        }
    };
    assert_is_judged_as_drawn(motion, Some(5.0), 400);
}
