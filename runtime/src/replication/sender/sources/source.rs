//! What the sender keeps about one object besides its states, whoever watches it.

use super::super::conditions::Outcomes;
use super::super::owner_values::OwnerValues;
use super::loaded::Loaded;
use crate::interest::Slot;
use crate::replication::{Host, Notice};
use crate::schema::{Descriptor, FieldMask, bit};
use crate::state::{Refusals, RowCodec, RowRef, SnapshotRef};
use crate::tables::prefetch_if_any;

/// What capturing an object found.
#[derive(Clone, Copy, Default)]
pub(crate) struct Changes {
    pub(crate) fields: FieldMask,
    pub(crate) links: bool,
    /// The owner is to hear that more of its moves have run.
    pub(crate) moves: bool,
    /// `from = owner` fields in which the server now disagrees with the owner.
    pub(crate) overruled: FieldMask,
    /// A level actor differs from how it was loaded in more fields than before.
    pub(crate) diverged: bool,
}

/// How an object's captured state stands to the object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Freshness {
    /// Nobody was watching when it was last due, so it may be captured for all at any time.
    #[default]
    Unwatched,
    Fresh,
    /// It may have changed, and its changes are yet to be due.
    Stale,
}

/// What few objects need.
#[derive(Default)]
struct Cold {
    /// Fields whose value cannot be sent, and that have been reported.
    refused: FieldMask,
    /// Fields that some watcher may no longer see, and still has in a baseline.
    lost: FieldMask,
    outcomes: Outcomes,
    loaded: Option<Box<Loaded>>,
    owner_values: Option<Box<OwnerValues>>,
}

#[derive(Default)]
pub(crate) struct Source {
    /// A copy of the host's, so that encoding touches nothing of the game's.
    kind: u32,
    freshness: Freshness,
    /// Some watcher has a private state, held changes or oversized fields, and so needs a look of its own.
    has_special_watcher: bool,
    /// The tick of the first send that knew of it.
    first_tick: u64,
    cold: Option<Box<Cold>>,
}

impl Source {
    pub(crate) fn note_reviewed(&mut self, kind: usize, tick: u64) {
        self.kind = kind as u32;
        if self.first_tick == 0 {
            self.first_tick = tick;
        }
    }

    #[inline]
    pub(crate) fn kind(&self) -> usize {
        self.kind as usize
    }

    pub(crate) fn first_tick(&self) -> u64 {
        self.first_tick
    }

    #[inline]
    pub(crate) fn freshness(&self) -> Freshness {
        self.freshness
    }

    #[inline]
    pub(crate) fn note_dirty(&mut self) {
        if self.freshness == Freshness::Fresh {
            self.freshness = Freshness::Stale;
        }
    }

    /// Returns what it was.
    #[inline]
    pub(super) fn set_freshness(&mut self, freshness: Freshness) -> Freshness {
        std::mem::replace(&mut self.freshness, freshness)
    }

    /// Whether it was captured for all before it changed, and has nothing about it that sets a watcher apart.
    #[inline]
    pub(crate) fn is_ordinary(&self) -> bool {
        self.freshness == Freshness::Stale && !self.has_special_watcher && self.cold.is_none()
    }

    pub(crate) fn note_special_watcher(&mut self) {
        self.has_special_watcher = true;
    }

    /// Comes before a look at each watcher, which notes again what is still true.
    pub(crate) fn forget_watchers(&mut self) {
        self.has_special_watcher = false;
        if let Some(cold) = &mut self.cold {
            cold.lost = 0;
            cold.outcomes.clear();
        }
    }

    pub(crate) fn note_lost(&mut self, fields: FieldMask) {
        if fields != 0 {
            self.cold.get_or_insert_default().lost |= fields;
        }
    }

    #[inline]
    pub(crate) fn outcomes(&self) -> Option<&Outcomes> {
        self.cold.as_ref().map(|cold| &cold.outcomes)
    }

    pub(crate) fn outcomes_mut(&mut self) -> &mut Outcomes {
        &mut self.cold.get_or_insert_default().outcomes
    }

    pub(super) fn refused(&self) -> FieldMask {
        self.cold.as_ref().map_or(0, |cold| cold.refused)
    }

