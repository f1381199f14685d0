//! Moves: run at once, run once on the server, and run again after a correction.

use netrole::Error;
use netrole::prelude::*;
use netrole::sim::Link;

use crate::common::*;
use crate::runner::*;

fn far() -> Link {
    Link::new().rtt(ms(300))
}

#[test]
fn a_move_takes_effect_in_the_call() {
    let mut race = Race::new(far(), 0);
    race.act(|runner, cx| runner.run(cx, 1.0));
    assert_eq!((race.predicted().position, race.truth().position), ([0.1, 0.0], [0.0, 0.0]));
    race.assert_agreed();
    assert_eq!(copy(&race.sim, race.bob, race.runner).position, [0.1, 0.0]);
}

#[test]
fn each_move_runs_once_in_order_and_neither_loss_nor_rounding_causes_a_correction() {
    for seed in seeds(12) {
        let (mut race, mut rng) = (Race::new(terrible(), seed), Rng::new(seed));
        for _ in 0..600 {
            race.run(rng.below(2001) as f32 / 1000.0 - 1.0, 1);
        }
        race.assert_agreed();
        assert_eq!((race.truth().steps, race.truth().trail), (600, race.predicted().trail));
        assert_eq!(race.corrections(), 0);
        assert_eq!(race.sim.server_mut().drain_errors().collect::<Vec<_>>(), []);
    }
}

#[test]
fn presses_of_one_tick_are_each_applied_once_at_15_hz_and_no_latency() {
    let mut race = Race::with(ServerConfig::default().tick_rate(15), Link::new(), 0);
    for tick in 0..90 {
        race.act(|runner, cx| runner.press(cx, u32::from(tick % 3 == 0)));
        race.sim.run(1);
    }
    race.assert_agreed();
    assert_eq!((race.truth().presses, race.corrections()), (30, 0));
}

#[test]
fn a_second_call_in_one_tick_is_refused_and_counted() {
    let mut race = Race::new(far(), 0);
    race.act(|runner, cx| (0..3).for_each(|_| runner.run(cx, 1.0)));
    race.act(|runner, cx| runner.press(cx, 1));
    race.assert_agreed();
    let stats = race.sim.client(race.ann).prediction_stats();
    assert_eq!(
        (stats.moves, stats.refused, race.truth().steps, race.truth().presses),
        (2, 2, 1, 1)
    );
}

#[test]
fn after_a_shove_one_correction_brings_agreement_within_a_round_trip() {
    let mut race = Race::new(far(), 0);
    race.run(1.0, 30);
    edit(&mut race.sim, race.runner).position[1] = 1.5;
    race.run(1.0, 6);
    assert_eq!((race.predicted().position[1], race.corrections()), (1.5, 1));
    race.run(-1.0, 30);
    race.assert_agreed();
    assert_eq!(race.corrections(), 1);
    assert!((9..=11).contains(&race.sim.client(race.ann).prediction_stats().replayed));
}

#[test]
fn random_shoves_on_a_terrible_link_end_in_agreement() {
    for seed in seeds(12) {
        let config =
            ServerConfig::default().tick_rate(60).send_rate([60, 20, 7][seed as usize % 3]);
        let (mut race, mut rng) = (Race::with(config, terrible(), seed), Rng::new(seed));
        let mut shoves = 0;
        for _ in 0..400 {
            if rng.one_in(40) {
                edit(&mut race.sim, race.runner).speed += 7.0;
                shoves += 1;
            }
            race.run(rng.below(3) as f32 - 1.0, 1);
            race.sim.run(u32::from(rng.one_in(10)) * 3);
        }
        race.assert_agreed();
        assert!(race.corrections() <= shoves);
    }
}

#[test]
fn a_change_to_a_pawn_that_makes_no_moves_arrives() {
    let mut race = Race::new(far(), 0);
    edit(&mut race.sim, race.runner).presses = 4;
    race.assert_agreed();
    assert_eq!(log(&mut race.sim, race.ann), ["presses 0 -> 4"]);
}

#[test]
fn a_replay_repeats_no_rpc_event_or_write_to_another_field() {
    let mut race = Race::new(far(), 0);
    edit(&mut race.sim, race.runner).position[1] = 1.0;
    race.run(0.0, 2);
    race.act(|runner, cx| runner.press(cx, 1));
    race.run(0.0, 4);
    assert_eq!((race.corrections(), race.predicted().presses, race.predicted().steps), (1, 1, 6));
    race.assert_agreed();
    assert_eq!(race.sim.client_mut(race.ann).drain_events().collect::<Vec<Click>>(), [Click]);
    assert_eq!(log(&mut race.sim, race.ann), ["flash", "deferred", "shout"]);
    assert_eq!(log(&mut race.sim, race.bob), ["shout", "flash"]);
    assert_eq!(server_log(&mut race.sim), ["report after 2", "shout", "flash", "deferred"]);
}

