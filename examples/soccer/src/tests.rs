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

fn game<const N: usize>(link: &Link, seed: u64) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::new(Soccer::server(Soccer::config()), seed);
    let clients = [(); N].map(|()| {
        let client = sim.dial(link.clone(), ClientConfig::default());
        Soccer::prepare(sim.client_mut(client));
        client
    });
    sim.run(600);
    (sim, clients)
}

fn only<A: Actor>(sim: &Sim) -> Id<A> {
    sim.server().iter().next().unwrap().0
}

fn put(sim: &mut Sim, client: ClientId, position: Vec2) -> Id<Footballer> {
    let footballer = own::<Footballer>(sim.client(client)).unwrap();
    sim.server_mut().get_mut(footballer).unwrap().position = position;
    sim.run(60);
    footballer
}

#[test]
fn bots_score_and_drive_on_a_bad_link_and_then_agree_with_the_server() {
    for seed in 0..3 {
        let (mut sim, clients) =
            game::<4>(&far().jitter(Duration::from_millis(40)).loss(0.1), seed);
        let (mut rng, mut driven) = (Rng::new(seed), 0);
        for tick in 0..6000 {
            clients
                .iter()
                .for_each(|client| Soccer::think(sim.client_mut(*client), &mut rng, tick > 4800));
            sim.run(1);
            driven += u32::from(sim.server().get(only::<Kart>(&sim)).unwrap().throttle != 0.0);
        }
        assert!(driven > 60 && sim.server().get(only::<Match>(&sim)).unwrap().goals != [0, 0]);
        assert_eq!(sim.server_mut().drain_errors().collect::<Vec<_>>(), []);
        for client in clients {
            let facts = Soccer::facts(sim.client(client).scene());
            assert_eq!(arcade::difference(&Soccer::facts(sim.server().scene()), &facts), None);
        }
    }
}

#[test]
fn a_carried_ball_stays_at_its_carriers_feet_and_a_simulated_one_is_nearer_the_present() {
    let (mut sim, [ann, bob, cat]) = game(&far(), 0);
    sim.client_mut(cat).insert_resource(SimulatesBall(true));
    let (carrier, ball) = (put(&mut sim, ann, Vec2::ZERO), only::<Ball>(&sim));
    sim.client_mut(ann).insert_resource(Input { stick: Vec2::X, kicks: false });
    sim.run(30);
    let [feet, place] =
        [carrier.any(), ball.any()].map(|id| sim.client(ann).view_location::<Vec2>(id).unwrap());
    assert!(feet.x > 2.0 && (place - feet).abs_diff_eq(vec2(0.85, 0.0), 0.02), "{feet} {place}");

    sim.client_mut(ann).insert_resource(Input { stick: Vec2::ZERO, kicks: true });
    sim.run(50);
    let truth = sim.server().location_of::<Vec3>(ball).unwrap();
    let [interpolated, simulated] = [bob, cat]
        .map(|client| sim.client(client).view_location::<Vec3>(ball).unwrap().distance(truth));
    assert!(interpolated > 2.0 && simulated < 0.5, "{interpolated} {simulated}");
}

#[test]
fn the_kart_follows_its_drivers_controls_sleeps_and_outlives_its_driver() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let (driver, kart) = (put(&mut sim, ann, vec2(0.0, 9.0)), only::<Kart>(&sim));
    sim.client_mut(ann).with(driver, Footballer::get_in_or_out).unwrap();
    sim.client_mut(ann).insert_resource(Input { stick: Vec2::NEG_Y, kicks: false });
    sim.run(80);
    let truth = sim.server().location_of::<Vec2>(driver).unwrap();
    assert!(
        truth.x > 3.0
            && sim.client(bob).view_location::<Vec2>(driver).unwrap().distance(truth) < 0.6
    );

    sim.client_mut(ann).disconnect();
    sim.run(900);
    assert!(sim.server().get(kart).unwrap().body.is_asleep && !sim.server().contains(driver));
}
