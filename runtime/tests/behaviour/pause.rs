//! Pausing, and the time scale.

use std::time::Duration;

use netrole::insight::DropReason;
use netrole::prelude::*;
use netrole::replay::Replay;
use netrole::sim::{Link, Sim};
use netrole::{ConnectionEvent, Error};

use crate::common::*;

#[derive(Actor, Default)]
struct Unit {
    #[replicate(location, interpolate, tolerance = 0.05, quantize(step = 0.01))]
    at: [f32; 2],
    #[replicate(velocity)]
    velocity: [f32; 2],
    #[replicate]
    order: u32,
    #[replicate(predict)]
    steps: u32,
}

#[methods]
impl Unit {
    #[on(tick)]
    fn march(&mut self, cx: &mut Authority<Self>) {
        self.at[0] += self.velocity[0] * cx.dt();
    }

    #[rpc(server, reliable)]
    fn command(&mut self, _: &mut Authority<Self>, order: u32) {
        self.order = order;
    }

    #[rpc(server, predicted, missing = default)]
    fn step(&mut self, _: &mut Cx<Self>, count: u32) {
        self.steps += count;
    }
}

fn schema() -> Schema {
    Schema::new("field").with::<Unit>()
}

/// A client, its own unit, and one that marches at 6 a second.
fn field() -> (Sim, ClientId, [Id<Unit>; 2]) {
    let (mut sim, [ann]) =
        game_with(&schema(), ServerConfig::default(), Link::new().rtt(ms(100)), 0);
    let own = spawn_for(&mut sim, ann, Unit::default());
    let other = sim.server_mut().spawn(Unit { velocity: [6.0, 0.0], ..Unit::default() });
    sim.run(90);
    (sim, ann, [own, other])
}

fn lag(sim: &Sim, client: ClientId, id: Id<Unit>) -> f32 {
    sim.server().get(id).unwrap().at[0] - sim.client(client).view(id).unwrap().at[0]
}

#[test]
fn in_a_long_pause_orders_are_seen_and_afterwards_clocks_and_views_are_right() {
    let (mut sim, ann, [own, other]) = field();
    sim.client_mut(ann)
        .before_tick(move |client| client.with(own, |unit, cx| unit.step(cx, 1)).unwrap());
    sim.run(30);
    let (usual_lag, game_time) = (lag(&sim, ann, other), sim.server().game_time());
    sim.server_mut().set_paused(true);
    sim.run(30);
    sim.client_mut(ann).with(own, |unit, cx| unit.command(cx, 7)).unwrap();
    sim.run(1800);
    let bob = sim.connect(Link::new()).unwrap();
    sim.settle().unwrap();
    for client in [ann, bob] {
        assert!(sim.client(client).is_paused() && lag(&sim, client, other).abs() < 0.01);
        assert_eq!((copy(&sim, client, own).order, sim.client(client).game_time()), (7, game_time));
        assert!(sim.client(client).server_time().abs_diff(sim.server().server_time()) < ms(35));
    }
    sim.client_mut(ann).with(own, |unit, cx| unit.step(cx, 1)).unwrap();
    assert_eq!(
        sim.client_mut(ann).drain_dropped_calls().last().unwrap().reason,
        DropReason::Paused
    );

    sim.server_mut().set_paused(false);
    sim.run(90);
    assert!((lag(&sim, ann, other) - usual_lag).abs() < 0.1);
    assert!(sim.server().game_time().abs_diff(game_time + ms(3000)) < ms(1));
    assert!(
        !sim.server_mut()
            .drain_connection_events()
            .any(|it| matches!(it, ConnectionEvent::TooFast(_)))
    );
}

#[test]
fn views_keep_an_even_pace_at_any_scale() {
    for scale in [0.2, 4.0] {
        let (mut sim, ann, [_, other]) = field();
        sim.server_mut().set_time_scale(scale).unwrap();
        sim.run(60);
        assert_eq!((sim.client(ann).dt(), sim.client(ann).time_scale()), (scale / 30.0, scale));
        for _ in 0..120 {
            let before = sim.client(ann).view(other).unwrap().at[0];
            sim.run_frame(ms(10));
            let speed = (sim.client(ann).view(other).unwrap().at[0] - before) * 100.0;
            assert!((speed / (6.0 * scale) - 1.0).abs() < 0.1, "{scale}: {speed}");
        }
    }
}

#[test]
fn timers_and_lifespans_go_by_game_time() {
    for (scale, expected) in [(1.0, 30), (0.25, 120), (3.0, 10)] {
        let (mut sim, _, [own, other]) = field();
        let server = sim.server_mut();
        server.set_time_scale(scale).unwrap();
        server.with(own, |_, cx| cx.after(ms(1000), |unit, _| unit.order = 1)).unwrap();
        server.configure(other, |settings| settings.lifespan = Some(ms(1000))).unwrap();
        server.set_paused(true);
        sim.run(300);
        sim.server_mut().set_paused(false);
        assert_eq!(
            ticks_until(&mut sim, |sim| sim.server().get(own).unwrap().order == 1),
            expected
        );
        assert!(!sim.server().contains(other));
    }
}

#[test]
fn a_scale_that_makes_no_sense_is_refused() {
    let (mut sim, ..) = field();
    for scale in [0.0, -1.0, f32::NAN, 1000.0] {
        assert!(matches!(sim.server_mut().set_time_scale(scale), Err(Error::BadSettings(_))));
    }
    assert_eq!(sim.server().time_scale(), 1.0);
}

#[test]
fn a_replay_is_paused_where_the_game_was() {
    let (mut sim, ..) = field();
    let tape = Tape::default();
    sim.server_mut().record(tape.clone()).unwrap();
    for is_paused in [false, true, false] {
        sim.server_mut().set_paused(is_paused);
        sim.run(900);
    }
    let mut playback = Replay::from_bytes(tape.bytes())
        .unwrap()
        .play(&schema(), ClientConfig::default(), |_| ())
        .unwrap();
    for (second, is_paused) in [(55, true), (10, false), (35, true), (85, false)] {
        playback.seek(Duration::from_secs(second));
        assert_eq!(playback.client().is_paused(), is_paused);
    }
}

#[test]
fn state_flows_while_both_ends_are_given_no_time() {
    let mut server = Server::new(&schema(), ServerConfig::default());
    let mut client = server.connect_local(ClientConfig::default());
    let run = |server: &mut Server, client: &mut Client, dt| {
        for _ in 0..120 {
            server.update(dt);
            client.update(dt);
        }
    };
    run(&mut server, &mut client, ms(16));
    let own = server.spawn(Unit { velocity: [6.0, 0.0], ..Unit::default() });
    server.set_owner(own, client.id().unwrap()).unwrap();
    // The calls come after moves whose ticks the server will not reach.
    client.before_tick(move |client| _ = client.with(own, |unit, cx| unit.step(cx, 1)));
    run(&mut server, &mut client, ms(16));
    let (at, game_time) = (server.get(own).unwrap().at, server.game_time());
    for order in 1..=3 {
        client.with(own, |unit, cx| unit.command(cx, order)).unwrap();
        run(&mut server, &mut client, Duration::ZERO);
        assert_eq!(client.get(own).unwrap().order, order);
    }
    assert_eq!((server.get(own).unwrap().at, server.game_time()), (at, game_time));
    run(&mut server, &mut client, ms(16));
    assert!(client.server_time().abs_diff(server.server_time()) < ms(35));
}
