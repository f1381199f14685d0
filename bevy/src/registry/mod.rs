//! What a game has registered: its components, calls and inputs, each with its Rust type erased.

mod app;
mod call_access;
mod column;
mod component_access;
mod local_history;
mod relationship;
mod transform;
mod unfiltered;

use std::any::{Any, TypeId};
use std::sync::Arc;

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use foldhash::HashMap;
use netrole::Schema;
use netrole::ecs::{self, CallType, ComponentIndex, ComponentType};

pub use app::{InputOptions, NetAppExt};

pub(crate) use call_access::{CallAccess, Poll};
pub(crate) use column::{Column, Scan};
pub(crate) use component_access::{ComponentAccess, Removals, Written};
pub(crate) use local_history::LocalHistories;
pub(crate) use unfiltered::query_all;

pub(crate) type Erased = dyn Any + Send + Sync;

/// The types, while the app is being built.
#[derive(Resource, Default)]
pub(crate) struct Registry {
    game: String,
    components: Vec<(TypeId, ComponentType, ComponentAccess)>,
    calls: Vec<(TypeId, CallType, CallAccess)>,
    /// How each type has been registered, as a component and as a call.
    forms: HashMap<(TypeId, bool), String>,
    frozen: Option<Arc<Types>>,
}

/// The types once a server or a client has started, by their indices in its schema.
pub(crate) struct Types {
    schema: Schema,
    components: Vec<ComponentAccess>,
    calls: Vec<CallAccess>,
    indices: HashMap<ComponentId, ComponentIndex>,
}

impl Registry {
    pub(crate) fn set_game(&mut self, game: String) {
        self.game = game;
    }

    /// Says whether a type is new. Plugins may each register one that they share, but only in the same form.
    #[track_caller]
    fn admit<T: 'static>(&mut self, is_call: bool, form: String) -> bool {
        let name = std::any::type_name::<T>();
        assert!(
            self.frozen.is_none(),
            "`{name}` was registered after a server or a client had started"
        );
        let earlier = self.forms.insert((TypeId::of::<T>(), is_call), form.clone());
        if let Some(earlier) = &earlier {
            assert!(*earlier == form, "`{name}` was registered as {earlier}, and again as {form}");
        }
        earlier.is_none()
    }

    /// Ends registration, if this is the first call.
    pub(crate) fn types(world: &mut World) -> Arc<Types> {
        let registry = world.resource_mut::<Self>().into_inner();
        let Self { game, components, calls, frozen, .. } = registry;
        let types = frozen.get_or_insert_with(|| {
            let (mut components, component_types): (Vec<_>, _) =
                components.drain(..).map(|(id, of, access)| ((id, access), of)).unzip();
            let (mut calls, call_types): (Vec<_>, _) =
                calls.drain(..).map(|(id, of, access)| ((id, access), of)).unzip();
            let schema = ecs::schema(game.clone(), component_types, call_types);
            components.sort_by_cached_key(|(id, _)| ecs::component_index(&schema, *id));
            calls.sort_by_cached_key(|(id, _)| ecs::call_index(&schema, *id));
            let components: Vec<_> = components.into_iter().map(|(_, access)| access).collect();
            let indices = components.iter().map(|access| access.id).zip(0..).collect();
            let calls = calls.into_iter().map(|(_, access)| access).collect();
            Arc::new(Types { schema, components, calls, indices })
        });
        Arc::clone(types)
    }

    /// A type of call, also while more can be registered.
    pub(crate) fn call(&self, of: TypeId) -> Option<&CallAccess> {
        match &self.frozen {
            Some(types) => ecs::call_index(&types.schema, of).map(|index| types.call(index)),
            None => self.calls.iter().find(|(id, ..)| *id == of).map(|(.., access)| access),
        }
    }
}

impl Types {
    pub(crate) fn schema(&self) -> &Schema {
        &self.schema
    }

    #[inline]
    pub(crate) fn component(&self, index: ComponentIndex) -> &ComponentAccess {
        &self.components[usize::from(index)]
    }

    pub(crate) fn call(&self, index: usize) -> &CallAccess {
        &self.calls[index]
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = (usize, &CallAccess)> {
        self.calls.iter().enumerate()
    }

    pub(crate) fn index_of(&self, component: ComponentId) -> Option<ComponentIndex> {
        self.indices.get(&component).copied()
    }

    /// The registered components that an entity has.
    pub(crate) fn components_of(&self, entity: EntityRef) -> Vec<ComponentIndex> {
        entity.archetype().components().iter().filter_map(|id| self.index_of(*id)).collect()
    }

    /// Those, and the ones that they require. A client gets those from Bevy, so it must hear if they are absent.
    pub(crate) fn room_for(&self, world: &World, entity: EntityRef) -> Vec<ComponentIndex> {
        let mut all = self.components_of(entity);
        let infos =
            all.iter().filter_map(|index| world.components().get_info(self.component(*index).id));
        let required = infos.flat_map(|info| info.required_components().iter_ids());
        all.extend(Vec::from_iter(required.filter_map(|id| self.index_of(id))));
        all
    }

    /// The quick way to each type of component that has one, in the order of their indices.
    pub(crate) fn columns(&self, world: &mut World) -> Vec<Option<Box<dyn Column>>> {
        // The store sets the map of entities for each read of a component that has any.
        let column = |access: &ComponentAccess| {
            (!access.has_entities).then(|| (access.new_column)(world))?
        };
        self.components.iter().map(column).collect()
    }

    /// A way to find the changes to each type of component, in the order of their indices.
    pub(crate) fn scans(&self, world: &mut World) -> Vec<Scan> {
        self.components.iter().map(|access| (access.new_scan)(world)).collect()
    }
}
