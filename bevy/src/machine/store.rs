//! A world's components, as netrole reaches them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::prelude::*;
use netrole::AnyId;
use netrole::ecs::{ComponentIndex, Ecs, EntityKey, Mapping, Store};

use super::EntityIds;
use crate::registry::{Erased, Types, Written};

pub(crate) fn key_of(entity: Entity) -> EntityKey {
    EntityKey(entity.to_bits())
}

#[inline]
pub(crate) fn entity_of(key: EntityKey) -> Option<Entity> {
    Entity::try_from_bits(key.0)
}

/// The order in which an entity's components are inserted and removed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Data,
    /// Observers mostly wait for one of these, and then look at the rest.
    Marker,
    /// An insertion may have brought a required component that the server has removed.
    Removal,
}

/// Entities go by their indices, which mostly rise as they are spawned.
type Place = (u32, Entity, Phase, ComponentIndex);

pub(crate) struct WorldStore {
    /// The game's during a call into netrole, and an empty one otherwise.
    world: World,
    types: Arc<Types>,
    ids: Arc<EntityIds>,
    /// Insertions and removals run the game's observers, so they wait here until netrole has returned.
    staged: BTreeMap<Place, Option<Box<Erased>>>,
    /// The entities of a replay's earlier client.
    abandoned: Vec<Entity>,
}

impl WorldStore {
    pub(crate) fn new(types: Arc<Types>, is_client: bool) -> Self {
        let ids = Arc::new(EntityIds::new(is_client));
        Self { world: World::new(), types, ids, staged: BTreeMap::new(), abandoned: Vec::new() }
    }

    pub(super) fn swap_world(&mut self, world: &mut World) {
        std::mem::swap(&mut self.world, world);
    }

    /// The game's world, for a callback from netrole.
    pub(crate) fn world(&self) -> &World {
        &self.world
    }

    pub(crate) fn ids(&self) -> &Arc<EntityIds> {
        &self.ids
    }

    /// The next component to insert, or to remove if it has no value.
    pub(super) fn next_staged(&mut self) -> Option<(Entity, ComponentIndex, Option<Box<Erased>>)> {
        self.staged.pop_first().map(|((_, entity, _, component), value)| (entity, component, value))
    }

    pub(crate) fn take_abandoned(&mut self) -> Vec<Entity> {
        std::mem::take(&mut self.abandoned)
    }

    /// Those of a component's insertion and of its removal.
    fn places(&self, entity: Entity, component: ComponentIndex) -> [Place; 2] {
        let phase =
            if self.types.component(component).is_marker { Phase::Marker } else { Phase::Data };
        [phase, Phase::Removal].map(|phase| (entity.index_u32(), entity, phase, component))
    }

    /// Where a component is among the staged ones, if it is.
    #[inline]
    fn staged_place(&self, entity: Entity, component: ComponentIndex) -> Option<Place> {
        if self.staged.is_empty() {
            return None;
        }
        self.places(entity, component).into_iter().find(|place| self.staged.contains_key(place))
    }

    fn stage(&mut self, entity: Entity, component: ComponentIndex, value: Option<Box<Erased>>) {
        let [insertion, removal] = self.places(entity, component);
        let (place, other) =
            if value.is_some() { (insertion, removal) } else { (removal, insertion) };
        self.staged.remove(&other);
        self.staged.insert(place, value);
    }

    #[inline]
    fn change(
        &mut self,
        key: EntityKey,
        component: ComponentIndex,
        is_quiet: bool,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool {
        let Some(entity) = entity_of(key) else { return false };
        if let Some(staged) =
            self.staged_place(entity, component).and_then(|place| self.staged.get_mut(&place))
        {
            return staged.as_deref_mut().map(visit).is_some();
        }
        match (self.types.component(component).write)(&mut self.world, entity, is_quiet, visit) {
            Written::Absent => return false,
            Written::InPlace => {}
            Written::Replacement(value) => self.stage(entity, component, Some(value)),
        }
        true
    }
}

impl Store for WorldStore {
    fn contains(&self, key: EntityKey) -> bool {
        entity_of(key).is_some_and(|entity| self.world.get_entity(entity).is_ok())
    }

    fn read(
        &self,
        key: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&Erased),
    ) -> bool {
        let (Some(entity), access) = (entity_of(key), self.types.component(component)) else {
            return false;
        };
        // This may be another thread than the one that has set the map.
        let _mapping = access.has_entities.then(|| Mapping::new(self.ids.for_holder(entity)));
        match self.staged_place(entity, component) {
            Some(place) => self.staged[&place].as_deref().map(visit).is_some(),
            None => (access.read)(&self.world, entity, visit),
        }
    }

    fn write(
        &mut self,
        key: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool {
        self.change(key, component, false, visit)
    }

    fn write_quietly(
        &mut self,
        key: EntityKey,
        component: ComponentIndex,
        visit: &mut dyn FnMut(&mut Erased),
    ) -> bool {
        self.change(key, component, true, visit)
    }

    fn insert(&mut self, key: EntityKey, component: ComponentIndex, value: Box<Erased>) {
        if let Some(entity) = entity_of(key) {
            self.stage(entity, component, Some(value));
        }
    }

    fn remove(&mut self, key: EntityKey, component: ComponentIndex) {
        if let Some(entity) = entity_of(key) {
            self.stage(entity, component, None);
        }
    }
}

impl Ecs for WorldStore {
    fn spawn(&mut self, id: AnyId) -> EntityKey {
        let entity = self.world.spawn_empty().id();
        self.ids.insert(entity, id);
        key_of(entity)
    }

    fn clear(&mut self) {
        self.staged.clear();
        self.abandoned.extend(self.ids.clear());
    }
}
