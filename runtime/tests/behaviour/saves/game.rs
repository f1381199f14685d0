//! A game with one of everything that a save holds. `kept/island-1.save` is of it, so it must not change.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use glam::{Quat, Vec3};
use netrole::prelude::*;
use netrole::sim::{Link, Sim};
use netrole::{Bytes, SpawnOptions, Timer};

#[derive(Wire, Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    #[default]
    Stone,
    Sack(u8, Option<Box<Item>>),
    Key {
        opens: Id<Chest>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Diary {
    pub friend: Option<Id<Pawn>>,
    pub mood: Option<Option<i8>>,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Body {
    #[replicate(location, quantize(step = 0.5))]
    pub place: Vec3,
    #[replicate(rotation, quantize(rotation, bits = 6))]
    pub turn: Quat,
    #[persist]
    pub weight: f64,
}

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Pawn {
    #[replicate(flatten)]
    pub body: Body,
    #[replicate(quantize(range = 0.0..=1.0, bits = 2))]
    pub stamina: f32,
    #[replicate(max_len = 16)]
    pub name: String,
    #[replicate(transient)]
    pub ping: u16,
    #[replicate]
    pub bag: Option<Id<Chest>>,
    #[persist(serde)]
    pub diary: Diary,
    pub cache: u8,
}

pub type Oddments =
    (u128, i64, char, Duration, Result<(), usize>, [bool; 2], Bytes, Option<Option<u8>>);

#[derive(Actor, Clone, Debug, Default, PartialEq)]
pub struct Chest {
    #[replicate]
    pub items: BTreeMap<Item, u16>,
    #[replicate]
    pub cells: Vec<u8>,
    #[persist]
    pub visitors: (BTreeSet<AnyId>, VecDeque<i16>),
    #[persist]
    pub oddments: Option<Oddments>,
}

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Growth {
    #[default]
    Seed,
    Tree,
}

/// What has run on a server, and in which tick.
#[derive(Default)]
pub struct Log(pub Vec<(u64, String)>);

#[derive(Actor, Default)]
pub struct Plant {
    #[replicate(state)]
    pub growth: Growth,
    #[persist]
    pub withering: Option<Timer>,
}

fn log(cx: &mut Authority<Plant>, what: impl Into<String>) {
    let tick = cx.tick();
    cx.resource_mut::<Log>().unwrap().0.push((tick, what.into()));
}

#[methods]
impl Plant {
    #[on(begin_play)]
    fn sow(&mut self, cx: &mut Authority<Self>) {
        log(cx, "begin");
        self.grow_after(cx, Duration::from_secs(2), Item::Sack(3, None), -1);
        self.withering = Some(self.wither_after(cx, Duration::from_secs(4)));
    }

    #[on(restore)]
    fn wake(&mut self, cx: &mut Authority<Self>) {
        log(cx, "restore");
    }

    #[on(timer)]
    fn grow(&mut self, cx: &mut Authority<Self>, fruit: Item, number: i8) {
        log(cx, format!("grow {fruit:?} {number}"));
        self.growth = Growth::Tree;
    }

    #[on(timer)]
    fn wither(&mut self, cx: &mut Authority<Self>) {
        log(cx, "wither");
    }

    #[on(enter(Growth::Seed))]
    #[on(enter(Growth::Tree))]
    fn entered(&mut self, cx: &mut Authority<Self>) {
        log(cx, format!("enter {:?}", self.growth));
    }

    #[on(exit(Growth::Seed))]
    fn sprouted(&mut self, cx: &mut Authority<Self>) {
        log(cx, "exit Seed");
    }
}

#[derive(Actor, Default)]
#[actor(transient)]
pub struct Wave {
    #[replicate(location)]
    pub place: Vec3,
    #[replicate(rotation)]
    pub angle: f32,
}

pub fn schema() -> Schema {
    Schema::new("island").with::<Pawn>().with::<Chest>().with::<Plant>().with::<Wave>()
}

pub fn server() -> Server {
    let mut server = Server::new(&schema(), ServerConfig::default());
    server.insert_resource(Log::default());
    server
}

pub fn pawn_at(x: f32) -> Pawn {
    Pawn { body: Body { place: Vec3::X * x, ..Body::default() }, ..Pawn::default() }
}

pub struct Island {
    pub sim: Sim,
    pub ann: Id<Pawn>,
    pub bag: Id<Chest>,
    pub raft: Id<Pawn>,
    pub gate: Id<Chest>,
    pub plant: Id<Plant>,
}

pub fn island() -> Island {
    let mut sim = Sim::new(server(), 1);
    let client = sim.connect(Link::new()).unwrap();
    let server = sim.server_mut();
    server.change_level("beach");
    let [gate, ruin] = [0, 1].map(|key| server.place(key, Chest::default()).unwrap());
    server.destroy(ruin).unwrap();
    server.get_mut(gate).unwrap().cells = vec![1, 2, 255];
    let (raft, plant) = (server.spawn(pawn_at(10.0)), server.spawn(Plant::default()));
    let ann = Pawn {
        body: Body {
            place: Vec3::new(0.1, -0.0, 1e-30),
            turn: Quat::from_rotation_y(0.3),
            weight: 0.1,
        },
        stamina: 1.7,
        name: "Änn\n".to_owned(),
        diary: Diary { friend: Some(raft), mood: Some(None) },
        ..Pawn::default()
    };
    let options = SpawnOptions::new().owner(client).base(raft).instigator(raft);
    let ann = server.spawn_with(ann, options).unwrap();
    let oddments = (
        u128::MAX,
        i64::MIN,
        'ß',
        Duration::new(5, 6),
        Err(7),
        [true, false],
        "ab".into(),
        Some(None),
    );
    let bag = Chest {
        items: [(Item::Sack(1, Some(Item::Stone.into())), 2), (Item::Key { opens: gate }, 300)]
            .into(),
        visitors: ([ann.any(), ruin.any()].into(), [-1, 2].into()),
        oddments: Some(oddments),
        ..Chest::default()
    };
    let options = SpawnOptions::new().owner(ann).group(7u8).configure(|it| it.priority = 3.0);
    let bag = server.spawn_with(bag, options).unwrap();
    server.get_mut(ann).unwrap().bag = Some(bag);
    server.set_account(client, "ann").unwrap();
    server.join_group(client, 7u8).unwrap();
    server.set_viewer(client, ann).unwrap();
    sim.run(30);
    sim.client_mut(client).place(0, Chest::default()).unwrap();
    Island { sim, ann, bag, raft, gate, plant }
}
