//! The protocol, byte for byte. Released builds must go on talking to each other, so the kept file
//! changes only together with the protocol's version.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Cursor, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use glam::{Quat, Vec3};
use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::transport::Connection;
use netrole::{Bytes, Disconnect, Options};

use crate::common::*;

#[derive(Wire, Default)]
enum Shape {
    #[default]
    Dot,
    Line(u8, Box<Shape>),
}

#[derive(Actor, Default)]
struct Sample {
    #[replicate(location, predict, interpolate, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.1))]
    velocity: Vec3,
    #[replicate(quantize(range = 0.0..=1.0, bits = 6))]
    level: f32,
    #[replicate(quantize(angle, bits = 9))]
    yaw: f32,
    #[replicate(from = owner, quantize(unit, bits = 8))]
    aim: Vec3,
    #[replicate(quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate]
    plain: (bool, i16, u64, f32, f64, char, Duration),
    #[replicate(if = "net.owner", reset)]
    text: String,
    #[replicate]
    collections: (Vec<u8>, BTreeMap<u8, Shape>, BTreeSet<i8>, Option<AnyId>),
    #[replicate]
    blob: Bytes,
    #[replicate(serde)]
    foreign: Vec<u32>,
}

#[methods]
impl Sample {
    #[rpc(server, predicted)]
    fn walk(&mut self, cx: &mut Cx<Self>, step: i8) {
        self.position.x += f32::from(step);
        if step == 0 {
            for _ in 0..3 {
                cx.spawn(Self::default());
            }
        }
    }

    #[rpc(server, reliable)]
    fn double(&mut self, _cx: &mut Authority<Self>, number: u32) -> u32 {
        number * 2
    }

    #[rpc(multicast, unreliable)]
    fn blare(&mut self, _cx: &mut Cx<Self>, _noise: Bytes) {}
}

#[derive(Actor, Default)]
struct Barge {
    #[replicate(location, quantize(step = 0.25))]
    position: [f32; 2],
    #[replicate(velocity, quantize(step = 0.25))]
    velocity: [f32; 2],
    #[replicate]
    cargo: Vec<(u16, bool)>,
    #[replicate]
    chart: Bytes,
}

#[methods]
impl Barge {
    #[rpc(multicast, reliable)]
    fn ring(&mut self, _cx: &mut Cx<Self>, _times: u8) {}

    #[rpc(client, reliable)]
    fn count(&mut self, _cx: &mut Cx<Self>) -> u32 {
        self.cargo.len() as u32
    }
}

fn samples() -> Schema {
    Schema::new("golden").with::<Sample>()
}

fn barges() -> Schema {
    samples().with::<Barge>()
}

/// What was made is left in a file, from which the kept one can be renewed.
fn assert_is_kept(made: &str, name: &str) {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, made).unwrap();
    let kept = format!("{}/tests/kept/{name}", env!("CARGO_MANIFEST_DIR"));
    let kept = std::fs::read_to_string(kept).unwrap();
    for (number, (made, kept)) in (1..).zip(made.lines().zip(kept.lines())) {
        assert_eq!(made, kept, "line {number} of {path}");
    }
    assert_eq!(made.lines().count(), kept.lines().count(), "{path}");
}

/// Writes down what passes, and loses the server's packets while its flag is set.
struct Wiretap(MemoryConnection, Tape, Arc<AtomicBool>);

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

impl Connection for Wiretap {
    fn send(&mut self, packet: &[u8]) {
        writeln!(self.1, "up   {}", hex(packet)).unwrap();
        self.0.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        let packet = self
            .0
            .receive()
            .inspect_err(|reason| writeln!(self.1, "end  {}", hex(&reason.to_bytes())).unwrap())?;
        if let Some(packet) = packet.as_ref().filter(|_| self.2.load(Ordering::Relaxed)) {
            writeln!(self.1, "lost {}", hex(packet)).unwrap();
            return self.receive();
        }
        Ok(packet.inspect(|packet| writeln!(self.1, "down {}", hex(packet)).unwrap()))
    }

    fn max_packet_size(&self) -> usize {
        self.0.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.0.close(reason);
    }
}

struct Talk {
    server: Server,
    client: Client,
    tape: Tape,
    is_losing: Arc<AtomicBool>,
}

