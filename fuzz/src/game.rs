//! A short game that uses every kind of message.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::time::Duration;

use glam::{Quat, Vec3};
use netrole::memory::Hub;
use netrole::prelude::*;
use netrole::{Bytes, Options};

use crate::{Aim, Mutator};

pub const FRAME: Duration = Duration::from_millis(34);

#[derive(Wire, Clone, Default)]
enum Tree {
    #[default]
    Leaf,
    Word(char, String, Bytes),
    Numbers(f32, i64, Duration, #[wire(quantize(range = -1.0..=1.0, bits = 7))] [f32; 2]),
    Many(Vec<Tree>, BTreeSet<u8>, Option<Box<Tree>>),
}

impl Tree {
    fn is_finite(&self) -> bool {
        match self {
            Self::Numbers(number, ..) => number.is_finite(),
            Self::Many(trees, _, last) => trees.iter().chain(last.as_deref()).all(Self::is_finite),
            _ => true,
        }
    }
}

#[derive(Actor, Default)]
struct Target {
    #[replicate(location, interpolate, rewind, tolerance = 0.1, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: Vec3,
    #[replicate(predict, interpolate, quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate(notify = on_tree)]
    tree: Tree,
    #[replicate(if = "net.owner", reset)]
    map: BTreeMap<u16, Option<AnyId>>,
    #[replicate]
    blob: Vec<u8>,
    #[replicate(from = owner, quantize(unit, bits = 8))]
    aim: Vec3,
    #[replicate(serde)]
    foreign: Vec<String>,
}

#[methods]
impl Target {
    #[rpc(server, reliable)]
    fn up(
        &mut self,
        cx: &mut Authority<Self>,
        tree: Tree,
        #[wire(serde)] floats: Vec<f64>,
    ) -> Duration {
        assert!(tree.is_finite() && floats.iter().all(|float| float.is_finite()));
        self.down(cx, tree.clone());
        self.tree = tree;
        FRAME
    }

    #[rpc(server, unreliable)]
    fn chatter(&mut self, _cx: &mut Authority<Self>, #[wire(max_len = 400)] text: String) {
        assert!(text.len() <= 400);
    }

    #[rpc(server, predicted)]
    fn turn(&mut self, cx: &mut Cx<Self>, angle: f32, spawns: bool) {
        assert!(angle.is_finite());
        self.rotation *= Quat::from_rotation_y(angle);
        spawns.then(|| cx.spawn(Target::default()));
        cx.authority().map(|cx| cx.iter_rewound::<Target>().count());
    }

    #[rpc(multicast, unreliable)]
    fn down(&mut self, _cx: &mut Cx<Self>, _tree: Tree) {}

    #[rpc(client, reliable)]
    fn ask(&mut self, _cx: &mut Cx<Self>) -> Vec<bool> {
        vec![true]
    }

    fn on_tree(&mut self, _cx: &mut Cx<Self>, _old: Tree) {}
}

#[derive(Actor, Default)]
struct Gate(#[replicate] u16);

pub fn schema() -> Schema {
    Schema::new("fuzz").with::<Target>().with::<Gate>()
}

pub fn load(client: &mut Client) {
    let _ = client.place(1, Gate(0));
}

pub fn stir(server: &mut Server, owner: Option<ClientId>, frame: u16) {
    if frame.is_multiple_of(3) {
        let blob = vec![7; if frame == 9 { 400 } else { 0 }];
        let id = server.spawn(Target { blob, ..Target::default() });
        let _ = server.configure(id, |settings| {
            (settings.lifespan, settings.temporary) = (Some(FRAME * 6), frame == 12)
        });
        let _ = owner.map(|owner| server.set_owner(id, owner));
    }
    let ids: Vec<_> = server.iter::<Target>().map(|(id, _)| id).collect();
    for id in &ids {
        let _ = server.with(*id, |target, cx| {
            target.velocity.x += 1.0;
            target.position += target.velocity;
            target.rotation *= Quat::from_rotation_x(0.1);
            target.map.insert(frame % 3, Some(id.any()));
            target.foreign = vec![(frame / 4).to_string()];
            let _ = frame.is_multiple_of(5).then(|| target.ask(cx));
        });
    }
    match (frame, owner, &ids[..]) {
        (5, ..) => {
            drop(server.place(1, Gate(0)).map(|gate| server.get_mut(gate).map(|gate| gate.0 = 3)))
        }
        (6, Some(owner), _) => drop(server.send_file(owner, "file", 500, Cursor::new([1; 500]))),
        (7, _, [rider, base, ..]) => drop(server.attach(*rider, *base)),
        (10, _, [first, ..]) => drop(server.tear_off(*first)),
        (16, ..) => server.change_level("next"),
        _ => {}
    }
}

/// Does all that a game would with what a client holds.
pub fn look(client: &mut Client) -> Vec<AnyId> {
    if client.take_level_change().is_some() {
        load(client);
    }
    client.drain_downloads().for_each(|mut download| while download.next_chunk().is_some() {});
    let ids = client.iter::<Target>().map(|(id, _)| id);
    ids.filter(|id| client.view(*id).is_some() && client.location_of::<Vec3>(*id).is_some())
        .map(Id::any)
        .collect()
}

fn act(client: &mut Client, frame: u16) {
    let owned = look(client).into_iter().rfind(|id| client.owner_of(*id).is_some());
    let Some(id) = owned.and_then(|id| client.downcast::<Target>(id)) else { return };
    let leaves = vec![
        Tree::Word('é', frame.to_string(), "ab".into()),
        Tree::Numbers(1.5, -9, FRAME, [0.5; 2]),
    ];
    let _ = client.with(id, |target, cx| {
        target.aim = Vec3::new(frame.into(), 9.0, 1.0);
        target.turn(cx, frame.into(), frame == 8);
        target.chatter(cx, "a".repeat(if frame == 7 { 390 } else { 2 }));
        drop(target.up(cx, Tree::Many(leaves, [1, 9].into(), Some(Box::default())), vec![0.1]));
    });
}

/// Plays with a client whose packets are damaged. Nothing may panic, and another client must not notice.
pub fn play(their_schema: &Schema, aim: Aim, frames: u16, input: &[u8]) {
    let (hub, mut server) = (Hub::new(), Server::new(&schema(), ServerConfig::default()));
    server.listen(hub.listener());
    let config = ClientConfig::default().options(Options::new().with("name", "Ann"));
    let mut victim = Client::new(their_schema, config, Mutator::new(hub.dial(), aim, input));
    let mut bystander = aim.up.then(|| Client::new(&schema(), ClientConfig::default(), hub.dial()));
    load(&mut victim);
    for frame in 0..frames {
        stir(&mut server, victim.id(), frame);
        act(&mut victim, frame);
        server.update(FRAME);
        victim.update(FRAME);
        bystander.iter_mut().for_each(|client| client.update(FRAME));
        if victim.disconnect_reason().is_some() {
            break;
        }
    }
    assert_eq!(bystander.as_ref().and_then(Client::disconnect_reason), None);
}
