//! The engine that holds the values of a world's entities, and which entity has which slot.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::interest::Slot;
use crate::schema::AnyId;
use crate::state::{EntityKey, Fields, FieldsMut, Store};

/// An engine's entities, as a server or a client reaches them.
pub trait Ecs: Store + Any {
    /// On a client: makes an entity without components, for one of the server's.
    fn spawn(&mut self, id: AnyId) -> EntityKey;

    /// On a client: none of the entities that it has made is wanted any more.
    fn clear(&mut self);
}

struct Hosted {
    key: EntityKey,
    /// The places of the components that may have changed since the last capture for all clients. It is atomic
    /// because entities are captured on several threads.
    touched: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Hosting {
    ecs: Option<Box<dyn Ecs>>,
    /// By slot. It stays empty in a world of actors.
    entities: Vec<Option<Hosted>>,
}

impl Hosting {
    pub(crate) fn replace_ecs(&mut self, ecs: Option<Box<dyn Ecs>>) -> Option<Box<dyn Ecs>> {
        std::mem::replace(&mut self.ecs, ecs)
    }

    pub(crate) fn ecs(&self) -> Option<&dyn Ecs> {
        self.ecs.as_deref()
    }

    pub(crate) fn ecs_mut(&mut self) -> Option<&mut dyn Ecs> {
        self.ecs.as_deref_mut()
    }

    #[inline]
    fn get(&self, slot: Slot) -> Option<&Hosted> {
        self.entities.get(slot.index())?.as_ref()
    }

    /// `None` for an actor.
    #[inline]
    pub(crate) fn key(&self, slot: Slot) -> Option<EntityKey> {
        Some(self.get(slot)?.key)
    }

    pub(crate) fn insert(&mut self, slot: Slot, key: EntityKey) {
        if self.entities.len() <= slot.index() {
            self.entities.resize_with(slot.index() + 1, || None);
        }
        self.entities[slot.index()] = Some(Hosted { key, touched: AtomicU64::new(u64::MAX) });
    }

    pub(super) fn release(&mut self, slot: Slot) {
        if let Some(hosted) = self.entities.get_mut(slot.index()) {
            *hosted = None;
        }
    }

    #[inline]
    pub(super) fn fields(&self, slot: Slot) -> Option<Fields<'_>> {
        Some(Fields::Entity(self.ecs.as_deref()?, self.key(slot)?))
    }

    #[inline]
    pub(super) fn fields_mut(&mut self, slot: Slot) -> Option<FieldsMut<'_>> {
        let key = self.key(slot)?;
        Some(FieldsMut::Entity(self.ecs.as_deref_mut()?, key))
    }

    #[inline]
    pub(crate) fn touched(&self, slot: Slot) -> u64 {
        self.get(slot).map_or(u64::MAX, |hosted| hosted.touched.load(Ordering::Relaxed))
    }

    /// Only one thread is at a slot at a time.
    #[inline]
    pub(crate) fn set_touched(&self, slot: Slot, places: u64) {
        if let Some(hosted) = self.get(slot) {
            hosted.touched.store(places, Ordering::Relaxed);
        }
    }
}
