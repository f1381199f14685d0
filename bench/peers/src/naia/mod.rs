//! naia, with bit-packed properties in one component, in its own adapter's ECS world.

#![expect(clippy::too_many_arguments, reason = "naia's derive writes a constructor of all fields")]

mod link;

use std::sync::atomic::Ordering;

use naia_bevy_shared::bevy_ecs::component::{Component, Mutable, StorageType};
use naia_bevy_shared::bevy_ecs::prelude::{Entity, World};
use naia_bevy_shared::{
    Property, Protocol, Replicate, SignedInteger, UnsignedInteger, WorldProxy, WorldProxyMut,
};
use naia_client::{Client, ClientConfig, JitterBufferType};
use naia_server::{Server, ServerConfig, UserKey};
use naia_shared::{Instant, TestClock};
use netrole_arena::{Body, Contender, Quantised, TICK, Workload};

use crate::sight::Sight;
use link::Hub;

/// An acknowledgement covers 32 packets, so a client must answer at least that often.
const PACKETS_PER_POLL: u64 = 30;

/// Wide enough for a world of 1,310 m.
type Length = UnsignedInteger<17>;

#[derive(Replicate)]
pub struct Unit {
    x: Property<Length>,
    y: Property<Length>,
    z: Property<UnsignedInteger<13>>,
    vx: Property<SignedInteger<10>>,
    vy: Property<SignedInteger<10>>,
    yaw: Property<UnsignedInteger<10>>,
    health: Property<u8>,
    ammo: Property<u16>,
    label: Property<String>,
}

/// The derive would name the newer bevy that replicon needs.
impl Component for Unit {
    const STORAGE_TYPE: StorageType = StorageType::Table;
    type Mutability = Mutable;
}

/// Writing a property marks it, whatever the value.
macro_rules! set {
    ($property:expr, $value:expr) => {
        if $property.get() != i128::from($value) {
            $property.set($value);
        }
    };
}

impl Unit {
    fn new(body: &Body) -> Self {
        let Quantised { position: [x, y, z], velocity: [vx, vy], yaw } = body.quantised();
        let ([x, y], [vx, vy]) = ([x, y].map(Length::new), [vx, vy].map(SignedInteger::new));
        Self::new_complete(
            x,
            y,
            UnsignedInteger::new(z),
            vx,
            vy,
            UnsignedInteger::new(yaw),
            body.health,
            body.ammo,
            body.name.clone(),
        )
    }

    fn follow(&mut self, body: &Body) {
        let Quantised { position: [x, y, _], velocity: [vx, vy], yaw } = body.quantised();
        set!(self.x, x);
        set!(self.y, y);
        set!(self.vx, vx);
        set!(self.vy, vy);
        set!(self.yaw, yaw);
    }

    fn body(&self) -> Body {
        let position = [self.x.get(), self.y.get(), self.z.get()].map(|length| length as u32);
        let velocity = [self.vx.get(), self.vy.get()].map(|speed| speed as i16);
        Quantised { position, velocity, yaw: self.yaw.get() as u16 }.body(
            *self.health,
            *self.ammo,
            &self.label,
        )
    }
}

fn world_and_protocol() -> (World, naia_shared::Protocol) {
    let mut protocol = Protocol::builder()
        .tick_interval(TICK)
        .add_default_channels()
        .add_component::<Unit>()
        .build();
    let mut world = World::new();
    world.insert_resource(protocol.take_world_data());
    (world, protocol.into())
}

pub struct Naia {
    server: Option<(Server<Entity>, World)>,
    entities: Vec<Entity>,
    sight: Option<Sight>,
    users: Vec<UserKey>,
    clients: Vec<(Client<Entity>, World)>,
    hub: Hub,
    ticks: u64,
}

