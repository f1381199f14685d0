//! Where the actors were that a client has lost, for as long as something may stand on them.
//!
//! Views are behind the fields, and each actor's state arrives by itself. So an offset can outlive
//! its base: for a moment if the base was destroyed, and for good if it only stopped being relevant.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashMap;

use crate::schema::{AnyId, Pose};

struct Place {
    origin: Pose,
    /// When it went, or when an actor last stepped off it.
    used_at: Duration,
}

#[derive(Default)]
pub(crate) struct Departed {
    places: HashMap<AnyId, Place>,
    /// Each place once, with the time from which it waits for its next check.
    checks: VecDeque<(Duration, AnyId)>,
}

impl Departed {
    /// `origin` is `None` if the client did not know where the actor was.
    pub(crate) fn insert(&mut self, id: AnyId, origin: Option<Pose>, now: Duration) {
        let Some(origin) = origin else { return };
        if self.places.insert(id, Place { origin, used_at: now }).is_none() {
            self.checks.push_back((now, id));
        }
    }

    pub(crate) fn origin(&self, id: AnyId) -> Option<Pose> {
        self.places.get(&id).map(|place| place.origin)
    }

    pub(crate) fn note_use(&mut self, id: AnyId, now: Duration) {
        if let Some(place) = self.places.get_mut(&id) {
            place.used_at = now;
        }
    }

    pub(crate) fn expire(
        &mut self,
        horizon: Duration,
        now: Duration,
        is_in_use: impl Fn(AnyId) -> bool,
    ) {
        let horizon = horizon.min(now);
        while let Some((_, id)) = self.checks.pop_front_if(|(since, _)| *since < horizon) {
            if self.places[&id].used_at >= horizon || is_in_use(id) {
                self.checks.push_back((now, id));
            } else {
                self.places.remove(&id);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_lasts_while_it_is_in_use_and_until_views_have_passed_its_last_use() {
        let ([used, unused], at) = ([4, 8].map(AnyId::from_bits), Duration::from_secs);
        let mut departed = Departed::default();
        for id in [used, unused] {
            departed.insert(id, Some(Pose::default()), at(1));
        }
        let kept = |departed: &Departed| [used, unused].map(|id| departed.origin(id).is_some());
        departed.expire(at(1), at(2), |_| false);
        assert_eq!(kept(&departed), [true, true]);
        departed.expire(at(2), at(3), |id| id == used);
        assert_eq!(kept(&departed), [true, false]);
        departed.note_use(used, at(5));
        departed.expire(at(4), at(5), |_| false);
        assert_eq!(kept(&departed), [true, false]);
        departed.expire(at(6), at(7), |_| false);
        assert_eq!(kept(&departed), [false, false]);
    }
}
