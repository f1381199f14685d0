//! Runs the game's code for the [`prediction`](crate::prediction) layer, which keeps the books.
//!
//! A move is a call of an `#[rpc(server, predicted)]` method. It runs alike on its owner, in the
//! owner's replays, and on the server.
//!
//! | Module | Job |
//! |---|---|
//! | `run`, `spawns` | One move, and what it spawns |
//! | `inputs` | The same for an entity, whose engine runs the code |
//! | `replay` | Corrects an owner that predicts only its own actors, move by move |
//! | `timeline`, `members` | The ticks of a client that predicts a set of actors, and who is in that |
//! | `rollback` | Corrects such a set, tick by tick |
//! | `side_effects` | Watches what predicted code changes outside the predicted fields |
//! | `rewind` | Lag compensation |

pub(crate) mod inputs;
mod members;
mod replay;
mod rewind;
mod rollback;
mod run;
mod side_effects;
mod spawns;
mod timeline;

pub use run::predict;

pub(crate) use members::{
    hand_over, hear, hear_input, name, note_withheld, propose, release, revise_set, set_named,
};
pub(crate) use replay::{Corrected, reconcile};
pub(crate) use rewind::note_viewpoint;
pub(crate) use rollback::{Reconciliation, reconcile_set};
pub(crate) use run::{run_move, run_stand_in, seen_from};
pub(crate) use side_effects::take_side_effects;
pub(crate) use spawns::refuse_spawn;
pub(crate) use timeline::{Timeline, finish_tick, outstanding, run_due_moves};

pub(super) use members::{forget, is_simulated_here, touch};
pub(super) use rewind::{
    record_histories, record_rewind, rewound, rewound_link, rewound_pose, seen_pose,
};
pub(super) use run::run_tick_methods;
pub(super) use side_effects::note_borrow;
pub(super) use spawns::spawn_from;

use crate::interest::Slot;
use crate::prediction::{
    MoveLog, PredictedSet, PredictedSpawns, PredictionStats, RunningMove, SavedMoves, SideEffects,
    UnpredictedFields,
};
use crate::replication::Viewpoint;

/// A world's share of prediction.
#[derive(Default)]
pub(crate) struct Moves {
    running: Option<RunningMove>,
    /// What a client has on its screen: its own, or on the server that of the caller being served.
    viewpoint: Option<Viewpoint>,
    inputs: inputs::Inputs,
    // The rest is used only on a client.
    is_replaying: bool,
    /// Those that have joined the set since the rollback began, which therefore has no earlier values for them.
    latecomers: Vec<Slot>,
    saved: SavedMoves,
    spawns: PredictedSpawns,
    unpredicted: UnpredictedFields,
    side_effects: SideEffects,
    timeline: Timeline,
    set: PredictedSet,
    log: MoveLog,
    stats: PredictionStats,
}

impl Moves {
    #[inline]
    pub(super) fn running(&self) -> Option<RunningMove> {
        self.running
    }

    /// Ends a move that a panic has cut short.
    pub(super) fn abort(&mut self) {
        self.running = None;
    }

    #[inline]
    pub(crate) fn is_replaying(&self) -> bool {
        self.is_replaying
    }

    pub(super) fn viewpoint(&self) -> Option<Viewpoint> {
        self.viewpoint
    }

    pub(crate) fn saved(&self) -> &SavedMoves {
        &self.saved
    }

    pub(crate) fn saved_mut(&mut self) -> &mut SavedMoves {
        &mut self.saved
    }

    pub(crate) fn spawns(&self) -> &PredictedSpawns {
        &self.spawns
    }

    pub(crate) fn spawns_mut(&mut self) -> &mut PredictedSpawns {
        &mut self.spawns
    }

    /// The actors in the predicted set.
    pub(crate) fn members(&self) -> impl Iterator<Item = Slot> {
        self.set.iter().map(|member| member.slot())
    }

    pub(crate) fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub(crate) fn timeline_mut(&mut self) -> &mut Timeline {
        &mut self.timeline
    }

    pub(crate) fn stats(&self) -> PredictionStats {
        self.stats
    }
}
