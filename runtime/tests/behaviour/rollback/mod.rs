//! A client that predicts a set of actors.

mod game;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use netrole::Error;
use netrole::insight::RollbackCause;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;
use game::*;

fn alone() -> (Sim, ClientId, Id<Slider>, Id<Puck>) {
    let mut sim = rink(0);
    let puck = sim.server_mut().spawn(Puck::default());
    let (ann, slider) = join(&mut sim, far(), ClientConfig::default());
    (sim, ann, slider, puck)
}

fn kick(sim: &mut Sim, client: ClientId, slider: Id<Slider>, puck: Id<Puck>, speed: i8) {
    sim.client_mut(client).with(slider, |slider, cx| slider.kick(cx, puck, speed)).unwrap();
}

#[test]
fn a_kicked_puck_moves_in_that_tick_and_is_where_the_server_will_have_it() {
    let (mut sim, ann, slider, puck) = alone();
    kick(&mut sim, ann, slider, puck, 6);
    let mut predicted = BTreeMap::new();
    for _ in 0..150 {
        sim.run(1);
        assert!(copy(&sim, ann, puck).at[0] > 0.0);
        predicted.insert(sim.client(ann).predicted_tick(), copy(&sim, ann, puck).at);
        if let Some(at) = predicted.get(&sim.server().tick()) {
            assert_eq!(*at, sim.server().get(puck).unwrap().at);
        }
    }
    let lead = sim.client(ann).predicted_tick() - sim.server().tick();
    assert!((7..=10).contains(&lead), "{lead}");
    assert_eq!(corrections(&sim, ann), 0);
    sim.settle().unwrap();
}

#[test]
fn a_kick_that_the_server_refuses_is_taken_back_although_the_puck_is_never_sent() {
    // A server that has nothing to say sends a packet only five times a second.
    for (stick, most) in [(Some(0), 30), (None, 42)] {
        let (mut sim, ann, slider, puck) = alone();
        hold(&mut sim, ann, stick);
        edit(&mut sim, puck).is_bolted = true;
        kick(&mut sim, ann, slider, puck, 6);
        sim.run(10);
        assert!(copy(&sim, ann, puck).at[0] > 0.5);
        let ticks = ticks_until(&mut sim, |sim| copy(sim, ann, puck).at[0] == 0.0);
        assert!(ticks < most, "{ticks}");
        let explained = sim.client(ann).explain_rollback().unwrap();
        assert!(matches!(&explained.cause, RollbackCause::Field(it) if it.field == "Puck.at"));
        assert!(explained.to_string().contains("Puck.at of"), "{explained}");
    }
}

#[test]
fn a_correction_is_smoothed_notified_and_repeats_no_effect() {
    let (mut sim, ann, slider, puck) = alone();
    kick(&mut sim, ann, slider, puck, 2);
    sim.run_until(|sim| copy(sim, ann, puck).speed == 0.0).unwrap();
    // The server's puck has yet to stop, so the replay stops it again.
    assert!(edit(&mut sim, puck).speed > 0.0);
    (edit(&mut sim, puck).colour, edit(&mut sim, puck).at[0]) = (3, 1.5);
    let places = drawn(&mut sim, ann, puck.any(), 60);
    assert!(places[59] - places[0] > 1.0 && step_range(&places).1 < 0.3, "{places:?}");
    assert_eq!(sim.client_mut(ann).drain_events::<Stopped>().count(), 1);
    assert_eq!(log(&mut sim, ann), ["0 to 3"]);
}

#[test]
fn the_engine_goes_back_with_the_set() {
    let (mut sim, ann, _, puck) = alone();
    let counts = |sim: &Sim| {
        let (client, engine) = (sim.client(ann), sim.client(ann).resource::<Engine>().unwrap());
        [
            client.tick().wrapping_sub(engine.age),
            engine.steps - engine.age,
            client.prediction_stats().replayed_ticks,
        ]
    };
    let before = counts(&sim);
    edit(&mut sim, puck).at[0] = 1.0;
    sim.settle().unwrap();
    let depth = sim.client(ann).explain_rollback().unwrap().depth;
    assert!(depth > 10);
    assert_eq!(counts(&sim), [before[0], before[1] + depth, before[2] + depth]);
}

