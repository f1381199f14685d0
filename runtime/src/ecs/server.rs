//! The steps of a server's update, and what only a server does with entities.

use std::time::Duration;

pub use crate::server::Frame;

use super::{ComponentIndex, EntityKey, ReceivedCall, Tick};
use crate::insight::DropReason;
use crate::interest::Rules;
use crate::memory::MemoryConnection;
use crate::schema::{AnyId, ClientId, Erased};
use crate::server::Server;
use crate::world::{Error, Replicate, clients, entities, moves, rpc};

/// Reads packets and admits clients.
pub fn begin_frame(server: &mut Server, dt: Duration) -> Frame {
    let mut frame = Frame::default();
    server.guard_update(|server| frame = server.begin_frame(dt));
    frame
}

/// Takes the clients' inputs for a tick, after which so many more are to come in this frame. `None` in a pause.
pub fn begin_tick(server: &mut Server, ticks_to_come: u64) -> Option<Tick> {
    moves::inputs::end_tick(&mut server.world);
    server.guard_update(|server| server.begin_tick(ticks_to_come));
    Tick::begin(&mut server.world)
}

/// Comes after the game's systems.
pub fn end_tick(server: &mut Server) {
    moves::inputs::end_tick(&mut server.world);
}

/// How far the server is into its tick, from 0 to 1.
pub fn tick_fraction(server: &Server) -> f64 {
    server.phase().as_secs_f64() * f64::from(server.world.tick_rate())
}

/// Whether [`end_frame`] may send although the frame has had time and no tick.
pub fn has_shut_down(server: &Server) -> bool {
    server.has_shut_down()
}

/// Sends, if that is due.
pub fn end_frame(server: &mut Server, frame: Frame) {
    server.guard_update(|server| server.end_frame(frame));
}

/// The client's end of a connection for the host's own player.
pub fn local_connection(server: &mut Server) -> MemoryConnection {
    server.local_connection()
}

/// Starts to replicate an entity that has these components. `id` is one that a move has given it.
pub fn add(
    server: &mut Server,
    key: EntityKey,
    id: Option<AnyId>,
    components: &[ComponentIndex],
) -> Result<AnyId, Error> {
    let slot = entities::add_original(&mut server.world, key, id, components)?;
    Ok(server.world.entry(slot).id)
}

/// For the entities whose `component` may have been changed, inserted or removed. Each may come with its value, as the
/// struct that is sent, which must not change again without another call.
pub fn touch(server: &mut Server, component: ComponentIndex, changed: &[(AnyId, Option<&Erased>)]) {
    entities::touch_all(&mut server.world, component, changed);
}

/// Whom an entity goes to, besides its settings and links.
#[derive(Default)]
pub struct Audience {
    /// As for `add_to_group`.
    pub groups: Vec<u64>,
    /// As for `override_relevancy`.
    pub overrides: Vec<(ClientId, bool)>,
    /// As for `subscribe`.
    pub subscribers: Vec<ClientId>,
}

/// Takes the place of all earlier groups, overrides and subscribers. Each client must be there.
pub fn set_audience(server: &mut Server, id: AnyId, new: Audience) -> Result<(), Error> {
    let (slot, world) = (server.world.slot(id)?, &mut server.world);
    let entry = world.entry(slot);
    let old = Audience {
        groups: entry.groups.clone(),
        overrides: entry.overrides.clone(),
        subscribers: entry.subscribers.clone(),
    };
    for (group, is_in) in differences(&old.groups, &new.groups) {
        world.set_in_group(slot, group, is_in);
    }
    for ((client, is_relevant), is_set) in differences(&old.overrides, &new.overrides) {
        world.set_override(slot, client, is_set.then_some(is_relevant));
    }
    differences(&old.subscribers, &new.subscribers)
        .try_for_each(|(client, is_in)| world.set_subscribed(id, client, is_in))
}

/// What has gone and then what has come, each with whether it has come.
fn differences<T: Copy + PartialEq>(old: &[T], new: &[T]) -> impl Iterator<Item = (T, bool)> {
    let gone = old.iter().filter(|item| !new.contains(item)).map(|item| (*item, false));
    gone.chain(new.iter().filter(|item| !old.contains(item)).map(|item| (*item, true)))
}

/// Takes the place of a client's groups and viewers.
pub fn set_membership(
    server: &mut Server,
    client: ClientId,
    groups: Vec<u64>,
    viewers: Vec<AnyId>,
) -> Result<(), Error> {
    clients::edit_member(&mut server.world, client, |member| {
        (member.groups, member.viewers) = (groups, viewers)
    })
}

/// Whether a call's caller still owns its entity. The game may have changed that for an earlier call. A caller that has
/// left owned it when the call came.
pub fn authorise(server: &mut Server, call: &ReceivedCall) -> bool {
    let (world, id) = (&mut server.world, call.identity.id);
    let is_authorised = call.caller.is_some_and(|client| match world.index_of(client) {
        Ok(_) => world.takes_input_from(client, id) && !world.server().is_kicked(client),
        Err(_) => world.find(id).is_some_and(|slot| world.entry(slot).client.is_none()),
    });
    if !is_authorised {
        let reason =
            if world.find(id).is_some() { DropReason::NotOwner } else { DropReason::NoSuchActor };
        rpc::note_dropped(world, id, call.call, call.caller, reason);
    }
    is_authorised
}

/// Gives `value` the `rewind` fields of an entity's component as a client saw them, and says whether it had been
/// sent any by then.
pub fn rewind<S: Replicate>(
    server: &Server,
    (id, component): (AnyId, ComponentIndex),
    client: ClientId,
    value: &mut S,
) -> bool {
    server
        .world
        .find(id)
        .is_some_and(|slot| entities::rewind(&server.world, (slot, component), client, value))
}
