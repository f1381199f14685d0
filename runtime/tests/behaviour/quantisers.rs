//! Each quantiser's rounding, error bound and handling of odd values.

use std::f32::consts::{PI, TAU};

use glam::{Quat, Vec2, Vec3};
use netrole::prelude::*;
use proptest::prelude::*;

use crate::common::*;
use crate::values::seeded;

#[derive(Actor, Clone, Debug, Default)]
struct Gauges {
    #[replicate(quantize(step = 0.25))]
    step: f32,
    #[replicate(quantize(step = 0.01))]
    path: Vec<Vec3>,
    #[replicate(quantize(range = 0.0..=1.0, bits = 8))]
    level: f32,
    #[replicate(quantize(range = -1..=1, bits = 6))]
    stick: Vec2,
    #[replicate(quantize(angle, bits = 10))]
    yaw: f32,
    #[replicate(quantize(unit, bits = 12))]
    aim: Vec3,
    #[replicate(quantize(unit, bits = 12))]
    heading: Vec2,
    #[replicate(quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate]
    exact: f32,
}

/// What a client holds after each of `values`. Settling fails if anything is resent without end.
fn received(values: &[Gauges]) -> Vec<Gauges> {
    let (mut sim, [ann]) = game::<Gauges, 1>();
    let id = sim.server_mut().spawn(Gauges::default());
    let copies = values.iter().map(|value| {
        *edit(&mut sim, id) = value.clone();
        sim.settle().unwrap();
        assert!(
            cost(&mut sim, ann, |sim| *edit(sim, id) = value.clone()) <= 12,
            "the same value is not sent again"
        );
        copy(&sim, ann, id).clone()
    });
    copies.collect()
}

fn all(value: f32) -> Gauges {
    Gauges {
        step: value,
        path: vec![Vec3::splat(value)],
        level: value,
        stick: Vec2::splat(value),
        yaw: value,
        aim: Vec3::splat(value),
        heading: Vec2::splat(value),
        rotation: Quat::from_array([value; 4]),
        exact: value,
    }
}

fn gauges() -> impl Strategy<Value = Gauges> {
    (-1000.0f32..1000.0, prop::array::uniform4(-1.0f32..1.0)).prop_map(|(large, [x, y, z, w])| {
        Gauges {
            step: large,
            path: vec![Vec3::new(x, y, z) * 100.0],
            level: w.abs(),
            stick: Vec2::new(x, y),
            yaw: large,
            aim: Vec3::new(x, y, z).normalize(),
            heading: Vec2::new(x, y).normalize(),
            rotation: Quat::from_xyzw(x, y, z, w).normalize(),
            exact: large,
        }
    })
}

proptest! {
    #![proptest_config(seeded(300))]
    #[test]
    fn errors_stay_within_the_stated_bounds(values in prop::collection::vec(gauges(), 4)) {
        for (sent, got) in values.iter().zip(received(&values)) {
            prop_assert!((sent.step - got.step).abs() <= 0.125);
            prop_assert!((sent.path[0] - got.path[0]).abs().max_element() <= 0.005 + 1e-5);
            prop_assert!((sent.level - got.level).abs() <= 0.5 / 255.0 + 1e-6);
            prop_assert!((sent.stick - got.stick).abs().max_element() <= 1.0 / 62.0 + 1e-6);
            prop_assert!((-PI..PI).contains(&got.yaw));
            prop_assert!(((sent.yaw - got.yaw + PI).rem_euclid(TAU) - PI).abs() <= PI / 1024.0 + 2e-4);
            prop_assert!(got.aim.is_normalized() && (sent.aim - got.aim).length() <= 4.5 / 4096.0);
            prop_assert!(got.heading.is_normalized() && (sent.heading - got.heading).length() <= 4.5 / 4096.0);
            let distance = (sent.rotation - got.rotation).length().min((sent.rotation + got.rotation).length());
            prop_assert!(got.rotation.is_normalized() && 2.0 * distance <= 5.0 / 1024.0);
        }
    }
}

#[test]
fn halves_round_away_from_zero_and_zero_and_the_ends_of_a_range_are_exact() {
    let got = received(&[0.125, -0.125, 0.124, 0.0, 1.0, -1.0].map(all));
    assert_eq!(
        got.iter().map(|got| got.step).collect::<Vec<_>>(),
        [0.25, -0.25, 0.0, 0.0, 1.0, -1.0]
    );
    assert_eq!(
        got[3..].iter().map(|got| (got.level, got.stick.x)).collect::<Vec<_>>(),
        [(0.0, 0.0), (1.0, 1.0), (0.0, -1.0)]
    );
}

#[test]
fn nan_infinity_and_values_out_of_range_have_their_stated_outcomes() {
    let got = received(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::NAN].map(all));
    let limit = (1u64 << 50) as f32;
    let scalars: Vec<_> = got.iter().map(|got| (got.step, got.level, got.stick.x)).collect();
    assert_eq!(
        scalars,
        [
            (0.0, 0.0, 0.0),
            (limit, 1.0, 1.0),
            (-limit, 0.0, -1.0),
            (limit, 1.0, 1.0),
            (0.0, 0.0, 0.0)
        ]
    );
    for got in &got[..3] {
        assert_eq!(
            (got.yaw, got.aim, got.heading, got.rotation),
            (0.0, Vec3::ZERO, Vec2::ZERO, Quat::IDENTITY)
        );
    }
    assert!(got[3].aim.is_normalized() && got[3].rotation.is_normalized());
    assert!(got[0].exact.is_nan() && got[1].exact == f32::INFINITY);
}

#[derive(Actor, Default)]
struct Mover {
    #[replicate(location, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: Vec3,
}

#[test]
fn steady_motion_takes_about_a_byte_an_update() {
    let (mut sim, [ann]) = game::<Mover, 1>();
    let velocity = |index: u32| Vec2::from_angle(index as f32).extend(0.0) * 6.0;
    let movers: Vec<_> = (0..200)
        .map(|index| {
            sim.server_mut().spawn(Mover { position: Vec3::ZERO, velocity: velocity(index) })
        })
        .collect();
    sim.settle().unwrap();
    assert_eq!(copy(&sim, ann, movers[0]).position, Vec3::ZERO, "a velocity moves nothing");
    let bytes = cost(&mut sim, ann, |sim| {
        for _ in 0..100 {
            movers.iter().for_each(|id| {
                sim.server_mut()
                    .with(*id, |mover, cx| mover.position += mover.velocity * cx.dt())
                    .unwrap()
            });
            sim.run(1);
        }
    });
    assert!(bytes < 200 * 100, "{bytes}");
}
