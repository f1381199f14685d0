//! A client's part in each frame.

use bevy_ecs::prelude::*;
use bevy_state::state::NextState;
use bevy_time::{Real, Time};
use netrole::ecs::client as steps;

use super::{Connect, LocalServer, NetClient, NetReplay, Source, copies, prediction};
use crate::error::NetError;
use crate::machine;
use crate::registry::LocalHistories;
use crate::schedule::{self, ClientState, NetTick};

pub(crate) fn restore(world: &mut World) {
    lend_for_views(world, steps::hide_views);
}

pub(crate) fn smooth(world: &mut World) {
    lend_for_views(world, steps::show_views);
}

fn lend_for_views(world: &mut World, step: fn(&mut netrole::Client)) {
    if machine::get::<NetClient>(world)
        .is_some_and(|machine| steps::has_restless_views(machine.client()))
    {
        machine::lend::<NetClient, _>(world, |machine| step(machine.client_mut()));
        // An immutable component is written by inserting it.
        copies::act(world, true);
    }
}

/// Starts or stops the client, applies what has come, and rolls back if it must.
pub(crate) fn receive(world: &mut World) {
    let connect = machine::take_resource::<Connect>(world);
    let is_new = connect.is_some();
    if is_new {
        world.remove_resource::<NetClient>();
    }
    if world.contains_resource::<copies::Copies>() && !world.contains_resource::<NetClient>() {
        copies::stop(world);
        LocalHistories::clear(world);
        world.remove_resource::<LocalServer>().into_iter().for_each(LocalServer::stop);
        world.remove_resource::<NetReplay>();
    }
    if let Some(connect) = connect {
        connect.start(world);
    }
    read(world);
    let state =
        machine::get::<NetClient>(world).map_or(ClientState::Disconnected, |machine| match machine
            .client()
        {
            client if client.disconnect_reason().is_some() => ClientState::Disconnected,
            client
                if client.is_connected()
                    && (machine.own_entity.is_some() || machine.is_replay()) =>
            {
                ClientState::Connected
            }
            _ => ClientState::Connecting,
        });
    // Each client begins by entering `Connecting`, whatever state the last one was in.
    match is_new && state != ClientState::Disconnected {
        true => world.resource_mut::<NextState<_>>().set(ClientState::Connecting),
        false => schedule::enter(world, state),
    }
}

fn read(world: &mut World) -> Option<()> {
    let is_replay = machine::get::<NetClient>(world)?.is_replay();
    copies::sync(world);
    let dt = world.resource::<Time<Real>>().delta();
    let mut controls = is_replay.then(|| world.remove_resource::<NetReplay>()).flatten();
    let left_by_seek = machine::lend::<NetClient, _>(world, |machine| match &mut machine.source {
        Source::Server(client) => {
            steps::begin_frame(client, dt);
            None
        }
        Source::Replay(playback) => {
            controls.as_mut().and_then(|controls| controls.play(playback, dt))
        }
    })?;
    if let Some(mut controls) = controls {
        if let Some(error) = controls.take_error() {
            error.report(world);
        }
        world.insert_resource(controls);
        let machine = machine::get::<NetClient>(world)?;
        let (types, tick) = (machine.types.clone(), machine.client().predicted_tick());
        *world.resource_mut::<NetTick>() = NetTick::new(tick);
        // A resource outlives the entity that stood for it, but must not be there before its time.
        let left = left_by_seek.iter().flatten().map(|index| types.component(*index));
        for access in left.filter(|access| access.is_resource) {
            (access.remove)(world, Entity::PLACEHOLDER);
        }
    }
    copies::act(world, left_by_seek.is_none())?;
    copies::sync(world);
    prediction::roll_back(world)
}

/// Whether the client's ticks take the place of Bevy's own.
pub(crate) fn is_ticking(client: &NetClient) -> bool {
    client.is_connected() && !client.machine().is_replay()
}

/// Runs `FixedMain` and `Simulate` for each tick that is due, if the client is connected.
pub(crate) fn run_ticks(world: &mut World) -> Option<()> {
    if machine::get::<NetClient>(world)?.is_replay() {
        return None;
    }
    let (is_ticking, dt) = (is_ticking(world.resource()), world.resource::<Time<Real>>().delta());
    let ticks = machine::lend::<NetClient, _>(world, |machine| {
        steps::take_due_ticks(machine.client_mut(), dt)
    })?;
    for _ in 0..ticks {
        let tick = steps::begin_tick(machine::get::<NetClient>(world)?.client_mut());
        if let Some(tick) = tick.filter(|_| is_ticking) {
            machine::run_fixed_main(world, tick);
            copies::sync(world);
            prediction::predict(world, tick)?;
        } else if is_ticking {
            machine::skip_fixed_main(world);
        }
        machine::lend::<NetClient, _>(world, |machine| steps::end_tick(machine.client_mut()))?;
        copies::act(world, true)?;
    }
    let machine = machine::get::<NetClient>(world)?;
    machine.has_ticked = ticks > 0;
    steps::advance_views(machine.client_mut());
    let fraction = steps::tick_fraction(machine.client());
    is_ticking.then(|| machine::end_fixed_loop(world, fraction))
}

pub(crate) fn send(world: &mut World) -> Option<()> {
    copies::sync(world);
    let errors = machine::lend::<NetClient, _>(world, |machine| {
        machine.note_writable();
        if let Source::Server(client) = &mut machine.source {
            steps::end_frame(client, machine.has_ticked);
        }
        machine.client_mut().drain_errors()
    })?;
    // netrole has logged them.
    world.write_message_batch(errors.map(NetError::from));
    Some(())
}
