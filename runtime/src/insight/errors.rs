//! Calls that did not run, and predictions that were wrong.

use std::fmt::{self, Display};

use crate::schema::{AnyId, ClientId};
use crate::wire::Value;

/// Why a call did not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub enum DropReason {
    /// The actor was destroyed, or the client does not have it.
    NoSuchActor,
    /// The caller was not at the top of the actor's owner chain when the call arrived.
    NotOwner,
    /// Its validator said no.
    Rejected,
    /// It is unreliable, and the budget had no room for it in time.
    NoBandwidth,
    /// It is a move, and over a second of them were waiting.
    TooLate,
    /// It is a move from a client whose clock is ahead, or the second in one tick.
    TooFast,
    /// It is a move, and the game is paused.
    Paused,
    /// It is a move that came after the server had run another in its place.
    Replaced,
}

/// An RPC or a move that was dropped on this machine. Those lost on the way are not known.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct DroppedCall {
    /// The actor that it was called on.
    pub actor: AnyId,
    /// Such as `Pawn::fire`, if the actor is still here.
    pub rpc: Option<String>,
    /// On the server, the client that made it or was to get it.
    pub client: Option<ClientId>,
    /// Why.
    pub reason: DropReason,
}

impl Display for DroppedCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peer = self.client.map(|client| format!(" ({client})")).unwrap_or_default();
        let call = self.rpc.as_ref().map_or("a call".to_owned(), |rpc| format!("`{rpc}`"));
        write!(f, "{call} on {}{peer} was dropped: ", self.actor)?;
        f.write_str(match self.reason {
            DropReason::NoSuchActor => "the actor is not here",
            DropReason::NotOwner => "the caller does not own the actor",
            DropReason::Rejected => "its validator said no",
            DropReason::NoBandwidth => "it is unreliable, and there was no bandwidth for it",
            DropReason::TooLate => "over a second of moves were waiting",
            DropReason::TooFast => {
                "its client has made it twice in one tick, or ticks faster than the server"
            }
            DropReason::Paused => "the game is paused",
            DropReason::Replaced => "it was missing, and the server ran another in its place",
        })
    }
}

/// One field in which the server's result differed from a client's prediction.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Correction {
    /// The server's tick.
    pub tick: u64,
    /// The actor.
    pub actor: AnyId,
    /// Such as `Pawn.position`. For what the actor is attached to it is `Pawn's base`.
    pub field: String,
    /// What the client had after the same move or tick.
    pub predicted: Value,
    /// What the server had.
    pub actual: Value,
}

impl Display for Correction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tick, actor, field, predicted, actual } = self;
        let [predicted, actual] = predicted.differing_parts(actual);
        write!(
            f,
            "{field} of {actor} was predicted to be {predicted}, and was {actual} in the server's tick {tick}"
        )
    }
}
