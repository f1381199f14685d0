//! How much one client needs one object's next update.

use std::time::Duration;

use foldhash::HashMap;

use crate::interest::{ClientIndex, Handle, LocationCache, Rules, Slot};
use crate::replication::Host;
use crate::schema::{AnyId, ClientId, Point, distance_squared};

/// A priority is kept within these, so that nothing starves and sums keep their precision.
const PRIORITY_RANGE: (f64, f64) = (1e-4, 1e4);
/// The factor for distance is `FAR + (NEAR - FAR) / (1 + 4 * distance / cull_distance)`.
const NEAR_FACTOR: f64 = 2.0;
const FAR_FACTOR: f64 = 0.25;
const BEHIND_FACTOR: f64 = 0.5;
/// For an object that has none.
const ASSUMED_CULL_DISTANCE: f32 = 100.0;

/// An actor that competes for a client's bandwidth, as
/// [`Server::set_priority_function`](crate::Server::set_priority_function) sees it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Candidate {
    /// The client.
    pub client: ClientId,
    /// The actor.
    pub actor: AnyId,
    /// The priority that it would have without the function: its setting, weighted by distance and
    /// direction.
    pub priority: f32,
    /// How far it is from the client's nearest viewer.
    pub distance: Option<f32>,
    /// How far it is from where it was when it was last sent to this client.
    pub displacement: Option<f32>,
    /// The time since it was last sent to this client.
    pub since_sent: Option<Duration>,
}

/// When each object was last sent and where it was. It is kept only for a game's priority function.
#[derive(Default)]
pub(crate) struct LastSent(HashMap<Handle, (u64, Option<Point>)>);

impl LastSent {
    pub(crate) fn note(&mut self, handle: Handle, tick: u64, location: Option<Point>) {
        self.0.insert(handle, (tick, location));
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        self.0.remove(&handle);
    }
}

/// Works out priorities for one client in one send.
pub(crate) struct Prioritiser<'a, H> {
    host: &'a H,
    client: ClientId,
    /// Where each viewer is, and which way it looks.
    eyes: Vec<(Point, Option<Point>)>,
    /// `None` if the game's function is not to be asked.
    last_sent: Option<&'a LastSent>,
    locations: LocationCache,
}

impl<'a, H: Host> Prioritiser<'a, H> {
    pub(crate) fn new(host: &'a H, index: ClientIndex, last_sent: Option<&'a LastSent>) -> Self {
        let eyes = host
            .eyes(index)
            .map(|(slot, eye)| (eye, host.object(slot).facing.as_deref().copied()))
            .collect();
        let (client, locations) = (host.members()[index].id, LocationCache::default());
        Self { host, client, eyes, last_sent, locations }
    }

    pub(crate) fn priority(&mut self, handle: Handle, slot: Slot) -> f64 {
        let (object, location) = (self.host.object(slot), self.locations.get(self.host, slot));
        let cull_distance = object.settings.cull_distance.unwrap_or(ASSUMED_CULL_DISTANCE);
        let half_way = f64::from(cull_distance) / 4.0;
        let factors = self.eyes.iter().filter_map(|(eye, facing)| {
            let location = location?;
            let nearness = 1.0 / (1.0 + distance_squared(*eye, location).sqrt() / half_way);
            let ahead = |facing: Point| {
                (0..3).map(|axis| facing[axis] * (location[axis] - eye[axis])).sum::<f64>()
            };
            let side =
                if facing.is_some_and(|facing| ahead(facing) < 0.0) { BEHIND_FACTOR } else { 1.0 };
            Some(side * (FAR_FACTOR + (NEAR_FACTOR - FAR_FACTOR) * nearness))
        });
        let mut priority =
            f64::from(object.settings.priority) * factors.reduce(f64::max).unwrap_or(1.0);
        if let Some(LastSent(all)) = self.last_sent {
            let (last_sent, clock) = (all.get(&handle).copied(), self.host.clock());
            let distance_to = |point: Point| Some(distance_squared(point, location?).sqrt() as f32);
            let candidate = Candidate {
                client: self.client,
                actor: object.id,
                priority: priority as f32,
                distance: self
                    .eyes
                    .iter()
                    .filter_map(|(eye, _)| distance_to(*eye))
                    .reduce(f32::min),
                displacement: last_sent.and_then(|(_, location)| distance_to(location?)),
                since_sent: last_sent
                    .map(|(tick, _)| Duration::from_secs(clock.tick - tick) / clock.rate),
            };
            priority = self.host.priority(&candidate).into();
        }
        if priority.is_nan() { 1.0 } else { priority.clamp(PRIORITY_RANGE.0, PRIORITY_RANGE.1) }
    }
}
