//! The moves of entities. Such a move runs no code: it sets an input, and the engine's systems then step all
//! entities at once. So what a move spawns or changes is only known afterwards.

use foldhash::{HashMap, HashSet};

use super::members::key_of;
use super::run::{DELAYED_SPAWN_WAIT, number_move};
use super::{side_effects, spawns};
use crate::interest::Slot;
use crate::prediction::{LoggedMove, RunningMove, Wait};
use crate::replication::Move;
use crate::schema::{AnyId, FieldMask};
use crate::state::{ComponentIndex, Row};
use crate::wire::{BitReader, DecodeLimits, Malformed, SmallBytes};
use crate::world::entities::{self, Happening};
use crate::world::{Arguments, Incoming, World, rpc};

#[derive(Default)]
pub(super) struct Inputs {
    /// Each entity's last move in this tick, by which its spawns are named.
    moves: HashMap<AnyId, RunningMove>,
    /// On a client: the inputs whose last move was not the default.
    active: HashSet<(AnyId, usize)>,
}

impl Inputs {
    pub(super) fn forget(&mut self, id: AnyId) {
        if !self.active.is_empty() {
            self.active.retain(|(other, _)| *other != id);
        }
    }
}

/// On a client: makes this tick's move for an input of an entity that it owns.
///
/// A missing input ends up as the default on both ends, so only the first of a run of defaults is sent.
pub(crate) fn make(world: &mut World, slot: Slot, rpc: usize, arguments: Arguments) {
    let (id, call) = (world.actors[slot].id, world.schema().entities().calls()[rpc]);
    let may_move = world.actors[slot].is_member()
        && world.actors[slot].is_owned_copy()
        && !world.client.is_cut_off();
    let Some(write_default) = call.write_default.filter(|_| may_move) else { return };
    let mut default = Arguments::default();
    write_default(&mut default);
    let is_default = default.to_bytes() == arguments.to_bytes();
    if is_default && !world.moves.inputs.active.contains(&(id, rpc)) {
        return;
    }
    let Some(arguments) = rpc::seal(world, slot, rpc, false, arguments) else { return };
    let Some(serial) = number_move(world, id, rpc) else { return };
    let (moves, arguments) = (&mut world.moves, SmallBytes::from(arguments.to_bytes()));
    _ = if is_default {
        moves.inputs.active.remove(&(id, rpc))
    } else {
        moves.inputs.active.insert((id, rpc))
    };
    let (clock, viewpoint) = (world.time.clock(), moves.viewpoint);
    let (runs_in, due) = moves.timeline.next_move(clock);
    moves.log.push(LoggedMove::new(serial, (id, rpc), arguments.clone(), runs_in, false));
    moves.saved.send(Move {
        serial,
        tick: clock.tick,
        actor: id,
        rpc,
        arguments,
        spawns: 0,
        viewpoint,
        due,
    });
}

/// Hands a move's input to the engine.
pub(super) fn deliver(
    world: &mut World,
    running: RunningMove,
    rpc: usize,
    arguments: &[u8],
) -> Result<(), Malformed> {
    let (slot, is_server) = (running.slot(), world.is_server());
    let limits = if is_server { world.server.decode_limits() } else { DecodeLimits::default() };
    let mut call = Incoming::new(world, BitReader::new(arguments).limited_by(limits));
    let value = (world.schema().entities().calls()[rpc].read)(&mut call)?;
    if let Some(client) = running.client() {
        world.moves.inputs.moves.insert(world.actors[slot].id, running);
        if !world.moves.is_replaying {
            rpc::note_call(world, slot, is_server.then_some(client), rpc, call.taken(), is_server);
            world.entities.note_viewpoint(client, world.moves.viewpoint);
        }
    }
    entities::happen(world, slot, |entity| Happening::Input { entity, call: rpc, value });
    Ok(())
}

pub(crate) fn end_tick(world: &mut World) {
    world.moves.inputs.moves.clear();
}

/// The id of the next entity that is spawned for `spawner` in this tick. `None` unless its owner has made a move
/// for this tick, since only then can both ends name it. In a replay it is that of an entity which is there already.
pub(crate) fn next_spawn_id(world: &mut World, spawner: AnyId) -> Option<AnyId> {
    let running = world.moves.inputs.moves.get_mut(&spawner)?;
    let (id, serial, spawns) = (running.next_spawn_id()?, running.serial()?, running.spawns());
    if world.moves.is_replaying {
        return world.find(id).map(|_| id);
    }
    if !world.is_server() && !world.moves.saved.note_spawns(serial, world.tick(), spawns) {
        world.moves.spawns.set_deadline(id, world.tick() + world.ticks_in(DELAYED_SPAWN_WAIT));
    }
    // After an input delay, the server's entity may have come first.
    world.find(id).is_none().then_some(id)
}

/// On a client, for an entity that has been given such an id.
pub(in crate::world) fn await_server(world: &mut World, slot: Slot) {
    let is_predicted = world.codec(slot).descriptor().predicted != 0;
    world.moves.set.set_named(world.actors[slot].id, is_predicted);
    spawns::await_server(world, slot);
    if let Some(member) = world.moves.set.get_mut(key_of(world, slot)) {
        member.delay_birth();
    }
}

/// The members that a rollback has gone back to before they were spawned.
pub(crate) fn unborn(world: &World) -> impl Iterator<Item = Slot> {
    world
        .moves
        .set
        .iter()
        .filter(|member| !member.exists_in(world.tick()))
        .map(|member| member.slot())
}

/// On a client: the fields of a component that it neither predicts nor writes as their owner.
pub(crate) fn unrestored(world: &World, slot: Slot, component: ComponentIndex) -> FieldMask {
    let own =
        world.codec(slot).composition().map_or(0, |composition| composition.fields_of(component));
    own & side_effects::unrestored(world, slot)
}

/// On a client, for a component that predicted systems have written. `received` is the server's last word.
pub(crate) fn note_side_effect(
    world: &mut World,
    slot: Slot,
    component: ComponentIndex,
    received: Row,
) {
    let changed = world.codec(slot).changed(&world.fields(slot), &received);
    if let fields @ 1.. = changed & unrestored(world, slot, component) {
        let (id, wait) = (world.actors[slot].id, Wait::Lead(world.moves.timeline.present()));
        world.moves.side_effects.add(id, fields, received, wait);
    }
}

/// On a client, before an entity is given another type.
pub(in crate::world) fn change_kind(world: &mut World, slot: Slot, kind: usize) {
    world.moves.set.change_kind(key_of(world, slot), kind);
    world.moves.side_effects.forget(world.actors[slot].id);
}
