//! How much one client needs one actor's next update.

use std::time::Duration;

use super::record::Records;
use crate::replication::update::Handle;
use crate::schema::{AnyId, ClientId, Point, distance_squared};
use crate::world::{Scene, Seat, World};

/// A priority is kept within these, so that nothing starves and sums keep their precision.
const PRIORITY_RANGE: (f64, f64) = (1e-4, 1e4);
/// The factor falls from the first at a viewer to the second far away.
const NEAR_FACTOR: f64 = 2.0;
const FAR_FACTOR: f64 = 0.25;
const BEHIND_FACTOR: f64 = 0.5;
/// Half of that fall is over a quarter of the cull distance, or of this if there is none.
const ASSUMED_CULL_DISTANCE: f32 = 100.0;

pub(crate) type PriorityFunction = Box<dyn Fn(&Scene, &Candidate) -> f32 + Send + Sync>;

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

/// Weighs actors for one client.
pub(super) struct Scales<'a> {
    world: &'a World,
    client: ClientId,
    /// Where each viewer is, and which way it looks.
    eyes: Vec<(Point, Option<Point>)>,
    function: Option<&'a PriorityFunction>,
}

impl<'a> Scales<'a> {
    pub(super) fn new(
        world: &'a World,
        seat: Seat,
        function: Option<&'a PriorityFunction>,
    ) -> Self {
        let member = &world.members[seat];
        let viewers = member.viewers.iter().filter_map(|id| world.find(*id));
        let eyes = viewers
            .filter_map(|slot| Some((world.location(slot)?, world.entries[slot].facing)))
            .collect();
        Self { world, client: member.id, eyes, function }
    }

    pub(super) fn weigh(&self, records: &Records, handle: Handle) -> f64 {
        let record = records[handle];
        let (entry, location) =
            (&self.world.entries[record.slot], self.world.location(record.slot));
        let half_way =
            f64::from(entry.settings.cull_distance.unwrap_or(ASSUMED_CULL_DISTANCE)) / 4.0;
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
            f64::from(entry.settings.priority) * factors.reduce(f64::max).unwrap_or(1.0);
        if let Some(function) = self.function {
            let distance_to = |point: Point| Some(distance_squared(point, location?).sqrt() as f32);
            let last_sent = records.extras(handle).and_then(|extras| extras.last_sent);
            let ticks = last_sent.map(|(tick, _)| self.world.tick - tick);
            let candidate = Candidate {
                client: self.client,
                actor: entry.id,
                priority: priority as f32,
                distance: self
                    .eyes
                    .iter()
                    .filter_map(|(eye, _)| distance_to(*eye))
                    .reduce(f32::min),
                displacement: last_sent.and_then(|(_, location)| distance_to(location?)),
                since_sent: ticks.map(|ticks| Duration::from_secs(ticks) / self.world.tick_rate),
            };
            priority = function(&Scene { world: self.world }, &candidate).into();
        }
        if priority.is_nan() { 1.0 } else { priority.clamp(PRIORITY_RANGE.0, PRIORITY_RANGE.1) }
    }
}
