//! What a client needs in order to draw an actor between updates, and can do without.
//!
//! When `interpolate` fields stop changing, one more update says so, or the client would carry the
//! motion on. With a `tolerance`, the server follows the client's extrapolation and stays silent
//! while that is good enough.

use super::{Publisher, Record, Shared, Subscriber};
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

impl Record {
    #[inline]
    pub(super) fn timing(&self, world: &World) -> Timing {
        let age = world.tick - self.moved_in;
        let is_recent = self.moved_in > 0 && age <= world.tick_rate.into();
        Timing { age: if is_recent { age as u16 } else { 0 }, is_resting: !self.is_moving }
    }

    pub(super) fn is_reckoning(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.reckoning.is_some())
    }

    /// Whether the client's own extrapolation does as well as being told of these changes.
    #[inline]
    pub(super) fn can_reckon(&self, world: &World, shared: &Shared, changed: FieldMask) -> bool {
        let is_within = |reckoning: Reckoning| {
            let (codec, seconds) =
                (world.codec(self.slot), world.seconds_at(world.tick - reckoning.tick));
            let layout = codec.layout();
            let (location, _) =
                codec.motion(&*shared.versions[shared.current(self)].snapshot, layout.location)?;
            let error =
                distance_squared(moved(reckoning.location, reckoning.velocity?, seconds), location)
                    .sqrt();
            Some(
                changed & !(layout.location | layout.velocity) == 0
                    && seconds < MAX_SILENCE
                    && error <= layout.tolerance?,
            )
        };
        self.is_moving
            && self.extras.as_ref().and_then(|extras| is_within(extras.reckoning?)) == Some(true)
    }

    /// Notes what the client will make of the update that it is about to be sent.
    pub(super) fn start_reckoning(&mut self, world: &World, shared: &Shared) {
        let snapshot = &*shared.versions[shared.current(self)].snapshot;
        let motion = world.codec(self.slot).motion(snapshot, shared.views[self.view].carried());
        let (motion, tick) = (motion.filter(|_| self.is_moving), self.moved_in);
        let last = self.extras().reckoning;
        self.extras().reckoning = motion.map(|(location, velocity)| {
            let slope = last.and_then(|last| match world.seconds_at(tick - last.tick) {
                0.0 => last.velocity,
                seconds => Some(std::array::from_fn(|axis| {
                    (location[axis] - last.location[axis]) / seconds
                })),
            });
            Reckoning { tick, location, velocity: velocity.or(slope) }
        });
    }
}

impl Subscriber {
    #[inline]
    pub(super) fn note_motion(&mut self, world: &World, handle: Handle) {
        let record = &mut self.records[handle as usize];
        // What happened before the client knew of the actor is none of its business.
        if record.last_sent > 0 {
            (record.moved_in, record.is_moving) =
                (world.tick, !world.entries[record.slot].settings.dormant);
            self.moving.insert(handle);
        }
    }
}

impl Publisher {
    /// Tells clients of the actors that have had their turn and did not move.
    pub(super) fn note_rests(&mut self, world: &World) {
        let mut stopped = Vec::new();
        for subscriber in self.subscribers.iter_mut() {
            stopped.extend(subscriber.moving.iter().filter(|handle| {
                let record = &subscriber.records[*handle as usize];
                record.moved_in < world.tick
                    && super::capture::has_turn(world, record.slot, self.previous_tick)
            }));
            for handle in stopped.drain(..) {
                let record = &mut subscriber.records[handle as usize];
                record.has_news |= std::mem::take(&mut record.is_moving);
                subscriber.moving.remove(handle);
                subscriber.enqueue_news(handle);
            }
        }
    }
}
