//! What the server knows about one client's copy of one actor.

use super::motion::Reckoning;
use super::versions::{VersionId, Versions, ViewId};
use crate::replication::update::Handle;
use crate::schema::{FieldMask, Point};
use crate::world::Slot;

/// The most updates of one actor that may await their fate. A client keeps each as a baseline.
const MAX_IN_FLIGHT: u8 = 128;

/// A version as one client was sent it. It holds the version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sent {
    pub(super) version: VersionId,
    pub(super) view: ViewId,
    pub(super) tick: u64,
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
    /// An update on the bulk stream, and where it ends. Nothing else is sent until it arrives.
    pub(super) parcel: Option<(Sent, u64)>,
    pub(super) annex: Option<Annex>,
    pub(super) annex_has_news: bool,
    /// Part of the first update is in an annex that has not arrived.
    pub(super) annex_is_initial: bool,
    /// The tick that the annex must reach for a reliable call to run.
    pub(super) annex_need: u64,
    /// `from = owner` fields of which the owner must be told.
    pub(super) to_correct: FieldMask,
    pub(super) corrections: u64,
    pub(super) last_write: u64,
    pub(super) opened_in: u64,
    pub(super) sent_location: Option<Point>,
    pub(super) reckoning: Option<Reckoning>,
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) slot: Slot,
    pub(super) view: ViewId,
    /// The newest acknowledged update, and the one before it.
    pub(super) base: Option<Sent>,
    pub(super) older: Option<Sent>,
    /// What it is sent in place of the actor's newest version, which was made for another client.
    pub(super) held_back: Option<VersionId>,
    /// Zero if nothing has been sent.
    pub(super) last_sent: u64,
    /// The tick that the copy must reach for a reliable call to run.
    pub(super) need: u64,
    /// Where in the client's virtual time it was last sent; see `schedule`.
    pub(super) pass: f64,
    pub(super) in_flight: u8,
    /// Something that the client may see is in no update that arrived or is on its way.
    pub(super) has_news: bool,
    /// The `net.dirty` of conditions.
    pub(super) is_dirty: bool,
    pub(super) has_conditions: bool,
    /// The last tick in which fields that its view is made of changed, if it was told.
    pub(super) moved_in: u64,
    pub(super) is_moving: bool,
    /// Changes were left to the client's extrapolation.
    pub(super) is_reckoned: bool,
    pub(super) is_flushed: bool,
    pub(super) is_open: bool,
    /// Its relevancy needs no periodic check.
    pub(super) is_granted: bool,
    /// Zero while it qualifies.
    pub(super) failing_since: u64,
    /// The last send in which it was the subject of a reliable call.
    pub(super) called_in: u64,
    pub(super) extras: Option<Box<Extras>>,
}

impl Record {
    pub(super) fn extras(&mut self) -> &mut Extras {
        self.extras.get_or_insert_default()
    }

    #[inline]
    pub(super) fn acknowledged_tick(&self) -> u64 {
        self.base.map_or(0, |base| base.tick)
    }

    /// The `net.initial` of conditions.
    pub(super) fn is_initial(&self) -> bool {
        self.base.is_none() || self.extras.as_ref().is_some_and(|extras| extras.annex_is_initial)
    }

    /// Whether a reliable call is waiting at the client for an update.
    #[inline]
    pub(super) fn holds_up_a_call(&self) -> bool {
        self.need > self.acknowledged_tick()
    }

    #[inline]
    pub(super) fn can_send(&self) -> bool {
        self.in_flight < MAX_IN_FLIGHT
            && self.extras.as_ref().is_none_or(|extras| extras.parcel.is_none())
    }

    #[inline]
    pub(super) fn note_sent(&mut self, tick: u64) {
        (self.last_sent, self.has_news, self.is_flushed) = (tick, false, false);
        self.is_reckoned = false;
    }

    /// Makes `sent` the baseline, and says whether `net.initial` or `net.dirty` has changed.
    #[inline]
    pub(super) fn acknowledge(&mut self, sent: Sent, versions: &mut Versions) -> bool {
        let was_initial = self.base.is_none();
        if let Some(oldest) = std::mem::replace(&mut self.older, self.base.replace(sent)) {
            versions.release(oldest.version);
        }
        let is_settled = sent.tick == self.last_sent && !self.has_news;
        (is_settled && std::mem::take(&mut self.is_dirty)) || was_initial
    }

    pub(super) fn held_versions(&self) -> impl Iterator<Item = VersionId> {
        let extras = self.extras.as_deref();
        let parcel = extras.and_then(|extras| extras.parcel).map(|(sent, _)| sent);
        let annex = extras.and_then(|extras| extras.annex).map(|annex| annex.version);
        [self.base, self.older, parcel]
            .into_iter()
            .flatten()
            .map(|sent| sent.version)
            .chain(annex)
            .chain(self.held_back)
    }
}

/// A set of handles that is walked in order.
#[derive(Default)]
pub(super) struct HandleSet {
    words: Vec<u64>,
    len: usize,
}

impl HandleSet {
    #[inline]
    pub(super) fn insert(&mut self, handle: Handle) {
        let (word, bit) = (handle as usize / 64, 1 << (handle % 64));
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
        }
        self.len += usize::from(self.words[word] & bit == 0);
        self.words[word] |= bit;
    }

    #[inline]
    pub(super) fn remove(&mut self, handle: Handle) {
        if let Some(word) = self.words.get_mut(handle as usize / 64) {
            self.len -= (*word >> (handle % 64) & 1) as usize;
            *word &= !(1 << (handle % 64));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Handle> + '_ {
        let words = self.words.iter().zip((0..).step_by(64));
        let handles = words.flat_map(|(word, first): (_, Handle)| {
            let rests =
                std::iter::successors(Some(*word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|rest| *rest != 0).map(move |rest| first + rest.trailing_zeros())
        });
        handles.take(self.len)
    }
}
