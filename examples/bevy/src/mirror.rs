//! Keeps an entity for each actor, from the change feed. It is the same for a server and a client.
//!
//! Every such entity is a root whose `Transform` is its place in the world, even if its actor is
//! attached. As a child it would turn with its base and be despawned with it, and an actor does
//! neither.

use std::collections::HashMap;

use bevy::prelude::*;
use netrole::{AnyId, Change, Id, Scene};

use crate::rules::{Apple, Basket, Picker};

/// On the entity of every actor.
#[derive(Component)]
#[require(Transform)]
pub struct MirrorsAny(pub AnyId);

/// On the entity of an actor of the type `A`.
#[derive(Component)]
pub struct Mirrors<A: 'static>(pub Id<A>);

/// On the entity of an actor that has an owner; on a client, that is the client itself.
#[derive(Component)]
pub struct Owned;

#[derive(Resource, Default)]
pub struct Entities(HashMap<AnyId, Entity>);

fn write(scene: Scene, id: AnyId, mut entity: EntityCommands) {
    if let Some(picker) = scene.downcast::<Picker>(id) {
        entity.insert(Mirrors(picker));
    } else if let Some(basket) = scene.downcast::<Basket>(id) {
        entity.insert(Mirrors(basket));
    } else if let Some(apple) = scene.downcast::<Apple>(id) {
        entity.insert(Mirrors(apple));
    }
    match scene.owner_of(id) {
        Some(_) => entity.insert(Owned),
        None => entity.remove::<Owned>(),
    };
}

impl Entities {
    pub fn follow(&mut self, scene: Scene, changes: &[Change], commands: &mut Commands) {
        for change in changes {
            match *change {
                Change::Spawned(id) | Change::Changed(id) => {
                    let entity =
                        *self.0.entry(id).or_insert_with(|| commands.spawn(MirrorsAny(id)).id());
                    write(scene, id, commands.entity(entity));
                }
                Change::Destroyed(id) => {
                    if let Some(entity) = self.0.remove(&id) {
                        commands.entity(entity).despawn();
                    }
                }
                _ => {}
            }
        }
    }
}

/// Moves each entity to its actor's place in the world.
///
/// This cannot go by the feed: views move in every frame, and an actor that moves with its base
/// has not changed.
pub fn place(
    mut entities: Query<(&MirrorsAny, &mut Transform)>,
    location_of: impl Fn(AnyId) -> Option<Vec3>,
) {
    for (MirrorsAny(id), mut transform) in &mut entities {
        if let Some(location) = location_of(*id) {
            // Bevy propagates only the transforms that were written to.
            transform.set_if_neq(transform.with_translation(location));
        }
    }
}
