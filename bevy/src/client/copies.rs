//! Keeps a client's entities in step with what netrole has received: their markers, their parents and their end.

use std::collections::BTreeSet;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use netrole::AnyId;
use netrole::ecs::Happening;
use netrole::ecs::client as steps;

use super::{ClientMachine, NetClient};
use crate::components::{ConnectedClient, NetId, Owned, Predicted, Remote, Simulated};
use crate::machine::{self, EntityIds, Machine, SetInputs, entity_of};

/// It is there from a client's start until its entities have been despawned.
#[derive(Resource)]
pub(super) struct Copies {
    ids: Arc<EntityIds>,
    /// The entities that the game has despawned since the last [`sync`].
    despawned: Vec<AnyId>,
    /// Those that have gained or lost [`Predicted`].
    renamed: Vec<Entity>,
    /// Those whose parent would make a loop for now, since each link comes by itself.
    looped: BTreeSet<AnyId>,
}

pub(crate) fn observe(world: &mut World) {
    fn rename<E: EntityEvent>(event: On<E, Predicted>, copies: Option<ResMut<Copies>>) {
        if let Some(mut copies) = copies {
            copies.renamed.push(event.event_target());
        }
    }
    world.add_observer(rename::<Add>);
    world.add_observer(rename::<Remove>);
    world.add_observer(|removed: On<Remove, NetId>, copies: Option<ResMut<Copies>>| {
        if let Some(mut copies) = copies
            && let Some(id) = copies.ids.id_of(removed.entity)
        {
            copies.despawned.push(id);
        }
    });
}

pub(super) fn start(world: &mut World, machine: &ClientMachine) {
    let ids = Arc::clone(&machine.ids);
    world.insert_resource(Copies {
        ids,
        despawned: Vec::new(),
        renamed: Vec::new(),
        looped: BTreeSet::new(),
    });
}

/// For a client that has gone: despawns the server's entities.
pub(super) fn stop(world: &mut World) {
    for entity in world.remove_resource::<Copies>().map_or(Vec::new(), |copies| copies.ids.clear())
    {
        despawn(world, entity);
    }
}

fn despawn(world: &mut World, entity: Entity) {
    if let Ok(entity) = world.get_entity_mut(entity) {
        entity.despawn();
    }
}

/// Tells netrole what the game has done to the server's entities. It must not come in the middle of a rollback.
pub(crate) fn sync(world: &mut World) {
    let Some(mut copies) = world
        .get_resource_mut::<Copies>()
        .filter(|it| !it.despawned.is_empty() || !it.renamed.is_empty())
    else {
        return;
    };
    let (despawned, renamed) =
        (std::mem::take(&mut copies.despawned), std::mem::take(&mut copies.renamed));
    machine::with::<NetClient, _>(world, |machine, world| {
        for id in despawned {
            machine.entities().remove(id);
        }
        for entity in renamed {
            if let Some(id) = machine.ids.id_of(entity) {
                steps::set_predicted(
                    machine.client_mut(),
                    id,
                    world.get::<Predicted>(entity).is_some(),
                );
            }
        }
    });
}

/// Acts on all that netrole has caused. Calls are dropped unless it `triggers_calls`. `None` if the game has stopped the
/// client.
pub(super) fn act(world: &mut World, triggers_calls: bool) -> Option<()> {
    let machine = machine::get::<NetClient>(world)?;
    let (types, abandoned) = (machine.types.clone(), machine.store().take_abandoned());
    if !abandoned.is_empty() {
        (machine.owned, machine.own_entity) = Default::default();
        abandoned.into_iter().for_each(|entity| despawn(world, entity));
    }
    machine::apply_staged::<NetClient>(world, &types);
    while let Some(happening) = machine::get::<NetClient>(world)?.entities().next_happening() {
        match happening {
            Happening::Input { entity, call, value } => {
                SetInputs::set(world, &types, (entity_of(entity)?, call), Some(value))
            }
            Happening::Call(call) if triggers_calls => {
                machine::trigger::<NetClient>(world, &types, call, None)
            }
            Happening::Call(_) => {}
            Happening::Revised(id, entity) => _ = revise(world, id, entity_of(entity)?),
            Happening::Ended(id, entity) => end(world, id, entity_of(entity)?)?,
        }
    }
    for id in std::mem::take(&mut world.get_resource_mut::<Copies>()?.looped) {
        attach(world, id);
    }
    Some(())
}

