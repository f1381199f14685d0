//! Joins a client's world to its [`Receiver`], and to what it sends.
//!
//! [`Mirror::apply`] runs the game's code for what has arrived, in a fixed order: state, `begin_play`,
//! notifies, RPCs, `end_play`.

mod apply;
mod destination;
mod entities;
mod levels;
mod messages;
mod moves;
mod predicted;
mod recording;
mod references;
mod reports;
mod writes;
mod written;

use std::time::Duration;

use crate::channel::{Channel, Lane, Messages, Packet, Token};
use crate::interest::Slot;
use crate::replication::{
    Applied, Call, CallForm, CopyKey, Down, Identity, Observation, Outgoing, Protocol, Received,
    Receiver, Up, write_last_move, write_viewpoint,
};
use crate::schema::{AnyId, Origin};
use crate::state::Row;
use crate::transport::{Cause, Disconnect};
use crate::wire::{Malformed, Version};
use crate::world::{World, copies, rpc};
use destination::WorldDestination;

/// The time that a game has to load a level once calls are waiting for it.
const MAX_UNPLACED_WAIT: Duration = Duration::from_secs(120);

/// The parts that the steps of [`Mirror::apply`] share.
#[derive(Default)]
struct Parts {
    receiver: Receiver,
    references: references::References,
    levels: levels::Levels,
    reports: reports::Reports,
    writes: writes::OwnerWrites,
    /// Actors whose `interpolate` fields the server has written or corrected.
    rewritten: Vec<AnyId>,
    is_playback: bool,
}

impl Parts {
    /// Whether what is reported can reach anybody.
    fn has_server(&self, world: &World) -> bool {
        !self.is_playback && !world.client().is_cut_off()
    }
}

#[derive(Default)]
pub(crate) struct Mirror {
    parts: Parts,
    moves: moves::MoveSender,
    /// How long the first reliable message has waited for the game to place a level actor.
    unplaced_for: Duration,
    has_described: bool,
    resumable: Option<(Token, Duration)>,
    /// The tick at which a draining server logs everybody out, and its message.
    draining: Option<(u64, String)>,
    send_interval: u64,
}

/// The actor of a copy, unless the client or a change of level has destroyed it.
fn live_copy<'a>(
    receiver: &'a Receiver,
    world: &World,
    key: CopyKey,
) -> Option<(Slot, &'a Applied)> {
    let (applied, id) = (receiver.applied(key)?, receiver.identity(key)?.id);
    let entry = world.entry(applied.slot);
    (entry.id == id && !entry.is_gone()).then_some((applied.slot, applied))
}

/// The copy that an actor in the world belongs to.
fn holder(receiver: &Receiver, world: &World, id: AnyId) -> Option<CopyKey> {
    receiver.holder(id).filter(|_| world.find(id).is_some())
}

impl Mirror {
    pub(crate) fn for_playback(protocol: Protocol) -> Self {
        Self {
            parts: Parts {
                receiver: Receiver::new(protocol),
                is_playback: true,
                ..Parts::default()
            },
            ..Self::default()
        }
    }

    pub(crate) fn draining(&self) -> Option<(u64, &str)> {
        self.draining.as_ref().map(|(deadline, message)| (*deadline, message.as_str()))
    }

    pub(crate) fn read_packet(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        packet: &Packet,
        messages: Messages,
    ) -> Result<(), Disconnect> {
        world.diagnostics_mut().server_tick = world.diagnostics().server_tick.max(packet.tick);
        world.moves_mut().timeline_mut().note_packet(packet.tick);
        let Parts { receiver, rewritten, .. } = &mut self.parts;
        let of_the_session =
            receiver.read_packet(&mut WorldDestination::new(world, rewritten), packet, messages);
        crate::world::entities::write_batch(world)?;
        for message in of_the_session? {
            match message {
                Down::Welcome {
                    client,
                    tick_rate,
                    send_interval,
                    epoch,
                    level,
                    max_message_bytes,
                } => {
                    self.send_interval = send_interval.into();
                    if epoch > 0 {
                        messages::change_level(&mut self.parts, world, epoch, level);
                    }
                    copies::note_admitted(world, client, tick_rate, max_message_bytes);
                }
                Down::Resumable { token, grace } => self.resumable = Some((token, grace)),
                Down::Draining { deadline, message } => self.draining = Some((deadline, message)),
                Down::TimeScale(scale) => world.time_mut().set_scale(scale),
                Down::Describe if !std::mem::replace(&mut self.has_described, true) => {
                    let description = Up::Description(world.schema().introduction().to_pairs());
                    channel.send_reliable(Lane::Main, &description.header().to_bytes());
                }
                _ => return Err(Malformed("a message came at the wrong time").into()),
            }
        }
        Ok(())
    }

    /// Runs the game's code for everything that has arrived and is ready.
    pub(crate) fn apply(&mut self, world: &mut World, dt: Duration) -> Result<(), Disconnect> {
        world.batch(|_| ());
        // An ending can free an id that a waiting copy needs, hence the loop.
        loop {
            levels::adopt_placed(&mut self.parts, world)?;
            apply::apply_states(&mut self.parts, world)?;
            let mut endings = messages::run_calls(&mut self.parts, world)?;
            endings.extend(self.parts.receiver.take_endings_of_sets());
            if self.unplaced(world).is_some() {
                endings.extend(self.parts.receiver.take_unrelated_closes());
            }
            if endings.is_empty() {
                // Only a client that predicts a set has a use for these.
                self.parts.receiver.take_forwarded();
                return self.check_waiting(world, dt);
            }
            for ending in endings {
                messages::end(&mut self.parts, world, ending)?;
            }
        }
    }

