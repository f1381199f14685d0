//! Runs the game's schedules for one of netrole's ticks, with Bevy's clocks set for it.

use std::time::Duration;

use bevy_app::FixedMain;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use netrole::ecs::Tick;

use crate::schedule::{NetTick, Simulate};

/// The game's own fixed timestep, while netrole's stands in for it.
#[derive(Resource)]
struct OwnTimestep(Duration);

/// For a frame that has none of netrole's ticks to run.
pub(crate) fn restore_timestep(world: &mut World) {
    if let Some(OwnTimestep(own)) = super::take_resource(world) {
        world.resource_mut::<Time<Fixed>>().set_timestep(own);
    }
}

pub(crate) fn run_fixed_main(world: &mut World, tick: Tick) {
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    let timestep = fixed.timestep();
    fixed.set_timestep(tick.length);
    fixed.advance_by(tick.dt);
    let time = fixed.as_generic();
    if timestep != tick.length {
        world.get_resource_or_insert_with(|| OwnTimestep(timestep));
    }
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    *world.resource_mut::<NetTick>() = NetTick::new(tick.server);
    // A game need not have the schedule.
    _ = world.try_run_schedule(FixedMain);
    *world.resource_mut::<Time>() = outer;
}

/// For a tick of a pause. Bevy keeps all messages until `FixedMain` has run, or says that it has.
pub(crate) fn skip_fixed_main(world: &mut World) {
    // It cannot fail, since its one parameter is optional.
    _ = world.run_system_cached(bevy_ecs::message::signal_message_update_system);
}

/// `Time` is the server's game time here, which is the same for a tick wherever and however often that runs.
pub(crate) fn simulate(world: &mut World, tick: Tick, is_replaying: bool) {
    let mut time = Time::<()>::default();
    time.advance_to(tick.elapsed.saturating_sub(tick.dt));
    time.advance_by(tick.dt);
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    *world.resource_mut::<NetTick>() = NetTick::simulating(tick.server, is_replaying);
    _ = world.try_run_schedule(Simulate);
    *world.resource_mut::<NetTick>() = NetTick::new(tick.server);
    *world.resource_mut::<Time>() = outer;
}

/// Leaves the fixed clock as Bevy's own loop would, with this `fraction` of a tick left over.
pub(crate) fn end_fixed_loop(world: &mut World, fraction: f64) {
    let mut fixed = world.resource_mut::<Time<Fixed>>();
    let (old, new) = (fixed.overstep(), fixed.timestep().mul_f64(fraction));
    fixed.discard_overstep(old);
    fixed.accumulate_overstep(new);
}