impl Talk {
    fn new(schema: Schema) -> Self {
        let (hub, mut tape) = (Hub::new(), Tape::default());
        writeln!(tape, "fingerprint {:016x}", schema.export().fingerprint()).unwrap();
        let mut server = Server::new(&schema, ServerConfig::default().tick_rate(25));
        server.listen(hub.listener());
        let (config, is_losing) =
            (ClientConfig::default().options(Options::new().with("name", "Ann")), Arc::default());
        let wiretap = Wiretap(hub.dial(), tape.clone(), Arc::clone(&is_losing));
        let mut talk =
            Self { server, client: Client::new(&schema, config, wiretap), tape, is_losing };
        talk.about("handshake", 1, |_, _| ());
        talk
    }

    fn assert_is(&self, name: &str) {
        assert_is_kept(&String::from_utf8(self.tape.bytes()).unwrap(), name);
    }

    fn about(&mut self, title: &str, ticks: u32, mut act: impl FnMut(&mut Server, &mut Client)) {
        writeln!(self.tape, "# {title}").unwrap();
        for tick in 0..ticks + 2 {
            if tick < ticks {
                act(&mut self.server, &mut self.client);
            }
            self.server.update(ms(40));
            self.client.update(ms(40));
        }
    }
}

fn fill(sample: &mut Sample, id: AnyId) {
    (sample.level, sample.yaw, sample.text, sample.foreign) =
        (0.3, -2.0, "é".to_owned(), vec![300]);
    sample.plain = (true, -300, u64::MAX, 0.1, -1e100, '✓', ms(1500));
    sample.collections =
        (vec![1, 2, 3], [(7, Shape::Line(1, Box::default()))].into(), [-1, 5].into(), Some(id));
}

