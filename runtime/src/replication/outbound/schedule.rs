//! Chooses the updates that a client's budget pays for.
//!
//! When it covers them all there is nothing to choose. Otherwise this is stride scheduling: each
//! client has a virtual time, an actor's next turn comes `1 / priority` after its last one, and the
//! earliest turns go first. That equals priority growing with the wait, with the remainder carried.

use std::time::Duration;

use super::encode::Encoded;
use super::priority::Scales;
use super::versions::SentId;
use super::{PriorityFunction, Shared, Subscriber, Versions};
use crate::channel::Lane;
use crate::replication::message::Ending;
use crate::replication::update::{Cursor, Handle, MAX_PREFIX_BITS};

use crate::schema::ClientId;
use crate::wire::BitRange;
use crate::world::World;

const OPTIONAL_WAIT: Duration = Duration::from_millis(150);
const SAVING_TIME: Duration = Duration::from_millis(250);
/// Estimates. The budget is charged the real size, and the next send makes up the difference.
const HANDLE_BITS: usize = 4;
const IDENTITY_BITS: usize = 10;
/// Urgent updates get this many bits for each one of the others'.
const URGENT_SHARE: usize = 3;

/// An update that is to be sent. It holds it.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) handle: Handle,
    pub(super) sent: SentId,
    /// The record has no baseline, so the update names its actor.
    pub(super) is_first: bool,
    pub(super) bits: BitRange,
}

impl Turn {
    #[inline]
    pub(super) fn code(&self, cursor: &mut Cursor) -> (u64, u32) {
        cursor.code_for(self.handle, (!self.is_first).then_some(self.bits))
    }
}

/// A client's virtual time, and where it recently stood.
#[derive(Default)]
pub(super) struct VirtualTime {
    pub(super) now: f64,
    marks: [f64; 2],
    marked_in: u64,
}

impl VirtualTime {
    /// An actor with nothing to send does not save up its turns. A short way back still counts,
    /// because time leaps when many actors have the same turn, over the turns of others.
    fn earliest_pass(&mut self, world: &World) -> f64 {
        if self.now > self.marks[1] && world.tick - self.marked_in >= world.ticks_in(SAVING_TIME) {
            (self.marks, self.marked_in) = ([self.marks[1], self.now], world.tick);
        }
        self.marks[0]
    }
}

impl Subscriber {
    /// Fills `turns`.
    pub(super) fn choose(
        &mut self,
        world: &mut World,
        shared: &mut Shared,
        function: Option<&PriorityFunction>,
    ) {
        let has_work = !self.records.queue.is_empty() || !self.bulky.is_empty();
        if !has_work || !self.channel.has_delivered(Lane::Main, self.welcome_end) {
            return;
        }
        let is_observer = self.client == ClientId::OBSERVER;
        let function = function.filter(|_| !is_observer);
        let allowance_bits = self.channel.payload_allowance_bytes() * 8;
        let all_are_plain = self.choose_all(world, shared, allowance_bits).unwrap_or_else(|| {
            self.release_turns(&mut shared.versions);
            if !is_observer {
                self.drop_stale_optionals(world, shared);
            }
            self.turns_bits = self.choose_some(world, shared, allowance_bits, function);
            self.records.note_shortage(world.tick);
            false
        });
        if !all_are_plain || function.is_some() {
            self.see_to_special_turns(world, shared, function.is_some());
        }
        self.send_annexes(world, shared);
        if world.tap.is_on {
            self.turns.iter().for_each(|turn| self.note_turn(world, shared, turn));
        }
    }

    pub(super) fn note_turn(&self, world: &World, shared: &Shared, turn: &Turn) {
        let (state, known) = shared.next_update(world, &self.records, turn.handle);
        let subject = world.subject(self.records[turn.handle].slot, Some(self.client));
        world.note_state(
            subject,
            (state.snapshot.into(), state.view.carried()),
            &known.baselines(world.tick),
            turn.is_first,
            turn.bits.len_bits(),
        );
    }

    #[inline]
    fn cost(&self, handle: Handle, bits: BitRange, capacity_bits: usize) -> usize {
        bits.len_bits().min(capacity_bits)
            + if self.records[handle].base.is_none() { IDENTITY_BITS } else { 0 }
    }

    /// Takes the whole queue if it fits, and says whether each turn needs only a place in a packet.
    fn choose_all(
        &mut self,
        world: &World,
        shared: &mut Shared,
        allowance_bits: usize,
    ) -> Option<bool> {
        let (mut total, mut cursor, capacity_bits) =
            (0, Cursor::default(), self.channel.capacity_bits());
        let (records, turns, mut are_plain) = (&self.records, &mut self.turns, true);
        let mut take =
            |handle: Handle, Encoded { bits, sent, is_special }, versions: &mut Versions| {
                let is_first = records[handle].base.is_none();
                total += cursor.code_for(handle, (!is_first).then_some(bits)).1 as usize
                    + bits.len_bits().min(capacity_bits)
                    + usize::from(is_first) * IDENTITY_BITS;
                are_plain &= !is_special & (bits.len_bits() + MAX_PREFIX_BITS <= capacity_bits);
                turns.push(Turn { handle, sent: versions.hold_sent(sent), is_first, bits });
                total <= allowance_bits
            };
        let mut sendable = records.queue.iter().filter(|handle| records.can_send(*handle));
        let fits = sendable.all(|handle| {
            take(handle, shared.encode(world, records, handle), &mut shared.versions)
        });
        (self.turns_bits, self.has_room) = (total, fits);
        fits.then_some(are_plain)
    }

