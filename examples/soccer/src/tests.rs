//! The game in the simulator.

use std::time::Duration;

use arcade::{Game, Rng};
use glam::{Vec2, Vec3, vec2};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::Soccer;
use crate::rules::*;
use crate::session::own;

fn far() -> Link {
    Link::new().rtt(Duration::from_millis(200))
}

/// Once the ball has come to rest.
fn game<const N: usize>(link: &Link, seed: u64) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::new(Soccer::server(Soccer::config()), seed);
    let clients = [(); N].map(|()| {
        let client = sim.dial(link.clone(), ClientConfig::default());
        Soccer::prepare(sim.client_mut(client));
        hold(&mut sim, client, Vec2::ZERO);
        client
    });
    sim.run(600);
    (sim, clients)
}

fn first<A: Actor>(sim: &Sim) -> Id<A> {
    the(sim.server().scene()).unwrap()
}

fn hold(sim: &mut Sim, client: ClientId, stick: Vec2) {
    sim.client_mut(client).insert_resource(Input { stick, kicks: false });
}

fn put(sim: &mut Sim, client: ClientId, position: Vec2) -> Id<Footballer> {
    let footballer = own::<Footballer>(sim.client(client)).unwrap();
    sim.server_mut().get_mut(footballer).unwrap().position = position;
    sim.run(60);
    footballer
}

fn seat(sim: &mut Sim, client: ClientId) -> (Id<Footballer>, Id<Kart>) {
    let driver = put(sim, client, vec2(-12.0, -8.0));
    sim.client_mut(client).with(driver, Footballer::get_in_or_out).unwrap();
    sim.run(60);
    (driver, own(sim.client(client)).unwrap())
}

fn corrections(sim: &Sim, client: ClientId) -> u64 {
    sim.client(client).prediction_stats().corrections
}

fn drawn(sim: &Sim, client: ClientId, id: impl Into<AnyId>) -> (Vec2, Vec2) {
    let (client, id) = (sim.client(client), id.into());
    (client.view_location(id).unwrap(), Vec2::from_angle(client.view_rotation(id).unwrap()))
}

#[track_caller]
fn assert_agreement(sim: &mut Sim, clients: &[ClientId]) {
    assert_eq!(sim.server_mut().drain_errors().collect::<Vec<_>>(), []);
    for &client in clients {
        let facts = Soccer::facts(sim.client(client).scene());
        assert_eq!(arcade::difference(&Soccer::facts(sim.server().scene()), &facts), None);
        assert_eq!(sim.client_mut(client).drain_errors().collect::<Vec<_>>(), []);
    }
}

#[test]
fn the_ball_moves_in_the_tick_of_a_kick_and_the_server_agrees() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let ball = first::<Ball>(&sim);
    put(&mut sim, ann, vec2(-1.2, 0.0));
    let before = corrections(&sim, ann);
    sim.client_mut(ann).insert_resource(Input { stick: Vec2::ZERO, kicks: true });
    sim.run(1);
    hold(&mut sim, ann, Vec2::ZERO);
    assert!(sim.client(ann).location_of::<Vec3>(ball).unwrap().x > 0.25);
    assert!(sim.server().get(ball).unwrap().body.position.truncate().length() < 0.001);

    sim.run(40);
    let [kicker, watcher] = [ann, bob].map(|it| sim.client(it).location_of::<Vec3>(ball).unwrap());
    assert!(kicker.x > 8.0 && kicker.distance(watcher) < 0.3, "{kicker} {watcher}");
    assert_eq!(corrections(&sim, ann), before);
}

#[test]
fn an_unopposed_dribble_needs_few_corrections_and_scores() {
    let (mut sim, [ann]) = game(&far(), 0);
    put(&mut sim, ann, vec2(-3.0, 0.0));
    let before = corrections(&sim, ann);
    hold(&mut sim, ann, Vec2::X);
    sim.run(150);
    assert!(sim.server().location_of::<Vec3>(first::<Ball>(&sim)).unwrap().x > 12.0);
    assert!(corrections(&sim, ann) - before <= 2, "{}", corrections(&sim, ann) - before);
    sim.run(90);
    assert_eq!(sim.client(ann).get(first::<Match>(&sim)).unwrap().goals, [1, 0]);
}

#[test]
fn an_unopposed_drive_needs_few_corrections_and_turns_the_driver() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let (driver, kart) = seat(&mut sim, ann);
    let before = corrections(&sim, ann);
    for stick in [Vec2::NEG_Y, vec2(1.0, -1.0), vec2(-1.0, -1.0), vec2(1.0, -1.0)] {
        hold(&mut sim, ann, stick);
        for _ in 0..45 {
            sim.run(1);
            for client in [ann, bob] {
                let (driver, kart) = (drawn(&sim, client, driver), drawn(&sim, client, kart));
                assert!(driver.0.distance(kart.0) < 0.01 && driver.1.distance(kart.1) < 0.01);
            }
        }
    }
    assert!(drawn(&sim, bob, driver).1.y > 0.5);
    assert!(corrections(&sim, ann) - before <= 2, "{}", corrections(&sim, ann) - before);
}

