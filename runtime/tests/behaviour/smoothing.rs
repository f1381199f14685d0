//! What `view` shows, frame by frame.

use std::f32::consts::{PI, TAU};
use std::time::Duration;

use glam::{Quat, Vec2, Vec3};
use netrole::Interpolate;
use netrole::prelude::*;
use netrole::sim::{Link, Sim};

use crate::common::*;
use crate::runner::Race;

const FRAME: Duration = Duration::from_micros(6944);

#[derive(Wire, Clone, Debug, Default, PartialEq)]
struct Glow(f32);

impl Interpolate for Glow {
    fn interpolate(&self, to: &Self, t: f32) -> Self {
        Self(self.0.interpolate(&to.0, t))
    }
}

#[derive(Actor, Default)]
struct Dot {
    #[replicate(location, interpolate, quantize(step = 0.001))]
    position: Vec2,
    #[replicate(interpolate, quantize(angle, bits = 14))]
    yaw: f32,
    #[replicate(interpolate, quantize(rotation, bits = 14))]
    rotation: Quat,
    #[replicate(interpolate, quantize(unit, bits = 14))]
    aim: Vec3,
    #[replicate(interpolate, if = "self.name.is_empty()")]
    glow: Glow,
    #[replicate]
    name: String,
}

#[derive(Actor, Default)]
struct Comet {
    #[replicate(flatten)]
    orbit: Orbit,
}

#[derive(Actor, Default)]
struct Orbit(
    #[replicate(velocity, quantize(step = 0.001))] Vec2,
    #[replicate(location, interpolate, quantize(step = 0.001))] Vec2,
);

#[derive(Actor, Default)]
struct Ship {
    #[replicate(location, interpolate, tolerance = 0.1, snap = 0.5, quantize(step = 0.001))]
    position: Vec2,
}

#[methods]
impl Ship {
    #[rpc(multicast, reliable)]
    fn hail(&mut self, cx: &mut Cx<Self>, position: Vec2) {
        note(cx, self.position.distance(position) < 0.001 || self.position.x > position.x);
    }
}

struct Stage<A> {
    sim: Sim,
    ann: ClientId,
    id: Id<A>,
    start: Duration,
}

impl<A: Actor> Stage<A> {
    /// `play` sets the actor from the seconds since the start, in each of the server's ticks.
    fn with(config: ServerConfig, client: ClientConfig, link: Link, play: fn(&mut A, f32)) -> Self {
        let mut sim = Sim::new(Server::new(&Schema::new("test").with::<A>(), config), 5);
        let ann = sim.connect_with(link, client).unwrap();
        let mut actor = A::default();
        play(&mut actor, 0.0);
        let id = sim.server_mut().spawn(actor);
        sim.settle().unwrap();
        let start = sim.server().server_time();
        sim.server_mut().before_tick(move |server| {
            let seconds = (server.server_time() - start).as_secs_f32();
            server.get_mut(id).into_iter().for_each(|actor| play(actor, seconds));
        });
        Self { sim, ann, id, start }
    }

    fn new(send_rate: u32, play: fn(&mut A, f32)) -> Self {
        Self::with(
            ServerConfig::default().send_rate(send_rate),
            ClientConfig::default(),
            Link::new().rtt(ms(100)),
            play,
        )
    }

    /// Each frame's view, and the seconds since the start that it is for.
    fn watch(&mut self, seconds: f32) -> Vec<(f32, A::View)> {
        let frames = (0..(seconds / FRAME.as_secs_f32()) as u32).map(|_| {
            self.sim.run_frame(FRAME);
            let client = self.sim.client(self.ann);
            (
                (client.view_time().as_secs_f64() - self.start.as_secs_f64()) as f32,
                client.view(self.id).unwrap(),
            )
        });
        frames.collect()
    }
}

fn largest(values: impl IntoIterator<Item = f32>) -> f32 {
    values.into_iter().fold(0.0, |largest, value| if value <= largest { largest } else { value })
}

