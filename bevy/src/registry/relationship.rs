//! Sends a relationship as its target, and holds it back on a client that lacks that.

use std::marker::PhantomData;

use bevy_ecs::prelude::*;
use bevy_ecs::relationship::Relationship;
use netrole::Replicate;

use super::component_access::{ComponentAccess, Written, unboxed};

#[derive(Replicate)]
pub(super) struct Link {
    #[replicate]
    target: Entity,
}

impl Default for Link {
    fn default() -> Self {
        Self { target: Entity::PLACEHOLDER }
    }
}

/// On a client: the server's target. Bevy removes an `R` whose target is not here, or that another entity has taken.
#[derive(Component)]
struct Told<R: Relationship>(Entity, PhantomData<R>);

fn link_of<R: Relationship>(world: &World, entity: Entity) -> Option<Link> {
    let target =
        world.get::<R>(entity).map(R::get).or_else(|| Some(world.get::<Told<R>>(entity)?.0))?;
    Some(Link { target })
}

fn relate<R: Relationship>(world: &mut World, entity: Entity, Link { target }: Link) {
    let is_here = world.get_entity(target).is_ok();
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    entity.insert(Told::<R>(target, PhantomData));
    if !is_here {
        entity.remove::<R>();
    } else if entity.get::<R>().is_none_or(|old| old.get() != target) {
        entity.insert(R::from(target));
    }
}

pub(super) fn access<R: Relationship>(world: &mut World) -> ComponentAccess {
    ComponentAccess {
        read: |world, entity, visit| link_of::<R>(world, entity).map(|link| visit(&link)).is_some(),
        write: |world, entity, _, visit| {
            let Some(mut link) = link_of::<R>(world, entity) else { return Written::Absent };
            visit(&mut link);
            Written::Replacement(Box::new(link))
        },
        remove: |world, entity| {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.remove::<(R, Told<R>)>();
            }
        },
        ..ComponentAccess::changing::<R, Link>(world, |world, entity, link| {
            relate::<R>(world, entity, unboxed(link))
        })
    }
}
