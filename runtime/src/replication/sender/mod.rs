//! The server's half: who gets which objects, and what is sent to them next.
//!
//! [`Sender::send`] has the steps of one send, in order. Work follows what the host reports as changed,
//! so an idle object costs nothing.

mod assess;
mod audit;
mod bulk;
mod cache;
mod calls;
mod capture;
mod client;
mod clients;
mod compressor;
mod conditions;
mod dormancy;
mod due;
mod encode;
mod explain;
mod key_frames;
mod keys;
mod levels;
mod marks;
mod numbering;
mod owner_values;
mod packets;
mod passes;
mod prefetch;
mod replace;
mod requests;
mod review;
mod riders;
mod sources;
mod throttle;
mod transmit;
mod upstream;

use std::collections::BTreeSet;
use std::time::Duration;

pub use client::Candidate;

pub(crate) use explain::FieldNow;
pub(crate) use key_frames::HiddenValues;
pub(crate) use upstream::Proposal;

use super::message::WriteStamp;
use super::{Down, Host, Journal, Notice};
use crate::channel::{Channel, Lane};
use crate::files;
use crate::insight::Reason;
use crate::interest::{ClientIndex, Fetch, Slot};
use crate::schema::{AnyId, ClientId, Dialect, FieldMask};
use crate::state::Row;
use crate::tables::{LEAD, ahead, prefetch};
use crate::transport::Disconnect;
use crate::wire::{BitReader, Malformed};
use assess::Occasion;
use capture::Capturer;
use client::ClientState;
use clients::Clients;
use marks::Marks;
use passes::{for_each_share, visit, visit_in_steps};
use sources::Sources;
use throttle::{Throttle, Turn};
use transmit::{Transmission, Workspace};

/// The server's settings, in ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pacing {
    pub(crate) relevancy_timeout: u64,
    /// How often each client's distances and sight are checked.
    pub(crate) scan_interval: u64,
    /// Whether capturing, and work that is one client's alone, is spread over threads.
    pub(crate) is_parallel: bool,
}

pub(crate) struct Sender {
    pacing: Pacing,
    sources: Sources,
    clients: Clients,
    reviewer: review::Reviewer,
    levels: levels::Levels,
    throttle: Throttle,
    dormancy: dormancy::Dormancy,
    /// The types for which a call from `begin_play` has been reported.
    called_early: BTreeSet<usize>,
    /// A client that is to get, with the next send, what update rates and tolerances hold back.
    draining: Option<ClientIndex>,
    /// Scratch buffers, reused to avoid allocating in each send. There is a workspace for each thread.
    dirty: Vec<Slot>,
    due: Vec<Slot>,
    flushed: Vec<Slot>,
    captures: due::DueCaptures,
    marks: Marks,
    workspaces: Vec<Workspace>,
}

impl Sender {
    pub(crate) fn new(pacing: Pacing, tick: u64) -> Self {
        Self {
            pacing,
            sources: Sources::default(),
            clients: Clients::default(),
            reviewer: review::Reviewer::default(),
            levels: levels::Levels::default(),
            throttle: Throttle::new(tick),
            dormancy: dormancy::Dormancy::default(),
            called_early: BTreeSet::new(),
            draining: None,
            dirty: Vec::new(),
            due: Vec::new(),
            flushed: Vec::new(),
            captures: due::DueCaptures::default(),
            marks: Marks::default(),
            workspaces: Vec::new(),
        }
    }

    /// Makes a client one of the host's members, and sends it `welcome`.
    pub(crate) fn add_client(
        &mut self,
        host: &mut impl Host,
        (id, dialect): (ClientId, Dialect),
        channel: Channel,
        welcome: &Down,
    ) -> ClientIndex {
        let index = host.members_mut().admit(id, dialect);
        self.clients.insert(ClientState::new(host, &self.pacing, index, channel, welcome));
        index
    }

    /// Forgets what a client has. It stays a member until the host removes it.
    pub(crate) fn remove_client(&mut self, host: &mut impl Host, index: ClientIndex) {
        let Some(client) = self.clients.remove(index) else { return };
        self.draining.take_if(|draining| *draining == index);
        self.levels.forget_client(host, &client);
        for handle in client.handles.opened().iter() {
            host.watchers_mut().remove(client.handles.slot(handle), index);
        }
    }

    pub(crate) fn channel(&self, index: ClientIndex) -> &Channel {
        self.clients[index].outbox.channel()
    }

    #[inline]
    pub(crate) fn channel_mut(&mut self, index: ClientIndex) -> &mut Channel {
        self.clients[index].outbox.channel_mut()
    }

