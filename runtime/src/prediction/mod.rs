//! The bookkeeping of client-side prediction and lag compensation. It knows nothing of `World`.
//!
//! Nothing here runs a game's methods. A host does that. It numbers each move with
//! [`SavedMoves::begin`], and runs it as a [`RunningMove`]. What the move spawned goes into
//! [`PredictedSpawns`], and what it changed in other actors into [`SideEffects`].
//!
//! A client that predicts only its own actors goes by their moves:
//!
//! 1. It saves each move with the [`PredictedState`] that it left.
//! 2. When the server's [`AuthoritativeState`] arrives, [`SavedMoves::reconcile`] compares the rows.
//! 3. If they differ, it gets a [`Replay`]: it restores the state, runs the later moves again, and
//!    hands them back to [`SavedMoves::finish`].
//!
//! One that predicts other actors too goes by ticks, which its [`Lead`] keeps ahead of the server's:
//!
//! 1. It keeps its moves in a [`MoveLog`], and each [`Member`] of its [`PredictedSet`] after each tick.
//! 2. [`Member::judge`] compares the server's state with the one kept for its tick.
//! 3. If any member was wrong, it restores them all and runs the later ticks again.
//!
//! On the server, a [`RewindHistory`] gives an actor as a client saw it. [`UnpredictedFields`] finds a
//! common mistake in a game's moves.

#[cfg(test)]
mod fixture;
mod forwarded;
mod lead;
mod member;
mod move_log;
mod remainder;
mod rewind;
mod running;
mod saved_moves;
mod set;
mod side_effects;
mod spawns;
mod state;
mod stats;
mod unpredicted;

pub use stats::PredictionStats;

pub(crate) use lead::{Lead, LinkTimes};
pub(crate) use member::{Member, Review};
pub(crate) use move_log::{LoggedMove, MoveLog};
pub(crate) use remainder::{Remainder, clamp_predicted};
pub(crate) use rewind::{RewindHistory, SendTime, viewpoint_at};
pub(crate) use running::RunningMove;
pub(crate) use saved_moves::{Replay, SavedMoves};
pub(crate) use set::{MemberKey, PredictedSet};
pub(crate) use side_effects::{SideEffect, SideEffects, Wait};
pub(crate) use spawns::{PredictedSpawn, PredictedSpawns};
pub(crate) use state::{AuthoritativeState, Mismatch, PredictedState};
pub(crate) use unpredicted::UnpredictedFields;
