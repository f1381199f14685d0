//! Bases that have a `rotation`.

use std::f32::consts::{FRAC_PI_2, PI};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use netrole::glam::{DVec2, Quat, Vec2, Vec3, vec2, vec3};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{RigidBodyState, SpawnOptions};

use crate::common::*;

#[derive(Actor, Default)]
#[actor(cull_distance = 30)]
struct Flat {
    #[replicate(location, interpolate, rewind, quantize(step = 0.01))]
    at: Vec2,
    #[replicate(rotation, interpolate, rewind, quantize(step = 0.0005))]
    angle: f32,
}

#[derive(Actor, Default)]
struct Hinge {
    #[replicate(rotation)]
    turn: Quat,
}

#[derive(Actor, Default)]
struct Ship {
    #[replicate(location, rotation, interpolate)]
    body: RigidBodyState,
}

#[derive(Actor, Default)]
struct Sailor {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    at: Vec2,
    shots: Vec<[(Vec2, f32, Option<AnyId>); 2]>,
}

#[methods]
impl Sailor {
    #[rpc(server, predicted)]
    fn board(&mut self, cx: &mut Cx<Self>, base: AnyId) {
        self.at = cx.to_local(base, self.at).unwrap();
        cx.set_base(Some(base)).unwrap();
    }

    #[rpc(server, reliable)]
    fn fire(&mut self, cx: &mut Authority<Self>, id: AnyId, drawn: (Vec2, f32, Option<AnyId>)) {
        let judged = (
            cx.rewound_location(id).unwrap(),
            cx.rewound_rotation(id).unwrap(),
            cx.rewound_base(id),
        );
        self.shots.push([drawn, judged]);
    }
}

fn harbour(link: Link) -> (Sim, ClientId, Id<Sailor>) {
    let schema =
        Schema::new("harbour").with::<Flat>().with::<Hinge>().with::<Ship>().with::<Sailor>();
    let (mut sim, [ann]) = game_with(&schema, ServerConfig::default(), link, 0);
    let sailor = spawn_for(&mut sim, ann, Sailor::default());
    sim.server_mut().set_viewer(ann, sailor).unwrap();
    (sim, ann, sailor)
}

fn on<A: Actor>(sim: &mut Sim, base: impl Into<AnyId>, actor: A) -> Id<A> {
    sim.server_mut().spawn_with(actor, SpawnOptions::new().base(base)).unwrap()
}

#[track_caller]
fn assert_near(got: Option<Vec3>, expected: Vec3) {
    assert!(got.unwrap().abs_diff_eq(expected, 0.03), "{got:?}");
}

#[test]
fn offsets_turn_through_a_chain_and_stay_put_whichever_link_is_detached() {
    for link in 0..3 {
        let (mut sim, ann, _) = harbour(Link::new());
        let body = RigidBodyState {
            position: Vec3::X * 10.0,
            rotation: Quat::from_rotation_z(FRAC_PI_2),
            ..Default::default()
        };
        let ship = sim.server_mut().spawn(Ship { body });
        let hinge = on(&mut sim, ship, Hinge { turn: Quat::from_rotation_z(FRAC_PI_2) });
        let plank = on(&mut sim, hinge, Sailor { at: vec2(2.0, 0.0), ..Sailor::default() });
        let flag = on(&mut sim, plank, Flat { at: vec2(0.0, 1.0), angle: 0.5 });
        for _ in 0..2 {
            sim.settle().unwrap();
            let (server, client) = (sim.server(), sim.client(ann));
            for place in
                [server.location_of(flag), client.location_of(flag), client.view_location(flag)]
            {
                assert_near(place, vec3(8.0, -1.0, 0.0));
            }
            for angle in [
                server.rotation_of::<f32>(flag),
                client.rotation_of(flag),
                client.view_rotation(flag),
            ] {
                assert!((angle.unwrap() - (0.5 - PI)).abs() < 0.01, "{link}: {angle:?}");
            }
            sim.server_mut().detach([hinge.any(), plank.any(), flag.any()][link]).unwrap();
        }
    }
}

