//! Runs [`Simulate`](crate::Simulate) on a client: for a new tick, and again in a rollback.

use bevy_ecs::change_detection::Tick as ChangeTick;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use netrole::AnyId;
use netrole::ecs::Tick;
use netrole::ecs::client::{self as steps, Rollback};

use super::{ClientMachine, NetClient, Source, copies};
use crate::components::NetId;
use crate::error::NetError;
use crate::machine::{self, Machine, SetInputs, entity_of, key_of};
use crate::registry::{CallAccess, LocalHistories};
use crate::schedule::NetTick;

/// Makes a new tick's moves, and simulates it.
pub(super) fn predict(world: &mut World, tick: Tick) -> Option<()> {
    machine::with::<NetClient, _>(world, |ClientMachine { source, types, owned, .. }, world| {
        let Source::Server(client) = source else { return };
        for (index, access) in types.calls() {
            let CallAccess::Input { make_move, .. } = access else { continue };
            for (id, entity) in &*owned {
                make_move(client, world, (*entity, *id), index);
            }
        }
        steps::take_inputs(client);
    })?;
    let since = world.increment_change_tick();
    simulate(world, tick, false)?;
    note_side_effects(world, since)
}

/// Simulates a tick whose inputs netrole has listed.
fn simulate(world: &mut World, tick: Tick, is_replaying: bool) -> Option<()> {
    let machine = machine::get::<NetClient>(world)?;
    let (types, owned) = (machine.types.clone(), Vec::from_iter(machine.owned.values().copied()));
    // What the player holds now is not this tick's input, even if the tick has none.
    for (input, _) in types.calls() {
        for entity in &owned {
            SetInputs::set(world, &types, (*entity, input), None);
        }
    }
    if copies::act(world, true).is_some() {
        machine::simulate(world, tick, is_replaying);
    }
    SetInputs::undo(world, &types);
    let client = machine::get::<NetClient>(world)?.client();
    if let Some(oldest) = steps::oldest_tick(client) {
        LocalHistories::save(world, tick.own, oldest);
    }
    Some(())
}

/// Compares the predicted entities with the server's word, and runs the ticks since again if any was wrong.
pub(super) fn roll_back(world: &mut World) -> Option<()> {
    let mut rollback =
        machine::lend::<NetClient, _>(world, |machine| Rollback::begin(machine.client_mut()))??;
    if let Some(start) = rollback.start() {
        copies::act(world, true)?;
        LocalHistories::restore(world, start);
        let since = world.increment_change_tick();
        while let Some(tick) = machine::lend::<NetClient, _>(world, |machine| {
            rollback.next_tick(machine.client_mut())
        })? {
            let unborn = steps::unborn(machine::get::<NetClient>(world)?.client())
                .filter_map(entity_of)
                .collect();
            disable_only(world, unborn)?;
            simulate(world, tick, true)?;
        }
        disable_only(world, Vec::new())?;
        copies::act(world, true)?;
        note_side_effects(world, since)?;
    }
    machine::lend::<NetClient, _>(world, |machine| rollback.finish(machine.client_mut()))?;
    copies::act(world, true)
}

/// Keeps predicted spawns out of the ticks from before they were made.
fn disable_only(world: &mut World, unborn: Vec<Entity>) -> Option<()> {
    let disabled = machine::get::<NetClient>(world)?.unborn.clone();
    for entity in disabled.into_iter().filter(|entity| !unborn.contains(entity)) {
        enable(world, entity);
    }
    for entity in unborn {
        if world.get_entity(entity).is_ok_and(|it| !it.contains::<Disabled>()) {
            machine::get::<NetClient>(world)?.unborn.push(entity);
            world.entity_mut(entity).insert(Disabled);
        }
    }
    Some(())
}

/// Undoes that for one. It leaves an entity that the game has disabled as it is.
fn enable(world: &mut World, entity: Entity) -> Option<()> {
    let unborn = &mut machine::get::<NetClient>(world)?.unborn;
    unborn.remove(unborn.iter().position(|other| *other == entity)?);
    world.get_entity_mut(entity).ok()?.remove::<Disabled>();
    Some(())
}

/// Has netrole put back what predicted systems have written to the server's fields, unless the server does the same.
fn note_side_effects(world: &mut World, since: ChangeTick) -> Option<()> {
    let changed = machine::with::<NetClient, _>(world, |machine, world| {
        let mut changed = Vec::new();
        // A client that predicts nothing runs nothing ahead of the server.
        if steps::oldest_tick(machine.client()).is_some() {
            world.last_change_tick_scope(since, |world| {
                for (component, scan) in (0..).zip(&mut machine.scans) {
                    scan(world, &mut |found| {
                        changed.extend(found.iter().map(|(id, _)| (*id, component)))
                    });
                }
            });
        }
        changed
    })?;
    if changed.is_empty() {
        return Some(());
    }
    machine::lend::<NetClient, _>(world, |machine| {
        for (id, component) in changed {
            steps::note_side_effect(machine.client_mut(), id, component);
        }
    })
}

/// Spawns an entity for a move of `spawner`. In a replay, the one from the first run takes part from here on.
pub(crate) fn spawn_predicted(
    world: &mut World,
    spawner: Entity,
    bundle: impl Bundle,
) -> Option<()> {
    let is_replaying = world.resource::<NetTick>().is_replaying();
    let machine = machine::get::<NetClient>(world)?;
    let spawner = machine.ids.id_of(spawner)?;
    let id = machine.entities().next_spawn_id(spawner)?;
    if is_replaying {
        let entity = machine.ids.entity_of(id)?;
        return enable(world, entity);
    }
    let entity = world.spawn(bundle).id();
    add_predicted(world, entity, id)
}

fn add_predicted(world: &mut World, entity: Entity, id: AnyId) -> Option<()> {
    let machine = machine::get::<NetClient>(world)?;
    machine.ids.insert(entity, id);
    let types = machine.types.clone();
    world.get_entity_mut(entity).ok()?.insert(NetId(id));
    let components = types.components_of(world.get_entity(entity).ok()?);
    let outcome = machine::lend::<NetClient, _>(world, |machine| {
        steps::add_predicted(machine.client_mut(), key_of(entity), id, &components)
    })?;
    if let Err(error) = outcome {
        NetError::from(error).report(world);
    }
    copies::act(world, true)
}