#[test]
fn a_panic_in_a_replayed_step_is_raised_and_the_client_carries_on() {
    let (mut sim, ann, slider, puck) = alone();
    sim.client_mut(ann).resource_mut::<Engine>().unwrap().panics = true;
    edit(&mut sim, puck).at[0] = 1.0;
    assert!(catch_unwind(AssertUnwindSafe(|| sim.run(30))).is_err());
    kick(&mut sim, ann, slider, puck, 2);
    sim.settle().unwrap();
    assert_eq!(sim.client_mut(ann).drain_events::<Stopped>().count(), 1);
}

#[test]
fn a_pushed_crate_is_predicted_for_a_while_and_never_jumps() {
    let (mut sim, ann, slider, _) = alone();
    let id = sim.server_mut().spawn(Crate::default());
    sim.settle().unwrap();
    assert!(!sim.client(ann).is_predicted(id));
    sim.client_mut(ann).with(slider, |slider, cx| slider.push(cx, id, 12)).unwrap();
    assert!(sim.client(ann).is_predicted(id));
    // It is still moving when it leaves the set.
    let places = drawn(&mut sim, ann, id.any(), 150);
    assert!(!sim.client(ann).is_predicted(id) && sim.server().get(id).unwrap().speed > 0.0);
    let (least, most) = step_range(&places);
    assert!(least >= 0.0 && most < 0.25 && places[2] > 0.2, "{places:?}");
    sim.settle().unwrap();
    assert_eq!((copy(&sim, ann, id).pushes, corrections(&sim, ann)), (1, 0));
}

#[test]
fn a_refused_push_is_undone_in_every_field_even_of_a_level_actor() {
    let (mut sim, ann, slider, _) = alone();
    let placed = sim.server_mut().place(1, Crate { is_bolted: true, ..Crate::default() }).unwrap();
    sim.client_mut(ann).place(1, Crate::default()).unwrap();
    let spawned = sim.server_mut().spawn(Crate { is_bolted: true, ..Crate::default() });
    sim.settle().unwrap();
    for id in [placed, spawned] {
        sim.client_mut(ann).with(slider, |slider, cx| slider.push(cx, id, 6)).unwrap();
        sim.run(5);
        assert!(copy(&sim, ann, id).at[0] > 0.0 && copy(&sim, ann, id).pushes == 1);
        sim.settle().unwrap();
        assert_eq!((copy(&sim, ann, id).at, copy(&sim, ann, id).pushes), ([0.0; 2], 0));
    }
}

#[test]
fn a_named_actor_runs_at_the_predicted_time_and_changes_over_without_going_back() {
    let (mut sim, ann, _, _) = alone();
    let tram = sim.server_mut().spawn(Tram::default());
    sim.run(90);
    for is_predicted in [true, false] {
        let mut places = drawn(&mut sim, ann, tram.any(), 2);
        sim.client_mut(ann).set_predicted(tram, is_predicted).unwrap();
        places.extend(drawn(&mut sim, ann, tram.any(), 90));
        let (least, most) = step_range(&places);
        assert!(least >= 0.0 && most < 0.55, "{places:?}");
        let ahead = places[91] - sim.server().get(tram).unwrap().at[0];
        assert!(if is_predicted { ahead > 1.5 } else { ahead < -2.5 }, "{ahead}");
    }
}

#[test]
fn a_game_without_predicted_types_can_name_an_actor_while_its_moves_are_on_their_way() {
    #[derive(Actor, Default)]
    struct Walker {
        #[replicate(predict)]
        steps: u32,
    }
    #[methods]
    impl Walker {
        #[rpc(server, predicted)]
        fn walk(&mut self, _: &mut Cx<Self>) {
            self.steps += 1;
        }
    }
    #[derive(Actor, Default)]
    struct Rock;
    let schema = Schema::new("street").with::<Walker>().with::<Tram>().with::<Rock>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), far(), 0);
    let (walker, rock) =
        (spawn_for(&mut sim, ann, Walker::default()), sim.server_mut().spawn(Rock));
    let tram = sim.server_mut().spawn(Tram::default());
    sim.run(60);
    assert_eq!(sim.client_mut(ann).set_predicted(rock, true), Err(Error::NothingToPredict("Rock")));
    for step in 1..=60 {
        sim.client_mut(ann).set_predicted(tram, step > 20).unwrap();
        sim.client_mut(ann).with(walker, |walker, cx| walker.walk(cx)).unwrap();
        sim.run(1);
        assert_eq!(copy(&sim, ann, walker).steps, step);
    }
    assert!(copy(&sim, ann, tram).at[0] > sim.server().get(tram).unwrap().at[0]);
}

