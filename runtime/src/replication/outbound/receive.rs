//! Acts on what an admitted client sends.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Publisher;
use crate::channel::{Channel, Lane, Packet};
use crate::replication::Up;

use crate::replication::moves::{read_last_move, read_viewpoint};
use crate::schema::{AnyId, ClientId};
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};
use crate::world::{ReplyError, Seat, Slot, Target, World};

/// Even an idle client is heard from more often than this.
const MIN_OUTAGE: Duration = Duration::from_secs(2);

impl Publisher {
    pub(crate) fn read_packets(&mut self, world: &World, dt: Duration) {
        self.subscribers.each(self.pacing.is_parallel, &mut (), |subscriber, ()| {
            subscriber.channel.advance(dt);
            let read = |channel: &mut Channel, packet: &Packet| {
                let silence =
                    channel.wall() - std::mem::replace(&mut subscriber.heard_at, channel.wall());
                if silence > MIN_OUTAGE {
                    subscriber.calls.excuse(silence, self.pacing.max_outage);
                }
                Ok(subscriber.moves.read(world, subscriber.client, packet)?)
            };
            subscriber.ending = subscriber.channel.receive(read).err();
        });
    }

    /// Returns the clients whose connections have ended. What arrived before that still counts.
    pub(crate) fn act_on_messages(&mut self, world: &mut World) -> Vec<(ClientId, Disconnect)> {
        let mut ended = Vec::new();
        for seat in 0..self.subscribers.0.len() as Seat {
            if self.subscribers.0[usize::from(seat)].is_some()
                && let Err(reason) = self.receive(world, seat)
            {
                ended.push((self.subscribers[seat].client, reason));
            }
        }
        ended
    }

    fn receive(&mut self, world: &mut World, seat: Seat) -> Result<(), Disconnect> {
        let subscriber = &mut self.subscribers[seat];
        subscriber.take_fates(&mut self.shared.versions);
        subscriber.take_deliveries(&mut self.shared);
        let client = subscriber.client;
        loop {
            let channel = &mut self.subscribers[seat].channel;
            if channel.next_reliable(Lane::Bulk)?.or(channel.next_reliable(Lane::Files)?).is_some()
            {
                return Err(Malformed("a client used one of the server's streams").into());
            }
            let Some(message) =
                channel.next_reliable(Lane::Main)?.or_else(|| channel.next_unreliable())
            else {
                return self.subscribers[seat].ending.take().map_or(Ok(()), Err);
            };
            let mut reader = BitReader::new(&message).under(world.scrutiny);
            let message = Up::read(&mut reader)?;
            // The size of the level decides how many of these there are, and each costs what it weighs.
            let is_free = matches!(message, Up::Placed { .. });
            let (subscriber, rate) = (&mut self.subscribers[seat], self.pacing.calls_per_second);
            if !is_free && !subscriber.calls.take(rate, subscriber.channel.age()) {
                return Err(Disconnect::new(
                    Cause::OverLimit,
                    format!("more calls than `max_calls_per_second`, {rate}"),
                ));
            }
            if world.members.kicked.iter().all(|(kicked, _)| *kicked != client) {
                self.handle(world, seat, message, reader)?;
            }
        }
    }

    fn handle(
        &mut self,
        world: &mut World,
        seat: Seat,
        message: Up,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let client = Some(self.subscribers[seat].client);
        match message {
            Up::Hello { .. } | Up::Description(_) => Err(Malformed("a second handshake")),
            Up::Files(report) => {
                self.subscribers[seat].files.get_or_insert_default().take_report(report)?;
                reader.finish()
            }
            Up::Bandwidth(asked) => {
                self.subscribers[seat].channel.set_rate(self.pacing.rate_for(asked));
                reader.finish()
            }
            Up::Answer { ticket, is_refused } => world.replies.complete(
                client,
                ticket,
                if is_refused { Err(ReplyError::Refused) } else { Ok(&mut reader) },
            ),
            Up::Call { actor, rpc, ticket } => {
                let last_move = read_last_move(world.members[seat].last_move, &mut reader)?;
                self.subscribers[seat].flush_moves(world, last_move)?;
                let viewpoint = read_viewpoint(world.tick, &mut reader)?;
                let Some(slot) = self.authorise(world, seat, actor) else {
                    world.note_unauthorised(actor, rpc, self.subscribers[seat].client);
                    world.answer(client, ticket, None);
                    return Ok(());
                };
                if world
                    .kind(slot)
                    .rpcs
                    .get(rpc)
                    .is_none_or(|rpc| rpc.target != Target::Server || rpc.is_predicted)
                {
                    return Err(Malformed("a call names no server RPC"));
                }
                world.viewpoint = viewpoint;
                let was_accepted = world.deliver(slot, rpc, client, ticket, reader);
                world.viewpoint = None;
                self.subscribers[seat].counts.rejected += u64::from(!was_accepted?);
                Ok(())
            }
            Up::Write { actor, stamp } => match self.authorise(world, seat, actor) {
                Some(slot) => {
                    self.subscribers[seat].take_write(world, &mut self.shared, slot, stamp, reader)
                }
                None => {
                    self.subscribers[seat].note_unauthorised_write(world, actor);
                    Ok(())
                }
            },
            Up::WritesAndCall(writes) => {
                let mut actors = BTreeSet::new();
                for bytes in &writes {
                    let mut body = BitReader::new(bytes).under(world.scrutiny);
                    // They count as part of the call, so there is one for each actor at most.
                    match Up::read(&mut body)? {
                        write @ Up::Write { actor, .. } if actors.insert(actor) => {
                            self.handle(world, seat, write, body)?
                        }
                        _ => {
                            return Err(Malformed(
                                "a call carries something other than its writes",
                            ));
                        }
                    }
                }
                match Up::read(&mut reader)? {
                    call @ Up::Call { .. } => self.handle(world, seat, call, reader),
                    _ => Err(Malformed("writes are followed by something other than a call")),
                }
            }
            Up::Placed { epoch } => {
                self.subscribers[seat].take_placements(world, &self.shared, epoch, reader)
            }
        }
    }

    /// The actor, if this client is at the top of its owner chain.
    fn authorise(&mut self, world: &World, seat: Seat, actor: AnyId) -> Option<Slot> {
        let subscriber = &mut self.subscribers[seat];
        let slot = world.find(actor).filter(|_| world.takes_input_from(subscriber.client, actor));
        subscriber.counts.unauthorised += u64::from(slot.is_none());
        slot
    }
}