#[test]
fn a_viewer_on_a_turning_base_sees_what_it_is_carried_to() {
    let (mut sim, ann, sailor) = harbour(Link::new());
    let crane = sim.server_mut().spawn(Hinge::default());
    sim.server_mut().attach(sailor, crane).unwrap();
    edit(&mut sim, sailor).at = vec2(100.0, 0.0);
    let buoys =
        [100.0, -100.0].map(|x| sim.server_mut().spawn(Flat { at: vec2(x, 0.0), angle: 0.0 }));
    for (angle, expected) in [(0.0, [true, false]), (PI, [false, true])] {
        edit(&mut sim, crane).turn = Quat::from_rotation_z(angle);
        sim.settle().unwrap();
        assert_eq!(buoys.map(|buoy| sim.client(ann).contains(buoy)), expected);
    }
}

#[test]
fn boarding_a_turned_base_in_a_move_needs_no_correction() {
    let (mut sim, ann, sailor) = harbour(Link::new().rtt(ms(150)));
    let raft = sim.server_mut().spawn(Flat { at: vec2(3.0, 4.0), angle: 2.0 });
    sim.settle().unwrap();
    sim.client_mut(ann).with(sailor, |sailor, cx| sailor.board(cx, raft.any())).unwrap();
    assert_near(sim.client(ann).location_of(sailor), Vec3::ZERO);
    sim.settle().unwrap();
    assert_near(sim.server().to_world(raft, copy(&sim, ann, sailor).at.extend(0.0)), Vec3::ZERO);
    assert_eq!(sim.client(ann).prediction_stats().corrections, 0);
}

#[test]
fn a_target_that_boards_and_leaves_a_turning_raft_is_judged_as_drawn() {
    let (mut sim, ann, sailor) = harbour(Link::new().rtt(ms(120)));
    let [raft, target] =
        [10.0, 14.0].map(|y| sim.server_mut().spawn(Flat { at: vec2(0.0, y), angle: 0.0 }));
    sim.server_mut().before_tick(move |server| {
        // The angle wraps, and its quantiser does not say so.
        let angle = &mut server.get_mut(raft).unwrap().angle;
        *angle = Vec2::from_angle(*angle + 0.05).to_angle();
        match (server.tick() % 31, server.base_of(target)) {
            (0, Some(_)) => server.detach(target).unwrap(),
            (0, None) => {
                let offset = server.to_local(raft, server.get(target).unwrap().at).unwrap();
                server.get_mut(target).unwrap().at = offset;
                server.attach(target, raft).unwrap();
            }
            _ => {}
        }
    });
    sim.run(90);
    for _ in 0..900 {
        sim.run_frame(Duration::from_micros(16_667));
        let client = sim.client_mut(ann);
        let drawn = (
            client.view_location(target).unwrap(),
            client.view_rotation(target).unwrap(),
            client.view_base(target),
        );
        client.with(sailor, |sailor, cx| sailor.fire(cx, target.any(), drawn)).unwrap();
    }
    sim.run(30);
    let shots = &sim.server().get(sailor).unwrap().shots;
    assert_eq!(shots.len(), 900);
    for [drawn, judged] in shots {
        let turn = Vec2::from_angle(drawn.1).angle_to(Vec2::from_angle(judged.1));
        assert!(
            drawn.0.distance(judged.0) < 0.05 && turn.abs() < 0.01 && drawn.2 == judged.2,
            "{drawn:?} {judged:?}"
        );
    }
    assert!(shots.windows(2).all(|pair| pair[0][0].0.distance(pair[1][0].0) < 0.5));
}

#[test]
fn a_sight_test_has_the_full_precision_of_a_location() {
    #[derive(Actor, Default)]
    struct Star {
        #[replicate(location)]
        at: DVec2,
    }
    let (mut sim, [ann]) = game::<Star, 1>();
    let gap = Arc::new(Mutex::new(0.0));
    let seen = Arc::clone(&gap);
    sim.server_mut().set_sight_test(move |_, sighting| {
        *seen.lock().unwrap() = sighting.precise_location[0] - sighting.precise_eye[0];
        true
    });
    let [eye, _] =
        [0.0, 0.25].map(|x| sim.server_mut().spawn(Star { at: DVec2::new(1e9 + x, 0.0) }));
    sim.server_mut().set_viewer(ann, eye).unwrap();
    sim.settle().unwrap();
    assert_eq!(*gap.lock().unwrap(), 0.25);
}
