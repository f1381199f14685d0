//! All that the sender keeps about one client. Each part owns its tables, and [`ClientState`] has the
//! few steps that concern most of them: opening, closing and acknowledging.

mod acks;
mod condition_facts;
mod corrections;
mod handles;
mod motion;
mod needs;
mod outbox;
mod oversized;
mod pending;
mod placements;
mod priority;
mod private;
mod relevance;
mod rotation;
mod scheduler;
mod sets;
mod strays;
mod together;
mod unloaded;
mod visibilities;

pub use priority::Candidate;

pub(super) use acks::Ticks;
pub(super) use handles::Handles;
pub(super) use oversized::SentFields;
pub(super) use placements::LastState;
pub(super) use priority::Prioritiser;
pub(super) use relevance::{Case, Scanner};
pub(super) use scheduler::{Contender, MIN_COST_BITS};
pub(super) use sets::{Column, HandleSet};
pub(super) use visibilities::VisibilityId;

use super::Pacing;
use super::sources::Sources;
use super::throttle::Throttle;
use crate::channel::{Channel, Lane};
use crate::interest::{ClientIndex, Handle, Object, Slot, Watcher};
use crate::replication::list::{Cursor, MAX_HANDLES, handles_in, locate};
use crate::replication::message::{Ending, Need};
use crate::replication::update::{Acked, State, write_update};
use crate::replication::{Clock, Down, Host, Identity, PartType, Timing, Visibility};
use crate::schema::{ClientId, Dialect, FieldMask, Origin};
use crate::state::SnapshotRef;
use crate::transport::{Cause, Disconnect};
use crate::wire::BitWriter;
use acks::Delivery;
use handles::Pool;
use oversized::Arrival;

pub(super) struct ClientState {
    pub(super) id: ClientId,
    pub(super) index: ClientIndex,
    pub(super) dialect: Dialect,
    pub(super) outbox: outbox::Outbox,
    pub(super) handles: Handles,
    pub(super) relevance: relevance::Relevance,
    pub(super) facts: condition_facts::ConditionFacts,
    pub(super) visibilities: visibilities::Visibilities,
    pub(super) pending: pending::Pending,
    pub(super) acks: acks::Acks,
    pub(super) rotation: rotation::Rotation,
    pub(super) private: private::PrivateStates,
    pub(super) motion: motion::Motion,
    pub(super) needs: needs::Needs,
    pub(super) oversized: oversized::Oversized,
    pub(super) corrections: corrections::Corrections,
    pub(super) together: together::Together,
    pub(super) placements: placements::Placements,
    /// For updates in packets, and for what goes on the bulk stream.
    pub(super) scheduler: scheduler::Scheduler,
    pub(super) bulk_scheduler: scheduler::Scheduler,
    pub(super) last_sent: priority::LastSent,
    /// Sending these takes more than a place in a packet: they are temporary or have a tolerance.
    pub(super) special: HandleSet,
    /// A field that their baselines have, and that is now hidden, has changed.
    pub(super) outdated: HandleSet,
    /// The tick of the last call of [`Self::pin_old_baselines`], and the handles that were behind then.
    swept: (u64, HandleSet),
    /// Updates wait for this position, because they cannot be decoded without the tick rate.
    welcome_end: u64,
}

