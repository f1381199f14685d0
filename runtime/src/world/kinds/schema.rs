//! The list of a game's actor types, and the comparison of two builds' lists.

use std::fmt::{self, Debug};
use std::sync::Arc;

use super::kind::Blueprint;
use super::{Actor, CallType, ComponentType, EntityTypes, Kind, Predicted, RpcInfo};
use crate::schema::{ExportedSchema, SchemaDifference};

/// The actor types of one game. A server and its clients must have the same.
///
/// They are compared when a client connects: type and field names, field types, quantisers,
/// defaults and RPC signatures. The order of registration does not matter.
#[derive(Clone)]
pub struct Schema {
    game: String,
    kinds: Vec<Arc<Kind>>,
    entities: Arc<EntityTypes>,
}

impl Schema {
    /// A schema without types, for the game called `game`.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into(), kinds: Vec::new(), entities: Arc::default() }
    }

    pub(crate) fn of_entities(
        game: String,
        components: Vec<ComponentType>,
        calls: Vec<CallType>,
    ) -> Self {
        Self { entities: Arc::new(EntityTypes::new(components, calls)), ..Self::new(game) }
    }

    /// Adds an actor type. Adding one twice changes nothing.
    #[must_use]
    pub fn with<A: Actor>(self) -> Self {
        self.with_kind(&const { Blueprint::of::<A>() })
    }

    /// Not generic, or each of a game's types would get a copy of the sort.
    fn with_kind(mut self, blueprint: &Blueprint) -> Self {
        if self.kinds.iter().all(|kind| kind.type_id != blueprint.type_id) {
            self.kinds.push(Arc::new(Kind::new(blueprint)));
            self.kinds.sort_by(|a, b| (&a.description, a.path).cmp(&(&b.description, b.path)));
        }
        self
    }

    #[inline]
    pub(crate) fn kinds(&self) -> &[Arc<Kind>] {
        &self.kinds
    }

    #[inline]
    pub(crate) fn entities(&self) -> &EntityTypes {
        &self.entities
    }

    pub(crate) fn has_forwarded_moves(&self) -> bool {
        self.kinds.iter().any(|kind| kind.has_forwarded_moves)
            || self.entities.rpcs().iter().any(|rpc| rpc.is_forwarded)
    }

    /// Whether anything in it makes sense only for clients that are on the server's timeline.
    pub(crate) fn needs_timeline(&self) -> bool {
        let any_needs =
            |rpcs: &[RpcInfo]| rpcs.iter().any(|rpc| rpc.is_forwarded || rpc.stand_in.is_some());
        self.kinds.iter().any(|kind| kind.predicted != Predicted::IfNamed || any_needs(&kind.rpcs))
            || any_needs(self.entities.rpcs())
    }

    pub(crate) fn description(&self) -> Vec<(String, String)> {
        let kinds = self.kinds.iter().flat_map(|kind| kind.description.iter().cloned());
        std::iter::once(("game".to_owned(), self.game.clone()))
            .chain(kinds)
            .chain(self.entities.description())
            .collect()
    }

    /// The schema apart from the game: to keep in a file, and to compare with another build's.
    pub fn export(&self) -> ExportedSchema {
        ExportedSchema(self.description())
    }

    /// Names the first way in which a client's description differs from this one.
    pub(crate) fn difference(&self, theirs: Vec<(String, String)>) -> String {
        match self.export().differences(&ExportedSchema(theirs)).first() {
            Some(SchemaDifference::Changed { name, old, new }) => {
                format!("`{name}` is `{old}` on the server and `{new}` on the client")
            }
            Some(SchemaDifference::Removed(name)) => format!("`{name}` is only on the server"),
            Some(SchemaDifference::Added(name)) => format!("`{name}` is only on the client"),
            Some(SchemaDifference::Moved(name)) => {
                format!("`{name}` is declared in a different order on the server and the client")
            }
            None => "the client's fingerprint does not match its own description".to_owned(),
        }
    }
}

impl Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.description()).finish()
    }
}