impl Naia {
    pub fn new(workload: &Workload) -> Self {
        TestClock::init(0);
        let (hub, (world, protocol)) = (Hub::default(), world_and_protocol());
        let mut config = ServerConfig { require_auth: false, ..ServerConfig::default() };
        config.connection.bandwidth.target_bytes_per_sec = u32::MAX;
        let mut server = Server::new(config, protocol);
        server.listen(hub.server_end());
        let clients = (0..workload.scene.clients).map(|_| {
            let (world, protocol) = world_and_protocol();
            let mut client = Client::new(
                ClientConfig { jitter_buffer: JitterBufferType::Bypass, ..ClientConfig::default() },
                protocol,
            );
            client.connect(hub.client_end());
            (client, world)
        });
        let clients = clients.collect();
        let mut naia = Self {
            server: Some((server, world)),
            entities: Vec::new(),
            sight: None,
            users: Vec::new(),
            clients,
            hub,
            ticks: 0,
        };
        while !naia.clients.iter().all(|(client, _)| client.connection_status().is_connected()) {
            assert!(naia.ticks < 3000, "naia's clients do not connect");
            naia.server_tick(workload);
            naia.client_ticks();
        }
        naia.populate(workload);
        naia
    }

    fn populate(&mut self, workload: &Workload) {
        let Some((server, world)) = &mut self.server else { return };
        let room = server.create_room().key();
        self.users = server.user_keys();
        self.users.sort_by_key(|user| server.user(user).address());
        for body in &workload.bodies {
            self.entities.push(
                server.spawn_entity(world.proxy_mut()).insert_component(Unit::new(body)).id(),
            );
        }
        // A shared room shows all of it. Without one, an entity is seen where it is included.
        self.sight = Sight::new(workload);
        if self.sight.is_none() {
            let mut room = server.room_mut(&room);
            self.users.iter().for_each(|user| _ = room.add_user(user));
            self.entities.iter().for_each(|entity| _ = room.add_entity(entity));
        } else {
            self.entities.iter().for_each(|entity| _ = server.room_mut(&room).add_entity(entity));
        }
        self.hub.bytes_down.store(0, Ordering::Relaxed);
    }
}

impl Contender for Naia {
    fn server_tick(&mut self, workload: &Workload) {
        let Some((server, world)) = &mut self.server else { return };
        self.ticks += 1;
        TestClock::advance(33 + u64::from(self.ticks.is_multiple_of(3)));
        let now = Instant::now();
        server.receive_all_packets();
        server.process_all_packets(world.proxy_mut(), &now);
        drop((server.take_world_events(), server.take_tick_events(&now)));
        for index in &workload.moved {
            let unit = world.get_mut::<Unit>(self.entities[*index]);
            unit.expect("it was spawned with it").follow(&workload.bodies[*index]);
        }
        for index in &workload.hurt {
            *world.get_mut::<Unit>(self.entities[*index]).expect("it was spawned with it").health =
                workload.bodies[*index].health;
        }
        if let Some(sight) = &mut self.sight {
            sight.update(workload, |client, index, is_seen| {
                let mut scope = server.user_scope_mut(&self.users[client]);
                _ = if is_seen {
                    scope.include(&self.entities[index])
                } else {
                    scope.exclude(&self.entities[index])
                };
            });
        }
        server.send_all_packets(world.proxy());
    }

    fn client_ticks(&mut self) {
        let now = Instant::now();
        for (number, (client, world)) in self.clients.iter_mut().enumerate() {
            loop {
                self.hub.ration.store(PACKETS_PER_POLL, Ordering::Relaxed);
                client.receive_all_packets();
                client.process_all_packets(world.proxy_mut(), &now);
                drop((client.take_world_events(), client.take_tick_events(&now)));
                client.send_all_packets(world.proxy());
                if self.hub.queues().down[number].is_empty()
                    || !client.connection_status().is_connected()
                {
                    break;
                }
            }
        }
    }

    fn bytes_sent(&self) -> u64 {
        self.hub.bytes_down.load(Ordering::Relaxed)
    }

    fn held_by(&mut self, client: usize) -> Vec<Body> {
        let world = &mut self.clients[client].1;
        world.query::<&Unit>().iter(world).map(Unit::body).collect()
    }

    fn drop_server(&mut self) {
        (self.server, self.sight) = (None, None);
    }
}
