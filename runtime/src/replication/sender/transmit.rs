//! Chooses the updates that one client's budget pays for, and sends them.
//!
//! This reads what all clients share and writes only to one, so it can run on any thread.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use foldhash::HashMap;

use super::bulk::{BulkSend, large_fields, max_update_bits};
use super::cache::{Cache, Code};
use super::client::{ClientState, Contender, HandleSet, MIN_COST_BITS, Prioritiser};
use super::encode::{Encoder, encode_shared};
use super::packets::{Batch, HANDLE_BITS, IDENTITY_BITS};
use super::prefetch;
use super::requests::Requests;
use super::sources::Sources;
use crate::interest::{ClientIndex, Handle, LocationCache, Slot};
use crate::replication::list::handles_in;
use crate::replication::message::Ending;
use crate::replication::update::as_known;
use crate::replication::{Host, Visibility};
use crate::schema::{FieldMask, Point};

const OPTIONAL_WAIT: Duration = Duration::from_millis(150);
/// An update that is encoded ahead goes into the cache only if it is longer than this.
const RECALLED_BITS: usize = 2048;

/// What one thread needs in order to send.
#[derive(Default)]
pub(super) struct Workspace {
    cache: Cache,
    requests: Requests,
    /// The clients that have made requests and have yet to be sent to, with the places of those.
    askers: VecDeque<(ClientIndex, Range<usize>)>,
    batch: Batch,
    chosen: HandleSet,
    /// Temporary objects that have been sent and optional ones that were dropped, with their clients.
    finished: Vec<(ClientIndex, Slot)>,
    /// Objects that have had fields set apart for some client.
    split: Vec<Slot>,
    /// The fields of an update that take over so many bits. Measuring them encodes them again.
    large_fields: HashMap<(Code, usize), FieldMask>,
}

impl Workspace {
    pub(super) fn begin_send(&mut self) {
        self.cache.begin_send();
    }

    /// Asks for what a client is about to be sent. Clients are then to be sent to in the same order.
    #[inline]
    pub(super) fn request(&mut self, host: &impl Host, sources: &Sources, client: &ClientState) {
        if !is_sending(client) || client.handles.are_in_order() {
            return;
        }
        // Most first updates of a client that is short of budget would go unused.
        let is_short = client.pending.is_any_starved();
        let blocks = sendable(client).map(|(block, mask)| {
            (block, if is_short { mask & client.acks.based(block) } else { mask })
        });
        let start = self.requests.len();
        Encoder::new(host, sources, client, &mut self.cache).request(blocks, &mut self.requests);
        self.askers.push_back((client.index, start..self.requests.len()));
    }

    /// Encodes what has been asked for.
    pub(super) fn answer(&mut self, host: &impl Host, sources: &Sources) {
        self.requests.answer(sources, &mut self.cache, |cache, key, slot| {
            let code = encode_shared((host, sources), cache, key, slot);
            // A long one may be wanted again, to be measured or split.
            if cache.len_bits(code) > RECALLED_BITS {
                cache.insert(key, slot, code);
            }
            code
        });
    }

    /// Comes after all clients have been sent to.
    pub(super) fn end_send(&mut self, host: &mut impl Host, sources: &mut Sources) {
        self.cache.end_send();
        self.requests.clear();
        self.large_fields.clear();
        for slot in self.split.drain(..) {
            sources[slot].note_special_watcher();
        }
        for (index, slot) in self.finished.drain(..) {
            let client = host.members()[index].id;
            host.watchers_mut().remove(slot, index);
            host.watchers_mut().finish(slot, client);
        }
    }
}

pub(super) struct Transmission<'a, H> {
    host: &'a H,
    sources: &'a Sources,
    client: &'a mut ClientState,
    space: &'a mut Workspace,
}

/// The pending updates that may be sent now.
#[inline]
fn sendable(client: &ClientState) -> impl Iterator<Item = (usize, u64)> + Clone {
    let blocks = client.pending.queued().blocks().filter(|(block, _)| client.acks.has_room(*block));
    let [oversized, together] = [client.oversized.blocked(), client.together.blocked()];
    blocks.map(|(block, mask)| (block, mask & !oversized.block(block) & !together.block(block)))
}

#[inline]
fn is_sending(client: &ClientState) -> bool {
    let has_work = !client.pending.queued().is_empty() || !client.oversized.active().is_empty();
    has_work && !client.outbox.has_failed() && client.is_welcomed()
}

/// Whether the identities alone would take more than the allowance, so that trying all is no use.
#[inline]
fn is_surely_short(client: &ClientState, allowance_bits: usize) -> bool {
    let first =
        |(block, mask): (usize, u64)| (mask & !client.acks.based(block)).count_ones() as usize;
    client.pending.is_any_starved()
        && sendable(client).map(first).sum::<usize>() * IDENTITY_BITS > allowance_bits
}

