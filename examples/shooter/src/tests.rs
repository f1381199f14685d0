//! The game in the simulator.

use std::time::Duration;

use arcade::{Game, Rng};
use glam::{Vec2, vec2};
use netrole::Options;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::Shooter;
use crate::rules::*;
use crate::session::own_pawn;

fn far() -> Link {
    Link::new().rtt(Duration::from_millis(200))
}

fn game<const N: usize>(link: &Link, seed: u64) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::new(Shooter::server(Shooter::config()), seed);
    let clients = [(); N].map(|()| {
        let client = sim.dial(link.clone(), ClientConfig::default());
        Shooter::prepare(sim.client_mut(client));
        client
    });
    sim.run(240);
    (sim, clients)
}

fn put(sim: &mut Sim, client: ClientId, position: Vec2) -> Id<Pawn> {
    let pawn = own_pawn(sim.client(client)).unwrap();
    sim.server_mut().get_mut(pawn).unwrap().position = position;
    pawn
}

#[test]
fn bots_fight_on_a_bad_link_and_then_agree_with_the_server() {
    for seed in 0..3 {
        let (mut sim, clients) =
            game::<4>(&far().jitter(Duration::from_millis(40)).loss(0.1), seed);
        let mut rng = Rng::new(seed);
        for tick in 0..4500 {
            clients
                .iter()
                .for_each(|client| Shooter::think(sim.client_mut(*client), &mut rng, tick > 3000));
            sim.run(1);
        }
        assert!(sim.server().iter::<Player>().map(|(_, player)| player.kills).sum::<u16>() >= 3);
        assert_eq!(sim.server_mut().drain_errors().collect::<Vec<_>>(), []);
        for client in clients {
            let facts = Shooter::facts(sim.client(client).scene());
            assert_eq!(arcade::difference(&Shooter::facts(sim.server().scene()), &facts), None);
            let stats = sim.client(client).prediction_stats();
            assert!(stats.corrections * 50 < stats.moves, "{stats:?}");
        }
    }
}

#[test]
fn shots_at_a_running_pawn_as_it_is_drawn_kill_it_and_leave_a_corpse() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let (hunter, prey) = (put(&mut sim, ann, vec2(1.5, -4.0)), put(&mut sim, bob, vec2(-6.0, 3.5)));
    sim.run(60);
    sim.server_mut().get_mut(prey).unwrap().position.x = -2.0;
    for tick in 0..150 {
        let stick = if tick / 35 % 2 == 0 { Vec2::X } else { Vec2::NEG_X };
        sim.client_mut(bob).insert_resource(Input { stick, ..Input::default() });
        let aim = (sim.client(ann).view(prey).unwrap().position - vec2(1.5, -4.0)).to_angle();
        let trigger = if (40..101).contains(&tick) { Trigger::Rifle } else { Trigger::None };
        sim.client_mut(ann).insert_resource(Input { stick: Vec2::ZERO, aim, trigger });
        sim.run(1);
    }
    assert_eq!(
        (sim.client(ann).get(prey).unwrap().health, sim.client(ann).role_of(prey)),
        (0, Role::Authority)
    );
    assert_eq!(
        (
            sim.client(ann).get(hunter).unwrap().bullets,
            sim.client(bob).get(hunter).unwrap().bullets
        ),
        (15, 0)
    );
    sim.run(300);
    assert!(!sim.client(ann).contains(prey) && own_pawn(sim.client(bob)).is_some());
}

#[test]
fn a_pawn_behind_a_wall_is_not_sent() {
    let (mut sim, [ann, bob]) = game(&far(), 0);
    let (_, hidden) =
        (put(&mut sim, ann, vec2(-14.0, -5.0)), put(&mut sim, bob, vec2(-10.0, -5.0)));
    sim.run(90);
    assert!(!sim.client(ann).contains(hidden));
    put(&mut sim, bob, vec2(-14.0, -9.0));
    sim.run(20);
    assert!(sim.client(ann).contains(hidden));
}

#[test]
fn a_rocket_appears_in_the_tick_of_the_click() {
    let (mut sim, [ann]) = game(&far(), 0);
    put(&mut sim, ann, vec2(-18.0, 4.0));
    sim.run(60);
    sim.client_mut(ann).insert_resource(Input { trigger: Trigger::Launcher, ..Input::default() });
    for _ in 0..40 {
        sim.run(1);
        assert_eq!(sim.client(ann).iter::<Rocket>().count(), 1);
    }
}

#[test]
fn a_name_with_an_escape_sequence_is_refused() {
    let config = ClientConfig::default().options(Options::new().with("name", "\x1b[2J"));
    let refusal = Sim::new(Shooter::server(Shooter::config()), 0)
        .connect_with(Link::new(), config)
        .unwrap_err();
    assert!(refusal.to_string().contains("a name is"));
}

#[test]
fn bots_send_little_and_are_seldom_corrected() {
    let (mut bytes, mut corrections, mut moves) = (0, 0, 0);
    for seed in 0..4 {
        let link = Link::new().rtt(Duration::from_millis(150)).loss(0.02);
        let (mut sim, clients) = game::<5>(&link, seed);
        let mut rng = Rng::new(seed);
        for _ in 0..3600 {
            for client in clients {
                Shooter::think(sim.client_mut(client), &mut rng, false);
            }
            sim.run(1);
        }
        for client in clients.map(|client| sim.client(client)) {
            bytes += client.stats().bytes_sent;
            corrections += client.prediction_stats().corrections;
            moves += client.prediction_stats().moves;
        }
    }
    let figures = format!("{bytes} bytes, {corrections} corrections, {moves} moves");
    assert!(bytes * 60 / moves < 1250 && corrections * 150 < moves, "{figures}");
}
