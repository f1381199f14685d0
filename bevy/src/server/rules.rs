//! Tells netrole what an entity's components say of who gets it.

use bevy_ecs::prelude::*;
use netrole::ecs::server::{self as steps, Audience};
use netrole::{AnyId, Error, Owner};

use super::ServerMachine;
use crate::components::{
    AlwaysRelevant, CullDistance, Groups, HiddenFrom, OwnedBy, OwnerOnly, Priority, Replicated,
    Subscribers, UpdateRate, Viewers, VisibleTo,
};

/// The components that are read here.
pub(super) type Rules = (
    (Replicated, ChildOf, OwnedBy, Groups, VisibleTo, HiddenFrom, Subscribers),
    (AlwaysRelevant, OwnerOnly, CullDistance, Priority, UpdateRate),
);

fn ancestors(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    let parent_of = |entity: &Entity| Some(world.get::<ChildOf>(*entity)?.parent());
    // Bevy does not refuse a loop.
    std::iter::successors(parent_of(&entity), parent_of).take(world.entities().len() as usize)
}

/// An entity's owner, unless that is not replicated, and its nearest ancestor that is.
fn links(
    machine: &ServerMachine,
    world: &World,
    entity: EntityRef,
) -> (Option<Owner>, Option<AnyId>) {
    let owner = match machine.clients.id_of(entity.id()) {
        Some(client) => machine.server.stats(client).map(|_| Owner::Client(client)),
        None => {
            entity.get::<OwnedBy>().and_then(|owner| machine.ids.id_of(owner.0)).map(Owner::Actor)
        }
    };
    (owner, ancestors(world, entity.id()).find_map(|ancestor| machine.ids.id_of(ancestor)))
}

pub(super) fn unlink(
    machine: &mut ServerMachine,
    world: &World,
    entity: EntityRef,
    id: AnyId,
) -> Result<(), Error> {
    let ((owner, base), server) = (links(machine, world, entity), &mut machine.server);
    if server.direct_owner_of(id) != owner {
        server.clear_owner(id)?;
    }
    if server.base_of(id) != base {
        server.detach(id)?;
    }
    Ok(())
}

pub(super) fn link(
    machine: &mut ServerMachine,
    world: &World,
    entity: EntityRef,
    id: AnyId,
) -> Result<(), Error> {
    let ((owner, base), server) = (links(machine, world, entity), &mut machine.server);
    let attached = base.map_or(Ok(()), |base| server.attach(id, base));
    owner.map_or(Ok(()), |owner| server.set_owner(id, owner)).and(attached)
}

pub(super) fn configure(
    machine: &mut ServerMachine,
    world: &World,
    entity: EntityRef,
    id: AnyId,
) -> Result<(), Error> {
    // An ancestor that netrole has refused cannot pass on its secrecy.
    let is_stranded = ancestors(world, entity.id())
        .take_while(|ancestor| machine.ids.id_of(*ancestor).is_none())
        .any(|ancestor| world.get::<Replicated>(ancestor).is_some());
    // These go first and alone, so that a bad number cannot leave a secret entity open to all.
    machine.server.configure(id, |settings| {
        settings.always_relevant = entity.contains::<AlwaysRelevant>();
        settings.owner_only = entity.contains::<OwnerOnly>() || is_stranded;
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
pub(super) fn address(
    machine: &mut ServerMachine,
    entity: EntityRef,
    id: AnyId,
) -> Result<(), Error> {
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
