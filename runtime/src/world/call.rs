//! An RPC's arguments and result on their way out and in.

use super::{Error, MAX_MOVE_BYTES, Outgoing, Slot, World};
use crate::channel::{MAX_SERVER_MESSAGE_BYTES, MAX_UNRELIABLE_BYTES};
use crate::insight::DropReason;
use crate::schema::ClientId;
use crate::wire::{BitReader, BitWriter, Capture, Malformed, Rule, Value, Wire};

/// Left free in a message for what precedes the arguments.
const HEADER_BYTES: usize = 64;

/// The values that a call or an answer carries.
#[derive(Debug, Default)]
pub struct Arguments {
    bits: BitWriter,
    capture: Capture,
    /// If they are being logged.
    shown: Option<Vec<Value>>,
}

impl Arguments {
    pub(super) fn new(world: &World) -> Self {
        Self { shown: world.diagnostics.wants_values.then(Vec::new), ..Self::default() }
    }

    pub(super) fn take_shown(&mut self) -> Vec<Value> {
        self.shown.take().unwrap_or_default()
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
    pub(super) was_rejected: bool,
    result: Option<Arguments>,
    /// If they are being logged.
    shown: Option<Vec<Value>>,
    start: usize,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(world: &World, reader: BitReader<'a>) -> Self {
        let (shown, start) = (world.diagnostics.wants_values.then(Vec::new), reader.position());
        Self { reader, was_rejected: false, result: None, shown, start }
    }

    /// The arguments that have been read, and their bits.
    pub(super) fn taken(&self) -> (&[Value], usize) {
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
        self.result.insert(Arguments::default()).put(rule, result);
    }
}

impl World {
    pub(crate) fn rpc_name(&self, slot: Slot, rpc: usize) -> String {
        format!("{}::{}", self.kind(slot).name, self.kind(slot).rpcs[rpc].name)
    }

    /// The bits of `arguments`, or `None` with an error reported.
    pub(super) fn seal(
        &mut self,
        slot: Slot,
        rpc: usize,
        is_reliable: bool,
        mut arguments: Arguments,
    ) -> Option<BitWriter> {
        if !self.is_server() {
            arguments.capture.refuse_non_finite();
        }
        let limit = match (is_reliable, self.is_server()) {
            _ if self.kind(slot).rpcs[rpc].is_predicted => MAX_MOVE_BYTES,
            (false, true) => MAX_UNRELIABLE_BYTES - HEADER_BYTES,
            (false, false) => {
                MAX_UNRELIABLE_BYTES.min(self.max_client_message_bytes) - HEADER_BYTES
            }
            (true, true) => MAX_SERVER_MESSAGE_BYTES - HEADER_BYTES,
            (true, false) => self.max_client_message_bytes - HEADER_BYTES,
        };
        let bytes = arguments.bits.len_bits().div_ceil(8);
        let reason = match arguments.capture.problem {
            Some(problem) => problem.to_string(),
            None if bytes > limit => format!("it takes {bytes} bytes and the limit is {limit}"),
            None => return Some(arguments.bits),
        };
        let (actor, name) = (self.actors[slot].id, self.rpc_name(slot, rpc));
        self.report(Error::Unsendable { actor, name, reason });
        None
    }

    /// Runs a call that came from `caller`, answers it if it has a request id, and says whether its
    /// validator let it through.
    pub(crate) fn deliver(
        &mut self,
        slot: Slot,
        rpc: usize,
        caller: Option<ClientId>,
        request: Option<u64>,
        reader: BitReader,
    ) -> Result<bool, Malformed> {
        self.batch(|world| {
            let mut call = Incoming::new(world, reader);
            let run = world.kind(slot).dispatch.rpc;
            match world.run(slot, |actor, cx| run(actor, cx, rpc, &mut call)) {
                Ok(outcome) => outcome?,
                Err(error) => world.report(error),
            }
            world.note_call(slot, caller, rpc, call.taken(), true);
            if call.was_rejected {
                world.note_dropped(world.actors[slot].id, rpc, caller, DropReason::Rejected);
            }
            let result = call.result.and_then(|result| world.seal(slot, rpc, true, result));
            world.answer(caller, request, result);
            Ok(!call.was_rejected)
        })
    }

    pub(crate) fn answer(
        &mut self,
        to: Option<ClientId>,
        request: Option<u64>,
        result: Option<BitWriter>,
    ) {
        self.outgoing.extend(request.map(|request| Outgoing::Answer { to, request, result }));
    }
}
