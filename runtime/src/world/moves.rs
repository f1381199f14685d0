//! Calls of `#[rpc(server, predicted)]` methods, which run alike on the owner and on the server.

use super::{Actor, Arguments, Cx, Incoming, MAX_PENDING_MOVES, Move, Slot, World, catch};
use crate::insight::DropReason;
use crate::interest::Rules;
use crate::schema::{ClientId, Erased, Role};
use crate::wire::{BitReader, Malformed};

/// The move that is running.
#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(super) slot: Slot,
    pub(super) client: ClientId,
    pub(super) serial: u64,
    pub(super) spawns: u8,
    pub(super) is_replay: bool,
}

/// How prediction has gone on a client.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct PredictionStats {
    /// Calls of predicted methods that were run and sent.
    pub moves: u64,
    /// Calls that were neither: a second in one tick, or one too many on their way.
    pub refused: u64,
    /// How often the server's result differed from the prediction.
    pub corrections: u64,
    /// Moves that ran again after a correction.
    pub replayed: u64,
}

#[derive(Default)]
pub(crate) struct Moves {
    pub(crate) step: Option<Step>,
    pub(crate) stats: PredictionStats,
    pub(crate) ledger: super::ledger::Ledger,
    pub(super) stalls: super::stalls::Stalls,
    pub(super) unpredicted: super::unpredicted::Unpredicted,
}

/// What the router of a predicted method does.
pub fn predict<A: Actor>(
    actor: &mut A,
    cx: &mut Cx<A>,
    rpc: usize,
    write: impl FnOnce(&mut Arguments),
) {
    if !cx.is_for(actor) {
        return cx.world.report_foreign_call::<A>(cx.slot, rpc);
    }
    let mut arguments = Arguments::default();
    write(&mut arguments);
    if let Some(arguments) = cx.world.seal(cx.slot, rpc, false, arguments) {
        cx.retype().call_predicted(actor, rpc, arguments.to_bytes());
    }
}

