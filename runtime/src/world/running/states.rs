//! Calls `enter` and `exit` methods when an actor's state has changed.

use crate::interest::Slot;
use crate::schema::Erased;
use crate::world::{Cx, Error, Event, World};

/// More changes of state than this in a row are taken for an endless loop.
const MAX_STATE_CHANGES: usize = 64;

pub(super) fn check_states(world: &mut World, slot: Slot) {
    // Running the actor marks it, which must not queue another check.
    world.actors[slot].awaits_state_check = true;
    if matching_states(world, slot, world.fields(slot).into_struct()) != world.actors[slot].states {
        world
            .run(slot, |actor, cx| follow_states(cx, actor))
            .unwrap_or_else(|error| world.report(error));
    }
    world.actors[slot].awaits_state_check = false;
}

pub(in crate::world) fn matching_states(world: &World, slot: Slot, actor: &Erased) -> u128 {
    let kind = world.kind(slot);
    let matching = (0..kind.hooks.len()).filter(|index| kind.dispatch.is_in_state(actor, *index));
    matching.fold(0, |states, index| states | 1 << index)
}

/// Records which patterns the actor matches now, without calling any method. Returns the old bits.
pub(in crate::world) fn assume_states(cx: &mut Cx, actor: &Erased) -> u128 {
    let states = matching_states(cx.world, cx.slot, actor);
    std::mem::replace(&mut cx.world.actors[cx.slot].states, states)
}

/// Runs `exit` and `enter` methods until the state stops changing.
pub(in crate::world) fn follow_states(cx: &mut Cx, actor: &mut Erased) {
    if !cx.world.actors[cx.slot].has_states {
        return;
    }
    let kind = cx.world.shared_kind(cx.slot);
    for changes in 0.. {
        let (old, new) = (assume_states(cx, actor), cx.world.actors[cx.slot].states);
        if old == new {
            break;
        }
        if changes == MAX_STATE_CHANGES {
            cx.world.report(Error::StateLoop(cx.any_id()));
            break;
        }
        for (event, chosen) in [(Event::Exit, old & !new), (Event::Enter, new & !old)] {
            for (index, hook) in kind.hooks.iter().enumerate() {
                if hook.event == event
                    && chosen >> index & 1 == 1
                    && cx.world.belongs_here(cx.slot, *hook)
                {
                    kind.dispatch.run_hook(actor, cx, index);
                }
            }
        }
    }
}
