//! One admitted client: its connection, its records, and what awaits its acknowledgement.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use super::moves::MoveQueue;
use super::placements::Placements;
use super::record::Records;
use super::schedule::{Turn, VirtualTime};
use super::sets::HandleSet;
use super::versions::SentId;
use super::writes::WriteLog;
use super::{Shared, Versions};
use crate::channel::{Channel, Lane, LinkStats, MAX_SERVER_MESSAGE_BYTES, Quota};
use crate::files::Sender;
use crate::replication::Down;
use crate::replication::message::Ending;
use crate::replication::update::{Handle, MAX_HANDLES, View};
use crate::schema::{AnyId, ClientId, Origin};
use crate::transport::{Cause, Disconnect};
use crate::wire::BitWriter;
use crate::world::{Seat, Slot, Watcher, World};

/// The server's counts for one client.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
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
    pub(super) calls: Quota,
    /// When its last packet was read, by the channel's wall time.
    pub(super) heard_at: Duration,
    pub(super) placements: Placements,
    pub(super) files: Option<Box<Sender>>,
    /// Why the connection has ended, as reading found, and as anything else did.
    pub(super) ending: Option<Disconnect>,
    pub(super) failure: Option<Disconnect>,
    /// The last tick written to each reliable stream, and where each ends.
    clocks: [u64; 2],
    pub(super) stream_ends: [u64; 2],
    /// Updates wait for this position, because they cannot be decoded without the tick rate.
    pub(super) welcome_end: u64,
    pub(super) level_epoch: u32,

    pub(super) records: Records,
    free_handles: BinaryHeap<Reverse<Handle>>,
    /// Closed records, with the stream positions after which nothing refers to them.
    pub(super) closed: Vec<(Handle, [u64; 2])>,

    /// Records with a parcel on its way, or with news for their annex.
    pub(super) bulky: HandleSet,
    /// Records whose view must be worked out again.
    pub(super) unassessed: HandleSet,
    pub(super) uncorrected: HandleSet,

    /// Decided by the rules in this send, and carried out in an order that hides the rest.
    pub(super) opening: Vec<(AnyId, Slot, bool)>,
    pub(super) closing: Vec<Handle>,
    pub(super) closing_last: Vec<(Handle, Ending)>,

    /// The updates in flight, and how many of them each packet carried.
    pub(super) sent: VecDeque<(Handle, SentId)>,
    pub(super) packets: VecDeque<usize>,
    pub(super) turns: Vec<Turn>,
    pub(super) turns_bits: usize,
    /// The last send's budget covered all that was waiting.
    pub(super) has_room: bool,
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
            heard_at: channel.wall(),
            placements: Placements::new(world.level.epoch),
            channel,
            counts: Stats::default(),
            calls: Quota::default(),
            files: None,
            ending: None,
            failure: None,
            clocks: [0; 2],
            stream_ends: [0; 2],
            welcome_end: 0,
            level_epoch: 0,
            records: Records::default(),
            free_handles: BinaryHeap::new(),
            closed: Vec::new(),

            bulky: HandleSet::default(),
            unassessed: HandleSet::default(),
            uncorrected: HandleSet::default(),

            opening: Vec::new(),
            closing: Vec::new(),
            closing_last: Vec::new(),

            sent: VecDeque::new(),
            packets: VecDeque::new(),
            turns: Vec::new(),
            turns_bits: 0,
            has_room: false,
            time: VirtualTime::default(),
            urgent_lead: 0,
        }
    }

    pub(super) fn stats(&self) -> Stats {
        Stats { link: self.channel.stats(), actors: self.records.open.len(), ..self.counts }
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
        if let Some(handle) = world.entries[slot].watchers.handle_of(self.seat) {
            return handle;
        }
        let handle = self.free_handles.pop().map_or(self.records.len() as Handle, |free| free.0);
        self.records.start(
            handle,
            slot,
            shared.views.intern(View::blank(world.resting_role(slot))),
        );
        if self.records.len() > MAX_HANDLES {
            self.fail(format!("over {MAX_HANDLES} actors are relevant"));
        }
        let layout = world.codec(slot).descriptor();
        // A client, unlike the observer, already has a level actor, so there is news only once it differs.
        let has_news =
            world.entries[slot].id.origin() != Origin::Level || self.client == ClientId::OBSERVER;
        if self.placements.has_overflowed() {
            self.distrust_unverified(world, shared, slot);
        }
        self.records.add_news(handle, has_news);
        if layout.conditional | layout.from_owner != 0 {
            self.records.conditional.insert(handle);
            self.records.dirty.set(handle, has_news);
        }
        if layout.from_owner != 0 {
            self.records.extras_mut(handle).writes = WriteLog::new(world.tick);
        }
        if self.time.now > 0.0 {
            *self.records.passes.entry(handle) = self.time.now;
        }
        self.unassessed.insert(handle);
        world.entries[slot].watchers.insert(Watcher { seat: self.seat, handle });
        handle
    }

    /// Has conditions judged again if an acknowledgement has ended `net.initial` or `net.dirty`.
    pub(super) fn note_acknowledged(&mut self, handle: Handle, tick: u64) {
        let records = &mut self.records;
        let (late, since) = records.extras(handle).map_or((0, 0), |extras| extras.late_initial);
        if late != 0 && tick > since && !self.bulky.contains(handle) {
            records.extras_mut(handle).late_initial.0 = 0;
            self.unassessed.insert(handle);
        }
        let is_settled = !records.is_unconfirmed(handle) && !records.has_news(handle);
        if (is_settled && records.dirty.remove(handle)) || records[handle].older.is_none() {
            self.unassessed.insert(handle);
        }
    }

    /// Acts on what the client has said about the packets and streams that it was sent.
    pub(super) fn take_fates(&mut self, versions: &mut Versions) {
        while let Some(fate) = self.channel.next_fate() {
            let (count, mut sent) =
                (self.packets.pop_front().unwrap_or_default(), std::mem::take(&mut self.sent));
            for (handle, update) in sent.range(..count).copied() {
                let record = &mut self.records[handle];
                record.note_fate();
                if fate.kept {
                    record.acknowledge(update, versions);
                    if self.records.conditional.contains(handle) {
                        self.note_acknowledged(handle, versions[update].tick);
                    }
                    continue;
                }
                versions.release_sent(update);
                // A later update has everything that this one had, but extrapolation needs both.
                let is_missed = record.in_flight() == 0 || self.records.is_reckoning(handle);
                if is_missed && self.records.open.contains(handle) {
                    self.records.queue.insert(handle);
                }
            }
            sent.drain(..count);
            self.sent = sent;
        }
        self.closed.retain(|(handle, [main, bulk])| {
            let is_done = self.records[*handle].in_flight() == 0
                && self.channel.has_delivered(Lane::Main, *main)
                && self.channel.has_delivered(Lane::Bulk, *bulk);
            if is_done {
                self.records.clear(*handle, versions);
                self.free_handles.push(Reverse(*handle));
            }
            !is_done
        });
    }

    /// Forgets every record, for a client that has gone.
    pub(super) fn dissolve(mut self, world: &mut World, versions: &mut Versions) {
        for handle in self.records.open.iter() {
            world.entries[self.records[handle].slot].watchers.remove(self.seat);
        }
        self.sent.iter().for_each(|(_, sent)| versions.release_sent(*sent));
        (0..self.records.len() as Handle).for_each(|handle| self.records.clear(handle, versions));
    }
}
