//! Tells netrole which entities a server replicates, who may have them, and which components have changed.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use netrole::ecs::server::{self as steps, Audience};
use netrole::{AnyId, Error, Owner};

use super::{NetServer, ServerMachine};
use crate::components::{
    AlwaysRelevant, ClientInfo, CullDistance, Groups, HiddenFrom, NetId, OwnedBy, OwnerOnly, Owns,
    Priority, Replicated, Session, Simulated, Subscribers, UpdateRate, ViewerOf, Viewers,
    VisibleTo,
};
use crate::error::NetError;
use crate::machine::{self, Machine, key_of};
use crate::registry::{Removals, Scan, Types};

/// The components that say who gets an entity.
type Rules = (
    (Replicated, ChildOf, OwnedBy, Groups, VisibleTo, HiddenFrom, Subscribers),
    (AlwaysRelevant, OwnerOnly, CullDistance, Priority, UpdateRate),
);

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
    fn revise<E: EntityEvent>(
        event: On<E, Rules>,
        replicated: Query<(), (With<Replicated>, Allow<Disabled>)>,
        revisions: Option<ResMut<Revisions>>,
    ) {
        if let Some(mut revisions) = revisions.filter(|_| replicated.contains(event.event_target()))
        {
            revisions.revised.push(event.event_target());
        }
    }
    fn revise_client<E: EntityEvent>(
        event: On<E, ViewerOf>,
        viewers: Query<&ViewerOf, Allow<Disabled>>,
        revisions: Option<ResMut<Revisions>>,
    ) {
        if let Some((viewer, mut revisions)) = viewers.get(event.event_target()).ok().zip(revisions)
        {
            revisions.revised.push(viewer.0);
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
        let revised = world
            .query_filtered::<Entity, (With<Replicated>, Allow<Disabled>)>()
            .iter(world)
            .collect();
        world.insert_resource(Revisions { revised, ..Revisions::default() });
        world.init_resource::<Removals>();
        Self { scans: types.scans(world), since: world.increment_change_tick() }
    }
}

/// For a server that has gone: despawns its clients with what they own, and takes its ids back.
pub(super) fn stop(world: &mut World) {
    world.remove_resource::<Revisions>();
    world.remove_resource::<Removals>();
    let mut own =
        world.query_filtered::<Entity, (Or<(With<ClientInfo>, With<Session>)>, Allow<Disabled>)>();
    for entity in own.iter(world).collect::<Vec<_>>() {
        _ = world.try_despawn(entity);
    }
    let mut named = world.query_filtered::<Entity, (With<NetId>, Allow<Disabled>)>();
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
            let (key, components) = (key_of(entity.id()), machine.types.components_of(entity));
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
        let mut seen = EntityHashSet::default();
        let revised = revised.into_iter().filter(|entity| seen.insert(*entity));
        let revised: Vec<_> = revised
            .filter_map(|it| Some((world.get_entity(it).ok()?, machine.ids.id_of(it)?)))
            .collect();
        // All old links go first, or a swap of parent and child would be a loop for a moment.
        for (entity, id) in &revised {
            outcome.errors.extend(unlink(machine, *entity, *id).err());
        }
        for (entity, id) in revised {
            outcome.errors.extend(
                [link, configure, address]
                    .into_iter()
                    .filter_map(|step| step(machine, entity, id).err()),
            );
        }
    }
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

/// An entity's owner and its base. One that is not replicated counts as none.
fn links(machine: &ServerMachine, entity: EntityRef) -> (Option<Owner>, Option<AnyId>) {
    let owner = match machine.clients.id_of(entity.id()) {
        Some(client) => machine.server.stats(client).map(|_| Owner::Client(client)),
        None => {
            entity.get::<OwnedBy>().and_then(|owner| machine.ids.id_of(owner.0)).map(Owner::Actor)
        }
    };
    (owner, entity.get::<ChildOf>().and_then(|parent| machine.ids.id_of(parent.0)))
}

fn unlink(machine: &mut ServerMachine, entity: EntityRef, id: AnyId) -> Result<(), Error> {
    let ((owner, base), server) = (links(machine, entity), &mut machine.server);
    if server.direct_owner_of(id) != owner {
        server.clear_owner(id)?;
    }
    if server.base_of(id) != base {
        server.detach(id)?;
    }
    Ok(())
}

fn link(machine: &mut ServerMachine, entity: EntityRef, id: AnyId) -> Result<(), Error> {
    let ((owner, base), server) = (links(machine, entity), &mut machine.server);
    let attached = base.map_or(Ok(()), |base| server.attach(id, base));
    owner.map_or(Ok(()), |owner| server.set_owner(id, owner)).and(attached)
}

fn configure(machine: &mut ServerMachine, entity: EntityRef, id: AnyId) -> Result<(), Error> {
    // These go first and alone, so that a bad number cannot leave a secret entity open to all.
    machine.server.configure(id, |settings| {
        settings.always_relevant = entity.contains::<AlwaysRelevant>();
        settings.owner_only = entity.contains::<OwnerOnly>();
    })?;
    let server = &mut machine.server;
    let distance = server.configure(id, |it| {
        it.cull_distance = entity.get().map(|CullDistance(distance)| *distance)
    });
    let priority = server
        .configure(id, |it| it.priority = entity.get().map_or(1.0, |Priority(priority)| *priority));
    let rate =
        server.configure(id, |it| it.update_rate = entity.get().map(|UpdateRate(rate)| *rate));
    distance.and(priority).and(rate)
}

/// Sets an entity's groups, overrides and subscribers, and a client's own groups and viewers.
fn address(machine: &mut ServerMachine, entity: EntityRef, id: AnyId) -> Result<(), Error> {
    let groups = entity.get::<Groups>().map_or(Vec::new(), |groups| groups.0.clone());
    let connected = |entity: &Entity| {
        machine.clients.id_of(*entity).filter(|id| machine.server.stats(*id).is_some())
    };
    let clients = |list: Option<&Vec<Entity>>| {
        list.into_iter().flatten().filter_map(connected).collect::<Vec<_>>()
    };
    let hidden = clients(entity.get().map(|HiddenFrom(list)| list));
    let shown = clients(entity.get().map(|VisibleTo(list)| list));
    let shown =
        shown.into_iter().filter(|client| !hidden.contains(client)).map(|client| (client, true));
    let overrides = shown.chain(hidden.iter().map(|client| (*client, false))).collect();
    let subscribers = clients(entity.get().map(|Subscribers(list)| list));
    let Some(client) = connected(&entity.id()) else {
        return steps::set_audience(
            &mut machine.server,
            id,
            Audience { groups, overrides, subscribers },
        );
    };
    steps::set_audience(
        &mut machine.server,
        id,
        Audience { groups: Vec::new(), overrides, subscribers },
    )?;
    let viewers = entity.get::<Viewers>().into_iter().flat_map(|viewers| viewers.iter());
    let viewers = viewers.filter_map(|viewer| machine.ids.id_of(viewer)).collect();
    steps::set_membership(&mut machine.server, client, groups, viewers)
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
