//! One admitted client: its connection, its records, and what awaits its acknowledgement.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::HashMap;

use super::moves::MoveQueue;
use super::record::{HandleSet, Sent};
use super::schedule::{Turn, VirtualTime};
use super::{Record, Shared, Versions};
use crate::channel::{Channel, Lane, LinkStats, MAX_SERVER_MESSAGE_BYTES};
use crate::replication::Down;
use crate::replication::message::Ending;
use crate::replication::update::{Handle, MAX_HANDLES, View};
use crate::schema::{AnyId, ClientId, Origin};
use crate::transport::{Cause, Disconnect};
use crate::wire::BitWriter;
use crate::world::{Seat, Slot, Watcher, World};

/// The server's counts for one client.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// What has passed over its connection.
    pub link: LinkStats,
    /// The actors that it holds or is being sent.
    pub actors: usize,
    /// RPCs, moves and field writes for an actor that it does not own or that is gone. Honest
    /// clients cause a few, with messages that were on their way during a change.
    pub unauthorised: u64,
    /// RPCs, moves and field writes that a validator turned down.
    pub rejected: u64,
    /// Moves that were run.
    pub moves: u64,
    /// Moves that were not: over a second late, beyond the server's pace, or extra in their tick.
    pub moves_refused: u64,
}

pub(super) struct Subscriber {
    pub(super) client: ClientId,
    pub(super) seat: Seat,
    pub(super) channel: Channel,
    pub(super) counts: Stats,
    pub(super) moves: MoveQueue,
    pub(super) failure: Option<Disconnect>,
    /// The last tick written to each reliable stream, and where each ends.
    clocks: [u64; 2],
    pub(super) stream_ends: [u64; 2],
    /// Updates wait for this position, because they cannot be decoded without the tick rate.
    pub(super) welcome_end: u64,
    pub(super) level_epoch: u32,

    pub(super) records: Vec<Record>,
    pub(super) handles: HashMap<Slot, Handle>,
    free_handles: BinaryHeap<Reverse<Handle>>,
    /// Closed records, with the stream positions after which nothing refers to them.
    pub(super) closed: Vec<(Handle, [u64; 2])>,
    /// Records that are to be sent when the budget allows.
    pub(super) queue: HandleSet,
    /// Records with a parcel on its way, or with news for their annex.
    pub(super) bulky: HandleSet,
    /// Records whose view must be worked out again.
    pub(super) unassessed: HandleSet,
    pub(super) uncorrected: HandleSet,
    /// Records whose client has not been told that they rest.
    pub(super) moving: HandleSet,
    /// Decided by the rules in this send, and carried out in an order that hides the rest.
    pub(super) opening: Vec<(AnyId, Slot, bool)>,
    pub(super) closing: Vec<(Handle, Ending)>,
    pub(super) closing_last: Vec<(Handle, Ending)>,
    pub(super) has_ungranted: bool,

    /// The updates in flight, and how many of them each packet carried.
    pub(super) sent: VecDeque<(Handle, Sent)>,
    pub(super) packets: VecDeque<usize>,
    pub(super) turns: Vec<Turn>,
    pub(super) time: VirtualTime,
    /// The bits by which urgent updates are ahead of their share.
    pub(super) urgent_lead: usize,
}

impl Subscriber {
    pub(super) fn new(world: &World, client: ClientId, seat: Seat, channel: Channel) -> Self {
        Self {
            client,
            seat,
            moves: MoveQueue::new(world, channel.wall()),
            channel,
            counts: Stats::default(),
            failure: None,
            clocks: [0; 2],
            stream_ends: [0; 2],
            welcome_end: 0,
            level_epoch: 0,
            records: Vec::new(),
            handles: HashMap::default(),
            free_handles: BinaryHeap::new(),
            closed: Vec::new(),
            queue: HandleSet::default(),
            bulky: HandleSet::default(),
            unassessed: HandleSet::default(),
            uncorrected: HandleSet::default(),
            moving: HandleSet::default(),
            opening: Vec::new(),
            closing: Vec::new(),
            closing_last: Vec::new(),
            has_ungranted: false,
            sent: VecDeque::new(),
            packets: VecDeque::new(),
            turns: Vec::new(),
            time: VirtualTime::default(),
            urgent_lead: 0,
        }
    }

