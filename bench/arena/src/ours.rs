//! netrole in the arena, as a game would use it.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use glam::{Vec2, Vec3};
use netrole::prelude::*;
use netrole::{GameMode, Options};

use crate::{Body, Contender, Network, TICK, TICK_RATE, Workload};

/// A [`Body`] as an actor.
#[derive(Actor, Default)]
pub struct Unit {
    #[replicate(location, quantize(step = 0.01))]
    position: Vec3,
    #[replicate(velocity, quantize(step = 0.01))]
    velocity: Vec2,
    #[replicate(quantize(angle, bits = 10))]
    yaw: f32,
    #[replicate]
    health: u8,
    #[replicate]
    ammo: u16,
    #[replicate]
    name: String,
}

/// Has each client look through the viewer whose number it gives.
struct Seating(Vec<Id<Unit>>);

impl GameMode for Seating {
    fn login(&mut self, server: &mut Server, client: ClientId, options: &Options) -> Option<AnyId> {
        let seat: usize = options.get("seat")?.parse().ok()?;
        server.set_viewer(client, *self.0.get(seat)?).expect("no actor is ever destroyed");
        None
    }
}

impl Unit {
    /// The only type.
    pub fn schema() -> Schema {
        Schema::new("arena").with::<Self>()
    }

    /// Has a server send every change, and check sight, in each tick.
    pub fn server_config(config: ServerConfig) -> ServerConfig {
        config
            .tick_rate(TICK_RATE)
            .bandwidth(u32::MAX)
            .relevancy_interval(Duration::ZERO)
            .relevancy_timeout(Duration::ZERO)
    }

    /// Such a server, with the workload's actors.
    pub fn server(workload: &Workload, config: ServerConfig) -> (Server, Vec<Id<Self>>) {
        let mut server = Server::new(&Self::schema(), Self::server_config(config));
        let ids = workload.bodies.iter().cloned().map(
            |Body { position, velocity, yaw, health, ammo, name }| {
                let id = server.spawn(Self { position, velocity, yaw, health, ammo, name });
                server
                    .configure(id, |settings| settings.cull_distance = workload.scene.sight)
                    .expect("it was just spawned");
                id
            },
        );
        let ids: Vec<_> = ids.collect();
        let viewers = workload.viewers.iter().map(|index| ids[*index]).collect();
        server.set_game_mode(Seating(viewers), &Options::new());
        (server, ids)
    }

    /// The settings of the client with this number.
    pub fn client_config(seat: usize) -> ClientConfig {
        ClientConfig::default().options(Options::new().with("seat", seat.to_string()))
    }

    /// Writes the workload's last changes.
    pub fn write(server: &mut Server, ids: &[Id<Self>], workload: &Workload) {
        let mut edit = |index: usize, write: fn(&mut Self, &Body)| {
            write(
                server.get_mut(ids[index]).expect("no actor is ever destroyed"),
                &workload.bodies[index],
            );
        };
        for index in &workload.moved {
            edit(*index, |unit, body| unit.position = body.position);
        }
        for index in &workload.turned {
            edit(*index, |unit, body| (unit.velocity, unit.yaw) = (body.velocity, body.yaw));
        }
        workload.hurt.iter().for_each(|index| edit(*index, |unit, body| unit.health = body.health));
    }

    /// A client's actors.
    pub fn held_by(client: &Client) -> Vec<Body> {
        let body = |&Self { position, velocity, yaw, health, ammo, ref name }| Body {
            position,
            velocity,
            yaw,
            health,
            ammo,
            name: name.clone(),
        };
        client.iter().map(|(_, unit)| body(unit)).collect()
    }
}

/// A server and its clients over the in-memory link.
pub struct Netrole {
    server: Option<Server>,
    ids: Vec<Id<Unit>>,
    clients: Vec<Client>,
    tick: Arc<AtomicU64>,
}

impl Netrole {
    /// The clients have dialled.
    pub fn new(workload: &Workload, network: Network, config: ServerConfig) -> Self {
        let ((mut server, ids), count) = (Unit::server(workload, config), workload.scene.clients);
        let (schema, tick) = (Unit::schema(), Arc::default());
        let (listener, connections) = network.connect(count, &tick);
        let join = |(seat, connection)| Client::new(&schema, Unit::client_config(seat), connection);
        let clients = connections.into_iter().enumerate().map(join).collect();
        server.listen(listener);
        Self { server: Some(server), ids, clients, tick }
    }

    /// Has the server record.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn record(&mut self, file: File) -> Result<(), netrole::Error> {
        self.server.as_mut().map_or(Ok(()), |server| server.record(file))
    }
}

impl Contender for Netrole {
    fn server_tick(&mut self, workload: &Workload) {
        self.tick.fetch_add(1, Ordering::Relaxed);
        if let Some(server) = &mut self.server {
            Unit::write(server, &self.ids, workload);
            server.update(TICK);
        }
    }

    fn client_ticks(&mut self) {
        self.clients.iter_mut().for_each(|client| client.update(TICK));
    }

    fn bytes_sent(&self) -> u64 {
        let stats = self
            .server
            .iter()
            .flat_map(|server| server.clients().filter_map(|client| server.stats(client)));
        stats.map(|stats| stats.link.bytes_sent).sum()
    }

    fn held_by(&mut self, client: usize) -> Vec<Body> {
        Unit::held_by(&self.clients[client])
    }

    fn drop_server(&mut self) {
        self.server = None;
    }
}
