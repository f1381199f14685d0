//! What the sender keeps about each object, whoever watches it.

use super::conditions::Outcomes;
use super::owner_values::OwnerValues;
use crate::interest::Slot;
use crate::replication::{Host, Notice, Placed, Placement};
use crate::schema::{FieldMask, bit};
use crate::state::{Draft, History, LanesAt, Refusals, Row, RowCodec, Snapshot, SnapshotRef};
use crate::tables::{prefetch, prefetch_if_any};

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

/// A level actor as the server placed it.
pub(crate) struct Loaded {
    row: Row,
    placement: Placement,
    index: u32,
    differed: FieldMask,
}

impl Loaded {
    pub(crate) fn row(&self) -> &Row {
        &self.row
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.placement
    }

    /// How many were placed before it in its level.
    pub(crate) fn index(&self) -> u32 {
        self.index
    }

    /// The fields that have at some time differed from [`Self::row`].
    pub(crate) fn differed(&self) -> FieldMask {
        self.differed
    }

    /// Says whether more fields have.
    fn note_capture(&mut self, codec: &RowCodec, now: SnapshotRef, fields: FieldMask) -> bool {
        let before = self.differed;
        self.differed |= codec.diff(now.row, &self.row, fields & !before);
        // A client that stops being told of an attached actor turns its offset into a place.
        if now.links.base.is_some() {
            self.differed |= codec.descriptor().location;
        }
        self.differed != before
    }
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
struct Source {
    /// A copy of the host's, so that encoding touches nothing of the game's.
    kind: u32,
    freshness: Freshness,
    /// Some watcher has a private state, held changes or oversized fields, and so needs a look of its own.
    has_special_watcher: bool,
    /// The tick of the first send that knew of it.
    first_tick: u64,
    cold: Option<Box<Cold>>,
}

#[derive(Default)]
pub(crate) struct Sources {
    sources: Vec<Source>,
    history: History,
    notices: Vec<Notice>,
}

impl Sources {
    pub(crate) fn make_room(&mut self, slots: usize) {
        self.sources.resize_with(slots, Source::default);
    }

    pub(crate) fn note_reviewed(&mut self, slot: Slot, kind: usize, tick: u64) {
        let source = &mut self.sources[slot.index()];
        source.kind = kind as u32;
        if source.first_tick == 0 {
            source.first_tick = tick;
        }
    }

    pub(crate) fn forget(&mut self, slot: Slot) {
        self.sources[slot.index()] = Source::default();
        self.history.forget(slot.index());
    }

    #[inline]
    fn cold(&self, slot: Slot) -> Option<&Cold> {
        self.sources.get(slot.index())?.cold.as_deref()
    }

    fn cold_mut(&mut self, slot: Slot) -> &mut Cold {
        self.sources[slot.index()].cold.get_or_insert_default()
    }

    #[inline]
    pub(crate) fn kind(&self, slot: Slot) -> usize {
        self.sources[slot.index()].kind as usize
    }

    pub(crate) fn first_tick(&self, slot: Slot) -> u64 {
        self.sources[slot.index()].first_tick
    }

    #[inline]
    pub(crate) fn freshness(&self, slot: Slot) -> Freshness {
        self.sources[slot.index()].freshness
    }

    #[inline]
    pub(crate) fn note_dirty(&mut self, slot: Slot) {
        let freshness = &mut self.sources[slot.index()].freshness;
        if *freshness == Freshness::Fresh {
            *freshness = Freshness::Stale;
        }
    }

    #[inline]
    pub(crate) fn note_unwatched(&mut self, slot: Slot) {
        self.sources[slot.index()].freshness = Freshness::Unwatched;
    }

    #[inline]
    pub(crate) fn has_special_watcher(&self, slot: Slot) -> bool {
        self.sources[slot.index()].has_special_watcher
    }

    pub(crate) fn note_special_watcher(&mut self, slot: Slot) {
        self.sources[slot.index()].has_special_watcher = true;
    }

    /// Comes before a look at each watcher, which notes again what is still true.
    pub(crate) fn forget_watchers(&mut self, slot: Slot) {
        let source = &mut self.sources[slot.index()];
        source.has_special_watcher = false;
        if let Some(cold) = &mut source.cold {
            cold.lost = 0;
            cold.outcomes.clear();
        }
    }

