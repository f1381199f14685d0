//! The server sees `rewind` fields as the caller saw them.

use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

#[derive(Actor, Default)]
struct Duck {
    #[replicate(location, interpolate, rewind, quantize(step = 0.001))]
    position: [f32; 2],
    #[replicate(rewind)]
    quacks: u64,
}

#[derive(Actor, Default)]
struct Hunter {
    /// How far the server's answer was from what the client said that it saw.
    misses: Vec<Option<(f32, u64)>>,
}

#[methods]
impl Hunter {
    #[rpc(server, reliable)]
    fn call(&mut self, cx: &mut Authority<Self>, duck: Id<Duck>, x: f32, quacks: u64) {
        let seen = cx.rewound(duck);
        assert_eq!(cx.iter_rewound::<Duck>().any(|(id, _)| id == duck), seen.is_some());
        self.misses.push(seen.map(|seen| (seen.position[0] - x, seen.quacks.abs_diff(quacks))));
    }

    #[rpc(server, predicted)]
    fn step(&mut self, cx: &mut Cx<Self>, duck: Id<Duck>, x: f32, quacks: u64) {
        self.call(cx, duck, x, quacks);
    }
}

const SPEED: f32 = 6.0;

fn hunt(
    config: ServerConfig,
    client: ClientConfig,
    link: Link,
    seed: u64,
) -> (Sim, ClientId, Id<Hunter>, Id<Duck>) {
    let mut sim =
        Sim::new(Server::new(&Schema::new("test").with::<Duck>().with::<Hunter>(), config), seed);
    let ann = sim.connect_with(link, client).unwrap();
    let (hunter, duck) =
        (spawn_for(&mut sim, ann, Hunter::default()), sim.server_mut().spawn(Duck::default()));
    sim.settle().unwrap();
    sim.server_mut().before_tick(move |server| {
        let duck = server.get_mut(duck).unwrap();
        (duck.position[0], duck.quacks) = (duck.position[0] + SPEED / 30.0, duck.quacks + 1);
    });
    sim.run(90);
    (sim, ann, hunter, duck)
}

/// Shoots with calls and with moves, at all phases of a tick.
fn misses((mut sim, ann, hunter, duck): (Sim, ClientId, Id<Hunter>, Id<Duck>)) -> Vec<(f32, u64)> {
    for shot in 0..120 {
        (0..5).for_each(|_| sim.run_frame(Duration::from_micros(7300)));
        let client = sim.client_mut(ann);
        let (x, quacks) =
            (client.view(duck).unwrap().position[0], client.get(duck).unwrap().quacks);
        let shoot = if shot % 2 == 0 { Hunter::call } else { Hunter::step };
        client.with(hunter, |hunter, cx| shoot(hunter, cx, duck, x, quacks)).unwrap();
    }
    sim.run(60);
    let misses = std::mem::take(&mut edit(&mut sim, hunter).misses);
    assert_eq!(misses.len(), 120);
    misses.into_iter().map(Option::unwrap).collect()
}

#[test]
fn rewound_fields_are_as_the_client_saw_them_also_across_a_counters_wrap() {
    // The wire has 16 bits of the tick, and the history here is 23 ticks long.
    for first_tick in [0, (1 << 16) - 190, (1 << 32) - 190] {
        for rtt in [0, 200, 500] {
            let config = ServerConfig::default().first_tick(first_tick);
            for (miss, quacks) in
                misses(hunt(config, ClientConfig::default(), Link::new().rtt(ms(rtt)), 0))
            {
                assert!(miss.abs() < 0.005 && quacks == 0, "{miss} {quacks} at {rtt} ms");
            }
        }
    }
}

#[test]
fn jitter_and_loss_do_not_change_what_a_shot_hits() {
    for seed in seeds(6) {
        let (config, link) = (
            ServerConfig::default().max_rewind(ms(2000)),
            Link::new().rtt(ms(200)).jitter(ms(60)).loss(0.1),
        );
        let misses =
            misses(hunt(config, ClientConfig::default().adaptive_view_delay(), link, seed));
        assert!(misses.iter().all(|(miss, _)| miss.abs() < 0.02), "{misses:?}");
    }
}

#[test]
fn a_client_cannot_stretch_the_limit() {
    let (config, client) =
        (ServerConfig::default().max_rewind(ms(200)), ClientConfig::default().view_delay(ms(1200)));
    for (miss, _) in misses(hunt(config, client, Link::new(), 0)) {
        assert!((miss - SPEED).abs() < SPEED / 15.0, "{miss}");
    }
}

#[test]
fn an_actor_that_the_client_cannot_have_seen_is_not_there_and_the_server_sees_the_present() {
    let (mut sim, ann, hunter, duck) =
        hunt(ServerConfig::default(), ClientConfig::default(), Link::new().rtt(ms(200)), 0);
    let duckling = sim.server_mut().spawn(Duck::default());
    sim.client_mut(ann).with(hunter, |hunter, cx| hunter.call(cx, duckling, 0.0, 0)).unwrap();
    sim.run(30);
    let Duck { position: [x, _], quacks } = *edit(&mut sim, duck);
    sim.server_mut().with(hunter, |hunter, cx| hunter.call(cx, duck, x, quacks)).unwrap();
    // It has not been touched since it was spawned.
    sim.client_mut(ann).with(hunter, |hunter, cx| hunter.call(cx, duckling, 0.0, 0)).unwrap();
    sim.run(30);
    assert_eq!(edit(&mut sim, hunter).misses, [None, Some((0.0, 0)), Some((0.0, 0))]);
}

#[test]
fn a_server_with_long_frames_rewinds_between_them() {
    let client = ClientConfig::default().view_delay(ms(350));
    let (mut sim, ann, hunter, duck) = hunt(ServerConfig::default(), client, Link::new(), 0);
    (0..30).for_each(|_| sim.run_frame(ms(100)));
    for _ in 0..20 {
        let client = sim.client_mut(ann);
        let x = client.view(duck).unwrap().position[0];
        client.with(hunter, |hunter, cx| hunter.call(cx, duck, x, 0)).unwrap();
        (0..2).for_each(|_| sim.run_frame(ms(100)));
    }
    let misses = &sim.server().get(hunter).unwrap().misses;
    let hits = misses.iter().flatten().filter(|(miss, _)| miss.abs() < 0.005);
    assert_eq!(hits.count(), 20, "{misses:?}");
}
