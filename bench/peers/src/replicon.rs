//! bevy_replicon, with quantised components and its messages moved by hand, as a backend would.
//! No transport's headers are counted.

use std::collections::HashMap;

use bevy::ecs::component::Mutable;
use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::server::visibility::client_visibility::ClientVisibility;
use bevy_replicon::server::visibility::filters_mask::FilterBit;
use bevy_replicon::server::visibility::registry::FilterRegistry;
use bevy_replicon::shared::replication::registry::ReplicationRegistry;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use netrole_arena::{Body, Contender, Quantised, Workload};
use serde::{Deserialize, Serialize};

use crate::sight::Sight;

macro_rules! components {
    ($($name:ident($($field:ty),*);)*) => {$(
        #[derive(Component, Clone, PartialEq, Serialize, Deserialize)]
        struct $name($($field),*);
    )*};
}

components! {
    Position([u8; 6]);
    Velocity([i16; 2]);
    Yaw(u16);
    Motion([u8; 6], [i16; 2], u16);
    Health(u8);
    Ammo(u16);
    Label(String);
}

/// 17, 17 and 13 bits, which is shorter than three varints and enough for a world of 1,310 m.
fn pack([x, y, z]: [u32; 3]) -> [u8; 6] {
    let [bytes @ .., _, _] = (u64::from(x) | u64::from(y) << 17 | u64::from(z) << 34).to_le_bytes();
    bytes
}

fn unpack(bytes: [u8; 6]) -> [u32; 3] {
    let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u64::from(*byte));
    [0, 17, 34].map(|shift| (bits >> shift) as u32 % (1 << 17))
}

fn app(is_merged: bool) -> App {
    let mut app = App::new();
    app.add_plugins((
        MinimalPlugins,
        StatesPlugin,
        RepliconPlugins.set(ServerPlugin::new(PostUpdate)),
    ));
    match is_merged {
        true => app.replicate::<Motion>(),
        false => app.replicate::<Position>().replicate::<Velocity>().replicate::<Yaw>(),
    };
    app.replicate::<Health>().replicate_once::<Ammo>().replicate_once::<Label>().finish();
    app
}

fn set<C: Component<Mutability = Mutable> + PartialEq>(
    world: &mut World,
    entity: Entity,
    value: C,
) {
    world.get_mut::<C>(entity).expect("it was spawned with it").set_if_neq(value);
}

pub struct Replicon {
    server: App,
    entities: Vec<Entity>,
    sight: Option<(Sight, FilterBit)>,
    /// Each with the entity by which the server knows it.
    clients: Vec<(App, Entity)>,
    seats: HashMap<Entity, usize>,
    is_merged: bool,
    bytes_sent: u64,
}

impl Replicon {
    pub fn new(workload: &Workload, is_merged: bool) -> Self {
        let mut server = app(is_merged);
        let sight = Sight::new(workload).map(|sight| {
            let bit =
                server.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
                    world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                        filters.register_scope::<Entity>(
                            world,
                            &mut registry,
                            ScopeLifetime::WhileVisible,
                        )
                    })
                });
            (sight, bit)
        });
        let clients: Vec<_> = (0..workload.scene.clients)
            .map(|_| {
                let mut client = app(is_merged);
                server.connect_client(&mut client);
                let entity = **client.world().resource::<TestClientEntity>();
                (client, entity)
            })
            .collect();
        let world = server.world_mut();
        let entities = workload.bodies.iter().map(|body| {
            let Quantised { position, velocity, yaw } = body.quantised();
            let mut entity = world.spawn((
                Replicated,
                Health(body.health),
                Ammo(body.ammo),
                Label(body.name.clone()),
            ));
            match is_merged {
                true => entity.insert(Motion(pack(position), velocity, yaw)).id(),
                false => {
                    entity.insert((Position(pack(position)), Velocity(velocity), Yaw(yaw))).id()
                }
            }
        });
        let entities: Vec<_> = entities.collect();
        // An entity is visible until it is hidden.
        if let Some((_, bit)) = sight {
            for mut visibility in world.query::<&mut ClientVisibility>().iter_mut(world) {
                entities.iter().for_each(|entity| visibility.set(*entity, bit, false));
            }
        }
        let seats = clients.iter().map(|(_, entity)| *entity).zip(0..).collect();
        Self { server, entities, sight, clients, seats, is_merged, bytes_sent: 0 }
    }
}

impl Contender for Replicon {
    fn server_tick(&mut self, workload: &Workload) {
        let (world, bodies) = (self.server.world_mut(), &workload.bodies);
        for index in &workload.moved {
            let entity = self.entities[*index];
            let Quantised { position, velocity, yaw } = bodies[*index].quantised();
            match self.is_merged {
                true => set(world, entity, Motion(pack(position), velocity, yaw)),
                false => set(world, entity, Position(pack(position))),
            }
        }
        for index in workload.turned.iter().filter(|_| !self.is_merged) {
            let Quantised { velocity, yaw, .. } = bodies[*index].quantised();
            set(world, self.entities[*index], Velocity(velocity));
            set(world, self.entities[*index], Yaw(yaw));
        }
        workload
            .hurt
            .iter()
            .for_each(|index| set(world, self.entities[*index], Health(bodies[*index].health)));
        if let Some((sight, bit)) = &mut self.sight {
            sight.update(workload, |client, index, is_seen| {
                let visibility = world.get_mut::<ClientVisibility>(self.clients[client].1);
                visibility.expect("it is authorised").set(self.entities[index], *bit, is_seen);
            });
        }
        self.server.update();
        for (client, channel, message) in
            self.server.world_mut().resource_mut::<ServerMessages>().drain_sent()
        {
            self.bytes_sent += message.len() as u64;
            let inbox =
                self.clients[self.seats[&client]].0.world_mut().resource_mut::<ClientMessages>();
            inbox.into_inner().insert_received(channel, message);
        }
    }

    fn client_ticks(&mut self) {
        let mut inbox = self.server.world_mut().resource_mut::<ServerMessages>();
        for (client, entity) in &mut self.clients {
            client.update();
            for (channel, message) in
                client.world_mut().resource_mut::<ClientMessages>().drain_sent()
            {
                inbox.insert_received(*entity, channel, message);
            }
        }
    }

    fn bytes_sent(&self) -> u64 {
        self.bytes_sent
    }

    fn held_by(&mut self, client: usize) -> Vec<Body> {
        let world = self.clients[client].0.world_mut();
        let mut query =
            world.query::<(AnyOf<(&Motion, &Position, &Velocity, &Yaw)>, &Health, &Ammo, &Label)>();
        let bodies = query.iter(world).filter_map(
            |((motion, position, velocity, yaw), health, ammo, label)| {
                let Motion(position, velocity, yaw) =
                    motion.cloned().or_else(|| Some(Motion(position?.0, velocity?.0, yaw?.0)))?;
                Some(
                    Quantised { position: unpack(position), velocity, yaw }
                        .body(health.0, ammo.0, &label.0),
                )
            },
        );
        bodies.collect()
    }

    fn drop_server(&mut self) {
        (self.server, self.sight) = (App::empty(), None);
    }
}
