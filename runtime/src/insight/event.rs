//! One spawn, update, call or close on the wire.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::schema::{AnyId, ClientId};
use crate::wire::Value;

/// Something that was sent or received about one actor.
// Replays of format 1 store these, so a new field needs a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The server's tick; for a call on a client, the newest that it has heard of.
    pub tick: u64,
    /// On the server, the client at the other end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<ClientId>,
    /// The actor.
    pub actor: AnyId,
    /// The name of its type.
    pub type_name: String,
    /// Its size, without what names the actor.
    pub bits: u64,
    /// What it was.
    pub action: Action,
}

/// What an [`Event`] was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Action {
    /// State that builds on nothing: the fields that differ from their defaults. It comes with each
    /// change until one is acknowledged.
    Spawn(Vec<FieldChange>),
    /// The fields that differ from what the client is known to have.
    Update(Vec<FieldChange>),
    /// An RPC or a move, with its name and arguments.
    Call(String, Vec<Value>),
    /// The client is told no more: the actor is destroyed, irrelevant, torn off or temporary.
    Close,
}

/// One field of a spawn or an update.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FieldChange {
    /// With the path of a flattened struct before it.
    pub name: String,
    /// Its size.
    pub bits: u64,
    /// The new value.
    pub value: Value,
}

impl Event {
    /// The fields of a spawn or an update.
    pub fn fields(&self) -> &[FieldChange] {
        if let Action::Spawn(fields) | Action::Update(fields) = &self.action { fields } else { &[] }
    }
}

impl Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let actor = format!("{}{}", self.type_name.escape_debug(), self.actor);
        match &self.action {
            Action::Spawn(_) => write!(f, "spawn {actor}"),
            Action::Update(_) => write!(f, "update {actor}"),
            Action::Close => write!(f, "close {actor}"),
            Action::Call(name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(Value::to_string).collect();
                write!(f, "call {actor}.{}({})", name.escape_debug(), arguments.join(", "))
            }
        }?;
        self.fields()
            .iter()
            .try_for_each(|field| write!(f, " {}={}", field.name.escape_debug(), field.value))
    }
}
