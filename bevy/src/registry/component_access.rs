//! Reaches one type of component in a world, as the struct that is sent for it.

use std::any::Any;

use bevy_ecs::component::{ComponentId, ComponentMutability, Immutable, Mutable};
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use netrole::ecs::{self, ComponentIndex};
use netrole::{AnyId, ClientId, Replicate, Server};

use super::Erased;
use super::column::{self, Column, Form, Scan, scan_ids, scan_values};
use crate::components::{NetId, Replicated};

type Rewind = fn(&Server, (AnyId, ComponentIndex), ClientId, &mut dyn Any) -> bool;
type Visit<'a> = &'a mut dyn FnMut(&Erased);
type VisitMut<'a> = &'a mut dyn FnMut(&mut Erased);

/// What became of a write.
pub(crate) enum Written {
    Absent,
    InPlace,
    /// The component is immutable, and this is to be inserted.
    Replacement(Box<Erased>),
}

#[derive(Clone, Copy)]
pub(crate) struct ComponentAccess {
    pub(crate) id: ComponentId,
    pub(crate) has_entities: bool,
    /// It has no data.
    pub(crate) is_marker: bool,
    pub(crate) is_resource: bool,
    pub(crate) read: fn(&World, Entity, Visit) -> bool,
    /// The flag says that change detection is bypassed.
    pub(crate) write: fn(&mut World, Entity, bool, VisitMut) -> Written,
    /// These two run the game's hooks and observers.
    pub(crate) insert: fn(&mut World, Entity, Box<Erased>),
    pub(crate) remove: fn(&mut World, Entity),
    /// Gives a copy of the component its `rewind` fields as a client saw them, and says whether that had any.
    pub(crate) rewind: Rewind,
    pub(super) new_scan: fn(&mut World) -> Scan,
    pub(super) new_column: fn(&mut World) -> Option<Box<dyn Column>>,
}

/// The components that have been taken from a server's entities since it last looked.
#[derive(Resource, Default)]
pub(crate) struct Removals(pub(crate) Vec<(AnyId, ComponentId)>);

/// How a component of this mutability is changed: in place, or by inserting a changed clone.
pub trait Mutability<C>: ComponentMutability {
    /// `None` if there is no such component, and `Some` of what is to be inserted otherwise.
    fn change(
        world: &mut World,
        entity: Entity,
        is_quiet: bool,
        change: impl FnOnce(&mut C),
    ) -> Option<Option<C>>;

    /// `None` if it cannot be changed in place.
    fn column<F: Form<C>>(_world: &mut World) -> Option<Box<dyn Column>> {
        None
    }
}

/// The form of a component that is sent as it is.
struct Own;

impl<C: Replicate> Form<C> for Own {
    type Sent = C;

    #[inline]
    fn read(component: &C, visit: impl FnOnce(&Self::Sent)) {
        visit(component);
    }

    #[inline]
    fn write(component: &mut C, visit: impl FnOnce(&mut Self::Sent)) {
        visit(component);
    }
}

/// The form of one that is sent as an `S`.
struct Converted<S>(std::marker::PhantomData<S>);

impl<C, S: Replicate + for<'a> From<&'a C> + Into<C>> Form<C> for Converted<S> {
    type Sent = S;

    #[inline]
    fn read(component: &C, visit: impl FnOnce(&Self::Sent)) {
        visit(&S::from(component));
    }

    #[inline]
    fn write(component: &mut C, visit: impl FnOnce(&mut Self::Sent)) {
        let mut sent = S::from(component);
        visit(&mut sent);
        *component = sent.into();
    }
}

#[inline]
fn unwrap<C>(mut component: Mut<C>, is_quiet: bool, change: impl FnOnce(&mut C)) {
    change(if is_quiet { component.bypass_change_detection() } else { &mut component });
}

impl<C: Component<Mutability = Self>> Mutability<C> for Mutable {
    #[inline]
    fn change(
        world: &mut World,
        entity: Entity,
        is_quiet: bool,
        change: impl FnOnce(&mut C),
    ) -> Option<Option<C>> {
        unwrap(world.get_mut(entity)?, is_quiet, change);
        Some(None)
    }

    fn column<F: Form<C>>(world: &mut World) -> Option<Box<dyn Column>> {
        Some(column::new::<C, F>(world))
    }
}

impl<C: Component + Clone> Mutability<C> for Immutable {
    fn change(
        world: &mut World,
        entity: Entity,
        _: bool,
        change: impl FnOnce(&mut C),
    ) -> Option<Option<C>> {
        let mut component = world.get::<C>(entity)?.clone();
        change(&mut component);
        Some(Some(component))
    }
}

fn written<C, S: Replicate>(outcome: Option<Option<C>>, convert: impl FnOnce(C) -> S) -> Written {
    match outcome {
        None => Written::Absent,
        Some(None) => Written::InPlace,
        Some(Some(component)) => Written::Replacement(Box::new(convert(component))),
    }
}

pub(super) fn unboxed<S: 'static>(value: Box<Erased>) -> S {
    *value.downcast().expect("netrole gives each type only its own values")
}

fn insert(world: &mut World, entity: Entity, component: impl Component) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.insert(component);
    }
}

