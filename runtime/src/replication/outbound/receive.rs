//! Acts on what an admitted client sends.

use std::time::Duration;

use super::Publisher;
use crate::channel::{Channel, Lane, Packet};
use crate::replication::Up;
use crate::replication::message::WriteStamp;
use crate::replication::moves::{read_last_move, read_viewpoint};
use crate::schema::{AnyId, Baselines, ClientId, bit, read_subset};
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};
use crate::world::{ReplyError, Seat, Slot, Target, World};

impl Publisher {
    pub(crate) fn read_packets(&mut self, world: &World, dt: Duration) {
        self.subscribers.each(self.pacing.is_parallel, &mut (), |subscriber, ()| {
            subscriber.channel.advance(dt);
            let read = |_: &mut Channel, packet: &Packet| {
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
            let (subscriber, rate) = (&mut self.subscribers[seat], self.pacing.calls_per_second);
            if !subscriber.calls.take(rate, subscriber.channel.age()) {
                return Err(Disconnect::new(
                    Cause::OverLimit,
                    format!("more calls than `max_calls_per_second`, {rate}"),
                ));
            }
            if world.members.kicked.iter().all(|(kicked, _)| *kicked != client) {
                self.handle(world, seat, BitReader::new(&message).under(world.scrutiny))?;
            }
        }
    }

    fn handle(
        &mut self,
        world: &mut World,
        seat: Seat,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let client = Some(self.subscribers[seat].client);
        match Up::read(&mut reader)? {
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
                Some(slot) if self.is_fresh_write(world, seat, slot, stamp) => {
                    self.accept_write(world, seat, slot, reader)
                }
                _ => Ok(()),
            },
        }
    }

    /// The actor, if this client is at the top of its owner chain.
    fn authorise(&mut self, world: &World, seat: Seat, actor: AnyId) -> Option<Slot> {
        let subscriber = &mut self.subscribers[seat];
        let slot = world.find(actor).filter(|_| world.takes_input_from(subscriber.client, actor));
        subscriber.counts.unauthorised += u64::from(slot.is_none());
        slot
    }

    /// A write is stale if a later one has come, or if the client made it before hearing of the
    /// server's own. In that case the client writes again when it has.
    fn is_fresh_write(&mut self, world: &World, seat: Seat, slot: Slot, stamp: WriteStamp) -> bool {
        let subscriber = &mut self.subscribers[seat];
        let Some(handle) = world.entries[slot].watchers.handle_of(seat) else { return false };
        let extras = subscriber.records.extras_mut(handle);
        let is_fresh = stamp.serial > extras.last_write
            && stamp.corrections == extras.corrections
            && stamp.tick >= extras.opened_in;
        extras.last_write = extras.last_write.max(stamp.serial);
        is_fresh
    }

    fn accept_write(
        &mut self,
        world: &mut World,
        seat: Seat,
        slot: Slot,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let kind = world.shared_kind(slot);
        let codec = &*kind.codec;
        let fields = read_subset(codec.layout().from_owner, &mut reader)?;
        let proposed = codec.read_delta(fields, &Baselines::default(), &mut reader)?;
        reader.finish()?;
        let Some(believed) =
            self.shared.sources[slot].rare.as_mut().and_then(|rare| rare.owners_values.as_mut())
        else {
            return Ok(());
        };
        // Only what the owner has changed: it repeats the rest, which the server may have written.
        let fields = codec.diff(&*proposed, &**believed, fields);
        let values = codec.restore(&*proposed, fields)?;
        codec.copy(&*proposed, &mut **believed, fields);
        let outcome = world.run(slot, |actor, cx| {
            let valid = values
                .iter()
                .filter(|(field, value)| (kind.dispatch.validate)(actor, cx, *field, &**value));
            let valid = valid.fold(0, |fields, (field, _)| fields | bit(*field));
            codec.apply(&*proposed, actor, valid)?;
            // Quantising a restored value need not give the same integers, and that is no dispute.
            codec.capture(actor, &mut **believed, valid);
            Ok(valid)
        });
        let valid = outcome.unwrap_or(Ok(0))?;
        self.subscribers[seat].counts.rejected += u64::from(valid != fields);
        Ok(())
    }
}