    fn drop_stale_optionals(&mut self, world: &mut World, shared: &Shared) {
        let (wait, records) = (world.ticks_in(OPTIONAL_WAIT), &self.records);
        let stale = records.unsent.iter().filter(|handle| {
            let slot = records[*handle].slot;
            world.entries[slot].settings.optional
                && records.queue.contains(*handle)
                && records.extras(*handle).is_none_or(|extras| extras.need == 0)
                && world.tick - shared.sources[slot].first_tick >= wait
        });
        for handle in stale.collect::<Vec<_>>() {
            self.finish_with(world, shared, handle, Ending::Gone);
        }
    }

    fn choose_some(
        &mut self,
        world: &World,
        shared: &mut Shared,
        allowance_bits: usize,
        function: Option<&PriorityFunction>,
    ) -> usize {
        if allowance_bits == 0 {
            return 0;
        }
        let (scales, capacity_bits) =
            (Scales::new(world, self.seat, function), self.channel.capacity_bits());
        let (mut waiting, mut urgent) = (Vec::new(), Vec::new());
        let records = &self.records;
        for handle in records.queue.iter().filter(|handle| records.can_send(*handle)) {
            waiting
                .push((records.passes.value(handle) + 1.0 / scales.weigh(records, handle), handle));
            // The oldest call goes first, because the later ones wait for it.
            let rank = records
                .awaited(handle, &shared.versions)
                .or(records.flushed.contains(handle).then_some(u64::MAX));
            urgent.extend(rank.map(|rank| (rank, handle)));
        }
        let by_turn =
            |a: &(f64, Handle), b: &(f64, Handle)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let most = allowance_bits / HANDLE_BITS + 1;
        if waiting.len() > most {
            waiting.select_nth_unstable_by(most, by_turn);
            waiting.truncate(most);
        }
        waiting.sort_unstable_by(by_turn);
        urgent.sort_unstable();

        let mut total = 0;
        let mut take = |this: &mut Self, handle: Handle| {
            let Encoded { bits, sent, .. } = shared.encode(world, &this.records, handle);
            let is_first = this.records[handle].base.is_none();
            this.turns.push(Turn { handle, sent: shared.versions.hold_sent(sent), is_first, bits });
            HANDLE_BITS + this.cost(handle, bits, capacity_bits)
        };
        let mut taken = Vec::new();
        for (_, handle) in urgent {
            if total >= allowance_bits
                || self.urgent_lead >= allowance_bits * URGENT_SHARE / (URGENT_SHARE + 1)
            {
                break;
            }
            let cost = take(self, handle);
            (total, self.urgent_lead) = (total + cost, self.urgent_lead + cost);
            taken.push(handle);
        }
        taken.sort_unstable();
        let earliest = self.time.earliest_pass(world);
        for (turn, handle) in
            waiting.into_iter().filter(|(_, handle)| taken.binary_search(handle).is_err())
        {
            if total >= allowance_bits {
                break;
            }
            let cost = take(self, handle);
            (total, self.urgent_lead) =
                (total + cost, self.urgent_lead.saturating_sub(cost * URGENT_SHARE));
            self.time.now = self.time.now.max(turn);
            *self.records.passes.entry(handle) = turn.max(earliest);
        }
        self.turns.sort_unstable_by_key(|turn| turn.handle);
        total
    }

    /// Sends on a stream the chosen updates that packets cannot carry, and takes notes about others.
    fn see_to_special_turns(&mut self, world: &mut World, shared: &mut Shared, has_function: bool) {
        let capacity_bits = self.channel.capacity_bits();
        let limit_bits = capacity_bits.saturating_sub(MAX_PREFIX_BITS);
        let mut turns = std::mem::take(&mut self.turns);
        turns.retain_mut(|turn| {
            let (handle, slot) = (turn.handle, self.records[turn.handle].slot);
            if has_function {
                self.records.extras_mut(handle).last_sent =
                    Some((world.tick, world.location(slot)));
            }
            if !shared.sources[slot].is_special && turn.bits.len_bits() <= limit_bits {
                return true;
            }
            self.turns_bits =
                self.turns_bits.saturating_sub(self.cost(handle, turn.bits, capacity_bits));
            // The cache still holds it.
            shared.versions.release_sent(turn.sent);
            if world.entries[slot].settings.temporary {
                self.finish_with(world, shared, handle, Ending::Released);
                return false;
            }
            self.records.start_reckoning(world, shared, handle);
            if turn.bits.len_bits() > limit_bits
                && self.annex_large_fields(world, shared, handle, limit_bits)
            {
                Encoded { bits: turn.bits, sent: turn.sent, .. } =
                    shared.encode(world, &self.records, handle);
            }
            if turn.bits.len_bits() > limit_bits {
                self.send_parcel(world, shared, turn);
                return false;
            }
            self.turns_bits += turn.bits.len_bits();
            shared.versions.hold_sent(turn.sent);
            true
        });
        self.turns = turns;
    }
}