    /// The level actor that reliable messages are waiting for the game to place.
    fn unplaced(&self, world: &World) -> Option<AnyId> {
        self.parts
            .receiver
            .awaited()
            .filter(|id| id.origin() == Origin::Level && world.find(*id).is_none())
    }

    fn check_waiting(&mut self, world: &World, dt: Duration) -> Result<(), Disconnect> {
        let unplaced = self.unplaced(world);
        self.unplaced_for = unplaced.map_or(Duration::ZERO, |_| self.unplaced_for + dt);
        match unplaced.filter(|_| self.unplaced_for > MAX_UNPLACED_WAIT) {
            Some(id) => Err(Disconnect::new(
                Cause::Incompatible,
                format!("the client never placed level actor {id}"),
            )),
            None => Ok(()),
        }
    }

    /// Sends what game code has caused. Writes and moves get a packet if the client `has_ticked`.
    pub(crate) fn send(
        &mut self,
        world: &mut World,
        channel: &mut Channel,
        has_ticked: bool,
    ) -> Result<(), Disconnect> {
        levels::adopt_placed(&mut self.parts, world)?;
        self.parts.reports.send(world, channel);
        for message in world.take_outgoing() {
            match message {
                Outgoing::Call(call) => self.send_call(world, channel, &call),
                Outgoing::Write { actor, values } => {
                    self.parts.writes.find(&self.parts.receiver, world, actor, values.as_ref());
                }
                Outgoing::Answer { request, result, .. } => {
                    let mut message = Up::Answer { request, is_refused: result.is_none() }.header();
                    if let Some(result) = result {
                        message.append(&result);
                    }
                    channel.send_reliable(Lane::Main, &message.to_bytes());
                }
                Outgoing::Level { .. }
                | Outgoing::LevelActorDestroyed(_)
                | Outgoing::LevelActorUnloaded(..)
                | Outgoing::TimeScale(_)
                | Outgoing::Predicted { .. } => {}
            }
        }
        let is_due = has_ticked || self.moves.has_new(world);
        if is_due {
            self.parts.writes.send(&self.parts.receiver, world, channel);
        }
        self.moves.transmit(world, channel, is_due)
    }

    /// Takes note of the level actors that the game has placed. It comes before the next two.
    pub(crate) fn adopt_placed(&mut self, world: &mut World) -> Result<(), Malformed> {
        levels::adopt_placed(&mut self.parts, world)
    }

    /// For a level actor that the game is about to unload.
    pub(crate) fn unload(&mut self, world: &mut World, id: AnyId) {
        levels::unload(&mut self.parts, world, id);
    }

    pub(crate) fn finish_loading(&mut self, world: &World) {
        levels::finish_loading(&mut self.parts, world);
    }

    fn send_call(&mut self, world: &mut World, channel: &mut Channel, call: &Call) {
        let CallForm { number, arguments, .. } = call.form(Version::NEWEST);
        if let Some(slot) = world.find(call.actor) {
            rpc::note_call(world, slot, None, call.rpc, (&call.shown, arguments.len_bits()), false);
        }
        let mut message =
            Up::Call { actor: call.actor, rpc: *number, request: call.request }.header();
        write_last_move(call.last_move, &mut message);
        write_viewpoint(call.viewpoint, &mut message);
        message.append(arguments);
        self.parts.writes.send_with_call(&self.parts.receiver, world, channel, call, message);
    }

    /// What the client may resume with, and for how long.
    pub(crate) fn resumable(&self) -> Option<(Token, Duration)> {
        self.resumable
    }

    /// The most ticks between two of the server's sends.
    pub(crate) fn send_interval(&self) -> u64 {
        self.send_interval
    }

    /// Whether the level has changed since this was last called.
    pub(crate) fn take_level_change(&mut self) -> bool {
        self.parts.levels.take_change()
    }

    /// Whether the server is telling this client about the actor.
    pub(crate) fn holds(&self, id: AnyId) -> bool {
        self.parts.receiver.holder(id).is_some()
    }

    pub(crate) fn observed_mut(&mut self) -> &mut Vec<Observation> {
        self.parts.receiver.observed_mut()
    }

    /// The actors whose `interpolate` fields the server has written or corrected.
    pub(crate) fn drain_rewritten(&mut self) -> impl Iterator<Item = AnyId> {
        self.parts.rewritten.drain(..)
    }

    fn applied(&self, world: &World, id: AnyId) -> Option<Applied> {
        let (receiver, key) = (&self.parts.receiver, holder(&self.parts.receiver, world, id)?);
        live_copy(receiver, world, key).and_then(|_| receiver.last_applied(world, key))
    }

    /// For a view that starts afresh.
    pub(crate) fn observe_again(&mut self, world: &World, id: AnyId) {
        if let Some(Applied { row, tick, slot, timing, last_move, header, .. }) =
            self.applied(world, id)
        {
            let state = Received { row, header, last_move, tick, timing };
            let identity = Identity { id, kind: world.entry(slot).kind };
            self.observed_mut().push(Observation { identity, state });
        }
    }

    /// The values that the server last sent for an actor, whatever the client has written since.
    pub(crate) fn last_received(&self, world: &World, id: AnyId) -> Option<Row> {
        self.applied(world, id).map(|applied| applied.row)
    }

    /// What has still to happen on this client before a simulation is at rest.
    pub(crate) fn outstanding(&self, world: &World) -> Option<&'static str> {
        let Parts { receiver, levels, reports, writes, .. } = &self.parts;
        if receiver.is_waiting() || levels.has_unnotified() {
            Some("a client is waiting for an actor; has it placed its level actors?")
        } else if writes.is_writing()
            || world.has_outgoing()
            || world.level().has_newly_placed()
            || !reports.is_empty()
        {
            Some("a client has calls or writes to send")
        } else {
            crate::world::moves::outstanding(world)
        }
    }
}
