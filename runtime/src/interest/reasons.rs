//! Puts a verdict against a client into the words of `explain`.

use super::rules::{Denial, verdict_by_right};
use super::{ClientIndex, Rules, Slot, Verdict};
use crate::insight::Irrelevance;
use crate::schema::{Role, distance_squared};

/// The most bases that a reason names. Of a longer chain it has the first ones and the last.
const MAX_NAMED_BASES: usize = 8;

/// For an object that is not relevant to the client.
pub(crate) fn irrelevance(game: &impl Rules, mut slot: Slot, index: ClientIndex) -> Irrelevance {
    let mut bases = Vec::new();
    let rule = loop {
        if let Some(rule) = denial(game, slot, index) {
            break rule;
        }
        let Some(base) = game.base_of(slot) else { break imperception(game, slot, index) };
        bases.truncate(MAX_NAMED_BASES - 1);
        bases.push(game.object(base).id);
        slot = base;
    };
    bases.into_iter().rfold(rule, |rule, base| Irrelevance::Base(base, Box::new(rule)))
}

/// The rule against an object that comes before its base and its place, if there is one.
fn denial(game: &impl Rules, slot: Slot, index: ClientIndex) -> Option<Irrelevance> {
    let object = game.object(slot);
    if object.settings.remote_role == Role::None {
        return Some(Irrelevance::NoRemoteRole);
    } else if !game.is_registered(object.kind) {
        return Some(Irrelevance::Unregistered);
    } else if object.is_torn_off {
        return Some(Irrelevance::TornOff);
    }
    match verdict_by_right(game, slot, index)? {
        Verdict::Denied(Denial::UnknownType) => Some(Irrelevance::UnknownType),
        Verdict::Denied(Denial::Overridden) => Some(Irrelevance::Overridden),
        Verdict::Denied(Denial::NotInGroup) => {
            Some(Irrelevance::NotInGroup(object.groups.to_vec()))
        }
        Verdict::Denied(Denial::OwnerOnly) => Some(Irrelevance::OwnerOnly),
        _ => None,
    }
}

fn imperception(game: &impl Rules, slot: Slot, index: ClientIndex) -> Irrelevance {
    let object = game.object(slot);
    let distances =
        game.eyes(index).filter_map(|(_, eye)| Some(distance_squared(eye, (*object.offset)?)));
    let nearest = distances.reduce(f64::min).map(f64::sqrt);
    match (nearest.map(|distance| distance as f32), object.settings.cull_distance) {
        _ if game.is_imperceptible(slot) => Irrelevance::Hidden,
        (None, _) => Irrelevance::NoViewer,
        (Some(distance), Some(limit)) if distance > limit => {
            Irrelevance::OutOfRange { distance, limit }
        }
        _ if nearest > game.reach(slot) => Irrelevance::Hidden,
        _ => Irrelevance::OutOfSight,
    }
}
