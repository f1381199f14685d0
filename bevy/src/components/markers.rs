//! What an entity is to the network.

use bevy_ecs::prelude::*;
use netrole::{AnyId, Replicate};

/// On the server: sends an entity and its registered components to clients. On a client it does nothing.
///
/// Removing it despawns the clients' copies.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn spawn_crate(mut commands: Commands) {
///     commands.spawn((Replicated, Transform::from_xyz(1.0, 0.0, 2.0), CullDistance(50.0)));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// On a client: the entity is the server's.
///
/// The plugin inserts it last, so an observer of `Add` for it finds all that the entity came with. One for another
/// component may run before the rest are there.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn name_mine(added: On<Add, Remote>, mine: Query<(), With<Owned>>, mut commands: Commands) {
///     if mine.contains(added.entity) {
///         commands.entity(added.entity).insert(Name::new("mine"));
///     }
/// }
/// ```
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Remote;

/// On a client: this client owns the entity, by the server's [`OwnedBy`](crate::OwnedBy). The plugin inserts and
/// removes it.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Owned;

/// This machine moves the entity in [`Simulate`](crate::Simulate). The plugin inserts and removes it.
///
/// On the server every replicated entity has it. On a client, those have it that it owns and that have an input,
/// those that are [`Predicted`], and its predicted spawns.
#[derive(Component, Debug)]
#[non_exhaustive]
pub struct Simulated;

/// On a client: has an entity predicted although this client does not steer it, such as a ball. It becomes
/// [`Simulated`] in the next frame. On the server it does nothing.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// #[derive(Component, Replicate, Default)]
/// #[require(Predicted)]
/// struct Ball;
/// ```
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Predicted;

/// The id by which every machine knows a replicated entity, as logs, profiles and errors show it. The plugin
/// inserts it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, clone_behavior = Ignore)]
pub struct NetId(pub(crate) AnyId);

impl NetId {
    /// The id, for the methods of netrole's `Server` and `Client`.
    pub fn get(self) -> AnyId {
        self.0
    }
}

/// The one entity that all clients have, on which calls to all of them are made.
#[derive(Component, Replicate, Default)]
pub(crate) struct Session;
