//! Encodes an actor once for all the clients that are at the same point with it.

use super::record::{Record, Records};
use super::versions::{Sent, SentId, VersionId, ViewId};
use super::{Shared, Versions, Views};
use crate::replication::update::{Handle, Known, State, Timing, write_update};
use crate::wire::{BitRange, BitWriter};
use crate::world::World;

/// Past this many, looking costs more than encoding again.
const MAX_CHAIN_STEPS: usize = 24;
const NO_ENTRY: u32 = u32::MAX;

/// All that an actor's bits depend on in one send: the record's baselines, view and timing.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key([u64; 2]);

impl Key {
    #[inline(always)]
    fn new(record: Record, Timing { age, is_resting }: Timing) -> Self {
        let number = |sent: Option<SentId>| u64::from(sent.map_or(0, SentId::number));
        Self([
            number(record.base) | number(record.older) << 32,
            u64::from(record.view().0) | u64::from(age) << 32 | u64::from(is_resting) << 48,
        ])
    }

    fn view(self) -> ViewId {
        ViewId(self.0[1] as u32)
    }
}

/// An update, ready to be sent.
#[derive(Clone, Copy)]
pub(super) struct Encoded {
    pub(super) bits: BitRange,
    pub(super) sent: SentId,
    /// Sending it takes more than a place in a packet: the actor is temporary or has a tolerance.
    pub(super) is_special: bool,
}

struct Entry {
    key: Key,
    encoded: Encoded,
    next: u32,
}

/// It lasts for one send, and holds each of its updates.
#[derive(Default)]
pub(super) struct Cache {
    pub(super) arena: BitWriter,
    entries: Vec<Entry>,
    /// By slot, its first entry.
    heads: Vec<u32>,
    /// The slots that have any, and the updates that were made.
    slots: Vec<u32>,
    made: Vec<SentId>,
}

impl Cache {
    pub(super) fn make_room(&mut self, slots: usize) {
        self.heads.resize(slots, NO_ENTRY);
    }

    pub(super) fn clear(&mut self, versions: &mut Versions) {
        self.arena.clear();
        self.entries.clear();
        self.slots.drain(..).for_each(|slot| self.heads[slot as usize] = NO_ENTRY);
        self.made.drain(..).for_each(|sent| versions.release_sent(sent));
    }
}

#[inline(always)]
fn state<'a>(versions: &'a Versions, views: &'a Views, sent: &Sent) -> State<'a> {
    let version = &versions[sent.version];
    State {
        snapshot: &version.snapshot,
        view: &views[sent.view],
        links: version.links(),
        last_move: version.last_move,
        tick: sent.tick,
    }
}

#[inline(always)]
fn known<'a>(
    versions: &'a Versions,
    views: &'a Views,
    record: Record,
    tick_rate: u32,
) -> Known<'a> {
    let past = |sent: SentId| state(versions, views, &versions[sent]);
    Known { base: record.base.map(past), older: record.older.map(past), tick_rate }
}

impl Shared {
    #[inline]
    pub(super) fn current(&self, records: &Records, handle: Handle) -> VersionId {
        let version = records.held_back(handle).or(self.sources[records[handle].slot].version);
        version.expect("an actor is captured in the send that opens its record")
    }

    #[inline]
    fn to_send(&self, world: &World, records: &Records, handle: Handle) -> Sent {
        Sent {
            version: self.current(records, handle),
            view: records[handle].view(),
            tick: world.tick,
        }
    }

    /// The state that a record is to be sent, and what it builds on.
    pub(super) fn next_update(
        &self,
        world: &World,
        records: &Records,
        handle: Handle,
    ) -> (State<'_>, Known<'_>) {
        let state = state(&self.versions, &self.views, &self.to_send(world, records, handle));
        (state, known(&self.versions, &self.views, records[handle], world.tick_rate))
    }

    #[inline(always)]
    pub(super) fn encode(&mut self, world: &World, records: &Records, handle: Handle) -> Encoded {
        let record = records[handle];
        let key = Key::new(record, records.timing(world, handle));
        match self.cache.entries.get(self.cache.heads[record.slot.0 as usize] as usize) {
            Some(entry) if entry.key == key && records.held_back(handle).is_none() => entry.encoded,
            _ => {
                let index = self.find_or_encode(world, records, handle, key);
                self.cache.entries[index].encoded
            }
        }
    }

    /// Returns the index of its entry.
    #[inline(never)]
    fn find_or_encode(
        &mut self,
        world: &World,
        records: &Records,
        handle: Handle,
        key: Key,
    ) -> usize {
        let (record, is_shared) = (records[handle], records.held_back(handle).is_none());
        let (mut next, mut sent) = (self.cache.heads[record.slot.0 as usize], None);
        for _ in 0..if is_shared { MAX_CHAIN_STEPS } else { 0 } {
            let Some(entry) = self.cache.entries.get(next as usize) else { break };
            if entry.key == key {
                return next as usize;
            }
            // Clients with other baselines get the same id, and so have the same baseline next.
            if entry.key.view() == key.view() {
                sent = Some(entry.encoded.sent);
            }
            next = entry.next;
        }
        let (update, timing) =
            (self.to_send(world, records, handle), records.timing(world, handle));
        let sent = sent.unwrap_or_else(|| *self.cache.made.push_mut(self.versions.send(update)));
        let source = &self.sources[record.slot];
        let (kind, state) = (
            &*world.schema.kinds()[source.kind as usize],
            state(&self.versions, &self.views, &update),
        );
        let known = known(&self.versions, &self.views, record, world.tick_rate);
        let bits =
            self.cache.arena.store(|writer| write_update(kind, &state, timing, &known, writer));
        let encoded = Encoded { bits, sent, is_special: source.is_special };
        let (head, index) =
            (&mut self.cache.heads[record.slot.0 as usize], self.cache.entries.len());
        self.cache.entries.push(Entry { key, encoded, next: *head });
        if is_shared && std::mem::replace(head, index as u32) == NO_ENTRY {
            self.cache.slots.push(record.slot.0);
        }
        index
    }
}
