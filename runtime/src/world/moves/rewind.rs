//! Lag compensation: copies `rewind` fields into each actor's history, and reads them back.

use crate::interest::{Population, Slot};
use crate::prediction::{SendTime, viewpoint_at};
use crate::replication::Turns;
use crate::schema::{AnyId, Id, Pose};
use crate::smoothing::{Blend, Projection};
use crate::state::StructCodec;
use crate::world::{Actor, Entry, World, entities};

pub(crate) fn record_rewind<A: Actor>(entry: &mut Entry, codec: &StructCodec, time: &SendTime) {
    let mut history = std::mem::take(&mut entry.history);
    if let Some(actor) = entry.value.actor().and_then(|actor| actor.downcast_ref()) {
        history.record::<A, A::Rewound>((actor, codec), entry.links.into(), time);
    }
    entry.history = history;
}

/// On a client, once a frame: notes what its views show, for the calls that it makes next.
pub(crate) fn note_viewpoint(world: &mut World, drawn_seconds: f64, newest: u64) {
    if world.kinds.has_rewind() {
        world.moves.viewpoint = Some(viewpoint_at(drawn_seconds, newest, world.time.clock()));
    }
}

/// On the server: records the actors whose changes go out in this send. Clients draw between
/// these states, so a history of every tick would not be what they saw.
pub(in crate::world) fn record_histories(world: &mut World, slots: &[Slot]) {
    if !world.kinds.has_rewind() {
        return;
    }
    let (clock, send_ticks) = (world.time.clock(), world.server.send_interval());
    let previous_tick = world.server.note_send(clock.tick);
    let [previous, now, send_interval] =
        [previous_tick, clock.tick, send_ticks.into()].map(|ticks| clock.seconds_in(ticks));
    let horizon = now - world.server.max_rewind().as_secs_f64();
    // Where the send rate does not divide the tick rate, sends may be half of the interval apart.
    let next_send = clock.tick + u64::from(send_ticks.div_ceil(2));
    for slot in slots {
        let entry = &mut world.actors[*slot];
        let kind = &world.kinds[entry.kind];
        if kind.codec.descriptor().rewound == 0 || entry.is_gone() {
            continue;
        }
        let turns = Turns::new(entry.id, entry.settings.update_rate);
        // A dormant actor's update says itself that no more motion follows.
        let rest_notice = match entry.settings.dormant {
            true => now,
            false => clock.seconds_in(turns.next(clock).max(next_send)),
        };
        let (interval, is_turn) =
            (kind.update_interval(send_interval), turns.has_one_since(previous_tick, clock));
        let time = SendTime { now, previous, interval, is_turn, rest_notice, horizon };
        match kind.is_entity() {
            true => entities::record_rewind(world, *slot, &time),
            false => (kind.dispatch.record_rewind)(entry, &kind.codec, &time),
        }
    }
}

fn as_seen<V: Blend>(world: &World, slot: Slot) -> Option<(V, Option<AnyId>)> {
    let (history, viewpoint) = (&world.actors[slot].history, world.moves.viewpoint?);
    history.as_seen(viewpoint, world.time.clock(), world.server.max_rewind())
}

pub(in crate::world) fn rewound<A: Actor>(world: &World, id: Id<A>) -> Option<A::Rewound> {
    let slot = world.find(id.any())?;
    match world.moves.viewpoint {
        Some(_) => Some(as_seen(world, slot)?.0),
        None => world.actors[slot].value.actor()?.downcast_ref().map(A::Rewound::of),
    }
}

/// The parts of an actor's pose that are `rewind` fields, as the caller saw them, and its base then.
pub(crate) fn seen_pose<A: Actor>(world: &World, slot: Slot) -> Option<(Pose, Option<AnyId>)> {
    let (seen, base) = as_seen::<A::Rewound>(world, slot)?;
    Some((Pose::new(seen.place(), seen.rotation()), base))
}

/// An actor's own pose as the caller saw it, and its base then. What is not `rewind` is as it is now.
pub(in crate::world) fn rewound_link(world: &World, slot: Slot) -> Option<(Pose, Option<AnyId>)> {
    let (now, base) = (world.own_pose(slot), world.actors[slot].links.base);
    if world.moves.viewpoint.is_none() || world.codec(slot).descriptor().rewound == 0 {
        return Some((now, base));
    }
    let (seen, old_base) = (world.kind(slot).dispatch.seen_pose)(world, slot)?;
    Some((
        seen.or(now),
        if seen.location.is_none() && now.location.is_some() { base } else { old_base },
    ))
}

/// An actor's pose in the world as the caller saw it. If a base of that time has gone, it is the present one.
pub(in crate::world) fn rewound_pose(world: &World, id: AnyId) -> Option<Pose> {
    let slot = world.find(id)?;
    let link = |id| rewound_link(world, world.find(id)?);
    Pose::of_links(rewound_link(world, slot)?, world.slot_count(), link)
        .or_else(|| world.pose(slot))
}