#[test]
fn a_stalled_drivers_kart_keeps_going_and_outlives_its_driver() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let (driver, kart) = seat(&mut sim, ann);
    hold(&mut sim, ann, Vec2::NEG_Y);
    sim.run(40);
    sim.set_paused(ann, true);
    let speed = |sim: &Sim| sim.server().get(kart).unwrap().body.linear_velocity.x;
    for _ in 0..40 {
        let before = (speed(&sim), drawn(&sim, bob, kart).0.x);
        sim.run(1);
        assert!(speed(&sim) > before.0, "it has lost its throttle");
        assert!(drawn(&sim, bob, kart).0.x > before.1 + 0.05);
    }
    sim.set_paused(ann, false);
    sim.client_mut(ann).disconnect();
    sim.run(900);
    assert!(sim.server().get(kart).unwrap().body.linear_velocity.length() < 0.01);
    assert!(!sim.server().contains(driver));
    assert_agreement(&mut sim, &[bob]);
}

#[test]
fn a_rider_stays_on_its_spot_of_the_turntable_on_every_client() {
    let (mut sim, [ann, bob]) = game(&far().loss(0.05), 0);
    let (rider, turntable) = (put(&mut sim, ann, vec2(-2.0, 8.0)), first::<Turntable>(&sim));
    assert_eq!(sim.server().base_of(rider), Some(turntable.any()));
    let spot = sim.server().get(rider).unwrap().position;
    let before = [ann, bob].map(|client| corrections(&sim, client));
    // More than a whole turn, so that the angle wraps.
    for _ in 0..600 {
        let last = drawn(&sim, bob, rider).0;
        sim.run(1);
        for client in [ann, bob] {
            let (centre, ahead) = drawn(&sim, client, turntable);
            assert!(drawn(&sim, client, rider).0.distance(centre + ahead.rotate(spot)) < 0.01);
        }
        assert!((0.02..0.04).contains(&drawn(&sim, bob, rider).0.distance(last)));
    }
    assert_eq!([ann, bob].map(|client| corrections(&sim, client)), before);
}

#[test]
fn a_run_across_the_turntable_is_drawn_without_a_jump() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let runner = put(&mut sim, ann, vec2(-10.0, 8.0));
    hold(&mut sim, ann, Vec2::X);
    sim.run(45);
    let (before, mut bases) = (corrections(&sim, ann), Vec::new());
    for _ in 0..90 {
        let last = [ann, bob].map(|client| drawn(&sim, client, runner));
        sim.run(1);
        for (client, last) in [ann, bob].into_iter().zip(last) {
            let (place, ahead) = drawn(&sim, client, runner);
            let (step, turn) = (place.distance(last.0), ahead.distance(last.1));
            assert!((0.1..0.14).contains(&step) && turn < 0.05, "{step} {turn} at {place}");
        }
        bases.push(sim.server().base_of(runner));
    }
    bases.dedup();
    assert_eq!(bases, [None, Some(first::<Turntable>(&sim).any()), None]);
    assert_eq!(corrections(&sim, ann), before);
}

#[test]
fn one_player_pauses_everybody_and_another_resumes() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let runner = put(&mut sim, ann, vec2(-15.0, 3.0));
    hold(&mut sim, ann, Vec2::X);
    for (asker, is_paused) in [(ann, true), (bob, false)] {
        sim.run(20);
        let me = own::<Footballer>(sim.client(asker)).unwrap();
        sim.client_mut(asker).with(me, |me, cx| me.ask_for_pause(cx, is_paused)).unwrap();
        sim.run(60);
        let before: Vec2 = sim.server().location_of(runner).unwrap();
        sim.run(30);
        for client in [ann, bob] {
            assert_eq!(sim.client(client).is_paused(), is_paused);
            assert_eq!(drawn(&sim, client, runner).0.distance(before) < 0.01, is_paused);
        }
    }
}

#[test]
fn bots_score_drive_and_ride_on_a_bad_link_and_then_agree_with_the_server() {
    for seed in 0..2 {
        let (mut sim, clients) =
            game::<4>(&far().jitter(Duration::from_millis(40)).loss(0.1), seed);
        let (mut rng, mut driven, mut ridden) = (Rng::new(seed), 0, 0);
        for tick in 0..4500 {
            for client in clients {
                Soccer::think(sim.client_mut(client), &mut rng, tick > 3600);
            }
            sim.run(1);
            let server = sim.server();
            for (id, footballer) in server.iter::<Footballer>().filter(|_| tick <= 3600) {
                match Footballer::kart(server.scene(), id).and_then(|kart| server.get(kart)) {
                    Some(kart) => driven += u32::from(kart.body.linear_velocity.length() > 3.0),
                    None => {
                        ridden += u32::from(
                            server.base_of(id).is_some() && footballer.velocity == Vec2::ZERO,
                        )
                    }
                }
            }
        }
        let goals = sim.server().get(first::<Match>(&sim)).unwrap().goals;
        assert!(driven > 60 && ridden > 60 && goals != [0, 0], "{driven} {ridden} {goals:?}");
        assert_agreement(&mut sim, &clients);
    }
}