    #[inline]
    pub(crate) fn lost(&self, slot: Slot) -> FieldMask {
        self.cold(slot).map_or(0, |cold| cold.lost)
    }

    pub(crate) fn note_lost(&mut self, slot: Slot, fields: FieldMask) {
        if fields != 0 {
            self.cold_mut(slot).lost |= fields;
        }
    }

    #[inline]
    pub(crate) fn outcomes(&self, slot: Slot) -> Option<&Outcomes> {
        self.cold(slot).map(|cold| &cold.outcomes)
    }

    pub(crate) fn outcomes_mut(&mut self, slot: Slot) -> &mut Outcomes {
        &mut self.cold_mut(slot).outcomes
    }

    pub(crate) fn refused(&self, slot: Slot) -> FieldMask {
        self.cold(slot).map_or(0, |cold| cold.refused)
    }

    pub(crate) fn owner_values_mut(&mut self, slot: Slot) -> Option<&mut OwnerValues> {
        self.sources.get_mut(slot.index())?.cold.as_mut()?.owner_values.as_deref_mut()
    }

    /// For a level actor that a send has seen.
    #[inline]
    pub(crate) fn loaded(&self, slot: Slot) -> Option<&Loaded> {
        self.cold(slot)?.loaded.as_deref()
    }

    pub(crate) fn adopt(&mut self, host: &impl Host, Placed { slot, index, row, .. }: Placed) {
        let codec = host.type_of(slot).codec;
        let placement = Placement::new(host.object(slot).kind, codec, &row);
        // A client resets only what it was sent.
        let differed = codec.diff(&row, codec.default_row(), codec.descriptor().reset);
        self.cold_mut(slot).loaded = Some(Box::new(Loaded { row, placement, index, differed }));
    }

    pub(crate) fn is_captured(&self, slot: Slot) -> bool {
        self.history.contains(slot.index())
    }

    #[inline]
    pub(crate) fn current(&self, slot: Slot) -> SnapshotRef<'_> {
        self.history.current(slot.index())
    }

