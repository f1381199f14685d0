//! How clients come and go, as entities and events.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use netrole::{Admission, ClientId, ConnectionEvent, Disconnect, GameMode, Options, Server};

use super::NetServer;
use crate::components::{ClientInfo, ConnectedClient, Interrupted, OwnerOnly, Replicated};
use crate::machine;

/// On the server: a client of a compatible build asks to join. It is admitted unless an observer objects.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn check_password(mut login: On<Login>) {
///     if login.options.get("password") != Some("swordfish") {
///         login.refuse("wrong password");
///     }
/// }
/// ```
#[derive(Event, Debug)]
#[doc(alias("pre_login", "authorization"))]
pub struct Login {
    /// The id that it will have.
    pub id: ClientId,
    /// What it has sent. They are a stranger's texts: check them before use.
    pub options: Options,
    /// Where it is, if its driver knows.
    pub address: Option<SocketAddr>,
    admission: Admission,
}

impl Login {
    /// Turns the client away, with a message that it can read.
    pub fn refuse(&mut self, message: impl Into<String>) {
        self.admission = Admission::Refuse(message.into());
    }

    /// Has the client wait for `admit` or `refuse` on the [`NetServer`], up to the login timeout. It does not undo
    /// another observer's refusal.
    pub fn defer(&mut self) {
        if self.admission == Admission::Accept {
            self.admission = Admission::Defer;
        }
    }
}

/// On the server: a client has gone. Its entity is despawned after this, with all that it still owns.
#[derive(EntityEvent, Debug)]
#[non_exhaustive]
pub struct ClientLeft {
    /// The client's entity.
    pub entity: Entity,
    /// Why.
    pub reason: Disconnect,
}

/// Holds each login until the game's observers can run.
#[derive(Default)]
pub(super) struct Gate(Vec<Login>);

impl GameMode for Gate {
    fn pre_login(
        &mut self,
        _: &mut Server,
        id: ClientId,
        options: &Options,
        address: Option<SocketAddr>,
    ) -> Admission {
        self.0.push(Login { id, options: options.clone(), address, admission: Admission::Accept });
        Admission::Defer
    }
}

#[derive(Default)]
pub(super) struct Clients {
    /// Those that the game has been asked about, and that have yet to be admitted.
    waiting: BTreeMap<ClientId, ClientInfo>,
    entities: BTreeMap<ClientId, Entity>,
    ids: EntityHashMap<ClientId>,
}

impl Clients {
    pub(super) fn entity_of(&self, client: ClientId) -> Option<Entity> {
        self.entities.get(&client).copied()
    }

    pub(super) fn id_of(&self, entity: Entity) -> Option<ClientId> {
        self.ids.get(&entity).copied()
    }

    /// Returns the client that the entity was of, if any.
    pub(super) fn remove(&mut self, entity: Entity) -> Option<ClientId> {
        let client = self.ids.remove(&entity)?;
        self.entities.remove(&client);
        Some(client)
    }
}

fn clients(world: &mut World) -> Option<&mut Clients> {
    Some(&mut machine::get::<NetServer>(world)?.clients)
}

/// Acts on who has asked to join, joined and left. `None` if the game has stopped the server.
pub(super) fn attend(world: &mut World) -> Option<()> {
    let server = &mut machine::get::<NetServer>(world)?.server;
    let logins =
        server.game_mode_mut::<Gate>().map_or(Vec::new(), |gate| std::mem::take(&mut gate.0));
    let events = server.drain_connection_events();
    for login in logins {
        judge(world, login)?;
    }
    for event in events {
        match event {
            ConnectionEvent::Joined(id) => _ = admit(world, id),
            ConnectionEvent::Left(id, reason) => _ = dismiss(world, id, reason),
            ConnectionEvent::NotAdmitted(id, _) => _ = clients(world)?.waiting.remove(&id),
            ConnectionEvent::Interrupted(id, _) => {
                _ = entity_of(world, id).map(|mut it| _ = it.insert(Interrupted))
            }
            ConnectionEvent::Resumed(id) => {
                _ = entity_of(world, id).map(|mut it| _ = it.remove::<Interrupted>())
            }
            _ => {}
        }
    }
    Some(())
}

fn entity_of(world: &mut World, client: ClientId) -> Option<EntityWorldMut<'_>> {
    let entity = clients(world)?.entity_of(client)?;
    world.get_entity_mut(entity).ok()
}

fn judge(world: &mut World, mut login: Login) -> Option<()> {
    world.trigger_ref(&mut login);
    world.flush();
    let (machine, Login { id, options, address, admission }) =
        (machine::get::<NetServer>(world)?, login);
    machine.clients.waiting.insert(id, ClientInfo { id, options, address });
    // The client may have given up, or an observer may have decided by itself.
    _ = match admission {
        Admission::Accept => machine.server.admit(id),
        Admission::Refuse(message) => machine.server.refuse(id, message),
        _ => Ok(()),
    };
    Some(())
}

fn admit(world: &mut World, id: ClientId) -> Option<()> {
    let info = clients(world)?.waiting.remove(&id)?;
    let entity = world.spawn_empty().id();
    let clients = clients(world)?;
    clients.entities.insert(id, entity);
    clients.ids.insert(entity, id);
    world.entity_mut(entity).insert((ConnectedClient, info, Replicated, OwnerOnly));
    Some(())
}

fn dismiss(world: &mut World, id: ClientId, reason: Disconnect) -> Option<()> {
    let entity = entity_of(world, id)?.id();
    world.trigger(ClientLeft { entity, reason });
    world.flush();
    world.get_entity_mut(entity).ok()?.despawn();
    Some(())
}
