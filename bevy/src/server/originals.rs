//! Tells netrole which entities a server replicates, when their rules change, and which components have changed.

use std::collections::VecDeque;

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use netrole::ecs::server as steps;
use netrole::{AnyId, Error};

use super::rules::{Rules, address, configure, link, unlink};
use super::{NetServer, ServerMachine};
use crate::components::{ClientInfo, NetId, Owns, Replicated, Session, Simulated, ViewerOf};
use crate::error::NetError;
use crate::machine::{self, Machine, key_of};
use crate::registry::{Removals, Scan, Types, query_all};

/// What has happened since the last [`sync`]. It is there only while a server runs.
#[derive(Resource, Default)]
pub(crate) struct Revisions {
    /// The entities whose [`Rules`] may have changed, some of them more than once.
    revised: Vec<Entity>,
    /// Those that have lost [`Replicated`].
    removed: Vec<Entity>,
    /// The ids that moves have given to new ones.
    predicted: Vec<(Entity, AnyId)>,
}

pub(crate) fn observe(world: &mut World) {
    // These have no queries, which would miss disabled entities.
    fn revise<E: EntityEvent>(event: On<E, Rules>, mut world: DeferredWorld) {
        // A parent that is not replicated still passes on its own parent.
        let is_concerned = |it: EntityRef| it.contains::<Replicated>() || it.contains::<Children>();
        if world.get_entity(event.event_target()).is_ok_and(is_concerned)
            && let Some(mut revisions) = world.get_resource_mut::<Revisions>()
        {
            revisions.revised.push(event.event_target());
        }
    }
    fn revise_client<E: EntityEvent>(event: On<E, ViewerOf>, mut world: DeferredWorld) {
        if let Some(&ViewerOf(client)) = world.get(event.event_target())
            && let Some(mut revisions) = world.get_resource_mut::<Revisions>()
        {
            revisions.revised.push(client);
        }
    }
    world.add_observer(revise::<Insert>);
    world.add_observer(revise::<Remove>);
    world.add_observer(revise_client::<Insert>);
    world.add_observer(revise_client::<Discard>);
    world.add_observer(|removed: On<Remove, Replicated>, revisions: Option<ResMut<Revisions>>| {
        if let Some(mut revisions) = revisions {
            revisions.removed.push(removed.entity);
        }
    });
}

/// Finds the components that have changed.
pub(super) struct Changes {
    scans: Vec<Scan>,
    /// The world's change tick at the last look.
    since: Tick,
}

impl Changes {
    /// For a server that starts. What is replicated already is new to it.
    pub(super) fn start(world: &mut World, types: &Types) -> Self {
        let revised = query_all::<Entity, With<Replicated>>(world).iter(world).collect();
        world.insert_resource(Revisions { revised, ..Revisions::default() });
        world.init_resource::<Removals>();
        Self { scans: types.scans(world), since: world.increment_change_tick() }
    }
}

/// For a server that has gone: despawns its clients with what they own, and takes its ids back.
pub(super) fn stop(world: &mut World) {
    world.remove_resource::<Revisions>();
    world.remove_resource::<Removals>();
    let mut own = query_all::<Entity, Or<(With<ClientInfo>, With<Session>)>>(world);
    for entity in own.iter(world).collect::<Vec<_>>() {
        _ = world.try_despawn(entity);
    }
    let mut named = query_all::<Entity, With<NetId>>(world);
    for entity in named.iter(world).collect::<Vec<_>>() {
        unname(world, entity);
    }
}

fn unname(world: &mut World, entity: Entity) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove::<(NetId, Simulated)>();
    }
}

/// For an entity that is about to get [`Replicated`], and whose id a move has decided.
pub(crate) fn add_predicted(world: &mut World, entity: Entity, id: AnyId) {
    world.resource_mut::<Revisions>().predicted.push((entity, id));
}

/// Tells netrole of all changes but those to components. It costs nothing if there are none.
pub(crate) fn sync(world: &mut World) {
    // Inserting an id runs the game's observers, which may cause more.
    while machine::get::<NetServer>(world).is_some()
        && let Some(revisions) =
            world.get_resource_mut::<Revisions>().map(|mut it| std::mem::take(&mut *it))
        && !(revisions.revised.is_empty() && revisions.removed.is_empty())
    {
        let mut outcome = Outcome::default();
        machine::with::<NetServer, _>(world, |machine, world| {
            revisions.apply(machine, world, &mut outcome)
        });
        for entity in outcome.removed {
            unname(world, entity);
        }
        for (entity, id) in outcome.added {
            if let Ok(mut entity) = world.get_entity_mut(entity) {
                entity.insert((NetId(id), Simulated));
            }
        }
        for error in outcome.errors {
            NetError::from(error).report(world);
        }
    }
}

