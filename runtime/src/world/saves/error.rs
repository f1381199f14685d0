//! Why a save cannot be written or read, and what it has left out.

use std::fmt::{self, Display};

use crate::schema::AnyId;
use crate::wire::Mismatch;
use crate::world::Error;

/// Why a save cannot be written or read. Nothing has changed in any world.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The reader or the writer failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is some other file.
    #[error("it is not a netrole save")]
    NotASave,
    /// A later release wrote it, in this format.
    #[error("it is a save of format {0}, which a later release of netrole wrote")]
    LaterFormat(u16),
    /// It ends early.
    #[error("the save was cut short")]
    Cut,
    /// A checksum is wrong, or its content makes no sense.
    #[error("the save is damaged: {0}")]
    Damaged(&'static str),
    /// It is a save of the game with this name.
    #[error("it is a save of another game, {0:?}")]
    OtherGame(String),
    /// A later version of the game wrote it. This one would lose what that has added.
    #[error("it was saved by version {saved} of the game, and this is version {current}")]
    #[non_exhaustive]
    LaterVersion {
        /// The save's.
        saved: u32,
        /// The schema's.
        current: u32,
    },
    /// [`Server::load_actor`](crate::Server::load_actor) was given a whole world.
    #[error("it is a save of a whole world; use `Server::restore`")]
    IsAWorld,
    /// [`Server::restore`](crate::Server::restore) was given one actor.
    #[error("it is a save of one actor; use `load_actor`")]
    IsAnActor,
    /// A stored value cannot be what the game now has in its place, and no `migrate` method took it.
    #[error("`{}` of actor {actor} cannot be loaded: {reason}", name.escape_debug())]
    #[non_exhaustive]
    Unfit {
        /// The actor, by its id in the save.
        actor: AnyId,
        /// The field or the type.
        name: String,
        /// What is wrong with the value.
        reason: Mismatch,
    },
    /// A value could not be saved, or could not be read back, for this reason.
    #[error("the world cannot be saved: {0}")]
    Unsavable(String),
    /// The world refused, as when the actor is not there or a level actor's key is taken.
    #[error(transparent)]
    Game(#[from] Error),
}

/// Something that a save cannot hold, with how often it was met.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Omission {
    /// Actors of this type have timers that are closures.
    Closures(&'static str, usize),
    /// Actors of this type exist, and it is not in the schema.
    Unregistered(&'static str, usize),
    /// Actors of this type belong to a client that has no account. They are saved without an owner.
    Owners(&'static str, usize),
}

impl Display for Omission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Closures(name, count) => write!(
                f,
                "timers of `{name}` that are closures were not saved ({count}); declare them with `#[on(timer)]`"
            ),
            Self::Unregistered(name, count) => write!(
                f,
                "actors of `{name}` were not saved ({count}); add it to the schema, or make it `transient`"
            ),
            Self::Owners(name, count) => write!(
                f,
                "actors of `{name}` were saved without their client ({count}); give that an account with `set_account`"
            ),
        }
    }
}
