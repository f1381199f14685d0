//! Acts on what admitted clients send: calls, moves, writes and answers.

mod decoder;
mod forwarding;
mod messages;
mod moves;
mod stand_ins;

use std::collections::VecDeque;
use std::time::Duration;

use crate::channel::{Channel, LinkStats, Packet, Quota};
use crate::interest::ClientIndex;
use crate::replication::{MIN_BYTES_PER_SECOND, Sender};
use crate::schema::ClientId;
use crate::tables::ahead;
use crate::transport::Disconnect;
use crate::world::World;
use moves::MoveQueue;

/// Even an idle client is heard from more often than this.
const MIN_OUTAGE: Duration = Duration::from_secs(2);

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
    /// Moves that were not: over a second late, beyond the server's pace, extra in their tick, made
    /// in a pause, or replaced by a stand-in.
    pub moves_refused: u64,
    /// Moves that the server made in place of missing ones.
    #[serde(default)]
    pub stand_ins: u64,
}

/// What the server allows a client.
#[derive(Clone, Copy)]
pub(super) struct Allowances {
    pub(super) bytes_per_second: u32,
    pub(super) calls_per_second: u32,
    /// The longest that a client can be out of touch and keep its place.
    pub(super) max_outage: Duration,
}

impl Allowances {
    /// The budget of a client that has `asked` for one.
    pub(super) fn rate_for(&self, asked: u32) -> u32 {
        self.bytes_per_second.min(asked.max(MIN_BYTES_PER_SECOND))
    }
}

/// What the server keeps about one client's input.
struct Input {
    moves: MoveQueue,
    calls: Quota,
    /// A call that waits for the moves that were made before it. Later messages wait behind it.
    held: VecDeque<Vec<u8>>,
    counts: Stats,
    /// When its last packet was read, by the channel's wall time.
    heard_at: Duration,
    /// The error that ended the last read. It is given after the messages before it have run.
    ending: Option<Disconnect>,
}

pub(super) struct Inputs {
    allowances: Allowances,
    by_index: Vec<Option<Input>>,
    /// The clients that have loaded a level, and of which the game has yet to hear.
    loaded: Vec<ClientId>,
}

impl Inputs {
    pub(super) fn new(allowances: Allowances) -> Self {
        Self { allowances, by_index: Vec::new(), loaded: Vec::new() }
    }

    pub(super) fn allowances(&self) -> &Allowances {
        &self.allowances
    }

    /// For a client that is admitted at its connection's `wall` time.
    pub(super) fn add(&mut self, world: &World, index: ClientIndex, wall: Duration) {
        self.by_index.resize_with(self.by_index.len().max(usize::from(index) + 1), || None);
        let (moves, calls) = (MoveQueue::new(world, index, wall), Quota::default());
        self.by_index[usize::from(index)] = Some(Input {
            moves,
            calls,
            held: VecDeque::new(),
            counts: Stats::default(),
            heard_at: wall,
            ending: None,
        });
    }

    pub(super) fn remove(&mut self, index: ClientIndex) {
        self.by_index[usize::from(index)] = None;
    }

    pub(super) fn counts(&self, index: ClientIndex) -> Option<Stats> {
        Some(self.by_index.get(usize::from(index))?.as_ref()?.counts)
    }

    pub(super) fn has_waiting_moves(&self) -> bool {
        self.by_index
            .iter()
            .flatten()
            .any(|input| !input.moves.is_empty() || !input.held.is_empty())
    }

    /// The clients that are still there and have said, since the last call, that they have loaded the level.
    pub(super) fn take_loaded(&mut self) -> Vec<ClientId> {
        std::mem::take(&mut self.loaded)
    }

    /// Comes before a send.
    pub(super) fn forward(&mut self, world: &World, sender: &mut Sender) {
        if world.schema().has_forwarded_moves() {
            for input in self.by_index.iter_mut().flatten() {
                input.moves.send_forwarded(world, sender);
            }
        }
    }

    /// Reads each client's packets and acts on its messages. Returns the clients whose connections have
    /// ended; what arrived before that still counts.
    pub(super) fn receive(
        &mut self,
        world: &mut World,
        sender: &mut Sender,
        dt: Duration,
        is_standstill: bool,
    ) -> Vec<(ClientId, Disconnect)> {
        let (game, max_outage) = (&*world, self.allowances.max_outage);
        let prefetch = |input: &Input| input.moves.prefetch(game);
        sender.receive(game, &mut self.by_index, prefetch, |input, channel| {
            channel.advance(dt);
            let read = |channel: &mut Channel, packet: &Packet| {
                let silence =
                    channel.wall() - std::mem::replace(&mut input.heard_at, channel.wall());
                if silence > MIN_OUTAGE {
                    input.calls.excuse(silence, max_outage);
                }
                Ok(input.moves.read(game, packet)?)
            };
            input.ending = channel.receive(read).err();
            input.moves.note_age(channel.age());
        });
        let mut ended = Vec::new();
        for (index, input) in (0..).zip(&mut self.by_index) {
            let Some(input) = input else { continue };
            let client = world.server().members()[index].id;
            let mut inbox = messages::Inbox {
                world,
                sender,
                input,
                allowances: &self.allowances,
                loaded: &mut self.loaded,
                index,
                client,
                is_standstill,
            };
            if let Err(reason) = inbox.act() {
                ended.push((client, reason));
            }
        }
        ended
    }

    /// Runs each client's moves for this tick, and returns the clients that the game should hear are
    /// too fast. `ticks_to_come` are those that follow in this update.
    pub(super) fn run_moves(
        &mut self,
        world: &mut World,
        sender: &mut Sender,
        ticks_to_come: u64,
    ) -> Vec<ClientId> {
        let mut too_fast = Vec::new();
        for index in 0..self.by_index.len() {
            for input in ahead(&self.by_index, index, 1).flatten() {
                input.moves.prefetch(world);
            }
            let (input, index) = (&mut self.by_index[index], index as ClientIndex);
            let Some(Input { moves, counts, .. }) =
                input.as_mut().filter(|_| !sender.has_failed(index))
            else {
                continue;
            };
            if let Err(malformed) = moves.run_tick(world, counts, ticks_to_come) {
                sender.fail(index, malformed.into());
            }
            if moves.take_alarm(world) {
                too_fast.push(world.server().members()[index].id);
            }
        }
        too_fast
    }
}