fn note_removal<C: Component>(
    removed: On<Remove, C>,
    component: bevy_ecs::component::ComponentIdFor<C>,
    mut world: DeferredWorld,
) {
    if world.get::<Replicated>(removed.entity).is_some()
        && let Some(&id) = world.get::<NetId>(removed.entity)
        && let Some(mut removals) = world.get_resource_mut::<Removals>()
    {
        removals.0.push((id.0, component.get()));
    }
}

impl ComponentAccess {
    /// For a `C` of which only its presence is sent, as the struct `S` that has no fields. The other forms replace
    /// what differs.
    pub(super) fn presence<C: Component, S: Replicate>(
        world: &mut World,
        insert: fn(&mut World, Entity, Box<Erased>),
    ) -> Self {
        world.add_observer(note_removal::<C>);
        Self {
            id: world.register_component::<C>(),
            has_entities: false,
            is_marker: size_of::<C>() == 0,
            is_resource: false,
            read: |world, entity, visit| {
                world.get::<C>(entity).map(|_| visit(&S::default())).is_some()
            },
            write: |world, entity, _, _| {
                world.get::<C>(entity).map_or(Written::Absent, |_| Written::InPlace)
            },
            insert,
            remove: |world, entity| {
                if let Ok(mut entity) = world.get_entity_mut(entity) {
                    entity.remove::<C>();
                }
            },
            rewind: |_, _, _, _| true,
            new_scan: scan_ids::<Added<C>>,
            new_column: |_| None,
        }
    }

    /// For a `C` that has fields to send.
    pub(super) fn changing<C: Component, S: Replicate>(
        world: &mut World,
        insert: fn(&mut World, Entity, Box<Erased>),
    ) -> Self {
        Self { new_scan: scan_ids::<Changed<C>>, ..Self::presence::<C, S>(world, insert) }
    }

    pub(super) fn own<C: Component<Mutability: Mutability<C>> + Replicate>(
        world: &mut World,
    ) -> Self {
        Self {
            read: |world, entity, visit| {
                world.get::<C>(entity).map(|component| visit(component)).is_some()
            },
            write: |world, entity, is_quiet, visit| {
                written(
                    C::Mutability::change(world, entity, is_quiet, |component| visit(component)),
                    |it| it,
                )
            },
            rewind: |server, of, client, copy| {
                copy.downcast_mut::<C>()
                    .is_some_and(|copy| ecs::server::rewind(server, of, client, copy))
            },
            new_scan: scan_values::<C>,
            new_column: C::Mutability::column::<Own>,
            ..Self::changing::<C, C>(world, |world, entity, value| {
                insert(world, entity, unboxed::<C>(value))
            })
        }
    }

    pub(super) fn converted<C, S>(world: &mut World) -> Self
    where
        C: Component<Mutability: Mutability<C>>,
        S: Replicate + for<'a> From<&'a C> + Into<C>,
    {
        Self {
            read: |world, entity, visit| {
                world.get::<C>(entity).map(|component| visit(&S::from(component))).is_some()
            },
            write: |world, entity, is_quiet, visit| {
                let outcome = C::Mutability::change(world, entity, is_quiet, |component| {
                    Converted::<S>::write(component, |sent| visit(sent))
                });
                written(outcome, |component| S::from(&component))
            },
            rewind: |server, of, client, copy| {
                let Some(copy) = copy.downcast_mut::<C>() else { return false };
                let mut sent = S::from(copy);
                let was_seen = ecs::server::rewind(server, of, client, &mut sent);
                *copy = sent.into();
                was_seen
            },
            new_column: C::Mutability::column::<Converted<S>>,
            ..Self::changing::<C, S>(world, |world, entity, value| {
                insert(world, entity, unboxed::<S>(value).into())
            })
        }
    }

    pub(super) fn input<I: Component + Default, S: Replicate>(world: &mut World) -> Self {
        Self::presence::<I, S>(world, |world, entity, _| insert(world, entity, I::default()))
    }

    /// On the server, the resource's own entity is replicated. A client may have the resource already, so its copy of
    /// that entity only stands for it.
    pub(super) fn resource<R: Resource<Mutability = Mutable> + Replicate>(
        world: &mut World,
    ) -> Self {
        if let Some(entity) =
            world.component_id::<R>().and_then(|id| world.resource_entities().get(id))
        {
            world.entity_mut(entity).insert(Replicated);
        }
        world.add_observer(|added: On<Add, R>, mut commands: Commands| {
            commands.entity(added.entity).try_insert_if_new(Replicated);
        });
        Self {
            is_resource: true,
            read: |world, _, visit| {
                world.get_resource::<R>().map(|resource| visit(resource)).is_some()
            },
            write: |world, _, is_quiet, visit| {
                let outcome = world
                    .get_resource_mut::<R>()
                    .map(|it| unwrap(it, is_quiet, |resource| visit(resource)));
                outcome.map_or(Written::Absent, |()| Written::InPlace)
            },
            remove: |world, _| _ = world.remove_resource::<R>(),
            ..Self::changing::<R, R>(world, |world, _, value| {
                world.insert_resource(unboxed::<R>(value))
            })
        }
    }
}
