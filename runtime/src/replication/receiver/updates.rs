//! Decodes updates against their baselines, and writes each into its object or leaves it to its copy.

use super::baselines::{Arrival, Baselines, Decoded, Received, Steady};
use super::copies::Copies;
use super::copy::ObjectCopy;
use super::destination::Destination;
use super::handles::{HandleSlot, HandleSlots, Masks};
use super::lookahead::Lookahead;
use crate::interest::Handle;
use crate::replication::list::{Cursor, GapList, locate, ones};
use crate::replication::{Catalogue, Identity, Protocol, Timing};
use crate::schema::{Descriptor, FieldMask};
use crate::state::{CoastingDelta, RowCodec};
use crate::wire::{BitReader, Malformed};

/// A state of an object that has a view. It need not be the newest.
pub(crate) struct Observation {
    pub(crate) identity: Identity,
    pub(crate) state: Received,
}

#[derive(Default)]
pub(super) struct Updates {
    handles: HandleSlots,
    masks: Masks,
    observed: Vec<Observation>,
    /// The lanes of the update that is being decoded.
    scratch: Vec<i64>,
    lookahead: Lookahead,
}

impl Updates {
    pub(super) fn handles(&self) -> &HandleSlots {
        &self.handles
    }

    pub(super) fn slot_mut(&mut self, handle: Handle) -> &mut HandleSlot {
        self.handles.get(handle)
    }

    pub(super) fn masks(&self) -> &Masks {
        &self.masks
    }

    pub(super) fn masks_mut(&mut self) -> &mut Masks {
        &mut self.masks
    }

    pub(super) fn observed_mut(&mut self) -> &mut Vec<Observation> {
        &mut self.observed
    }

    /// Reads all the updates of the packet with this `sequence` number.
    pub(super) fn read_list(
        &mut self,
        (game, copies): (&mut impl Destination, &mut Copies),
        (arrival, sequence): (&Arrival, u64),
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let cursor = &mut Cursor::default();
        if arrival.protocol == Protocol::V1 {
            let mut list = GapList::default();
            while let Some(handle) = list.read_handle(reader)? {
                self.read_one((game, copies), handle, arrival, cursor, reader)?;
            }
            return Ok(());
        }
        while let Some(block) = cursor.read_block(reader)? {
            let mask = Cursor::read_mask(self.masks.acked(block, arrival), reader)?;
            self.masks.note(block, sequence, mask)?;
            self.read_block((game, copies), (block, mask), arrival, cursor, reader)?;
        }
        Ok(())
    }

    pub(super) fn read_one(
        &mut self,
        game: (&mut impl Destination, &mut Copies),
        handle: Handle,
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        self.read_block(game, locate(handle), arrival, cursor, reader)
    }

    /// Reads the state that comes with a close, which builds on nothing.
    pub(super) fn read_last(
        &mut self,
        game: &mut impl Destination,
        arrival: &Arrival,
        reader: &mut BitReader,
    ) -> Result<(Identity, Received), Malformed> {
        let mut nothing = Baselines::default();
        let decoded =
            nothing.read(game, arrival, (&mut Cursor::default(), &mut self.scratch), reader)?;
        observe(&mut self.observed, game, &nothing, decoded);
        Ok((nothing.identity(), nothing.to_received(decoded.index, decoded.timing)))
    }

    #[inline(never)]
    fn read_block(
        &mut self,
        (game, copies): (&mut impl Destination, &mut Copies),
        (block, mask): (usize, u64),
        arrival: &Arrival,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let mut lookahead = self.lookahead.enter((block, mask), (&self.handles, &self.masks), game);
        let (slots, next_slots) = self.handles.block_and_next(block);
        // Replays of protocol 1 and updates that are logged take the long way.
        let is_plain = arrival.protocol != Protocol::V1 && !game.diagnostics().is_on;
        let sequence = arrival.sequence.filter(|_| is_plain);
        let (mut last_kind, mut coasting) = (None, None);
        for bit in ones(mask) {
            lookahead.step((slots, next_slots), game);
            let (slot, mut steady) = (&mut slots[bit as usize % 64], None);
            // Most updates end here: they go into their object, and no game code or view needs them. Without a view
            // the timing never changes, and the update that began the coasting has dropped `previous`.
            if let Some(sequence) = sequence
                && slot.baselines.is_coasting()
                && arrival.clock.tick >= slot.closed_in
                && let Some((part, _)) = slot.direct
            {
                let Identity { kind, id } = slot.baselines.identity();
                if last_kind.replace(kind) != Some(kind) {
                    coasting = unobserved_coasting(game.part_type(kind).codec, arrival);
                }
                if let Some(delta) = &coasting
                    && let Some((row, changes)) =
                        slot.baselines.read_coasting(delta, (arrival, sequence), reader)?
                {
                    if game.write_now((part, id), row, changes.into(), arrival.clock.tick)? {
                        continue;
                    }
                    steady = Some((changes, Timing::RESTING));
                }
            }
            let (handle, buffers) =
                (block as Handle * 64 + bit, (&mut self.observed, &mut self.scratch));
            read_any(
                (game, copies),
                (handle, slot, steady),
                (arrival, sequence),
                buffers,
                (cursor, reader),
            )?;
        }
        self.lookahead = lookahead;
        Ok(())
    }
}

