//! The common case of [`Delta`](super::Delta), with the same bits in a third of the time.
//!
//! A delta is *steady* if its rows have the same fields, under 64, and differ only in their lanes. Masks
//! then fit in a register, and vectors of `step` are coded here without a call through their coder.

use super::codec::FieldLanes;
use super::coder::PastRows;
use super::delta::{likely_changes, span, travel};
use super::{RowCodec, RowMut, RowRef};
use crate::schema::{Descriptor, FieldMask};
use crate::wire::{BitReader, BitWriter, Coasting, Hint, Malformed, Past, Span, Travel};

/// A type's tables for steady deltas.
pub(super) struct LaneTable {
    /// For each lane, the bit of its field.
    bits: Box<[u64]>,
    /// The fields that have lanes.
    flat: u64,
    location: u64,
    velocity: u64,
    /// If the location and the velocity are both vectors of `step`.
    coasting: Option<Coasting>,
}

impl LaneTable {
    /// `None` for a type with too many fields.
    pub(super) fn new(
        descriptor: &Descriptor,
        layout: &[FieldLanes],
        lane_fields: &[u8],
    ) -> Option<Self> {
        if descriptor.names.len() > u64::BITS as usize {
            return None;
        }
        let bits: Box<[u64]> = lane_fields.iter().map(|field| 1 << field).collect();
        let vector = |field: FieldMask| {
            let FieldLanes { first, steps } = *layout.get(field.trailing_zeros() as usize)?;
            Some((first, steps?))
        };
        let motion = vector(descriptor.location).zip(vector(descriptor.velocity));
        Some(Self {
            coasting: motion.and_then(|(location, velocity)| Coasting::new(location, velocity)),
            flat: bits.iter().fold(0, |all, bit| all | bit),
            bits,
            location: descriptor.location as u64,
            velocity: descriptor.velocity as u64,
        })
    }

    /// The fields in which two rows' lanes differ.
    #[inline(always)]
    pub(super) fn diff(&self, a: &[i64], b: &[i64]) -> u64 {
        let lanes = a.iter().zip(b).zip(&self.bits);
        // Without a branch, because which lanes differ is hard to predict.
        lanes.fold(0, |all, ((a, b), bit)| all | bit & u64::from(a != b).wrapping_neg())
    }
}

/// The commonest steady delta: only the location has changed, and so it had between the two baselines. The velocity,
/// which predicts it, is among the rows' fields.
#[derive(Clone, Copy)]
pub(crate) struct CoastingDelta {
    coasting: Coasting,
    location: u64,
    tick_rate: u32,
}

impl CoastingDelta {
    /// `None` unless the type has such a velocity, and `fields` has it and the location.
    #[inline(always)]
    pub(crate) fn new(codec: &RowCodec, fields: u64, tick_rate: u32) -> Option<Self> {
        let table = codec.lane_table()?;
        let can_coast = (table.location | table.velocity) & !fields == 0 && tick_rate > 0;
        Some(Self {
            coasting: table.coasting.filter(|_| can_coast)?,
            location: table.location,
            tick_rate,
        })
    }

    /// The location's bit.
    #[inline(always)]
    pub(crate) fn changes(&self) -> u64 {
        self.location
    }

    /// The location in a row's lanes, with zeros for axes that it lacks.
    #[inline(always)]
    pub(crate) fn location(&self, lanes: &[i64]) -> [i64; 3] {
        self.coasting.place(lanes)
    }

    #[inline(always)]
    fn elapsed(&self, (base, tick): (u64, u64)) -> (u32, u32) {
        (span(tick, base, None).ahead, self.tick_rate)
    }

    /// What [`SteadyDelta::write`] would write, for a row and two baselines that differ in nothing but their locations.
    /// `None` unless each of those differs from the next, and the velocity is a good guess. `ticks` are the base's and
    /// the row's.
    #[inline(always)]
    pub(crate) fn code(&self, rows: [&[i64]; 3], ticks: (u64, u64)) -> Option<(u64, u32)> {
        self.coasting.tiny_code(rows, self.elapsed(ticks))
    }

    /// Reads into `lanes`, which start as those of the base, and says whether they have changed.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        lanes: &mut [i64],
        ticks: (u64, u64),
        reader: &mut BitReader,
    ) -> Result<bool, Malformed> {
        self.coasting.read(lanes, self.elapsed(ticks), reader)
    }
}

/// The lanes of a row that both ends have, and its tick.
pub(crate) type LanesAt<'a> = (&'a [i64], u64);

