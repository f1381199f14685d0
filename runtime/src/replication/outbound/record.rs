//! What the server knows about one client's copies of actors.
//!
//! There is a record for each client and actor that it holds, so it is kept to 16 bytes. What is
//! true of only some records lives beside them, in sets and columns.

use std::ops::{Index, IndexMut};

use super::motion::Reckoning;
use super::sets::{Column, HandleSet};
use super::versions::{SentId, VersionId, Versions, ViewId};
use super::writes::WriteLog;
use crate::replication::update::Handle;
use crate::schema::{FieldMask, Point};
use crate::world::{Slot, grow};

/// The most updates of one actor that may await their fate. A client keeps each as a baseline.
const MAX_IN_FLIGHT: u32 = 128;
const IN_FLIGHT_BITS: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    pub(super) slot: Slot,
    /// The newest acknowledged update, and the one before it. It holds both.
    pub(super) base: Option<SentId>,
    pub(super) older: Option<SentId>,
    /// Its view, above the number of its updates that are in flight.
    packed: u32,
}

impl Record {
    #[inline]
    pub(super) fn view(self) -> ViewId {
        ViewId(self.packed >> IN_FLIGHT_BITS)
    }

    pub(super) fn set_view(&mut self, view: ViewId) {
        self.packed = view.0 << IN_FLIGHT_BITS | self.in_flight();
    }

    #[inline]
    pub(super) fn in_flight(self) -> u32 {
        self.packed % (1 << IN_FLIGHT_BITS)
    }

    #[inline]
    pub(super) fn note_departure(&mut self) {
        self.packed += 1;
    }

    #[inline]
    pub(super) fn note_fate(&mut self) {
        self.packed -= 1;
    }

    /// Makes `sent` the baseline, and takes over the hold on it.
    #[inline]
    pub(super) fn acknowledge(&mut self, sent: SentId, versions: &mut Versions) {
        if let Some(oldest) = std::mem::replace(&mut self.older, self.base.replace(sent)) {
            versions.release_sent(oldest);
        }
    }
}

/// The last delivery of the fields that are too large for a packet. It holds its version.
#[derive(Clone, Copy, Debug)]
pub(super) struct Annex {
    pub(super) version: VersionId,
    pub(super) fields: FieldMask,
    pub(super) tick: u64,
    pub(super) stream_end: u64,
}

/// What few records need.
#[derive(Default)]
pub(super) struct Extras {
    /// What it is sent in place of the actor's newest version, which was made for another client.
    pub(super) held_back: Option<VersionId>,
    /// The tick that the copy must reach for a reliable call to run.
    pub(super) need: u64,
    /// The last send in which it was the subject of a reliable call.
    pub(super) called_in: u64,
    /// An update on the bulk stream, and where it ends. Nothing else is sent until it arrives.
    pub(super) parcel: Option<(SentId, u64)>,
    pub(super) annex: Option<Annex>,
    pub(super) annex_has_news: bool,
    /// Part of the first update is in an annex that has not arrived.
    pub(super) annex_is_initial: bool,
    /// Fields of a level actor for which `net.initial` holds until an update after this tick arrives.
    pub(super) late_initial: (FieldMask, u64),
    /// The tick that the annex must reach for a reliable call to run.
    pub(super) annex_need: u64,
    /// `from = owner` fields of which the owner must be told.
    pub(super) to_correct: FieldMask,
    pub(super) writes: WriteLog,
    /// When it was last sent and where it was, if the game has a priority function.
    pub(super) last_sent: Option<(u64, Option<Point>)>,
    pub(super) reckoning: Option<Reckoning>,
}

#[derive(Default)]
pub(super) struct Records {
    records: Vec<Record>,
    extras: Column<Option<Box<Extras>>>,
    pub(super) open: HandleSet,
    /// Nothing has been sent.
    pub(super) unsent: HandleSet,
    /// Something that the client may see is in no update that arrived or is on its way, and is to
    /// be sent when the budget allows.
    pub(super) queue: HandleSet,
    /// The same, but it waits for the actor's turn.
    unqueued: HandleSet,
    pub(super) flushed: HandleSet,
    /// Those that were in the queue when the budget was short, and since when.
    pub(super) starved: HandleSet,
    pub(super) starved_since: Column<u64>,
    /// Those with conditions, and those of them for which `net.dirty` holds.
    pub(super) conditional: HandleSet,
    pub(super) dirty: HandleSet,
    /// Those whose relevancy needs a periodic check, and those of them that fail it, since when.
    pub(super) ungranted: HandleSet,
    pub(super) failing: HandleSet,
    pub(super) failing_since: Column<u64>,
    /// Their client has not been told that they rest.
    pub(super) moving: HandleSet,
    /// The last tick in which fields that its view is made of changed, if it was told.
    pub(super) moved_in: Column<u64>,
    /// Changes were left to the client's extrapolation.
    pub(super) reckoned: HandleSet,
    /// Where in the client's virtual time it was last sent; see `schedule`.
    pub(super) passes: Column<f64>,
}

impl Records {
    pub(super) fn len(&self) -> usize {
        self.records.len()
    }

    /// `handle` is free, or the next.
    pub(super) fn start(&mut self, handle: Handle, slot: Slot, view: ViewId) {
        if handle as usize == self.records.len() {
            grow(&mut self.records);
            self.records.push(Record::default());
        }
        self[handle].slot = slot;
        self[handle].set_view(view);
        self.open.insert(handle);
        self.unsent.insert(handle);
        self.ungranted.insert(handle);
    }

