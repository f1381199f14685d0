//! What a game asks of the network through `Commands` and the world.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;
use netrole::ecs;
use netrole::{AnyId, Wire};

use crate::calls::To;
use crate::client::{self, NetClient};
use crate::components::Replicated;
use crate::error::NetError;
use crate::machine::{self, Machine, Requests};
use crate::registry::{CallAccess, Erased, Poll, Registry, Types};
use crate::schedule::NetTick;
use crate::server::{self, NetServer, ServerMachine};

/// Network commands that are about no one entity. A mistake is a [`NetError`].
pub trait NetCommands {
    /// Makes a call on no entity of the game's: from a client on its own entity, and from the server to all clients.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// #[derive(Wire)]
    /// struct Say(String);
    ///
    /// #[derive(Wire)]
    /// struct Heard(String);
    ///
    /// App::new()
    ///     .add_call::<Say>(To::Server, Delivery::Reliable)
    ///     .add_call::<Heard>(To::All, Delivery::Reliable)
    ///     .add_systems(OnEnter(ClientState::Connected), |mut commands: Commands| commands.call(Say("hello".into())))
    ///     .add_observer(|said: On<FromClient<Say>>, mut commands: Commands| commands.call(Heard(said.call.0.clone())));
    /// ```
    #[doc(alias("client_trigger", "server_trigger", "send_message"))]
    fn call<T: Wire + Send + Sync>(&mut self, call: T);

    /// On the server: has each client see this tick's changes to those of the entities that it holds in one frame, or
    /// none of them yet. Call it before despawning one of them.
    fn send_together(&mut self, entities: impl IntoIterator<Item = Entity>);
}

/// Network commands on an entity. A mistake is a [`NetError`].
pub trait NetEntityCommands {
    /// Makes a call on this entity, which must have been registered with [`add_call`](crate::NetAppExt::add_call) or
    /// [`add_request`](crate::NetAppExt::add_request). Who gets it is decided now.
    ///
    /// In [`Simulate`](crate::Simulate), a client makes no call while it replays, and leaves those to clients to the server.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// #[derive(Wire)]
    /// struct Explode;
    ///
    /// fn blow_up(commands: &mut Commands, barrel: Entity) {
    ///     commands.entity(barrel).call(Explode).despawn();
    /// }
    /// ```
    fn call<T: Wire + Send + Sync>(&mut self, call: T) -> &mut Self;

    /// In [`Simulate`](crate::Simulate): spawns a replicated entity because of this one's input.
    ///
    /// The owner has the new entity at once, and predicts it. The server's takes its place, as the same `Entity`, and
    /// it is despawned if the server spawns none. Nothing is spawned on other clients, in a replay of a tick, or on an
    /// owner whose input is and was the default.
    ///
    /// ```
    /// # use bevy::prelude::*;
    /// # use netrole_bevy::prelude::*;
    /// #[derive(Component, Wire, Default)]
    /// struct Trigger(bool);
    ///
    /// fn fire(guns: Query<(Entity, &Trigger, &Transform), With<Simulated>>, mut commands: Commands) {
    ///     for (gun, trigger, muzzle) in &guns {
    ///         if trigger.0 {
    ///             commands.entity(gun).spawn_predicted((Name::new("bullet"), *muzzle));
    ///         }
    ///     }
    /// }
    /// ```
    #[doc(alias("PreSpawned"))]
    fn spawn_predicted(&mut self, bundle: impl Bundle) -> &mut Self;

    /// Says that the entity jumps in this tick, so that no view slides or rewinds across that. On a client it does nothing.
    fn teleport(&mut self) -> &mut Self;

    /// On the server, for a client's entity: disconnects it after the next send, with a message that it can read.
    fn kick(&mut self, message: impl Into<String>) -> &mut Self;
}

impl NetCommands for World {
    fn call<T: Wire + Send + Sync>(&mut self, value: T) {
        call(self, None, (TypeId::of::<T>(), type_name::<T>()), Box::new(value));
    }

    fn send_together(&mut self, entities: impl IntoIterator<Item = Entity>) {
        on_server(self, "send_together", |machine| {
            let ids = entities
                .into_iter()
                .map(|entity| id_of(machine, entity))
                .collect::<Result<Vec<_>, _>>()?;
            Ok(machine.server.send_together(ids)?)
        });
    }
}

impl NetCommands for Commands<'_, '_> {
    fn call<T: Wire + Send + Sync>(&mut self, value: T) {
        self.queue(|world: &mut World| world.call(value));
    }

    fn send_together(&mut self, entities: impl IntoIterator<Item = Entity>) {
        let entities = Vec::from_iter(entities);
        self.queue(|world: &mut World| world.send_together(entities));
    }
}

/// Both kinds of handle on an entity do the same with the world, now or later.
macro_rules! entity_commands {
    ($($handle:ty: |$this:ident, $work:ident| $run:expr;)*) => {$(
        impl NetEntityCommands for $handle {
            fn call<T: Wire + Send + Sync>(&mut self, value: T) -> &mut Self {
                let (entity, of) = (Some(self.id()), (TypeId::of::<T>(), type_name::<T>()));
                let ($this, $work) = (&mut *self, move |world: &mut World| call(world, entity, of, Box::new(value)));
                $run;
                self
            }

            fn spawn_predicted(&mut self, bundle: impl Bundle) -> &mut Self {
                let entity = self.id();
                let ($this, $work) = (&mut *self, move |world: &mut World| spawn_predicted(world, entity, bundle));
                $run;
                self
            }

            fn teleport(&mut self) -> &mut Self {
                let entity = self.id();
                let ($this, $work) = (&mut *self, move |world: &mut World| teleport(world, entity));
                $run;
                self
            }

            fn kick(&mut self, message: impl Into<String>) -> &mut Self {
                let (entity, message) = (self.id(), message.into());
                let ($this, $work) = (&mut *self, move |world: &mut World| kick(world, entity, message));
                $run;
                self
            }
        }
    )*};
}

