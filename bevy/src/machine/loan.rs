//! Takes a server or a client out of its resource, for calls into netrole.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use netrole::ecs::Mapping;

use super::{Machine, Side};

/// A machine that is out of its world. It goes back when this is dropped, also by a panic.
pub(crate) struct Loan<'w, S: Side> {
    world: &'w mut World,
    machine: Option<Box<S::Machine>>,
}

impl<'w, S: Side> Loan<'w, S> {
    fn new(world: &'w mut World) -> Option<Self> {
        let machine = world.get_resource_mut::<S>()?.bypass_change_detection().contents().take();
        machine.is_some().then_some(Self { world, machine })
    }

    /// A machine that can reach components.
    pub(crate) fn with_world(world: &'w mut World) -> Option<Self> {
        let mut loan = Self::new(world)?;
        loan.machine.as_mut()?.store().borrow_world(loan.world);
        Some(loan)
    }

    /// Has entities in fields and calls mapped by this machine, until the result is dropped.
    pub(crate) fn mapping(&mut self) -> Mapping {
        Mapping::new(self.store().ids().clone())
    }
}

impl<S: Side> Deref for Loan<'_, S> {
    type Target = S::Machine;

    fn deref(&self) -> &S::Machine {
        self.machine.as_ref().expect("it is there until the drop")
    }
}

impl<S: Side> DerefMut for Loan<'_, S> {
    fn deref_mut(&mut self) -> &mut S::Machine {
        self.machine.as_mut().expect("it is there until the drop")
    }
}

impl<S: Side> Drop for Loan<'_, S> {
    fn drop(&mut self) {
        if let Some(machine) = &mut self.machine {
            machine.store().return_world(self.world);
        }
        if let Some(mut side) = self.world.get_resource_mut::<S>() {
            *side.bypass_change_detection().contents() = self.machine.take();
        }
    }
}

/// For calls in which netrole reads or writes components. `None` if there is no such side.
pub(crate) fn lend<S: Side, R>(
    world: &mut World,
    work: impl FnOnce(&mut S::Machine) -> R,
) -> Option<R> {
    let mut loan = Loan::<S>::with_world(world)?;
    let _mapping = loan.mapping();
    Some(work(&mut loan))
}

/// For calls in which it does not, and for which the caller needs the world. That must run none of the game's code.
pub(crate) fn with<S: Side, R>(
    world: &mut World,
    work: impl FnOnce(&mut S::Machine, &mut World) -> R,
) -> Option<R> {
    let mut loan = Loan::<S>::new(world)?;
    let _mapping = loan.mapping();
    Some(work(loan.machine.as_mut()?, loan.world))
}
