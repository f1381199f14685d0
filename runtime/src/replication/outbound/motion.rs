//! What a client needs in order to draw an actor between updates, and can do without.
//!
//! When `interpolate` fields stop changing, one more update says so, or the client would carry the
//! motion on. With a `tolerance`, the server follows the client's extrapolation and stays silent
//! while that is good enough.

use super::record::Records;
use super::{Publisher, Shared};
use crate::replication::update::{Handle, Timing};
use crate::schema::{FieldMask, Point, distance_squared, moved};
use crate::smoothing::MAX_EXTRAPOLATION;
use crate::world::World;

/// The next update must be there before the client gives up extrapolating.
const MAX_SILENCE: f64 = MAX_EXTRAPOLATION * 0.8;

/// The line along which a client takes an actor to be moving.
#[derive(Clone, Copy)]
pub(super) struct Reckoning {
    tick: u64,
    location: Point,
    velocity: Option<Point>,
}

impl Records {
    #[inline]
    pub(super) fn timing(&self, world: &World, handle: Handle) -> Timing {
        let Some(moved_in) = self.moved_in.get(handle).filter(|tick| **tick > 0) else {
            return Timing::RESTING;
        };
        let age = Some(world.tick - moved_in).filter(|age| *age <= world.tick_rate.into());
        Timing { age: age.unwrap_or_default() as u16, is_resting: !self.moving.contains(handle) }
    }

    pub(super) fn is_reckoning(&self, handle: Handle) -> bool {
        self.extras(handle).is_some_and(|extras| extras.reckoning.is_some())
    }

    /// Whether the client's own extrapolation does as well as being told of these changes.
    #[inline]
    pub(super) fn can_reckon(
        &self,
        world: &World,
        shared: &Shared,
        handle: Handle,
        changed: FieldMask,
    ) -> bool {
        let is_within = |reckoning: Reckoning| {
            let (codec, seconds) =
                (world.codec(self[handle].slot), world.seconds_at(world.tick - reckoning.tick));
            let layout = codec.descriptor();
            let (location, _) = codec
                .motion(&shared.versions[shared.current(self, handle)].snapshot, layout.location)?;
            let error =
                distance_squared(moved(reckoning.location, reckoning.velocity?, seconds), location)
                    .sqrt();
            Some(
                changed & !(layout.location | layout.velocity) == 0
                    && seconds < MAX_SILENCE
                    && error <= layout.tolerance?,
            )
        };
        self.moving.contains(handle)
            && self.extras(handle).and_then(|extras| is_within(extras.reckoning?)) == Some(true)
    }

    /// Notes what the client will make of the update that it is about to be sent.
    pub(super) fn start_reckoning(&mut self, world: &World, shared: &Shared, handle: Handle) {
        let codec = world.codec(self[handle].slot);
        if codec.descriptor().tolerance.is_none() {
            return;
        }
        let snapshot = &shared.versions[shared.current(self, handle)].snapshot;
        let motion = codec.motion(snapshot, shared.views[self[handle].view()].carried());
        let (motion, tick) =
            (motion.filter(|_| self.moving.contains(handle)), self.moved_in.value(handle));
        let reckoning = &mut self.extras_mut(handle).reckoning;
        *reckoning = motion.map(|(location, velocity)| {
            let slope = reckoning.and_then(|last| match world.seconds_at(tick - last.tick) {
                0.0 => last.velocity,
                seconds => Some(std::array::from_fn(|axis| {
                    (location[axis] - last.location[axis]) / seconds
                })),
            });
            Reckoning { tick, location, velocity: velocity.or(slope) }
        });
    }

    #[inline]
    pub(super) fn note_motion(&mut self, world: &World, handle: Handle) {
        // What happened before the client knew of the actor is none of its business.
        if !self.unsent.contains(handle) {
            *self.moved_in.entry(handle) = world.tick;
            let entry = &world.entries[self[handle].slot];
            self.moving.set(handle, !entry.is_throttled || !entry.settings.dormant);
        }
    }
}

impl Publisher {
    /// Tells clients of the actors that have had their turn and did not move.
    pub(super) fn note_rests(&mut self, world: &World) {
        let mut stopped = Vec::new();
        for records in self.subscribers.iter_mut().map(|subscriber| &mut subscriber.records) {
            stopped.extend(records.moving.iter().filter(|handle| {
                records.moved_in.value(*handle) < world.tick
                    && super::capture::has_turn(world, records[*handle].slot, self.previous_tick)
            }));
            for handle in stopped.drain(..) {
                records.moving.remove(handle);
                records.queue.insert(handle);
            }
        }
    }
}
