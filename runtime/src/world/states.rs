//! Calls `enter` and `exit` methods when an actor's state has changed.

use super::running::Task;
use super::{Cx, Entry, Error, Event, Slot, World};
use crate::schema::Erased;

/// More changes of state than this in a row are taken for an endless loop.
const MAX_STATE_CHANGES: usize = 64;

/// The task that checks an actor's state, unless one is queued already or it has not begun to play.
pub(super) fn state_check(entry: &mut Entry) -> Option<Task> {
    if !entry.has_begun || std::mem::replace(&mut entry.awaits_state_check, true) {
        return None;
    }
    let id = entry.id;
    Some(Box::new(move |world| {
        if let Some(slot) = world.find(id) {
            world.check_states(slot);
        }
    }))
}

impl World {
    /// Only queues the check: the caller may be about to lend the actor out.
    pub(super) fn check_states_soon(&mut self, slot: Slot) {
        self.deferred.extend(state_check(&mut self.actors[slot]));
    }

    pub(super) fn check_states(&mut self, slot: Slot) {
        // Running the actor marks it, which must not queue another check.
        self.actors[slot].awaits_state_check = true;
        if self.matching_states(slot, self.actors[slot].at_rest()) != self.actors[slot].states {
            self.run(slot, |actor, cx| cx.follow_states(actor))
                .unwrap_or_else(|error| self.report(error));
        }
        self.actors[slot].awaits_state_check = false;
    }

    fn matching_states(&self, slot: Slot, actor: &Erased) -> u128 {
        let kind = self.kind(slot);
        let matching =
            (0..kind.hooks.len()).filter(|index| (kind.dispatch.is_in_state)(actor, *index));
        matching.fold(0, |states, index| states | 1 << index)
    }
}

impl Cx<'_> {
    /// Takes the actor to be in its state without calling anything, and returns the old patterns.
    pub(super) fn assume_states(&mut self, actor: &Erased) -> u128 {
        let states = self.world.matching_states(self.slot, actor);
        std::mem::replace(&mut self.world.actors[self.slot].states, states)
    }

    pub(super) fn follow_states(&mut self, actor: &mut Erased) {
        if !self.world.actors[self.slot].has_states {
            return;
        }
        let kind = self.world.shared_kind(self.slot);
        for changes in 0.. {
            let (old, new) = (self.assume_states(actor), self.world.actors[self.slot].states);
            if old == new {
                break;
            }
            if changes == MAX_STATE_CHANGES {
                self.world.report(Error::StateLoop(self.any_id()));
                break;
            }
            for (event, chosen) in [(Event::Exit, old & !new), (Event::Enter, new & !old)] {
                for (index, hook) in kind.hooks.iter().enumerate() {
                    if hook.event == event
                        && chosen >> index & 1 == 1
                        && self.world.belongs_here(self.slot, *hook)
                    {
                        (kind.dispatch.hook)(actor, self, index);
                    }
                }
            }
        }
    }
}
