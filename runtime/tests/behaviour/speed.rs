//! No client moves faster than the server's time, and no honest one is accused of it.

use netrole::ConnectionEvent;
use netrole::sim::Link;

use crate::common::*;
use crate::runner::*;

/// A race in which Ann holds the stick in each of her own ticks.
fn held(link: Link, seed: u64) -> Race {
    let mut race = Race::new(link, seed);
    let runner = race.runner;
    race.sim.client_mut(race.ann).before_tick(move |client| {
        if client.resource::<LetGo>().is_none() {
            client.with(runner, |runner, cx| runner.run(cx, 1.0)).unwrap();
        }
    });
    race
}

struct LetGo;

fn finish(race: &mut Race) {
    race.sim.client_mut(race.ann).insert_resource(LetGo);
    race.assert_agreed();
}

fn alarms(race: &mut Race) -> usize {
    let alarm = ConnectionEvent::TooFast(race.ann);
    race.sim.server_mut().drain_connection_events().filter(|event| *event == alarm).count()
}

#[test]
fn a_fast_clock_gains_a_second_at_most_and_the_game_is_told() {
    for rate in [1.1, 2.0, 20.0] {
        let mut race = held(Link::new().rtt(ms(100)), 0);
        race.sim.set_clock_rate(race.ann, rate);
        race.sim.run(900);
        assert!(race.truth().steps <= 930, "{} at {rate}", race.truth().steps);
        assert!((1..=30).contains(&alarms(&mut race)));
        assert!(race.sim.server().stats(race.ann).unwrap().moves_refused > 0);
        race.sim.set_clock_rate(race.ann, 1.0);
        finish(&mut race);
    }
}

#[test]
fn input_for_ticks_far_in_the_future_is_refused() {
    let mut race = held(Link::new().rtt(ms(100)), 0);
    // Each of these updates is a second of ticks that takes no time.
    (0..8).for_each(|_| race.sim.client_mut(race.ann).update(ms(1000)));
    race.sim.client_mut(race.ann).insert_resource(LetGo);
    race.sim.run(30);
    assert!(race.truth().steps <= 60 && alarms(&mut race) > 0);
}

#[test]
fn loss_stalls_and_drift_raise_no_alarm() {
    for seed in seeds(8) {
        let link = terrible().burst_loss(0.003, ms(1500));
        let (mut race, mut rng) = (held(link.clone(), seed), Rng::new(seed));
        race.sim.set_clock_rate(race.ann, 1.005);
        for _ in 0..60 {
            race.sim.run(150);
            match rng.below(12) {
                0 => race.sim.run_frame(ms(2500)),
                1 => {
                    race.sim.set_paused(race.ann, true);
                    race.sim.run(50);
                    race.sim.set_paused(race.ann, false);
                }
                _ => {}
            }
        }
        assert_eq!(alarms(&mut race), 0);
        finish(&mut race);
    }
}

#[test]
fn a_burst_after_an_outage_of_under_a_second_is_run_in_full() {
    let link = Link::new().rtt(ms(100));
    let mut race = held(link.clone(), 0);
    for _ in 0..5 {
        race.sim.run(60);
        race.sim.set_link(race.ann, cut());
        race.sim.run(27);
        race.sim.set_link(race.ann, link.clone());
    }
    finish(&mut race);
    assert_eq!((race.corrections(), race.truth().steps), (0, race.predicted().steps));
}

#[test]
fn after_a_long_outage_a_second_is_caught_up_and_the_pawn_responds_as_before() {
    let link = Link::new().rtt(ms(100));
    let mut race = held(link.clone(), 0);
    race.sim.run(30);
    race.sim.set_link(race.ann, cut());
    race.sim.run(120);
    let before = race.truth().steps;
    race.sim.set_link(race.ann, link);
    race.sim.run(30);
    assert!((55..=62).contains(&(race.truth().steps - before)), "{}", race.truth().steps - before);
    let (corrections, lead) =
        (race.corrections(), race.predicted().position[0] - race.truth().position[0]);
    assert!(corrections == 1 && lead < 0.65, "{corrections} {lead}");
    race.sim.run(300);
    finish(&mut race);
    assert_eq!((race.corrections(), alarms(&mut race)), (1, 0));
}

#[test]
fn a_client_that_stalled_while_its_pawn_was_moved_corrects_itself_and_its_clock() {
    let mut race = held(Link::new().rtt(ms(100)), 0);
    race.sim.run(30);
    race.sim.set_clock_rate(race.ann, 0.0);
    race.sim.run(90);
    edit(&mut race.sim, race.runner).position = [0.0, 50.0];
    race.sim.set_clock_rate(race.ann, 1.0);
    race.sim.run(30);
    assert_eq!(race.predicted().position[1], 50.0);
    assert!(
        race.sim.client(race.ann).server_time().abs_diff(race.sim.server().server_time()) < ms(2)
    );
    finish(&mut race);
    assert_eq!((race.corrections(), alarms(&mut race)), (1, 0));
}

#[test]
fn moves_that_arrive_bunched_are_mostly_run_one_a_tick() {
    let mut race = held(Link::new().rtt(ms(100)).jitter(ms(60)).loss(0.05), 1);
    race.sim.run(60);
    let uneven = (0..900).filter(|_| {
        let before = race.truth().steps;
        race.sim.run(1);
        race.truth().steps != before + 1
    });
    let uneven = uneven.count();
    assert!(uneven < 45, "{uneven}");
}
