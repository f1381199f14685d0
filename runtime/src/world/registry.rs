//! The list of a game's actor types, and the comparison of two builds' lists.

use std::any::TypeId;
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::{Actor, Kind};
use crate::schema::fingerprint;

/// The actor types of one game. A server and its clients must have the same.
///
/// They are compared when a client connects: type and field names, field types, quantisers,
/// defaults and RPC signatures. The order of registration does not matter.
#[derive(Clone)]
pub struct Schema {
    game: String,
    kinds: Vec<Arc<Kind>>,
}

impl Schema {
    /// A schema without types, for the game called `game`.
    pub fn new(game: impl Into<String>) -> Self {
        Self { game: game.into(), kinds: Vec::new() }
    }

    /// Adds an actor type. Adding one twice changes nothing.
    #[must_use]
    pub fn with<A: Actor>(mut self) -> Self {
        if self.kinds.iter().all(|kind| kind.type_id != TypeId::of::<A>()) {
            self.kinds.push(Arc::new(Kind::of::<A>()));
            self.kinds.sort_by(|a, b| (&a.description, a.path).cmp(&(&b.description, b.path)));
        }
        self
    }

    pub(crate) fn kinds(&self) -> &[Arc<Kind>] {
        &self.kinds
    }

    pub(crate) fn description(&self) -> Vec<(String, String)> {
        let kinds = self.kinds.iter().flat_map(|kind| kind.description.iter().cloned());
        std::iter::once(("game".to_owned(), self.game.clone())).chain(kinds).collect()
    }

    pub(crate) fn fingerprint(&self) -> u64 {
        let description = self.description();
        fingerprint(description.iter().flat_map(|(name, text)| [name.as_bytes(), text.as_bytes()]))
    }

    /// Names the first way in which a client's description differs from this one.
    pub(crate) fn difference(&self, theirs: &[(String, String)]) -> String {
        let ours = self.description();
        let lacks =
            |side: &[(String, String)], name: &str| side.iter().all(|(other, _)| other != name);
        let pairs =
            (0..ours.len().max(theirs.len())).map(|line| (ours.get(line), theirs.get(line)));
        match pairs.into_iter().find(|(ours, theirs)| ours != theirs) {
            Some((Some((name, ours)), Some((other, theirs)))) if name == other => {
                format!("`{name}` is `{ours}` on the server and `{theirs}` on the client")
            }
            Some((Some((name, _)), _)) if lacks(theirs, name) => {
                format!("`{name}` is only on the server")
            }
            Some((_, Some((name, _)))) if lacks(&ours, name) => {
                format!("`{name}` is only on the client")
            }
            Some((Some((name, _)), _) | (_, Some((name, _)))) => {
                format!("`{name}` is declared in a different order on the server and the client")
            }
            _ => "the client's fingerprint does not match its own description".to_owned(),
        }
    }
}

impl Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.description()).finish()
    }
}
