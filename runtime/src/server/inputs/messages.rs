//! Acts on one client's messages.

use std::collections::BTreeSet;

use super::{Allowances, Input};
use crate::channel::Lane;
use crate::interest::{ClientIndex, Rules, Slot};
use crate::replication::{Host, Proposal, Sender, Up, WriteStamp, read_last_move, read_viewpoint};
use crate::schema::{AnyId, ClientId, FieldMask, bit};
use crate::state::Row;
use crate::transport::{Cause, Disconnect};
use crate::wire::{BitReader, Malformed};
use crate::world::{ReplyError, Target, World, entities, moves, rpc};

/// With more than this waiting, a call runs ahead of the moves before it.
const MAX_HELD_BYTES: usize = 64 << 10;
const HELD_OVERHEAD_BYTES: usize = 256;

pub(super) struct Inbox<'a> {
    pub(super) world: &'a mut World,
    pub(super) sender: &'a mut Sender,
    pub(super) input: &'a mut Input,
    pub(super) allowances: &'a Allowances,
    pub(super) loaded: &'a mut Vec<ClientId>,
    pub(super) index: ClientIndex,
    pub(super) client: ClientId,
    /// The server is given no time, so a call cannot wait for a later tick.
    pub(super) is_standstill: bool,
}

impl Inbox<'_> {
    /// Acts on all that have arrived.
    #[inline]
    pub(super) fn act(&mut self) -> Result<(), Disconnect> {
        loop {
            let message = match self.input.held.pop_front() {
                None => self.next_message()?,
                held => held,
            };
            let Some(message) = message else {
                return self.input.ending.take().map_or(Ok(()), Err);
            };
            if self.input.ending.is_none()
                && self.is_early(&message)?
                && self.hold_all(message.len())?
            {
                self.input.held.push_front(message);
                return Ok(());
            }
            let age = self.sender.channel(self.index).age();
            let mut reader =
                BitReader::new(&message).limited_by(self.world.server().decode_limits());
            let message = Up::read(&mut reader)?;
            // Placing and unloading are exempt from the quota: a large level needs many messages, and
            // the work for each is proportional to its size.
            let is_free = matches!(message, Up::Placed { .. } | Up::Unloaded(_));
            let rate = self.allowances.calls_per_second;
            if !is_free && !self.input.calls.take(rate, age) {
                let message = format!("more calls than `max_calls_per_second`, {rate}");
                return Err(Disconnect::new(Cause::OverLimit, message));
            }
            if !self.world.server().is_kicked(self.client) {
                self.handle(message, reader)?;
            }
        }
    }

    #[inline]
    fn next_message(&mut self) -> Result<Option<Vec<u8>>, Malformed> {
        let channel = self.sender.channel_mut(self.index);
        if channel.next_reliable(Lane::Bulk)?.or(channel.next_reliable(Lane::Files)?).is_some() {
            return Err(Malformed("a client used one of the server's streams"));
        }
        Ok(channel.next_reliable(Lane::Main)?.or_else(|| channel.next_unreliable()))
    }

    /// Holds the messages that follow an early one of `bytes`, and says whether they are few enough to wait.
    fn hold_all(&mut self, mut bytes: usize) -> Result<bool, Malformed> {
        let size = |message: &Vec<u8>| message.len() + HELD_OVERHEAD_BYTES;
        bytes += self.input.held.iter().map(size).sum::<usize>();
        while bytes <= MAX_HELD_BYTES {
            let Some(message) = self.next_message()? else { return Ok(true) };
            bytes += size(&message);
            self.input.held.push_back(message);
        }
        Ok(false)
    }

    /// Whether a message is a call that was made after a move whose tick has yet to come.
    fn is_early(&self, message: &[u8]) -> Result<bool, Malformed> {
        let is_holding = |serial| self.input.moves.is_holding(serial, self.world.tick());
        if self.is_standstill || !is_holding(u64::MAX) {
            return Ok(false);
        }
        let mut reader = BitReader::new(message);
        let first = match Up::read(&mut reader)? {
            Up::WritesAndCall(_) => Up::read(&mut reader)?,
            other => other,
        };
        let near = self.world.server().members()[self.index].last_move;
        Ok(matches!(first, Up::Call { .. }) && is_holding(read_last_move(near, &mut reader)?))
    }

    fn handle(&mut self, message: Up, mut reader: BitReader) -> Result<(), Malformed> {
        match message {
            Up::Hello { .. } | Up::Description(_) => Err(Malformed("a second handshake")),
            Up::Files(report) => {
                self.sender.files(self.index).take_report(report)?;
                reader.finish()
            }
            Up::Bandwidth(asked) => {
                self.sender.channel_mut(self.index).set_rate(self.allowances.rate_for(asked));
                reader.finish()
            }
            Up::Answer { request, is_refused } => {
                let answer = if is_refused { Err(ReplyError::Refused) } else { Ok(&mut reader) };
                self.world.replies_mut().complete(Some(self.client), request, answer)
            }
            Up::Call { actor, rpc, request } => self.call(actor, rpc, request, reader),
            Up::Write { actor, stamp } => self.write(actor, stamp, reader),
            Up::WritesAndCall(writes) => {
                let mut actors = BTreeSet::new();
                for bytes in &writes {
                    let mut body =
                        BitReader::new(bytes).limited_by(self.world.server().decode_limits());
                    // They count as part of the call, so there is one for each actor at most.
                    match Up::read(&mut body)? {
                        Up::Write { actor, stamp } if actors.insert(actor) => {
                            self.write(actor, stamp, body)?
                        }
                        _ => {
                            return Err(Malformed(
                                "a call carries something other than its writes",
                            ));
                        }
                    }
                }
                match Up::read(&mut reader)? {
                    Up::Call { actor, rpc, request } => self.call(actor, rpc, request, reader),
                    _ => Err(Malformed("writes are followed by something other than a call")),
                }
            }
            Up::Placed { epoch } => {
                self.sender.read_placements(self.world, self.index, (epoch, reader))
            }
            Up::Unloaded(actor) => {
                self.sender.note_unloaded(self.world, self.index, actor)?;
                reader.finish()
            }
            Up::Loaded { epoch } => {
                if epoch == self.world.level().epoch() && !self.world.has_loaded(self.client) {
                    let members = self.world.members_mut();
                    members.edit(self.index, |member| member.loaded_epoch = Some(epoch));
                    self.loaded.push(self.client);
                }
                reader.finish()
            }
        }
    }

    /// The actor, if this client is at the top of its owner chain.
    fn authorise(&mut self, actor: AnyId) -> Option<Slot> {
        let slot =
            self.world.find(actor).filter(|_| self.world.takes_input_from(self.client, actor));
        self.input.counts.unauthorised += u64::from(slot.is_none());
        slot
    }

    fn call(
        &mut self,
        actor: AnyId,
        number: usize,
        request: Option<u64>,
        mut reader: BitReader,
    ) -> Result<(), Malformed> {
        let last_move =
            read_last_move(self.world.server().members()[self.index].last_move, &mut reader)?;
        self.input.moves.flush(self.world, &mut self.input.counts, last_move)?;
        let viewpoint = read_viewpoint(self.world.tick(), &mut reader)?;
        let rpc = rpc::index_of(self.world, actor, number, Some(self.client));
        let Some(slot) = self.authorise(actor) else {
            rpc::note_unauthorised(self.world, actor, rpc, self.client);
            rpc::answer(self.world, Some(self.client), request, None);
            return Ok(());
        };
        if self
            .world
            .kind(slot)
            .rpcs
            .get(rpc)
            .is_none_or(|rpc| rpc.target != Target::Server || rpc.is_predicted)
        {
            return Err(Malformed("a call names no server RPC"));
        }
        let was_accepted = moves::seen_from(self.world, viewpoint, |world| {
            rpc::deliver(world, slot, rpc, Some(self.client), request, reader)
        });
        self.input.counts.rejected += u64::from(!was_accepted?);
        Ok(())
    }

    fn write(
        &mut self,
        actor: AnyId,
        stamp: WriteStamp,
        reader: BitReader,
    ) -> Result<(), Malformed> {
        let Some(slot) = self.authorise(actor) else {
            // The client may get the actor back before the next send, and never learn that it had lost it.
            if let Some(slot) =
                self.world.find(actor).filter(|slot| self.world.entry(*slot).is_unreviewed())
            {
                self.sender.correct(self.world, self.index, slot);
            }
            return Ok(());
        };
        let Some(Proposal { mut row, fields }) =
            self.sender.read_write(self.world, self.index, (slot, stamp), reader)?
        else {
            return Ok(());
        };
        let valid = match self.world.is_entity(slot) {
            true => entities::accept_write(self.world, slot, &mut row, fields)?,
            false => accept_write(self.world, slot, &mut row, fields)?,
        };
        self.sender.note_accepted(self.world, slot, &row, valid);
        self.input.counts.rejected += u64::from(valid != fields);
        Ok(())
    }
}

/// Writes those of an owner's `fields` that the actor's validators let through, and returns them.
fn accept_write(
    world: &mut World,
    slot: Slot,
    row: &mut Row,
    fields: FieldMask,
) -> Result<FieldMask, Malformed> {
    let kind = world.shared_kind(slot);
    let values = kind.codec.restore(row, fields)?;
    let outcome = world.run(slot, |actor, cx| {
        let valid = values
            .iter()
            .filter(|(field, value)| (kind.dispatch.validate)(actor, cx, *field, &**value));
        let valid = valid.fold(0, |fields, (field, _)| fields | bit(*field));
        kind.codec.apply(&*row, actor, valid)?;
        kind.codec.capture(actor, row, valid);
        Ok(valid)
    });
    outcome.unwrap_or(Ok(0))
}
