//! A server's part in each frame.

use bevy_ecs::prelude::*;
use bevy_state::state::State;
use bevy_time::{Real, Time};
use netrole::ecs::Happening;
use netrole::ecs::server as steps;

use super::originals::{self, Revisions, sync};
use super::{NetServer, Serve, clients};
use crate::error::NetError;
use crate::machine::{self, Machine, SetInputs, entity_of};
use crate::schedule::{self, ServerState};

/// Starts or stops the server, reads packets, and acts on logins and calls.
pub(crate) fn receive(world: &mut World) {
    if world.contains_resource::<Serve>() {
        world.remove_resource::<NetServer>();
    }
    if world.contains_resource::<Revisions>() && !world.contains_resource::<NetServer>() {
        originals::stop(world);
    }
    // The game gets a frame in `Stopped`, to clear the last server's level away.
    if *world.resource::<State<ServerState>>() == ServerState::Stopped
        && let Some(serve) = machine::take_resource::<Serve>(world)
    {
        NetServer::start(world, serve);
    }
    let is_running = world.contains_resource::<NetServer>();
    schedule::enter(world, if is_running { ServerState::Running } else { ServerState::Stopped });
    if !is_running {
        return;
    }
    // Who owns what must be known before a call is judged.
    sync(world);
    let dt = world.resource::<Time<Real>>().delta();
    machine::lend::<NetServer, _>(world, |machine| {
        (machine.frame, machine.has_time) =
            (steps::begin_frame(&mut machine.server, dt), !dt.is_zero());
    });
    // What a client sent before it left still counts.
    act(world);
    clients::attend(world);
}

/// Applies owners' writes and inputs, and triggers calls. `None` if the game has stopped the server.
fn act(world: &mut World) -> Option<()> {
    let types = machine::get::<NetServer>(world)?.types.clone();
    machine::apply_staged::<NetServer>(world, &types);
    while let Some(happening) = machine::get::<NetServer>(world)?.entities().next_happening() {
        match happening {
            Happening::Input { entity, call, value } => {
                SetInputs::set(world, &types, (entity_of(entity)?, call), Some(value))
            }
            Happening::Call(call) => {
                sync(world);
                let machine = machine::get::<NetServer>(world)?;
                let client = call.caller.and_then(|caller| machine.clients.entity_of(caller));
                let is_authorised = steps::authorise(&mut machine.server, &call);
                match client.filter(|_| is_authorised) {
                    Some(client) => {
                        machine::trigger::<NetServer>(world, &types, call, Some(client))
                    }
                    None => machine.entities().refuse(&call),
                }
            }
            Happening::Revised(..) | Happening::Ended(..) => {}
        }
    }
    Some(())
}

/// Runs `FixedMain` and `Simulate` for each tick that is due.
pub(crate) fn run_ticks(world: &mut World) -> Option<()> {
    let machine = machine::get::<NetServer>(world)?;
    let (types, ticks) = (machine.types.clone(), machine.frame.ticks);
    for ticks_to_come in (0..ticks).rev() {
        sync(world);
        let tick = machine::with::<NetServer, _>(world, |machine, _| {
            steps::begin_tick(&mut machine.server, ticks_to_come)
        })?;
        act(world);
        if let Some(tick) = tick {
            machine::run_fixed_main(world, tick);
            sync(world);
            machine::simulate(world, tick, false);
        } else {
            machine::skip_fixed_main(world);
        }
        SetInputs::undo(world, &types);
        steps::end_tick(&mut machine::get::<NetServer>(world)?.server);
    }
    let fraction = steps::tick_fraction(&machine::get::<NetServer>(world)?.server);
    machine::end_fixed_loop(world, fraction);
    Some(())
}

pub(crate) fn send(world: &mut World) -> Option<()> {
    let machine = machine::get::<NetServer>(world)?;
    // Only a frame with a tick sends, or one in which time stands still or a recording must end.
    let may_send =
        machine.frame.ticks > 0 || !machine.has_time || steps::has_shut_down(&machine.server);
    sync(world);
    if may_send {
        originals::note_changes(world);
    }
    let errors = machine::lend::<NetServer, _>(world, |machine| {
        steps::end_frame(&mut machine.server, std::mem::take(&mut machine.frame));
        machine.server.drain_errors()
    })?;
    // netrole has logged them.
    world.write_message_batch(errors.map(NetError::from));
    clients::attend(world)
}
