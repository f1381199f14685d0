//! The bookkeeping of client-side prediction and lag compensation. It knows nothing of `World`.
//!
//! Nothing here runs a game's methods. A host does that, in these steps:
//!
//! 1. It numbers a move with [`SavedMoves::begin`], runs it as a [`RunningMove`], and saves it with
//!    the [`PredictedState`] that it left. What the move spawned goes into [`PredictedSpawns`].
//! 2. When the server's [`AuthoritativeState`] arrives, [`SavedMoves::reconcile`] compares the rows.
//! 3. If they differ, it gets a [`Rollback`]: it restores the state, runs the later moves again, and
//!    hands them back to [`SavedMoves::finish`].
//!
//! On the server, a [`RewindHistory`] gives an actor as a client saw it. [`Stalls`] and
//! [`UnpredictedFields`] find two common mistakes in a game's moves.

#[cfg(test)]
mod fixture;
mod rewind;
mod running;
mod saved_moves;
mod spawns;
mod stalls;
mod state;
mod unpredicted;

pub use saved_moves::PredictionStats;

pub(crate) use rewind::{RewindHistory, SendTime, viewpoint_at};
pub(crate) use running::RunningMove;
pub(crate) use saved_moves::{Rollback, SavedMoves};
pub(crate) use spawns::{PredictedSpawn, PredictedSpawns};
pub(crate) use stalls::Stalls;
pub(crate) use state::{AuthoritativeState, PredictedState};
pub(crate) use unpredicted::UnpredictedFields;
