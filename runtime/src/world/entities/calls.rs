//! Calls on entities, and their answers.

use super::{Happening, happen};
use crate::interest::Slot;
use crate::replication::{Call, Identity, Outgoing, Viewpoint};
use crate::schema::{ClientId, Erased};
use crate::state::EntityKey;
use crate::wire::{BitReader, Exact, Malformed, Rule, Wire};
use crate::world::{Arguments, Incoming, Reply, ReplyError, World, rpc};

/// A call that an engine is to pass to the game.
pub struct ReceivedCall {
    /// The entity that it was made on.
    pub entity: EntityKey,
    /// Its type, by its index among the calls.
    pub call: usize,
    /// Its argument, until that is taken.
    pub value: Option<Box<Erased>>,
    /// `None` for the server.
    pub caller: Option<ClientId>,
    pub(crate) identity: Identity,
    request: Option<u64>,
    pub(super) viewpoint: Option<Viewpoint>,
}

pub(in crate::world) fn receive_call(
    world: &mut World,
    slot: Slot,
    rpc: usize,
    (caller, request): (Option<ClientId>, Option<u64>),
    reader: BitReader,
) -> Result<(), Malformed> {
    let mut incoming = Incoming::new(world, reader);
    let value = Some((world.schema().entities().calls()[rpc].read)(&mut incoming)?);
    rpc::note_call(world, slot, caller, rpc, incoming.taken(), true);
    let (entry, viewpoint) = (&world.actors[slot], world.moves.viewpoint());
    let identity = Identity { id: entry.id, kind: entry.kind };
    happen(world, slot, |entity| {
        Happening::Call(ReceivedCall {
            entity,
            call: rpc,
            value,
            caller,
            identity,
            request,
            viewpoint,
        })
    });
    Ok(())
}

/// Answers a call if its caller is waiting. Without a `result`, the answer is a refusal.
pub(crate) fn answer(world: &mut World, call: &ReceivedCall, result: Option<Arguments>) {
    let result =
        result.and_then(|result| rpc::seal_for(world, call.identity, call.call, true, result));
    rpc::answer(world, call.caller, call.request, result);
}

fn compose<T: Wire>(world: &mut World, slot: Slot, rpc: usize, value: &T) -> Option<Call> {
    let call =
        rpc::call_entity(world, slot, rpc, &|arguments| arguments.put(Rule::new(Exact), value))?;
    if call.is_reliable && world.is_server() {
        keep_values(world, slot);
    }
    Some(call)
}

/// A reliable call brings its entity along, and the engine may despawn that before the next send.
fn keep_values(world: &mut World, slot: Slot) {
    let codec = world.codec(slot);
    let (all, mut bundle) = (codec.descriptor().all, codec.default_actor());
    if codec.apply(&codec.row_of(&world.fields(slot), all), &mut *bundle, all).is_ok() {
        world.entities.called.insert(slot, bundle);
        // The engine cannot report the changes to an entity that has gone.
        for component in world.shared_kind(slot).components() {
            super::originals::touch(world, slot, *component, None);
        }
    }
}

pub(crate) fn call<T: Wire>(world: &mut World, slot: Slot, rpc: usize, value: &T) {
    if let Some(call) = compose(world, slot, rpc, value) {
        world.outgoing.push(Outgoing::Call(call));
    }
}

pub(crate) fn request<T: Wire, R: Wire + Send>(
    world: &mut World,
    slot: Slot,
    rpc: usize,
    value: &T,
) -> Reply<R> {
    match compose(world, slot, rpc, value) {
        Some(call) => rpc::expect_reply(world, call, Rule::new(Exact)),
        None => Reply::ready(Err(ReplyError::NotSent)),
    }
}