/// The game's function is not asked about an observer, which is no client of the game's.
pub(super) fn asks_the_game(host: &impl Host, client: &ClientState) -> bool {
    host.has_priority_function() && !host.members()[client.index].is_observer()
}

impl<'a, H: Host> Transmission<'a, H> {
    #[inline]
    pub(super) fn run(
        host: &'a H,
        sources: &'a Sources,
        client: &'a mut ClientState,
        space: &'a mut Workspace,
    ) {
        if client.outbox.has_failed() {
            return;
        }
        let mut this = Self { host, sources, client, space };
        if is_sending(this.client) {
            this.choose();
        }
        if this.client.outbox.has_failed() {
            return this.space.batch.clear();
        }
        this.client.outbox.send_files();
        this.space.batch.transmit(host, &this.space.cache, this.client);
    }

    /// Fills the batch, and writes to the streams what packets cannot carry.
    fn choose(&mut self) {
        let allowance_bits = self.client.outbox.channel().payload_allowance_bytes() * 8;
        let Workspace { cache, requests, askers, batch, .. } = self.space;
        let asked = askers.pop_front_if(|(index, _)| *index == self.client.index);
        let mut places = asked.map_or(0..0, |(_, places)| places);
        if self.client.pending.is_any_starved() {
            requests.keep(std::mem::take(&mut places), cache);
        }
        let answers = &requests.codes()[places.clone()];
        if answers.is_empty() {
            prefetch::ticks(self.client);
        }
        let mut encoder =
            Encoder::new(self.host, self.sources, self.client, cache).with_answers(answers);
        if is_surely_short(self.client, allowance_bits)
            || !batch.fill(self.client, &mut encoder, sendable(self.client), allowance_bits)
        {
            requests.keep(places, cache);
            prefetch::contenders(self.host, self.sources, self.client);
            self.drop_stale_optionals();
            self.choose_by_priority(allowance_bits);
            self.client.pending.note_shortage(self.host.clock().tick);
            self.refill();
        }
        if asks_the_game(self.host, self.client) {
            let mut locations = LocationCache::default();
            for (handle, _) in self.space.batch.updates() {
                let location = locations.get(self.host, self.client.handles.slot(handle));
                self.client.last_sent.note(handle, self.host.clock().tick, location);
            }
        }
        let oversized = self.see_to_special_updates();
        if !oversized.is_empty() || !self.client.oversized.active().is_empty() {
            BulkSend::new(self.host, self.sources, &mut self.space.cache)
                .run(self.client, &oversized);
        }
        if self.host.diagnostics().is_on {
            for (handle, code) in self.space.batch.updates() {
                note_update(
                    self.host,
                    self.sources,
                    self.client,
                    handle,
                    self.space.cache.len_bits(code),
                );
            }
        }
    }

    /// Fills the batch with the chosen updates.
    fn refill(&mut self) {
        let Workspace { cache, batch, chosen, .. } = self.space;
        let mut encoder = Encoder::new(self.host, self.sources, self.client, cache);
        batch.fill(self.client, &mut encoder, chosen.blocks(), usize::MAX);
    }

    /// Leaves a temporary object to the client, or gives up on an optional one, for good.
    fn finish_with(&mut self, handle: Handle, ending: Ending) {
        self.space.finished.push((self.client.index, self.client.handles.slot(handle)));
        self.client.close(self.host, self.sources, handle, ending);
    }

    fn drop_stale_optionals(&mut self) {
        let (client, clock) = (&*self.client, self.host.clock());
        if self.host.members()[client.index].is_observer() {
            return;
        }
        let wait = clock.ticks_in(OPTIONAL_WAIT);
        let stale = client.pending.unsent().iter().filter(|handle| {
            let slot = client.handles.slot(*handle);
            client.pending.queued().contains(*handle)
                && self.host.object(slot).settings.optional
                && client.needs.get(*handle).is_none()
                && clock.tick - self.sources[slot].first_tick() >= wait
        });
        for handle in stale.collect::<Vec<_>>() {
            self.finish_with(handle, Ending::Gone);
        }
    }