fn xs(frames: &[(f32, <Dot as Actor>::View)]) -> Vec<f32> {
    frames.iter().map(|(_, view)| view.position.x).collect()
}

fn largest_step(xs: &[f32]) -> f32 {
    largest(xs.windows(2).map(|pair| (pair[1] - pair[0]).abs()))
}

#[test]
fn views_are_100_ms_behind_what_has_arrived_and_move_evenly_after_30_days_too() {
    for first_tick in [0, 30 * 86_400 * 30] {
        let config = ServerConfig::default().first_tick(first_tick);
        let play =
            |dot: &mut Dot, seconds| (dot.position.x, dot.glow) = (5.0 * seconds, Glow(seconds));
        let mut stage =
            Stage::with(config, ClientConfig::default(), Link::new().rtt(ms(100)), play);
        stage.watch(3.0);
        let tick = stage.sim.server().tick();
        let frames = stage.watch(3.0);
        assert!(stage.sim.server().tick().abs_diff(tick + 90) <= 1);
        let delay = stage.sim.server().server_time() - stage.sim.client(stage.ann).view_time();
        assert!((ms(150)..ms(158)).contains(&delay), "{delay:?}");
        assert!(
            largest(frames.iter().map(|(seconds, view)| (view.position.x - 5.0 * seconds).abs()))
                < 0.002
        );
        assert!(
            largest(frames.iter().map(|(seconds, view)| (view.glow.0 - seconds).abs())) < 0.001
        );
        let step = 5.0 * FRAME.as_secs_f32();
        assert!(xs(&frames).windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < step / 20.0));
        assert!(
            copy(&stage.sim, stage.ann, stage.id).position.x
                > frames.last().unwrap().1.position.x + 0.3
        );
    }
}

#[test]
fn angles_directions_and_rotations_go_the_short_way_at_an_even_speed() {
    let mut stage = Stage::new(15, |dot: &mut Dot, seconds| {
        (dot.yaw, dot.rotation) = (9.0 * seconds, Quat::from_rotation_z(9.0 * seconds));
        dot.aim = dot.rotation * Vec3::X;
    });
    stage.watch(1.0);
    for (seconds, view) in stage.watch(3.0) {
        let truth = Quat::from_rotation_z(9.0 * seconds);
        assert!(((view.yaw - 9.0 * seconds + PI).rem_euclid(TAU) - PI).abs() < 0.002);
        assert!(view.aim.distance(truth * Vec3::X) < 0.002);
        assert!(
            (view.rotation * Vec3::X).distance(truth * Vec3::X) < 0.002
                && view.rotation.is_normalized()
        );
    }
}

#[test]
fn a_velocity_makes_the_path_cubic() {
    fn circle(seconds: f32) -> Vec2 {
        Vec2::from_angle(6.0 * seconds)
    }
    let mut linear = Stage::new(10, |dot: &mut Dot, seconds| dot.position = circle(seconds));
    let mut cubic = Stage::new(10, |comet: &mut Comet, seconds| {
        comet.orbit = Orbit(circle(seconds).perp() * 6.0, circle(seconds))
    });
    let linear = largest(
        linear.watch(4.0)[200..]
            .iter()
            .map(|(seconds, view)| view.position.distance(circle(*seconds))),
    );
    let cubic = largest(
        cubic.watch(4.0)[200..]
            .iter()
            .map(|(seconds, view)| view.orbit.1.distance(circle(*seconds))),
    );
    assert!(linear > 0.04 && cubic < 0.004, "{linear} {cubic}");
}

#[test]
fn without_data_a_view_goes_on_for_500_ms_then_holds_and_later_recovers() {
    let mut stage = Stage::new(30, |dot: &mut Dot, seconds| dot.position.x = seconds);
    stage.watch(1.0);
    stage.sim.set_link(stage.ann, cut());
    let held = xs(&stage.watch(1.5));
    let last = copy(&stage.sim, stage.ann, stage.id).position.x;
    assert!((held.last().unwrap() - (last + 0.5)).abs() < 0.02);
    assert_eq!(largest_step(&held[120..]), 0.0);
    stage.sim.set_link(stage.ann, Link::new().rtt(ms(100)));
    let frames = stage.watch(1.0);
    assert!(largest_step(&xs(&frames)) < 0.12);
    assert!(frames.last().is_some_and(|(seconds, view)| (view.position.x - seconds).abs() < 0.002));
}

