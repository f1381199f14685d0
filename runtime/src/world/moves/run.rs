//! Runs a move, on its owner or on the server.

use std::time::Duration;

use super::{inputs, side_effects};
use crate::insight::DropReason;
use crate::interest::Slot;
use crate::prediction::{LoggedMove, PredictedState, Remainder, RunningMove, clamp_predicted};
use crate::replication::{Move, Viewpoint};
use crate::schema::{AnyId, ClientId, Erased, Role, fields_of};
use crate::wire::{BitReader, DecodeLimits, Malformed, SmallBytes};
use crate::world::running::follow_states;
use crate::world::{Arguments, Callee, Cx, Error, Event, Incoming, Panic, World, catch, rpc};

/// How long a client waits for the server's copy of what a delayed move has spawned.
pub(super) const DELAYED_SPAWN_WAIT: Duration = Duration::from_secs(2);

/// What the router of a predicted method does.
pub fn predict(actor: &mut Erased, mut cx: Cx, callee: &Callee, write: &dyn Fn(&mut Arguments)) {
    if !cx.check_callee(actor, callee) {
        return;
    }
    let mut arguments = Arguments::at(cx.world.kind(cx.slot).version());
    write(&mut arguments);
    if let Some(arguments) = rpc::seal(cx.world, cx.slot, callee.rpc, false, arguments) {
        call_predicted(&mut cx, actor, callee.rpc, arguments.to_bytes().into());
    }
}

