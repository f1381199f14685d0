//! Encodes an RPC's arguments and result, and runs a call that has arrived.

use super::kind_for;
use crate::channel::{MAX_SERVER_MESSAGE_BYTES, MAX_UNRELIABLE_BYTES};
use crate::insight::{Action, DropReason, DroppedCall};
use crate::interest::Slot;
use crate::replication::{Host, Identity, MAX_MOVE_BYTES, Outgoing};
use crate::schema::{AnyId, ClientId};
use crate::wire::{
    BitReader, BitWriter, Capture, Malformed, Rule, SmallBytes, Value, Version, Wire,
};
use crate::world::{Entry, Error, World, entities};

/// Left free in a message for what precedes the arguments.
const HEADER_BYTES: usize = 64;

/// The values that a call or an answer carries.
#[derive(Debug, Default)]
pub struct Arguments {
    bits: BitWriter,
    capture: Capture,
    /// The values for the log, if there is one.
    shown: Option<Vec<Value>>,
}

impl Arguments {
    /// For a peer that has this version of the game.
    pub(in crate::world) fn at(version: Version) -> Self {
        Self { bits: BitWriter::at(version), capture: Capture::at(version), shown: None }
    }

    /// [`Self::at`], with the values for the log if there is one.
    pub(in crate::world) fn logged(world: &World, version: Version) -> Self {
        Self { shown: world.diagnostics.wants_values.then(Vec::new), ..Self::at(version) }
    }

    pub(in crate::world) fn take_shown(&mut self) -> Vec<Value> {
        self.shown.take().unwrap_or_default()
    }

    pub(in crate::world) fn to_bytes(&self) -> SmallBytes {
        self.bits.to_bytes().into()
    }

    /// Appends a value.
    pub fn put<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &T) {
        let repr = T::capture(rule, value, &mut self.capture);
        if self.capture.problem.is_none() {
            self.shown.iter_mut().for_each(|shown| shown.push(T::show(rule, value)));
            T::write(rule, &repr, &mut self.bits);
        }
    }
}

/// A call that has arrived.
#[derive(Debug)]
pub struct Incoming<'a> {
    reader: BitReader<'a>,
    was_rejected: bool,
    result: Option<Arguments>,
    /// The values for the log, if there is one.
    shown: Option<Vec<Value>>,
    start: usize,
}

impl<'a> Incoming<'a> {
    pub(in crate::world) fn new(world: &World, reader: BitReader<'a>) -> Self {
        let (shown, start) = (world.diagnostics.wants_values.then(Vec::new), reader.position());
        Self { reader, was_rejected: false, result: None, shown, start }
    }

    pub(in crate::world) fn was_rejected(&self) -> bool {
        self.was_rejected
    }

    /// The arguments that have been read, and their bits.
    pub(in crate::world) fn taken(&self) -> (&[Value], usize) {
        (self.shown.as_deref().unwrap_or_default(), self.reader.position() - self.start)
    }

    /// Reads the next argument.
    pub fn take<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>) -> Result<T, Malformed> {
        let value = T::restore(rule, &T::read(rule, &mut self.reader)?)?;
        self.shown.iter_mut().for_each(|shown| shown.push(T::show(rule, &value)));
        Ok(value)
    }

    /// Checks that no argument is left.
    pub fn finish(&self) -> Result<(), Malformed> {
        self.reader.finish()
    }

    /// Notes that the validator said no.
    pub fn reject(&mut self) {
        self.was_rejected = true;
    }

    /// Notes the result.
    pub fn answer<R: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, result: &R) {
        self.result.insert(Arguments::at(self.reader.version)).put(rule, result);
    }
}

/// The bits of `arguments`, or `None` with an error reported.
pub(in crate::world) fn seal(
    world: &mut World,
    slot: Slot,
    rpc: usize,
    is_reliable: bool,
    arguments: Arguments,
) -> Option<BitWriter> {
    let Entry { id, kind, .. } = world.actors[slot];
    seal_for(world, Identity { id, kind }, rpc, is_reliable, arguments)
}