#[test]
fn a_move_that_its_validator_rejects_is_taken_back() {
    let mut race = Race::new(far(), 0);
    race.act(|runner, cx| runner.press(cx, 50));
    assert_eq!(race.predicted().presses, 50);
    race.assert_agreed();
    assert_eq!(log(&mut race.sim, race.ann).last().unwrap(), "presses 50 -> 0");
    assert_eq!(race.sim.server().stats(race.ann).unwrap().rejected, 1);
}

#[test]
fn a_call_sees_the_moves_that_were_made_before_it() {
    for seed in seeds(6) {
        let mut race = Race::new(Link::new().rtt(ms(100)).jitter(ms(90)).loss(0.1), seed);
        for round in 1..=20 {
            race.run(1.0, 9);
            race.act(|runner, cx| (runner.run(cx, 1.0), runner.report(cx)).1);
            race.sim.settle().unwrap();
            assert_eq!(server_log(&mut race.sim), [format!("report after {}", round * 10)]);
        }
    }
}

#[test]
fn a_state_and_its_enter_method_are_predicted_and_replayed() {
    let mut race = Race::new(far(), 0);
    edit(&mut race.sim, race.runner).position[1] = 1.0;
    race.run(1.0, 2);
    race.act(|runner, cx| runner.slide(cx));
    race.run(1.0, 30);
    race.assert_agreed();
    assert_eq!((race.corrections(), race.truth().stance), (1, Stance::Sliding));
    assert_eq!(
        race.sim.client_mut(race.ann).drain_events().collect::<Vec<Stance>>(),
        [Stance::Sliding]
    );
}

#[test]
fn a_state_that_the_server_imposes_is_entered_once() {
    let mut race = Race::new(far(), 0);
    race.run(1.0, 20);
    edit(&mut race.sim, race.runner).stance = Stance::Stunned;
    race.run(1.0, 20);
    race.assert_agreed();
    assert_eq!((race.corrections(), race.predicted().position[1]), (1, 1.0));
    assert_eq!(
        race.sim.client_mut(race.ann).drain_events().collect::<Vec<Stance>>(),
        [Stance::Stunned]
    );
}

#[test]
fn a_base_is_predicted_and_restored() {
    let mut race = Race::new(far(), 0);
    let [lift, lost] = [5.0, 9.0]
        .map(|y| race.sim.server_mut().spawn(Runner { position: [0.0, y], ..Runner::default() }));
    race.sim.settle().unwrap();
    race.sim.server_mut().destroy(lost).unwrap();
    race.act(|runner, cx| runner.board(cx, lost.any()));
    assert_eq!(race.sim.client(race.ann).base_of(race.runner), Some(lost.any()));
    race.run(1.0, 20);
    assert_eq!((race.corrections(), race.sim.client(race.ann).base_of(race.runner)), (1, None));

    race.act(|runner, cx| runner.board(cx, lift.any()));
    race.run(1.0, 20);
    race.assert_agreed();
    assert_eq!((race.corrections(), race.predicted().position[1]), (1, -5.0));
    let outside = race.sim.client_mut(race.ann).with(race.runner, |_, cx| cx.set_base(None));
    assert_eq!(outside, Ok(Err(Error::NotLocal(race.runner.any()))));
}

#[test]
fn a_pawn_changes_hands_while_inputs_are_in_flight() {
    for seed in seeds(6) {
        let mut race = Race::new(far().loss(0.05 * (seed % 2) as f64), seed);
        race.run(1.0, 1800);
        race.sim.server_mut().set_owner(race.runner, race.bob).unwrap();
        let (steps, mut ticks) = (race.truth().steps, 0);
        while race.sim.client(race.bob).role_of(race.runner) != Role::AutonomousProxy {
            race.run(1.0, 1);
            ticks += 1;
        }
        assert!(ticks <= 9 || seed % 2 == 1, "{ticks}");
        race.assert_agreed();
        assert_eq!(race.truth().steps, steps);
        assert!(race.sim.server().stats(race.ann).unwrap().unauthorised >= 9);

        (race.ann, race.bob) = (race.bob, race.ann);
        race.run(-1.0, 30);
        race.assert_agreed();
        assert_eq!((race.truth().steps, race.corrections()), (steps + 30, 0));
    }
}