fn call_predicted(cx: &mut Cx, actor: &mut Erased, rpc: usize, arguments: SmallBytes) {
    let (world, slot) = (&mut *cx.world, cx.slot);
    let (entry, outer) = (&world.actors[slot], world.moves.running);
    // Only one actor's fields are restored for a replay.
    if outer.is_some_and(|outer| outer.slot() != slot) {
        if !world.moves.is_replaying {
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
        _ if !world.client.control().steers() || world.moves.is_replaying => return,
        None => "this client does not own the actor",
        Some(_) if world.client.is_cut_off() => "the connection has ended",
        Some(client) => match world.kind(slot).rpc_number(rpc) {
            Some(number) => return make_move(cx, actor, client, (rpc, number), arguments),
            None => rpc::UNKNOWN_HERE,
        },
    };
    rpc::report_undeliverable(world, slot, world.kind(slot).rpc_name(rpc), reason);
}

/// The serial of a new move, unless that is refused.
pub(super) fn number_move(world: &mut World, id: AnyId, rpc: usize) -> Option<u64> {
    let serial = match world.time.scale().is_paused {
        true => Err(DropReason::Paused),
        false => world.moves.saved.begin(id, rpc, world.tick()),
    };
    match serial {
        Ok(_) => world.moves.stats.moves += 1,
        Err(reason) => {
            world.moves.stats.refused += 1;
            rpc::note_dropped(world, id, rpc, None, reason);
        }
    }
    serial.ok()
}

/// Runs a new move on its owner, unless an input delay puts that off, and keeps it to be sent and replayed.
fn make_move(
    cx: &mut Cx,
    actor: &mut Erased,
    client: ClientId,
    (rpc, number): (usize, usize),
    arguments: SmallBytes,
) {
    let (world, slot) = (&mut *cx.world, cx.slot);
    let (id, tick, viewpoint) = (world.actors[slot].id, world.tick(), world.moves.viewpoint);
    let Some(serial) = number_move(world, id, rpc) else { return };
    let (runs_in, due) = world.moves.timeline.next_move(world.time.clock());
    let has_run = runs_in == world.moves.timeline.present() + 1;
    let (spawns, panic) = match has_run {
        true => run_first(cx, actor, RunningMove::new(slot, client, serial), rpc, &arguments),
        false => (0, None),
    };
    // Even a move that panicked is sent, or the server would wait for its serial for ever.
    let (world, made) =
        (&mut *cx.world, Move { serial, tick, actor: id, rpc, arguments, spawns, viewpoint, due });
    if world.moves.timeline.is_on() {
        world.moves.log.push(LoggedMove::new(
            serial,
            (id, rpc),
            made.arguments.clone(),
            runs_in,
            has_run,
        ));
    } else {
        let result = save_result(world, slot, actor, serial);
        world.moves.saved.save(&made, result);
    }
    world.moves.saved.send(Move { rpc: number, ..made });
    if let Some(panic) = panic {
        std::panic::resume_unwind(panic);
    }
}

/// Runs a move on its owner for the first time, and returns how many actors it has spawned.
fn run_first(
    cx: &mut Cx,
    actor: &mut Erased,
    running: RunningMove,
    rpc: usize,
    arguments: &[u8],
) -> (u8, Option<Panic>) {
    let (world, slot) = (&mut *cx.world, cx.slot);
    let kind = world.actors[slot].kind;
    // The server vouches for what a move does to predicted fields, and not for earlier writes.
    world.note_writes(slot, Some(actor), 0);
    world.watch_writes(slot, Some(actor));
    world.moves.unpredicted.before_move(kind, &world.kinds[kind].codec, actor);

    let outcome = catch(|| run_body(cx, actor, rpc, arguments, Some(running)));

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
    (spawns, outcome.err())
}

fn mover(world: &World, logged: &LoggedMove) -> Option<RunningMove> {
    let slot = world.find(logged.actor)?;
    Some(RunningMove::new(slot, world.actors[slot].client?, logged.serial))
}

/// Runs a move whose input delay has ended.
pub(super) fn run_delayed(world: &mut World, logged: &LoggedMove) {
    let Some(running) = mover(world, logged) else { return };
    if world.is_entity(running.slot()) {
        return run_logged(world, logged);
    }
    let ran = world.run(running.slot(), |actor, cx| {
        run_first(cx, actor, running, logged.rpc, &logged.arguments)
    });
    let Ok((spawns, panic)) = ran else { return };
    let deadline = world.tick() + world.ticks_in(DELAYED_SPAWN_WAIT);
    for id in
        (0..spawns).filter_map(|place| AnyId::predicted(running.client()?, logged.serial, place))
    {
        world.moves.spawns.set_deadline(id, deadline);
    }
    if let Some(panic) = panic {
        world.panics.hold(panic);
    }
}

/// Runs one of this client's moves again.
pub(super) fn run_logged(world: &mut World, logged: &LoggedMove) {
    if let Some(running) = mover(world, logged) {
        // The arguments were written here.
        _ = run_alone(world, running, logged.rpc, &logged.arguments);
    }
}

/// Runs a move outside any other, and says whether its validator let it through.
fn run_alone(
    world: &mut World,
    running: RunningMove,
    rpc: usize,
    arguments: &[u8],
) -> Result<bool, Malformed> {
    if world.is_entity(running.slot()) {
        return inputs::deliver(world, running, rpc, arguments).map(|()| true);
    }
    let outcome = world.run(running.slot(), |actor, cx| {
        if !cx.world.is_server() && running.client().is_none() {
            side_effects::watch(cx.world, running.slot(), Some(actor));
        }
        run_body(cx, actor, rpc, arguments, Some(running))
    });
    // A panic is held for later, and does not count against the client.
    outcome.map_or(Ok(true), |ran| Ok(ran?.was_accepted))
}

/// Runs the moves that other clients are taken to make in this tick.
pub(super) fn run_forwarded_moves(world: &mut World) {
    let server_tick = world.moves.timeline.server_tick(world.tick());
    let mut all = Vec::new();
    for member in world.moves.set.iter() {
        let id = world.actors[member.slot()].id;
        all.extend(member.inputs(server_tick).map(|(rpc, arguments)| (id, rpc, arguments.clone())));
    }
    for (id, rpc, arguments) in all {
        if let Some(slot) = world.find(id) {
            run_stand_in(world, slot, rpc, &arguments);
        }
    }
}

/// Runs a move that no client has made just so: the server's stand-in, or a client's guess at another's.
pub(crate) fn run_stand_in(world: &mut World, slot: Slot, rpc: usize, arguments: &[u8]) {
    // Malformed arguments are their sender's fault, and end its connection when they reach the server's run.
    _ = run_alone(world, RunningMove::unnamed(slot), rpc, arguments);
}

/// Runs a member's tick methods, which like a move leave calls and spawns to the server's run.
pub(in crate::world) fn run_tick_methods(world: &mut World, slot: Slot) {
    let running = RunningMove::unnamed(slot);
    // What they defer comes after them, as the client's own code.
    world.batch(|world| {
        world.moves.running = Some(running);
        world.run_hooks(slot, Event::Tick);
        world.moves.running = None;
        side_effects::note_changes(world, running, None);
    });
}

pub(super) fn predicted_state(world: &World, slot: Slot, actor: &Erased) -> PredictedState {
    let entry = &world.actors[slot];
    let remainder = entry.remainder.as_ref().map_or(0, |remainder| remainder.fields());
    PredictedState::of(world.codec(slot), actor, entry.links.base).with_remainder(remainder)
}

/// Keeps what a correction may need of the move that an owner has just run, and returns its result.
pub(super) fn save_result(
    world: &mut World,
    slot: Slot,
    actor: &Erased,
    serial: u64,
) -> PredictedState {
    let entry = &mut world.actors[slot];
    let codec = &world.kinds[entry.kind].codec;
    if let Some(remainder) = &mut entry.remainder {
        remainder.save(codec, serial);
    }
    predicted_state(world, slot, actor)
}

/// Whether an actor's predicted fields are rounded between its moves. On a timeline they are not, since
/// tick methods and physics build on them too.
fn is_rounded(world: &World, slot: Slot) -> bool {
    !(world.moves.timeline.is_on()
        || world.kinds.needs_timeline()
        || world.actors[slot].is_on_timeline)
}

/// How the body of a move has run.
pub(super) struct Ran {
    /// Its validator let it through.
    was_accepted: bool,
    /// How many ids it used.
    spawns: u8,
}

/// Runs the body with its arguments as the wire has them.
/// `running` is `None` for a call that a machine with authority makes outside any move.
pub(super) fn run_body(
    cx: &mut Cx,
    actor: &mut Erased,
    rpc: usize,
    arguments: &[u8],
    running: Option<RunningMove>,
) -> Result<Ran, Malformed> {
    let (slot, kind) = (cx.slot, cx.world.shared_kind(cx.slot));
    let is_nested = std::mem::replace(&mut cx.world.moves.running, running).is_some();
    cx.is_in_move |= !is_nested;
    let is_rounded = !is_nested && is_rounded(cx.world, slot);
    if is_rounded {
        let remainder = &mut cx.world.actors[slot].remainder;
        remainder
            .get_or_insert_with(|| Box::new(Remainder::new(&kind.codec)))
            .before_move(&kind.codec, actor);
    }
    let outermost = running.filter(|_| !is_nested);
    let is_from_client = cx.world.is_server() && outermost.is_some();
    // On the server, a move and its stand-ins have the arguments of the owner's version.
    let owner = cx.world.actors[slot].client.filter(|_| is_from_client);
    let mut reader = BitReader::new(arguments).at(rpc::kind_for(cx.world, slot, owner).version());
    if is_from_client {
        reader = reader.limited_by(cx.world.server.decode_limits());
    } else if outermost.is_some_and(|running| running.client().is_none()) {
        reader = reader.limited_by(DecodeLimits::default());
    }
    let mut call = Incoming::new(cx.world, reader);
    let outcome = (kind.dispatch.rpc(rpc).run)(actor, cx, &mut call);
    if let Some(client) =
        outermost.and_then(RunningMove::client).filter(|_| !cx.world.moves.is_replaying)
    {
        let client = is_from_client.then_some(client);
        rpc::note_call(cx.world, slot, client, rpc, call.taken(), is_from_client);
        if call.was_rejected() {
            rpc::note_dropped(cx.world, cx.any_id(), rpc, client, DropReason::Rejected);
        }
    }
    if !is_nested && cx.world.actors[slot].has_begun {
        follow_states(cx, actor);
    }

    let world = &mut *cx.world;
    if let Some(remainder) = world.actors[slot].remainder.as_mut().filter(|_| is_rounded) {
        remainder.after_move(&kind.codec, actor);
    } else if !is_nested {
        clamp_predicted(&kind.codec, actor);
    }
    let spawns = world.moves.running.map_or(0, RunningMove::spawns);
    if !is_nested {
        world.moves.running = None;
    }
    if let Some(running) = outermost {
        side_effects::note_changes(world, running, Some(actor));
    }
    outcome.map(|()| Ran { was_accepted: !call.was_rejected(), spawns })
}

/// Runs a move that `client` sent, and says whether its validator let it through.
pub(crate) fn run_move(
    world: &mut World,
    slot: Slot,
    client: ClientId,
    (made, rpc): (&Move, usize),
) -> Result<bool, Malformed> {
    let running = RunningMove::new(slot, client, made.serial);
    seen_from(world, made.viewpoint, |world| run_alone(world, running, rpc, &made.arguments))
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