entity_commands! {
    EntityCommands<'_>: |this, work| this.commands_mut().queue(work);
    EntityWorldMut<'_>: |this, work| this.world_scope(work);
}

fn id_of(machine: &ServerMachine, entity: Entity) -> Result<AnyId, NetError> {
    machine.ids.id_of(entity).ok_or(NetError::NotReplicated(entity))
}

fn on_server(
    world: &mut World,
    name: &'static str,
    work: impl FnOnce(&mut ServerMachine) -> Result<(), NetError>,
) {
    server::sync(world);
    if let Err(error) = machine::get::<NetServer>(world).map_or(Err(NetError::NoServer(name)), work)
    {
        error.report(world);
    }
}

fn teleport(world: &mut World, entity: Entity) {
    if world.contains_resource::<NetServer>() {
        on_server(world, "teleport", |machine| {
            Ok(machine.server.teleport(id_of(machine, entity)?)?)
        });
    }
}

fn kick(world: &mut World, entity: Entity, message: String) {
    on_server(world, "kick", |machine| {
        let client = machine.client_id(entity).ok_or(NetError::NotAClient(entity))?;
        Ok(machine.server.kick(client, message)?)
    });
}

/// A call's type, with its name.
type CallType = (TypeId, &'static str);

fn call(world: &mut World, entity: Option<Entity>, of: CallType, value: Box<Erased>) {
    let mut value = Some(value);
    let is_predicting = world.get_resource::<NetTick>().is_some_and(NetTick::is_simulating);
    let outcome = if world.contains_resource::<NetServer>() {
        server::keep_session(world);
        server::sync(world);
        machine::lend::<NetServer, _>(world, |machine| {
            let (types, entity) = (machine.types.clone(), entity.unwrap_or(machine.session()));
            let id = id_of(machine, entity)?;
            send(machine, &types, (entity, id), of, &mut value)
        })
    } else {
        machine::lend::<NetClient, _>(world, |machine| {
            let types = machine.types.clone();
            let is_servers = |(_, access): (usize, &CallAccess)| matches!(access, CallAccess::Call { to, .. } if *to != To::Server);
            if machine.is_replay() || is_predicting && find(&types, of).is_ok_and(is_servers) {
                return Ok(None);
            }
            let entity = entity.or(machine.own_entity()).ok_or(NetError::Offline(of.1))?;
            let id = machine.ids.id_of(entity).ok_or(NetError::NotReplicated(entity))?;
            machine.note_writable();
            send(machine, &types, (entity, id), of, &mut value)
        })
    };
    let request = outcome.unwrap_or(Err(NetError::Offline(of.1))).unwrap_or_else(|error| {
        error.report(world);
        fail(world, entity, of, value?)
    });
    if let Some(request) = request {
        world.resource_mut::<Requests>().push(request);
    }
}

/// The reply to a call that was not sent, if it is a request.
fn fail(world: &World, entity: Option<Entity>, of: CallType, value: Box<Erased>) -> Option<Poll> {
    match world.get_resource::<Registry>()?.call(of.0)? {
        CallAccess::Call { fail, .. } => fail(entity.unwrap_or(Entity::PLACEHOLDER), value),
        CallAccess::Input { .. } => None,
    }
}

fn unregistered((_, name): CallType) -> NetError {
    NetError::Unregistered { name, method: "add_call" }
}

fn find(types: &Types, of: CallType) -> Result<(usize, &CallAccess), NetError> {
    ecs::call_index(types.schema(), of.0)
        .map(|index| (index, types.call(index)))
        .ok_or(unregistered(of))
}

fn send(
    machine: &mut impl Machine,
    types: &Types,
    callee: (Entity, AnyId),
    of: CallType,
    value: &mut Option<Box<Erased>>,
) -> Result<Option<Poll>, NetError> {
    let (index, CallAccess::Call { send, .. }) = find(types, of)? else {
        return Err(unregistered(of));
    };
    Ok(send(machine.entities(), callee, index, value)?)
}

fn spawn_predicted(world: &mut World, spawner: Entity, bundle: impl Bundle) {
    if let Some(machine) = machine::get::<NetServer>(world) {
        let id = machine
            .ids
            .id_of(spawner)
            .and_then(|spawner| machine.entities().next_spawn_id(spawner));
        let entity = world.spawn_empty().id();
        if let Some(id) = id {
            server::add_predicted(world, entity, id);
        }
        // This goes first, since an observer of the bundle may make a call on it or despawn it.
        world.entity_mut(entity).insert(Replicated);
        if let Ok(mut entity) = world.get_entity_mut(entity) {
            entity.insert(bundle);
        }
        server::sync(world);
    } else if world.get_resource::<NetTick>().is_some_and(NetTick::is_simulating) {
        client::spawn_predicted(world, spawner, bundle);
    } else {
        NetError::NotSimulating("spawn_predicted").report(world);
    }
}
