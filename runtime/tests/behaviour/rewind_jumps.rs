//! A shot at a target that teleports is judged on the side of the jump on which it was drawn.

use std::time::Duration;

use glam::Vec2;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;

#[derive(Actor, Default)]
struct Target {
    #[replicate(location, interpolate, rewind, quantize(step = 0.01))]
    at: Vec2,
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
        self.misses.push(cx.rewound(target).unwrap().at.distance(drawn));
    }
}

fn worst_miss(send_rate: u32, update_rate: Option<f32>, frame: Duration) -> f32 {
    let schema = Schema::new("test").with::<Target>().with::<Rifle>();
    let config = ServerConfig::default().send_rate(send_rate);
    let (mut sim, [ann]) = game_with(&schema, config, Link::new().rtt(ms(120)), 0);
    let (target, rifle) =
        (sim.server_mut().spawn(Target::default()), spawn_for(&mut sim, ann, Rifle::default()));
    sim.server_mut().configure(target, |it| it.update_rate = update_rate).unwrap();
    sim.server_mut().before_tick(move |server| {
        server.get_mut(target).unwrap().at.x += 0.05;
        if server.tick() % 31 == 0 {
            server.get_mut(target).unwrap().at.y += 40.0;
            server.teleport(target).unwrap();
        }
    });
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
            let miss = worst_miss(send_rate, update_rate, Duration::from_micros(micros));
            assert!(
                miss < 0.3,
                "{miss} at {send_rate} sends, {update_rate:?} updates and {micros} µs frames"
            );
        }
    }
}