impl ClientState {
    /// The client is sent `welcome` before anything else.
    pub(super) fn new(
        host: &impl Host,
        pacing: &Pacing,
        index: ClientIndex,
        channel: Channel,
        welcome: &Down,
    ) -> Self {
        let (member, clock) = (&host.members()[index], host.clock());
        let mut outbox = outbox::Outbox::new(channel);
        // Clients are swept in different ticks, which spreads the work.
        let swept_in = clock.tick.saturating_sub(u64::from(index) % sweep_interval(clock));
        Self {
            id: member.id,
            index,
            dialect: member.dialect.clone(),
            welcome_end: outbox.send(Lane::Main, welcome, None),
            outbox,
            handles: Handles::default(),
            relevance: relevance::Relevance::new(index, pacing.relevancy_timeout),
            facts: Default::default(),
            visibilities: Default::default(),
            pending: Default::default(),
            acks: acks::Acks::new(clock.tick, clock.prediction_window()),
            rotation: Default::default(),
            private: Default::default(),
            motion: Default::default(),
            needs: Default::default(),
            oversized: Default::default(),
            corrections: Default::default(),
            together: Default::default(),
            // A replay may be played with any level's file.
            placements: placements::Placements::new(host.level_epoch(), member.is_observer()),
            scheduler: Default::default(),
            bulk_scheduler: Default::default(),
            last_sent: Default::default(),
            special: HandleSet::default(),
            outdated: HandleSet::default(),
            swept: (swept_in, HandleSet::default()),
        }
    }

