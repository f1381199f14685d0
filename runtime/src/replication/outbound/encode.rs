//! Encodes an actor once for all the clients that are at the same point with it.

use super::record::Sent;
use super::versions::{VersionId, ViewId};
use super::{Record, Shared, Versions, Views};
use crate::replication::update::{Known, State, Timing, View, write_update};
use crate::wire::{BitRange, BitWriter};
use crate::world::World;

/// Past this many, looking costs more than encoding again.
const MAX_CHAIN_STEPS: usize = 24;

/// All that the bits depend on: what is sent, and its two baselines.
type Key = (VersionId, ViewId, Timing, [Option<Sent>; 2]);

/// An actor's newest entry in the cache, which counts only in the tick in which it was made.
#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    tick: u64,
    head: u32,
}

struct Entry {
    key: Key,
    bits: BitRange,
    next: Option<u32>,
}

#[derive(Default)]
pub(super) struct Cache {
    pub(super) arena: BitWriter,
    entries: Vec<Entry>,
}

impl Cache {
    pub(super) fn clear(&mut self) {
        self.arena.clear();
        self.entries.clear();
    }
}

fn state<'a>(versions: &'a Versions, view: &'a View, version: VersionId, tick: u64) -> State<'a> {
    let version = &versions[version];
    State {
        snapshot: &*version.snapshot,
        view,
        links: version.links,
        last_move: version.last_move,
        tick,
    }
}

fn known<'a>(
    versions: &'a Versions,
    views: &'a Views,
    record: &Record,
    tick_rate: u32,
) -> Known<'a> {
    let past = |sent: Sent| state(versions, &views[sent.view], sent.version, sent.tick);
    Known { base: record.base.map(past), older: record.older.map(past), tick_rate }
}

impl Shared {
    #[inline]
    pub(super) fn current(&self, record: &Record) -> VersionId {
        record
            .held_back
            .or(self.sources[record.slot].version)
            .expect("an actor is captured in the send that opens its record")
    }

    /// The state that a record is to be sent, and what it builds on.
    pub(super) fn next_update(&self, world: &World, record: &Record) -> (State<'_>, Known<'_>) {
        let state =
            state(&self.versions, &self.views[record.view], self.current(record), world.tick);
        (state, known(&self.versions, &self.views, record, world.tick_rate))
    }

    #[inline]
    pub(super) fn encode(&mut self, world: &World, record: &Record) -> BitRange {
        let timing = record.timing(world);
        let key = (self.current(record), record.view, timing, [record.base, record.older]);
        let chain = self.sources[record.slot].cached;
        let head = (chain.tick == world.tick).then_some(chain.head);
        let entry = |index: u32| &self.cache.entries[index as usize];
        let mut entries = std::iter::successors(head.map(entry), |known| known.next.map(entry))
            .take(MAX_CHAIN_STEPS);
        if let Some(entry) = entries.find(|entry| entry.key == key) {
            return entry.bits;
        }
        let state =
            state(&self.versions, &self.views[record.view], self.current(record), world.tick);
        let known = known(&self.versions, &self.views, record, world.tick_rate);
        let bits = self
            .cache
            .arena
            .store(|writer| write_update(world.kind(record.slot), &state, timing, &known, writer));
        self.sources[record.slot].cached =
            Chain { tick: world.tick, head: self.cache.entries.len() as u32 };
        self.cache.entries.push(Entry { key, bits, next: head });
        bits
    }
}
