use std::time::Duration;

use avian2d::prelude::Position;
use bevy::prelude::*;
use netrole::ClientId;
use netrole_bevy::prelude::*;
use netrole_bevy::sim::{Link, Sim};

use crate::bot::{self, Resting};
use crate::check::difference;
use crate::rules::{self, ARENA, BALL_RADIUS, Ball, Player};

fn game(bots: usize, link: Link) -> (Sim, Vec<ClientId>) {
    let game = |app: &mut App| _ = app.add_plugins((MinimalPlugins, rules::plugin, bot::plugin));
    let mut sim = Sim::new(game, rules::config(), 1);
    let bots = (0..bots).map(|_| sim.connect(link.clone()).unwrap()).collect();
    (sim, bots)
}

fn goals(sim: &Sim) -> u32 {
    sim.server().iter_entities().filter_map(|it| Some(it.get::<Player>()?.score)).sum()
}

#[test]
fn bots_score_on_a_bad_link_and_end_up_agreeing() {
    let (mut sim, bots) = game(2, Link::new().rtt(Duration::from_millis(100)).loss(0.1));
    assert!(sim.run_until(|sim| goals(sim) >= 2).unwrap() < Duration::from_secs(30));
    bots.iter().for_each(|bot| sim.client_mut(*bot).insert_resource(Resting));
    sim.run(600);
    for bot in &bots {
        assert_eq!(difference(sim.server(), sim.client(*bot)), None);
    }
    let world = sim.client_mut(bots[0]);
    world
        .query_filtered::<&mut Position, With<Ball>>()
        .iter_mut(world)
        .for_each(|mut it| it.x += 0.1);
    assert!(difference(sim.server(), sim.client(bots[0])).is_some());
}

#[test]
fn a_lone_player_predicts_its_collisions() {
    let (mut sim, bots) = game(1, Link::new().rtt(Duration::from_millis(100)));
    let rollbacks =
        |sim: &Sim| sim.client(bots[0]).resource::<NetClient>().prediction_stats().rollbacks;
    sim.run(60);
    let (goals_before, before) = (goals(&sim), rollbacks(&sim));
    sim.run(900);
    // Only the server scores, so each goal is a surprise.
    let (goals, rollbacks) = (goals(&sim) - goals_before, rollbacks(&sim) - before);
    assert!(
        goals > 0 && rollbacks <= u64::from(goals) + 5,
        "{rollbacks} rollbacks for {goals} goals"
    );
}

#[test]
fn clients_agree_wherever_play_stops() {
    let (mut sim, bots) = game(2, Link::new().rtt(Duration::from_millis(100)).loss(0.1));
    for round in 0..6 {
        bots.iter().for_each(|bot| _ = sim.client_mut(*bot).remove_resource::<Resting>());
        sim.run(130);
        bots.iter().for_each(|bot| sim.client_mut(*bot).insert_resource(Resting));
        sim.run(350);
        for bot in &bots {
            assert_eq!(difference(sim.server(), sim.client(*bot)), None, "round {round}");
        }
    }
}

#[test]
fn play_goes_on_when_all_balls_are_in_corners() {
    let (mut sim, _) = game(2, Link::new().rtt(Duration::from_millis(60)));
    let world = sim.server_mut();
    let corners = [Vec2::ONE, Vec2::NEG_ONE, Vec2::new(1.0, -1.0)];
    let mut balls = world.query_filtered::<&mut Position, With<Ball>>();
    for (mut ball, corner) in balls.iter_mut(world).zip(corners) {
        ball.0 = corner * (ARENA - BALL_RADIUS);
    }
    for round in 0..4 {
        let before = goals(&sim);
        sim.run(900);
        assert!(goals(&sim) > before, "no goal in round {round}");
    }
}