    /// Sends a message that concerns no object's state.
    pub(crate) fn send_message(&mut self, index: ClientIndex, message: &Down) {
        self.clients[index].outbox.send(Lane::Main, message, None);
    }

    /// Carries on over the connection of `claimant`.
    pub(crate) fn resume(&mut self, index: ClientIndex, claimant: Channel) {
        self.clients[index].outbox.resume(claimant);
    }

    pub(crate) fn files(&mut self, index: ClientIndex) -> &mut files::Sender {
        self.clients[index].outbox.files()
    }

    /// Has the next send return this reason for a client.
    pub(crate) fn fail(&mut self, index: ClientIndex, reason: Disconnect) {
        self.clients[index].outbox.fail(reason);
    }

    #[inline]
    pub(crate) fn has_failed(&self, index: ClientIndex) -> bool {
        self.clients[index].outbox.has_failed()
    }

    /// How many objects a client holds or is being sent.
    pub(crate) fn object_count(&self, index: ClientIndex) -> usize {
        self.clients[index].handles.opened().len()
    }

    /// Has `read` take each client's packets, with what `inputs` has at its index, and then acts on
    /// their acknowledgements. `prefetch` comes a little earlier, for clients that are being sent updates.
    pub(crate) fn receive<I: Send>(
        &mut self,
        host: &impl Host,
        inputs: &mut [Option<I>],
        prefetch: impl Fn(&I) + Sync,
        read: impl Fn(&mut I, &mut Channel) + Sync,
    ) {
        let clock = host.clock();
        let prefetch = |client: &ClientState, input: &I| {
            if client.acks.is_any_in_flight() {
                prefetch::for_acks(client);
                prefetch(input);
            }
        };
        self.clients.for_each_with((self.pacing.is_parallel, inputs), prefetch, |client, input| {
            read(input, client.outbox.channel_mut());
            client.take_acks(clock);
        });
    }

    /// Sends what the ticks since the last call produced, and returns the clients that failed. `phase`
    /// is how far the server is into its tick.
    pub(crate) fn send(
        &mut self,
        host: &mut impl Host,
        phase: Duration,
    ) -> Vec<(ClientId, Disconnect)> {
        let Journal { mut reviewed, placed, outgoing, together, outgrown } = host.take_journal();
        self.sources.make_room(host.slot_count());
        self.marks.make_room(host.slot_count());
        let tables = (&mut self.sources, &mut self.clients);
        self.levels.begin_send(host, tables, (placed, &reviewed, &outgoing));
        let successors = replace::replace(host, (&mut self.sources, &mut self.clients), &outgrown);
        self.take_changes(host, &mut reviewed);
        calls::report_early(host, &outgoing, &mut self.called_early);
        calls::open_handles(host, &self.sources, &mut self.clients, &outgoing);
        calls::announce_together(host, &mut self.clients, &together, &successors);
        // Closing comes before capturing, so that a client learns nothing after losing the right.
        let timing = (&self.pacing, self.throttle.previous_tick());
        self.reviewer.apply_rules(host, (&self.sources, &mut self.clients), &reviewed, timing);
        self.capture(host, &reviewed);
        let mut capturer =
            Capturer { host, sources: &mut self.sources, clients: &mut self.clients };
        replace::require(&mut capturer, &successors);
        calls::prepare(&mut capturer, &outgoing);
        calls::send(host, (&self.sources, &mut self.clients), outgoing);
        // A close must know whether the client has yet to hear that its object has stopped.
        for index in self.reviewer.closing_last() {
            self.clients[index].queue_stopped(&self.throttle, host.clock());
        }
        self.reviewer.close_last(host, &self.sources, &mut self.clients);
        for notice in self.sources.drain_notices() {
            host.report(notice);
        }
        self.report_unflushed(host, false);
        let failures = self.transmit(host, phase);
        self.throttle.end_send(host.clock().tick);
        // A hidden change can reorder the reviews, and the order in which slots are reused shows in handles.
        reviewed.retain(|slot| host.object(*slot).is_gone);
        reviewed.sort_unstable();
        for slot in reviewed {
            self.levels.retire(host, (&self.sources, &mut self.clients), slot);
            self.sources.forget(slot);
            host.watchers_mut().forget_slot(slot);
            host.release(slot);
        }
        failures
    }