#[test]
fn protocol_2_is_spoken_byte_for_byte() {
    let mut talk = Talk::new(samples());
    let (id, ann) = (talk.server.spawn(Sample::default()), talk.client.id().unwrap());
    talk.about("spawn", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("each type", 1, |server, _| fill(server.get_mut(id).unwrap(), id.any()));
    talk.about("motion", 4, |server, _| {
        let sample = server.get_mut(id).unwrap();
        (sample.velocity.y, sample.yaw) = (sample.velocity.y + 2.0, sample.yaw + 0.25);
        sample.position += sample.velocity * 0.04;
        sample.rotation = Quat::from_xyzw(sample.yaw, 1.0, 0.0, 3.0);
    });
    talk.about("an edit", 1, |server, _| server.get_mut(id).unwrap().collections.0.insert(1, 9));
    talk.about("moves", 3, |_, client| client.with(id, |sample, cx| sample.walk(cx, -2)).unwrap());
    talk.about("a write", 1, |_, client| {
        client.get_mut(id).unwrap().aim = Vec3::new(1.0, 2.0, -2.0)
    });
    talk.about("a result", 1, |_, client| {
        drop(client.with(id, |sample, cx| sample.double(cx, 21)))
    });
    let large = || Bytes::from(vec![0; 1250]);
    talk.about("fragments", 1, |server, _| {
        server.with(id, |sample, cx| sample.blare(cx, large())).unwrap()
    });
    talk.about("a large field", 1, |server, _| server.get_mut(id).unwrap().blob = large());
    talk.about("a file", 1, |server, _| drop(server.send_file(ann, "map", 2, Cursor::new([1, 2]))));
    talk.about("a reset", 1, |server, _| server.clear_owner(id).unwrap());
    talk.about("tear-off", 1, |server, _| server.tear_off(id).unwrap());
    talk.about("a level", 1, |server, _| server.change_level("cave"));
    talk.about("a level actor that differs", 1, |server, client| {
        server.place(7, Sample { level: 1.0, ..Sample::default() }).unwrap();
        client.place(7, Sample { yaw: 1.0, ..Sample::default() }).unwrap();
    });
    let id = talk.server.spawn(Sample::default());
    talk.about("another spawn", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("a write and a call", 1, |_, client| {
        client.get_mut(id).unwrap().aim = Vec3::Y;
        drop(client.with(id, |sample, cx| sample.double(cx, 1)));
    });
    talk.about("refused spawns", 1, |server, client| {
        client.with(id, |sample, cx| sample.walk(cx, 0)).unwrap();
        server.clear_owner(id).unwrap();
    });
    talk.about("a kick", 1, |server, _| server.kick(ann, "bye").unwrap());
    talk.assert_is("protocol-2.txt");
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_several_blocks_and_losses() {
    let mut talk = Talk::new(samples());
    let ids: Vec<_> = (0..140).map(|_| talk.server.spawn(Sample::default())).collect();
    talk.about("three blocks", 1, |_, _| ());

    let (is_losing, mut tick) = (Arc::clone(&talk.is_losing), 0);
    talk.about("spins in two blocks, and losses", 12, |server, _| {
        tick += 1;
        is_losing.store([6, 9, 10].contains(&tick), Ordering::Relaxed);
        for index in [3, 4, 130] {
            let axis = Vec3::new(1.0, index as f32 % 7.0, 2.0).normalize();
            server.get_mut(ids[index]).unwrap().rotation =
                Quat::from_axis_angle(axis, 0.05 * tick as f32);
        }
        if tick % 3 == 0 {
            server.get_mut(ids[60 + tick]).unwrap().level = 0.5;
        }
    });

    let (id, ann) = (ids[70], talk.client.id().unwrap());
    talk.about("an owner", 1, |server, _| server.set_owner(id, ann).unwrap());
    talk.about("a correction", 1, |server, _| server.get_mut(id).unwrap().aim = Vec3::Z);
    talk.about("an update that no packet holds", 1, |server, _| {
        let sample = server.get_mut(id).unwrap();
        (sample.text, sample.blob) = ("a".repeat(700), Bytes::from(vec![7; 700]));
    });
    talk.about("a handle that is used again", 1, |server, _| server.destroy(ids[4]).unwrap());
    talk.about("its next actor", 1, |server, _| _ = server.spawn(Sample::default()));
    assert_eq!(talk.client.get(id).unwrap().text.len(), 700);
    assert_eq!(talk.client.iter::<Sample>().count(), 140);
    talk.assert_is("protocol-2-lossy.txt");
}

#[test]
fn protocol_2_is_spoken_byte_for_byte_with_links_calls_and_level_actors() {
    let mut talk = Talk::new(barges());
    let cargo = (0..6).map(|weight| (weight * 100, false)).collect();
    let barge = talk.server.spawn(Barge { velocity: [25.0, -6.0], cargo, ..Barge::default() });
    let (rider, ann) = (talk.server.spawn(Sample::default()), talk.client.id().unwrap());
    talk.about("links", 1, |server, _| {
        server.set_owner(barge, ann).unwrap();
        server.with(rider, |_, cx| cx.set_base(Some(barge.any()))).unwrap().unwrap();
        server.set_instigator(rider, barge).unwrap();
    });
    let sail = |server: &mut Server, _: &mut Client| {
        let Barge { position, velocity, .. } = server.get_mut(barge).unwrap();
        *position = [0, 1].map(|axis| position[axis] + velocity[axis] * 0.04);
    };
    talk.about("a steady course", 4, sail);
    talk.about("a teleport", 1, |server, _| server.teleport(rider).unwrap());
    talk.about("edits that change and remove", 1, |server, _| {
        let cargo = &mut server.get_mut(barge).unwrap().cargo;
        cargo[1].1 = true;
        cargo.drain(3..5);
    });
    talk.about("calls", 1, |server, _| {
        server.with(barge, |barge, cx| barge.ring(cx, 3)).unwrap();
        drop(server.with(barge, |barge, cx| barge.count(cx)));
    });

    let chart =
        |mark| Barge { chart: [&[9; 1500][..], &[mark]].concat().into(), ..Barge::default() };
    let [first, second] = [1, 2].map(|key| {
        talk.client.place(key, chart(0)).unwrap();
        talk.server.place(key, chart(0)).unwrap()
    });
    talk.about("level actors with a large field", 1, |_, _| ());
    talk.about("one changes, and one is destroyed", 1, |server, _| {
        *server.get_mut(first).unwrap() = chart(1);
        server.destroy(second).unwrap();
    });
    assert_eq!(talk.client.get(barge).unwrap().cargo.len(), 4);
    assert_eq!(talk.client.get(first).unwrap().chart[1500], 1);
    talk.assert_is("protocol-2-links.txt");
}

#[test]
fn the_schemas_of_the_transcripts_are_kept_beside_them() {
    assert_is_kept(&samples().export().to_string(), "protocol-2.schema");
    assert_is_kept(&barges().export().to_string(), "protocol-2-links.schema");
}