#[test]
fn a_move_for_anothers_pawn_neither_runs_nor_is_sent() {
    let mut race = Race::new(far(), 0);
    let bob = race.sim.client_mut(race.bob);
    bob.with(race.runner, |runner, cx| runner.run(cx, 1.0)).unwrap();
    assert_eq!((bob.get(race.runner).unwrap().steps, bob.prediction_stats().moves), (0, 0));
    assert!(bob.drain_errors().next().unwrap().to_string().contains("does not own"));
}

#[test]
fn the_server_and_a_local_actor_run_a_move_directly() {
    let mut race = Race::new(far(), 0);
    race.sim.server_mut().with(race.runner, |runner, cx| runner.run(cx, 0.99)).unwrap();
    assert_eq!(race.truth().position, [0.1, 0.0]);
    let ann = race.sim.client_mut(race.ann);
    let local = ann.spawn(Runner::default());
    assert_eq!(
        ann.with(local, |runner, cx| (runner.run(cx, 0.99), runner.position).1),
        Ok([0.1, 0.0])
    );
    race.assert_agreed();
}

#[test]
fn holding_a_key_costs_a_few_bits_for_each_repeat() {
    let mut race = Race::new(far(), 0);
    race.run(1.0, 150);
    let before = race.sim.traffic(race.ann).up_bytes;
    race.run(1.0, 300);
    let per_tick = (race.sim.traffic(race.ann).up_bytes - before) / 300;
    assert!(per_tick <= 24, "{per_tick} bytes");
}

#[derive(Actor, Default)]
struct Snail {
    #[replicate(predict, quantize(step = 0.1))]
    x: f32,
}

#[methods]
impl Snail {
    #[rpc(server, predicted)]
    fn creep(&mut self, _cx: &mut Cx<Self>, by: f32, _song: String) {
        self.x += by;
    }
}

#[test]
fn moves_of_less_than_half_a_step_add_up() {
    let (mut sim, [ann]) = game::<Snail, 1>();
    let snail = spawn_for(&mut sim, ann, Snail::default());
    sim.settle().unwrap();
    for _ in 0..30 {
        sim.client_mut(ann).with(snail, |snail, cx| snail.creep(cx, 0.02, String::new())).unwrap();
        sim.run(1);
    }
    sim.settle().unwrap();
    assert_eq!([copy(&sim, ann, snail).x, sim.server().get(snail).unwrap().x], [0.6; 2]);
    assert_eq!(sim.client(ann).prediction_stats().rollbacks, 0);
    assert_eq!(sim.client_mut(ann).drain_errors().collect::<Vec<_>>(), []);
}

#[derive(Actor, Default)]
struct Slug {
    #[replicate(predict, max_len = 2, quantize(step = 1))]
    trail: Vec<f32>,
}

#[methods]
impl Slug {
    #[rpc(server, predicted)]
    fn ooze(&mut self, _cx: &mut Cx<Self>) {
        self.trail = vec![0.3; 3];
    }
}

#[test]
fn a_value_that_cannot_be_sent_is_not_taken_for_a_stall() {
    let (mut sim, [ann]) = game::<Slug, 1>();
    let slug = spawn_for(&mut sim, ann, Slug::default());
    sim.settle().unwrap();
    for _ in 0..30 {
        sim.client_mut(ann).with(slug, Slug::ooze).unwrap();
        sim.run(1);
    }
    let errors: Vec<_> = sim.server_mut().drain_errors().collect();
    assert!(matches!(errors[..], [Error::Unsendable { .. }]), "{errors:?}");
}

#[test]
fn large_moves_span_packets_and_one_over_the_limit_is_an_error() {
    for seed in seeds(6) {
        let link = terrible().max_packet_size(128);
        let (mut sim, [ann]) =
            game_with(&Schema::new("test").with::<Snail>(), ServerConfig::default(), link, seed);
        let snail = spawn_for(&mut sim, ann, Snail::default());
        sim.settle().unwrap();
        for length in (0..=50).chain([70]) {
            sim.client_mut(ann)
                .with(snail, |snail, cx| snail.creep(cx, 1.0, "a".repeat(length)))
                .unwrap();
            sim.run(1);
        }
        sim.settle().unwrap();
        assert_eq!((edit(&mut sim, snail).x, copy(&sim, ann, snail).x), (51.0, 51.0));
        assert!(
            sim.client_mut(ann)
                .drain_errors()
                .next()
                .unwrap()
                .to_string()
                .ends_with("the limit is 64")
        );
    }
}
