//! Gives entities a tick's inputs for as long as that is being simulated.

use bevy_ecs::prelude::*;

use crate::registry::{CallAccess, Erased, Types};

/// The inputs that have been set, each with what it was before.
#[derive(Resource, Default)]
pub(crate) struct SetInputs(Vec<(Entity, usize, Box<Erased>)>);

impl SetInputs {
    /// Without a `value`, the input gets its default.
    pub(crate) fn set(
        world: &mut World,
        types: &Types,
        (entity, input): (Entity, usize),
        value: Option<Box<Erased>>,
    ) {
        if let CallAccess::Input { swap, .. } = types.call(input)
            && let Some(old) = swap(world, entity, value)
        {
            world.resource_mut::<Self>().0.push((entity, input, old));
        }
    }

    /// Gives the game its own values back.
    pub(crate) fn undo(world: &mut World, types: &Types) {
        while let Some((entity, input, old)) = world.resource_mut::<Self>().0.pop() {
            if let CallAccess::Input { swap, .. } = types.call(input) {
                swap(world, entity, Some(old));
            }
        }
    }
}