/// What is left to do once the server is back in its world.
#[derive(Default)]
struct Outcome {
    removed: Vec<Entity>,
    added: Vec<(Entity, AnyId)>,
    errors: Vec<Error>,
}

impl Revisions {
    fn apply(self, machine: &mut ServerMachine, world: &World, outcome: &mut Outcome) {
        let Self { mut revised, removed, predicted } = self;
        for entity in removed {
            let Some(id) = machine.ids.remove(entity) else { continue };
            machine.entities().remove(id);
            if let Some(client) = machine.clients.remove(entity) {
                // It may have left already.
                _ = machine.server.kick(client, "");
            }
            outcome.removed.push(entity);
            touch_holders(machine, world, entity);
        }
        let predicted: bevy_ecs::entity::EntityHashMap<_> = predicted.into_iter().collect();
        for place in 0..revised.len() {
            let Some(entity) =
                world.get_entity(revised[place]).ok().filter(|it| it.contains::<Replicated>())
            else {
                continue;
            };
            if machine.ids.id_of(entity.id()).is_some() {
                continue;
            }
            let (key, components) = (key_of(entity.id()), machine.types.room_for(world, entity));
            match steps::add(
                &mut machine.server,
                key,
                predicted.get(&entity.id()).copied(),
                &components,
            ) {
                Ok(id) => {
                    machine.ids.insert(entity.id(), id);
                    outcome.added.push((entity.id(), id));
                    touch_holders(machine, world, entity.id());
                    revised.extend(dependants(entity));
                }
                Err(error) => outcome.errors.push(error),
            }
        }
        let revised = with_ids(machine, world, revised);
        // All old links go first, or a swap of parent and child would be a loop for a moment.
        for (entity, id) in &revised {
            outcome.errors.extend(unlink(machine, world, *entity, *id).err());
        }
        for (entity, id) in revised {
            outcome.errors.extend(link(machine, world, entity, id).err());
            outcome.errors.extend(configure(machine, world, entity, id).err());
            outcome.errors.extend(address(machine, entity, id).err());
        }
    }
}

/// Each of the entities once. The children of one that has no id take its place.
fn with_ids<'w>(
    machine: &ServerMachine,
    world: &'w World,
    entities: Vec<Entity>,
) -> Vec<(EntityRef<'w>, AnyId)> {
    let (mut left, mut seen, mut found) =
        (VecDeque::from(entities), EntityHashSet::default(), Vec::new());
    while let Some(entity) = left.pop_front() {
        let Some(entity) = world.get_entity(entity).ok().filter(|_| seen.insert(entity)) else {
            continue;
        };
        match machine.ids.id_of(entity.id()) {
            Some(id) => found.push((entity, id)),
            None => left.extend(entity.get::<Children>().into_iter().flatten()),
        }
    }
    found
}

/// The entities whose rules name this one.
fn dependants(entity: EntityRef) -> impl Iterator<Item = Entity> {
    let children = entity.get::<Children>().into_iter().flat_map(|children| children.iter());
    let owned = entity.get::<Owns>().into_iter().flat_map(|owns| owns.iter());
    children.chain(owned).chain(entity.get::<ViewerOf>().map(|viewer| viewer.0))
}

/// Has the fields captured again that name an entity which has gained or lost its id.
fn touch_holders(machine: &mut ServerMachine, world: &World, target: Entity) {
    for holder in machine.ids.take_holders(target) {
        let Some((id, holder)) = machine.ids.id_of(holder).zip(world.get_entity(holder).ok())
        else {
            continue;
        };
        for component in machine.types.components_of(holder) {
            if machine.types.component(component).has_entities {
                steps::touch(&mut machine.server, component, &[(id, None)]);
            }
        }
    }
}

/// Tells netrole of the components that have been changed, inserted and removed since the last call.
pub(super) fn note_changes(world: &mut World) {
    machine::with::<NetServer, _>(
        world,
        |ServerMachine { server, types, ids, changes, .. }, world| {
            for (id, component) in world.resource_mut::<Removals>().0.drain(..) {
                if let Some(component) = types.index_of(component) {
                    steps::touch(server, component, &[(id, None)]);
                }
            }
            world.last_change_tick_scope(changes.since, |world| {
                for (component, scan) in (0..).zip(&mut changes.scans) {
                    scan(world, &mut |changed| steps::touch(server, component, changed));
                }
            });
            changes.since = world.increment_change_tick();
            ids.prune(world);
        },
    );
}
