//! Why a client has, or lacks, the server's value of a field.

use std::fmt::{self, Display};

use crate::schema::{AnyId, ClientId};

/// The answer of [`Server::explain`](crate::Server::explain). It prints as a sentence.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The actor.
    pub actor: AnyId,
    /// Such as `Pawn.health`.
    pub field: String,
    /// The client.
    pub client: ClientId,
    /// The first thing that is in the way.
    pub reason: Reason,
}

/// Where a field stands between the server and one client.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub enum Reason {
    /// The client has acknowledged the server's value, as quantised.
    UpToDate,
    /// The client does not get the actor.
    NotRelevant(Irrelevance),
    /// The field's condition, which is this text, is false for the client.
    ConditionFalse(&'static str),
    /// The field is `from = owner`, and this client owns the actor.
    WrittenByOwner,
    /// The actor is temporary or optional, and nothing more is sent about it.
    Finished,
    /// The value cannot be sent, for this reason.
    Unsendable(String),
    /// The actor is dormant.
    Dormant,
    /// The actor waits for its turn, which comes so many times a second.
    HeldByUpdateRate(f32),
    /// The client's own extrapolation is within the location's `tolerance`.
    WithinTolerance,
    /// The client has lost its connection, and may resume.
    Interrupted,
    /// The client's budget has passed the actor over for so many ticks.
    ShortOfBandwidth(u64),
    /// It goes out with the next send, or the next check of relevancy.
    AboutToBeSent,
    /// It has been sent.
    AwaitingAck,
    /// It is a level actor, and the client has not said that it has placed it, or has unloaded it.
    NotPlaced,
    /// The field is too large for a packet, and waits for so many bytes of large fields to be sent.
    InTransfer(u64),
    /// The field was added after this version of the game, which the client has.
    UnknownToVersion(u32),
}

/// The rule by which an actor is not relevant to a client.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub enum Irrelevance {
    /// Its type is not in the schema.
    Unregistered,
    /// Its remote role is none.
    NoRemoteRole,
    /// It was torn off.
    TornOff,
    /// The game has overridden its relevancy for this client.
    Overridden,
    /// It is in these groups, and the client is in none of them.
    NotInGroup(Vec<u64>),
    /// It is attached to this actor, which is not relevant by that rule.
    Base(AnyId, Box<Irrelevance>),
    /// It is for its owner only.
    OwnerOnly,
    /// It is hidden, does not block players, and cannot be heard from where the client is.
    Hidden,
    /// Where the client is matters, and it has no viewer with a location.
    NoViewer,
    /// It is too far from the client's nearest viewer.
    #[non_exhaustive]
    OutOfRange {
        /// How far.
        distance: f32,
        /// Its cull distance.
        limit: f32,
    },
    /// The game's sight test says no.
    OutOfSight,
    /// The client's build lacks its type.
    UnknownType,
}

impl Display for Irrelevance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unregistered => f.write_str("its type is not in the schema"),
            Self::NoRemoteRole => f.write_str("its remote role is none"),
            Self::TornOff => f.write_str("it was torn off"),
            Self::Overridden => f.write_str("`override_relevancy` says so"),
            Self::NotInGroup(groups) => {
                write!(f, "the client is in none of its groups, {groups:?}")
            }
            Self::Base(base, rule) => {
                write!(f, "it is attached to {base}, which is not, because {rule}")
            }
            Self::OwnerOnly => f.write_str("it is `owner_only`"),
            Self::Hidden => f.write_str("it is hidden"),
            Self::NoViewer => f.write_str(
                "the client has no viewer with a location; see `set_viewer`, or `ViewerOf` in Bevy",
            ),
            Self::OutOfRange { distance, limit } => {
                write!(f, "it is {distance:.1} away and its cull distance is {limit}")
            }
            Self::OutOfSight => f.write_str("the sight test says no"),
            Self::UnknownType => f.write_str("the client's build lacks its type"),
        }
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { actor, field, client, reason } = self;
        write!(f, "{field} of {actor} ")?;
        match reason {
            Reason::NotPlaced => write!(f, "waits for {client} to call `place` for the actor"),
            Reason::UpToDate => write!(f, "is up to date on {client}"),
            Reason::NotRelevant(rule) => {
                write!(f, "is not sent to {client}: the actor is not relevant, because {rule}")
            }
            Reason::ConditionFalse(text) => {
                write!(f, "is not sent to {client}: its condition `{text}` is false")
            }
            Reason::WrittenByOwner => write!(f, "is written by {client}, its owner"),
            Reason::Finished => write!(
                f,
                "is no longer sent to {client}: the actor is temporary, or optional and was skipped"
            ),
            Reason::Unsendable(why) => write!(f, "cannot be sent to {client}: {why}"),
            Reason::Dormant => {
                write!(f, "is not sent to {client} while the actor is dormant; see `flush`")
            }
            Reason::HeldByUpdateRate(rate) => {
                write!(f, "is held back from {client} by its update rate, {rate} a second")
            }
            Reason::WithinTolerance => {
                write!(f, "is not sent to {client}, whose extrapolation is within its tolerance")
            }
            Reason::Interrupted => write!(f, "waits for {client} to resume"),
            Reason::ShortOfBandwidth(ticks) => {
                write!(f, "has waited {ticks} ticks for {client} to have bandwidth")
            }
            Reason::InTransfer(bytes) => {
                write!(f, "is large, and waits for {bytes} more bytes to be sent to {client}")
            }
            Reason::UnknownToVersion(version) => {
                write!(f, "is not sent to {client}, which has version {version} of the game")
            }
            Reason::AboutToBeSent => write!(f, "is about to be sent to {client}"),
            Reason::AwaitingAck => {
                write!(f, "was sent to {client}, and awaits its acknowledgement")
            }
        }
    }
}