    /// Notes which objects were touched, and which of them have their changes go out now.
    fn take_changes(&mut self, host: &mut impl Host, reviewed: &mut Vec<Slot>) {
        review::add_attached(host, reviewed);
        for &slot in &*reviewed {
            host.locate(slot);
            self.sources[slot].note_reviewed(host.object(slot).kind, host.clock().tick);
            self.throttle.note_reviewed(slot, &host.object(slot));
        }
        let mut dirty = std::mem::take(&mut self.dirty);
        host.take_dirty(&mut dirty);
        let is_dense = prefetch::is_dense(host, dirty.len(), host.slot_count());
        for (index, slot) in dirty.iter().enumerate() {
            if !is_dense {
                for slot in ahead(&dirty, index, 4 * LEAD) {
                    host.prefetch(*slot, Fetch::Record);
                    prefetch(&self.sources[*slot]);
                    self.throttle.prefetch(*slot);
                    self.reviewer.index_mut().prefetch(*slot);
                }
                ahead(&dirty, index, 2 * LEAD).for_each(|slot| host.prefetch(*slot, Fetch::Fields));
            }
            self.note_dirty(host, *slot);
        }
        dirty.clear();
        self.dirty = dirty;
        self.reviewer.index_mut().end_shifts();
        for slot in &*reviewed {
            self.throttle.note_examined(*slot);
        }
        self.throttle.take_due(host.clock(), &mut self.due);
        for slots in [&*reviewed, &self.flushed, &self.due] {
            host.note_sent_states(slots);
        }
    }

    #[inline(always)]
    fn note_dirty(&mut self, host: &mut impl Host, slot: Slot) {
        let is_flushed = host.clean(slot);
        self.sources[slot].note_dirty();
        match self.throttle.note_dirty(slot, is_flushed) {
            Turn::Now if is_flushed => {
                self.flushed.push(slot);
                self.dormancy.note_flush(host.object(slot).id);
            }
            Turn::Now => self.due.push(slot),
            Turn::Later => {}
            Turn::Never => return self.dormancy.note_borrow(host, slot),
        }
        if let Some(location) = host.locate(slot) {
            self.reviewer.index_mut().shift(slot, location);
        }
    }

    fn capture(&mut self, host: &impl Host, reviewed: &[Slot]) {
        let mut capturer =
            Capturer { host, sources: &mut self.sources, clients: &mut self.clients };
        for slot in reviewed {
            capturer.review(*slot);
        }
        // This comes before the changes, so that one which a client may no longer see is not marked.
        let revised = capturer.reassess();
        for slot in self.flushed.drain(..) {
            capturer.capture(slot, Occasion::Flush);
        }
        self.captures.capture((host, capturer.sources), &self.due, self.pacing.is_parallel);
        capturer.tell_due(&mut self.captures, &mut self.marks);
        self.due.clear();
        self.marks.deliver(host.watchers(), capturer.clients, self.pacing.is_parallel);
        for (index, handle) in revised {
            capturer.capture_for(index, handle);
        }
        if let Some(index) = self.draining.take() {
            capturer.release_held(index);
        }
    }

    fn transmit(&mut self, host: &mut impl Host, phase: Duration) -> Vec<(ClientId, Disconnect)> {
        let (game, sources, clock) = (&*host, &self.sources, host.clock());
        let throttle = &self.throttle;
        // Events are logged in the order of the clients.
        let is_parallel = self.pacing.is_parallel && !game.diagnostics().is_on;
        let mut clients = self.clients.line_up(is_parallel);
        for_each_share(&mut clients, is_parallel, &mut self.workspaces, |share, space| {
            space.begin_send();
            let steps = (
                |client: &&mut ClientState| prefetch::for_requests(client),
                |client: &&mut ClientState| prefetch::queued(client),
            );
            visit_in_steps(share, steps, |client| {
                client.queue_stopped(throttle, clock);
                client.review_together(clock.tick);
                space.request(game, sources, client);
            });
            space.answer(game, sources);
            visit(
                share,
                |client| prefetch::for_packets(client),
                |client| {
                    client.needs.end_calls();
                    client.placements.follow_level(game.level_epoch());
                    client.outbox.channel_mut().phase = phase;
                    Transmission::run(game, sources, client, space);
                    client.pin_old_baselines(sources, clock);
                    client.motion.end_send(clock.tick);
                },
            );
        });
        for space in &mut self.workspaces {
            space.end_send(host, &mut self.sources);
        }
        let (mut failures, mut horizon) = (Vec::new(), clock.tick);
        for client in self.clients.iter_mut() {
            horizon = horizon.min(client.acks.floor());
            for start in client.outbox.channel_mut().take_dropped() {
                if let Ok(Down::UnreliableCall { actor, rpc }) =
                    Down::read(&mut 0, &mut BitReader::new(&start))
                {
                    host.report(Notice::CallDropped { actor, rpc, client: client.id });
                }
            }
            if let Some(reason) = client.outbox.take_failure() {
                failures.push((client.id, reason));
            }
        }
        self.sources.trim(horizon);
        self.sources.compressor_mut().end_send();
        failures
    }

