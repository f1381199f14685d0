//! A client's half: decodes what arrives, and says what the game is to do about it.
//!
//! [`Receiver::read_packet`] runs no game code. Afterwards the game takes spawns and states from
//! [`Receiver::next_state`], and then calls and closes from [`Receiver::next_message`].

mod baselines;
mod copies;
mod copy;
mod destination;
mod handles;
mod key_frames;
mod lookahead;
mod oversized;
mod owner_fields;
mod placed;
mod queue;
mod ring;
mod together;
mod unloading;
mod updates;

use std::cmp::Ordering;

use foldhash::HashMap;

pub(crate) use baselines::Received;
pub(crate) use copies::CopyKey;
pub(crate) use copy::{Applied, StateChange};
pub(crate) use destination::Destination;
pub(crate) use queue::{Body, Message};
pub(crate) use updates::Observation;

use super::list::Cursor;
use super::message::{Ending, Need, check_tick};
use super::{Catalogue, Clock, Down, Header, Identity, Protocol, kinds};
use crate::channel::{Lane, Messages, Packet};
use crate::interest::{Handle, Slot};
use crate::schema::{AnyId, FieldMask, Origin};
use crate::state::{Row, RowCodec};
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};
use baselines::Arrival;
use copies::Copies;
use oversized::Undecoded;

const MAX_WAITING_BYTES: usize = 64 << 20;
const OUT_OF_PLACE: Malformed =
    Malformed("a message came on the wrong channel or at the wrong time");

/// The game is to answer with [`Receiver::begin`], [`Receiver::postpone`] or [`Receiver::refuse`].
pub(crate) struct Spawn {
    pub(crate) key: CopyKey,
    pub(crate) identity: Identity,
    /// It is temporary, and will be left to the client.
    pub(crate) is_released: bool,
}

pub(crate) enum StateEvent {
    Spawn(Spawn),
    /// [`Receiver::advance`] says what has changed.
    State(CopyKey),
    /// New state has come, and waits for what was sent together with it.
    Withheld(CopyKey),
}

/// The end of a copy that the game has had.
pub(crate) struct Despawn {
    pub(crate) identity: Identity,
    pub(crate) ending: Ending,
    pub(crate) applied: Applied,
}

#[derive(Default)]
pub(crate) struct Receiver {
    protocol: Protocol,
    /// Known from the server's welcome.
    tick_rate: Option<u32>,
    /// The last tick read from each reliable stream.
    clocks: [u64; 2],
    updates: updates::Updates,
    copies: Copies,
    /// The copy that each object in the game belongs to, by its id.
    holders: HashMap<AnyId, CopyKey>,
    queue: queue::ReliableQueue,
    unreliable_calls: Vec<(AnyId, usize, Body)>,
    forwarded: Vec<(AnyId, usize, Body)>,
    placed: placed::PlacedRows,
    together: together::Together,
}

