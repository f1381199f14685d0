//! The steps of a client's update, and what only a client does with entities.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{ComponentIndex, EntityKey, Tick, arguments};
use crate::client::Client;
use crate::interest::{Population, Relation};
use crate::schema::AnyId;
use crate::wire::Wire;
use crate::world::moves::{self, Reconciliation};
use crate::world::{Error, entities};

/// Reads packets and applies them. A rollback follows, once the engine has acted on what that has caused.
pub fn begin_frame(client: &mut Client, dt: Duration) {
    client.guard_update(|client| client.begin_frame(dt));
}

/// The comparison of the predicted entities with the server's, and the ticks that must run again.
pub struct Rollback(Reconciliation);

impl Rollback {
    /// Takes the predicted entities back, if any was wrong. `None` if there is nothing to compare.
    pub fn begin(client: &mut Client) -> Option<Self> {
        client.is_connected().then(|| Reconciliation::begin(&mut client.world)).flatten().map(Self)
    }

    /// The client's tick to whose end they have been taken back, if they have.
    pub fn start(&self) -> Option<u64> {
        self.0.start()
    }

    /// The next tick to run again. Its inputs are among the happenings.
    pub fn next_tick(&mut self, client: &mut Client) -> Option<Tick> {
        moves::inputs::end_tick(&mut client.world);
        self.0.next_tick(&mut client.world).then(|| Tick::of(&client.world))
    }

    /// Comes once there is no next tick.
    pub fn finish(self, client: &mut Client) {
        client.end_reconciliation(self.0);
        moves::inputs::end_tick(&mut client.world);
    }
}

/// The earliest of the client's ticks that a rollback may start from. `None` if it predicts no entity.
pub fn oldest_tick(client: &Client) -> Option<u64> {
    client.world.moves().members().next().map(|_| client.world.moves().timeline().oldest())
}

/// The predicted entities that were spawned after the start of the tick that is running again.
pub fn unborn(client: &Client) -> impl Iterator<Item = EntityKey> {
    moves::inputs::unborn(&client.world).filter_map(|slot| entities::key_of(&client.world, slot))
}

/// How many ticks a frame of `dt` has.
pub fn take_due_ticks(client: &mut Client, dt: Duration) -> u64 {
    client.take_due_ticks(dt)
}

/// `None` in a pause. [`end_tick`] follows either way.
pub fn begin_tick(client: &mut Client) -> Option<Tick> {
    client.world.time_mut().begin_tick();
    Tick::begin(&mut client.world)
}

/// The components for which any of its entities has room.
pub fn components_in_use(client: &Client) -> BTreeSet<ComponentIndex> {
    client
        .world
        .live_slots()
        .flat_map(|slot| client.world.kind(slot).components())
        .copied()
        .collect()
}

/// Makes this tick's move for an input of an entity that the client owns.
pub fn make_move(client: &mut Client, id: AnyId, call: usize, input: &impl Wire) {
    if let Some(slot) = client.world.find(id) {
        moves::inputs::make(&mut client.world, slot, call, arguments(input));
    }
}

/// Adds this tick's inputs to the happenings: the client's own that are due, and those that others are taken to have.
pub fn take_inputs(client: &mut Client) {
    moves::run_due_moves(&mut client.world);
}

/// Comes after the game's systems.
pub fn end_tick(client: &mut Client) {
    moves::inputs::end_tick(&mut client.world);
    client.end_tick();
}

/// How far the client is into its tick, from 0 to 1.
pub fn tick_fraction(client: &Client) -> f64 {
    client.tick_fraction()
}

/// Moves the views on to this frame.
pub fn advance_views(client: &mut Client) {
    client.advance_views();
}

/// Whether there is anything to show or to hide.
pub fn has_restless_views(client: &Client) -> bool {
    client.has_restless_views()
}

/// Writes the views into the components.
pub fn show_views(client: &mut Client) {
    client.show_views();
}

/// Undoes [`show_views`]. It comes before anything else reads or writes an `interpolate` field.
pub fn hide_views(client: &mut Client) {
    client.hide_views();
}

/// Sends. Moves and writes get a packet if the frame `has_ticked`.
pub fn end_frame(client: &mut Client, has_ticked: bool) {
    client.guard_update(|client| {
        client.transmit(has_ticked);
        client.end_frame();
    });
}

/// For an entity that has these components, and that a move has spawned under this id.
pub fn add_predicted(
    client: &mut Client,
    key: EntityKey,
    id: AnyId,
    components: &[ComponentIndex],
) -> Result<(), Error> {
    entities::add_predicted(&mut client.world, key, id, components)
}

/// Has the next send look for writes to an entity's `from = owner` fields.
pub fn note_writable(client: &mut Client, id: AnyId) {
    if let Some(slot) = client.world.find(id) {
        entities::note_writable(&mut client.world, slot);
    }
}

/// For a component that predicted systems have written. What the server does not write too is put back.
pub fn note_side_effect(client: &mut Client, id: AnyId, component: ComponentIndex) {
    if let Some(slot) = client.world.find(id)
        && moves::inputs::unrestored(&client.world, slot, component) != 0
        && let Some(received) = client.mirror.last_received(&client.world, id)
    {
        moves::inputs::note_side_effect(&mut client.world, slot, component, received);
    }
}

/// For an entity that is going: takes it to its id and back in each field that names it.
pub fn remap_holders(client: &mut Client, id: AnyId) {
    client.mirror.remap_holders(&mut client.world, id);
}

/// The entities that have this base.
pub fn attached_to(client: &Client, base: AnyId) -> impl Iterator<Item = AnyId> {
    client.world.relations().of(Relation::AttachedTo(base)).map(|slot| client.world.entry(slot).id)
}

/// Says whether an entity is predicted, even if it has no `predict` field so far.
pub fn set_predicted(client: &mut Client, id: AnyId, is_predicted: bool) {
    if client.world.find(id).is_some() {
        moves::name(&mut client.world, id, is_predicted);
    }
}