    #[inline]
    pub(crate) fn at(&self, slot: Slot, tick: u64) -> SnapshotRef<'_> {
        self.history.at(slot.index(), tick)
    }

    /// See [`History::lanes`].
    #[inline(always)]
    pub(crate) fn lanes(
        &self,
        slot: Slot,
        base: u64,
        older: Option<u64>,
    ) -> Option<(&[i64], LanesAt<'_>, Option<LanesAt<'_>>)> {
        self.history.lanes(slot.index(), base, older)
    }

    #[inline(always)]
    pub(crate) fn history(&self) -> &History {
        &self.history
    }

    #[inline(always)]
    pub(crate) fn prefetch_freshness(&self, slot: Slot) {
        prefetch(&self.sources[slot.index()].freshness);
    }

    /// Comes some time before an object is captured or encoded.
    #[inline(always)]
    pub(crate) fn prefetch(&self, slot: Slot) {
        prefetch(&self.sources[slot.index()]);
        self.history.prefetch_head(slot.index());
    }

    /// Comes some time after [`Self::prefetch`].
    #[inline(always)]
    pub(crate) fn prefetch_state(&self, slot: Slot) {
        self.history.prefetch_lanes(slot.index());
        prefetch_if_any(self.cold(slot));
    }

    pub(crate) fn trim(&mut self, horizon: u64) {
        self.history.trim(horizon);
    }

    /// For fields that no watcher gets in updates. Their old values would fill the history.
    pub(crate) fn discard_old_values(&mut self, slot: Slot, codec: &RowCodec, fields: FieldMask) {
        self.history.discard_old_values(slot.index(), codec, fields);
    }

    /// Brings the state that all clients share up to date. Unless the object has been reviewed or flushed,
    /// it `keeps_links`, and they are not looked at.
    #[inline]
    pub(crate) fn capture(
        &mut self,
        host: &impl Host,
        slot: Slot,
        draft: Option<Draft>,
        keeps_links: bool,
    ) -> Changes {
        let (object, part) = (host.object(slot), host.type_of(slot));
        let source = &mut self.sources[slot.index()];
        let freshness = std::mem::replace(&mut source.freshness, Freshness::Fresh);
        let is_fresh = freshness == Freshness::Fresh;
        // A review captures nothing while nobody is watching.
        let keeps_links = keeps_links && freshness != Freshness::Unwatched;
        let last_move = if part.has_moves { last_move_of(host, slot) } else { 0 };
        let mut changes = Changes::default();
        let captured = if self.history.contains(slot.index()) {
            let old = self.history.current(slot.index());
            let links = Some(object.links).filter(|links| !keeps_links && *links != old.links);
            (changes.links, changes.moves) = (links.is_some(), old.last_move != last_move);
            self.history.advance(slot.index(), host.clock().tick, (links, last_move), |row| {
                match draft {
                    _ if is_fresh => Default::default(),
                    Some(draft) => draft.apply(row),
                    None => host.capture(slot, row),
                }
            })
        } else {
            let mut row = part.codec.default_row().clone();
            let captured = host.capture(slot, (&mut row).into());
            changes.links = *object.links != Default::default();
            self.history.start(slot.index(), Snapshot { row, links: *object.links, last_move });
            captured
        };
        changes.fields = captured.changed;
        if source.cold.is_some()
            || !captured.refused.is_empty()
            || part.codec.descriptor().from_owner != 0
        {
            let (cold, now) =
                (source.cold.get_or_insert_default(), self.history.current(slot.index()));
            if !is_fresh {
                cold.note_refusals(slot, captured.refused, &mut self.notices);
            }
            cold.note_capture(part.codec, now, true, &mut changes);
        }
        changes
    }

    /// Captures an object for one client alone, which has `from`. Only a capture for the owner finds
    /// disputes, or their timing would show it that somebody else was watching.
    pub(crate) fn capture_privately(
        &mut self,
        host: &impl Host,
        slot: Slot,
        from: Option<Snapshot>,
        is_for_owner: bool,
    ) -> (Option<Snapshot>, Changes) {
        let (part, was_private) = (host.type_of(slot), from.is_some());
        let mut now = from.unwrap_or_else(|| self.current(slot).to_snapshot());
        let captured = host.capture(slot, (&mut now.row).into());
        let last_move = if part.has_moves { last_move_of(host, slot) } else { 0 };
        let moves = std::mem::replace(&mut now.last_move, last_move) != last_move;
        let mut changes = Changes { fields: captured.changed, moves, ..Changes::default() };
        let source = &mut self.sources[slot.index()];
        if source.cold.is_some() || !captured.refused.is_empty() {
            let cold = source.cold.get_or_insert_default();
            cold.note_refusals(slot, captured.refused, &mut self.notices);
            cold.note_capture(part.codec, now.as_ref(), is_for_owner, &mut changes);
        }
        let is_private = was_private || changes.fields != 0 || moves;
        source.has_special_watcher |= is_private;
        if !is_private && (is_for_owner || part.codec.descriptor().from_owner == 0) {
            source.freshness = Freshness::Fresh;
        }
        (is_private.then_some(now), changes)
    }

    pub(crate) fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.notices)
    }
}

/// Inlined, it would be read for every object, at the cost of a cache miss.
#[inline(never)]
fn last_move_of(host: &impl Host, slot: Slot) -> u64 {
    host.object(slot).last_move
}

impl Cold {
    /// Each field is reported once for as long as it cannot be sent.
    #[inline]
    fn note_refusals(&mut self, slot: Slot, mut refused: Refusals, notices: &mut Vec<Notice>) {
        let fields = refused.iter().fold(0, |fields, (field, _)| fields | bit(*field));
        let reported = std::mem::replace(&mut self.refused, fields);
        if fields & !reported != 0 {
            refused.retain(|(field, _)| reported & bit(*field) == 0);
            notices.push(Notice::Unsendable(slot, refused));
        }
    }

    #[inline]
    fn note_capture(
        &mut self,
        codec: &RowCodec,
        now: SnapshotRef,
        finds_disputes: bool,
        changes: &mut Changes,
    ) {
        if let Some(loaded) = &mut self.loaded {
            changes.diverged = loaded.note_capture(codec, now, !self.refused);
        }
        if finds_disputes && codec.descriptor().from_owner != 0 {
            let values = self.owner_values.get_or_insert_with(|| Box::new(OwnerValues::new(now)));
            changes.overruled = values.note_capture(codec, now);
        }
    }
}
