//! How deep the calls into game code are, and what waits for the outermost to return.

use std::collections::VecDeque;

use super::states::check_states;
use crate::interest::Slot;
use crate::schema::AnyId;
use crate::world::{Entry, World};

pub(crate) type Task = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// A task that does nothing if the actor has gone by the time it runs.
pub(crate) fn task_for(
    id: AnyId,
    task: impl FnOnce(&mut World, Slot) + Send + Sync + 'static,
) -> Task {
    Box::new(move |world| {
        if let Some(slot) = world.find(id) {
            task(world, slot);
        }
    })
}

#[derive(Default)]
pub(crate) struct CallStack {
    depth: u32,
    deferred: VecDeque<Task>,
    /// It comes before the next call.
    preamble: Option<Task>,
    /// The server or the client is in its `update`.
    is_updating: bool,
}

impl CallStack {
    #[inline]
    pub(super) fn enter(&mut self) {
        self.depth += 1;
    }

    #[inline]
    pub(super) fn leave(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn is_updating(&self) -> bool {
        self.is_updating
    }

    pub(super) fn set_updating(&mut self, is_updating: bool) {
        self.is_updating = is_updating;
    }

    /// Whether netrole has nothing under way, so that a panic may unwind into the game.
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.depth == 0 && !self.is_updating
    }

    pub(in crate::world) fn defer(&mut self, task: Task) {
        self.deferred.push_back(task);
    }

    pub(in crate::world) fn set_preamble(&mut self, task: Task) {
        self.preamble = Some(task);
    }

    #[inline]
    pub(super) fn take_preamble(&mut self) -> Option<Task> {
        self.preamble.take()
    }

    /// Queues one check of a changed actor's state. It cannot run now, because the caller may be
    /// about to lend the actor out.
    #[inline]
    pub(crate) fn defer_state_check(&mut self, entry: &mut Entry) {
        if entry.has_states
            && entry.has_begun
            && !std::mem::replace(&mut entry.awaits_state_check, true)
        {
            self.defer(task_for(entry.id, check_states));
        }
    }

    /// The oldest deferred task, unless this is a nested call.
    #[inline]
    pub(super) fn next_task(&mut self) -> Option<Task> {
        if self.depth == 1 { self.deferred.pop_front() } else { None }
    }
}
