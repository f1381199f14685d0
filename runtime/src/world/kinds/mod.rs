//! The actor types that a world knows.

mod actor;
mod component;
mod entity_types;
mod export;
mod kind;
mod saved;
mod schema;
mod timer;

use std::any::TypeId;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;

pub use actor::{
    Actor, Casts, Event, Fallback, Hook, HookInfo, Methods, NoFieldIsMarkedState, Predicted, Reach,
    Rpc, RpcInfo, StandIn, Target,
};
pub use component::{CallType, ComponentType, Replicate};
pub use saved::{Evolution, FieldLoader, Stored};
pub use schema::Schema;
pub use timer::{TimerArguments, TimerMethod};

pub(crate) use entity_types::EntityTypes;
pub(crate) use kind::ENTITY;

pub(crate) use kind::Kind;

use crate::replication::MAX_COMPOSITIONS;
use crate::state::ComponentIndex;
use crate::wire::Version;

/// The types of the schema, and after them those of entities and any that the game has spawned without
/// registering, as they come.
pub(super) struct Kinds {
    schema: Schema,
    all: Vec<Arc<Kind>>,
    /// The schema's types as each older revision has them, in ascending order.
    older: Vec<(Version, Vec<Arc<Kind>>)>,
    indices: HashMap<TypeId, usize>,
    compositions: HashMap<Box<[ComponentIndex]>, usize>,
    has_rewind: bool,
    needs_timeline: bool,
}

impl Kinds {
    pub(super) fn new(schema: &Schema) -> Self {
        let all = schema.kinds().to_vec();
        let components = schema.entities().components().iter().map(|component| &component.codec);
        let mut codecs = schema.kinds().iter().map(|kind| &kind.codec).chain(components);
        Self {
            schema: schema.clone(),
            older: Vec::new(),
            indices: all.iter().map(|kind| kind.type_id).zip(0..).collect(),
            compositions: HashMap::default(),
            has_rewind: codecs.any(|codec| codec.descriptor().rewound != 0),
            needs_timeline: schema.needs_timeline(),
            all,
        }
    }

    /// Only a server speaks to other versions than its own.
    pub(super) fn add_older_revisions(&mut self) {
        let (schema, all) = (&self.schema, self.schema.kinds());
        let revisions = schema.revisions().into_iter().filter(|it| *it < schema.own_version());
        let at = |revision| (revision, all.iter().map(|kind| Kind::at(kind, revision)).collect());
        self.older = revisions.map(at).collect();
    }

    #[inline]
    pub(super) fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether any type of the schema has a `rewind` field.
    pub(super) fn has_rewind(&self) -> bool {
        self.has_rewind
    }

    pub(super) fn needs_timeline(&self) -> bool {
        self.needs_timeline
    }

    pub(super) fn index_of<A: 'static>(&self) -> Option<usize> {
        self.indices.get(&TypeId::of::<A>()).copied()
    }

    /// The index of a type that is in the schema.
    pub(super) fn registered<A: 'static>(&self) -> Option<usize> {
        self.index_of::<A>().filter(|index| *index < self.schema.kinds().len())
    }

    /// The indices of the types that are not in the schema.
    pub(super) fn unregistered(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|index| !self.is_registered(*index))
    }

    #[inline]
    pub(super) fn is_registered(&self, index: usize) -> bool {
        index < self.schema.kinds().len() || self.all[index].is_entity()
    }

    /// The type of the entities that have room for these components, which are in ascending order. `None` if
    /// that would pass a limit.
    pub(super) fn compose(&mut self, components: &[ComponentIndex]) -> Option<usize> {
        if let Some(index) = self.compositions.get(components) {
            return Some(*index);
        }
        let types = self.schema.entities();
        if !types.fit(components) || self.compositions.len() == MAX_COMPOSITIONS {
            return None;
        }
        self.compositions.insert(components.into(), self.all.len());
        self.all.push(Arc::new(Kind::of_entity(types, components)));
        Some(self.all.len() - 1)
    }

    /// Adds a type that is not in the schema, and returns its index.
    pub(super) fn adopt<A: Actor>(&mut self) -> usize {
        self.indices.insert(TypeId::of::<A>(), self.all.len());
        self.all.push(Arc::new(Kind::new(&const { kind::Blueprint::of::<A>() }, Version::NEWEST)));
        self.all.len() - 1
    }

    /// A type as the clients of a revision have it. Any other than those of the schema is the same for all.
    #[inline]
    pub(super) fn at(&self, index: usize, revision: Version) -> &Kind {
        let older = self.older.iter().find(|(last, _)| revision <= *last);
        older.and_then(|(_, kinds)| kinds.get(index)).unwrap_or(&self.all[index])
    }

    pub(super) fn shared(&self, index: usize) -> Arc<Kind> {
        Arc::clone(&self.all[index])
    }

    /// Each type with its index.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, &Kind)> {
        self.all.iter().map(|kind| &**kind).enumerate()
    }
}

impl Index<usize> for Kinds {
    type Output = Kind;

    #[inline]
    fn index(&self, index: usize) -> &Kind {
        &self.all[index]
    }
}
