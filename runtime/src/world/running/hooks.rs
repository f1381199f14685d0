//! Calls `#[on]` methods where they belong: ticks and events.

use super::Due;
use super::states::check_states;
use crate::interest::Slot;
use crate::schema::{AnyId, Role, bit};
use crate::state::Boxed;
use crate::world::{Event, HookInfo, Membership, World, entities, moves};

impl World {
    /// Runs one fixed tick: timers, then each actor's tick methods, type by type.
    pub(crate) fn run_tick(&mut self) {
        self.batch(|_| ());
        while let Some((slot, due)) = self.timers.pop_due(self.time.game_ticks()) {
            self.batch(|world| world.run_timer(slot, due));
        }
        // The list is made first, so an actor that a tick method spawns waits for the next tick.
        let ticking = self.kinds.iter().filter(|(_, kind)| kind.has_hooks(Event::Tick));
        let slots: Vec<_> =
            ticking.flat_map(|(kind, _)| self.actors.of_kind(kind)).copied().collect();
        let ids: Vec<_> = slots.iter().map(|slot| self.actors[*slot].id).collect();
        for (index, (&slot, id)) in slots.iter().zip(ids).enumerate() {
            self.actors.prefetch_ahead(&slots, index);
            let entry = &self.actors[slot];
            let is_ticking = entry.role != Role::DumbProxy || self.holder(slot).is_some();
            if entry.id == id && !entry.is_gone() && is_ticking {
                match entry.membership {
                    Membership::Whole => moves::run_tick_methods(self, slot),
                    _ => self.run_hooks(slot, Event::Tick),
                }
            }
        }
    }

    fn run_timer(&mut self, slot: Slot, due: Due) {
        match due {
            Due::Closure(task) => task(self),
            Due::Expiry => self.doom(slot),
            Due::Method(index, arguments) => {
                let run = self.kind(slot).dispatch.timers()[index].run;
                self.run(slot, |actor, cx| run(actor, cx, arguments))
                    .unwrap_or_else(|error| self.report(error));
            }
        }
    }

    /// Whether this machine runs the hook for this actor.
    pub(super) fn belongs_here(&self, slot: Slot, hook: HookInfo) -> bool {
        if hook.needs_authority {
            return self.is_server();
        }
        // A lent actor is moved by its holder alone.
        if hook.event == Event::Tick && self.holder(slot).is_some() {
            return !self.is_server();
        }
        // A client hears of a change of owner only if it is the old or the new one.
        hook.is_simulated
            || hook.event == Event::OwnerChanged
            || self.actors[slot].is_member()
                && matches!(hook.event, Event::Tick | Event::Enter | Event::Exit)
            || matches!(self.actors[slot].role, Role::Authority | Role::AutonomousProxy)
    }

    pub(crate) fn run_hooks(&mut self, slot: Slot, event: Event) {
        self.run_chosen_hooks(slot, event, u128::MAX);
    }

    /// `chosen` has a bit for each of the type's hooks.
    fn run_chosen_hooks(&mut self, slot: Slot, event: Event, chosen: u128) {
        self.batch(|world| {
            let dispatch = world.kind(slot).dispatch;
            for index in 0..world.kind(slot).hooks.len() {
                let hook = world.kind(slot).hooks[index];
                if hook.event != event
                    || chosen >> index & 1 == 0
                    || !world.belongs_here(slot, hook)
                {
                    continue;
                }
                // A state's tick waits for its `enter`, and stops as soon as the state is left.
                let entry = &world.actors[slot];
                let is_in_state =
                    |actor| entry.states >> index & 1 == 1 && dispatch.is_in_state(actor, index);
                if event == Event::Tick
                    && entry.has_states
                    && !entry.value.actor().is_some_and(is_in_state)
                {
                    continue;
                }
                if let Err(error) = world.run(slot, |actor, cx| dispatch.run_hook(actor, cx, index))
                {
                    world.report(error);
                }
            }
        });
    }

    /// Runs the notifies of the fields that had `old_values`.
    pub(crate) fn notify(&mut self, id: AnyId, old_values: Vec<Boxed>) {
        let Some(slot) = self.find(id).filter(|_| !old_values.is_empty()) else { return };
        if self.is_entity(slot) {
            // An entity's only such fields are those that name others, which may have just come.
            return entities::remap(
                self,
                slot,
                old_values.iter().fold(0, |all, (field, _)| all | bit(*field)),
            );
        }
        let notify = self.kind(slot).dispatch.notify;
        let outcome = self.run(slot, |actor, cx| {
            old_values.into_iter().for_each(|(field, old)| notify(actor, cx, field, old));
        });
        outcome.unwrap_or_else(|error| self.report(error));
    }

    pub(crate) fn begin_play(&mut self, slot: Slot) {
        self.batch(|world| {
            world.run_hooks(slot, Event::BeginPlay);
            world.actors[slot].has_begun = true;
            if world.actors[slot].has_states {
                check_states(world, slot);
            }
        });
    }

    pub(in crate::world) fn end_play(&mut self, slot: Slot) {
        if std::mem::take(&mut self.actors[slot].has_begun) {
            self.run_chosen_hooks(slot, Event::Exit, self.actors[slot].states);
            self.run_hooks(slot, Event::EndPlay);
        }
    }
}
