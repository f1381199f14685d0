//! The server's say over who gets an entity, and how often.
//!
//! They are immutable, so the plugin hears of each change and has nothing to look through: insert one again to
//! change it.

use bevy_ecs::prelude::*;

/// On the server: gives an entity to a client's entity, or to another replicated entity whose owner then counts.
///
/// The owner always has the entity, sees its `net.owner` fields, gives it inputs and makes calls on it.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// fn arm(commands: &mut Commands, client: Entity) {
///     let pawn = commands.spawn((Replicated, OwnedBy(client))).id();
///     commands.spawn((Replicated, OwnedBy(pawn), ChildOf(pawn)));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Owns)]
#[doc(alias("ControlledBy"))]
pub struct OwnedBy(pub Entity);

/// The entities that are directly [`OwnedBy`] this one.
#[derive(Component, Debug)]
#[relationship_target(relationship = OwnedBy)]
pub struct Owns(Vec<Entity>);

/// On the server: makes a client look through a replicated entity. Each [`CullDistance`] is measured from the
/// nearest of its viewers, and a client without one gets no entity that has a distance.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Viewers)]
pub struct ViewerOf(pub Entity);

/// The entities that are a [`ViewerOf`] this client.
#[derive(Component, Debug)]
#[relationship_target(relationship = ViewerOf)]
pub struct Viewers(Vec<Entity>);

/// An entity with a `location` field goes only to clients that have a [viewer](ViewerOf) within this distance.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
#[doc(alias("visibility", "interest"))]
pub struct CullDistance(pub f32);

/// Neither distance, sight, its parent nor [`OwnerOnly`] keeps the entity from a client.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct AlwaysRelevant;

/// Only its owner gets the entity.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct OwnerOnly;

/// When bandwidth runs short, an entity with priority 2 is updated twice as often as one with the default of 1.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct Priority(pub f32);

/// The most updates of an entity in a second.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct UpdateRate(pub f32);

/// On a client's entity, the groups that it is in, for `net.in_group`. Any other entity that is in groups goes only
/// to their members and to its owner.
///
/// ```
/// # use bevy::prelude::*;
/// # use netrole_bevy::prelude::*;
/// const RED: u64 = 1;
///
/// fn join_red(commands: &mut Commands, client: Entity) {
///     commands.entity(client).insert(Groups(vec![RED]));
///     commands.spawn((Replicated, Name::new("the red team's plan"), Groups(vec![RED])));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
#[doc(alias("room", "team"))]
pub struct Groups(pub Vec<u64>);

/// These clients get the entity, whatever any other rule but [`HiddenFrom`] says.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct VisibleTo(pub Vec<Entity>);

/// These clients never get the entity, even if they own it.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct HiddenFrom(pub Vec<Entity>);

/// `net.subscribed` is true for these clients in the entity's conditions, as for players who have opened a chest.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
pub struct Subscribers(pub Vec<Entity>);
