//! Which entity has which id, on one machine.

use std::sync::{Arc, RwLock, RwLockReadGuard, RwLockWriteGuard};

use bevy_ecs::entity::{EntityGeneration, EntityHashMap, EntityHashSet, EntityIndex};
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use netrole::AnyId;
use netrole::ecs::{EntityMap, id_from_bits, id_to_bits};

/// On a client, an id whose entity is not here is kept in an entity from this index on, which no world reaches. So a
/// field loses nothing, and needs no table, while it waits.
const FIRST_STAND_IN: u32 = 1 << 31;
const STAND_IN_COUNT: u32 = 1 << 30;

/// `Commands::get_entity` takes `PLACEHOLDER` for an entity that has yet to be spawned, and a command on it
/// then panics. It refuses this one.
const NOWHERE: Entity =
    Entity::from_index_and_generation(Entity::PLACEHOLDER.index(), EntityGeneration::from_bits(1));

#[derive(Default)]
struct Tables {
    ids: EntityHashMap<AnyId>,
    entities: HashMap<AnyId, Entity>,
    /// On the server: each entity that a field has named, with the entities that have such a field.
    holders: EntityHashMap<EntityHashSet>,
    /// How many pairs those are, and at how many they are next rid of despawned entities.
    pairs: usize,
    prune_at: usize,
}

/// It is behind a lock since components are captured on several threads.
pub(crate) struct EntityIds {
    tables: RwLock<Tables>,
    is_client: bool,
}

/// Maps for one entity's component, and notes what that names.
struct ForHolder(Arc<EntityIds>, Entity);

fn stand_in(id: AnyId) -> Option<Entity> {
    let bits = id_to_bits(id);
    let high = Some((bits >> u32::BITS) as u32).filter(|high| *high < STAND_IN_COUNT)?;
    let index = EntityIndex::from_raw_u32(FIRST_STAND_IN + high)?;
    Some(Entity::from_index_and_generation(index, EntityGeneration::from_bits(bits as u32)))
}

fn stood_for(entity: Entity) -> Option<AnyId> {
    let high =
        entity.index_u32().checked_sub(FIRST_STAND_IN).filter(|high| *high < STAND_IN_COUNT)?;
    Some(id_from_bits(u64::from(high) << u32::BITS | u64::from(entity.generation().to_bits())))
}

impl EntityIds {
    pub(super) fn new(is_client: bool) -> Self {
        Self { tables: RwLock::default(), is_client }
    }

    fn read(&self) -> RwLockReadGuard<'_, Tables> {
        self.tables.read().expect("nothing panics while it holds the lock")
    }

    fn write(&self) -> RwLockWriteGuard<'_, Tables> {
        self.tables.write().expect("nothing panics while it holds the lock")
    }

    pub(crate) fn id_of(&self, entity: Entity) -> Option<AnyId> {
        self.read().ids.get(&entity).copied()
    }

    pub(crate) fn entity_of(&self, id: AnyId) -> Option<Entity> {
        self.read().entities.get(&id).copied()
    }

    pub(crate) fn insert(&self, entity: Entity, id: AnyId) {
        let mut tables = self.write();
        tables.ids.insert(entity, id);
        tables.entities.insert(id, entity);
    }

    /// From now on the id does not give this entity, though the entity still gives the id.
    pub(crate) fn withdraw(&self, entity: Entity, id: AnyId) {
        let mut tables = self.write();
        // A client may have got the same object again.
        if tables.entities.get(&id) == Some(&entity) {
            tables.entities.remove(&id);
        }
    }

    pub(crate) fn remove(&self, entity: Entity) -> Option<AnyId> {
        let id = self.write().ids.remove(&entity)?;
        self.withdraw(entity, id);
        Some(id)
    }

    /// Forgets all, and returns the entities in the order of their ids.
    pub(crate) fn clear(&self) -> Vec<Entity> {
        let mut all = Vec::from_iter(std::mem::take(&mut *self.write()).ids);
        all.sort_unstable_by_key(|(_, id)| *id);
        all.into_iter().map(|(entity, _)| entity).collect()
    }

    /// The map for reading a component of `holder`.
    pub(super) fn for_holder(self: &Arc<Self>, holder: Entity) -> Arc<dyn EntityMap> {
        if self.is_client { self.clone() } else { Arc::new(ForHolder(Arc::clone(self), holder)) }
    }

    /// On the server, for an entity that has gained or lost its id: those whose fields must be captured again.
    pub(crate) fn take_holders(&self, target: Entity) -> Vec<Entity> {
        let mut tables = self.write();
        let mut holders = Vec::from_iter(tables.holders.remove(&target).unwrap_or_default());
        tables.pairs -= holders.len();
        holders.sort_unstable();
        holders
    }

    /// Forgets the pairs of which either has gone, whenever their number has doubled.
    pub(crate) fn prune(&self, world: &World) {
        let Tables { ids, holders, pairs, prune_at, .. } = &mut *self.write();
        if pairs > prune_at {
            holders.retain(|target, holders| {
                holders.retain(|holder| ids.contains_key(holder));
                !holders.is_empty() && world.get_entity(*target).is_ok()
            });
            *pairs = holders.values().map(|holders| holders.len()).sum();
            *prune_at = 2 * *pairs;
        }
    }
}

impl EntityMap for EntityIds {
    fn to_id(&self, entity: Entity) -> Option<AnyId> {
        self.id_of(entity).or_else(|| stood_for(entity).filter(|_| self.is_client))
    }

    fn to_entity(&self, id: Option<AnyId>) -> Entity {
        id.and_then(|id| self.entity_of(id)).unwrap_or_else(|| match self.is_client {
            true => id.and_then(stand_in).unwrap_or(Entity::PLACEHOLDER),
            // A server keeps no id that a client has made up, since it could come to name something.
            false => NOWHERE,
        })
    }
}

impl EntityMap for ForHolder {
    fn to_id(&self, entity: Entity) -> Option<AnyId> {
        let mut tables = self.0.write();
        tables.pairs += usize::from(tables.holders.entry(entity).or_default().insert(self.1));
        tables.ids.get(&entity).copied()
    }

    fn to_entity(&self, id: Option<AnyId>) -> Entity {
        self.0.to_entity(id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_gives_its_id_back_and_is_never_alive() {
        let (ids, world) = (EntityIds::new(true), World::new());
        for bits in [4, 7, 1 << 32, (1 << 62) - 1] {
            let entity = ids.to_entity(Some(id_from_bits(bits)));
            assert_eq!(ids.to_id(entity), Some(id_from_bits(bits)));
            assert!(world.get_entity(entity).is_err());
        }
        assert_eq!(ids.to_entity(Some(id_from_bits(u64::MAX))), Entity::PLACEHOLDER);
        assert_eq!(ids.to_id(Entity::PLACEHOLDER), None);
    }

    #[test]
    fn holders_that_have_gone_are_forgotten() {
        let (ids, mut world) = (Arc::new(EntityIds::new(false)), World::new());
        let target = world.spawn_empty().id();
        for number in 1..1000 {
            let holder = world.spawn_empty().id();
            ids.insert(holder, id_from_bits(4 * number));
            ids.for_holder(holder).to_id(target);
            ids.prune(&world);
            ids.remove(holder);
        }
        assert!((1..=3).contains(&ids.take_holders(target).len()));
    }
}
