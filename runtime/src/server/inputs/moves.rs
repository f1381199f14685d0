//! Runs one client's moves in order, at no more than the server's own pace.
//!
//! Each of the server's ticks earns a client one tick of moves, and a second of that can be saved.
//! So a burst after a stall is run in full, while a fast clock gains a second at most.
//! A move that names the server's tick in which it is due waits for that.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use foldhash::HashSet;

use super::Stats;
use super::decoder::MoveDecoder;
use super::forwarding::Forwarding;
use super::stand_ins::{Missing, StandIns};
use crate::channel::{Packet, Quota};
use crate::insight::DropReason;
use crate::interest::{ClientIndex, Fetch, Rules, Slot};
use crate::replication::{Down, Host, MAX_PENDING_MOVES, Move, Sender};
use crate::schema::{AnyId, ClientId};
use crate::tables::prefetch_ends;
use crate::wire::Malformed;
use crate::world::{RpcInfo, World, clients, moves, rpc};

/// Moves that arrive bunched wait up to this long, so that others see even steps.
const MAX_BUFFER: Duration = Duration::from_millis(100);
/// A buffer that has not been needed for this long loses a tick.
const BUFFER_REVIEW: Duration = Duration::from_secs(2);

/// No move waits longer for its tick, whatever its client says.
const MAX_HOLD: Duration = Duration::from_secs(1);

/// With ten seconds' worth to spare, this covers all that an honest client can have on its way when
/// it loses its actors.
const MAX_REFUSALS_PER_SECOND: u32 = 1000;

struct Waiting {
    made: Move,
    /// If it was refused on arrival, and only keeps its place in the order.
    refusal: Option<DropReason>,
}

impl Waiting {
    fn is_due(&self, tick: u64) -> bool {
        self.made.due.is_none_or(|due| due <= tick)
    }
}

fn info(world: &World, client: ClientId, made: &Move) -> Option<RpcInfo> {
    let kind = rpc::kind_for(world, world.find(made.actor)?, Some(client));
    kind.rpcs.get(kind.rpc_index(made.rpc)).copied()
}