    /// What is in flight stays until [`Self::clear`].
    pub(super) fn close(&mut self, handle: Handle) {
        let Self {
            open,
            unsent,
            queue,
            unqueued,
            flushed,
            starved,
            conditional,
            dirty,
            ungranted,
            failing,
            moving,
            reckoned,
            ..
        } = self;
        for set in [
            open,
            unsent,
            queue,
            unqueued,
            flushed,
            starved,
            conditional,
            dirty,
            ungranted,
            failing,
            moving,
            reckoned,
        ] {
            set.remove(handle);
        }
    }

    pub(super) fn clear(&mut self, handle: Handle, versions: &mut Versions) {
        let (record, extras) =
            (std::mem::take(&mut self[handle]), self.extras.take(handle).unwrap_or_default());
        self.moved_in.take(handle);
        self.passes.take(handle);
        let sent = [record.base, record.older, extras.parcel.map(|(sent, _)| sent)];
        sent.into_iter().flatten().for_each(|sent| versions.release_sent(sent));
        let held = [extras.held_back, extras.annex.map(|annex| annex.version)];
        held.into_iter().flatten().for_each(|version| versions.release(version));
    }

    /// How many holds on updates and on versions they have.
    pub(super) fn holds(&self) -> usize {
        let holds = (0..).zip(&self.records).map(|(handle, record)| {
            let extras = self.extras(handle).map(|extras| {
                [extras.parcel.is_some(), extras.annex.is_some(), extras.held_back.is_some()]
            });
            extras
                .into_iter()
                .flatten()
                .chain([record.base.is_some(), record.older.is_some()])
                .filter(|is_held| *is_held)
                .count()
        });
        holds.sum()
    }

    #[inline]
    pub(super) fn extras(&self, handle: Handle) -> Option<&Extras> {
        self.extras.get(handle)?.as_deref()
    }

    pub(super) fn extras_mut(&mut self, handle: Handle) -> &mut Extras {
        self.extras.entry(handle).get_or_insert_default()
    }

    #[inline]
    pub(super) fn held_back(&self, handle: Handle) -> Option<VersionId> {
        self.extras(handle)?.held_back
    }

    pub(super) fn has_news(&self, handle: Handle) -> bool {
        self.queue.contains(handle) || self.unqueued.contains(handle)
    }

    /// Whether it has news that the actor's update rate or dormancy holds back.
    pub(super) fn waits_for_turn(&self, handle: Handle) -> bool {
        let is_in_annex = self
            .extras(handle)
            .is_some_and(|extras| extras.annex_has_news && extras.annex.is_some());
        self.unqueued.contains(handle) || is_in_annex
    }

    #[inline]
    pub(super) fn add_news(&mut self, handle: Handle, is_news: bool) {
        if is_news {
            self.unqueued.insert(handle);
        }
    }

    #[inline]
    pub(super) fn enqueue(&mut self, handle: Handle) {
        if self.unqueued.remove(handle) {
            self.queue.insert(handle);
        }
    }

    pub(super) fn note_shortage(&mut self, tick: u64) {
        for handle in self.queue.iter() {
            if !self.starved.contains(handle) {
                self.starved.insert(handle);
                *self.starved_since.entry(handle) = tick;
            }
        }
    }

    /// The `net.initial` of conditions.
    pub(super) fn is_initial(&self, handle: Handle) -> bool {
        self[handle].base.is_none()
            || self.extras(handle).is_some_and(|extras| extras.annex_is_initial)
    }

    /// Whether an update that was sent has yet to be acknowledged.
    pub(super) fn is_unconfirmed(&self, handle: Handle) -> bool {
        self[handle].in_flight() > 0
            || self.extras(handle).is_some_and(|extras| extras.parcel.is_some())
    }

    /// The tick of the update for which a reliable call is waiting at the client.
    pub(super) fn awaited(&self, handle: Handle, versions: &Versions) -> Option<u64> {
        let need = self.extras(handle)?.need;
        Some(need).filter(|need| *need > self[handle].base.map_or(0, |base| versions[base].tick))
    }

    #[inline]
    pub(super) fn can_send(&self, handle: Handle) -> bool {
        self[handle].in_flight() < MAX_IN_FLIGHT
            && self.extras(handle).is_none_or(|extras| extras.parcel.is_none())
    }

    /// Notes that these records' news has left.
    #[inline]
    pub(super) fn note_sent(&mut self, handles: impl ExactSizeIterator<Item = Handle> + Clone) {
        // Only what is in the queue is sent, and mostly all of it.
        let is_all = handles.len() == self.queue.len();
        if is_all {
            self.queue.clear();
        }
        for set in [
            &mut self.queue,
            &mut self.unqueued,
            &mut self.unsent,
            &mut self.flushed,
            &mut self.starved,
            &mut self.reckoned,
        ] {
            if !set.is_empty() {
                handles.clone().for_each(|handle| _ = set.remove(handle));
            }
        }
    }
}

impl Index<Handle> for Records {
    type Output = Record;

    #[inline]
    fn index(&self, handle: Handle) -> &Record {
        &self.records[handle as usize]
    }
}

impl IndexMut<Handle> for Records {
    #[inline]
    fn index_mut(&mut self, handle: Handle) -> &mut Record {
        &mut self.records[handle as usize]
    }
}
