//! Names the rule by which an actor is not relevant. It follows the order of `relevancy`.

use super::{Seat, Slot, World};
use crate::insight::Irrelevance;
use crate::schema::{Role, distance_squared};

impl World {
    /// For an actor whose verdict is against the client.
    pub(crate) fn irrelevance(&self, slot: Slot, seat: Seat) -> Irrelevance {
        let (entry, member) = (&self.entries[slot], &self.members[seat]);
        let is_stranger = entry.client != Some(member.id);
        if entry.settings.remote_role == Role::None {
            Irrelevance::NoRemoteRole
        } else if entry.kind >= self.schema.kinds().len() {
            Irrelevance::Unregistered
        } else if entry.is_torn_off {
            Irrelevance::TornOff
        } else if entry.overrides.iter().any(|(client, _)| *client == member.id) {
            Irrelevance::Overridden
        } else if is_stranger
            && !entry.groups.is_empty()
            && !entry.groups.iter().any(|group| member.groups.contains(group))
        {
            Irrelevance::NotInGroup(entry.groups.to_vec())
        } else if let Some(base) = entry.links.base.and_then(|base| self.find(base)) {
            Irrelevance::Base(self.entries[base].id, Box::new(self.irrelevance(base, seat)))
        } else if entry.settings.owner_only {
            Irrelevance::OwnerOnly
        } else {
            self.imperception(slot, seat)
        }
    }

    fn imperception(&self, slot: Slot, seat: Seat) -> Irrelevance {
        let entry = &self.entries[slot];
        let eyes =
            self.members[seat].viewers.iter().filter_map(|id| self.location(self.find(*id)?));
        let nearest = eyes
            .filter_map(|eye| Some(distance_squared(eye, entry.offset?).sqrt()))
            .reduce(f64::min);
        match (nearest.map(|distance| distance as f32), entry.settings.cull_distance) {
            _ if self.is_imperceptible(slot) => Irrelevance::Hidden,
            (None, _) => Irrelevance::NoViewer,
            (Some(distance), Some(limit)) if distance > limit => {
                Irrelevance::OutOfRange { distance, limit }
            }
            _ if nearest > self.reach(slot) => Irrelevance::Hidden,
            _ => Irrelevance::OutOfSight,
        }
    }
}