    fn choose_by_priority(&mut self, allowance_bits: usize) {
        let mut scheduler = std::mem::take(&mut self.client.scheduler);
        let (client, Workspace { cache, chosen, .. }) = (&*self.client, &mut *self.space);
        let last_sent = asks_the_game(self.host, client).then_some(&client.last_sent);
        let mut prioritiser = Prioritiser::new(self.host, client.index, last_sent);
        let contenders =
            sendable(client).flat_map(|(block, mask)| handles_in(block, mask)).map(|handle| {
                Contender {
                    handle,
                    priority: prioritiser.priority(handle, client.handles.slot(handle)),
                    // The oldest call goes first, because the later ones wait for it.
                    urgency: client
                        .needs
                        .get(handle)
                        .or(client.pending.is_flushed(handle).then_some(u64::MAX)),
                }
            });
        let mut encoder = Encoder::new(self.host, self.sources, client, cache);
        let capacity_bits = client.outbox.channel().capacity_bits();
        chosen.clear();
        scheduler.choose(contenders, allowance_bits, self.host.clock(), |handle| {
            chosen.insert(handle);
            let code = encoder.encode(handle);
            let identity_bits = if client.acks.has_base(handle) { 0 } else { IDENTITY_BITS };
            HANDLE_BITS.max(MIN_COST_BITS)
                + identity_bits
                + encoder.len_bits(code).min(capacity_bits)
        });
        if !client.together.is_empty() {
            let mut ready = HandleSet::default();
            for (block, mask) in sendable(client) {
                ready.insert_block(block, mask);
            }
            client.together.complete(chosen, |handle| ready.contains(handle));
        }
        self.client.scheduler = scheduler;
    }

    /// Takes from the batch the updates that no packet is to carry, and returns those of them that are
    /// too large for one.
    fn see_to_special_updates(&mut self) -> Vec<Handle> {
        let (batch, client) = (&self.space.batch, &*self.client);
        if client.special.is_empty() && batch.oversized().is_empty() {
            return Vec::new();
        }
        let special = batch
            .blocks()
            .flat_map(|(block, mask)| handles_in(block, mask & client.special.block(block)));
        let (special, mut oversized): (Vec<_>, _) = (special.collect(), batch.oversized().to_vec());
        self.space.chosen.clear();
        for (block, mask) in batch.blocks() {
            self.space.chosen.insert_block(block, mask);
        }
        let mut has_changed = !oversized.is_empty();
        for handle in special {
            let slot = self.client.handles.slot(handle);
            if self.host.object(slot).settings.temporary {
                self.finish_with(handle, Ending::Released);
                has_changed |= self.space.chosen.remove(handle);
            } else {
                let row = self.client.snapshot(self.sources, handle).row;
                let motion = self
                    .host
                    .type_of(slot)
                    .codec
                    .motion(row, self.client.visibilities.get(handle).carried());
                let scaled = |velocity: Point| velocity.map(|axis| axis * self.host.game_speed());
                let motion = motion.map(|(location, velocity)| (location, velocity.map(scaled)));
                self.client.motion.start_reckoning(handle, motion, self.host.clock());
            }
        }
        oversized
            .retain(|handle| self.space.chosen.contains(*handle) && !self.shrink_to_fit(*handle));
        for handle in &oversized {
            self.space.chosen.remove(*handle);
        }
        if has_changed {
            self.refill();
        }
        oversized
    }

    /// Sets apart each field that alone is too large for a packet, and says whether the rest fit.
    fn shrink_to_fit(&mut self, handle: Handle) -> bool {
        let (client, clock) = (&*self.client, self.host.clock());
        let (slot, limit_bits) = (client.handles.slot(handle), max_update_bits(self.host, client));
        let code =
            Encoder::new(self.host, self.sources, client, &mut self.space.cache).encode(handle);
        let measure = || large_fields(self.host, self.sources, client, handle);
        let large = *self.space.large_fields.entry((code, limit_bits)).or_insert_with(measure);
        if large == 0 {
            return false;
        }
        let old = *client.visibilities.get(handle);
        // These would reach a new owner after it has stopped taking them.
        if old.is_owned && client.acks.has_base(handle) && client.may_believe(handle, false) {
            let from_owner = self.host.type_of(slot).codec.descriptor().from_owner;
            self.client.corrections.add(handle, large & from_owner);
            // They leave its updates at the next send, whether or not a hidden field changes.
            self.client.facts.reassess(handle);
        }
        let visibility = Visibility { oversized: old.oversized | large, ..old };
        self.client.visibilities.set(handle, visibility, clock.tick);
        self.client.oversized.add_fields(handle, !self.client.acks.has_base(handle));
        // A call that waits for this update waits for these fields too.
        if self.client.needs.get(handle).is_some() {
            self.client.oversized.require(handle, clock.tick);
        }
        let mut encoder = Encoder::new(self.host, self.sources, self.client, &mut self.space.cache);
        let code = encoder.encode(handle);
        self.space.split.push(slot);
        self.space.cache.len_bits(code) <= limit_bits
    }
}

/// Logs an update that is being sent.
#[cold]
pub(super) fn note_update(
    host: &impl Host,
    sources: &Sources,
    client: &ClientState,
    handle: Handle,
    bits: usize,
) {
    let (state, acked) = client.next_update(sources, handle, host.clock());
    let subject = host.subject(client.handles.slot(handle), Some(client.id));
    as_known(subject.part.codec, (&state, &acked), |state, acked| {
        let row = (state.snapshot.row, state.visibility.carried());
        subject.note_state(row, &acked.baselines(state.tick), !client.acks.has_base(handle), bits);
    });
}