fn mark<C: Component>(world: &mut World, entity: Entity, marker: Option<C>) {
    let Ok(mut entity) = world.get_entity_mut(entity) else { return };
    match (marker, entity.contains::<C>()) {
        (Some(marker), false) => _ = entity.insert(marker),
        (None, true) => _ = entity.remove::<C>(),
        _ => {}
    }
}

fn revise(world: &mut World, id: AnyId, entity: Entity) -> Option<()> {
    let (is_new, is_client) = world
        .get_entity(entity)
        .map(|it| (!it.contains::<Remote>(), it.contains::<ConnectedClient>()))
        .ok()?;
    let machine = machine::get::<NetClient>(world)?;
    // One that has ended since keeps what it had, for the calls that are still to be triggered.
    if machine.client().contains(id) && machine.ids.entity_of(id) == Some(entity) {
        let (is_owned, is_simulated) =
            (machine.client().owner_of(id).is_some(), machine.client().is_predicted(id));
        _ = if is_owned { machine.owned.insert(id, entity) } else { machine.owned.remove(&id) };
        if is_owned && is_client {
            machine.own_entity = Some(entity);
        }
        let children: Vec<_> =
            steps::attached_to(machine.client(), id).filter(|_| is_new).collect();
        mark(world, entity, Some(NetId(id)));
        for child in [id].into_iter().chain(children) {
            attach(world, child);
        }
        mark(world, entity, is_simulated.then_some(Simulated));
        mark(world, entity, is_owned.then_some(Owned));
    }
    mark(world, entity, Some(NetId(id)));
    mark(world, entity, Some(Remote));
    Some(())
}

/// Gives an entity the server's parent, if that is here. A parent of the game's own stays while the server names none.
fn attach(world: &mut World, id: AnyId) -> Option<()> {
    let machine = machine::get::<NetClient>(world)?;
    let ids = Arc::clone(&machine.ids);
    let (child, mut parent) =
        (ids.entity_of(id)?, machine.client().base_of(id).and_then(|base| ids.entity_of(base)));
    let parent_of = |entity: &Entity| world.get::<ChildOf>(*entity).map(ChildOf::parent);
    let old = parent_of(&child);
    parent = parent.filter(|parent| world.get_entity(*parent).is_ok());
    if parent != old && std::iter::successors(parent, parent_of).any(|ancestor| ancestor == child) {
        world.get_resource_mut::<Copies>()?.looped.insert(id);
        parent = None;
    }
    let mut child = world.get_entity_mut(child).ok()?;
    match parent {
        _ if parent == old => {}
        Some(parent) => _ = child.insert(ChildOf(parent)),
        None if old.is_some_and(|old| ids.id_of(old).is_some()) => _ = child.remove::<ChildOf>(),
        None => {}
    }
    Some(())
}

/// Despawns an entity, and none of the server's others with it: each of those has its own end.
fn end(world: &mut World, id: AnyId, entity: Entity) -> Option<()> {
    let types = machine::lend::<NetClient, _>(world, |machine| {
        machine.ids.withdraw(entity, id);
        steps::remap_holders(machine.client_mut(), id);
        if machine.owned.get(&id) == Some(&entity) {
            machine.owned.remove(&id);
        }
        machine.own_entity.take_if(|own| *own == entity);
        machine.types.clone()
    })?;
    machine::apply_staged::<NetClient>(world, &types);
    let ids = Arc::clone(&machine::get::<NetClient>(world)?.ids);
    let children = world.get::<Children>(entity).map_or(Vec::new(), |children| children.to_vec());
    for child in children.into_iter().filter(|child| ids.id_of(*child).is_some()) {
        mark::<ChildOf>(world, child, None);
    }
    ids.remove(entity);
    despawn(world, entity);
    Some(())
}
