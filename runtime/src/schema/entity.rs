//! Bevy's `Entity` as a value that can be sent. Each machine has its own, so an id goes in its place.
//!
//! A field is quantised without a context, however deep in its value an entity lies. So the plugin sets the
//! map for the thread, around each call into netrole.

use std::cell::RefCell;
use std::sync::Arc;

use bevy_ecs::entity::Entity;

use super::AnyId;
use crate::wire::{BitReader, BitWriter, Capture, Exact, Malformed, Rule, Shape, Value, Wire};

/// Translates between one world's entities and the ids that all machines share.
pub trait EntityMap: Send + Sync {
    /// `None` for an entity that is not replicated.
    fn to_id(&self, entity: Entity) -> Option<AnyId>;

    /// For an id that names nothing here, an entity that is never alive.
    fn to_entity(&self, id: Option<AnyId>) -> Entity;
}

thread_local! {
    static CURRENT: RefCell<Option<Arc<dyn EntityMap>>> = const { RefCell::new(None) };
}

/// Has entities translated by a map on this thread, until it is dropped.
#[must_use]
pub struct Mapping(Option<Arc<dyn EntityMap>>);

impl Mapping {
    /// Takes the place of any earlier map for as long as it lasts.
    pub fn new(map: Arc<dyn EntityMap>) -> Self {
        Self(CURRENT.replace(Some(map)))
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

fn id_of(entity: Entity) -> AnyId {
    CURRENT.with_borrow(|map| map.as_ref()?.to_id(entity)).unwrap_or(AnyId::NOBODY)
}

impl Wire for Entity {
    type Repr = u64;

    fn show(rule: Rule<Exact>, entity: &Self) -> Value {
        AnyId::show(rule, &id_of(*entity))
    }

    fn describe(rule: Rule<Exact>, shape: &mut Shape) {
        shape.has_entities = true;
        AnyId::describe(rule, shape);
    }

    fn capture(_: Rule<Exact>, entity: &Self, _: &mut Capture) -> u64 {
        id_of(*entity).0
    }

    fn restore(_: Rule<Exact>, number: &u64) -> Result<Self, Malformed> {
        let id = Some(AnyId::from_bits(*number)).filter(|id| *id != AnyId::NOBODY);
        Ok(CURRENT
            .with_borrow(|map| map.as_ref().map_or(Self::PLACEHOLDER, |map| map.to_entity(id))))
    }

    fn write(rule: Rule<Exact>, number: &u64, writer: &mut BitWriter) {
        AnyId::write(rule, number, writer);
    }

    fn read(rule: Rule<Exact>, reader: &mut BitReader) -> Result<u64, Malformed> {
        AnyId::read(rule, reader)
    }

    fn references(number: &u64, found: &mut dyn FnMut(u64)) {
        found(*number);
    }
}