    pub(super) fn stats(&self) -> Stats {
        Stats { link: self.channel.stats(), actors: self.handles.len(), ..self.counts }
    }

    pub(super) fn send(&mut self, lane: Lane, message: &Down, body: Option<&BitWriter>) {
        let mut writer = message.header(&mut self.clocks[lane as usize]);
        body.into_iter().for_each(|body| writer.append(body));
        let bytes = writer.to_bytes();
        if bytes.len() > MAX_SERVER_MESSAGE_BYTES {
            return self.fail(format!(
                "one actor's state takes over {} MiB",
                MAX_SERVER_MESSAGE_BYTES >> 20
            ));
        }
        self.stream_ends[lane as usize] = self.channel.send_reliable(lane, &bytes);
    }

    fn fail(&mut self, message: String) {
        self.failure.get_or_insert(Disconnect::new(Cause::Overloaded, message));
    }

    /// The record for an actor, which is opened if there is none.
    pub(super) fn open(&mut self, world: &mut World, shared: &mut Shared, slot: Slot) -> Handle {
        if let Some(handle) = self.handles.get(&slot) {
            return *handle;
        }
        let handle = self.free_handles.pop().map_or(self.records.len() as Handle, |free| free.0);
        if handle as usize == self.records.len() {
            self.records.push(Record::default());
        }
        if self.records.len() > MAX_HANDLES {
            self.fail(format!("over {MAX_HANDLES} actors are relevant"));
        }
        let layout = world.codec(slot).layout();
        // The client already has a level actor, so there is news only once it differs.
        let has_news = world.entries[slot].id.origin() != Origin::Level;
        self.records[handle as usize] = Record {
            slot,
            view: shared.views.intern(View::blank(world.resting_role(slot))),
            pass: self.time.now,
            has_news,
            is_dirty: has_news,
            has_conditions: layout.conditional | layout.from_owner != 0,
            is_open: true,
            ..Record::default()
        };
        if layout.from_owner != 0 {
            self.records[handle as usize].extras().opened_in = world.tick;
        }
        self.handles.insert(slot, handle);
        self.unassessed.insert(handle);
        self.has_ungranted = true;
        world.entries[slot].watchers.push(Watcher { seat: self.seat, handle });
        handle
    }

    /// Acts on what the client has said about the packets and streams that it was sent.
    pub(super) fn take_fates(&mut self, versions: &mut Versions) {
        while let Some(fate) = self.channel.next_fate() {
            let count = self.packets.pop_front().unwrap_or_default();
            for (handle, sent) in self.sent.drain(..count) {
                let record = &mut self.records[handle as usize];
                record.in_flight -= 1;
                if fate.kept {
                    if record.acknowledge(sent, versions) && record.has_conditions && record.is_open
                    {
                        self.unassessed.insert(handle);
                    }
                    continue;
                }
                versions.release(sent.version);
                // A later update has everything that this one had, but extrapolation needs both.
                if (sent.tick == record.last_sent || record.is_reckoning()) && record.is_open {
                    record.has_news = true;
                    self.queue.insert(handle);
                }
            }
        }
        self.closed.retain(|(handle, [main, bulk])| {
            let record = &mut self.records[*handle as usize];
            let is_done = record.in_flight == 0
                && self.channel.has_delivered(Lane::Main, *main)
                && self.channel.has_delivered(Lane::Bulk, *bulk);
            if is_done {
                std::mem::take(record)
                    .held_versions()
                    .for_each(|version| versions.release(version));
                self.free_handles.push(Reverse(*handle));
            }
            !is_done
        });
    }

    pub(super) fn held_versions(&self) -> impl Iterator<Item = super::VersionId> {
        let in_flight = self.sent.iter().map(|(_, sent)| sent.version);
        self.records.iter().flat_map(Record::held_versions).chain(in_flight)
    }
}
