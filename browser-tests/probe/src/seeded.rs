//! A game whose packets depend only on its seed. Its rules use no function that platforms round
//! differently, so a difference between two of them is netrole's.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use glam::{Quat, Vec3};
use netrole::memory::{Hub, MemoryConnection};
use netrole::prelude::*;
use netrole::sim::{Impaired, Link};
use netrole::transport::Connection;
use netrole::{Bytes, Disconnect};
use rand_pcg::Pcg32;
use rand_pcg::rand_core::Rng;

const TICK_MS: u64 = 25;
const TICKS: u64 = 600;
const CLIENTS: u64 = 4;

#[derive(Actor, Default)]
#[actor(cull_distance = 60.0)]
struct Craft {
    #[replicate(location, predict, interpolate, rewind, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.1))]
    velocity: Vec3,
    #[replicate(rotation, quantize(rotation, bits = 10))]
    rotation: Quat,
    #[replicate(quantize(unit, bits = 8))]
    aim: Vec3,
    #[replicate(quantize(angle, bits = 9))]
    turret: f32,
    #[replicate]
    exact: (i16, u64, f32, f64, Duration),
    #[replicate(if = "net.owner")]
    log: String,
    #[replicate]
    cargo: (Vec<u16>, BTreeMap<u8, i32>, HashMap<u8, bool>),
    #[replicate]
    target: Option<Id<Craft>>,
    #[replicate]
    chart: Bytes,
}

#[methods]
impl Craft {
    #[rpc(server, predicted)]
    fn fly(&mut self, cx: &mut Cx<Self>, #[wire(quantize(step = 0.05))] thrust: Vec3) {
        self.position += thrust * cx.dt();
    }

    #[rpc(server, reliable)]
    fn hail(&mut self, cx: &mut Authority<Self>, text: String) {
        self.announce(cx, text.len() as u32);
        self.log = text;
    }

    #[rpc(multicast, reliable)]
    fn announce(&mut self, _cx: &mut Cx<Self>, _length: u32) {}
}

struct Random(Pcg32);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0.next_u32() % bound
    }

    fn vector(&mut self, reach: f32) -> Vec3 {
        Vec3::from([(); 3].map(|()| (self.below(2001) as f32 / 1000.0 - 1.0) * reach))
    }

    fn change(&mut self, craft: &mut Craft, other: Id<Craft>) {
        craft.position += craft.velocity * 0.025;
        let (Vec3 { x, y, z }, number) = (self.vector(1.0), self.0.next_u32());
        let length = (x * x + y * y + z * z + 1.0).sqrt();
        match self.below(60) {
            0..3 => craft.velocity = self.vector(9.0),
            3..6 => craft.rotation = Quat::from_array([x, y, z, 1.0].map(|part| part / length)),
            6..9 => (craft.aim, craft.turret) = (Vec3::new(x, y, 1.0), z * 7.0),
            9 => {
                let wide = self.0.next_u64();
                craft.exact =
                    (number as i16, wide, x, f64::from(y) / 3.0, Duration::from_nanos(wide));
            }
            10 => craft.cargo.0.push(number as u16),
            11 => _ = craft.cargo.1.insert(number as u8 % 16, number.cast_signed()),
            12 => _ = craft.cargo.2.insert(number as u8 % 16, x > 0.0),
            13 => craft.target = Some(other),
            14 if x > 0.9 => craft.chart = (0..number % 4000).map(|index| index as u8).collect(),
            _ => {}
        }
    }
}

/// Notes each packet, with a first byte for its direction.
struct Wiretap(MemoryConnection, Arc<Mutex<Vec<Vec<u8>>>>);

impl Wiretap {
    fn note(&self, direction: u8, packet: &[u8]) {
        self.1.lock().expect("nothing panics with it").push([&[direction], packet].concat());
    }
}