#[derive(Clone, Copy)]
pub(crate) struct SteadyDelta<'a> {
    codec: &'a RowCodec,
    table: &'a LaneTable,
    base: &'a [i64],
    older: Option<&'a [i64]>,
    fields: u64,
    /// The fields that differ between the two baselines.
    last_changes: u64,
    /// Of the new row, the base and the older one. Without an older one, the last is the base's.
    ticks: [u64; 3],
    tick_rate: u32,
}

impl<'a> SteadyDelta<'a> {
    /// `tick` is that of the new row. `last_changes` is those of `fields` in which the baselines differ,
    /// or zero to have them compared. `None` if the type has no [`LaneTable`].
    #[inline(always)]
    pub(crate) fn new(
        codec: &'a RowCodec,
        (fields, last_changes): (u64, u64),
        ((base, base_tick), older): (LanesAt<'a>, Option<LanesAt<'a>>),
        (tick, tick_rate): (u64, u32),
    ) -> Option<Self> {
        let table = codec.lane_table()?;
        let ticks = [tick, base_tick, older.map_or(base_tick, |(_, tick)| tick)];
        let older = older.map(|(lanes, _)| lanes);
        let last_changes = match older {
            Some(older) if last_changes == 0 => table.diff(base, older) & fields,
            Some(_) => last_changes,
            None => 0,
        };
        Some(Self { codec, table, base, older, fields, last_changes, ticks, tick_rate })
    }

    #[inline(always)]
    fn span(&self) -> Span {
        span(self.ticks[0], self.ticks[1], Some(self.ticks[2]))
    }

    /// The ticks since the base, and how many there are in a second.
    #[inline(always)]
    fn elapsed(&self) -> (u32, u32) {
        (self.span().ahead, self.tick_rate)
    }

    /// As [`Delta::likely_changes`](super::Delta::likely_changes).
    #[inline(always)]
    pub(crate) fn likely_changes(&self) -> u64 {
        let last_changes = self.older.map(|_| self.last_changes.into());
        likely_changes(self.fields.into(), last_changes) as u64
    }

    #[inline(always)]
    pub(crate) fn fields(&self) -> u64 {
        self.fields
    }

    /// The fields in which `lanes` differ from the base.
    #[inline(always)]
    pub(crate) fn changes(&self, lanes: &[i64]) -> u64 {
        self.diff(lanes, self.base)
    }

    /// The fields in which `lanes` differ from `other`.
    #[inline(always)]
    pub(crate) fn diff(&self, lanes: &[i64], other: &[i64]) -> u64 {
        self.table.diff(lanes, other) & self.fields
    }

    /// Whether a delta of `changed` is steady after all.
    #[inline(always)]
    pub(crate) fn covers(&self, changed: u64) -> bool {
        changed & !self.table.flat == 0
    }

    /// The velocity's bit if that predicts the location, and so goes first.
    #[inline(always)]
    fn leading(&self, changed: u64) -> u64 {
        let has_drift = changed & self.table.location != 0 && self.tick_rate > 0;
        if has_drift { self.table.velocity & self.fields } else { 0 }
    }

