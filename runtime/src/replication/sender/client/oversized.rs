//! One client's state that is too large for a packet.
//!
//! A field that is too large by itself travels apart from then on, so that it never holds up its
//! object's other fields. An update that is too large only in sum goes whole. Both use the bulk
//! stream, and an object has one of each on its way at most, so there is never a backlog.

use foldhash::HashMap;

use super::HandleSet;
use crate::interest::Handle;
use crate::schema::FieldMask;
use crate::state::Row;

/// The last message with an object's oversized fields, which is the baseline of the next.
pub(crate) struct SentFields {
    pub(crate) row: Row,
    pub(crate) fields: FieldMask,
    pub(crate) tick: u64,
    /// The row is what the shared history had in that tick.
    pub(crate) is_shared: bool,
}

#[derive(Default)]
struct Entry {
    sent: Option<SentFields>,
    /// Where that message ends in the stream, until it has arrived.
    fields_end: Option<u64>,
    is_dirty: bool,
    /// Part of the object's first state is in fields that have not arrived.
    is_initial: bool,
    /// The tick that the fields must reach for a reliable call to run.
    need: Option<u64>,
    /// The tick of a whole update that is on its way, and where it ends.
    update: Option<(u64, u64)>,
}

/// What the client has received since the last look.
pub(crate) enum Arrival {
    /// The fields that completed an object's first state.
    InitialFields,
    Update {
        tick: u64,
    },
}

#[derive(Default)]
pub(crate) struct Oversized {
    entries: HashMap<Handle, Entry>,
    /// Those with something on its way, or due.
    active: HandleSet,
    /// Those with a whole update on its way. No other update may be sent until it arrives.
    blocked: HandleSet,
}

impl Oversized {
    #[inline]
    fn get(&self, handle: Handle) -> Option<&Entry> {
        if self.entries.is_empty() { None } else { self.entries.get(&handle) }
    }

    #[inline]
    pub(crate) fn active(&self) -> &HandleSet {
        &self.active
    }

    #[inline]
    pub(crate) fn blocked(&self) -> &HandleSet {
        &self.blocked
    }

    /// Notes a change to the fields, which waits for [`Self::release`].
    pub(crate) fn hold(&mut self, handle: Handle) {
        self.entries.entry(handle).or_default().is_dirty = true;
    }

    #[inline]
    pub(crate) fn release(&mut self, handle: Handle) {
        if self.is_dirty(handle) {
            self.active.insert(handle);
        }
    }

    /// For an object that has just had fields set apart.
    pub(crate) fn add_fields(&mut self, handle: Handle, is_initial: bool) {
        self.hold(handle);
        self.release(handle);
        self.entries.entry(handle).or_default().is_initial |= is_initial;
    }

    #[inline]
    pub(crate) fn is_dirty(&self, handle: Handle) -> bool {
        self.get(handle).is_some_and(|entry| entry.is_dirty)
    }

    /// Whether a change to the fields waits for the object's turn.
    pub(crate) fn is_held(&self, handle: Handle) -> bool {
        self.is_dirty(handle) && !self.active.contains(handle)
    }

    pub(crate) fn is_initial(&self, handle: Handle) -> bool {
        self.get(handle).is_some_and(|entry| entry.is_initial)
    }

    pub(crate) fn sent(&self, handle: Handle) -> Option<&SentFields> {
        self.get(handle)?.sent.as_ref()
    }

    /// [`Self::sent`], if it has arrived.
    pub(crate) fn delivered(&self, handle: Handle) -> Option<&SentFields> {
        self.get(handle).filter(|entry| entry.fields_end.is_none())?.sent.as_ref()
    }

    /// Whether fields from before `tick` are on their way, so that later ones must wait.
    pub(crate) fn is_busy_before(&self, handle: Handle, tick: u64) -> bool {
        self.delivered(handle).is_none() && self.sent(handle).is_some_and(|sent| sent.tick < tick)
    }

    /// How far the stream must get for the client to have what is due or on its way. A message that has
    /// yet to be written comes after all that the stream has.
    pub(crate) fn stream_end(&self, handle: Handle) -> Option<u64> {
        let entry = self.get(handle)?;
        if entry.is_dirty { Some(u64::MAX) } else { entry.fields_end }
    }

    pub(crate) fn need(&self, handle: Handle) -> Option<u64> {
        self.get(handle)?.need
    }

    /// The tick that the fields must reach for a call that is made in `tick`, or zero if they have.
    /// Changed fields are sent in their turn, as they are by then.
    pub(crate) fn require(&mut self, handle: Handle, tick: u64) -> u64 {
        let Some(entry) = self.entries.get_mut(&handle) else { return 0 };
        let on_its_way = entry.fields_end.and(entry.sent.as_ref()).map(|sent| sent.tick);
        entry.need = if entry.is_dirty { Some(tick) } else { on_its_way };
        entry.need.unwrap_or_default()
    }

    /// Those whose fields may be sent now.
    pub(crate) fn due(&self) -> impl Iterator<Item = Handle> {
        let is_due = |entry: &Entry| entry.is_dirty && entry.fields_end.is_none();
        self.active.iter().filter(move |handle| is_due(&self.entries[handle]))
    }

    pub(crate) fn note_fields_sent(&mut self, handle: Handle, sent: SentFields, stream_end: u64) {
        let entry = self.entries.entry(handle).or_default();
        (entry.sent, entry.fields_end, entry.is_dirty) = (Some(sent), Some(stream_end), false);
    }

    pub(crate) fn note_update_sent(&mut self, handle: Handle, tick: u64, stream_end: u64) {
        self.entries.entry(handle).or_default().update = Some((tick, stream_end));
        self.active.insert(handle);
        self.blocked.insert(handle);
    }

    #[inline]
    pub(crate) fn take_arrivals(
        &mut self,
        has_arrived: impl Fn(u64) -> bool,
    ) -> Vec<(Handle, Arrival)> {
        let mut arrivals = Vec::new();
        for handle in self.active.iter().collect::<Vec<_>>() {
            let Some(entry) = self.entries.get_mut(&handle) else { continue };
            if entry.fields_end.take_if(|end| has_arrived(*end)).is_some() {
                let tick = entry.sent.as_ref().map_or(0, |sent| sent.tick);
                entry.need.take_if(|need| *need <= tick);
                if std::mem::take(&mut entry.is_initial) {
                    arrivals.push((handle, Arrival::InitialFields));
                }
            }
            if let Some((tick, _)) = entry.update.take_if(|(_, end)| has_arrived(*end)) {
                self.blocked.remove(handle);
                arrivals.push((handle, Arrival::Update { tick }));
            }
            if !entry.is_dirty && entry.fields_end.is_none() && entry.update.is_none() {
                self.active.remove(handle);
            }
        }
        arrivals
    }

    pub(crate) fn close(&mut self, handle: Handle) {
        if !self.entries.is_empty() && self.entries.remove(&handle).is_some() {
            self.active.remove(handle);
            self.blocked.remove(handle);
        }
    }
}
