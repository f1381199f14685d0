//! Why a client has, or lacks, a value.

use std::any::{TypeId, type_name};

use bevy_ecs::prelude::*;
use netrole::ecs;
use netrole::insight::Explanation;

use super::{NetServer, originals};
use crate::error::NetError;
use crate::machine;

/// On the server: why a client has, or lacks, the value that a field of an entity's component has now.
///
/// ```
/// # use bevy::prelude::*;
/// fn ask(world: &mut World, pawn: Entity, client: Entity) -> Result {
///     println!("{}", netrole_bevy::explain::<Transform>(world, pawn, "translation", client)?);
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// If there is no server, the entity or the client is not there, or the entity has been sent with no such field.
pub fn explain<C: Component>(
    world: &mut World,
    entity: Entity,
    field: &str,
    client: Entity,
) -> Result<Explanation, NetError> {
    originals::sync(world);
    originals::note_changes(world);
    let explanation = machine::lend::<NetServer, _>(world, |machine| {
        let name = ecs::component_name(machine.types.schema(), TypeId::of::<C>());
        let name =
            name.ok_or(NetError::Unregistered { name: type_name::<C>(), method: "replicate" })?;
        let id = machine.ids.id_of(entity).ok_or(NetError::NotReplicated(entity))?;
        let client = machine.client_id(client).ok_or(NetError::NotAClient(client))?;
        Ok(machine.server.explain(id, &format!("{name}.{field}"), client)?)
    });
    explanation.unwrap_or(Err(NetError::NoServer("explain")))
}