    #[inline(always)]
    fn row(&self, lanes: &'a [i64]) -> RowRef<'a> {
        RowRef::new(lanes, &self.codec.default_row().values)
    }

    #[inline(always)]
    fn velocity(&self, lanes: &[i64]) -> [f64; 3] {
        match self.codec.layout()[self.table.velocity.trailing_zeros() as usize] {
            FieldLanes { first, steps: Some(steps) } => steps.vector(&lanes[first..]),
            _ => {
                self.codec
                    .vector(&self.row(lanes), self.table.velocity.into())
                    .unwrap_or_default()
                    .0
            }
        }
    }

    #[inline(always)]
    fn drift(&self, lanes: &[i64], changed: u64) -> [Travel; 3] {
        let field = self.table.velocity;
        let old = (changed & field != 0)
            .then(|| (self.velocity(self.base), self.last_changes & field == 0));
        travel(self.velocity(lanes), old, self.span().ahead, self.tick_rate)
    }

    #[inline(always)]
    fn hint<'b>(&self, field: u32, drift: &'b [Travel]) -> Hint<'b> {
        match 1 << field {
            bit if bit == self.table.location => Hint::Drift(drift),
            bit if bit == self.table.velocity => Hint::Rate,
            _ => Hint::None,
        }
    }

    #[inline(always)]
    fn past_lane<'b>(&'b self, lane: usize, hint: Hint<'b>) -> Past<'b, i64> {
        let older = self.older.and_then(|older| older.get(lane));
        Past { base: &self.base[lane], older, span: self.span(), hint }
    }

    #[inline(always)]
    fn past_rows<'b>(&'b self, hint: Hint<'b>) -> PastRows<'b> {
        let older = self.older.map(|older| self.row(older));
        PastRows { base: self.row(self.base), older, span: self.span(), hint }
    }

    #[inline(always)]
    fn write_field(&self, lanes: &[i64], field: u32, hint: Hint, writer: &mut BitWriter) {
        let FieldLanes { first, steps: Some(steps) } = self.codec.layout()[field as usize] else {
            let coder = self.codec.coder(field as usize);
            return coder.write(&self.row(lanes), &self.past_rows(hint), writer);
        };
        for (axis, value) in lanes[first..][..steps.axes()].iter().enumerate() {
            steps.write_axis(*value, self.past_lane(first + axis, hint.for_axis(axis)), writer);
        }
    }

    #[inline(always)]
    fn read_field(
        &self,
        lanes: &mut [i64],
        field: u32,
        hint: Hint,
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        let FieldLanes { first, steps: Some(steps) } = self.codec.layout()[field as usize] else {
            let mut row = RowMut::of_lanes(lanes, &self.codec.default_row().values);
            return self.codec.coder(field as usize).read(&mut row, &self.past_rows(hint), reader);
        };
        for (axis, value) in lanes[first..][..steps.axes()].iter_mut().enumerate() {
            *value = steps.read_axis(self.past_lane(first + axis, hint.for_axis(axis)), reader)?;
        }
        Ok(())
    }

    /// Whether a delta of `changed` is a [`CoastingDelta`]'s.
    #[inline(always)]
    pub(crate) fn is_coasting(&self, changed: u64) -> bool {
        self.coasting(changed).is_some()
    }

    /// The codec for a location that alone has changed, and that the velocity predicts. Most updates of
    /// what moves are so, and need none of the choices that others do.
    #[inline(always)]
    fn coasting(&self, changed: u64) -> Option<&'a Coasting> {
        let is_coasting = changed == self.table.location && self.leading(changed) != 0;
        self.table.coasting.as_ref().filter(|_| is_coasting)
    }

    /// As [`Delta::write`](super::Delta::write).
    #[inline(always)]
    pub(crate) fn write(&self, lanes: &[i64], changed: u64, writer: &mut BitWriter) {
        match self.coasting(changed) {
            Some(coasting) => coasting.write(lanes, self.base, self.elapsed(), writer),
            None => self.write_fields(lanes, changed, writer),
        }
    }

    #[inline(never)]
    fn write_fields(self, lanes: &[i64], mut changed: u64, writer: &mut BitWriter) {
        let velocity = self.leading(changed);
        if velocity & changed != 0 {
            self.write_field(lanes, velocity.trailing_zeros(), Hint::Rate, writer);
        }
        let drift: &[_] = if velocity == 0 { &[] } else { &self.drift(lanes, changed) };
        changed &= !velocity;
        while changed != 0 {
            let field = changed.trailing_zeros();
            self.write_field(lanes, field, self.hint(field, drift), writer);
            changed &= changed - 1;
        }
    }

    /// Reads into `lanes`, which start as those of the base, and returns their [`Self::changes`]. Those
    /// need not be `changed`, in which a peer may list a field that it then leaves as it was.
    #[inline(always)]
    pub(crate) fn read(
        &self,
        lanes: &mut [i64],
        changed: u64,
        reader: &mut BitReader,
    ) -> Result<u64, Malformed> {
        match self.coasting(changed) {
            Some(coasting) => {
                Ok(if coasting.read(lanes, self.elapsed(), reader)? { changed } else { 0 })
            }
            None => self.read_fields(lanes, changed, reader),
        }
    }

    #[inline(never)]
    fn read_fields(
        self,
        lanes: &mut [i64],
        mut changed: u64,
        reader: &mut BitReader,
    ) -> Result<u64, Malformed> {
        let velocity = self.leading(changed);
        if velocity & changed != 0 {
            self.read_field(lanes, velocity.trailing_zeros(), Hint::Rate, reader)?;
        }
        let drift: &[_] = if velocity == 0 { &[] } else { &self.drift(lanes, changed) };
        changed &= !velocity;
        while changed != 0 {
            let field = changed.trailing_zeros();
            self.read_field(lanes, field, self.hint(field, drift), reader)?;
            changed &= changed - 1;
        }
        Ok(self.changes(lanes))
    }
}
