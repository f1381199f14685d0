//! Lag compensation: copies `rewind` fields into each actor's history, and reads them back.

use crate::interest::Slot;
use crate::prediction::{SendTime, viewpoint_at};
use crate::schema::Id;
use crate::smoothing::Projection;
use crate::world::{Actor, Entry, World};

pub(crate) fn record_rewind<A: Actor>(entry: &mut Entry, snap: Option<f64>, time: &SendTime) {
    if let Some(value) = entry.at_rest().downcast_ref().map(A::Rewound::of) {
        let attachment = entry.links.into();
        entry.history.record(value, attachment, snap, time);
    }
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
    let now = world.seconds_at(world.tick());
    let send_interval = world.seconds_at(world.server.send_interval().into());
    let horizon = now - world.server.max_rewind().as_secs_f64();
    for slot in slots {
        let entry = &mut world.actors[*slot];
        let kind = &world.kinds[entry.kind];
        let descriptor = kind.codec.descriptor();
        if descriptor.rewound != 0 && !entry.is_gone() {
            let time = SendTime { now, interval: kind.update_interval(send_interval), horizon };
            (kind.dispatch.record_rewind)(entry, descriptor.snap, &time);
        }
    }
}

pub(in crate::world) fn rewound<A: Actor>(world: &World, id: Id<A>) -> Option<A::Rewound> {
    let entry = &world.actors[world.find(id.any())?];
    match world.moves.viewpoint {
        Some(viewpoint) => {
            entry.history.as_seen(viewpoint, world.time.clock(), world.server.max_rewind())
        }
        None => entry.value.as_deref()?.downcast_ref().map(A::Rewound::of),
    }
}
