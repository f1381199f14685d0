//! The game in the kept replays. Its schema is in them, so it may not change.

use glam::Vec2;
use netrole::prelude::*;

use crate::values::{Exact, Quantised};

pub fn schema() -> Schema {
    Schema::new("harbour")
        .with::<Exact>()
        .with::<Quantised>()
        .with::<Sailor>()
        .with::<Purse>()
        .with::<Shell>()
        .with::<Mine>()
        .with::<Boat>()
        .with::<Gate>()
        .with::<Chart>()
        .with::<Manifest>()
}

/// The game code that ran on one machine, in order.
#[derive(Default)]
pub struct Log(pub Vec<String>);

fn note<A>(cx: &mut Cx<A>, text: String) {
    cx.resource_mut::<Log>().unwrap().0.push(text);
}

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Duty {
    #[default]
    Resting,
    Watching(Id<Boat>),
}

#[derive(Actor, Default)]
pub struct Sailor {
    #[replicate]
    pub client: Option<ClientId>,
    #[replicate(if = "net.initial")]
    pub name: String,
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.25))]
    pub position: Vec2,
    #[replicate(predict, if = "net.owner")]
    pub shells: u8,
    #[replicate(if = "net.owner || net.replay", reset)]
    pub orders: u8,
    #[replicate(if = "net.in_group(7_u64)")]
    pub password: u8,
    #[replicate(if = "self.shows_hand", reset, notify = on_hand)]
    pub hand: Vec<u8>,
    #[replicate(from = owner, validate = is_on_the_board)]
    pub cursor: [u8; 2],
    #[replicate(state)]
    pub duty: Duty,
    pub shows_hand: bool,
    /// Only the server knows, so the owner predicts a mine that never comes.
    pub is_jammed: bool,
}

#[methods]
impl Sailor {
    fn is_on_the_board(&self, _cx: &Cx<Self>, cursor: &[u8; 2]) -> bool {
        cursor.iter().all(|axis| *axis < 8)
    }

    fn on_hand(&mut self, cx: &mut Cx<Self>, old: Vec<u8>) {
        note(cx, format!("hand {old:?} to {:?}", self.hand));
    }

    #[simulated]
    #[on(enter(Duty::Watching(_)))]
    fn start_watch(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("watch {}", self.name));
    }

    #[rpc(server, predicted)]
    pub fn walk(
        &mut self,
        _cx: &mut Cx<Self>,
        #[wire(quantize(range = -1.0..=1.0, bits = 5))] stick: Vec2,
    ) {
        self.position += stick * 0.5;
    }

    #[rpc(server, predicted)]
    pub fn fire(&mut self, cx: &mut Cx<Self>) {
        self.shells -= 1;
        cx.spawn(Shell(self.shells));
    }

    #[rpc(server, predicted)]
    pub fn lay(&mut self, cx: &mut Cx<Self>, number: u8) {
        if !self.is_jammed {
            cx.spawn(Mine(number));
        }
    }

    #[rpc(server, reliable, validate = is_polite)]
    pub fn ask(&mut self, _cx: &mut Authority<Self>, question: String) -> Option<usize> {
        question.find('?')
    }

    fn is_polite(&self, _cx: &Cx<Self>, question: &str) -> bool {
        !question.contains('!')
    }

    #[rpc(client, reliable)]
    pub fn double(&mut self, cx: &mut Cx<Self>, number: u8) -> u8 {
        note(cx, format!("call double {number}"));
        number * 2
    }

    #[rpc(multicast, reliable)]
    pub fn hail(
        &mut self,
        cx: &mut Cx<Self>,
        whom: Id<Sailor>,
        #[wire(quantize(step = 0.5))] loudness: f32,
        #[wire(serde)] words: (String, i8),
    ) {
        let whom = cx.get(whom).map(|sailor| sailor.name.clone()).unwrap_or_default();
        note(cx, format!("call hail {whom} {loudness} {words:?}"));
    }

    #[rpc(multicast, reliable, skip_owner)]
    pub fn gossip(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("call gossip {}", self.name));
    }

    #[rpc(multicast, reliable)]
    pub fn recite(&mut self, cx: &mut Cx<Self>, verses: Vec<u8>) {
        note(cx, format!("call recite {}", verses == pattern(3000)));
    }

    #[rpc(multicast, unreliable)]
    pub fn splash(&mut self, cx: &mut Cx<Self>, number: u8) {
        note(cx, format!("splash {number}"));
    }

    #[rpc(client, unreliable)]
    pub fn nudge(&mut self, cx: &mut Cx<Self>, number: u8) {
        note(cx, format!("nudge {number}"));
    }
}

#[derive(Actor, Default)]
#[actor(owner_only, dormant, remote_role = dumb)]
pub struct Purse(#[replicate] pub u32);

#[derive(Actor, Default)]
#[actor(temporary, lifespan = 1.0)]
pub struct Shell(#[replicate] pub u8);

#[methods]
impl Shell {
    #[simulated]
    #[on(begin_play)]
    fn whistle(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("shell {}", self.0));
    }
}

#[derive(Actor, Default)]
pub struct Mine(#[replicate] pub u8);

#[derive(Actor, Default)]
pub struct Hull {
    #[replicate(location, interpolate, snap = 5.0, quantize(step = 0.25))]
    pub position: Vec2,
    #[replicate]
    pub damage: u8,
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
pub struct Boat {
    #[replicate]
    pub name: String,
    #[replicate(flatten)]
    pub hull: Hull,
}

#[methods]
impl Boat {
    #[rpc(multicast, reliable)]
    pub fn sink(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("call sink {} {}", self.name, self.hull.damage));
    }

    #[simulated]
    #[on(torn_off)]
    fn drift(&mut self, cx: &mut Cx<Self>) {
        note(cx, format!("torn off {} {}", self.name, self.hull.damage));
    }
}

#[derive(Actor, Default)]
#[actor(cull_distance = 100.0)]
pub struct Gate {
    #[replicate]
    pub number: u32,
    #[replicate(location)]
    pub position: [f32; 2],
    #[replicate]
    pub opening: u8,
}

/// The level actors of a level, each to be placed with its number as the key.
pub fn gates(level: &str) -> impl Iterator<Item = Gate> + use<> {
    let (count, opening) = if level == "harbour" { (3, 1) } else { (2, 50) };
    (0..count).map(move |number| Gate { number, position: [number as f32, 9.0], opening })
}

/// Has a field that is too large for a packet.
#[derive(Actor, Default)]
pub struct Chart {
    #[replicate]
    pub edition: u8,
    #[replicate]
    pub depths: Vec<u8>,
}

/// Each field fits in a packet, and all together do not.
#[derive(Actor, Default)]
pub struct Manifest(
    #[replicate] pub String,
    #[replicate] pub String,
    #[replicate] pub String,
    #[replicate] pub String,
    #[replicate] pub String,
    #[replicate] pub String,
);

/// Bytes that are large on the wire and small in a compressed file.
pub fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 7 * 37) as u8).collect()
}