/// `None` if a type's objects cannot coast, or if a view or a notify must see when they do.
fn unobserved_coasting(codec: &RowCodec, arrival: &Arrival) -> Option<CoastingDelta> {
    let Descriptor { smoothed, notified, location, .. } = *codec.descriptor();
    CoastingDelta::new(codec, u64::MAX, arrival.clock.rate)
        .filter(|_| smoothed | notified & location == 0)
}

/// Reads one update, unless it has been read as `steady`, and sees to it. It may be steady if `sequence` is given.
#[inline(never)]
fn read_any(
    (game, copies): (&mut impl Destination, &mut Copies),
    (handle, slot, mut steady): (Handle, &mut HandleSlot, Option<(u64, Timing)>),
    (arrival, sequence): (&Arrival, Option<u64>),
    (observed, scratch): (&mut Vec<Observation>, &mut Vec<i64>),
    (cursor, reader): (&mut Cursor, &mut BitReader),
) -> Result<(), Malformed> {
    if arrival.clock.tick < slot.closed_in {
        let previous = slot.previous.get_or_insert_default();
        return previous.read(game, arrival, (cursor, scratch), reader).map(drop);
    }
    if slot.previous.is_some() {
        slot.previous = None;
    }
    let Identity { kind, id } = slot.baselines.identity();
    if let Some(sequence) = sequence
        && steady.is_none()
        && slot.baselines.last().is_some()
    {
        let codec = game.part_type(kind).codec;
        let Descriptor { smoothed, notified, .. } = *codec.descriptor();
        if let Some(Steady { row, changes, timing }) =
            slot.baselines.read_steady(codec, (arrival, sequence), reader)?
        {
            if let Some((part, last_timing)) = &mut slot.direct
                && smoothed | notified & FieldMask::from(changes) == 0
                && game.write_now((*part, id), row, changes.into(), arrival.clock.tick)?
            {
                *last_timing = timing;
                return Ok(());
            }
            steady = Some((changes, timing));
        }
    }
    let decoded = match steady {
        Some(steady) => slot.baselines.steady_place(steady),
        None => slot.baselines.read(game, arrival, (cursor, scratch), reader)?,
    };
    observe(observed, game, &slot.baselines, decoded);
    if !write_directly(game, slot, decoded)? {
        let key = *slot.copy.get_or_insert_with(|| copies.add(handle));
        offer(game, slot, &mut copies[key], decoded)?;
        copies.freshen(key);
    }
    Ok(())
}

#[inline(never)]
fn observe(
    observed: &mut Vec<Observation>,
    game: &impl Catalogue,
    baselines: &Baselines,
    decoded: Decoded,
) {
    let identity = baselines.identity();
    if game.part_type(identity.kind).codec.descriptor().smoothed != 0 {
        observed.push(Observation {
            identity,
            state: baselines.to_received(decoded.index, decoded.timing),
        });
    }
}

/// Writes an update into its object at once, and says whether that is all there is to do: no game code
/// may be due to run for it. State comes first in an update of the client, so nothing can tell.
#[inline(never)]
fn write_directly(
    game: &mut impl Destination,
    slot: &mut HandleSlot,
    decoded: Decoded,
) -> Result<bool, Malformed> {
    let Some((part, timing)) = &mut slot.direct else { return Ok(false) };
    if slot.baselines.last() != Some(decoded.index) {
        // A later state has been written already.
        return Ok(true);
    }
    let (Identity { kind, id }, state) =
        (slot.baselines.identity(), slot.baselines.state(decoded.index));
    let Descriptor { smoothed, notified, .. } = *game.part_type(kind).codec.descriptor();
    let Some(changed) =
        slot.baselines.changes(game, decoded).filter(|changed| changed & notified == 0)
    else {
        return Ok(false);
    };
    let is_written = game.write_now((*part, id), state.snapshot.row, changed, state.tick)?;
    if is_written {
        *timing = decoded.timing;
        if changed & smoothed != 0 {
            game.note_rewritten(id);
        }
    }
    Ok(is_written)
}

/// Leaves a state to [`Receiver::next_state`](super::Receiver::next_state).
#[inline(never)]
fn offer(
    game: &impl Catalogue,
    slot: &mut HandleSlot,
    copy: &mut ObjectCopy,
    decoded: Decoded,
) -> Result<(), Malformed> {
    let identity = slot.baselines.identity();
    if let Some((_, timing)) = slot.direct.take()
        && let Some((applied, before)) = copy.applied_mut().zip(decoded.index.checked_sub(1))
    {
        applied.catch_up(game.part_type(identity.kind).codec, slot.baselines.state(before), timing);
    }
    copy.offer(identity, slot.baselines.to_received(decoded.index, decoded.timing))
}
