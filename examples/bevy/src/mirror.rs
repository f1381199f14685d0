//! Keeps an entity for each actor, from the change feed. It is the same for a server and a client.

use std::collections::HashMap;

use bevy::prelude::*;
use netrole::{AnyId, Change, Id, Scene};

use crate::rules::{Apple, Picker};

/// On the entity of an actor of the type `A`.
#[derive(Component)]
pub struct Mirrors<A: 'static>(pub Id<A>);

/// On the entity of an actor that has an owner; on a client, that is the client itself.
#[derive(Component)]
pub struct Owned;

#[derive(Resource, Default)]
pub struct Entities(HashMap<AnyId, Entity>);

fn write(scene: Scene, id: AnyId, mut entity: EntityCommands) {
    let position = scene.location_of(id).unwrap_or_default();
    entity.insert(Transform::from_translation(position));
    if let Some(picker) = scene.downcast::<Picker>(id) {
        entity.insert(Mirrors(picker));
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
                    let entity = *self.0.entry(id).or_insert_with(|| commands.spawn_empty().id());
                    write(scene, id, commands.entity(entity));
                }
                Change::Destroyed(id) => self
                    .0
                    .remove(&id)
                    .into_iter()
                    .for_each(|entity| commands.entity(entity).despawn()),
                _ => {}
            }
        }
    }
}
