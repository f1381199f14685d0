//! Judges an object's conditions, and remembers enough to spare doing so for each client.

use std::cell::Cell;

use crate::interest::Slot;
use crate::replication::Host;
use crate::schema::{AskedGroups, FieldMask, Net, Role};
use crate::tables::prefetch;

/// With more distinct outcomes than this, asking for each client is as quick.
const MAX_OUTCOMES: usize = 8;

/// All that a condition knows of a client, but for its groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Facts {
    pub(crate) owner: bool,
    pub(crate) subscribed: bool,
    pub(crate) initial: bool,
    pub(crate) dirty: bool,
    pub(crate) replay: bool,
}

/// The fields whose conditions hold, and which groups that depended on.
#[inline]
pub(crate) fn judge(
    host: &impl Host,
    slot: Slot,
    facts: Facts,
    groups: &[u64],
) -> (FieldMask, AskedGroups) {
    let Facts { owner, subscribed, initial, dirty, replay } = facts;
    let remote_role = host.object(slot).settings.role_for(owner);
    let asked = Cell::new(AskedGroups::None);
    let net = Net {
        owner,
        subscribed,
        initial,
        dirty,
        replay,
        role: Role::Authority,
        remote_role,
        groups,
        asked,
    };
    (host.visible(slot, &net), net.asked.get())
}

/// One judgement, which stands for every client with the same facts and the same answers about groups.
struct Outcome {
    facts: Facts,
    groups: Groups,
    result: (FieldMask, AskedGroups),
}

/// Most conditions ask about one group, and a box for that would be a wait for memory at each capture.
enum Groups {
    One([u64; 1]),
    Any(Box<[u64]>),
}

impl Groups {
    fn new(groups: &[u64]) -> Self {
        groups.try_into().map_or_else(|_| Self::Any(groups.into()), Self::One)
    }

    #[inline]
    fn as_slice(&self) -> &[u64] {
        match self {
            Self::One(one) => one,
            Self::Any(any) => any,
        }
    }
}

/// The judgements on which the visibilities of an object's watchers rest, other than its owner's.
#[derive(Default)]
pub(crate) struct Outcomes {
    outcomes: Vec<Outcome>,
    has_overflowed: bool,
}

impl Outcomes {
    pub(crate) fn note(&mut self, facts: Facts, groups: &[u64], result: (FieldMask, AskedGroups)) {
        let groups = match result.1 {
            AskedGroups::None => &[],
            AskedGroups::One(ref group) if groups.contains(group) => std::slice::from_ref(group),
            AskedGroups::One(_) => &[],
            AskedGroups::Several => groups,
        };
        let is_same = |other: &Outcome| {
            (other.facts, other.groups.as_slice(), other.result) == (facts, groups, result)
        };
        if self.outcomes.iter().any(is_same) {
            return;
        }
        self.has_overflowed |= self.outcomes.len() == MAX_OUTCOMES;
        if !self.has_overflowed {
            self.outcomes.reserve_exact(1);
            self.outcomes.push(Outcome { facts, groups: Groups::new(groups), result });
        }
    }

    /// If they all still hold: the fields that every one of them shows, and those that any does.
    #[inline]
    pub(crate) fn confirm(&self, host: &impl Host, slot: Slot) -> Option<(FieldMask, FieldMask)> {
        let mut outcomes = self.outcomes.iter();
        outcomes
            .try_fold((FieldMask::MAX, 0), |(all, any), Outcome { facts, groups, result }| {
                (judge(host, slot, *facts, groups.as_slice()) == *result)
                    .then_some((all & result.0, any | result.0))
            })
            .filter(|_| !self.has_overflowed)
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.outcomes[..]);
    }

    pub(crate) fn clear(&mut self) {
        self.outcomes.clear();
        self.has_overflowed = false;
    }
}