impl Connection for Wiretap {
    fn send(&mut self, packet: &[u8]) {
        self.note(b'>', packet);
        self.0.send(packet);
    }

    fn receive(&mut self) -> Result<Option<Bytes>, Disconnect> {
        Ok(self.0.receive()?.inspect(|packet| self.note(b'<', packet)))
    }

    fn max_packet_size(&self) -> usize {
        self.0.max_packet_size()
    }

    fn close(&mut self, reason: &Disconnect) {
        self.0.close(reason);
    }
}

/// Every packet of a game with a short budget, loss and late joiners.
///
/// # Panics
///
/// If a client is lost, or a server on this platform has no random numbers for resuming.
pub fn transcript(seed: u32) -> Vec<Vec<u8>> {
    let (schema, hub) = (Schema::new("seeded").with::<Craft>(), Hub::new());
    let mut server = Server::new(&schema, ServerConfig::default().tick_rate(40).bandwidth(6000));
    server.listen(hub.listener());
    let mut random = Random(Pcg32::new(seed.into(), 0));
    let spawn = |server: &mut Server, random: &mut Random| {
        server.spawn(Craft { position: random.vector(70.0), aim: Vec3::X, ..Craft::default() })
    };
    let mut crafts: Vec<_> = (0..80).map(|_| spawn(&mut server, &mut random)).collect();
    let (packets, clock) = (Arc::default(), Arc::new(AtomicU64::new(0)));
    let mut clients = Vec::new();
    let link =
        Link::new().rtt(Duration::from_millis(120)).jitter(Duration::from_millis(40)).loss(0.1);

    for tick in 0..TICKS {
        clock.store(tick * TICK_MS, Ordering::Relaxed);
        if tick.is_multiple_of(TICKS / CLIENTS) {
            let (wiretap, clock) = (Wiretap(hub.dial(), Arc::clone(&packets)), Arc::clone(&clock));
            let now = move || Duration::from_millis(clock.load(Ordering::Relaxed));
            let connection = Impaired::new(wiretap, link.clone(), random.0.next_u64(), now);
            clients.push(Client::new(&schema, ClientConfig::default(), connection));
        }
        for event in server.drain_connection_events() {
            if let netrole::ConnectionEvent::Joined(client) = event {
                let craft = spawn(&mut server, &mut random);
                server.set_owner(craft, client).expect("both exist");
                server.set_viewer(client, craft).expect("both exist");
            }
        }
        let replaced = random.below(800) as usize;
        if let Some(craft) = crafts.get_mut(replaced) {
            server.destroy(*craft).expect("it exists");
            *craft = spawn(&mut server, &mut random);
        }
        for (craft, other) in crafts.iter().zip(crafts.iter().rev()) {
            random.change(server.get_mut(*craft).expect("it exists"), *other);
        }
        server.update(Duration::from_millis(TICK_MS));
        for client in &mut clients {
            client.update(Duration::from_millis(TICK_MS));
            assert_eq!(client.disconnect_reason(), None);
            let Some(own) = client.owned::<Craft>().next() else { continue };
            let play = |craft: &mut Craft, cx: &mut Cx<Craft>| {
                craft.fly(cx, random.vector(9.0));
                if random.below(40) == 0 {
                    craft.hail(cx, "é".repeat(random.below(300) as usize));
                }
            };
            client.with(own, play).expect("it was just found");
        }
    }
    assert_can_resume(&schema);
    std::mem::take(&mut packets.lock().expect("nothing panics with it"))
}

/// Apart from the transcript, since a token is random.
fn assert_can_resume(schema: &Schema) {
    let mut sim = netrole::sim::Sim::new(Server::new(schema, ServerConfig::default()), 0);
    let client = sim.dial_resumable(Link::new(), ClientConfig::default());
    sim.run(10);
    sim.break_connection(client);
    sim.run(60);
    assert!(sim.client(client).is_connected() && !sim.client(client).is_resuming());
}
