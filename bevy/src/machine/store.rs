//! A world's components, as netrole reaches them.

use std::collections::BTreeMap;
use std::sync::Arc;

use bevy_ecs::archetype::ArchetypeGeneration;
use bevy_ecs::prelude::*;
use netrole::AnyId;
use netrole::ecs::{ComponentIndex, Ecs, EntityKey, Mapping, RowWriter, Store, Writes};

use super::EntityIds;
use crate::registry::{Column, Erased, Types, Written};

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
    has_world: bool,
    types: Arc<Types>,
    columns: Vec<Option<Box<dyn Column>>>,
    /// How far those know the game's archetypes.
    archetypes: ArchetypeGeneration,
    ids: Arc<EntityIds>,
    /// Insertions and removals run the game's observers, so they wait here until netrole has returned.
    staged: BTreeMap<Place, Option<Box<Erased>>>,
    /// The entities of a replay's earlier client.
    abandoned: Vec<Entity>,
}

impl WorldStore {
    pub(crate) fn new(world: &mut World, types: Arc<Types>, is_client: bool) -> Self {
        Self {
            world: World::new(),
            has_world: false,
            columns: types.columns(world),
            archetypes: ArchetypeGeneration::initial(),
            types,
            ids: Arc::new(EntityIds::new(is_client)),
            staged: BTreeMap::new(),
            abandoned: Vec::new(),
        }
    }

    /// Takes the game's world, and leaves an empty one in its place.
    pub(super) fn borrow_world(&mut self, world: &mut World) {
        let archetypes = world.archetypes().generation();
        if std::mem::replace(&mut self.archetypes, archetypes) != archetypes {
            self.columns.iter_mut().flatten().for_each(|column| column.update(world));
        }
        std::mem::swap(&mut self.world, world);
        self.has_world = true;
    }

    /// Undoes that, if it has been done.
    pub(super) fn return_world(&mut self, world: &mut World) {
        if std::mem::take(&mut self.has_world) {
            std::mem::swap(&mut self.world, world);
        }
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

    /// Whether every component is in the world that the columns are of.
    #[inline]
    fn is_direct(&self) -> bool {
        self.has_world && self.staged.is_empty()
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

    #[inline(never)]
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

    fn quantize(
        &self,
        key: EntityKey,
        component: ComponentIndex,
        row: &mut RowWriter,
        quantize: fn(&Erased, &mut RowWriter),
    ) -> bool {
        match (&self.columns[usize::from(component)], entity_of(key)) {
            (Some(column), Some(entity)) if self.is_direct() => {
                column.quantize(&self.world, entity, row)
            }
            _ => self.read(key, component, &mut |value| quantize(value, row)),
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

    fn write_all(&mut self, component: ComponentIndex, writes: &mut Writes) {
        if self.is_direct()
            && let Some(column) = &mut self.columns[usize::from(component)]
        {
            return column.write_all(&mut self.world, writes);
        }
        for (index, key) in writes.entities().iter().enumerate() {
            self.change(*key, component, false, &mut |value| writes.apply_erased(index, value));
        }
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
