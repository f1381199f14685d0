//! `RigidBodyState` and its correction.

use glam::{Quat, Vec3};
use netrole::prelude::*;
use netrole::sim::Link;
use netrole::{BodyCorrection, RigidBodyState};

use crate::common::*;

#[derive(Actor, Default)]
struct Crate {
    #[replicate(location, interpolate, notify = on_body)]
    body: RigidBodyState,
    is_simulated: bool,
}

#[methods]
impl Crate {
    #[simulated]
    #[on(tick)]
    fn coast(&mut self, cx: &mut Cx<Self>) {
        if self.is_simulated {
            self.body = self.body.advanced(std::time::Duration::from_secs_f32(cx.dt()));
        }
    }

    fn on_body(&mut self, cx: &mut Cx<Self>, local: RigidBodyState) {
        if self.is_simulated {
            let server = self.body.advanced(cx.age_of(cx.id()).unwrap());
            self.body = BodyCorrection::default().apply(&local, &server);
        }
    }
}

fn moving() -> RigidBodyState {
    RigidBodyState {
        linear_velocity: Vec3::X * 3.0,
        angular_velocity: Vec3::Y,
        ..RigidBodyState::default()
    }
}

#[test]
fn a_small_error_is_moved_by_a_fifth_and_the_rest_made_up_by_velocity() {
    let local =
        RigidBodyState { position: Vec3::Z, rotation: Quat::from_rotation_y(0.5), ..moving() };
    let corrected = BodyCorrection::default().apply(&local, &moving());
    assert_eq!(corrected.position, Vec3::Z * 0.8);
    assert!(corrected.rotation.abs_diff_eq(Quat::from_rotation_y(0.4), 1e-5));
    let [ours, theirs] = [corrected, moving()].map(|body| body.advanced(ms(200)));
    assert!(
        ours.position.abs_diff_eq(theirs.position, 1e-5)
            && ours.rotation.abs_diff_eq(theirs.rotation, 1e-5)
    );
}

#[test]
fn a_large_error_a_body_at_rest_and_a_broken_local_body_snap() {
    let local = |position| RigidBodyState { position, ..moving() };
    let asleep = RigidBodyState { is_asleep: true, ..moving() };
    for (local, server) in [
        (local(Vec3::Z * 2.5), moving()),
        (local(Vec3::NAN), moving()),
        (local(Vec3::Z * 0.1), RigidBodyState::default()),
        (local(Vec3::Z * 0.1), asleep),
    ] {
        assert_eq!(BodyCorrection::default().apply(&local, &server), server);
    }
}

#[test]
fn a_sleeping_body_sends_nothing() {
    let bytes = |count| {
        let (mut sim, [ann]) = game::<Crate, 1>();
        let crates: Vec<_> = (0..count)
            .map(|_| sim.server_mut().spawn(Crate { body: moving(), is_simulated: true }))
            .collect();
        sim.run(30);
        crates.iter().for_each(|id| edit(&mut sim, *id).body.is_asleep = true);
        sim.run(90);
        cost(&mut sim, ann, |sim| sim.run(300))
    };
    assert!(bytes(100) <= bytes(0) + 12, "{} {}", bytes(100), bytes(0));
}

#[test]
fn a_body_is_shown_in_the_past_or_simulated_into_the_present() {
    for is_simulated in [false, true] {
        let link = Link::new().rtt(ms(200)).loss(0.05);
        let (mut sim, [ann]) =
            game_with(&Schema::new("test").with::<Crate>(), ServerConfig::default(), link, 0);
        let id = sim.server_mut().spawn(Crate { body: moving(), is_simulated: true });
        sim.run(30);
        sim.client_mut(ann).get_mut(id).unwrap().is_simulated = is_simulated;
        sim.client_mut(ann).set_simulated_locally(id, is_simulated).unwrap();
        let mut last = sim.client(ann).view(id).unwrap().body.position;
        for _ in 0..300 {
            sim.run_frame(ms(10));
            let position = sim.client(ann).view(id).unwrap().body.position;
            assert!(position.distance(std::mem::replace(&mut last, position)) < 0.1);
        }
        let behind = (edit(&mut sim, id).body.position.x - last.x) / 3.0;
        assert!((behind - if is_simulated { 0.0 } else { 0.2 }).abs() < 0.04, "{behind} s");
    }
}