    /// An object's type as the client has it.
    #[inline]
    pub(super) fn type_of<'a>(&self, host: &'a impl Host, slot: Slot) -> PartType<'a> {
        host.part_type_at(host.object(slot).kind, self.dialect.revision())
    }

    #[inline]
    pub(super) fn is_welcomed(&self) -> bool {
        self.outbox.channel().has_delivered(Lane::Main, self.welcome_end)
    }

    /// Whether the client has acknowledged all that was queued for it.
    pub(super) fn has_everything(&self) -> bool {
        self.pending.queued().is_empty()
            && self.oversized.active().is_empty()
            && self.outbox.channel().is_idle()
    }

    /// The handle of an object, which is opened if there is none.
    pub(super) fn open(&mut self, host: &mut impl Host, sources: &Sources, slot: Slot) -> Handle {
        if let Some(handle) = host.watchers().handle_of(slot, self.index) {
            return handle;
        }
        let descriptor = host.type_of(slot).codec.descriptor();
        let roams = descriptor.smoothed != 0 && host.object(slot).settings.cull_distance.is_some();
        let handle = self.handles.open(slot, if roams { Pool::Roaming } else { Pool::General });
        if handle as usize >= MAX_HANDLES {
            let message = format!("over {MAX_HANDLES} actors are relevant");
            self.outbox.fail(Disconnect::new(Cause::Overloaded, message));
        }
        // A client already has a level actor, so there is something to send only once it differs.
        let is_dirty =
            host.object(slot).id.origin() != Origin::Level || self.placements.is_absent();
        self.acks.reset(handle);
        self.pending.open(handle);
        if is_dirty {
            self.pending.hold(handle);
        }
        self.relevance.set_granted(handle, false);
        let is_conditional = descriptor.conditional | descriptor.from_owner != 0;
        self.facts.open(handle, is_conditional, is_dirty && descriptor.reads_dirty);
        self.motion.open(handle, descriptor.smoothed != 0);
        if descriptor.from_owner != 0 {
            self.corrections.open(handle, host.clock().tick);
        }
        self.together.owe(host.object(slot).links.together);
        self.scheduler.open(handle);
        self.bulk_scheduler.open(handle);
        if self.placements.has_overflowed() {
            self.distrust_unverified(host, sources, slot);
        }
        host.watchers_mut().insert(slot, Watcher { index: self.index, handle });
        handle
    }

    /// Tells the client that it will hear no more of an object. The caller removes the watcher.
    pub(super) fn close(
        &mut self,
        host: &impl Host,
        sources: &Sources,
        handle: Handle,
        ending: Ending,
    ) {
        let (slot, tick) = (self.handles.slot(handle), host.clock().tick);
        let was_sent = !self.pending.unsent().contains(handle);
        let holds_up_a_call = self.needs.get(handle).or(self.oversized.need(handle)).is_some();
        let is_current = || {
            was_sent
                && !self.is_behind(handle)
                && !self.pending.is_dirty(handle)
                && self.visibilities.get(handle).oversized == 0
        };
        // What is replaced must not complete a set without its changes.
        let is_in_set = matches!(ending, Ending::Replaced { .. }) && self.together.awaits(handle);
        let has_state = holds_up_a_call || ((ending.is_kept() || is_in_set) && !is_current());
        let Object { id, kind, is_gone, .. } = host.object(slot);
        // The close completes its set, and would by itself leave a level actor standing.
        let is_destroyed = is_gone && sources.loaded(slot).is_some_and(|it| !it.is_unloaded());
        if is_destroyed && self.together.awaits(handle) {
            self.outbox.send(Lane::Main, &Down::MemberDestroyed(id), None);
        }
        // A client that was never sent anything about the object has nothing to be told.
        if has_state
            || was_sent
            || self.oversized.sent(handle).is_some()
            || self.together.awaits(handle)
        {
            let body = has_state.then(|| self.whole_state(host, sources, handle));
            let expiry = host.expiry(slot).filter(|_| ending.is_kept());
            let ticks_to_live = expiry.map(|expiry| expiry.saturating_sub(tick));
            let close = Down::Close { handle, tick, ending, ticks_to_live, has_state };
            match &body {
                Some(body) => {
                    self.outbox.send_state(Lane::Main, (&close, body), sources.compressor()).0
                }
                None => self.outbox.send(Lane::Main, &close, None),
            };
            host.subject(slot, Some(self.id)).note_close(tick, ending);
            if let Some(loaded) = sources.loaded(slot).filter(|_| self.id != ClientId::OBSERVER) {
                self.placements.note_differing(id, loaded.differed());
            }
        }
        if has_state && id.origin() == Origin::Level && self.id == ClientId::OBSERVER {
            let snapshot = self.snapshot(sources, handle);
            let (row, base) = (snapshot.row.to_row(), snapshot.links.base);
            let fields = self.visibilities.get(handle).fields;
            self.placements.note_last_state(LastState {
                identity: Identity { kind, id },
                row,
                fields,
                base,
            });
        }
        let (block, bit) = locate(handle);
        self.handles.close(handle, self.outbox.stream_ends());
        self.pending.clear_block(block, bit);
        self.relevance.close(handle);
        self.facts.close(handle);
        self.visibilities.close(handle);
        self.private.close(handle);
        self.motion.close(handle);
        self.needs.meet(handle, u64::MAX);
        self.oversized.close(handle);
        self.corrections.close(handle);
        self.together.close(handle);
        self.last_sent.close(handle);
        self.special.remove(handle);
        self.outdated.remove(handle);
    }

    /// The object's identity and all that the client may see of it, built on nothing.
    fn whole_state(&self, host: &impl Host, sources: &Sources, handle: Handle) -> BitWriter {
        let (slot, tick) = (self.handles.slot(handle), host.clock().tick);
        let (object, mut writer) = (host.object(slot), BitWriter::default());
        let identity = Identity { kind: object.kind, id: object.id };
        Cursor::default().write_identity(identity, (host, Some(&self.dialect)), &mut writer);
        let visibility = &Visibility { oversized: 0, ..*self.visibilities.get(handle) };
        let state = State { snapshot: self.snapshot(sources, handle), visibility, tick };
        let (start, nothing) = (writer.len_bits(), Acked::default());
        write_update(self.type_of(host, slot), &state, Timing::RESTING, &nothing, &mut writer);
        if host.diagnostics().is_on {
            let (subject, bits) = (host.subject(slot, Some(self.id)), writer.len_bits() - start);
            let known = subject.part.codec.as_known(state.snapshot.row, visibility.fields);
            let row = (known.row(), visibility.fields);
            subject.diagnostics.compressed(sources.compressor().ratio(&writer), || {
                subject.note_state(row, &nothing.baselines(tick), true, bits);
            });
        }
        writer
    }

    /// Has the client told of the objects that have had their turn and did not move.
    #[inline]
    pub(super) fn queue_stopped(&mut self, throttle: &Throttle, clock: Clock) {
        let had_turn = |handle| throttle.has_had_turn(self.handles.slot(handle), clock);
        self.motion.take_stopped(had_turn, |block, mask| self.pending.queue_block(block, mask));
    }

    /// The state that the client is to be sent.
    #[inline]
    pub(super) fn snapshot<'a>(&'a self, sources: &'a Sources, handle: Handle) -> SnapshotRef<'a> {
        self.private.ahead(handle).unwrap_or_else(|| sources.current(self.handles.slot(handle)))
    }

    /// What the client was sent in `tick`, which is that of a baseline or of an update in flight.
    pub(super) fn sent_state<'a>(
        &'a self,
        sources: &'a Sources,
        handle: Handle,
        tick: u64,
    ) -> State<'a> {
        let shared = || sources.at(self.handles.slot(handle), tick);
        let snapshot = self.private.pinned(handle, tick).unwrap_or_else(shared);
        State { snapshot, visibility: self.visibilities.at(handle, tick), tick }
    }

    /// Whether the client has a base that the server no longer has. A pin makes no difference: a
    /// private capture pins a state if only hidden fields changed, and the update would show that.
    pub(super) fn is_forgotten(&self, handle: Handle) -> bool {
        self.acks.is_expired(handle)
    }

    /// The next update of an object, and what it builds on.
    pub(super) fn next_update<'a>(
        &'a self,
        sources: &'a Sources,
        handle: Handle,
        clock: Clock,
    ) -> (State<'a>, Acked<'a>) {
        let visibility = self.visibilities.get(handle);
        let state =
            State { snapshot: self.snapshot(sources, handle), visibility, tick: clock.tick };
        let Ticks { base, older } =
            self.acks.ticks(handle).at(clock.tick, clock.prediction_window());
        let is_forgotten = self.is_forgotten(handle);
        let past =
            |tick| (tick != 0 && !is_forgotten).then(|| self.sent_state(sources, handle, tick));
        (state, Acked { base: past(base), older: past(older), is_forgotten, tick_rate: clock.rate })
    }

    /// Whether a state that the client may have now says this about its owning the object.
    pub(super) fn may_believe(&self, handle: Handle, is_owned: bool) -> bool {
        let mut sent = self.visibilities.sent_since(handle, self.acks.ticks(handle).base);
        sent.any(|visibility| visibility.is_owned == is_owned)
    }

    /// Whether an update has yet to be acknowledged.
    pub(super) fn is_unconfirmed(&self, handle: Handle) -> bool {
        self.acks.is_in_flight(handle) || self.oversized.blocked().contains(handle)
    }

    /// Whether the client may lack a change that is not pending.
    fn is_behind(&self, handle: Handle) -> bool {
        self.is_unconfirmed(handle) || self.motion.reckoned().contains(handle)
    }

    /// Tells the client which of its handles' changes in `tick` it must see together.
    pub(super) fn send_together(&mut self, tick: u64, sets: Vec<Vec<Handle>>) {
        for &handle in sets.iter().flatten() {
            // The client knows that large fields have the changes only by their being from this tick.
            let Visibility { fields, oversized, .. } = self.visibilities.get(handle);
            if fields & oversized != 0 {
                self.oversized.hold(handle);
            }
        }
        let message = self.together.announce(tick, sets);
        self.outbox.send(Lane::Main, &message, None);
    }

    /// Comes before each send's updates are asked for, since it changes which may be sent.
    #[inline]
    pub(super) fn review_together(&mut self, tick: u64) {
        if self.together.is_owed() {
            self.send_together(tick, Vec::new());
        }
        if !self.together.is_empty() {
            let (acks, oversized) = (&self.acks, &self.oversized);
            self.together.forget_complete(|handle, tick| {
                let is_delivered =
                    oversized.delivered(handle).is_some_and(|sent| sent.tick >= tick);
                acks.ticks(handle).base >= tick
                    && (is_delivered || !oversized.active().contains(handle))
            });
            self.together.block(|handle, tick| oversized.is_busy_before(handle, tick));
        }
    }

    /// Lets an object's held changes go out.
    #[inline]
    pub(super) fn release(&mut self, handle: Handle) {
        self.pending.release(handle);
        self.oversized.release(handle);
    }

    /// Forces an object's state out, and returns what the client must wait for to have it.
    pub(super) fn require_current(&mut self, handle: Handle, tick: u64) -> Need {
        // A transfer runs to its end even if its fields have been hidden. Nothing waits for it once an
        // update has told the client so.
        let Visibility { fields, oversized, .. } = self.visibilities.get(handle);
        let sees_oversized = fields & oversized != 0;
        let has_hidden_transfer = !sees_oversized && self.oversized.stream_end(handle).is_some();
        // It is not known here which tick is on its way, so this one is sent as well.
        if self.pending.unsent().contains(handle) || self.is_behind(handle) || has_hidden_transfer {
            self.pending.hold(handle);
        }
        if self.pending.is_dirty(handle) {
            self.needs.require(handle, tick);
        }
        self.release(handle);
        let oversized_tick = if sees_oversized { self.oversized.require(handle, tick) } else { 0 };
        Need { tick: self.needs.get(handle).unwrap_or_default(), oversized_tick }
    }

    /// For updates that have left, in a packet or on the bulk stream.
    #[inline]
    pub(super) fn note_sent(&mut self, block: usize, mask: u64, tick: u64) {
        self.pending.clear_block(block, mask);
        self.visibilities.note_sent(block, mask);
        self.motion.note_sent(block, mask);
        for handle in handles_in(block, mask & self.private.handles().block(block)) {
            self.private.note_sent(handle, tick);
        }
    }

    /// Acts on what the client has said about the packets and streams that it was sent.
    #[inline]
    pub(super) fn take_acks(&mut self, clock: Clock) {
        while let Some(status) = self.outbox.channel_mut().next_delivery_status() {
            self.acks.prefetch_oldest();
            while let Some((block, delivery)) = self.acks.resolve_next(status.kept) {
                match delivery {
                    Delivery::Acked { mask, first, tick } => {
                        self.note_acked((block, mask, first), tick, clock)
                    }
                    Delivery::Lost { mask, resent } => self.note_lost(block, mask, resent),
                }
            }
        }
        if !self.oversized.active().is_empty() {
            self.take_arrivals(clock);
        }
        self.handles.recycle(|handle, ends| {
            self.outbox.has_delivered(ends) && !self.acks.is_in_flight(handle)
        });
    }

    fn take_arrivals(&mut self, clock: Clock) {
        let channel = self.outbox.channel();
        for (handle, arrival) in
            self.oversized.take_arrivals(|end| channel.has_delivered(Lane::Bulk, end))
        {
            match arrival {
                Arrival::InitialFields => self.facts.reassess(handle),
                Arrival::Update { tick } => {
                    let (block, bit) = locate(handle);
                    let first = self.acks.acknowledge_pinned(block, bit, tick);
                    self.note_acked((block, bit, first), tick, clock);
                }
            }
        }
    }

    #[inline]
    fn note_acked(&mut self, (block, mask, first): (usize, u64, u64), tick: u64, clock: Clock) {
        self.facts.note_acked((block, mask, first), tick, |handle| {
            let is_unconfirmed =
                self.acks.is_in_flight(handle) || self.oversized.blocked().contains(handle);
            (
                !is_unconfirmed && !self.pending.is_dirty(handle),
                !self.oversized.active().contains(handle),
            )
        });
        let sets = [self.needs.awaited(), self.private.handles(), self.visibilities.with_past()];
        for handle in
            handles_in(block, mask & sets.iter().fold(0, |all, set| all | set.block(block)))
        {
            let ticks = self.acks.ticks(handle).at(clock.tick, clock.prediction_window());
            let oldest = if ticks.older == 0 { ticks.base } else { ticks.older };
            // A new owner's fields leave its updates now. If they stayed until the next change, a hidden
            // change would show in the bytes.
            if self.facts.is_conditional(handle)
                && self.visibilities.get(handle).is_owned
                && self.visibilities.sent_since(handle, 0).any(|it| !it.is_owned)
            {
                self.facts.reassess(handle);
            }
            self.needs.meet(handle, tick);
            self.private.unpin_before(handle, oldest);
            self.visibilities.forget_before(handle, oldest);
            if !self.visibilities.with_past().contains(handle) {
                self.outdated.remove(handle);
            }
        }
    }

    fn note_lost(&mut self, block: usize, mask: u64, resent: u64) {
        self.rotation.note_loss(block, mask);
        // A later update has everything that the lost one had, but dead reckoning needs both.
        let reckoning = handles_in(block, resent & self.special.block(block))
            .filter(|handle| self.motion.is_reckoning(*handle))
            .fold(0, |all, handle| all | locate(handle).1);
        self.pending
            .queue_block(block, (mask & !resent | reckoning) & self.handles.opened().block(block));
    }

    /// Copies the baselines that have stayed in use for a prediction window, so that the history can
    /// move on. It comes after a send.
    ///
    /// A baseline needs no copy while nothing that the client may see has changed since, because any
    /// later state then does as well. So this looks only at handles that were behind twice in a row.
    #[inline]
    pub(super) fn pin_old_baselines(&mut self, sources: &Sources, clock: Clock) {
        if clock.tick - self.swept.0 >= sweep_interval(clock) {
            self.sweep(sources, clock);
        }
    }

    fn sweep(&mut self, sources: &Sources, clock: Clock) {
        let mut behind = HandleSet::default();
        self.acks.add_all_in_flight(&mut behind);
        let Self { pending, motion, oversized, outdated, .. } = self;
        for set in
            [pending.queued(), pending.held(), motion.reckoned(), oversized.blocked(), outdated]
        {
            behind.add_all(set);
        }
        let limit = clock.tick.saturating_sub(clock.prediction_window());
        for (block, mask) in behind.blocks() {
            let twice = mask & self.swept.1.block(block) & self.handles.opened().block(block);
            for handle in handles_in(block, twice & self.acks.based(block)) {
                let base = self.acks.ticks(handle).base;
                if base < limit
                    && !self.acks.is_expired(handle)
                    && self.private.pinned(handle, base).is_none()
                {
                    self.private.pin(
                        handle,
                        base,
                        sources.at(self.handles.slot(handle), base).to_snapshot(),
                    );
                }
            }
        }
        self.acks.raise_floor(limit.min(self.swept.0), clock.tick);
        self.swept = (clock.tick, behind);
        self.pending.shrink();
        self.scheduler.forget_before(limit);
    }

    /// For fields of a level actor that have been found to be unshared since its handle was opened.
    pub(super) fn resend(&mut self, host: &impl Host, slot: Slot, fields: FieldMask) {
        let Some(handle) = host.watchers().handle_of(slot, self.index) else { return };
        self.facts.reassess(handle);
        if self.pending.unsent().contains(handle) {
            return;
        }
        // The first update has gone without these, and later ones leave them out.
        let descriptor = host.type_of(slot).codec.descriptor();
        self.facts.add_late_initial(handle, fields & descriptor.conditional, host.clock().tick);
    }

    /// Has a level actor sent whole if the client's word on it cannot be waited for.
    pub(super) fn distrust_unverified(&mut self, host: &impl Host, sources: &Sources, slot: Slot) {
        let id = host.object(slot).id;
        if sources.loaded(slot).is_some_and(|loaded| !self.placements.is_verified(id, loaded)) {
            self.placements.distrust(id, FieldMask::MAX);
            self.resend(host, slot, FieldMask::MAX);
        }
    }
}

fn sweep_interval(clock: Clock) -> u64 {
    clock.prediction_window() / 2
}