/// [`seal`] for an object that may have gone.
pub(in crate::world) fn seal_for(
    world: &mut World,
    Identity { id: actor, kind }: Identity,
    rpc: usize,
    is_reliable: bool,
    mut arguments: Arguments,
) -> Option<BitWriter> {
    if !world.is_server() {
        arguments.capture.refuse_non_finite();
    }
    let limit = match (is_reliable, world.is_server()) {
        _ if world.kinds[kind].rpcs[rpc].is_predicted => MAX_MOVE_BYTES,
        (false, true) => MAX_UNRELIABLE_BYTES - HEADER_BYTES,
        (false, false) => MAX_UNRELIABLE_BYTES.min(world.max_client_message_bytes) - HEADER_BYTES,
        (true, true) => MAX_SERVER_MESSAGE_BYTES - HEADER_BYTES,
        (true, false) => world.max_client_message_bytes - HEADER_BYTES,
    };
    let bytes = arguments.bits.len_bits().div_ceil(8);
    let reason = match arguments.capture.problem {
        Some(problem) => problem.to_string(),
        None if bytes > limit => format!("it takes {bytes} bytes and the limit is {limit}"),
        None => return Some(arguments.bits),
    };
    let name = world.kinds[kind].rpc_name(rpc);
    world.report(Error::Unsendable { actor, name, reason });
    None
}

/// Runs a call that came from `caller`, answers it if it has a request id, and says whether its
/// validator let it through.
pub(crate) fn deliver(
    world: &mut World,
    slot: Slot,
    rpc: usize,
    caller: Option<ClientId>,
    request: Option<u64>,
    reader: BitReader,
) -> Result<bool, Malformed> {
    if world.is_entity(slot) {
        return entities::receive_call(world, slot, rpc, (caller, request), reader).map(|()| true);
    }
    world.batch(|world| {
        let mut call = Incoming::new(world, reader.at(kind_for(world, slot, caller).version()));
        let run = world.kind(slot).dispatch.rpc(rpc).run;
        match world.run(slot, |actor, cx| run(actor, cx, &mut call)) {
            Ok(outcome) => outcome?,
            Err(error) => world.report(error),
        }
        note_call(world, slot, caller, rpc, call.taken(), true);
        if call.was_rejected {
            note_dropped(world, world.actors[slot].id, rpc, caller, DropReason::Rejected);
        }
        let result = call.result.and_then(|result| seal(world, slot, rpc, true, result));
        answer(world, caller, request, result);
        Ok(!call.was_rejected)
    })
}

/// Answers a call that has a request id. Without a `result`, the answer is a refusal.
pub(crate) fn answer(
    world: &mut World,
    to: Option<ClientId>,
    request: Option<u64>,
    result: Option<BitWriter>,
) {
    if let Some(request) = request {
        world.outgoing.push(Outgoing::Answer { to, request, result });
    }
}

/// Logs a call. `client` is at the other end, or `None` on a client.
pub(crate) fn note_call(
    world: &World,
    slot: Slot,
    client: Option<ClientId>,
    rpc: usize,
    (arguments, bits): (&[Value], usize),
    is_received: bool,
) {
    if world.diagnostics.is_on {
        let action = Action::Call(world.kind(slot).rpcs[rpc].name.to_owned(), arguments.to_vec());
        let tick = if world.is_server() { world.tick() } else { world.diagnostics.server_tick };
        world.subject(slot, client).note(tick, bits, action, is_received);
    }
}

/// Logs a call that did not run. `rpc` may be out of range, because a peer can send any number.
pub(crate) fn note_dropped(
    world: &mut World,
    actor: AnyId,
    rpc: usize,
    client: Option<ClientId>,
    reason: DropReason,
) {
    let slot = world.find(actor).filter(|slot| rpc < world.kind(*slot).rpcs.len());
    world.diagnostics.note_dropped(DroppedCall {
        actor,
        rpc: slot.map(|slot| world.kind(slot).rpc_name(rpc)),
        client,
        reason,
    });
}

/// For a call from a client that may not make it.
pub(crate) fn note_unauthorised(world: &mut World, actor: AnyId, rpc: usize, client: ClientId) {
    let reason =
        if world.find(actor).is_some() { DropReason::NotOwner } else { DropReason::NoSuchActor };
    note_dropped(world, actor, rpc, Some(client), reason);
}