#[test]
fn a_start_after_a_rest_does_not_jump_and_a_stop_is_exact() {
    for (send_rate, update_rate) in [(30, None), (10, None), (30, Some(15.0))] {
        let mut stage = Stage::new(send_rate, |dot: &mut Dot, seconds| {
            dot.position.x = 4.0 * (seconds - 2.0).clamp(0.0, 1.0)
        });
        stage
            .sim
            .server_mut()
            .configure(stage.id, |settings| settings.update_rate = update_rate)
            .unwrap();
        let xs = xs(&stage.watch(4.0));
        assert!(largest_step(&xs) < 2.1 * 4.0 * FRAME.as_secs_f32(), "{}", largest_step(&xs));
        assert!(xs[..270].iter().all(|x| *x == 0.0));
        assert!(largest(xs.iter().copied()) < 4.03, "{}", largest(xs.iter().copied()));
        assert_eq!(*xs.last().unwrap(), 4.0);
    }
}

#[test]
fn on_a_terrible_link_a_view_ends_exactly_on_the_servers_value() {
    on_terrible_links(&Schema::new("test").with::<Dot>().with::<Ship>(), |sim, [ann]| {
        let (dot, ship) =
            (sim.server_mut().spawn(Dot::default()), sim.server_mut().spawn(Ship::default()));
        for _ in 0..3 {
            for _ in 0..25 {
                edit(sim, dot).position.x += 0.125;
                edit(sim, ship).position.x += 0.125;
                sim.run(1);
            }
            sim.settle().unwrap();
            assert_eq!(sim.client(ann).view(dot).unwrap().position, edit(sim, dot).position);
            assert_eq!(sim.client(ann).view(ship).unwrap().position, edit(sim, ship).position);
        }
    });
}

#[test]
fn a_teleport_does_not_slide() {
    let moving =
        |dot: &mut Dot, seconds| dot.position.x = seconds + if seconds > 1.0 { 50.0 } else { 0.0 };
    let resting = |dot: &mut Dot, seconds| dot.position.x = if seconds > 1.0 { 50.0 } else { 0.0 };
    for play in [moving, resting] {
        for send_rate in [30, 10] {
            let xs = xs(&Stage::new(send_rate, play).watch(2.0));
            assert!(
                xs.iter().all(|x| *x < 1.2 || (50.0..52.1).contains(x))
                    && *xs.last().unwrap() >= 50.0
            );
        }
    }

    let mut short = Stage::new(30, |_: &mut Dot, _| {});
    edit(&mut short.sim, short.id).position.x = 0.5;
    short.sim.server_mut().teleport(short.id).unwrap();
    assert_eq!(largest_step(&xs(&short.watch(1.0))), 0.5);

    let mut snapping = Stage::new(30, |ship: &mut Ship, seconds| {
        ship.position.x = if seconds > 1.0 { 0.75 } else { 0.0 }
    });
    assert!(snapping.watch(2.0).iter().all(|(_, view)| [0.0, 0.75].contains(&view.position.x)));
}

#[test]
fn a_fast_actor_is_not_taken_for_a_teleport() {
    let xs = xs(&Stage::new(30, |dot: &mut Dot, seconds| {
        dot.position.x = 600.0 * (seconds - 1.0).max(0.0)
    })
    .watch(2.0));
    assert!(largest_step(&xs) < 1.2 * 600.0 * FRAME.as_secs_f32());
}