    pub(super) fn owner_values_mut(&mut self) -> Option<&mut OwnerValues> {
        self.cold.as_mut()?.owner_values.as_deref_mut()
    }

    #[inline]
    pub(super) fn loaded(&self) -> Option<&Loaded> {
        self.cold.as_ref()?.loaded.as_deref()
    }

    pub(crate) fn adopt(&mut self, loaded: Loaded) {
        self.cold.get_or_insert_default().loaded = Some(Box::new(loaded));
    }

    /// Does nothing before [`Self::adopt`].
    pub(crate) fn note_unloaded(&mut self) {
        if let Some(Cold { loaded: Some(loaded), .. }) = self.cold.as_deref_mut() {
            loaded.note_unloaded();
        }
    }

    #[inline(always)]
    pub(super) fn prefetch_cold(&self) {
        prefetch_if_any(self.cold.as_deref());
    }

    /// Each field is reported once for as long as it cannot be sent.
    #[inline]
    pub(super) fn note_refusals(
        &mut self,
        slot: Slot,
        refused: &mut Refusals,
        notices: &mut Vec<Notice>,
    ) {
        if self.cold.is_none() && refused.is_empty() {
            return;
        }
        let fields = refused.iter().fold(0, |fields, (field, _)| fields | bit(*field));
        let reported = std::mem::replace(&mut self.cold.get_or_insert_default().refused, fields);
        if fields & !reported != 0 {
            refused.retain(|(field, _)| reported & bit(*field) == 0);
            notices.push(Notice::Unsendable(slot, std::mem::take(refused)));
        }
    }

    /// Adds to `changes` how the state `now` stands to the level's and to the owner's.
    #[inline]
    pub(super) fn note_capture<'a>(
        &mut self,
        codec: &RowCodec,
        now: impl Fn() -> SnapshotRef<'a>,
        changes: &mut Changes,
    ) {
        if let Some(Cold { loaded: Some(loaded), refused, .. }) = self.cold.as_deref_mut() {
            changes.diverged = loaded.note_capture(codec, now(), !*refused);
        }
        self.find_disputes(codec, now, changes);
    }

    /// The fields of a level actor in which `row` differs from the level's, and no capture for all has.
    pub(crate) fn newly_differing(&self, codec: &RowCodec, row: RowRef) -> FieldMask {
        self.loaded().map_or(0, |loaded| loaded.newly_differing(codec, row, !self.refused()))
    }

    /// Adds to `changes` how the state `now` stands to the owner's.
    #[inline]
    pub(super) fn find_disputes<'a>(
        &mut self,
        codec: &RowCodec,
        now: impl Fn() -> SnapshotRef<'a>,
        changes: &mut Changes,
    ) {
        if codec.descriptor().from_owner != 0 {
            let values = &mut self.cold.get_or_insert_default().owner_values;
            let values = values.get_or_insert_with(|| Box::new(OwnerValues::new(now())));
            changes.overruled = values.note_capture(codec, now());
        }
    }

    /// Changed fields that every watcher but the owner sees, if the rest make no difference to any.
    #[inline]
    pub(crate) fn seen_alike(
        &self,
        (host, slot): (&impl Host, Slot),
        descriptor: &Descriptor,
        changes: Changes,
    ) -> Option<FieldMask> {
        let needs_a_look = changes.links
            || changes.diverged
            || descriptor.reads_dirty
            || descriptor.tolerance.is_some()
            || self.has_special_watcher;
        if needs_a_look {
            return None;
        }
        if descriptor.conditional | descriptor.from_owner == 0 {
            return Some(changes.fields);
        }
        let ((all, any), lost) = match &self.cold {
            Some(cold) => (cold.outcomes.confirm(host, slot)?, cold.lost),
            None => ((FieldMask::MAX, 0), 0),
        };
        let by_any = changes.fields & (any | !descriptor.conditional);
        let by_all = by_any & (all | !descriptor.conditional);
        let is_alike = |fields: FieldMask| (by_all & fields != 0) == (by_any & fields != 0);
        let is_alike = is_alike(FieldMask::MAX) && is_alike(descriptor.smoothed);
        (is_alike && changes.fields & lost == 0).then_some(by_all)
    }
}