#[test]
fn another_players_input_is_forwarded_before_its_result_and_then_needs_no_correction() {
    let mut sim = rink(0);
    let [(ann, _), (bob, slider)] =
        [(); 2].map(|()| join(&mut sim, far(), ClientConfig::default()));
    for stick in [1, -1, 0, 1] {
        hold(&mut sim, bob, Some(stick));
        sim.run(30);
        let cause = &sim.client(ann).explain_rollback().unwrap().cause;
        assert!(matches!(cause, RollbackCause::Input { rpc, .. } if rpc == "Slider::slide"));
        let ticks =
            sim.client(ann).predicted_tick() as f32 - sim.client(bob).predicted_tick() as f32;
        let expected = copy(&sim, bob, slider).at[0] + ticks * f32::from(stick) * SPEED / 60.0;
        assert!((copy(&sim, ann, slider).at[0] - expected).abs() < 0.001);
    }
    assert_eq!([corrections(&sim, ann), corrections(&sim, bob)], [0, 0]);
}

#[test]
fn a_thrown_puck_flies_on_through_rollbacks_and_the_servers_takes_its_place() {
    for delay in [0, 50, 400] {
        let mut sim = rink(0);
        let other = sim.server_mut().spawn(Puck::default());
        let (ann, slider) = join(&mut sim, far(), ClientConfig::default().input_delay(ms(delay)));
        sim.client_mut(ann).with(slider, |slider, cx| slider.throw(cx, 6)).unwrap();
        let mut places = Vec::new();
        for colour in 1..60 {
            edit(&mut sim, other).colour = colour;
            sim.run(1);
            places.extend(
                sim.client(ann)
                    .iter::<Puck>()
                    .filter(|(id, _)| *id != other)
                    .map(|(_, it)| it.at[0]),
            );
        }
        let (least, most) = step_range(&places);
        assert!(least > 0.02 && most < 0.11 && places.len() > 30, "{delay}: {places:?}");
        sim.settle().unwrap();
        assert_eq!(sim.client(ann).iter::<Puck>().count(), 2);
    }
}

#[test]
fn an_input_delay_holds_a_move_back_and_makes_rollbacks_shallower() {
    let [(wait, depth), (later, shallower)] = [0, 100].map(|delay| {
        let mut sim = rink(0);
        let puck = sim.server_mut().spawn(Puck::default());
        let (ann, slider) = join(&mut sim, far(), ClientConfig::default().input_delay(ms(delay)));
        hold(&mut sim, ann, Some(1));
        let wait = ticks_until(&mut sim, |sim| copy(sim, ann, slider).at[0] > 0.0);
        sim.run(60);
        assert_eq!(corrections(&sim, ann), 0);
        edit(&mut sim, puck).colour = 1;
        sim.run(30);
        (wait, sim.client(ann).explain_rollback().unwrap().depth)
    });
    assert_eq!((later - wait, depth - shallower), (6, 6));
}

#[test]
fn a_rollback_is_never_deeper_than_its_limit_and_own_moves_still_count() {
    let mut sim = rink(0);
    let puck = sim.server_mut().spawn(Puck::default());
    let (ann, slider) =
        join(&mut sim, Link::new().rtt(ms(600)), ClientConfig::default().max_rollback(ms(200)));
    hold(&mut sim, ann, Some(1));
    edit(&mut sim, puck).speed = 8.0;
    for tick in 1..=120 {
        sim.run(1);
        assert!(sim.client(ann).explain_rollback().is_none_or(|rollback| rollback.depth <= 12));
        assert!((copy(&sim, ann, slider).at[0] - tick as f32 * 0.1).abs() < 0.02, "{tick}");
    }
    hold(&mut sim, ann, None);
    sim.settle().unwrap();
}

