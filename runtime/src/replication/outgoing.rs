//! What game code has caused, and that must reach the other end in order.

use smallvec::SmallVec;

use super::{TimeScale, Viewpoint};
use crate::interest::Slot;
use crate::schema::{AnyId, ClientId};
use crate::state::Row;
use crate::wire::{BitWriter, Value, Version};

/// A call that is to be sent.
pub(crate) struct Call {
    pub(crate) slot: Slot,
    pub(crate) actor: AnyId,
    pub(crate) rpc: usize,
    pub(crate) is_reliable: bool,
    /// It was made before the actor's `begin_play` had returned.
    pub(crate) is_early: bool,
    /// The number that its answer will bear, if it has one.
    pub(crate) request: Option<u64>,
    /// One for each revision among its recipients.
    pub(crate) forms: SmallVec<[CallForm; 1]>,
    /// Empty unless they are being logged.
    pub(crate) shown: Vec<Value>,
    /// Empty on a client.
    pub(crate) recipients: Vec<ClientId>,
    pub(crate) viewpoint: Option<Viewpoint>,
    /// The last move that its client had made.
    pub(crate) last_move: u64,
}

/// A call as the peers of one [revision](crate::schema::Dialect::revision) read it.
pub(crate) struct CallForm {
    pub(crate) revision: Version,
    pub(crate) number: usize,
    pub(crate) arguments: BitWriter,
}

impl Call {
    /// For a recipient's revision. The server, and a recipient that has left, take any.
    pub(crate) fn form(&self, revision: Version) -> &CallForm {
        self.forms.iter().find(|form| form.revision == revision).unwrap_or(&self.forms[0])
    }
}

pub(crate) enum Outgoing {
    Call(Call),
    /// `to` is `None` for the server, and `result` for a refusal.
    Answer {
        to: Option<ClientId>,
        request: u64,
        result: Option<BitWriter>,
    },
    Level {
        epoch: u32,
        name: String,
    },
    LevelActorDestroyed(AnyId),
    /// Later calls with this id are on another actor.
    LevelActorUnloaded(AnyId, Slot),
    TimeScale(TimeScale),
    /// A client predicted that a move spawns so many actors, and must get each or hear that it will not.
    Predicted {
        by: ClientId,
        serial: u64,
        spawns: u8,
        has_run: bool,
    },
    /// On a client: an actor's `from = owner` fields as they were at the call that follows. `None` if
    /// the actor was running then, so that they are taken at the send.
    Write {
        actor: AnyId,
        values: Option<Row>,
    },
}

/// A level actor as it was loaded.
pub(crate) struct Placed {
    pub(crate) id: AnyId,
    pub(crate) slot: Slot,
    pub(crate) row: Row,
}
