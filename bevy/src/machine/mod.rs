//! What a server and a client both do to join netrole to a world.
//!
//! netrole cannot borrow a world for longer than a call, and its own state lies in a resource of that world. So for
//! each call the resource's contents are taken out, and the world is swapped into the [`WorldStore`] that netrole
//! holds. None of the game's code runs until both are back.

mod entity_ids;
mod inputs;
mod loan;
mod requests;
mod store;
mod ticks;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use netrole::ecs::{Entities, ReceivedCall};

pub(crate) use entity_ids::EntityIds;
pub(crate) use inputs::SetInputs;
pub(crate) use loan::{Loan, lend, with};
pub(crate) use requests::Requests;
pub(crate) use store::{WorldStore, entity_of, key_of};
pub(crate) use ticks::{
    end_fixed_loop, restore_timestep, run_fixed_main, simulate, skip_fixed_main,
};

use crate::registry::{CallAccess, Types};

/// The resource of a server or of a client.
pub(crate) trait Side: Resource<Mutability = Mutable> {
    type Machine: Machine;

    /// It is empty only during a call into netrole.
    fn contents(&mut self) -> &mut Option<Box<Self::Machine>>;
}

/// What that holds.
pub(crate) trait Machine: Send + Sync + 'static {
    fn entities(&mut self) -> Entities<'_>;

    fn store(&mut self) -> &mut WorldStore {
        self.entities().ecs().expect("a machine has its store from the start")
    }
}

/// For work that needs nothing else of the world, and maps no entity. `None` if there is no such side.
pub(crate) fn get<S: Side>(world: &mut World) -> Option<&mut S::Machine> {
    world.get_resource_mut::<S>()?.into_inner().contents().as_deref_mut()
}

/// `World::remove_resource`, which is slow for a resource that the world has had before and lacks now.
pub(crate) fn take_resource<R: Resource>(world: &mut World) -> Option<R> {
    world.contains_resource::<R>().then(|| world.remove_resource())?
}

/// Makes the insertions and removals that netrole has asked for, and so runs the game's observers.
pub(crate) fn apply_staged<S: Side>(world: &mut World, types: &Types) {
    // One at a time, so that an observer which calls into netrole finds the rest.
    while let Some((entity, component, value)) =
        get::<S>(world).and_then(|machine| machine.store().next_staged())
    {
        let access = types.component(component);
        match value {
            Some(value) => (access.insert)(world, entity, value),
            None => (access.remove)(world, entity),
        }
    }
}

/// Triggers a call that has come from a `client` or from the server, and answers it if its caller is waiting.
pub(crate) fn trigger<S: Side>(
    world: &mut World,
    types: &Types,
    mut call: ReceivedCall,
    client: Option<Entity>,
) {
    let (CallAccess::Call { trigger, answer, .. }, Some(value)) =
        (*types.call(call.call), call.value.take())
    else {
        return;
    };
    let entity = entity_of(call.entity).filter(|entity| world.get_entity(*entity).is_ok());
    let reply = entity.and_then(|entity| trigger(world, entity, client, value));
    with::<S, _>(world, |machine, _| match reply {
        Some(reply) => answer(machine.entities(), &call, &*reply),
        None => machine.entities().refuse(&call),
    });
}
