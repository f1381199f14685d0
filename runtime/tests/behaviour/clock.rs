//! The client's estimate of the server's time, and the figures for a scoreboard.

use std::time::Duration;

use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;

fn joined(link: Link, seed: u64) -> (Sim, ClientId) {
    let (sim, [ann]) = game_with(&Schema::new("test"), ServerConfig::default(), link, seed);
    (sim, ann)
}

/// The largest error over `seconds` of uneven frames, in none of which the estimate goes back.
fn worst_error(sim: &mut Sim, client: ClientId, seconds: u64) -> Duration {
    let (mut rng, end) = (Rng::new(seconds), sim.elapsed() + ms(seconds * 1000));
    let mut worst = Duration::ZERO;
    while sim.elapsed() < end {
        let before = sim.client(client).server_time();
        sim.run_frame(Duration::from_micros(5000 + rng.below(20_000) as u64));
        assert!(sim.client(client).server_time() >= before);
        worst = worst.max(sim.client(client).server_time().abs_diff(sim.server().server_time()));
    }
    worst
}

#[track_caller]
fn assert_keeps_within(sim: &mut Sim, client: ClientId, bound: Duration) {
    worst_error(sim, client, 5);
    let worst = worst_error(sim, client, 60);
    assert!(worst <= bound, "{worst:?}");
}

#[test]
fn the_clock_is_within_2_ms_on_a_steady_link() {
    for rtt in [0, 47, 300, 900] {
        let (mut sim, ann) = joined(Link::new().rtt(ms(rtt)), 0);
        assert_keeps_within(&mut sim, ann, ms(2));
    }
}

#[test]
fn the_clock_is_within_10_ms_with_40_ms_of_jitter() {
    for seed in seeds(10) {
        let (mut sim, ann) = joined(Link::new().rtt(ms(100)).jitter(ms(40)).loss(0.05), seed);
        assert_keeps_within(&mut sim, ann, ms(10));
    }
}

#[test]
fn spikes_of_delay_in_one_direction_do_not_move_the_clock() {
    for seed in seeds(5) {
        let link = Link::new().rtt(ms(100));
        let (mut sim, ann) = joined(link.clone(), seed);
        sim.set_links(ann, link.clone().reorder(0.3, ms(250)), link);
        assert_keeps_within(&mut sim, ann, ms(2));
    }
}

#[test]
fn the_clock_follows_drift_and_the_client_does_not_tick_away() {
    for rate in [0.995, 0.9999, 1.0001, 1.005] {
        let (mut sim, ann) = joined(Link::new().rtt(ms(100)), 0);
        sim.set_clock_rate(ann, rate);
        let lead = |sim: &Sim| sim.client(ann).tick() as i64 - sim.server().tick() as i64;
        let lead_before = lead(&sim);
        worst_error(&mut sim, ann, 200);
        assert_keeps_within(&mut sim, ann, ms(2));
        assert!(lead(&sim) - lead_before <= 10);
    }
}

#[test]
fn the_clock_recovers_when_either_side_loses_time() {
    let (mut sim, ann) = joined(Link::new().rtt(ms(100)), 0);
    sim.set_clock_rate(ann, 0.0);
    sim.run(90);
    sim.set_clock_rate(ann, 1.0);
    assert_keeps_within(&mut sim, ann, ms(2));

    sim.set_clock_rate(ann, 0.0);
    sim.run_frame(ms(20));
    sim.set_clock_rate(ann, 1.0);
    assert_keeps_within(&mut sim, ann, ms(2));

    // The server makes up for only one of these seconds, and so does the client.
    sim.run_frame(ms(4000));
    worst_error(&mut sim, ann, 3);
    assert_keeps_within(&mut sim, ann, ms(2));
}

#[test]
fn both_ends_know_ping_jitter_and_loss() {
    let figures = |link: Link| {
        let (mut sim, ann) = joined(link, 3);
        sim.run(3000);
        [sim.client(ann).stats(), sim.server().stats(ann).unwrap().link]
    };
    for steady in figures(Link::new().rtt(ms(83))) {
        assert!(steady.ping.abs_diff(ms(83)) < ms(1) && steady.jitter < ms(1), "{steady:?}");
        assert_eq!(steady.loss, 0.0);
    }
    for rough in figures(Link::new().rtt(ms(80)).jitter(ms(40)).loss(0.2)) {
        assert!((ms(100)..ms(140)).contains(&rough.ping), "{rough:?}");
        assert!((ms(8)..ms(35)).contains(&rough.jitter), "{rough:?}");
        assert!((0.1..0.3).contains(&rough.loss), "{rough:?}");
    }
}
