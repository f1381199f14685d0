//! Why a client last went back to an earlier state.

use std::fmt::{self, Display};

use super::Correction;
use crate::schema::AnyId;

/// What [`Client::explain_rollback`](crate::Client::explain_rollback) gives.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Rollback {
    /// What began it. If several things did, it is the earliest.
    pub cause: RollbackCause,
    /// The ticks that ran again; or the moves, if the client predicts only its own actors.
    pub depth: u64,
}

/// What began a [`Rollback`].
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub enum RollbackCause {
    /// The server had another value.
    Field(Correction),
    /// Another client's move had other arguments than were assumed.
    #[non_exhaustive]
    Input {
        /// The actor that it was called on.
        actor: AnyId,
        /// Such as `Kart::drive`.
        rpc: String,
    },
    /// The client began to predict this actor, and had to bring it up to the present.
    Joined(AnyId),
}

impl Display for Rollback {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rolled back by {}: ", self.depth)?;
        match &self.cause {
            RollbackCause::Field(correction) => correction.fmt(f),
            RollbackCause::Input { actor, rpc } => {
                write!(f, "the arguments of `{rpc}` on {actor} had changed")
            }
            RollbackCause::Joined(actor) => write!(f, "{actor} began to be predicted"),
        }
    }
}
