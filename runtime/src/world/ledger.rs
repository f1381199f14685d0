//! An owner's record of its moves: what to send, and what to run again after a correction.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::moves::Step;
use super::{MAX_PENDING_MOVES, Move, Slot, World};
use crate::insight::Correction;
use crate::schema::{AnyId, Erased, FieldMask, fields_of};
use crate::state::Boxed;
use crate::state::Row;
use crate::wire::{Malformed, Value};

/// What a move left.
pub(super) struct Outcome {
    predicted: Row,
    base: Option<AnyId>,
}

struct Saved {
    serial: u64,
    rpc: usize,
    arguments: Vec<u8>,
    outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Ledger {
    last_serial: u64,
    /// The tick of the last move, and the methods called in it.
    called: (u64, Vec<(AnyId, usize)>),
    /// The moves that the server may not have, in order.
    pub(crate) undelivered: VecDeque<Move>,
    /// For each actor, the moves whose result the server has not reported.
    unconfirmed: HashMap<AnyId, VecDeque<Saved>>,
}

impl Ledger {
    /// `None` if the call must be refused.
    pub(super) fn next_serial(&mut self, actor: AnyId, rpc: usize, tick: u64) -> Option<u64> {
        let (called_in, called) = &mut self.called;
        if std::mem::replace(called_in, tick) != tick {
            called.clear();
        }
        if called.contains(&(actor, rpc)) || self.undelivered.len() == MAX_PENDING_MOVES {
            return None;
        }
        called.push((actor, rpc));
        self.last_serial += 1;
        Some(self.last_serial)
    }

    pub(super) fn save(&mut self, made: Move, outcome: Outcome) {
        let saved = self.unconfirmed.entry(made.actor).or_default();
        // Only an actor that is never sent, such as a dormant one, gets this far.
        if saved.len() == MAX_PENDING_MOVES {
            saved.pop_front();
        }
        saved.push_back(Saved {
            serial: made.serial,
            rpc: made.rpc,
            arguments: made.arguments.clone(),
            outcome,
        });
        self.undelivered.push_back(made);
    }

    pub(crate) fn last_serial(&self) -> u64 {
        self.last_serial
    }

    /// For an actor that has gone, or is no longer this client's.
    pub(crate) fn forget(&mut self, actor: AnyId) {
        self.unconfirmed.remove(&actor);
    }
}

/// The server's word on an actor whose owner predicts it.
pub(crate) struct Ruling<'a> {
    pub(crate) snapshot: &'a Row,
    /// The predicted fields that the owner is told of.
    pub(crate) fields: FieldMask,
    pub(crate) base: Option<AnyId>,
    /// The last move that it includes.
    pub(crate) serial: u64,
    /// Whether these differ from the ruling before.
    pub(crate) has_changed: bool,
}

impl World {
    pub(super) fn outcome(&self, slot: Slot, actor: &Erased) -> Outcome {
        let codec = self.codec(slot);
        Outcome {
            predicted: codec.row_of(actor, codec.descriptor().predicted),
            base: self.actors[slot].links.base,
        }
    }

    /// Forgets the moves that a ruling includes. If they were mispredicted, goes back to the
    /// ruling, runs the later ones again, and returns the old values for the notifies.
    pub(crate) fn reconcile(
        &mut self,
        slot: Slot,
        ruling: &Ruling,
    ) -> Result<Option<Vec<Boxed>>, Malformed> {
        let id = self.actors[slot].id;
        let mut saved = self.moves.ledger.unconfirmed.remove(&id).unwrap_or_default();
        let confirmed = saved.partition_point(|saved| saved.serial <= ruling.serial);
        let outcome = saved.drain(..confirmed).next_back().map(|saved| saved.outcome);
        let was_wrong = outcome.as_ref().map_or(ruling.has_changed, |outcome| {
            outcome.base != ruling.base
                || self.codec(slot).diff(&outcome.predicted, ruling.snapshot, ruling.fields) != 0
        });
        if was_wrong {
            let outcome =
                outcome.unwrap_or_else(|| self.outcome(slot, self.actors[slot].at_rest()));
            self.note_corrections(slot, &outcome, ruling);
        }
        let old_values = was_wrong.then(|| self.replay(slot, ruling, &mut saved)).transpose()?;
        if !saved.is_empty() {
            self.moves.ledger.unconfirmed.insert(id, saved);
        }
        Ok(old_values)
    }

    fn note_corrections(&mut self, slot: Slot, outcome: &Outcome, ruling: &Ruling) {
        let (kind, entry) = (self.shared_kind(slot), &self.actors[slot]);
        let (codec, tick, actor) = (&kind.codec, entry.state_tick, entry.id);
        let fields = fields_of(codec.diff(&outcome.predicted, ruling.snapshot, ruling.fields)).map(
            |field| {
                let values = [&outcome.predicted, ruling.snapshot]
                    .map(|snapshot| codec.show(snapshot, field));
                (format!("{}.{}", kind.name, codec.descriptor().names[field]), values)
            },
        );
        let base = (outcome.base != ruling.base).then(|| {
            let shown = |base: Option<AnyId>| {
                base.map_or(Value::Nothing, |base| Value::Text(base.to_string()))
            };
            (format!("{}'s base", kind.name), [outcome.base, ruling.base].map(shown))
        });
        for (field, [predicted, actual]) in fields.chain(base) {
            self.diagnostics.note_correction(Correction { tick, actor, field, predicted, actual });
        }
    }

    fn replay(
        &mut self,
        slot: Slot,
        ruling: &Ruling,
        saved: &mut VecDeque<Saved>,
    ) -> Result<Vec<Boxed>, Malformed> {
        self.moves.stats.corrections += 1;
        self.moves.stats.replayed += saved.len() as u64;
        let Some(client) = self.client else { return Ok(Vec::new()) };
        let kind = self.shared_kind(slot);
        let (codec, descriptor) = (&kind.codec, kind.codec.descriptor());
        let outcome = self.run(slot, |actor, cx| {
            let before = codec.row_of(actor, descriptor.all);
            let states_before = cx.world.actors[slot].states;
            codec.apply(ruling.snapshot, actor, ruling.fields)?;
            cx.world.link_base(slot, ruling.base);
            // The ruling has the effects of the server's `enter` and `exit` methods.
            cx.assume_states(actor);
            for Saved { serial, rpc, arguments, outcome } in saved {
                let step = Step { slot, client, serial: *serial, spawns: 0, is_replay: true };
                cx.take_step(actor, *rpc, arguments, Some(step))?;
                *outcome = cx.world.outcome(slot, actor);
            }
            // What was not restored has now been changed twice.
            let doubled = codec.changed(actor, &before) & !ruling.fields;
            codec.apply(&before, actor, doubled)?;
            // For the player the state changes now, but its methods must not move the result.
            if cx.world.actors[slot].states != states_before {
                let result = codec.row_of(actor, ruling.fields);
                cx.world.actors[slot].states = states_before;
                cx.follow_states(actor);
                codec.apply(&result, actor, ruling.fields)?;
                cx.assume_states(actor);
            }
            cx.world.note_writes(slot, Some(actor), descriptor.all);
            codec.restore(
                &before,
                codec.changed(actor, &before) & ruling.fields & descriptor.notified,
            )
        });

        outcome.unwrap_or(Ok(Vec::new()))
    }
}
