//! The game that the transcripts were made with.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use glam::{Quat, Vec3};
use netrole::Bytes;
use netrole::prelude::*;

#[derive(Wire, Default)]
pub enum Shape {
    #[default]
    Dot,
    Line(u8, Box<Shape>),
}

#[derive(Actor, Default)]
pub struct Sample {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    pub position: Vec3,
    #[replicate(velocity, quantize(step = 0.1))]
    pub velocity: Vec3,
    #[replicate(quantize(range = 0.0..=1.0, bits = 6))]
    pub level: f32,
    #[replicate(quantize(angle, bits = 9))]
    pub yaw: f32,
    #[replicate(from = owner, quantize(unit, bits = 8))]
    pub aim: Vec3,
    #[replicate(quantize(rotation, bits = 10))]
    pub rotation: Quat,
    #[replicate]
    pub plain: (bool, i16, u64, f32, f64, char, Duration),
    #[replicate(if = "net.owner", reset)]
    pub text: String,
    #[replicate]
    pub collections: (Vec<u8>, BTreeMap<u8, Shape>, BTreeSet<i8>, Option<AnyId>),
    #[replicate]
    pub blob: Bytes,
    #[replicate(serde)]
    pub foreign: Vec<u32>,
}

#[methods]
impl Sample {
    #[rpc(server, predicted)]
    pub fn walk(&mut self, cx: &mut Cx<Self>, step: i8) {
        self.position.x += f32::from(step);
        if step == 0 {
            for _ in 0..3 {
                cx.spawn(Self::default());
            }
        }
    }

    #[rpc(server, reliable)]
    pub fn double(&mut self, _cx: &mut Authority<Self>, number: u32) -> u32 {
        number * 2
    }

    #[rpc(multicast, unreliable)]
    pub fn blare(&mut self, _cx: &mut Cx<Self>, _noise: Bytes) {}
}

#[derive(Actor, Default)]
pub struct Barge {
    #[replicate(location, quantize(step = 0.25))]
    pub position: [f32; 2],
    #[replicate(velocity, quantize(step = 0.25))]
    pub velocity: [f32; 2],
    #[replicate]
    pub cargo: Vec<(u16, bool)>,
    #[replicate]
    pub chart: Bytes,
}

#[methods]
impl Barge {
    #[rpc(multicast, reliable)]
    pub fn ring(&mut self, _cx: &mut Cx<Self>, _times: u8) {}

    #[rpc(client, reliable)]
    pub fn count(&mut self, _cx: &mut Cx<Self>) -> u32 {
        self.cargo.len() as u32
    }
}

#[derive(Actor, Default)]
pub struct Drone {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.25))]
    pub position: [f32; 2],
    #[replicate]
    pub fuel: f32,
    #[replicate]
    pub name: String,
    #[replicate]
    pub photo: Bytes,
}

#[methods]
impl Drone {
    #[rpc(server, predicted)]
    pub fn fly(&mut self, _cx: &mut Cx<Self>, east: i8, north: i8) {
        self.position = [self.position[0] + f32::from(east), self.position[1] + f32::from(north)];
    }

    #[rpc(server, predicted)]
    pub fn launch(&mut self, cx: &mut Cx<Self>) {
        cx.spawn(Self::default());
    }

    #[rpc(multicast, reliable)]
    pub fn beep(&mut self, _cx: &mut Cx<Self>) {}
}

#[derive(Actor, Default)]
#[actor(predicted)]
pub struct Skiff {
    #[replicate(location, predict, quantize(step = 0.25))]
    pub position: [f32; 2],
    #[replicate(rotation, predict, quantize(angle, bits = 8))]
    pub heading: f32,
}

#[methods]
impl Skiff {
    #[rpc(server, predicted, forward, missing = repeat, wait = 0)]
    pub fn row(&mut self, _cx: &mut Cx<Self>, strokes: u8) {
        self.position[0] += f32::from(strokes);
    }
}

#[derive(Actor, Default)]
#[actor(lendable)]
pub struct Cask {
    #[replicate]
    pub litres: u8,
    #[replicate(from = server)]
    pub label: Bytes,
}

pub fn samples() -> Schema {
    Schema::new("golden").with::<Sample>()
}

pub fn barges() -> Schema {
    samples().with::<Barge>()
}

pub fn drones() -> Schema {
    Schema::new("golden").with::<Drone>()
}

pub fn skiffs() -> Schema {
    Schema::new("golden").with::<Skiff>().with::<Cask>()
}
