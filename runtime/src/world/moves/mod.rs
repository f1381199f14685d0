//! Runs the game's code for the [`prediction`](crate::prediction) layer, which keeps the books.
//!
//! A move is a call of an `#[rpc(server, predicted)]` method. It runs alike on its owner, in the
//! owner's replays, and on the server.

mod rewind;
mod rollback;
mod run;
mod spawns;

pub use run::predict;

pub(crate) use rewind::note_viewpoint;
pub(crate) use rollback::reconcile;
pub(crate) use run::{run_move, seen_from};
pub(crate) use spawns::refuse_spawn;

pub(super) use rewind::{record_histories, record_rewind, rewound};
pub(super) use spawns::spawn_from;

use crate::prediction::{PredictedSpawns, RunningMove, SavedMoves, Stalls, UnpredictedFields};
use crate::replication::Viewpoint;

/// A world's share of prediction.
#[derive(Default)]
pub(crate) struct Moves {
    running: Option<RunningMove>,
    /// What a client has on its screen: its own, or on the server that of the caller being served.
    viewpoint: Option<Viewpoint>,
    stalls: Stalls,
    // The rest is used only on a client.
    saved: SavedMoves,
    spawns: PredictedSpawns,
    unpredicted: UnpredictedFields,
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

    pub(super) fn is_replaying(&self) -> bool {
        self.running.is_some_and(RunningMove::is_replay)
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
}
