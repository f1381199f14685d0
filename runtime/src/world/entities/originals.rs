//! A server's entities: their types, their changes and their past.

use super::{first_kind, kind_for};
use crate::interest::Slot;
use crate::prediction::SendTime;
use crate::schema::{AnyId, ClientId, Erased, FieldMask, Origin, bit};
use crate::smoothing::Overlay;
use crate::state::{Captured, ComponentIndex, EntityKey, Fields, Row, RowTarget};
use crate::wire::Malformed;
use crate::world::actors::Value;
use crate::world::{Error, Replicate, World};

/// Starts to replicate an entity that has these components. It gets a new id, unless a move has given it one.
pub(crate) fn add_original(
    world: &mut World,
    key: EntityKey,
    id: Option<AnyId>,
    components: &[ComponentIndex],
) -> Result<Slot, Error> {
    let id = id.unwrap_or_else(|| world.actors.new_id(Origin::Server));
    let kind = first_kind(world, id, components)?;
    Ok(world.add(id, kind, Value::Elsewhere(key)))
}

/// For a component that may have been changed, inserted or removed. Its `value` spares the next send a look for it.
#[inline(always)]
pub(super) fn touch(
    world: &mut World,
    slot: Slot,
    component: ComponentIndex,
    value: Option<&Erased>,
) {
    let entry = &mut world.actors[slot];
    let composition = world.kinds[entry.kind].codec.composition();
    match composition.and_then(|it| Some((it, it.place_of(component)?))) {
        Some((composition, place)) => {
            world.dirty.mark(slot, entry);
            entry.touched.insert(place);
            match value {
                Some(value) => entry.locate(composition, (place, value)),
                None => entry.is_located = false,
            }
        }
        None => {
            world.entities.growing.insert((slot, component));
            world.review(slot);
        }
    }
}

/// [`touch`] for each of these that is there.
pub(crate) fn touch_all(
    world: &mut World,
    component: ComponentIndex,
    changed: &[(AnyId, Option<&Erased>)],
) {
    changed.iter().for_each(|(id, _)| world.actors.prefetch_id(*id));
    for &(id, value) in changed {
        if let Some(slot) = world.actors.slot_of(id) {
            touch(world, slot, component, value);
        }
    }
}

/// The entities that need another type, each with that.
pub(in crate::world) fn take_outgrown(world: &mut World) -> Vec<(Slot, usize)> {
    let (growing, mut outgrown) =
        (Vec::from_iter(std::mem::take(&mut world.entities.growing)), Vec::new());
    for added in growing.chunk_by(|a, b| a.0 == b.0) {
        let slot = added[0].0;
        let (kind, (store, key)) = (world.shared_kind(slot), world.fields(slot).into_entity());
        let is_present = |component: &ComponentIndex| store.read(key, *component, &mut |_| ());
        let mut present: Vec<_> =
            added.iter().map(|(_, component)| *component).filter(is_present).collect();
        if present.is_empty() {
            continue;
        }
        present.extend(kind.components().iter().copied().filter(is_present));
        // One that has come and gone may be required by another, and so come on a client too.
        let spare = added.iter().map(|(_, component)| component).chain(kind.components());
        match kind_for(world, &present, &Vec::from_iter(spare.copied())) {
            Some(kind) => outgrown.push((slot, kind)),
            None => world.report(Error::TooManyComponents(world.actors[slot].id)),
        }
    }
    outgrown
}

/// An entity's values, or what is left of them if it has gone.
#[inline]
pub(in crate::world) fn last_fields(world: &World, slot: Slot) -> Fields<'_> {
    if world.actors[slot].is_gone() { remains(world, slot) } else { world.fields(slot) }
}

#[cold]
fn remains(world: &World, slot: Slot) -> Fields<'_> {
    world.entities.called.get(&slot).map_or_else(|| world.fields(slot), |it| Fields::Struct(&**it))
}

/// Captures the components that have been touched since the last call.
#[inline]
pub(in crate::world) fn capture_changes(
    world: &World,
    slot: Slot,
    row: RowTarget,
    captured: &mut Captured,
) {
    let touched = &world.actors[slot].touched;
    world.codec(slot).capture_components(
        last_fields(world, slot),
        (row, captured),
        touched.places(),
    );
    // A value that cannot be sent must be found so each time, or it would count as sent.
    if captured.refused.is_empty() {
        touched.clear();
    }
}

/// Writes those of an owner's `fields` that their validators let through, and returns them. `row` is left with
/// them as they are quantised again.
pub(crate) fn accept_write(
    world: &mut World,
    slot: Slot,
    row: &mut Row,
    fields: FieldMask,
) -> Result<FieldMask, Malformed> {
    let (kind, (store, key)) = (world.shared_kind(slot), world.fields(slot).into_entity());
    let (Some(composition), mut valid) = (kind.codec.composition(), 0) else { return Ok(0) };
    for &component in composition.components() {
        let (own, validate) = (
            composition.fields_of(component),
            world.schema().entities().component(component).validate,
        );
        for (field, new) in kind.codec.restore(row, fields & own)? {
            store.read(key, component, &mut |value| {
                if validate(value, field - own.trailing_zeros() as usize, &*new) {
                    valid |= bit(field);
                }
            });
        }
    }
    kind.codec.apply(&*row, &mut world.actors.fields_mut(slot), valid)?;
    kind.codec.capture(&world.fields(slot), row, valid);
    // A write that was turned down must be corrected, which takes a capture.
    world.mark(slot);
    Ok(valid)
}

/// Adds the state that is being sent to the history of each component that has `rewind` fields.
pub(in crate::world) fn record_rewind(world: &mut World, slot: Slot, time: &SendTime) {
    let mut history = std::mem::take(&mut world.actors[slot].history);
    let ((store, key), attachment) =
        (world.fields(slot).into_entity(), world.actors[slot].links.into());
    for &component in world.kind(slot).components() {
        let of = world.schema().entities().component(component);
        if of.codec.descriptor().rewound != 0 {
            store.read(key, component, &mut |value| {
                (of.record_rewind)(
                    history.component_mut(component),
                    (value, &of.codec),
                    attachment,
                    time,
                );
            });
        }
    }
    world.actors[slot].history = history;
}

/// Gives `value` the `rewind` fields of a component as a client saw them at its last move or call, and says
/// whether it had been sent any by then. If it has made none, `value` stays as it is.
pub(crate) fn rewind<S: Replicate>(
    world: &World,
    (slot, component): (Slot, ComponentIndex),
    client: ClientId,
    value: &mut S,
) -> bool {
    let has_past = world.schema().entities().component(component).codec.descriptor().rewound != 0;
    let Some(viewpoint) = world.entities.viewpoints.get(&client).filter(|_| has_past) else {
        return true;
    };
    let history = world.actors[slot].history.component(component);
    let seen = history.and_then(|it| {
        it.as_seen::<S::Rewound>(*viewpoint, world.time.clock(), world.server.max_rewind())
    });
    seen.map(|(seen, _)| seen.write_to(value)).is_some()
}
