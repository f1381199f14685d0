//! Quick ways to all the components of one type, by queries that are kept from frame to frame.
//!
//! `World::get` hashes a component's type at each call, which takes as long as decoding its update.

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use bevy_ecs::query::QueryFilter;
use netrole::ecs::{EntityKey, RowWriter, Writes};
use netrole::{AnyId, Replicate};

use super::{Erased, query_all};
use crate::components::NetId;

/// How many changes are given at a time: enough for netrole to prefetch for, and few enough to stay in the cache.
const FOUND_AT_ONCE: usize = 64;

/// An entity's id, with its component if that is sent as it is.
type Found<'a> = (AnyId, Option<&'a Erased>);

/// Gives the entities whose component has changed since the world's last change tick, some at a time.
pub(crate) type Scan = Box<dyn FnMut(&World, &mut dyn FnMut(&[Found])) + Send + Sync>;

fn give<'a>(all: impl Iterator<Item = Found<'a>>, take: &mut dyn FnMut(&[Found])) {
    let (mut some, mut len) = ([(netrole::ecs::id_from_bits(0), None); FOUND_AT_ONCE], 0);
    all.for_each(|found| {
        some[len % FOUND_AT_ONCE] = found;
        len += 1;
        if len % FOUND_AT_ONCE == 0 {
            take(&some);
        }
    });
    take(&some[..len % FOUND_AT_ONCE]);
}

pub(super) fn scan_ids<F: QueryFilter + 'static>(world: &mut World) -> Scan {
    let mut changed = query_all::<&NetId, F>(world);
    Box::new(move |world, take| give(changed.iter(world).map(|id| (id.0, None)), take))
}

pub(super) fn scan_values<C: Component>(world: &mut World) -> Scan {
    let mut changed = query_all::<(&NetId, &C), Changed<C>>(world);
    Box::new(move |world, take| {
        give(changed.iter(world).map(|(id, component)| (id.0, Some(component as &Erased))), take);
    })
}

/// The mutable components of one type, as the struct that is sent for it.
pub trait Column: Send + Sync {
    /// Takes in the world's new archetypes, which makes reading from them quicker.
    fn update(&mut self, world: &World);

    /// Says whether the entity has one.
    fn quantize(&self, world: &World, entity: Entity, row: &mut RowWriter) -> bool;

    /// Leaves out the entities that lack one.
    fn write_all(&mut self, world: &mut World, writes: &mut Writes);
}

/// How a `C` is shown to netrole.
pub trait Form<C>: 'static {
    type Sent: Replicate;

    fn read(component: &C, visit: impl FnOnce(&Self::Sent));
    fn write(component: &mut C, visit: impl FnOnce(&mut Self::Sent));
}

struct Queried<C: Component<Mutability = Mutable>, F> {
    query: QueryState<&'static mut C>,
    form: std::marker::PhantomData<fn() -> F>,
}

pub(super) fn new<C: Component<Mutability = Mutable>, F: Form<C>>(
    world: &mut World,
) -> Box<dyn Column> {
    Box::new(Queried::<C, F> { query: query_all(world), form: std::marker::PhantomData })
}

impl<C: Component<Mutability = Mutable>, F: Form<C>> Column for Queried<C, F> {
    fn update(&mut self, world: &World) {
        self.query.update_archetypes(world);
    }

    fn quantize(&self, world: &World, entity: Entity, row: &mut RowWriter) -> bool {
        let component =
            self.query.get_manual(world, entity).ok().or_else(|| look_up(world, entity));
        component.map(|component| F::read(component, |sent| quantize(sent, row))).is_some()
    }

    fn write_all(&mut self, world: &mut World, writes: &mut Writes) {
        let entities = writes.entities().iter().enumerate();
        let entities =
            entities.filter_map(|(index, key)| Some((index, Entity::try_from_bits(key.0)?)));
        // This loop is short enough for the processor to fetch many scattered entities' locations at once.
        let index_of =
            |key: Option<&EntityKey>| Some(Entity::try_from_bits(key?.0)?.index_u32() as usize);
        let ends = index_of(writes.entities().first()).zip(index_of(writes.entities().last()));
        if ends.is_some_and(|(first, last)| first.abs_diff(last) > 2 * writes.entities().len()) {
            std::hint::black_box(
                entities.clone().filter(|(_, it)| world.entities().contains_spawned(*it)).count(),
            );
        }
        let mut query = self.query.query_mut(world);
        for (index, entity) in entities {
            if let Ok(mut component) = query.get_mut(entity) {
                F::write(&mut component, |sent| writes.apply(index, sent));
            }
        }
    }
}

#[inline(always)]
fn quantize<S: Replicate>(sent: &S, row: &mut RowWriter) {
    S::quantize(sent, row);
}

/// For an entity whose archetype may be newer than the query.
#[cold]
fn look_up<C: Component>(world: &World, entity: Entity) -> Option<&C> {
    world.get(entity)
}