#[test]
fn the_adaptive_delay_follows_the_jitter() {
    let delay = |jitter| {
        let (client, link) =
            (ClientConfig::default().adaptive_view_delay(), Link::new().jitter(ms(jitter)));
        let mut stage =
            Stage::with(ServerConfig::default(), client, link, |dot: &mut Dot, seconds| {
                dot.position.x = seconds
            });
        let frames = stage.watch(10.0);
        assert!(frames.windows(2).all(|pair| pair[1].0 > pair[0].0));
        stage.sim.server().server_time() - stage.sim.client(stage.ann).view_time()
    };
    assert!((ms(66)..ms(75)).contains(&delay(0)), "{:?}", delay(0));
    assert!((ms(230)..ms(280)).contains(&delay(200)), "{:?}", delay(200));
}

#[test]
fn a_tolerance_saves_updates_while_the_view_stays_within_it() {
    fn course(seconds: f32) -> Vec2 {
        Vec2::new(3.0 * seconds, 2.0 * (0.7 * seconds).sin())
    }
    let mut exact = Stage::new(30, |dot: &mut Dot, seconds| dot.position = course(seconds));
    let mut loose = Stage::new(30, |ship: &mut Ship, seconds| ship.position = course(seconds));
    let (mut newest, mut updates) = (Vec2::ZERO, 0);
    loose.watch(1.0);
    for _ in 0..600 {
        assert!(
            loose
                .watch(0.035)
                .iter()
                .all(|(seconds, view)| view.position.distance(course(*seconds)) <= 0.1)
        );
        let position = copy(&loose.sim, loose.ann, loose.id).position;
        updates += u32::from(std::mem::replace(&mut newest, position) != position);
    }
    exact.watch(21.8);
    assert!(updates < 90, "{updates}");
    assert!(loose.sim.traffic(loose.ann).down_bytes * 3 < exact.sim.traffic(exact.ann).down_bytes);

    // A reliable call still sees the actor as it was when called.
    for _ in 0..10 {
        loose.sim.server_mut().with(loose.id, |ship, cx| ship.hail(cx, ship.position)).unwrap();
        loose.watch(0.3);
    }
    assert_eq!(log(&mut loose.sim, loose.ann), ["true"; 10]);
}

#[test]
fn a_hidden_field_keeps_its_last_value_in_the_view() {
    let mut stage = Stage::new(30, |dot: &mut Dot, seconds| {
        (dot.position.x, dot.glow) = (seconds, Glow(seconds));
        dot.name = if seconds > 1.01 { "hidden".to_owned() } else { String::new() };
    });
    assert!(stage.watch(2.0).last().is_some_and(|(_, view)| (view.glow.0 - 1.0).abs() < 0.001));
}

#[test]
fn a_level_actor_moves_smoothly_from_where_it_was_loaded() {
    let mut stage = Stage::new(30, |_: &mut Dot, _| {});
    let door = || Dot { position: Vec2::new(7.0, 0.0), ..Dot::default() };
    stage.sim.client_mut(stage.ann).place(1, door()).unwrap();
    stage.id = stage.sim.server_mut().place(1, door()).unwrap();
    let mut seen = xs(&stage.watch(1.0));
    edit(&mut stage.sim, stage.id).position.x = 7.5;
    seen.extend(xs(&stage.watch(1.0)));
    assert!(
        seen.is_sorted()
            && largest_step(&seen) < 0.12
            && (seen[0], *seen.last().unwrap()) == (7.0, 7.5)
    );
}

#[test]
fn an_attached_actor_is_drawn_with_its_base_and_does_not_fly_when_it_is_dropped() {
    let mut stage = Stage::new(30, |dot: &mut Dot, seconds| dot.position.x = 100.0 + seconds);
    let cargo = stage.sim.server_mut().spawn(Dot { position: Vec2::Y, ..Dot::default() });
    stage.sim.server_mut().attach(cargo, stage.id).unwrap();
    stage.watch(1.0);
    let mut places = Vec::new();
    for frame in 0..200 {
        if frame == 50 {
            stage.sim.server_mut().detach(cargo).unwrap();
        }
        stage.sim.run_frame(FRAME);
        places.push(stage.sim.client(stage.ann).view_location::<Vec2>(cargo).unwrap());
    }
    assert!(places.windows(2).all(|pair| pair[0].distance(pair[1]) < 0.04 && pair[1].y == 1.0));
}

