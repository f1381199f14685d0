//! Puts what a save has into a world. All that can fail comes before the first actor is added.

use foldhash::HashMap;

use super::load::{Loaded, LoadedActor, load};
use super::ties::Tie;
use super::{ActorHeader, Header, Items, SaveError, WorldHeader};
use crate::interest::Slot;
use crate::replication::TimeScale;
use crate::schema::{AnyId, Origin, Pose, Renumbering};
use crate::wire::Mismatch;
use crate::world::running::{Due, Task, matching_states};
use crate::world::server_side::accounts::Kept;
use crate::world::{Error, Event, Owner, World};

/// Leaves room for the numbers that later saves reserve.
const MAX_RESERVED: u64 = 1 << 61;

/// For a new server's world, which starts at the save's time.
pub(crate) fn restore_world(
    world: &mut World,
    (header, own): (&Header, &WorldHeader),
    items: &mut dyn Items,
) -> Result<(), SaveError> {
    let WorldHeader {
        game_time, game_fraction, time_scale: factor, is_paused, level_epoch, ..
    } = *own;
    let is_in_range = TimeScale::FACTORS.contains(&factor)
        && (0.0..1.0).contains(&game_fraction)
        && own.reserved_ids.max(own.reserved_clients) < MAX_RESERVED
        && (level_epoch..AnyId::MAX_LEVEL_EPOCH).contains(&own.reserved_epochs);
    if !is_in_range {
        return Err(SaveError::Damaged("a number in its header is out of range"));
    }
    world
        .time
        .resume(TimeScale { after: world.tick(), game_time, factor, is_paused }, game_fraction);
    world.actors.skip_ids(own.reserved_ids);
    world.server.skip_epochs(own.reserved_epochs);
    world.level.restore(level_epoch, own.level.clone(), world.tick());
    for key in &own.destroyed {
        world.level.note_destroyed(AnyId::placed(level_epoch, *key));
    }
    let is_possible = |id: &AnyId| match id.origin() {
        Origin::Server => (1..=own.reserved_ids).contains(&id.number()),
        Origin::Level => id.level_epoch() == level_epoch && !world.level.has_lost(*id),
        Origin::Move => true,
        Origin::Client => false,
    };
    let loaded = load(world, header, items, &|id| Some(id).filter(is_possible))?;
    // The server has yet to be given its resources.
    let hooks = add(world, loaded)?;
    world.stack.set_preamble(hooks);
    Ok(())
}

/// `is_own` says that the save is of this world. Returns the new id of its first actor.
pub(crate) fn restore_actor(
    world: &mut World,
    (header, ActorHeader { ids, level, level_epoch }): (&Header, &ActorHeader),
    items: &mut dyn Items,
    is_own: bool,
) -> Result<AnyId, SaveError> {
    world.panics.check()?;
    let mut new_ids = HashMap::default();
    for &id in ids {
        let new = match id.origin() {
            Origin::Level => AnyId::placed(world.level.epoch(), id.level_key()),
            _ => world.actors.new_id(Origin::Server),
        };
        if id.origin() == Origin::Level && (world.find(new).is_some() || world.level.has_lost(new))
        {
            return Err(Error::KeyTaken(id.level_key()).into());
        }
        new_ids.insert(id, new);
    }
    let epochs = (level == world.level.name()).then_some((*level_epoch, world.level.epoch()));
    let renumbering = Renumbering { ids: new_ids.clone(), keeps_others: is_own, epochs };
    let loaded =
        renumbering.during(|| load(world, header, items, &|id| new_ids.get(&id).copied()))?;
    let (first, of_type) =
        ids.first().zip(header.types.first()).ok_or(SaveError::Damaged("it has no actor"))?;
    if !loaded.places.contains_key(&new_ids[first]) {
        let reason = Mismatch::new("the schema saves no type of that name");
        return Err(SaveError::Unfit { actor: *first, name: of_type.name.clone(), reason });
    }
    world.batch(|world| add(world, loaded).map(|hooks| hooks(world)))?;
    Ok(new_ids[first])
}

fn run_hooks(world: &mut World, ids: &[AnyId]) {
    for id in ids {
        if let Some(slot) = world.find(*id) {
            world.run_hooks(slot, Event::Restore);
        }
    }
}

fn has_several(loaded: &Loaded, next: fn(&Tie) -> Option<AnyId>) -> bool {
    loaded.actors.iter().any(|actor| actor.ties.iter().filter_map(next).count() > 1)
}

/// Whether following `next` from some actor leads back to it.
fn has_loop(loaded: &Loaded, next: fn(&Tie) -> Option<AnyId>) -> bool {
    let step = |place: usize| {
        let id = loaded.actors[place].ties.iter().find_map(next)?;
        loaded.places.get(&id).copied()
    };
    let mut reached_from = vec![None; loaded.actors.len()];
    (0..loaded.actors.len()).any(|start| {
        let mut chain = std::iter::successors(Some(start), |place| step(*place));
        chain.find_map(|place| reached_from[place].replace(start)) == Some(start)
    })
}