#[test]
fn a_call_runs_after_the_moves_before_it_without_hurrying_them() {
    let (mut sim, ann, slider, _) = alone();
    hold(&mut sim, ann, Some(1));
    for _ in 0..20 {
        sim.run(1);
        sim.client_mut(ann).with(slider, |slider, cx| slider.mark(cx)).unwrap();
    }
    sim.run(30);
    let expected: Vec<_> = (1..=20).map(|tick| format!("{:.1}", tick as f32 * 0.1)).collect();
    assert_eq!((server_log(&mut sim), corrections(&sim, ann)), (expected, 0));
}

#[test]
fn a_pause_and_a_time_scale_reach_the_predicted_set() {
    let (mut sim, ann, slider, puck) = alone();
    kick(&mut sim, ann, slider, puck, 10);
    sim.run(30);
    sim.server_mut().set_paused(true);
    sim.run(60);
    let error =
        |sim: &Sim| (copy(sim, ann, puck).at[0] - sim.server().get(puck).unwrap().at[0]).abs();
    assert!(error(&sim) < 0.01 && sim.server().get(puck).unwrap().speed > 5.0);
    sim.server_mut().set_time_scale(0.25).unwrap();
    sim.server_mut().set_paused(false);
    sim.run(60);
    let before = corrections(&sim, ann);
    sim.run(60);
    assert!(corrections(&sim, ann) == before && error(&sim) > 0.1);
    sim.settle().unwrap();
}

#[test]
fn a_held_stick_is_not_repeated_while_its_client_has_yet_to_hear_that_a_pause_is_over() {
    let (mut sim, ann, ..) = alone();
    hold(&mut sim, ann, Some(1));
    sim.run(30);
    sim.server_mut().set_paused(true);
    sim.run(60);
    let before = corrections(&sim, ann);
    sim.server_mut().set_paused(false);
    sim.run(60);
    assert_eq!((corrections(&sim, ann), sim.server().stats(ann).unwrap().stand_ins), (before, 0));
}

#[test]
fn a_move_that_gives_way_to_another_is_not_missing() {
    let mut sim = rink(0);
    let [(ann, _), (bob, slider)] =
        [(); 2].map(|()| join(&mut sim, far(), ClientConfig::default()));
    hold(&mut sim, bob, Some(1));
    sim.run(30);
    hold(&mut sim, bob, None);
    let before = sim.client(ann).prediction_stats().rollbacks;
    for _ in 0..90 {
        sim.client_mut(bob).with(slider, |slider, cx| slider.rest(cx)).unwrap();
        sim.run(1);
    }
    assert_eq!(sim.client(ann).prediction_stats().rollbacks, before + 1);
    assert_eq!((sim.server().stats(bob).unwrap().stand_ins, corrections(&sim, bob)), (0, 0));
}

#[test]
fn joining_a_moving_world_is_no_correction() {
    let mut sim = rink(0);
    sim.server_mut().spawn(Puck { speed: 30.0, ..Puck::default() });
    let (ann, _) = join(&mut sim, far(), ClientConfig::default());
    assert_eq!(corrections(&sim, ann), 0);
}

#[test]
fn boarding_is_drawn_smoothly_by_its_owner_and_by_a_client_that_is_corrected() {
    let mut sim = rink(0);
    let raft = sim.server_mut().spawn(Raft { at: [7.0, 3.0], angle: 0.0 });
    let [(ann, _), (bob, slider)] =
        [(); 2].map(|()| join(&mut sim, far(), ClientConfig::default()));
    hold(&mut sim, bob, Some(1));
    sim.run(60);
    let mut places = [Vec::new(), Vec::new()];
    for frame in 0..200 {
        if frame == 50 {
            sim.client_mut(bob).with(slider, |slider, cx| slider.board(cx, raft)).unwrap();
            // The other client learns of the base in the same correction as of this shove.
            sim.server_mut().before_tick(move |server| {
                if server.base_of(slider).is_some() && server.insert_resource(true).is_none() {
                    server.get_mut(slider).unwrap().at[0] += 1.0;
                }
            });
        }
        sim.run_frame(ms(5));
        for (places, client) in places.iter_mut().zip([ann, bob]) {
            places.push(sim.client(client).view_location::<[f32; 2]>(slider).unwrap()[0]);
        }
    }
    assert_eq!(sim.client(ann).view_base(slider), Some(raft.any()));
    for places in places {
        let (least, most) = step_range(&places[5..]);
        assert!(least > 0.025 && most < 0.11, "{places:?}");
    }
}

