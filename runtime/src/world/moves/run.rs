//! Runs a move, on its owner or on the server.

use crate::insight::DropReason;
use crate::interest::Slot;
use crate::prediction::{PredictedState, RunningMove};
use crate::replication::{Move, Viewpoint};
use crate::schema::{ClientId, Erased, Role, fields_of};
use crate::wire::{BitReader, Malformed, SmallBytes};
use crate::world::running::follow_states;
use crate::world::{Arguments, Callee, Cx, Error, Incoming, World, catch, rpc};

/// What the router of a predicted method does.
pub fn predict(actor: &mut Erased, mut cx: Cx, callee: &Callee, write: &dyn Fn(&mut Arguments)) {
    if !cx.check_callee(actor, callee) {
        return;
    }
    let mut arguments = Arguments::default();
    write(&mut arguments);
    if let Some(arguments) = rpc::seal(cx.world, cx.slot, callee.rpc, false, arguments) {
        call_predicted(&mut cx, actor, callee.rpc, arguments.to_bytes().into());
    }
}

fn call_predicted(cx: &mut Cx, actor: &mut Erased, rpc: usize, arguments: SmallBytes) {
    let (world, slot) = (&mut *cx.world, cx.slot);
    let (entry, outer) = (&world.actors[slot], world.moves.running);
    // Only one actor's fields are restored for a replay.
    if let Some(outer) = outer.filter(|outer| outer.slot() != slot) {
        if !outer.is_replay() {
            let reason = "it was called in another actor's move; call it beside that one";
            rpc::report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason);
        }
        return;
    }
    // A call inside a move is part of that move, which the server runs too.
    if entry.role == Role::Authority || outer.is_some() {
        // The arguments were written just now, so they are not malformed.
        _ = run_body(cx, actor, rpc, &arguments, outer);
        return;
    }
    let reason = match entry.client {
        _ if !world.client.control().steers() => return,
        None => "this client does not own the actor",
        Some(_) if world.client.is_cut_off() => "the connection has ended",
        Some(client) => return run_and_save(cx, actor, client, rpc, arguments),
    };
    rpc::report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason);
}

/// Runs a new move on its owner, and saves it to be sent and replayed.
fn run_and_save(
    cx: &mut Cx,
    actor: &mut Erased,
    client: ClientId,
    rpc: usize,
    arguments: SmallBytes,
) {
    let (world, slot) = (&mut *cx.world, cx.slot);
    let (id, kind, tick) = (world.actors[slot].id, world.actors[slot].kind, world.tick());
    let serial = match world.moves.saved.begin(id, rpc, tick) {
        Ok(serial) => serial,
        Err(reason) => return rpc::note_dropped(world, id, rpc, None, reason),
    };
    let viewpoint = world.moves.viewpoint;
    // The server vouches for what a move does to predicted fields, and not for earlier writes.
    world.note_writes(slot, Some(actor), 0);
    world.watch_writes(slot, Some(actor));
    world.moves.unpredicted.before_move(kind, &world.kinds[kind].codec, actor);

    let running = RunningMove::new(slot, client, serial);
    let outcome = catch(|| run_body(cx, actor, rpc, &arguments, Some(running)));

    let world = &mut *cx.world;
    let spawns = match &outcome {
        Ok(ran) => ran.as_ref().map_or(0, |ran| ran.spawns),
        Err(_) => world.moves.running.take().map_or(0, RunningMove::spawns),
    };
    let unpredicted = world.moves.unpredicted.after_move(kind, &world.kinds[kind].codec, actor);
    for field in fields_of(unpredicted) {
        world.report(Error::Unpredicted(world.kinds[kind].field_name(field)));
    }
    world.note_writes(slot, Some(actor), world.codec(slot).descriptor().predicted);
    world.watch_writes(slot, Some(actor));
    // Even a move that panicked is sent, or the server would wait for its serial for ever.
    let result = predicted_state(world, slot, actor);
    let made = Move { serial, tick, actor: id, rpc, arguments, spawns, viewpoint };
    world.moves.saved.save(made, result);
    if let Err(panic) = outcome {
        std::panic::resume_unwind(panic);
    }
}

pub(super) fn predicted_state(world: &World, slot: Slot, actor: &Erased) -> PredictedState {
    let codec = world.codec(slot);
    let row = codec.row_of(actor, codec.descriptor().predicted);
    PredictedState::new(row, world.actors[slot].links.base)
}

/// How the body of a move has run.
pub(super) struct Ran {
    /// Its validator let it through.
    was_accepted: bool,
    /// How many ids it used.
    spawns: u8,
}

/// Runs the body with its arguments and the predicted fields rounded as the wire has them.
/// `running` is `None` for a call that a machine with authority makes outside any move.
pub(super) fn run_body(
    cx: &mut Cx,
    actor: &mut Erased,
    rpc: usize,
    arguments: &[u8],
    running: Option<RunningMove>,
) -> Result<Ran, Malformed> {
    let (slot, kind) = (cx.slot, cx.world.shared_kind(cx.slot));
    let predicted = kind.codec.descriptor().predicted;
    let (before, _) = kind.codec.round(actor, predicted);
    let is_nested = std::mem::replace(&mut cx.world.moves.running, running).is_some();
    cx.is_in_move |= !is_nested;
    let is_from_client = cx.world.is_server() && running.is_some() && !is_nested;
    let mut reader = BitReader::new(arguments);
    if is_from_client {
        reader = reader.limited_by(cx.world.server.decode_limits());
    }
    let mut call = Incoming::new(cx.world, reader);
    let outcome = (kind.dispatch.rpc(rpc).run)(actor, cx, &mut call);
    if let Some(running) = running.filter(|running| !running.is_replay() && !is_nested) {
        let client = is_from_client.then_some(running.client());
        rpc::note_call(cx.world, slot, client, rpc, call.taken(), is_from_client);
        if call.was_rejected() {
            rpc::note_dropped(cx.world, cx.any_id(), rpc, client, DropReason::Rejected);
        }
    }
    if !is_nested && cx.world.actors[slot].has_begun {
        follow_states(cx, actor);
    }

    let world = &mut *cx.world;
    let (index, dt) = (world.actors[slot].kind, world.seconds_at(1));
    for field in fields_of(world.moves.stalls.round(index, &kind.codec, actor, &before, dt)) {
        world.report(Error::CoarseStep(kind.field_name(field)));
    }
    let spawns = world.moves.running.map_or(0, RunningMove::spawns);
    if !is_nested {
        world.moves.running = None;
    }
    outcome.map(|()| Ran { was_accepted: !call.was_rejected(), spawns })
}

/// Runs a move that `client` sent, and says whether its validator let it through.
pub(crate) fn run_move(
    world: &mut World,
    slot: Slot,
    client: ClientId,
    made: &Move,
) -> Result<bool, Malformed> {
    let running = Some(RunningMove::new(slot, client, made.serial));
    let outcome = seen_from(world, made.viewpoint, |world| {
        world.run(slot, |actor, cx| run_body(cx, actor, made.rpc, &made.arguments, running))
    });
    // A panic is held for later, and does not count against the client.
    outcome.map_or(Ok(true), |ran| Ok(ran?.was_accepted))
}

/// On the server: does `work` for a client that had `viewpoint`, to which `rewound` goes back.
pub(crate) fn seen_from<R>(
    world: &mut World,
    viewpoint: Option<Viewpoint>,
    work: impl FnOnce(&mut World) -> R,
) -> R {
    world.moves.viewpoint = viewpoint;
    let result = work(world);
    world.moves.viewpoint = None;
    result
}
