//! No peer's bytes cause a panic or a large allocation. This binary has its own allocator.

use std::collections::BTreeMap;
use std::time::Duration;

use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::transport::Connection;
use netrole::{Bytes, Cause, Disconnect};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[derive(Wire, Clone, Default)]
enum Tree {
    #[default]
    Leaf,
    Word(char, String),
    Many(Vec<Tree>),
}

#[derive(Actor, Default)]
struct Target {
    #[replicate(location, interpolate, rewind, tolerance = 0.1, quantize(step = 0.01))]
    position: glam::Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: glam::Vec3,
    #[replicate(predict, interpolate, quantize(rotation, bits = 10))]
    rotation: glam::Quat,
    #[replicate(notify = on_tree)]
    tree: Tree,
    #[replicate(if = "net.owner", reset)]
    map: BTreeMap<u16, Option<AnyId>>,
    #[replicate]
    blob: Vec<u8>,
    #[replicate(from = owner, quantize(unit, bits = 8))]
    aim: glam::Vec3,
    #[replicate(serde)]
    foreign: Vec<String>,
}

#[methods]
impl Target {
    #[rpc(server, reliable)]
    fn up(&mut self, cx: &mut Authority<Self>, tree: Tree) -> Duration {
        self.down(cx, tree.clone());
        self.tree = tree;
        Duration::from_millis(1)
    }

    #[rpc(server, predicted)]
    fn turn(&mut self, cx: &mut Cx<Self>, angle: f32, tree: Tree) {
        self.rotation *= glam::Quat::from_rotation_y(angle);
        if let Tree::Word(..) = tree {
            cx.spawn(Target::default());
        }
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

#[derive(Clone, Copy, PartialEq)]
enum Damage {
    Truncate,
    Oversize,
    Replace,
    Flip,
}

/// Damages the packets in one direction from some point on.
struct Mutator {
    inner: MemoryConnection,
    random: Pcg32,
    damage: Damage,
    is_upward: bool,
    spared: u32,
}

impl Mutator {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn spoil(&mut self, packet: &[u8], is_upward: bool) -> Vec<u8> {
        let mut packet = packet.to_vec();
        if is_upward != self.is_upward
            || self.spared.checked_sub(1).map(|left| self.spared = left).is_some()
        {
            return packet;
        }
        let place = self.below(packet.len());
        match self.damage {
            Damage::Truncate => packet.truncate(place),
            Damage::Oversize => packet.resize(70_000, 0xff),
            Damage::Replace => {
                packet = (0..self.below(1200)).map(|_| self.below(256) as u8).collect()
            }
            Damage::Flip => packet[place] ^= 1 << self.below(8),
        }
        packet
    }
}

impl Connection for Mutator {
    fn send(&mut self, packet: &[u8]) {
        let packet = self.spoil(packet, true);
        self.inner.send(&packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        Ok(self.inner.receive()?.map(|packet| self.spoil(&packet, false).into()))
    }

    fn max_packet_size(&self) -> usize {
        self.inner.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.inner.close(reason);
    }
}

fn stir(server: &mut Server, owner: Option<ClientId>, frame: u16) {
    let id = server.spawn(Target {
        blob: vec![7; if frame % 16 == 9 { 1500 } else { 0 }],
        ..Target::default()
    });
    server
        .configure(id, |settings| {
            (settings.lifespan, settings.temporary) =
                (Some(Duration::from_millis(150)), frame.is_multiple_of(7))
        })
        .unwrap();
    let _ = owner.map(|owner| server.set_owner(id, owner));
    for id in server.iter::<Target>().map(|(id, _)| id).collect::<Vec<_>>() {
        let change = |target: &mut Target, cx: &mut Authority<Target>| {
            target.velocity.x += 1.0;
            target.position += target.velocity;
            target.rotation *= glam::Quat::from_rotation_x(0.1);
            target.map.insert(frame % 3, Some(id.any()));
            target.foreign = vec![(frame / 4).to_string()];
            let _ = frame.is_multiple_of(5).then(|| target.ask(cx));
        };
        server.with(id, change).unwrap();
    }
}

/// Plays a short game with one honest client and one whose packets are damaged.
fn play(schema: &Schema, seed: u32, damage: Damage) -> Client {
    let (hub, mut server) = (Hub::new(), Server::new(schema, ServerConfig::default()));
    server.listen(hub.listener());
    let mutator = Mutator {
        inner: hub.dial(),
        random: Pcg32::new(seed.into(), 1),
        damage,
        is_upward: seed.is_multiple_of(2),
        spared: seed / 2 % 16,
    };
    let mut victim = Client::new(schema, ClientConfig::default(), mutator);
    let mut honest = Client::new(schema, ClientConfig::default(), hub.dial());
    for frame in 0..30 {
        stir(&mut server, victim.id(), frame);
        let seen: Vec<_> = victim.iter::<Target>().map(|(id, _)| id).collect();
        assert!(seen.iter().all(|id| victim.view(*id).is_some()));
        for id in seen.into_iter().take(1) {
            let act = |target: &mut Target, cx: &mut Cx<Target>| {
                target.aim = glam::Vec3::new(frame.into(), 9.0, 1.0);
                target.turn(
                    cx,
                    frame.into(),
                    if frame % 8 == 0 { Tree::Word('a', String::new()) } else { Tree::Leaf },
                );
                drop(
                    target.up(cx, Tree::Many(vec![Tree::Leaf, Tree::Word('é', frame.to_string())])),
                );
            };
            victim.with(id, act).unwrap();
        }
        server.update(Duration::from_millis(34));
        victim.update(Duration::from_millis(34));
        honest.update(Duration::from_millis(34));
    }
    assert!(honest.is_connected(), "seed {seed}: {honest:?}");
    victim
}

#[test]
fn damaged_packets_end_one_connection_with_a_reason_in_little_memory() {
    let schema = Schema::new("test").with::<Target>();
    let seeds = std::env::var("NETROLE_SEEDS").map_or(600, |text| text.parse().unwrap());
    for damage in [Damage::Truncate, Damage::Oversize, Damage::Replace, Damage::Flip] {
        let causes: Vec<_> = (0..seeds)
            .map(|seed| play(&schema, seed, damage).disconnect_reason().map(Disconnect::cause))
            .collect();
        // Damage can by chance give a packet that is valid, or that looks like a repeat.
        let noticed = causes
            .iter()
            .filter(|cause| matches!(cause, Some(Cause::Malformed | Cause::Incompatible)))
            .count();
        assert!(
            noticed >= causes.len() * if damage == Damage::Oversize { 10 } else { 8 } / 10,
            "{noticed}"
        );
    }
    assert!(HEAP.peak_usage() < 8 << 20, "{} bytes", HEAP.peak_usage());
}