#[test]
fn contested_play_on_terrible_links_ends_in_agreement() {
    for seed in seeds(8) {
        let (mut sim, mut rng) = (rink(seed), Rng::new(seed));
        let (puck, id) =
            (sim.server_mut().spawn(Puck::default()), sim.server_mut().spawn(Crate::default()));
        let players = [0, 0, 60].map(|delay| {
            join(&mut sim, terrible(), ClientConfig::default().input_delay(ms(delay)))
        });
        for _ in 0..150 {
            let ((client, slider), speed) = (rng.pick(players).unwrap(), rng.below(7) as i8 - 3);
            match rng.below(8) {
                0 => {
                    _ = sim
                        .client_mut(client)
                        .with(slider, |slider, cx| slider.kick(cx, puck, speed))
                }
                1 => {
                    _ = sim.client_mut(client).with(slider, |slider, cx| slider.push(cx, id, speed))
                }
                2 => _ = sim.client_mut(client).with(slider, |slider, cx| slider.throw(cx, speed)),
                3 => edit(&mut sim, id).is_bolted ^= true,
                4 => sim.set_paused(client, rng.one_in(4)),
                5 => sim.server_mut().set_paused(rng.one_in(4)),
                _ => hold(&mut sim, client, Some(speed.signum())),
            }
            sim.run(rng.below(8) as u32);
        }
        sim.server_mut().set_paused(false);
        for (client, _) in players {
            sim.set_paused(client, false);
            hold(&mut sim, client, None);
        }
        sim.settle().unwrap();
        for (client, _) in players {
            assert_eq!(copy(&sim, client, id).pushes, sim.server().get(id).unwrap().pushes);
            assert_eq!(sim.client_mut(client).drain_errors().collect::<Vec<_>>(), []);
        }
    }
}

#[test]
fn a_player_who_moves_as_soon_as_it_has_joined_is_not_corrected() {
    for rtt in (0..400).step_by(20) {
        let mut sim = rink(0);
        let ann = sim.connect(Link::new().rtt(ms(rtt))).unwrap();
        let slider = spawn_for(&mut sim, ann, Slider::default());
        sim.run_until(|sim| sim.client(ann).contains(slider)).unwrap();
        for stick in (0..120).map(|tick| tick % 3 - 1) {
            sim.client_mut(ann).with(slider, |slider, cx| slider.slide(cx, stick)).unwrap();
            sim.run(1);
        }
        assert_eq!(corrections(&sim, ann), 0, "at {rtt} ms");
    }
}

#[test]
fn a_client_keeps_its_pace_long_after_its_connection_has_ended() {
    let (mut sim, ann, ..) = alone();
    sim.client_mut(ann).disconnect();
    sim.run(900);
    let ticks = |sim: &Sim| [sim.client(ann).tick(), sim.client(ann).predicted_tick()];
    let before = ticks(&sim);
    sim.run(600);
    assert_eq!(ticks(&sim), before.map(|tick| tick + 600));
}

#[test]
fn a_push_that_first_reaches_a_crate_in_a_rollback_is_taken_back_too() {
    let mut sim = rink(0);
    let (ann, slider) = join(&mut sim, far(), ClientConfig::default());
    let bolted = sim.server_mut().spawn(Crate { is_bolted: true, ..Crate::default() });
    sim.client_mut(ann).with(slider, |slider, cx| slider.push(cx, bolted, 5)).unwrap();
    // Its arrival causes the rollback.
    sim.server_mut().spawn(Puck { speed: 1.0, ..Puck::default() });
    ticks_until(&mut sim, |sim| sim.client(ann).get(bolted).is_some_and(|it| it.pushes == 1));
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, bolted).pushes, 0);
}
