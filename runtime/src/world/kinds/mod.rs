//! The actor types that a world knows.

mod actor;
mod kind;
mod schema;

use std::any::TypeId;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;

pub use actor::{
    Actor, Casts, Event, Fallback, Hook, HookInfo, Methods, NoFieldIsMarkedState, Predicted, Reach,
    Rpc, RpcInfo, StandIn, Target,
};
pub use schema::Schema;

pub(super) use kind::Kind;

/// The types of the schema, and after them any that the game has spawned without registering.
pub(super) struct Kinds {
    schema: Schema,
    all: Vec<Arc<Kind>>,
    indices: HashMap<TypeId, usize>,
    has_rewind: bool,
    needs_timeline: bool,
}

impl Kinds {
    pub(super) fn new(schema: &Schema) -> Self {
        let all = schema.kinds().to_vec();
        Self {
            schema: schema.clone(),
            indices: all.iter().map(|kind| kind.type_id).zip(0..).collect(),
            has_rewind: all.iter().any(|kind| kind.codec.descriptor().rewound != 0),
            needs_timeline: schema.needs_timeline(),
            all,
        }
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
        self.schema.kinds().len()..self.all.len()
    }

    /// Adds a type that is not in the schema, and returns its index.
    pub(super) fn adopt<A: Actor>(&mut self) -> usize {
        self.indices.insert(TypeId::of::<A>(), self.all.len());
        self.all.push(Arc::new(Kind::new(&const { kind::Blueprint::of::<A>() })));
        self.all.len() - 1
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