/// Adds the actors without running any of their code, and returns what runs their `restore` methods.
fn add(world: &mut World, mut loaded: Loaded) -> Result<Task, SaveError> {
    let owner = |tie: &Tie| if let Tie::Owner(id) = tie { Some(*id) } else { None };
    let base = |tie: &Tie| if let Tie::Base(id) = tie { Some(*id) } else { None };
    if has_several(&loaded, owner) || has_several(&loaded, base) {
        return Err(SaveError::Damaged("an actor has several owners or bases"));
    }
    if has_loop(&loaded, owner) || has_loop(&loaded, base) {
        return Err(SaveError::Damaged("an actor is its own owner or base"));
    }
    let actors = std::mem::take(&mut loaded.actors).into_iter();
    let (slots, ties): (Vec<_>, Vec<_>) = actors.map(|actor| insert(world, actor)).unzip();
    for (slot, ties) in slots.iter().zip(&ties) {
        tie(world, *slot, ties, &loaded);
    }
    // The old server may not have made the send that takes them off.
    for &slot in &slots {
        if world.actors[slot].is_torn_off {
            world.strand_riders(slot);
        }
    }
    let hooked = slots.iter().filter(|slot| world.kind(**slot).has_hooks(Event::Restore));
    let hooked: Vec<_> = hooked.map(|slot| world.actors[*slot].id).collect();
    for (slot, ties) in slots.iter().zip(&ties) {
        resume_states(world, *slot, ties);
    }
    // A field may name a timer that was dropped, and must not come to name another.
    world.timers.skip(loaded.timers_read);
    for (key, place, due) in std::mem::take(&mut loaded.timers) {
        if let Due::Expiry = due {
            world.actors[slots[place]].expiry = Some(key);
        }
        world.timers.insert(slots[place], key, due);
    }
    // A patch may have given a type its first lifespan.
    for &slot in &slots {
        let entry = &world.actors[slot];
        if entry.expiry.is_none() && entry.settings.lifespan.is_some() {
            world.restart_lifespan(slot);
        }
    }
    for account in std::mem::take(&mut loaded.accounts) {
        let is_waiting =
            |id: &AnyId| world.find(*id).is_some_and(|slot| world.actors[slot].owner.is_none());
        let actors = account.actors.into_iter().filter(is_waiting).collect();
        let kept = Kept { actors, groups: account.groups, viewers: account.viewers };
        world.server.accounts_mut().keep(account.key.into(), kept);
    }
    for (name, count) in loaded.dropped {
        world.report(Error::Dropped { name, count });
    }
    Ok(Box::new(move |world| run_hooks(world, &hooked)))
}

fn insert(world: &mut World, loaded: LoadedActor) -> (Slot, Vec<Tie>) {
    let slot = world.insert(loaded.id, loaded.kind, loaded.actor);
    world.actors[slot].settings = loaded.settings;
    world.actors[slot].has_had_ties = !loaded.ties.is_empty();
    (slot, loaded.ties)
}

fn tie(world: &mut World, slot: Slot, ties: &[Tie], loaded: &Loaded) {
    let id = world.actors[slot].id;
    for tie in ties {
        match *tie {
            Tie::Owner(owner)
                if loaded.places.contains_key(&owner) && !world.kind(slot).is_lendable =>
            {
                world.give_first_owner(slot, Owner::Actor(owner));
            }
            Tie::Base(base) if world.find(base).is_some() => world.link_base(slot, Some(base)),
            Tie::BasePose { location, rotation } if world.actors[slot].links.base.is_none() => {
                let own = world.own_pose(slot);
                world.put_at(slot, Pose::new(location, rotation).carry(own).limited_to(own));
            }
            Tie::Instigator(instigator) if instigator != AnyId::NOBODY => {
                world.link_instigator(slot, Some(instigator));
            }
            Tie::Group(group) => world.set_in_group(slot, group, true),
            Tie::Facing(direction) => world.set_facing(slot, direction),
            Tie::TornOff => world.actors[slot].is_torn_off = true,
            _ => {}
        }
    }
    if id.origin() == Origin::Level {
        let codec = world.codec(slot);
        let row = codec.row_of(&world.fields(slot), codec.descriptor().all);
        world.level.note_placed(id, slot, row);
    }
}

/// Has an actor be in the state in which it was saved, without entering it again.
fn resume_states(world: &mut World, slot: Slot, ties: &[Tie]) {
    world.actors[slot].has_begun = true;
    if !world.actors[slot].has_states {
        return;
    }
    let entered =
        ties.iter().find_map(|tie| if let Tie::Entered(hooks) = tie { Some(hooks) } else { None });
    let Some(entered) = entered else {
        world.actors[slot].states = matching_states(world, slot, world.fields(slot).into_struct());
        return;
    };
    let has =
        |(name, place): (&str, u8)| entered.iter().any(|hook| hook.0 == name && hook.1 == place);
    let hooks = world.kind(slot).hook_names().enumerate();
    world.actors[slot].states =
        hooks.fold(0, |all, (index, hook)| all | u128::from(has(hook)) << index);
    world.mark(slot);
}
