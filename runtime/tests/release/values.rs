//! An actor with each type that can be sent, and one with each quantiser.
//!
//! Their values follow from `step`, so a copy can be checked whichever updates were lost. The kept
//! replays hold these types and values, so neither may change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::f32::consts::{PI, TAU};
use std::time::Duration;

use glam::{DQuat, DVec3, I16Vec2, IVec3, Quat, U64Vec2, Vec2, Vec3, Vec3A, Vec4};
use netrole::prelude::*;
use netrole::{AnyFloat, Bytes, RigidBodyState};
use serde::{Deserialize, Serialize};

pub const LAST_STEP: u8 = 60;

#[derive(Wire, Clone, Debug, Default, PartialEq)]
enum Tree<T> {
    #[default]
    Empty,
    Leaf(T),
    Fork {
        left: Box<Tree<T>>,
        right: Box<Tree<T>>,
    },
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
struct Item {
    #[wire(max_len = 16)]
    name: String,
    #[wire(quantize(step = 0.5))]
    weight: f32,
    #[wire(serde)]
    tags: Vec<u8>,
}

#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
enum Weather {
    Fair,
    Wind(f32),
    Storm { force: u8 },
}

/// The fields and keys are not in CBOR's canonical order, and the default's bytes are in the schema.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
struct Forecast {
    weather: Weather,
    day: Option<i32>,
    tides: BTreeMap<String, f64>,
}

impl Default for Forecast {
    fn default() -> Self {
        let tides = BTreeMap::from([("high".to_owned(), 2.5), ("low".to_owned(), -0.1)]);
        Self { weather: Weather::Fair, day: None, tides }
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Exact {
    #[replicate]
    pub step: u8,
    #[replicate]
    flag: bool,
    #[replicate]
    unsigned: (u8, u16, u32, u64, u128, usize),
    #[replicate]
    signed: (i8, i16, i32, i64, i128, isize),
    #[replicate]
    single: f32,
    #[replicate]
    double: f64,
    #[replicate]
    unbounded: AnyFloat<f32>,
    #[replicate]
    letter: char,
    #[replicate(max_len = 40)]
    text: String,
    #[replicate]
    bytes: Bytes,
    #[replicate]
    duration: Duration,
    #[replicate]
    option: Option<Option<u8>>,
    #[replicate]
    results: Vec<Result<(), i8>>,
    #[replicate]
    long_array: [u8; 24],
    #[replicate(max_len = 20)]
    items: Vec<Item>,
    #[replicate]
    queue: VecDeque<u16>,
    #[replicate]
    ordered_map: BTreeMap<u8, String>,
    #[replicate]
    hash_map: HashMap<String, i16>,
    #[replicate]
    ordered_set: BTreeSet<i32>,
    #[replicate]
    hash_set: HashSet<u8>,
    #[replicate]
    tree: Tree<u16>,
    #[replicate]
    integer_vectors: (IVec3, I16Vec2, U64Vec2),
    #[replicate]
    float_vectors: (Vec3A, Vec4, Quat),
    #[replicate(serde)]
    forecast: Forecast,
    #[replicate(serde, max_len = 100)]
    serde_map: HashMap<u8, bool>,
}

impl Exact {
    pub fn at(step: u8) -> Self {
        // The fields change at different rates, so that updates have different sets of them.
        let (medium, slow) = (step / 5, step / 12);
        let (time, wide) = (f32::from(step), i64::from(medium));
        let item = |index: u8| Item {
            name: format!("item {index}"),
            weight: f32::from(if index == 2 { medium } else { index }) * 0.5,
            tags: vec![index],
        };
        let leaf = |value: u8| Box::new(Tree::Leaf(value.into()));
        Self {
            step,
            flag: medium % 2 == 1,
            unsigned: (
                medium.wrapping_mul(100),
                u16::MAX - u16::from(slow),
                1 << medium,
                u64::MAX >> (5 * medium),
                u128::MAX >> (20 * slow),
                slow.into(),
            ),
            signed: (
                [i8::MIN, i8::MAX][usize::from(slow % 2)],
                -i16::from(medium),
                -1 << medium,
                i64::MIN + wide,
                i128::MIN >> (20 * slow),
                -isize::from(slow),
            ),
            single: time * time * 0.1 - 50.0,
            double: 1e100 / f64::from(medium + 1),
            unbounded: AnyFloat([f32::INFINITY, 1e-40, f32::MIN][usize::from(slow % 3)]),
            letter: ['a', 'é', '\u{1f6a2}'][usize::from(slow % 3)],
            text: format!("día {medium} at sea"),
            bytes: (slow..slow * 2).collect(),
            duration: Duration::new(slow.into(), 999_999_999 - u32::from(slow)),
            option: [None, Some(None), Some(Some(medium))][usize::from(slow % 3)],
            results: vec![if medium % 3 == 0 { Ok(()) } else { Err(-(slow as i8)) }],
            long_array: std::array::from_fn(|index| u8::from(index == usize::from(medium))),
            items: (0..5).filter(|index| *index != slow).map(item).collect(),
            queue: (medium..medium + 6).map(|number| u16::from(number) * 300).collect(),
            ordered_map: (slow..medium).map(|key| (key, (slow / (key + 1)).to_string())).collect(),
            hash_map: (slow..slow + 3).map(|key| (format!("k{key}"), -i16::from(key))).collect(),
            ordered_set: (slow..medium).map(|number| i32::from(number) - 5).collect(),
            hash_set: (slow..5).collect(),
            tree: match slow {
                0 | 4 => Tree::Leaf(medium.into()),
                3 => Tree::Empty,
                _ => Tree::Fork { left: leaf(slow), right: leaf(medium) },
            },
            integer_vectors: (
                IVec3::new(1, -i32::from(medium), 3),
                I16Vec2::splat(slow.into()),
                U64Vec2::new(u64::MAX, slow.into()),
            ),
            float_vectors: (
                Vec3A::X * f32::from(medium),
                Vec4::splat(f32::from(slow) * 0.3),
                Quat::from_xyzw(0.5, -0.5, 0.5, [0.5, -0.5][usize::from(slow % 2)]),
            ),
            forecast: Forecast {
                weather: match slow % 3 {
                    0 => Weather::Wind(f32::from(medium) * 0.7),
                    1 => Weather::Fair,
                    _ => Weather::Storm { force: medium },
                },
                day: Some(-i32::from(slow)),
                ..Forecast::default()
            },
            serde_map: (0..slow).map(|key| (key, key % 2 == 0)).collect(),
        }
    }
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Quantised {
    #[replicate]
    pub step: u8,
    #[replicate(location, interpolate, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.05))]
    velocity: Vec3,
    #[replicate(quantize(step = 0.001))]
    far: DVec3,
    #[replicate(quantize(range = 0.0..=1.0, bits = 6))]
    share: f32,
    #[replicate(quantize(range = -2.0..=2.0, bits = 9))]
    stick: Option<Vec2>,
    #[replicate(interpolate, quantize(angle, bits = 10))]
    heading: f32,
    #[replicate(quantize(unit, bits = 9))]
    flat_direction: Vec2,
    #[replicate(quantize(unit, bits = 11))]
    direction: Vec3,
    #[replicate(interpolate, quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate(quantize(rotation, bits = 16))]
    fine_rotation: DQuat,
    #[replicate(quantize(step = 0.25))]
    depths: Vec<f32>,
    #[replicate]
    body: RigidBodyState,
}

impl Quantised {
    pub fn at(step: u8) -> Self {
        let (time, slow) = (f32::from(step) / 30.0, f32::from(step / 10));
        let (sin, cos) = (time * 4.0).sin_cos();
        let axis = Vec3::new(1.0, -2.0, 3.0).normalize();
        Self {
            step,
            position: Vec3::new(sin, cos, time) * 3.0,
            velocity: Vec3::new(cos * 4.0, -sin * 4.0, 1.0) * 3.0,
            far: DVec3::new(1e9, -1e9, 0.0) + f64::from(slow) * 0.123,
            share: time / 2.0,
            stick: (slow != 2.0).then(|| Vec2::new(2.0 * sin, 0.0)),
            heading: time * 5.0,
            flat_direction: Vec2::new(cos, sin),
            direction: Vec3::new(cos, sin, 1.0 - time).normalize(),
            rotation: Quat::from_axis_angle(axis, time * 4.0),
            fine_rotation: DQuat::from_rotation_x(slow.into()),
            depths: vec![slow * 0.3, -7.0],
            body: RigidBodyState {
                position: axis * slow,
                rotation: Quat::from_axis_angle(axis, slow),
                linear_velocity: axis * (6.0 - slow),
                angular_velocity: Vec3::Y * slow,
                is_asleep: step == LAST_STEP,
            },
        }
    }

    /// Holds each field to the largest error that the manual gives for its quantiser.
    pub fn check(&self) {
        let exact = Self::at(self.step);
        let within = |name: &str, error: f32, limit: f32| {
            assert!(error <= limit + 1e-5, "{name} is out by {error} at step {}", self.step);
        };
        let apart = |a: Vec3, b: Vec3| (a - b).abs().max_element();
        // For small angles this is the angle, without the rounding that `acos` has near 1.
        let turned = |a: Quat, b: Quat| 2.0 * (a - b).length().min((a + b).length());

        within("position", apart(self.position, exact.position), 0.005);
        within("velocity", apart(self.velocity, exact.velocity), 0.025);
        within("far", (self.far - exact.far).abs().max_element() as f32, 0.0005);
        within("share", (self.share - exact.share).abs(), 0.5 / 63.0);
        assert_eq!(self.stick.is_some(), exact.stick.is_some());
        let stick = self.stick.unwrap_or_default() - exact.stick.unwrap_or_default();
        within("stick", stick.length(), 2.0 / 510.0);
        let heading = (self.heading - exact.heading + PI).rem_euclid(TAU) - PI;
        within("heading", heading.abs(), PI / 1024.0);
        within("flat_direction", self.flat_direction.distance(exact.flat_direction), 4.5 / 508.0);
        within("direction", self.direction.distance(exact.direction), 4.5 / 2044.0);
        within("rotation", turned(self.rotation, exact.rotation), 5.0 / 1022.0);
        let fine = turned(self.fine_rotation.as_quat(), exact.fine_rotation.as_quat());
        within("fine_rotation", fine, 5.0 / 65534.0);
        assert_eq!(self.depths[1..], [-7.0]);
        within("depths", (self.depths[0] - exact.depths[0]).abs(), 0.125);

        let (body, exact) = (self.body, exact.body);
        within("body.position", apart(body.position, exact.position), 0.005);
        within("body.rotation", turned(body.rotation, exact.rotation), 5.0 / 2046.0);
        within("body.linear_velocity", apart(body.linear_velocity, exact.linear_velocity), 0.005);
        assert_eq!(body.angular_velocity.round(), exact.angular_velocity);
        assert_eq!(body.is_asleep, exact.is_asleep);
    }
}
