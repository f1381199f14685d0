//! Writes a receiver's state as a key frame, and brings a new receiver to that state.

use super::baselines::{Arrival, Baselines};
use super::handles::HandleSlot;
use super::oversized::Arrived;
use super::owner_fields::{OwnerFields, Restored};
use super::{Destination, Message, Received, Receiver};
use crate::channel::Lane;
use crate::interest::Handle;
use crate::replication::key_frame::{ITEMS, Item, KeyFrameWriter, Previous};
use crate::replication::list::{AckedMasks, Cursor, MAX_HANDLES};
use crate::replication::message::{Ending, Need, check_tick};
use crate::replication::{Catalogue, Clock, Identity, Timing};
use crate::schema::{FieldStamps, Origin, read_subset};
use crate::wire::{BitReader, Malformed};

fn read_tick(previous: &mut Previous, reader: &mut BitReader) -> Result<u64, Malformed> {
    check_tick(reader.read_after(&mut previous.tick)?)
}

impl Receiver {
    /// `None` while a message or a state waits, or an object of the game's waits for oversized fields: a new
    /// receiver would not spawn it without them. `tick` and `horizon` are the highest that a packet has had.
    pub(crate) fn key_frame<'a, G: Catalogue>(
        &'a self,
        game: &'a G,
        tick: u64,
        horizon: u64,
    ) -> Option<KeyFrameWriter<'a, G>> {
        let rate =
            self.tick_rate.filter(|_| self.queue.is_empty() && !self.placed.is_any_waiting())?;
        let mut copies = self.updates.handles().iter().filter_map(|(_, slot)| slot.copy);
        if copies.any(|key| {
            self.copies[key].awaits_oversized() || self.together.holds(key, &self.copies)
        }) {
            return None;
        }
        let mut writer =
            KeyFrameWriter::new(game, Clock { tick, rate }, self.clocks, self.together.heard());
        for (block, settled, recent) in self.updates.masks().iter(horizon) {
            writer.masks(block, settled, &recent);
        }
        // Of two stays of one object, the one that the game has must begin first again.
        let (live, rest): (Vec<_>, Vec<_>) =
            self.updates.handles().iter().partition(|(_, slot)| {
                slot.copy.is_some_and(|key| self.copies[key].applied().is_some())
            });
        for (handle, slot) in live.into_iter().chain(rest) {
            if slot.closed_in != 0 {
                writer.closed(handle, slot.closed_in);
            }
            self.write_handle(game, (handle, slot), horizon, &mut writer);
        }
        Some(writer)
    }

    fn write_handle<'a, G: Catalogue>(
        &self,
        game: &G,
        (handle, slot): (Handle, &'a HandleSlot),
        horizon: u64,
        writer: &mut KeyFrameWriter<'a, G>,
    ) {
        let copy = slot.copy.map(|key| &self.copies[key]);
        let baselines = slot.previous.as_deref().unwrap_or(&slot.baselines);
        if let Some(last) = baselines.last() {
            let (identity, copy) = (baselines.identity(), copy.filter(|_| slot.previous.is_none()));
            let codec = game.part_type(identity.kind).codec;
            let timing = slot.direct.map(|(_, timing)| timing);
            let timing = timing.or_else(|| Some(copy?.applied()?.timing));
            writer.baselines(
                handle,
                identity,
                baselines.in_use(horizon),
                timing.unwrap_or(Timing::RESTING),
            );
            let visibility = baselines.state(last).visibility;
            // An oversized message may leave out a field before any update says that it is hidden.
            let arrived = copy.and_then(|copy| copy.oversized()?.newest());
            let left_out = visibility.oversized & !arrived.map_or(0, |arrived| arrived.fields);
            let hidden = codec.descriptor().all & !visibility.fields | left_out;
            let own = copy.map_or(0, |copy| copy.own_fields());
            for (row, fields) in copy.iter().flat_map(|copy| copy.kept_rows()) {
                let fields = fields & hidden;
                // A level actor does not start from its defaults. A `reset` field that still has its
                // loaded value is left out, or it would be reset.
                let (fields, earlier) = match identity.id.origin() {
                    Origin::Level => (fields & own, fields & !own & !codec.resettable(row)),
                    _ => (codec.diff(row, codec.default_row(), fields), 0),
                };
                if earlier != 0 {
                    writer.inherited(handle, identity, row, earlier);
                }
                if fields != 0 {
                    writer.hidden(handle, identity, row, fields);
                }
            }
            if let Some(copy) = copy.filter(|_| codec.descriptor().from_owner != 0)
                && let Some(applied) = copy.applied()
            {
                let (is_owned, fields) = (applied.header.visibility.is_owned, copy.owner_fields());
                let ticks = (fields.owned_in(), fields.ticks());
                writer.owner_fields(handle, identity, (&applied.row, is_owned), ticks);
            }
        }
        if let Some(fields) = copy.and_then(|copy| copy.oversized())
            && let Some(arrived) = fields.newest()
        {
            writer.oversized(handle, fields.kind(), (&arrived.row, arrived.fields, arrived.tick));
        }
    }

    /// For a receiver that has read a key frame's welcome and nothing else.
    pub(crate) fn restore(
        &mut self,
        game: &mut impl Destination,
        state: &[u8],
    ) -> Result<(), Malformed> {
        let (mut reader, mut previous) = (BitReader::new(state), Previous::default());
        let clocks = [reader.read(u64::BITS)?, reader.read(u64::BITS)?];
        loop {
            // Each item has a limit on memory of its own, as its packet had.
            reader = BitReader::resume(state, reader.position());
            let (item, handle) =
                (ITEMS[reader.read_choice(ITEMS.len())?], reader.read_after(&mut previous.handle)?);
            if handle >= MAX_HANDLES as u64 {
                return Err(Malformed("there are too many actors"));
            }
            let (handle, reader) = (handle as Handle, &mut reader);
            match item {
                Item::End => break,
                Item::Masks => self.restore_masks(handle as usize / 64, &mut previous, reader)?,
                Item::Closed => {
                    self.updates.slot_mut(handle).closed_in = read_tick(&mut previous, reader)?
                }
                Item::Baselines => self.restore_baselines(game, handle, &mut previous, reader)?,
                Item::Hidden | Item::Inherited => {
                    let key = self.copy_of(handle);
                    let (identity, state) = self.read_row(game, &mut previous.cursor, reader)?;
                    let copy = &mut self.copies[key];
                    copy.identify(identity)?;
                    match item {
                        Item::Hidden => copy.keep_left_out(state.into_carried()),
                        // These give way to any other stay's.
                        _ => copy.inherit(Arrived { tick: 0, ..state.into_carried() }),
                    }
                }
                Item::Oversized => {
                    self.clocks[Lane::Bulk as usize] = 0;
                    self.read_bulk(game, reader.read_blob(usize::MAX)?, 0)?;
                }
                Item::Resting => {
                    let key = self.copies.add(handle);
                    let (identity, state) = self.read_row(game, &mut previous.cursor, reader)?;
                    self.copies[key].offer(identity, state)?;
                    self.copies[key].close(Ending::Gone);
                    self.copies.freshen(key);
                    self.queue.push(Message::Close { key, ticks_to_live: None }, Need::default());
                }
                Item::OwnerFields => {
                    self.restore_owner_fields(game, handle, &mut previous, reader)?
                }
            }
        }
        self.clocks = clocks;
        reader.finish()
    }

    fn restore_masks(
        &mut self,
        block: usize,
        previous: &mut Previous,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let settled = AckedMasks([reader.read_sized(u64::BITS)?, reader.read_sized(u64::BITS)?]);
        self.updates.masks_mut().settle(block, settled);
        for _ in 0..reader.read_length(usize::MAX)? {
            let sequence = reader.read_after(&mut previous.sequence)?;
            self.updates.masks_mut().note(block, sequence, reader.read_sized(u64::BITS)?)?;
        }
        Ok(())
    }

    fn restore_baselines(
        &mut self,
        game: &mut impl Destination,
        handle: Handle,
        previous: &mut Previous,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        for _ in 0..reader.read_golomb(1)? {
            let sequence = reader.read_after(&mut previous.sequence)?;
            let tick = read_tick(previous, reader)?;
            let arrival = self.arrival(Some(sequence), [u64::MAX, 0, tick])?;
            let target = (&mut *game, &mut self.copies);
            self.updates.read_one(target, handle, &arrival, &mut previous.cursor, reader)?;
        }
        // The recorded client ignored a baseline that came late. Later items say what it kept.
        if let Some(key) = self.updates.slot_mut(handle).copy {
            self.copies[key].forget_older_states();
        }
        Ok(())
    }

    fn restore_owner_fields(
        &mut self,
        game: &mut impl Destination,
        handle: Handle,
        previous: &mut Previous,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let (identity, Received { row, .. }) = self.read_row(game, &mut previous.cursor, reader)?;
        let (key, is_owned) = (self.copy_of(handle), reader.flag()?);
        if self.copies[key].identity() != Some(identity) {
            return Err(Malformed("one handle names two actors"));
        }
        let owned_in = reader.read_sized(u64::BITS)?;
        let all = game.part_type(identity.kind).codec.descriptor().from_owner;
        let mut ticks = FieldStamps::default();
        for _ in 0..reader.read_length(all.count_ones() as usize)? {
            let tick = read_tick(previous, reader)?;
            ticks.set(read_subset(all, reader)?, tick);
        }
        let restored = OwnerFields::restored(Restored { row, is_owned }, owned_in, ticks);
        self.copies[key].restore_owner_fields(all, restored);
        Ok(())
    }

    /// Reads a state that is older than any real one, and that nothing builds on.
    fn read_row(
        &self,
        game: &mut impl Destination,
        cursor: &mut Cursor,
        reader: &mut BitReader,
    ) -> Result<(Identity, Received), Malformed> {
        let (arrival, mut nothing): (Arrival, _) =
            (self.arrival(None, [0, 0, 1])?, Baselines::default());
        let decoded = nothing.read(game, &arrival, (cursor, &mut Vec::new()), reader)?;
        Ok((nothing.identity(), nothing.to_received(decoded.index, decoded.timing)))
    }
}
