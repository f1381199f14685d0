//! Warns when a dormant actor is changed and never flushed.
//!
//! Dormancy is there to save comparing, so one that is borrowed is compared twice a second at most,
//! and not at all once its type has been reported.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use crate::interest::Slot;
use crate::replication::{Host, Notice};
use crate::schema::AnyId;

/// An actor is reported if it differs at two checks in a row, with no flush between.
const CHECK_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Dormancy {
    /// Each suspect once, with the tick of its next check.
    checks: VecDeque<(u64, AnyId)>,
    /// Whether each differed at its last check.
    suspects: HashMap<AnyId, bool>,
    reported_kinds: BTreeSet<usize>,
}

impl Dormancy {
    pub(super) fn note_borrow(&mut self, host: &impl Host, slot: Slot) {
        let object = host.object(slot);
        if !self.reported_kinds.contains(&object.kind) && !self.suspects.contains_key(&object.id) {
            self.suspect(host, object.id, false);
        }
    }

    pub(super) fn note_flush(&mut self, id: AnyId) {
        if let Some(has_differed) = self.suspects.get_mut(&id) {
            *has_differed = false;
        }
    }

    fn suspect(&mut self, host: &impl Host, id: AnyId, has_differed: bool) {
        self.suspects.insert(id, has_differed);
        let clock = host.clock();
        self.checks.push_back((clock.tick + clock.ticks_in(CHECK_INTERVAL), id));
    }

    /// Makes the checks that are due. If the game is `at_rest`, no flush is to come, so it makes
    /// them all and one is enough.
    pub(super) fn check<H: Host>(
        &mut self,
        host: &mut H,
        at_rest: bool,
        differs: impl Fn(&H, Slot) -> bool,
    ) {
        while let Some((_, id)) =
            self.checks.pop_front_if(|(due, _)| at_rest || *due <= host.clock().tick)
        {
            let has_differed = self.suspects.remove(&id) == Some(true);
            let is_unflushed =
                |slot: &Slot| host.object(*slot).settings.dormant && differs(host, *slot);
            let Some(slot) = host.find(id).filter(is_unflushed) else { continue };
            if !has_differed && !at_rest {
                self.suspect(host, id, true);
            } else if self.reported_kinds.insert(host.object(slot).kind) {
                host.report(Notice::Unflushed(slot));
            }
        }
    }
}
