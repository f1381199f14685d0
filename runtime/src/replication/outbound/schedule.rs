//! Chooses the updates that a client's budget pays for.
//!
//! When it covers them all there is nothing to choose. Otherwise this is stride scheduling: each
//! client has a virtual time, an actor's next turn comes `1 / priority` after its last one, and the
//! earliest turns go first. That equals priority growing with the wait, with the remainder carried.

use std::time::Duration;

use super::payload::Updates;
use super::priority::Scales;
use super::{PriorityFunction, Shared, Subscriber};
use crate::channel::Lane;
use crate::replication::message::Ending;
use crate::replication::update::{Cursor, Handle, MAX_PREFIX_BITS};
use crate::transport::Disconnect;
use crate::wire::BitRange;
use crate::world::World;

const OPTIONAL_WAIT: Duration = Duration::from_millis(150);
const SAVING_TIME: Duration = Duration::from_millis(250);
/// Estimates. The budget is charged the real size, and the next send makes up the difference.
const HANDLE_BITS: usize = 4;
const IDENTITY_BITS: usize = 10;
/// Urgent updates get this many bits for each one of the others'.
const URGENT_SHARE: usize = 3;

/// An update that is to be sent.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) handle: Handle,
    pub(super) bits: BitRange,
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
    pub(super) fn transmit(
        &mut self,
        world: &mut World,
        shared: &mut Shared,
        function: Option<&PriorityFunction>,
    ) -> Result<(), Disconnect> {
        self.turns.clear();
        let mut bits = 0;
        if self.channel.has_delivered(Lane::Main, self.welcome_end) {
            let allowance_bits = self.channel.payload_allowance_bytes() * 8;
            bits = self.choose_all(world, shared, allowance_bits).unwrap_or_else(|| {
                self.drop_stale_optionals(world, shared);
                self.choose_some(world, shared, allowance_bits, function)
            });
            bits = self.divert(world, shared, bits);
            self.send_annexes(world, shared);
        }
        for turn in &self.turns {
            let record = &mut self.records[turn.handle as usize];
            if function.is_some() {
                record.extras().sent_location = world.location(record.slot);
            }
            if record.moved_in > 0 && world.codec(record.slot).layout().tolerance.is_some() {
                record.start_reckoning(world, shared);
            }
        }
        self.failure.take().map_or(Ok(()), Err)?;
        let mut updates = Updates {
            world,
            shared,
            turns: &self.turns,
            remaining_bits: bits,
            records: &mut self.records,
            queue: &mut self.queue,
            sent: &mut self.sent,
            packets: &mut self.packets,
        };
        self.channel.transmit(world.tick, &mut updates)?;
        self.channel.check_health()
    }

    #[inline]
    fn cost(&self, handle: Handle, bits: BitRange, capacity_bits: usize) -> usize {
        bits.bits.min(capacity_bits)
            + if self.records[handle as usize].base.is_none() { IDENTITY_BITS } else { 0 }
    }

    /// Takes the whole queue if it fits, and returns its size.
    fn choose_all(
        &mut self,
        world: &World,
        shared: &mut Shared,
        allowance_bits: usize,
    ) -> Option<usize> {
        let (mut total, mut cursor, capacity_bits) =
            (0, Cursor::default(), self.channel.capacity_bits());
        for handle in self.queue.iter() {
            let record = &self.records[handle as usize];
            if record.can_send() {
                let bits = shared.encode(world, record);
                total += cursor.skip_to(handle) + self.cost(handle, bits, capacity_bits);
                if total > allowance_bits {
                    return None;
                }
                self.turns.push(Turn { handle, bits });
            }
        }
        Some(total)
    }

    fn drop_stale_optionals(&mut self, world: &mut World, shared: &Shared) {
        let wait = world.ticks_in(OPTIONAL_WAIT);
        let stale = self.queue.iter().filter(|handle| {
            let record = &self.records[*handle as usize];
            record.last_sent == 0
                && record.need == 0
                && world.entries[record.slot].settings.optional
                && world.tick - shared.sources[record.slot].first_tick >= wait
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
        self.turns.clear();
        if allowance_bits == 0 {
            return 0;
        }
        let (scales, capacity_bits) =
            (Scales::new(world, self.seat, function), self.channel.capacity_bits());
        let (mut waiting, mut urgent) = (Vec::new(), Vec::new());
        for handle in self.queue.iter() {
            let record = &self.records[handle as usize];
            if record.can_send() {
                waiting.push((record.pass + 1.0 / scales.weigh(record), handle));
                // The oldest call goes first, because the later ones wait for it.
                urgent.extend(record.holds_up_a_call().then_some((record.need, handle)));
                urgent.extend(
                    (record.is_flushed && !record.holds_up_a_call()).then_some((u64::MAX, handle)),
                );
            }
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
            let bits = shared.encode(world, &this.records[handle as usize]);
            this.turns.push(Turn { handle, bits });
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
            self.records[handle as usize].pass = turn.max(earliest);
        }
        self.turns.sort_unstable_by_key(|turn| turn.handle);
        total
    }

    /// Sends on a stream the chosen updates that packets cannot carry, and returns the size left.
    fn divert(&mut self, world: &mut World, shared: &mut Shared, mut total_bits: usize) -> usize {
        let capacity_bits = self.channel.capacity_bits();
        let limit_bits = capacity_bits.saturating_sub(MAX_PREFIX_BITS);
        let mut turns = std::mem::take(&mut self.turns);
        turns.retain_mut(|turn| {
            let handle = turn.handle;
            let is_temporary = world.entries[self.records[handle as usize].slot].settings.temporary;
            if !is_temporary && turn.bits.bits <= limit_bits {
                return true;
            }
            total_bits = total_bits.saturating_sub(self.cost(handle, turn.bits, capacity_bits));
            if is_temporary {
                self.finish_with(world, shared, handle, Ending::Released);
                return false;
            }
            if self.annex_large_fields(world, shared, handle, limit_bits) {
                turn.bits = shared.encode(world, &self.records[handle as usize]);
            }
            if turn.bits.bits > limit_bits {
                self.send_parcel(world, shared, handle, turn.bits);
                return false;
            }
            total_bits += turn.bits.bits;
            true
        });
        self.turns = turns;
        total_bits
    }
}