    /// Has the next send include, for one client, what update rates and tolerances hold back.
    pub(crate) fn drain(&mut self, index: ClientIndex) {
        self.draining = Some(index);
    }

    /// Reads one client's acknowledgements `dt` after a send, and sends more of what that left
    /// pending. Says whether the client has everything.
    pub(crate) fn send_rest(
        &mut self,
        host: &mut impl Host,
        index: ClientIndex,
        dt: Duration,
    ) -> Result<bool, Disconnect> {
        let client = &mut self.clients[index];
        client.outbox.channel_mut().advance(dt);
        client.outbox.channel_mut().receive(|_, _| Ok(()))?;
        client.take_acks(host.clock());
        if client.has_everything() {
            return Ok(true);
        }
        let mut space = Workspace::default();
        space.begin_send();
        Transmission::run(host, &self.sources, client, &mut space);
        space.end_send(host, &mut self.sources);
        client.outbox.take_failure().map_or(Ok(false), Err)
    }

    /// Reads an owner's write. `None` if it is out of date.
    pub(crate) fn read_write(
        &mut self,
        host: &impl Host,
        index: ClientIndex,
        write: (Slot, WriteStamp),
        reader: BitReader,
    ) -> Result<Option<Proposal>, Malformed> {
        upstream::read_write(host, &mut self.sources, &mut self.clients[index], write, reader)
    }

    /// For the `fields` of a proposal that the game has taken, as they were then quantised again.
    pub(crate) fn note_accepted(
        &mut self,
        host: &impl Host,
        slot: Slot,
        written: &Row,
        fields: FieldMask,
    ) {
        if let Some(values) = self.sources.owner_values_mut(slot) {
            values.note_accepted(host.type_of(slot).codec, written, fields);
        }
    }

    /// Has a client told the server's values of an object's `from = owner` fields, if it is the owner
    /// at the next send.
    pub(crate) fn correct(&mut self, host: &impl Host, index: ClientIndex, slot: Slot) {
        if let Some(handle) = host.watchers().handle_of(slot, index) {
            self.clients[index]
                .corrections
                .add(handle, host.type_of(slot).codec.descriptor().from_owner);
        }
    }

    /// Reads a client's list of the level actors that it has placed in the level `epoch`.
    pub(crate) fn read_placements(
        &mut self,
        host: &mut impl Host,
        index: ClientIndex,
        list: (u32, BitReader),
    ) -> Result<(), Malformed> {
        levels::read_placements(host, &self.sources, &mut self.clients[index], list)
    }

    /// Takes a client's word that it has unloaded a level actor. The next send answers it.
    pub(crate) fn note_unloaded(
        &mut self,
        host: &mut impl Host,
        index: ClientIndex,
        id: AnyId,
    ) -> Result<(), Malformed> {
        self.levels.note_unloaded(host, &self.sources, &mut self.clients[index], id)
    }

    pub(crate) fn explain(
        &self,
        host: &impl Host,
        index: ClientIndex,
        slot: Slot,
        now: FieldNow,
    ) -> Reason {
        explain::explain(host, &self.sources, &self.clients[index], slot, now)
    }

    /// Whether a client has acknowledged all that was queued for it.
    pub(crate) fn has_sent_everything(&self, index: ClientIndex) -> bool {
        self.clients[index].has_everything()
    }

    /// What has still to happen before clients are up to date. Call it straight after a send.
    pub(crate) fn outstanding(&self, host: &impl Host) -> Option<&'static str> {
        let is_behind =
            |slot: &Slot| audit::is_behind(host, &self.sources, &self.clients, *slot, true);
        if self.throttle.waiting().iter().any(is_behind) {
            return Some("an actor is waiting for its update rate");
        }
        let mut players =
            self.clients.iter().filter(|client| !host.members()[client.index].is_observer());
        players.find_map(audit::outstanding)
    }

    /// If the game is `at_rest`, no flush is to come, so every dormant object that differs is reported.
    pub(crate) fn report_unflushed(&mut self, host: &mut impl Host, at_rest: bool) {
        self.dormancy.check(host, at_rest, |host, slot| {
            audit::is_behind(host, &self.sources, &self.clients, slot, false)
        });
    }

    /// Whether a dormant object may have moved since the rules last looked.
    pub(crate) fn is_unexamined(&self, slot: Slot) -> bool {
        self.throttle.is_unexamined(slot)
    }

    pub(crate) fn scan_interval(&self) -> u64 {
        self.pacing.scan_interval
    }
}
