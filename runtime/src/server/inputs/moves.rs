//! Runs one client's moves in order, at no more than the server's own pace.
//!
//! Each of the server's ticks earns a client one tick of moves, and a second of that can be saved.
//! So a burst after a stall is run in full, while a fast clock gains a second at most.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use foldhash::HashSet;

use super::Stats;
use crate::channel::{Packet, Quota};
use crate::insight::DropReason;
use crate::interest::{ClientIndex, Fetch, Rules, Slot};
use crate::replication::{MAX_PENDING_MOVES, Move, MoveContext, read_moves};
use crate::schema::{AnyId, ClientId};
use crate::tables::prefetch_ends;
use crate::wire::Malformed;
use crate::world::{World, clients, moves, rpc};

/// Moves that arrive bunched wait up to this long, so that others see even steps.
const MAX_BUFFER: Duration = Duration::from_millis(100);
/// A buffer that has not been needed for this long loses a tick.
const BUFFER_REVIEW: Duration = Duration::from_secs(2);

/// With ten seconds' worth to spare, this covers all that an honest client can have on its way when
/// it loses its actors.
const MAX_REFUSALS_PER_SECOND: u32 = 1000;

struct Waiting {
    made: Move,
    /// If it was refused on arrival, and only keeps its place in the order.
    refusal: Option<DropReason>,
}

pub(super) struct MoveQueue {
    client: ClientId,
    index: ClientIndex,
    /// The connection's age at the last read.
    age: Duration,
    /// Every move up to this serial has arrived.
    arrived: u64,
    early: BTreeMap<u64, Waiting>,
    ready: VecDeque<Waiting>,
    /// The client's tick that was last paid for.
    current: Option<u64>,
    /// The methods that have run in that tick, each with its actor.
    have_run: HashSet<(AnyId, usize)>,
    /// The client's tick in the last move that arrived in order.
    last_tick: u64,
    refusals: Quota,
    /// The actor of the last move, which is likely to be that of the next.
    pawn: Option<Slot>,
    /// How much of the second that can be saved has been spent, in ticks.
    spent: u64,
    /// The last tick in which the buffer was empty or was shortened.
    needed_in: u64,
    /// The client's tick at which it would be on time, less the ticks of the connection's life.
    head_start: f64,
    /// The last tick in which its clock gained a second.
    gained_in: Option<u64>,
    /// The client has run ahead or sent extra moves since the game was last told.
    is_too_fast: bool,
    told_in: Option<u64>,
}

impl MoveQueue {
    /// For a client that is admitted at its connection's `wall` time.
    pub(super) fn new(world: &World, index: ClientIndex, wall: Duration) -> Self {
        Self {
            client: world.server().members()[index].id,
            index,
            age: Duration::ZERO,
            arrived: 0,
            early: BTreeMap::new(),
            ready: VecDeque::new(),
            current: None,
            have_run: HashSet::default(),
            last_tick: 0,
            refusals: Quota::default(),
            pawn: None,
            spent: 0,
            needed_in: 0,
            head_start: -wall.as_secs_f64() * f64::from(world.tick_rate()),
            gained_in: None,
            is_too_fast: false,
            told_in: None,
        }
    }

    #[inline]
    pub(super) fn prefetch(&self, world: &World) {
        if let Some(pawn) = self.pawn {
            prefetch_ends(&self.ready);
            for stage in [Fetch::Record, Fetch::Rules, Fetch::Fields] {
                world.entry(pawn).prefetch(stage);
            }
        }
    }