#[test]
fn a_torn_off_actor_glides_from_the_past_to_its_own_fields() {
    let mut stage = Stage::new(30, |dot: &mut Dot, seconds| dot.position.x = 5.0 * seconds);
    let mut seen = xs(&stage.watch(1.0));
    stage.sim.server_mut().tear_off(stage.id).unwrap();
    seen.extend(xs(&stage.watch(1.0)));
    assert!(largest_step(&seen) < 0.1);
    assert_eq!(*seen.last().unwrap(), copy(&stage.sim, stage.ann, stage.id).position.x);
}

/// The owner's view in each frame of two seconds of running, with a shove in the middle.
fn owners_view(shove: f32) -> Vec<[f32; 2]> {
    let Race { mut sim, ann, runner, .. } = Race::new(Link::new().rtt(ms(300)), 0);
    sim.client_mut(ann)
        .before_tick(move |client| client.with(runner, |runner, cx| runner.run(cx, 1.0)).unwrap());
    let frames = (0..288).map(|frame| {
        edit(&mut sim, runner).position[1] += if frame == 144 { shove } else { 0.0 };
        sim.run_frame(FRAME);
        let view = sim.client(ann).view(runner).unwrap().position;
        assert!(
            copy(&sim, ann, runner).position[0] - view[0] <= 0.201,
            "it is a tick behind at most"
        );
        view
    });
    frames.collect()
}

#[test]
fn an_owners_view_is_smooth_between_ticks_and_only_a_large_correction_snaps() {
    let (small, large) = (owners_view(1.0), owners_view(30.0));
    let step = 6.0 * FRAME.as_secs_f32();
    assert!(
        small[60..].windows(2).all(|pair| (pair[1][0] - pair[0][0] - step).abs() < step / 20.0)
    );
    let ys = |frames: &[[f32; 2]]| frames.iter().map(|[_, y]| *y).collect::<Vec<_>>();
    assert!(largest_step(&ys(&small)) < 0.1 && small.last().unwrap()[1] == 1.0);
    assert_eq!(largest_step(&ys(&large)), 30.0);
}

#[test]
fn a_game_that_draws_once_a_tick_sees_its_move_in_that_tick() {
    let mut race = Race::new(Link::new().rtt(ms(300)), 0);
    race.run(1.0, 1);
    assert_eq!(race.sim.client(race.ann).view(race.runner).unwrap().position, [0.1, 0.0]);
}

#[test]
fn a_view_returns_to_the_servers_value_when_local_simulation_ends() {
    let mut stage = Stage::new(30, |_: &mut Dot, _| {});
    for (is_simulated, expected) in [(true, 1.5), (false, 0.0)] {
        let client = stage.sim.client_mut(stage.ann);
        client.set_simulated_locally(stage.id, is_simulated).unwrap();
        client.get_mut(stage.id).unwrap().position.x = 1.5;
        assert_eq!(xs(&stage.watch(1.0)).last(), Some(&expected));
    }
}

#[test]
fn an_infinity_is_shown_as_such_and_leaves_no_trace() {
    for is_simulated in [false, true] {
        let mut stage = Stage::new(30, |dot: &mut Dot, seconds| {
            (dot.position.x, dot.glow) = (
                seconds,
                Glow(if (0.5..1.0).contains(&seconds) { f32::INFINITY } else { seconds }),
            );
        });
        stage.sim.client_mut(stage.ann).set_simulated_locally(stage.id, is_simulated).unwrap();
        let frames = stage.watch(3.0);
        assert!(frames.iter().all(|(_, view)| !view.glow.0.is_nan()));
        assert!((2.5..3.1).contains(&frames.last().unwrap().1.glow.0));
    }
}
