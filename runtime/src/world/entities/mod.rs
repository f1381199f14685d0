//! An engine's entities, which take the place of actors.
//!
//! An entity has an entry like an actor's, and so has the same owners, relevancy, prediction and views. But its
//! values stay in the engine's components, and its type is the set of those that it has had. The engine runs all
//! of the game's code, between calls into the world: what would have been a method's call is a [`Happening`].
//!
//! | Module | Job |
//! |---|---|
//! | `originals` | A server's entities: their types, their changes and their past |
//! | `copies` | A client's, and how one outlives a change of type |
//! | `calls` | Calls and their answers |

mod calls;
mod copies;
mod originals;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;

pub use calls::ReceivedCall;

pub(crate) use calls::{answer, call, request};
pub(crate) use copies::{
    Succession, add_copy, add_predicted, await_successor, batch, change_kind, give_up,
    note_writable, remap, succession, write_batch,
};
pub(crate) use originals::{accept_write, add_original, rewind, touch_all};

pub(super) use calls::receive_call;
pub(super) use originals::{capture_changes, last_fields, record_rewind, take_outgrown};

use super::{Ecs, Error, World};
use crate::interest::Slot;
use crate::replication::Viewpoint;
use crate::schema::{AnyId, ClientId, Erased};
use crate::state::{ComponentIndex, EntityKey, WriteBatch};
use crate::world::actors::Value;

/// What an engine is to act on, in this order, once netrole has returned.
pub enum Happening {
    /// A call has come.
    Call(ReceivedCall),
    /// An entity has this input in the tick that is about to run.
    Input {
        /// Whose it is.
        entity: EntityKey,
        /// Its type, by its index among the calls.
        call: usize,
        /// The input.
        value: Box<Erased>,
    },
    /// On a client: the entity is new, or its owner, its base or whether it is predicted may have changed.
    Revised(AnyId, EntityKey),
    /// On a client: the entity is to be despawned.
    Ended(AnyId, EntityKey),
}

#[derive(Default)]
pub(crate) struct Entities {
    happenings: VecDeque<Happening>,
    /// On the server: components for which their entities' types have no room.
    growing: BTreeSet<(Slot, ComponentIndex)>,
    /// On the server: entities as they were at a reliable call, in case they are despawned before the next send.
    called: HashMap<Slot, Box<Erased>>,
    /// On the server: what each client had on its screen at its last move or call.
    viewpoints: HashMap<ClientId, Viewpoint>,
    /// On a client: the entities that are between two handles.
    awaited: HashMap<AnyId, Succession>,
    /// On a client: what has been decoded from the packet that is being read, and has yet to be written.
    received: WriteBatch,
}

impl Entities {
    pub(in crate::world) fn note_viewpoint(
        &mut self,
        client: ClientId,
        viewpoint: Option<Viewpoint>,
    ) {
        if let Some(viewpoint) = viewpoint {
            self.viewpoints.insert(client, viewpoint);
        }
    }

    pub(in crate::world) fn forget_client(&mut self, client: ClientId) {
        self.viewpoints.remove(&client);
    }
}

pub(crate) fn replace_ecs(world: &mut World, ecs: Option<Box<dyn Ecs>>) -> Option<Box<dyn Ecs>> {
    std::mem::replace(world.actors.ecs_mut(), ecs)
}

pub(crate) fn ecs(world: &World) -> Option<&dyn Ecs> {
    world.actors.ecs()
}

pub(crate) fn ecs_mut(world: &mut World) -> Option<&mut dyn Ecs> {
    world.actors.ecs_mut().as_deref_mut()
}

pub(crate) fn key_of(world: &World, slot: Slot) -> Option<EntityKey> {
    world.is_entity(slot).then(|| world.actors[slot].value.key())
}

/// See [`Kinds::compose`](super::kinds::Kinds::compose).
pub(crate) fn compose(world: &mut World, components: &[ComponentIndex]) -> Option<usize> {
    world.kinds.compose(components)
}

/// The type for an entity that has the components `present`, with room for those of `spare` if they fit.
///
/// One that is predicted has room for all that predicted code may insert, or a client could not predict the first
/// insertion of each.
fn kind_for(
    world: &mut World,
    present: &[ComponentIndex],
    spare: &[ComponentIndex],
) -> Option<usize> {
    let types = world.schema().entities();
    let mut needed: BTreeSet<_> = present.iter().copied().collect();
    if present
        .iter()
        .map(|index| types.component(*index))
        .any(|it| it.has_predicted() || it.has_moves)
    {
        needed.extend(
            (0..).zip(types.components()).filter(|(_, it)| it.is_predicted).map(|(index, _)| index),
        );
    }
    let roomy = needed.iter().chain(spare).copied().collect::<BTreeSet<_>>();
    [roomy, needed].into_iter().find_map(|set| world.kinds.compose(&Vec::from_iter(set)))
}

/// [`kind_for`] a new entity.
fn first_kind(world: &mut World, id: AnyId, present: &[ComponentIndex]) -> Result<usize, Error> {
    kind_for(world, present, &[]).ok_or(Error::TooManyComponents(id))
}

pub(in crate::world) fn happen(
    world: &mut World,
    slot: Slot,
    happening: impl FnOnce(EntityKey) -> Happening,
) {
    if let Some(key) = key_of(world, slot) {
        world.entities.happenings.push_back(happening(key));
    }
}

pub(crate) fn next_happening(world: &mut World) -> Option<Happening> {
    let happening = world.entities.happenings.pop_front()?;
    if let Happening::Call(call) = &happening
        && let Some(caller) = call.caller
    {
        world.entities.note_viewpoint(caller, call.viewpoint);
    }
    Some(happening)
}

/// For any actor or entity whose standing on this machine may have changed.
#[inline]
pub(super) fn note_revised(world: &mut World, slot: Slot) {
    if !world.is_server() {
        let id = world.actors[slot].id;
        happen(world, slot, |key| Happening::Revised(id, key));
    }
}

/// For any actor or entity that has just been removed.
pub(super) fn note_removed(world: &mut World, slot: Slot) {
    if !world.is_entity(slot) {
        return;
    }
    if world.is_server() {
        // The engine's entity may live on, and what becomes of it is no client's business.
        world.actors[slot].value = Value::NONE;
    } else {
        let id = world.actors[slot].id;
        world.entities.awaited.remove(&id);
        happen(world, slot, |key| Happening::Ended(id, key));
    }
}

/// On the server, after a send.
pub(crate) fn end_send(world: &mut World) {
    world.entities.called.clear();
}