/// Its moves, stand-ins and forwarded arguments go by the client's own numbers for RPCs.
pub(super) struct MoveQueue {
    client: ClientId,
    index: ClientIndex,
    /// The connection's age at the last read.
    age: Duration,
    decoder: MoveDecoder,
    stand_ins: StandIns,
    forwarding: Forwarding,
    /// Every move up to this serial has arrived.
    arrived: u64,
    early: BTreeMap<u64, Waiting>,
    ready: VecDeque<Waiting>,
    /// The client's tick of the last move that was taken, and whether that tick has been paid for.
    current: Option<u64>,
    is_paid: bool,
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
            decoder: MoveDecoder::default(),
            stand_ins: StandIns::default(),
            forwarding: Forwarding::default(),
            arrived: 0,
            early: BTreeMap::new(),
            ready: VecDeque::new(),
            current: None,
            is_paid: false,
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
        for mut made in self.decoder.read(packet)? {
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
                made.due = made.due.map(|due| due.min(world.tick() + world.ticks_in(MAX_HOLD)));
                self.put_in_order(world, Waiting { made, refusal })?;
            }
        }
        if self.ready.len() > 2 * MAX_PENDING_MOVES {
            return Err(Malformed("too many moves are waiting"));
        }
        Ok(())
    }

    fn put_in_order(&mut self, world: &World, waiting: Waiting) -> Result<(), Malformed> {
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
            self.forward(world, &waiting);
            self.ready.push_back(waiting);
            next = self.early.remove(&(self.arrived + 1));
        }
        Ok(())
    }

    fn forward(&mut self, world: &World, Waiting { made, refusal }: &Waiting) {
        let Some(due) = made.due.filter(|_| refusal.is_none() && !world.time().scale().is_paused)
        else {
            return;
        };
        let tick = due.max(world.tick() + 1);
        self.forwarding.note_heard(tick);
        if info(world, self.client, made).is_some_and(|rpc| rpc.is_forwarded) {
            self.forwarding.note((made.actor, made.rpc), tick, &made.arguments);
        }
    }

    /// Queues the arguments of forwarded moves for the other clients that have their actors.
    pub(super) fn send_forwarded(&mut self, world: &World, sender: &mut Sender) {
        let is_owned = |actor| world.takes_input_from(self.client, actor);
        self.forwarding.send(world.clock(), is_owned, |actor, number, forwarded| {
            let Some(slot) = world.find(actor) else { return };
            let (own, entry) = (rpc::kind_for(world, slot, Some(self.client)), world.entry(slot));
            let (rpc, mut messages) = (own.rpc_index(number), BTreeMap::new());
            for client in world.audience(slot, entry.is_unreviewed()) {
                let theirs = rpc::kind_for(world, slot, Some(client));
                // The arguments are passed on unread, so a version that codes them otherwise goes without.
                if entry.client != Some(client)
                    && theirs.rpc_changed_in(rpc) == own.rpc_changed_in(rpc)
                    && let (Ok(index), Some(rpc)) = (world.index_of(client), theirs.rpc_number(rpc))
                {
                    let bytes = messages.entry(rpc).or_insert_with(|| {
                        let mut message = Down::Forwarded { actor, rpc }.header(&mut 0);
                        forwarded.write(&mut message);
                        message.to_bytes()
                    });
                    sender.channel_mut(index).send_unreliable(bytes);
                }
            }
        });
    }

    /// A refused move costs the server work and an answer, and the tick rate does not limit those.
    fn charge_refusal(&mut self) -> Result<(), Malformed> {
        match self.refusals.take(MAX_REFUSALS_PER_SECOND, self.age) {
            true => Ok(()),
            false => Err(Malformed::TOO_MANY_REFUSALS),
        }
    }

    /// The waiting moves that may run in the server's `tick`.
    fn due_by(&self, tick: u64) -> impl Iterator<Item = &Waiting> {
        self.ready.iter().take_while(move |waiting| waiting.is_due(tick))
    }

    /// Whether a move up to `serial` is waiting for a later tick than this.
    pub(super) fn is_holding(&self, serial: u64, tick: u64) -> bool {
        self.ready
            .iter()
            .take_while(|waiting| waiting.made.serial <= serial)
            .any(|waiting| !waiting.is_due(tick))
    }

    /// How many of the client's ticks the moves are from that are due by the server's tick `now`.
    fn backlog(&self, now: u64) -> u64 {
        let mut tick = self.current;
        self.due_by(now)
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
        while let Some(waiting @ Waiting { made, .. }) = self.ready.front()
            && made.serial <= last
            && (waiting.is_due(world.tick()) || world.time().is_standing())
        {
            if self.current != Some(made.tick) {
                if ticks == 0 {
                    break;
                }
                (self.current, self.is_paid) = (Some(made.tick), false);
                self.have_run.clear();
            }
            let Some(mut waiting) = self.ready.pop_front() else { break };
            let (made, mut later) =
                (&waiting.made, self.ready.iter().take_while(|it| it.is_due(world.tick())));
            let has_successor =
                || later.any(|it| (it.made.actor, it.made.rpc) == (made.actor, made.rpc));
            let is_standing = world.time().is_standing();
            let is_replaced = !is_standing && self.stand_ins.has_replaced(made, has_successor);
            if is_standing {
                waiting.refusal.get_or_insert(DropReason::Paused);
            } else if is_replaced {
                waiting.refusal.get_or_insert(DropReason::Replaced);
            }
            // A stand-in has paid for the move that it replaced, but not for the others of that tick.
            if (is_dropped || !is_replaced) && !std::mem::replace(&mut self.is_paid, true) {
                ticks = ticks.saturating_sub(1);
                self.spent += u64::from(!is_dropped && !is_standing);
            }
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
            let kind = rpc::kind_for(world, slot, Some(self.client));
            let rpc = kind.rpc_index(waiting.made.rpc);
            let (stand_in, version) = (kind.rpcs[rpc].stand_in, kind.version());
            let was_accepted = moves::run_move(world, slot, self.client, (&waiting.made, rpc))?;
            counts.rejected += u64::from(!was_accepted);
            if let Some(stand_in) = stand_in {
                self.stand_ins.expect_more(&waiting.made, stand_in, version);
            }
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
            let rpc = rpc::index_of(world, made.actor, made.rpc, Some(self.client));
            rpc::note_unauthorised(world, made.actor, rpc, self.client);
            return self.charge_refusal().map(|()| None);
        };
        let rpc = rpc::kind_for(world, slot, Some(self.client)).rpc_index(made.rpc);
        if world.kind(slot).rpcs.get(rpc).is_none_or(|rpc| !rpc.is_predicted) {
            return Err(Malformed("a move names no predicted RPC"));
        }
        clients::acknowledge_move(world, slot, made);
        let is_extra = !self.have_run.insert((made.actor, made.rpc));
        self.is_too_fast |= is_extra;
        let refusal = refusal.or(is_extra.then_some(DropReason::TooFast));
        // Late moves are within the tick rate, and may be the server's fault, unless the clock gains.
        let is_gaining = self
            .gained_in
            .is_some_and(|tick| world.tick() - tick <= 2 * u64::from(world.tick_rate()));
        let is_excused = matches!(refusal, None | Some(DropReason::Paused | DropReason::Replaced));
        if !is_excused || is_extra || (is_dropped && is_gaining) {
            self.charge_refusal()?;
        }
        if let Some(reason) = refusal.or(is_dropped.then_some(DropReason::TooLate)) {
            counts.moves_refused += 1;
            rpc::note_dropped(world, made.actor, rpc, Some(self.client), reason);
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
        if world.time().is_standing() {
            self.stand_ins.clear();
            return self.take_moves(world, counts, u64::MAX, u64::MAX, true);
        }
        self.run_waiting(world, counts, ticks_to_come)?;
        if !self.stand_ins.is_empty() && !world.server().is_kicked(self.client) {
            self.run_stand_ins(world, counts);
        }
        Ok(())
    }

    fn run_stand_ins(&mut self, world: &mut World, counts: &mut Stats) {
        let missing = self
            .stand_ins
            .end_tick(world.clock(), |actor| world.takes_input_from(self.client, actor));
        // Or a client could save up for a burst while the server moved for it.
        self.spent = (self.spent + u64::from(!missing.is_empty())).min(world.tick_rate().into());
        for Missing { actor, rpc: number, arguments, is_recent } in missing {
            let Some(slot) = world.find(actor) else { continue };
            let rpc = rpc::kind_for(world, slot, Some(self.client)).rpc_index(number);
            if world.kind(slot).rpcs[rpc].is_forwarded && is_recent {
                self.forwarding.note_stand_in((actor, number), world.tick(), &arguments);
            }
            counts.stand_ins += 1;
            moves::run_stand_in(world, slot, rpc, &arguments);
        }
    }

    fn run_waiting(
        &mut self,
        world: &mut World,
        counts: &mut Stats,
        ticks_to_come: u64,
    ) -> Result<(), Malformed> {
        let Some(first) = self.ready.front() else {
            self.needed_in = world.tick();
            return Ok(());
        };
        let (mut backlog, credit) = (self.backlog(world.tick()), self.credit(world));
        // A client on the server's timeline has allowed for jitter itself.
        let ticks_to_come = if first.made.due.is_some() { 0 } else { ticks_to_come };
        let buffer = first.made.due.map_or(world.ticks_in(MAX_BUFFER), |_| 0) + ticks_to_come;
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
