//! The past of components and resources that are not sent, and that a rollback must restore all the same.

use std::collections::VecDeque;

use bevy_ecs::component::Mutable;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;

use crate::components::Simulated;

trait History: Send + Sync {
    fn save(&mut self, world: &mut World, tick: u64, oldest: u64);
    fn restore(&mut self, world: &mut World, tick: u64);
    fn clear(&mut self);
}

/// By the client's tick, rising.
struct Snapshots<T> {
    past: VecDeque<(u64, T)>,
    take: Box<dyn FnMut(&World) -> T + Send + Sync>,
    put: fn(&mut World, &T),
}

impl<T: Send + Sync> History for Snapshots<T> {
    fn save(&mut self, world: &mut World, tick: u64, oldest: u64) {
        while self.past.pop_front_if(|(kept, _)| *kept < oldest).is_some() {}
        self.past.push_back((tick, (self.take)(world)));
    }

    fn restore(&mut self, world: &mut World, tick: u64) {
        // The first also stands for all earlier ticks.
        self.past.truncate(self.past.partition_point(|(kept, _)| *kept <= tick).max(1));
        if let Some((kept, snapshot)) = self.past.back_mut() {
            *kept = tick.min(*kept);
            (self.put)(world, snapshot);
        }
    }

    fn clear(&mut self) {
        self.past.clear();
    }
}

#[derive(Resource, Default)]
pub(crate) struct LocalHistories(Vec<Box<dyn History>>);

fn put_components<C: Component<Mutability = Mutable> + Clone>(
    world: &mut World,
    snapshot: &[(Entity, Option<C>)],
) {
    for (entity, old) in snapshot {
        let Some(mut entity) =
            world.get_entity_mut(*entity).ok().filter(|it| it.contains::<Simulated>())
        else {
            continue;
        };
        match (old, entity.get_mut::<C>()) {
            (Some(old), Some(mut component)) => C::clone_from(&mut component, old),
            (Some(old), None) => _ = entity.insert(old.clone()),
            (None, Some(_)) => _ = entity.remove::<C>(),
            (None, None) => {}
        }
    }
}

fn put_resource<R: Resource<Mutability = Mutable> + Clone>(world: &mut World, old: &Option<R>) {
    match (old, world.get_resource_mut::<R>()) {
        (Some(old), Some(mut resource)) => R::clone_from(&mut resource, old),
        (Some(old), None) => world.insert_resource(old.clone()),
        (None, _) => _ = world.remove_resource::<R>(),
    }
}

impl LocalHistories {
    fn add<T: Send + Sync + 'static>(
        world: &mut World,
        take: impl FnMut(&World) -> T + Send + Sync + 'static,
        put: fn(&mut World, &T),
    ) {
        let snapshots = Snapshots { past: VecDeque::new(), take: Box::new(take), put };
        world.get_resource_or_init::<Self>().0.push(Box::new(snapshots));
    }

    pub(super) fn add_component<C: Component<Mutability = Mutable> + Clone>(world: &mut World) {
        let mut query =
            world.query_filtered::<(Entity, Option<&C>), (With<Simulated>, Allow<Disabled>)>();
        let take = move |world: &World| {
            query.iter(world).map(|(entity, it)| (entity, it.cloned())).collect::<Vec<_>>()
        };
        Self::add(world, take, |world, snapshot| put_components(world, snapshot));
    }

    pub(super) fn add_resource<R: Resource<Mutability = Mutable> + Clone>(world: &mut World) {
        Self::add(world, |world| world.get_resource::<R>().cloned(), put_resource);
    }

    fn each(world: &mut World, mut work: impl FnMut(&mut dyn History, &mut World)) {
        let Some(mut all) =
            world.get_resource_mut::<Self>().map(|mut it| std::mem::take(&mut it.0))
        else {
            return;
        };
        for history in &mut all {
            work(&mut **history, world);
        }
        world.resource_mut::<Self>().0 = all;
    }

    /// Keeps everything as `tick` has left it, and forgets what is from before `oldest`.
    pub(crate) fn save(world: &mut World, tick: u64, oldest: u64) {
        Self::each(world, |history, world| history.save(world, tick, oldest));
    }

    /// Goes back to the end of `tick`, and forgets what came after.
    pub(crate) fn restore(world: &mut World, tick: u64) {
        Self::each(world, |history, world| history.restore(world, tick));
    }

    pub(crate) fn clear(world: &mut World) {
        Self::each(world, |history, _| history.clear());
    }
}
