//! Names the rule by which an actor is not relevant. It follows the order of `relevancy`.

use super::{Seat, Slot, World};
use crate::insight::Irrelevance;
use crate::schema::{Role, distance_squared};

/// The most bases that a reason names. Of a longer chain it has the first ones and the last.
const MAX_NAMED_BASES: usize = 8;

impl World {
    /// For an actor whose verdict is against the client.
    pub(crate) fn irrelevance(&self, mut slot: Slot, seat: Seat) -> Irrelevance {
        let mut bases = Vec::new();
        let rule = loop {
            if let Some(rule) = self.denial(slot, seat) {
                break rule;
            }
            let Some(base) = self.entries[slot].links.base.and_then(|base| self.find(base)) else {
                break self.imperception(slot, seat);
            };
            bases.truncate(MAX_NAMED_BASES - 1);
            bases.push(self.entries[base].id);
            slot = base;
        };
        bases.into_iter().rfold(rule, |rule, base| Irrelevance::Base(base, Box::new(rule)))
    }

    /// The rule against an actor that comes before its base and its place, if there is one.
    fn denial(&self, slot: Slot, seat: Seat) -> Option<Irrelevance> {
        let (entry, member) = (&self.entries[slot], &self.members[seat]);
        let is_outsider = !entry.groups.is_empty()
            && !entry.groups.iter().any(|group| member.groups.contains(group));
        Some(if entry.settings.remote_role == Role::None {
            Irrelevance::NoRemoteRole
        } else if entry.kind >= self.schema.kinds().len() {
            Irrelevance::Unregistered
        } else if entry.is_torn_off {
            Irrelevance::TornOff
        } else if self.verdict_by_right(slot, seat).is_none() {
            return None;
        } else if entry.overrides.iter().any(|(client, _)| *client == member.id) {
            Irrelevance::Overridden
        } else if is_outsider {
            Irrelevance::NotInGroup(entry.groups.to_vec())
        } else {
            Irrelevance::OwnerOnly
        })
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
