//! The past of components and resources that are not sent, and that a rollback must restore all the same.

use std::collections::VecDeque;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;

use super::query_all;
use crate::components::Simulated;
use crate::schedule::NetTick;

trait History: Send + Sync {
    fn save(&mut self, world: &mut World, tick: u64, oldest: u64);
    fn restore(&mut self, world: &mut World, tick: u64);
    fn backdate(&mut self, world: &World, entity: Entity);
    fn clear(&mut self);
}

/// By the client's tick, rising.
struct Snapshots<T> {
    past: VecDeque<(u64, T)>,
    take: Box<dyn FnMut(&World) -> T + Send + Sync>,
    put: fn(&mut World, &T),
    /// Takes one entity's part again.
    amend: fn(&World, Entity, &mut T),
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

    fn backdate(&mut self, world: &World, entity: Entity) {
        self.past.iter_mut().for_each(|(_, snapshot)| (self.amend)(world, entity, snapshot));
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

fn amend_component<C: Component + Clone>(
    world: &World,
    entity: Entity,
    snapshot: &mut Vec<(Entity, Option<C>)>,
) {
    if world.get::<Simulated>(entity).is_some() {
        snapshot.retain(|(other, _)| *other != entity);
        snapshot.push((entity, world.get::<C>(entity).cloned()));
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
    /// Returns its place. `C` is the component or the resource.
    fn add<C: Component, T: Send + Sync + 'static>(
        world: &mut World,
        snapshots: Snapshots<T>,
    ) -> usize {
        world.init_resource::<NetTick>();
        let all = &mut world.get_resource_or_init::<Self>().into_inner().0;
        let place = all.len();
        all.push(Box::new(snapshots));
        // A replay would not insert or remove it again.
        let is_lasting = |tick: &NetTick| !tick.is_simulating();
        Self::backdate_on::<Add, C>(world, place, is_lasting);
        Self::backdate_on::<Remove, C>(world, place, is_lasting);
        place
    }

    /// After such an event, has the past of the history at `place` show its entity as that is then.
    fn backdate_on<E: EntityEvent, C: Component>(
        world: &mut World,
        place: usize,
        is_due: fn(&NetTick) -> bool,
    ) {
        world.add_observer(move |event: On<E, C>, tick: Res<NetTick>, mut commands: Commands| {
            let entity = event.event_target();
            if is_due(&tick) {
                commands.queue(move |world: &mut World| {
                    Self::with_all(world, |all, world| {
                        // There are none while they are being restored.
                        if let Some(history) = all.get_mut(place) {
                            history.backdate(world, entity);
                        }
                    });
                });
            }
        });
    }

    pub(super) fn add_component<C: Component<Mutability = Mutable> + Clone>(world: &mut World) {
        let mut query = query_all::<(Entity, Option<&C>), With<Simulated>>(world);
        let take = move |world: &World| {
            query.iter(world).map(|(entity, it)| (entity, it.cloned())).collect::<Vec<_>>()
        };
        let snapshots = Snapshots {
            past: VecDeque::new(),
            take: Box::new(take),
            put: |world, snapshot| put_components(world, snapshot),
            amend: amend_component::<C>,
        };
        let place = Self::add::<C, _>(world, snapshots);
        // A rollback to before an entity was predicted finds it as it began.
        Self::backdate_on::<Add, Simulated>(world, place, |_| true);
    }

    pub(super) fn add_resource<R: Resource<Mutability = Mutable> + Clone>(world: &mut World) {
        let snapshots = Snapshots {
            past: VecDeque::new(),
            take: Box::new(|world| world.get_resource::<R>().cloned()),
            put: put_resource,
            amend: |world, _, snapshot| *snapshot = world.get_resource::<R>().cloned(),
        };
        Self::add::<R, _>(world, snapshots);
    }

    fn with_all(world: &mut World, work: impl FnOnce(&mut [Box<dyn History>], &mut World)) {
        let Some(mut all) =
            world.get_resource_mut::<Self>().map(|mut it| std::mem::take(&mut it.0))
        else {
            return;
        };
        work(&mut all, world);
        world.resource_mut::<Self>().0 = all;
    }

    fn each(world: &mut World, mut work: impl FnMut(&mut dyn History, &mut World)) {
        Self::with_all(world, |all, world| {
            all.iter_mut().for_each(|history| work(&mut **history, world))
        });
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