impl Cx<'_> {
    fn call_predicted(&mut self, actor: &mut Erased, rpc: usize, arguments: Vec<u8>) {
        let (world, slot) = (&mut *self.world, self.slot);
        let (entry, outer) = (&world.actors[slot], world.moves.step);
        // Only one actor's fields are restored for a replay.
        if let Some(outer) = outer.filter(|outer| outer.slot != slot) {
            if !outer.is_replay {
                world.report_undeliverable(
                    slot,
                    world.rpc_name(slot, rpc),
                    "it was called in another actor's move; call it beside that one",
                );
            }
            return;
        }
        // Inside a move it is part of that move, which the server runs too.
        if entry.role == Role::Authority || outer.is_some() {
            // Arguments that were written here can be read.
            _ = self.take_step(actor, rpc, &arguments, outer);
            return;
        }
        let client = match entry.client {
            _ if !world.control.steers() => return,
            None => Err("this client does not own the actor"),
            Some(_) if world.is_cut_off => Err("the connection has ended"),
            Some(client) => Ok(client),
        };
        let client = match client {
            Ok(client) => client,
            Err(reason) => {
                return world.report_undeliverable(slot, world.rpc_name(slot, rpc), reason);
            }
        };
        let (id, tick) = (entry.id, world.tick);
        let Some(serial) = world.moves.ledger.next_serial(id, rpc, tick) else {
            world.moves.stats.refused += 1;
            let is_full = world.moves.ledger.undelivered.len() == MAX_PENDING_MOVES;
            return world.note_dropped(
                id,
                rpc,
                None,
                if is_full { DropReason::TooLate } else { DropReason::TooFast },
            );
        };
        world.moves.stats.moves += 1;
        let viewpoint = world.viewpoint;
        let step = Step { slot, client, serial, spawns: 0, is_replay: false };
        // The server vouches for what a move does to predicted fields, and not for what came before it.
        world.note_writes(slot, Some(actor), 0);
        world.watch_writes(slot, Some(actor));
        world.watch_unpredicted(slot, actor);
        let stepped = catch(|| self.take_step(actor, rpc, &arguments, Some(step)));
        let world = &mut *self.world;
        let spawns = match &stepped {
            Ok(outcome) => outcome.map_or(0, |(_, spawns)| spawns),
            Err(_) => world.moves.step.take().map_or(0, |step| step.spawns),
        };
        world.report_unpredicted(slot, actor);
        world.note_writes(slot, Some(actor), world.codec(slot).descriptor().predicted);
        world.watch_writes(slot, Some(actor));
        // Even a move that panicked is sent, or the server would wait for its serial for ever.
        let outcome = world.outcome(slot, actor);
        let made = Move { serial, tick, actor: id, rpc, arguments, spawns, viewpoint };
        world.moves.ledger.save(made, outcome);
        if let Err(panic) = stepped {
            std::panic::resume_unwind(panic);
        }
    }

    /// Runs the body with its arguments and the predicted fields as the wire has them. Returns
    /// whether the validator let it through, and how many ids it used.
    pub(super) fn take_step(
        &mut self,
        actor: &mut Erased,
        rpc: usize,
        arguments: &[u8],
        step: Option<Step>,
    ) -> Result<(bool, u8), Malformed> {
        let kind = self.world.shared_kind(self.slot);
        let predicted = kind.codec.descriptor().predicted;
        kind.codec.round(actor, predicted);
        let before = kind.codec.row_of(actor, predicted);
        let is_nested = std::mem::replace(&mut self.world.moves.step, step).is_some();
        self.is_in_step |= !is_nested;
        let reader = BitReader::new(arguments);
        let is_from_client = self.world.is_server() && step.is_some() && !is_nested;
        let mut call = Incoming::new(
            self.world,
            if is_from_client { reader.limited_by(self.world.decode_limits) } else { reader },
        );
        let outcome = (kind.dispatch.rpc)(actor, self, rpc, &mut call);
        if let Some(Step { client, .. }) = step.filter(|step| !step.is_replay && !is_nested) {
            let client = is_from_client.then_some(client);
            self.world.note_call(self.slot, client, rpc, call.taken(), is_from_client);
            if call.was_rejected {
                self.world.note_dropped(self.any_id(), rpc, client, DropReason::Rejected);
            }
        }
        if !is_nested && self.world.actors[self.slot].has_begun {
            self.follow_states(actor);
        }
        self.world.round_result(self.slot, actor, &before);
        let spawns = self.world.moves.step.map_or(0, |step| step.spawns);
        self.world.moves.step.take_if(|_| !is_nested);
        outcome.map(|()| (!call.was_rejected, spawns))
    }
}

impl World {
    pub(crate) fn is_replaying(&self) -> bool {
        self.moves.step.is_some_and(|step| step.is_replay)
    }

    /// Whether a move is running whose owner is sure to have this actor, and to run all its methods.
    pub(super) fn is_driven_by_mover(&self, slot: Slot) -> bool {
        let entry = &self.actors[slot];
        let role = match self.is_server() {
            true if self.is_shared(slot) => entry.settings.remote_role,
            _ => entry.role,
        };
        role == Role::AutonomousProxy
            && self.moves.step.is_some_and(|step| entry.client == Some(step.client))
    }

    /// Runs a move that `client` sent, and says whether its validator let it through.
    pub(crate) fn run_move(
        &mut self,
        slot: Slot,
        client: ClientId,
        made: &Move,
    ) -> Result<bool, Malformed> {
        let step = Step { slot, client, serial: made.serial, spawns: 0, is_replay: false };
        self.viewpoint = made.viewpoint;
        let outcome =
            self.run(slot, |actor, cx| cx.take_step(actor, made.rpc, &made.arguments, Some(step)));
        self.viewpoint = None;
        Ok(outcome.map_or(Ok((true, 0)), |outcome| outcome)?.0)
    }
}
