//! netrole-bevy, with the components that bevy_replicon has. They hold floats, since netrole does
//! the quantising.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use bevy::time::TimeUpdateStrategy;
use netrole_arena::{Body, Contender, Network, TICK, Unit, Workload};
use netrole_bevy::prelude::*;

macro_rules! components {
    ($($name:ident($($field:tt)*);)*) => {$(
        #[derive(Component, Replicate, Default)]
        struct $name($($field)*);
    )*};
}

components! {
    Position(#[replicate(location, quantize(step = 0.01))] Vec3);
    Velocity(#[replicate(velocity, quantize(step = 0.01))] Vec2);
    Yaw(#[replicate(quantize(angle, bits = 10))] f32);
    Health(#[replicate] u8);
    Ammo(#[replicate] u16);
    Label(#[replicate] String);
}

fn app(role: impl Resource) -> App {
    let mut app = App::new();
    app.add_plugins((MinimalPlugins, NetrolePlugin::new("arena")))
        .replicate::<Position>()
        .replicate::<Velocity>()
        .replicate::<Yaw>()
        .replicate::<Health>()
        .replicate::<Ammo>()
        .replicate::<Label>()
        .insert_resource(TimeUpdateStrategy::ManualDuration(TICK))
        .insert_resource(role)
        .finish();
    app
}

fn set<C: Component<Mutability = Mutable>>(world: &mut World, entity: Entity, value: C) {
    *world.get_mut(entity).expect("it was spawned with it") = value;
}

fn position(body: &Body) -> Position {
    Position(body.position.to_array().into())
}

fn velocity(body: &Body) -> Velocity {
    Velocity(body.velocity.to_array().into())
}

pub struct BevyPlugin {
    server: App,
    entities: Vec<Entity>,
    clients: Vec<App>,
    tick: Arc<AtomicU64>,
}

impl BevyPlugin {
    pub fn new(workload: &Workload) -> Self {
        let tick = Arc::default();
        let (listener, connections) = Network::Perfect.connect(workload.scene.clients, &tick);
        let mut server =
            app(Serve::new(Unit::server_config(ServerConfig::default())).listen(listener));
        let entities = workload.bodies.iter().map(|body| {
            let motion = (position(body), velocity(body), Yaw(body.yaw));
            let rest = (Health(body.health), Ammo(body.ammo), Label(body.name.clone()));
            let mut entity = server.world_mut().spawn((Replicated, motion, rest));
            if let Some(sight) = workload.scene.sight {
                entity.insert(CullDistance(sight));
            }
            entity.id()
        });
        let entities: Vec<_> = entities.collect();
        let viewers: Vec<_> = workload.viewers.iter().map(|index| entities[*index]).collect();
        server.add_observer(
            move |joined: On<Add, ClientInfo>,
                  clients: Query<&ClientInfo>,
                  mut commands: Commands|
                  -> Result {
                let seat: usize =
                    clients.get(joined.entity)?.options.get("seat").ok_or("no seat")?.parse()?;
                commands.entity(viewers[seat]).insert(ViewerOf(joined.entity));
                Ok(())
            },
        );
        let join = |(seat, connection)| app(Connect::new(Unit::client_config(seat), connection));
        let clients = connections.into_iter().enumerate().map(join).collect();
        Self { server, entities, clients, tick }
    }
}

impl Contender for BevyPlugin {
    fn server_tick(&mut self, workload: &Workload) {
        self.tick.fetch_add(1, Ordering::Relaxed);
        let (world, bodies) = (self.server.world_mut(), &workload.bodies);
        for index in &workload.moved {
            set(world, self.entities[*index], position(&bodies[*index]));
        }
        for index in &workload.turned {
            set(world, self.entities[*index], velocity(&bodies[*index]));
            set(world, self.entities[*index], Yaw(bodies[*index].yaw));
        }
        for index in &workload.hurt {
            set(world, self.entities[*index], Health(bodies[*index].health));
        }
        self.server.update();
    }

    fn client_ticks(&mut self) {
        self.clients.iter_mut().for_each(App::update);
    }

    fn bytes_sent(&self) -> u64 {
        let server = self.server.world().get_resource::<NetServer>();
        let stats = server
            .into_iter()
            .flat_map(|server| server.clients().filter_map(|client| server.stats(client)));
        stats.map(|stats| stats.link.bytes_sent).sum()
    }

    fn held_by(&mut self, client: usize) -> Vec<Body> {
        let world = self.clients[client].world_mut();
        let mut query = world.query::<(&Position, &Velocity, &Yaw, &Health, &Ammo, &Label)>();
        let bodies = query.iter(world).map(|(position, velocity, yaw, health, ammo, label)| Body {
            position: position.0.to_array().into(),
            velocity: velocity.0.to_array().into(),
            yaw: yaw.0,
            health: health.0,
            ammo: ammo.0,
            name: label.0.clone(),
        });
        bodies.collect()
    }

    fn drop_server(&mut self) {
        self.server = App::empty();
    }
}
