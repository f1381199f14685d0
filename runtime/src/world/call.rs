//! An RPC's arguments and result on their way out and in.

use super::{Error, MAX_MOVE_BYTES, Slot, Viewpoint, World};
use crate::channel::{MAX_SERVER_MESSAGE_BYTES, MAX_UNRELIABLE_BYTES};
use crate::insight::DropReason;
use crate::schema::{AnyId, ClientId};
use crate::state::Row;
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
        Self { shown: world.tap.wants_values.then(Vec::new), ..Self::default() }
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
    is_only_read: bool,
}

impl<'a> Incoming<'a> {
    pub(super) fn new(world: &World, reader: BitReader<'a>) -> Self {
        let (shown, start) = (world.tap.wants_values.then(Vec::new), reader.position());
        Self {
            reader,
            was_rejected: false,
            result: None,
            shown,
            start,
            is_only_read: world.is_observer,
        }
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

    /// Checks that no argument is left, and says whether the body is to run.
    pub fn finish(&self) -> Result<bool, Malformed> {
        self.reader.finish().map(|()| !self.is_only_read)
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

/// A call that is to be sent.
pub(crate) struct Call {
    pub(crate) slot: Slot,
    pub(crate) actor: AnyId,
    pub(crate) rpc: usize,
    pub(crate) is_reliable: bool,
    /// It was made before the actor's `begin_play` had returned.
    pub(crate) is_early: bool,
    pub(crate) ticket: Option<u64>,
    pub(crate) arguments: BitWriter,
    /// Empty unless they are being logged.
    pub(crate) shown: Vec<Value>,
    /// Empty on a client.
    pub(crate) recipients: Vec<ClientId>,
    pub(crate) viewpoint: Option<Viewpoint>,
    /// The last move that its client had made.
    pub(crate) last_move: u64,
}

/// Something that game code caused and that must reach the other end in order.
pub(crate) enum Post {
    Call(Call),
    /// `to` is `None` for the server, and `result` for a refusal.
    Answer {
        to: Option<ClientId>,
        ticket: u64,
        result: Option<BitWriter>,
    },
    Level {
        epoch: u32,
        name: String,
    },
    LevelActorDestroyed(AnyId),
    /// A client predicted that a move spawns so many actors, and must get each or hear that it will not.
    Predicted {
        by: ClientId,
        serial: u64,
        spawns: u8,
        has_run: bool,
    },
    /// On a client: an actor's `from = owner` fields as they were at the call that follows. `None` if
    /// the actor was running then, so that they are taken at the send.
    Write {
        actor: AnyId,
        values: Option<Row>,
    },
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
        let (actor, name) = (self.entries[slot].id, self.rpc_name(slot, rpc));
        self.report(Error::Unsendable { actor, name, reason });
        None
    }

    /// Runs a call that came from `caller`, answers it if it has a ticket, and says whether its
    /// validator let it through.
    pub(crate) fn deliver(
        &mut self,
        slot: Slot,
        rpc: usize,
        caller: Option<ClientId>,
        ticket: Option<u64>,
        reader: BitReader,
    ) -> Result<bool, Malformed> {
        self.batch(|world| {
            let mut call = Incoming::new(world, reader);
            let run = world.kind(slot).dispatch.rpc;
            match world.run(slot, |actor, cx| run(actor, cx, rpc, &mut call)) {
                Ok(outcome) => outcome?,
                Err(error) => world.report(error),
            }
            let (arguments, bits) = call.taken();
            world.note_call(world.subject(slot, caller), rpc, arguments, bits, true);
            if call.was_rejected {
                world.note_dropped(world.entries[slot].id, rpc, caller, DropReason::Rejected);
            }
            let result = call.result.and_then(|result| world.seal(slot, rpc, true, result));
            world.answer(caller, ticket, result);
            Ok(!call.was_rejected)
        })
    }

    pub(crate) fn answer(
        &mut self,
        to: Option<ClientId>,
        ticket: Option<u64>,
        result: Option<BitWriter>,
    ) {
        self.posts.extend(ticket.map(|ticket| Post::Answer { to, ticket, result }));
    }
}
