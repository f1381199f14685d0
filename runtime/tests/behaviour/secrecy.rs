//! What a client may not see has no effect on its bytes; and one seed gives the same packets.

use netrole::prelude::*;
use netrole::sim::{Link, Traffic};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 50.0)]
struct Spy {
    #[replicate(location, quantize(step = 0.1))]
    position: [f32; 2],
    #[replicate(velocity, quantize(step = 0.1), if = "net.owner")]
    velocity: [f32; 2],
    #[replicate(if = "net.owner")]
    secret: Vec<u8>,
    #[replicate(if = "net.dirty")]
    rider: u8,
    #[replicate(if = "net.in_group(1u8)")]
    plan: u32,
}

#[methods]
impl Spy {
    #[rpc(client, reliable)]
    fn brief(&mut self, _cx: &mut Cx<Self>, _orders: Vec<u8>) {}

    #[rpc(multicast, reliable)]
    fn cough(&mut self, _cx: &mut Cx<Self>) {}
}

/// What Bob may see follows `seed` alone, and the rest follows `secret_seed`.
fn traffic(seed: u64, secret_seed: u64, bandwidth: u32) -> [Traffic; 2] {
    let schema = Schema::new("test").with::<Spy>();
    let (mut sim, [ann, bob]) =
        game_with(&schema, ServerConfig::default().bandwidth(bandwidth), terrible(), seed);
    let (mut rng, mut secrets) = (Rng::new(seed), Rng::new(secret_seed));
    let eye = spawn_for(&mut sim, bob, Spy::default());
    sim.server_mut().set_viewer(bob, eye).unwrap();
    sim.server_mut().join_group(ann, 1u8).unwrap();
    let near = [(); 20].map(|()| spawn_for(&mut sim, ann, Spy::default()));
    let far =
        [(); 20].map(|()| spawn_for(&mut sim, ann, Spy { position: [500.0; 2], ..Spy::default() }));
    for (spy, rate) in near.iter().zip([Some(4.0), Some(11.0), None].into_iter().cycle()) {
        sim.server_mut().configure(*spy, |settings| settings.update_rate = rate).unwrap();
    }
    for _ in 0..200 {
        for _ in 0..rng.below(6) {
            edit(&mut sim, rng.pick(near).unwrap()).position[0] = rng.below(70) as f32;
        }
        if rng.one_in(10) {
            sim.server_mut().with(rng.pick(near).unwrap(), |spy, cx| spy.cough(cx)).unwrap();
        }
        let [spy, stranger] = [near, far].map(|spies| secrets.pick(spies).unwrap());
        let length = secrets.pick([0, 5, 5, 5, 5, 3000]).unwrap();
        match secrets.below(6) {
            0 => edit(&mut sim, spy).secret = secrets.bytes(length),
            1 => edit(&mut sim, spy).velocity[0] = secrets.below(100) as f32,
            2 => edit(&mut sim, spy).plan += 1,
            3 => edit(&mut sim, stranger).position[1] = 200.0 + secrets.below(900) as f32,
            4 => sim.server_mut().with(stranger, |spy, cx| spy.cough(cx)).unwrap(),
            _ => sim.server_mut().with(spy, |spy, cx| spy.brief(cx, secrets.bytes(5))).unwrap(),
        }
        sim.run(1);
    }
    [ann, bob].map(|client| sim.traffic(client))
}

#[test]
fn hidden_values_and_changes_have_no_effect_on_a_clients_bytes() {
    for (seed, bandwidth) in seeds(16).zip([250_000, 400].into_iter().cycle()) {
        let ([ann, bob], [other_ann, other_bob]) =
            (traffic(seed, 1000, bandwidth), traffic(seed, 2000 + seed, bandwidth));
        assert_ne!(ann, other_ann);
        assert_eq!(bob, other_bob);
    }
}

#[test]
fn a_hidden_change_has_no_effect_on_the_update_after_an_expired_baseline() {
    let [still, changing] = [0, 1].map(|step| {
        let config = ServerConfig::default().adapt_to_congestion(false);
        let (mut sim, [ann, bob]) =
            game_with(&Schema::new("test").with::<Spy>(), config, Link::new(), 0);
        let eye = spawn_for(&mut sim, bob, Spy::default());
        sim.server_mut().set_viewer(bob, eye).unwrap();
        let spy = spawn_for(&mut sim, ann, Spy { position: [500.0; 2], ..Spy::default() });
        sim.server_mut().configure(spy, |settings| settings.update_rate = Some(0.5)).unwrap();
        sim.settle().unwrap();
        // Bob gains the spy between two of its turns, so it is captured for him alone.
        sim.set_paused(bob, true);
        for tick in 0..30 {
            edit(&mut sim, spy).plan += step;
            if tick == 5 {
                edit(&mut sim, eye).position = [500.0; 2];
            }
            sim.run(1);
        }
        sim.run(240);
        sim.set_paused(bob, false);
        sim.run(120);
        edit(&mut sim, spy).position[0] = 501.0;
        sim.run(120);
        assert_eq!(copy(&sim, bob, spy).position[0], 501.0);
        sim.traffic(bob)
    });
    assert_eq!(still, changing);
}

#[test]
fn the_same_seed_gives_the_same_packets() {
    assert_eq!(traffic(1, 1, 5000), traffic(1, 1, 5000));
    assert_ne!(traffic(1, 1, 5000), traffic(2, 1, 5000));
}

/// It must hold on every platform. Besides the format it pins what is sent when, which may change.
#[test]
fn the_packets_of_one_seed_are_pinned() {
    assert_eq!(
        traffic(1, 1, 5000).map(|traffic| (traffic.down_digest, traffic.up_digest)),
        [(0xff938a91435d1f51, 0xde81069315a38a91), (0x677082b4ce95704f, 0x6ab7ee3be545a16c)]
    );
}

#[derive(Actor, Default)]
struct Safe {
    #[replicate]
    dial: u32,
    #[replicate(if = "net.initial")]
    maker: u32,
    #[replicate(if = "net.owner")]
    code: u32,
}

#[methods]
impl Safe {
    #[rpc(multicast, reliable)]
    fn click(&mut self, _cx: &mut Cx<Self>) {}
}

#[test]
fn a_client_cannot_test_a_guess_at_a_level_actors_hidden_field() {
    let traffic = |code| {
        let (schema, link) = (Schema::new("test").with::<Safe>(), Link::new().rtt(ms(300)));
        let (mut sim, [bob]) = game_with(&schema, ServerConfig::default(), link, 0);
        let safe = sim.server_mut().place(0, Safe { code, ..Safe::default() }).unwrap();
        edit(&mut sim, safe).dial = 1;
        sim.run(30);
        sim.server_mut().with(safe, |safe, cx| safe.click(cx)).unwrap();
        sim.run(30);
        sim.client_mut(bob).place(0, Safe::default()).unwrap();
        for dial in 2..40 {
            (edit(&mut sim, safe).dial, edit(&mut sim, safe).maker) = (dial, dial * 999);
            sim.run(1);
        }
        sim.traffic(bob)
    };
    assert_eq!(traffic(0), traffic(7));
}