    pub(super) fn note_age(&mut self, age: Duration) {
        self.age = age;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub(super) fn read(&mut self, world: &World, packet: &Packet) -> Result<(), Malformed> {
        // A client starts to tick when it hears of its admission, so an honest one is never ahead.
        // Delays only make it look slow.
        let second = f64::from(world.tick_rate());
        let on_time = self.head_start + packet.arrived_at.as_secs_f64() * second;
        if packet.tick as f64 > on_time + second {
            self.head_start += second;
            self.gained_in = Some(world.tick());
            self.is_too_fast = true;
        }
        let context = MoveContext {
            next_serial: self.arrived + 1,
            client_tick: packet.tick,
            server_tick: world.tick(),
        };
        for made in read_moves(&context, packet.payload())? {
            if made.serial > self.arrived + MAX_PENDING_MOVES as u64 {
                return Err(Malformed("a move is too far ahead of those before it"));
            }
            if made.serial > self.arrived {
                let refusal = match world.takes_input_from(self.client, made.actor) {
                    true => {
                        (made.tick as f64 > on_time + 2.0 * second).then_some(DropReason::TooFast)
                    }
                    false => Some(DropReason::NotOwner),
                };
                self.put_in_order(Waiting { made, refusal })?;
            }
        }
        if self.ready.len() > 2 * MAX_PENDING_MOVES {
            return Err(Malformed("too many moves are waiting"));
        }
        Ok(())
    }

    fn put_in_order(&mut self, waiting: Waiting) -> Result<(), Malformed> {
        if waiting.made.serial > self.arrived + 1 {
            self.early.entry(waiting.made.serial).or_insert(waiting);
            return Ok(());
        }
        let mut next = Some(waiting);
        while let Some(waiting) = next {
            if std::mem::replace(&mut self.last_tick, waiting.made.tick) > waiting.made.tick {
                return Err(Malformed("a move is from an earlier tick than the one before it"));
            }
            self.arrived += 1;
            self.ready.push_back(waiting);
            next = self.early.remove(&(self.arrived + 1));
        }
        Ok(())
    }

    /// A refused move costs the server work and an answer, and the tick rate does not limit those.
    fn charge_refusal(&mut self) -> Result<(), Malformed> {
        match self.refusals.take(MAX_REFUSALS_PER_SECOND, self.age) {
            true => Ok(()),
            false => Err(Malformed::TOO_MANY_REFUSALS),
        }
    }

    /// How many of the client's ticks the waiting moves are from.
    fn backlog(&self) -> u64 {
        let mut tick = self.current;
        self.ready
            .iter()
            .filter(|waiting| tick.replace(waiting.made.tick) != Some(waiting.made.tick))
            .count() as u64
    }

    /// Deals with the moves of up to `ticks` more of the client's ticks, and none after `last`.
    fn take_moves(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        mut ticks: u64,
        last: u64,
        is_dropped: bool,
    ) -> Result<(), Malformed> {
        while let Some(Waiting { made, .. }) = self.ready.front()
            && made.serial <= last
        {
            if self.current != Some(made.tick) {
                let Some(left) = ticks.checked_sub(1) else { break };
                (ticks, self.current) = (left, Some(made.tick));
                self.have_run.clear();
                self.spent += u64::from(!is_dropped);
            }
            let Some(waiting) = self.ready.pop_front() else { break };
            self.take_move(world, counts, &waiting, is_dropped)?;
        }
        Ok(())
    }

    fn take_move(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        waiting: &Waiting,
        is_dropped: bool,
    ) -> Result<(), Malformed> {
        clients::note_move_taken(world, self.index, waiting.made.serial);
        let slot = self.admit_move(world, counts, waiting, is_dropped)?;
        clients::answer_predicted_spawns(world, self.client, &waiting.made, slot.is_some());
        if let Some(slot) = slot {
            self.pawn = Some(slot);
            counts.moves += 1;
            counts.rejected +=
                u64::from(!moves::run_move(world, slot, self.client, &waiting.made)?);
        }
        Ok(())
    }

    /// The actor on which a move is to run, unless the move is refused.
    fn admit_move(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        Waiting { made, refusal }: &Waiting,
        is_dropped: bool,
    ) -> Result<Option<Slot>, Malformed> {
        let Some(slot) =
            world.find(made.actor).filter(|_| world.takes_input_from(self.client, made.actor))
        else {
            counts.unauthorised += 1;
            rpc::note_unauthorised(world, made.actor, made.rpc, self.client);
            return self.charge_refusal().map(|()| None);
        };
        if world.kind(slot).rpcs.get(made.rpc).is_none_or(|rpc| !rpc.is_predicted) {
            return Err(Malformed("a move names no predicted RPC"));
        }
        clients::acknowledge_move(world, slot, made.serial);
        let is_extra = !self.have_run.insert((made.actor, made.rpc));
        self.is_too_fast |= is_extra;
        let refusal = refusal.or(is_extra.then_some(DropReason::TooFast));
        // Late moves are within the tick rate, and may be the server's fault, unless the clock gains.
        let is_gaining = self
            .gained_in
            .is_some_and(|tick| world.tick() - tick <= 2 * u64::from(world.tick_rate()));
        if refusal.is_some() || (is_dropped && is_gaining) {
            self.charge_refusal()?;
        }
        if let Some(reason) = refusal.or(is_dropped.then_some(DropReason::TooLate)) {
            counts.moves_refused += 1;
            rpc::note_dropped(world, made.actor, made.rpc, Some(self.client), reason);
            return Ok(None);
        }
        Ok(Some(slot).filter(|_| !world.server().is_kicked(self.client)))
    }

    fn credit(&self, world: &World) -> u64 {
        u64::from(world.tick_rate()).saturating_sub(self.spent)
    }

    /// Runs the waiting moves that are paid for, so that a call made after them sees their result.
    pub(super) fn flush(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        last: u64,
    ) -> Result<(), Malformed> {
        self.take_moves(world, counts, self.credit(world), last, false)
    }

    pub(super) fn run_tick(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        ticks_to_come: u64,
    ) -> Result<(), Malformed> {
        self.spent = self.spent.saturating_sub(1);
        if self.ready.is_empty() {
            self.needed_in = world.tick();
            return Ok(());
        }
        let (mut backlog, credit) = (self.backlog(), self.credit(world));
        let buffer = world.ticks_in(MAX_BUFFER) + ticks_to_come;
        let mut due = backlog.saturating_sub(buffer).max(1);
        if backlog > credit + buffer {
            // The oldest go, because the player has long since done something else.
            self.take_moves(world, counts, backlog - credit - ticks_to_come, u64::MAX, true)?;
            (backlog, due) = (credit + ticks_to_come, credit);
        }
        let is_unneeded = world.tick() - self.needed_in >= world.ticks_in(BUFFER_REVIEW);
        if backlog <= due || is_unneeded {
            self.needed_in = world.tick();
        }
        self.take_moves(world, counts, credit.min(due + u64::from(is_unneeded)), u64::MAX, false)
    }

    /// Whether the game should now hear that the client is too fast. It does once a second at most.
    #[inline]
    pub(super) fn take_alarm(&mut self, world: &World) -> bool {
        let is_due = self.is_too_fast
            && self.told_in.is_none_or(|tick| world.tick() - tick >= world.tick_rate().into());
        if is_due {
            (self.is_too_fast, self.told_in) = (false, Some(world.tick()));
        }
        is_due
    }
}