impl Receiver {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self { protocol, ..Self::default() }
    }

    /// Returns the messages that concern the session and not its objects.
    pub(crate) fn read_packet(
        &mut self,
        game: &mut impl Destination,
        packet: &Packet,
        messages: Messages,
    ) -> Result<Vec<Down>, Disconnect> {
        self.read_updates(game, packet)?;
        for message in messages.bulk {
            self.read_bulk(game, message, packet.horizon)?;
            // One packet may release many, each of which unpacks to a thousand times its size.
            self.check_waiting()?;
        }
        let mut of_the_session = Vec::new();
        for message in messages.main {
            of_the_session.extend(self.read_main(game, message)?);
        }
        for bytes in messages.unreliable {
            let mut reader = BitReader::new(&bytes);
            let (list, actor, rpc) = match Down::read(&mut 0, &mut reader)? {
                Down::UnreliableCall { actor, rpc } => (&mut self.unreliable_calls, actor, rpc),
                Down::Forwarded { actor, rpc } => (&mut self.forwarded, actor, rpc),
                _ => return Err(OUT_OF_PLACE.into()),
            };
            let position = reader.position();
            list.push((actor, rpc, Body::new(bytes, position)));
        }
        self.check_waiting().map(|()| of_the_session)
    }

    fn check_waiting(&self) -> Result<(), Disconnect> {
        if self.queue.bytes() + self.placed.waiting_bytes() > MAX_WAITING_BYTES {
            let message =
                format!("over {} MiB of calls wait for their actors", MAX_WAITING_BYTES >> 20);
            return Err(Disconnect::new(Cause::Overloaded, message));
        }
        Ok(())
    }

    fn arrival(
        &self,
        sequence: Option<u64>,
        [resolved, horizon, tick]: [u64; 3],
    ) -> Result<Arrival, Malformed> {
        let clock = Clock { tick, rate: self.tick_rate.ok_or(OUT_OF_PLACE)? };
        Ok(Arrival { sequence, resolved, horizon, clock, protocol: self.protocol })
    }

    fn read_updates(
        &mut self,
        game: &mut impl Destination,
        packet: &Packet,
    ) -> Result<(), Malformed> {
        let mut reader = packet.payload();
        if reader.finish().is_ok() {
            return Ok(());
        }
        let arrival =
            self.arrival(Some(packet.sequence), [packet.resolved, packet.horizon, packet.tick])?;
        self.updates.read_list((game, &mut self.copies), (&arrival, packet.sequence), &mut reader)
    }

    /// Brings a copy's applied state up to what has been written directly.
    fn catch_up(&mut self, game: &impl Catalogue, key: CopyKey) {
        let copy = &mut self.copies[key];
        if let Some(slot) = copy.handle().and_then(|handle| self.updates.handles().peek(handle))
            && let Some(applied) = copy.applied_mut()
        {
            slot.catch_up(game, applied);
        }
    }

    fn copy_of(&mut self, handle: Handle) -> CopyKey {
        *self.updates.slot_mut(handle).copy.get_or_insert_with(|| self.copies.add(handle))
    }

    fn read_bulk(
        &mut self,
        game: &mut impl Destination,
        bytes: Vec<u8>,
        horizon: u64,
    ) -> Result<(), Malformed> {
        let (message, body) = Body::split(bytes, &mut self.clocks[Lane::Bulk as usize])?;
        let mut reader = body.reader();
        match message {
            // The close has brought whatever the client still needed of these.
            Down::OversizedUpdate { handle, tick }
                if tick < self.updates.slot_mut(handle).closed_in =>
            {
                Ok(())
            }
            Down::OversizedFields { handle, tick, .. }
                if tick <= self.updates.slot_mut(handle).closed_in =>
            {
                Ok(())
            }
            Down::TogetherInBulk { handle, tick } => {
                if tick > self.updates.slot_mut(handle).closed_in {
                    let key = self.copy_of(handle);
                    self.copies[key].note_together(tick);
                }
                reader.finish()
            }
            Down::OversizedUpdate { handle, tick } => {
                let arrival = self.arrival(None, [u64::MAX, horizon, tick])?;
                let first_event = game.diagnostics().count_events();
                self.updates.read_one(
                    (game, &mut self.copies),
                    handle,
                    &arrival,
                    &mut Cursor::default(),
                    &mut reader,
                )?;
                game.diagnostics().shrink_events(first_event, body.ratio());
                reader.finish()
            }
            Down::OversizedFields { handle, tick, kind, placed }
                if kind < kinds::count((game, None)) =>
            {
                let kind = kinds::read_components(game, kind, &mut reader)?;
                let (key, position) = (self.copy_of(handle), reader.position());
                let message = Undecoded { tick, placed, body: body.rest_from(position) };
                self.copies[key].oversized_mut(kind)?.push(message);
                self.placed.decode(game, &mut self.copies, key)
            }
            _ => Err(OUT_OF_PLACE),
        }
    }

    /// Returns the message if it concerns the session.
    fn read_main(
        &mut self,
        game: &mut impl Destination,
        bytes: Vec<u8>,
    ) -> Result<Option<Down>, Malformed> {
        let (message, body) = Body::split(bytes, &mut self.clocks[Lane::Main as usize])?;
        let (mut reader, mut need) = (body.reader(), Need::default());
        let message = match (message, self.tick_rate) {
            (message @ Down::Welcome { tick_rate, .. }, None) => {
                self.tick_rate = Some(tick_rate);
                return reader.finish().map(|()| Some(message));
            }
            (message @ Down::Describe, None)
            | (
                message @ (Down::Resumable { .. } | Down::Draining { .. } | Down::TimeScale(_)),
                Some(_),
            ) => {
                return reader.finish().map(|()| Some(message));
            }
            (_, None) => return Err(OUT_OF_PLACE),
            (Down::Close { handle, tick, ending, ticks_to_live, has_state }, _) => {
                let key = self.copy_of(handle);
                self.catch_up(game, key);
                if has_state {
                    let arrival = self.arrival(None, [0, 0, tick])?;
                    let first_event = game.diagnostics().count_events();
                    let (identity, state) = self.updates.read_last(game, &arrival, &mut reader)?;
                    game.diagnostics().shrink_events(first_event, body.ratio());
                    self.copies[key].offer(identity, state)?;
                }
                reader.finish()?;
                self.copies[key].close(ending);
                if has_state || self.copies[key].is_overdue() {
                    self.copies.freshen(key);
                }
                let slot = self.updates.slot_mut(handle);
                slot.previous = Some(Box::new(std::mem::take(&mut slot.baselines)));
                (slot.copy, slot.direct, slot.closed_in) = (None, None, tick);
                Message::Close { key, ticks_to_live }
            }
            (Down::Call { handle, need: own, rpc, request }, _) => {
                need = own;
                Message::Call { key: self.copy_of(handle), rpc, request, body }
            }
            (Down::Correct { handle, need: own }, _) => {
                need = own;
                let has_tick = self.protocol != Protocol::V1;
                let tick =
                    has_tick.then(|| check_tick(reader.read_sized(u64::BITS)?)).transpose()?;
                let (key, position) = (self.copy_of(handle), reader.position());
                Message::Correct { key, tick, body: body.rest_from(position) }
            }
            (Down::Answer { request, is_refused }, _) => {
                Message::Answer { request, body: (!is_refused).then_some(body) }
            }
            (Down::Together { tick, sets }, _) => {
                reader.finish()?;
                let members = sets.iter().map(Vec::len).sum();
                let mut keys_of =
                    |set: Vec<Handle>| set.into_iter().map(|handle| self.copy_of(handle)).collect();
                let sets = sets.into_iter().map(&mut keys_of).collect();
                self.together.hear(tick, sets);
                Message::Together { tick, members }
            }
            (Down::Level { epoch, name }, _) => Message::Level { epoch, name },
            (Down::LevelActorDestroyed(actor), _) => Message::LevelActorDestroyed(actor),
            (Down::MemberDestroyed(actor), _) => Message::MemberDestroyed(actor),
            (Down::Unloaded(actor), _) => {
                self.read_answer(actor);
                return reader.finish().map(|()| None);
            }
            (Down::Refused { first, later }, _) => Message::Refused { first, later },
            _ => return Err(OUT_OF_PLACE),
        };
        if let Some(key) = message.target() {
            self.copies[key].note_addressed();
        }
        self.queue.push(message, need);
        Ok(None)
    }

    /// Keeps a level actor as the game has placed it, which is what its updates build on.
    pub(crate) fn note_placed(
        &mut self,
        game: &impl Catalogue,
        identity: Identity,
        row: Row,
    ) -> Result<(), Malformed> {
        self.placed.insert(game, &mut self.copies, (identity, row))
    }

    pub(crate) fn placed(&self, identity: Identity) -> Option<&Row> {
        self.placed.get(identity)
    }

    /// Forgets how the actors were placed that are not of the level `epoch`.
    pub(crate) fn follow_level(&mut self, epoch: u32) {
        self.placed.follow_level(epoch);
    }

    /// How many times to call [`Self::next_state`] for all that has come so far. No packet may be
    /// read until that is done.
    pub(crate) fn begin_states(&mut self) -> usize {
        self.together.review(&self.copies, &self.placed);
        self.copies.fresh_count()
    }

    /// What the next copy with new state calls for, if anything.
    pub(crate) fn next_state(&mut self, game: &impl Catalogue) -> Option<StateEvent> {
        let key = self.copies.next_fresh()?;
        if self.together.holds(key, &self.copies) {
            self.postpone(key);
            return Some(StateEvent::Withheld(key));
        }
        self.catch_up(game, key);
        let copy = &self.copies[key];
        if !copy.is_unborn() {
            return copy.applied().map(|_| StateEvent::State(key));
        }
        let (identity, tick) = (copy.identity()?, copy.newest()?.tick);
        if self.placed.is_unloading(identity.id) {
            self.postpone(key);
            return None;
        }
        // Its `begin_play` must see all of its first state. A level actor has begun already, but its
        // owner is sent the fields that it writes only once.
        let can_begin_in_part = || {
            identity.id.origin() == Origin::Level
                && !copy.is_writer_of_oversized(game.part_type(identity.kind).codec)
        };
        if !copy.is_whole() && !copy.is_overdue() && !can_begin_in_part() {
            return None;
        }
        let is_released = copy.ending() == Some(Ending::Released);
        let Some(holder) = self.holder(identity.id) else {
            return Some(StateEvent::Spawn(Spawn { key, identity, is_released }));
        };
        // The object has another stay: a later one, or an earlier one that has yet to end.
        self.catch_up(game, holder);
        let is_alike = self.copies[holder].identity() == Some(identity);
        // A level actor's later stay may lack fields that a call needs, and that this one's close brings.
        let is_placed = identity.id.origin() == Origin::Level;
        let awaits_close = is_placed && self.copies[key].ending().is_none();
        // The stay of an entity, or of an actor that was placed anew, can begin in the tick of the last one's
        // last state. The one that closes first is the earlier.
        let is_later = match tick.cmp(&self.copies[holder].newest_tick()) {
            Ordering::Equal => {
                !((is_placed || self.is_replaced(key)) && self.queue.closes_first(key, holder))
            }
            order => order.is_gt(),
        };
        if is_later || awaits_close {
            self.postpone(key);
            return None;
        }
        self.refuse(key);
        (is_placed && is_alike).then(|| {
            for values in self.copies[key].unapplied() {
                self.copies[holder].inherit(values);
            }
            StateEvent::State(holder)
        })
    }

    /// The state with which a [`Spawn`] comes.
    pub(crate) fn newest(&self, key: CopyKey) -> Option<&Received> {
        self.copies[key].newest()
    }

    /// The game has made the object, or had it already, with the values of `row`. [`Self::advance`] follows.
    pub(crate) fn begin(&mut self, spawn: &Spawn, slot: Slot, row: Row, header: Header) {
        self.copies[spawn.key].begin(slot, row, header);
        self.holders.insert(spawn.identity.id, spawn.key);
    }

    /// The game is to be asked again.
    pub(crate) fn postpone(&mut self, key: CopyKey) {
        self.copies.freshen(key);
    }

    /// The game will never have this copy. Calls on it are passed on all the same.
    pub(crate) fn refuse(&mut self, key: CopyKey) {
        self.copies[key].supersede();
    }

    /// Brings [`Self::applied`] up to the newest state.
    pub(crate) fn advance(&mut self, key: CopyKey, codec: &RowCodec) -> Option<StateChange> {
        let copy = &mut self.copies[key];
        let change = copy.advance(codec);
        if let Some((handle, applied)) = copy.handle().zip(copy.applied()) {
            let (slot, Header { visibility, links }) =
                (self.updates.slot_mut(handle), &applied.header);
            let last = slot.baselines.last().map(|last| slot.baselines.state(last));
            let is_last = last.is_some_and(|last| {
                (last.tick, last.visibility, last.snapshot.links)
                    == (applied.tick, visibility, links)
            });
            let is_direct = is_last && !visibility.is_owned && visibility.oversized == 0;
            slot.direct = is_direct.then_some((applied.slot, applied.timing));
        }
        change
    }

    /// Merges a [`Message::Correct`] into [`Self::applied`], and returns the fields in which it is the newest word.
    pub(crate) fn correct(
        &mut self,
        key: CopyKey,
        codec: &RowCodec,
        values: (&Row, FieldMask),
        tick: Option<u64>,
    ) -> FieldMask {
        self.copies[key].correct(codec, values, tick)
    }

    /// [`Self::applied`], with what has been written directly since.
    pub(crate) fn last_applied(&self, game: &impl Catalogue, key: CopyKey) -> Option<Applied> {
        let mut applied = self.applied(key)?.clone();
        if let Some(slot) =
            self.copies[key].handle().and_then(|handle| self.updates.handles().peek(handle))
        {
            slot.catch_up(game, &mut applied);
        }
        Some(applied)
    }

    /// As of the last [`Self::advance`] at least. That of a copy which the client owns is always current.
    pub(crate) fn applied(&self, key: CopyKey) -> Option<&Applied> {
        self.copies[key].applied()
    }

    pub(crate) fn identity(&self, key: CopyKey) -> Option<Identity> {
        self.copies[key].identity()
    }

    /// Whether a copy has been closed to make way for another of the same entity.
    pub(crate) fn is_replaced(&self, key: CopyKey) -> bool {
        matches!(self.copies[key].ending(), Some(Ending::Replaced { .. }))
    }

    /// The copy that an object in the game belongs to.
    pub(crate) fn holder(&self, id: AnyId) -> Option<CopyKey> {
        self.holders.get(&id).copied()
    }

    /// The next reliable message, if its object is ready for it.
    #[inline]
    pub(crate) fn next_message(&mut self, game: &impl Catalogue) -> Option<Message> {
        while let Some(&Message::Together { tick, .. }) = self.queue.front() {
            if self.together.awaits(tick) {
                return None;
            }
            self.queue.pop(&self.copies);
        }
        if let Some(key) = self.queue.blocker(&self.copies) {
            self.catch_up(game, key);
        }
        self.queue.pop(&self.copies)
    }

    /// The object that the next reliable message is waiting for.
    pub(crate) fn awaited(&self) -> Option<AnyId> {
        Some(self.copies[self.queue.blocker(&self.copies)?].identity()?.id)
    }

    /// For a wait that may be long: takes the closes that no waiting message has to do with. Spawns
    /// do not wait, so without this the game's objects would pile up.
    pub(crate) fn take_unrelated_closes(&mut self) -> Vec<Message> {
        self.queue.take_unrelated_closes(&self.copies, |key| self.together.holds(key, &self.copies))
    }

    /// The endings that were sent together with states that the game now has, and that are held up by
    /// other messages.
    pub(crate) fn take_endings_of_sets(&mut self) -> Vec<Message> {
        self.queue.take_endings(self.together.take_closed(), &self.copies)
    }

    /// Each with its object and RPC.
    pub(crate) fn take_unreliable_calls(&mut self) -> Vec<(AnyId, usize, Body)> {
        std::mem::take(&mut self.unreliable_calls)
    }

    /// The same for other clients' moves.
    pub(crate) fn take_forwarded(&mut self) -> Vec<(AnyId, usize, Body)> {
        std::mem::take(&mut self.forwarded)
    }

    /// Ends a copy, for a [`Message::Close`]. `None` if the game never had it.
    pub(crate) fn despawn(&mut self, key: CopyKey) -> Option<Despawn> {
        let copy = self.copies.remove(key);
        self.placed.forget_copy(key);
        self.together.forget(key);
        let (identity, ending, applied) = (copy.identity()?, copy.ending()?, copy.into_applied()?);
        self.holders.remove(&identity.id);
        Some(Despawn { identity, ending, applied })
    }

    /// Every state that has come for an object with a view, since this was last emptied.
    pub(crate) fn observed_mut(&mut self) -> &mut Vec<Observation> {
        self.updates.observed_mut()
    }

    /// Whether any state or message waits for the game.
    pub(crate) fn is_waiting(&self) -> bool {
        !self.queue.is_empty() || self.copies.fresh_count() > 0
    }
}
