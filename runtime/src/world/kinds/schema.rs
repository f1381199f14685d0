//! The list of a game's actor types, and its versions.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::sync::Arc;

use super::kind::Blueprint;
use super::{Actor, CallType, ComponentType, EntityTypes, Kind, Predicted, RpcInfo, export};
use crate::schema::{Dialect, ExportedSchema, Note};
use crate::wire::Version;

/// The actor types of one game. A server and its clients must have the same, but for what a later
/// [version](Self::version) has added and for types with `remote_role = none`.
///
/// They are compared when a client connects: type and field names, field types, quantisers,
/// defaults and RPC signatures. The order of registration does not matter.
#[derive(Clone)]
pub struct Schema {
    game: String,
    version: Version,
    accept_since: Option<Version>,
    /// In the order of their numbers on the wire.
    kinds: Vec<Arc<Kind>>,
    /// Types of the game that its peer lacks.
    unnumbered: Vec<TypeId>,
    entities: Arc<EntityTypes>,
}

/// Keeps the number of a type that only a replay's game had.
#[derive(crate::Actor, Default)]
#[actor(remote_role = none, transient)]
struct Absent;

impl Schema {
    /// A schema without types, for the game called `game`.
    pub fn new(game: impl Into<String>) -> Self {
        Self {
            game: game.into(),
            version: Version::FIRST,
            accept_since: None,
            kinds: Vec::new(),
            unnumbered: Vec::new(),
            entities: Arc::default(),
        }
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
    fn with_kind(mut self, blueprint: &'static Blueprint) -> Self {
        if self.kinds.iter().all(|kind| kind.type_id != blueprint.type_id) {
            self.kinds.push(Arc::new(Kind::new(blueprint, Version::NEWEST)));
            self.sort();
        }
        self
    }

    fn sort(&mut self) {
        self.kinds.sort_by(|a, b| (&a.description, a.path).cmp(&(&b.description, b.path)));
    }

    /// The game's own version, which is 1 by default. Saves and replays record it.
    ///
    /// What a patch adds gets `since` with this number. A client whose schema has a lower version
    /// behaves as one that was built before, which is how to test a patch.
    ///
    /// ```
    /// # use netrole::prelude::*;
    /// # use netrole::sim::{Link, Sim};
    /// #[derive(Actor, Default)]
    /// struct Pawn {
    ///     #[replicate]
    ///     health: u8,
    ///     #[replicate(since = 2)]
    ///     hunger: u8,
    /// }
    ///
    /// let schema = Schema::new("island").version(2).accept_since(1).with::<Pawn>();
    /// let mut sim = Sim::new(Server::new(&schema, ServerConfig::default()), 1);
    /// let old = sim.connect_as(&schema.version(1), Link::new(), ClientConfig::default())?;
    /// let pawn = sim.server_mut().spawn(Pawn { health: 9, hunger: 5 });
    /// sim.settle()?;
    /// assert_eq!(sim.client(old).get(pawn).map(|pawn| (pawn.health, pawn.hunger)), Some((9, 0)));
    /// # Ok::<(), netrole::sim::SimError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Unless it is from 1 to `u32::MAX - 1`.
    #[must_use]
    #[track_caller]
    pub fn version(self, version: u32) -> Self {
        assert!((1..u32::MAX).contains(&version), "a version must be from 1 to `u32::MAX - 1`");
        Self { version: Version(version), ..self }
    }

    /// The oldest version that a server admits. By default, and at most, that is its own.
    #[must_use]
    pub fn accept_since(self, version: u32) -> Self {
        Self { accept_since: Some(Version(version.max(1))), ..self }
    }

    pub(crate) fn game(&self) -> &str {
        &self.game
    }

    pub(crate) fn own_version(&self) -> Version {
        self.version
    }

    pub(crate) fn oldest_version(&self) -> Version {
        self.accept_since.map_or(self.version, |oldest| oldest.min(self.version))
    }

    /// Something whose `since` is above the schema's version, with that.
    pub(crate) fn premature(&self) -> Option<&(u32, String)> {
        let mut additions = self.kinds.iter().flat_map(|kind| &kind.additions);
        additions.find(|(since, _)| !self.version.knows(*since))
    }

    /// Of each run of accepted versions that have one description, the last. They are in ascending order.
    pub(crate) fn revisions(&self) -> BTreeSet<Version> {
        let additions = self.kinds.iter().flat_map(|kind| &kind.additions);
        let before = additions.map(|(since, _)| Version(since - 1));
        let accepted = self.oldest_version()..=self.version;
        before.chain([self.version]).filter(|version| accepted.contains(version)).collect()
    }

    /// The schema as a build of `version` had it.
    pub(crate) fn at(&self, version: Version) -> Self {
        let mut older = Self { version, kinds: Vec::new(), ..self.clone() };
        for kind in &self.kinds {
            match version.knows(kind.evolution.since) {
                true => older.kinds.push(Kind::at(kind, version)),
                false => older.unnumbered.push(kind.type_id),
            }
        }
        older.sort();
        older
    }

    /// The schema without what is later than its own version.
    pub(crate) fn current(&self) -> Self {
        self.at(self.version)
    }

    /// For each type of `other` by its number, the number of the same type here.
    fn counterparts(&self, other: &ExportedSchema) -> Vec<Option<usize>> {
        other.counterparts(&ExportedSchema::new(self.description()))
    }

    /// For a client that has the `description`, and a revision for which [`Self::at`] gives `older`.
    pub(crate) fn dialect(&self, older: &Self, description: &ExportedSchema) -> Dialect {
        let own = |older: &Kind| self.kinds.iter().position(|kind| kind.type_id == older.type_id);
        let counterparts = older.counterparts(description).into_iter();
        let counterparts = counterparts.map(|kind| own(&older.kinds[kind?])).collect();
        let revision = if older.version == self.version { Version::NEWEST } else { older.version };
        Dialect::new(revision, description, (counterparts, self.kinds.len()))
    }

    /// The schema with the numbers that `other` gives to its types.
    pub(crate) fn numbered_as(&self, other: &ExportedSchema) -> Self {
        let counterparts = self.counterparts(other);
        let absent = Arc::new(Kind::new(&const { Blueprint::of::<Absent>() }, Version::NEWEST));
        let kinds = counterparts.iter().map(|own| own.map_or(&absent, |own| &self.kinds[own]));
        let mut numbered = Self { kinds: kinds.cloned().collect(), ..self.clone() };
        let others = (0..self.kinds.len()).filter(|own| !counterparts.contains(&Some(*own)));
        numbered.unnumbered.extend(others.map(|own| self.kinds[own].type_id));
        numbered
    }

    /// Whether a number only keeps the place of a type that a replay's game had.
    #[inline]
    pub(crate) fn is_absent(&self, kind: usize) -> bool {
        self.kinds[kind].type_id == TypeId::of::<Absent>()
    }

    /// Whether the game has registered a type that its peer lacks.
    pub(crate) fn is_unnumbered(&self, type_id: TypeId) -> bool {
        self.unnumbered.contains(&type_id)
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
        let needs = |rpc: &RpcInfo| rpc.is_forwarded || rpc.stand_in.is_some();
        let kind_needs =
            |kind: &Arc<Kind>| kind.predicted != Predicted::IfNamed || kind.known_rpcs().any(needs);
        self.kinds.iter().any(kind_needs) || self.entities.rpcs().iter().any(needs)
    }

    pub(super) fn description(&self) -> Vec<(String, String)> {
        let kinds = self.kinds.iter().flat_map(|kind| kind.description.iter().cloned());
        std::iter::once(("game".to_owned(), self.game.clone()))
            .chain(kinds)
            .chain(self.entities.description())
            .collect()
    }

    /// The part of [`Self::export`] that a handshake needs. It says nothing of what a server saves.
    pub(crate) fn introduction(&self) -> ExportedSchema {
        let mut exported = ExportedSchema::new(self.description());
        for name in export::unsent_types(self) {
            exported.note(Note::Unsent, name, "");
        }
        exported
    }

    /// The schema apart from the game: to keep in a file, and to compare with another build's.
    pub fn export(&self) -> ExportedSchema {
        export::export(self)
    }
}

impl Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.description()).finish()
    }
}
