//! Queries that also find disabled entities, which are replicated like any others.

use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::prelude::*;
use bevy_ecs::query::{QueryData, QueryFilter};

/// `Allow<Disabled>` would not do, since a game can have disabling components of its own.
pub(crate) fn query_all<D: QueryData, F: QueryFilter>(world: &mut World) -> QueryState<D, F> {
    let swap = |world: &mut World, filters: &mut DefaultQueryFilters| {
        if let Some(mut own) = world.get_resource_mut::<DefaultQueryFilters>() {
            std::mem::swap(own.bypass_change_detection(), filters);
        }
    };
    let mut filters = DefaultQueryFilters::empty();
    swap(world, &mut filters);
    let query = world.query_filtered();
    swap(world, &mut filters);
    query
}
