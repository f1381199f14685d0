//! The components of entities, which stay where an engine keeps them.

use super::{RowWriter, Writes};
use crate::schema::Erased;

/// A type of component, by its place among the schema's.
pub type ComponentIndex = u16;

/// An engine's own name for an entity. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EntityKey(pub u64);

impl EntityKey {
    /// No engine has an entity of this name.
    pub(crate) const NONE: Self = Self(0);
}

/// Reaches components in place. Each is given as the struct that derives `Replicate`, and none of
/// these methods may run the game's code.
pub trait Store: Send + Sync {
    /// Whether the entity is still there.
    fn contains(&self, entity: EntityKey) -> bool;

    /// Gives `visit` a component, and says whether the entity has one.
    fn read(
        &self,
        entity: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&Erased),
    ) -> bool;

    /// [`Self::read`] with `quantize`, which a store that knows the component's type can do without.
    fn quantize(
        &self,
        entity: EntityKey,
        component: ComponentIndex,
        row: &mut RowWriter,
        quantize: fn(&Erased, &mut RowWriter),
    ) -> bool {
        self.read(entity, component, &mut |value| quantize(value, row))
    }

    /// As [`Self::read`], and the component counts as changed.
    fn write(
        &mut self,
        entity: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool;

    /// As [`Self::write`], for a change that the game is not to notice.
    fn write_quietly(
        &mut self,
        entity: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool {
        self.write(entity, component, visit)
    }

    /// Makes each of `writes` whose entity has the component.
    fn write_all(&mut self, component: ComponentIndex, writes: &mut Writes) {
        for (index, entity) in writes.entities().iter().enumerate() {
            self.write(*entity, component, &mut |value| writes.apply_erased(index, value));
        }
    }

    /// Adds a component that the entity lacks.
    fn insert(&mut self, entity: EntityKey, component: ComponentIndex, value: Box<Erased>);

    /// Takes a component away, if the entity has it.
    fn remove(&mut self, entity: EntityKey, component: ComponentIndex);
}

/// One entity's components apart from any engine, such as a snapshot for a rollback.
#[derive(Default)]
pub(crate) struct Bundle(Vec<(ComponentIndex, Box<Erased>)>);

impl Bundle {
    /// A bundle answers to any key.
    pub(super) const KEY: EntityKey = EntityKey::NONE;
}

impl Store for Bundle {
    fn contains(&self, _: EntityKey) -> bool {
        true
    }

    fn read(
        &self,
        _: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&Erased),
    ) -> bool {
        let found = self.0.iter().find(|(other, _)| *other == component);
        found.map(|(_, value)| visit(&**value)).is_some()
    }

    fn write(
        &mut self,
        _: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool {
        let found = self.0.iter_mut().find(|(other, _)| *other == component);
        found.map(|(_, value)| visit(&mut **value)).is_some()
    }

    fn insert(&mut self, _: EntityKey, component: ComponentIndex, value: Box<Erased>) {
        self.0.push((component, value));
    }

    fn remove(&mut self, _: EntityKey, component: ComponentIndex) {
        self.0.retain(|(other, _)| *other != component);
    }
}
