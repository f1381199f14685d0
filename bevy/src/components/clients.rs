//! Clients, which are entities on the server.

use std::net::SocketAddr;

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use netrole::{ClientId, Options, Replicate};

use super::Owns;

/// Marks the entity that the server spawns for each client that it admits.
///
/// That entity is replicated to its client, which owns it. Remove its [`OwnerOnly`](crate::OwnerOnly) to show it to
/// all. When the client leaves, it is despawned with all that it owns, and despawning it disconnects the client.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn spawn_player(joined: On<Add, ClientInfo>, mut commands: Commands) {
///     let client = joined.entity;
///     commands.spawn((Replicated, Transform::default(), OwnedBy(client), ViewerOf(client)));
/// }
/// ```
#[derive(Component, Replicate, Debug, Default)]
#[non_exhaustive]
pub struct ConnectedClient;

/// On the server: who a [`ConnectedClient`] is. Observe `Add` for it to greet a client, since only the server has it.
#[derive(Component, Debug)]
#[component(immutable, on_despawn = despawn_owned)]
#[non_exhaustive]
pub struct ClientInfo {
    /// Its id, for the methods of netrole's `Server`.
    pub id: ClientId,
    /// What it joined with. They are a stranger's texts: check them before use.
    pub options: Options,
    /// Where it joined from, if its driver knows.
    pub address: Option<SocketAddr>,
}

/// On the server: the client has lost its connection, and may still resume.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Interrupted;

fn despawn_owned(mut world: DeferredWorld, context: HookContext) {
    let (mut owned, mut next) = (vec![context.entity], 0);
    while let Some(&owner) = owned.get(next) {
        // Only the client itself could be reached twice, since an entity has one owner.
        let direct = world.get::<Owns>(owner).into_iter().flat_map(|owns| owns.iter());
        owned.extend(direct.filter(|entity| *entity != context.entity));
        next += 1;
    }
    for entity in &owned[1..] {
        world.commands().entity(*entity).try_despawn();
    }
}
