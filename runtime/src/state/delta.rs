//! Codes a row against the rows that its receiver is known to have.

use super::coder::PastRows;
use super::{Row, RowCodec, RowMut, RowRef};
use crate::schema::{FieldMask, bit, fields_of, read_subset, write_subset};
use crate::wire::{BitReader, BitWriter, Hint, Malformed, Span, Travel};

/// A row that both ends have, as far as `fields` go.
#[derive(Clone, Copy)]
pub(crate) struct Baseline<'a> {
    pub(crate) row: RowRef<'a>,
    pub(crate) fields: FieldMask,
    pub(crate) tick: u64,
}

/// What a delta is taken against. For a field that `base` lacks, that is the type's default.
#[derive(Clone, Copy, Default)]
pub(crate) struct Baselines<'a> {
    pub(crate) base: Option<Baseline<'a>>,
    pub(crate) older: Option<Baseline<'a>>,
    /// The tick of the new row.
    pub(crate) tick: u64,
    pub(crate) tick_rate: u32,
}

#[inline(always)]
pub(super) fn span(tick: u64, base: u64, older: Option<u64>) -> Span {
    let ticks = |from: u64, to: u64| u32::try_from(to.saturating_sub(from)).unwrap_or(u32::MAX);
    // An `ahead` of zero would say that the base is a default.
    Span { ahead: ticks(base, tick).max(1), behind: older.map_or(0, |older| ticks(older, base)) }
}

/// What changed last time is what will probably change again, but a lone field has changed if an
/// update comes at all.
#[inline(always)]
pub(super) fn likely_changes(in_base: FieldMask, last_changes: Option<FieldMask>) -> FieldMask {
    let has_several_fields = in_base & in_base.wrapping_sub(1) != 0;
    last_changes.filter(|_| has_several_fields).unwrap_or(in_base)
}

/// How far a location goes in `ticks` if its velocity changes evenly to `new`, with each tick's new
/// velocity moving it in that tick. `old` is the velocity before, if it differs, and whether that had
/// been steady. Then it has probably leapt instead, at a moment that nobody knows.
#[inline(always)]
pub(super) fn travel(
    new: [f64; 3],
    old: Option<([f64; 3], bool)>,
    ticks: u32,
    tick_rate: u32,
) -> [Travel; 3] {
    let (ticks, rate) = (f64::from(ticks), f64::from(tick_rate));
    let Some((old, was_steady)) = old else {
        let seconds = ticks / rate;
        // `array::map` is not inlined here, and reading its result back stalls.
        let axis = |axis: usize| Travel { distance: new[axis] * seconds, doubt: 0.0 };
        return [axis(0), axis(1), axis(2)];
    };
    std::array::from_fn(|axis| Travel {
        distance: (new[axis] * (ticks + 1.0) + old[axis] * (ticks - 1.0)) / (2.0 * rate),
        doubt: match was_steady {
            true => (new[axis] - old[axis]) * (ticks - 1.0) / (4.0 * rate),
            false => 0.0,
        },
    })
}

/// One delta's baselines, with the default in place of any that is missing.
pub(crate) struct Delta<'a> {
    codec: &'a RowCodec,
    base: RowRef<'a>,
    older: RowRef<'a>,
    in_base: FieldMask,
    in_older: FieldMask,
    span: Span,
    tick_rate: u32,
    /// The fields that differ between the two baselines.
    last_changes: FieldMask,
}

impl<'a> Delta<'a> {
    #[inline(always)]
    pub(crate) fn new(codec: &'a RowCodec, from: &Baselines<'a>) -> Self {
        let base_tick = from.base.map_or(0, |base| base.tick);
        let span = span(from.tick, base_tick, from.older.map(|older| older.tick));
        let or_default = |past: Option<Baseline<'a>>| match past {
            Some(past) => (past.row, past.fields),
            None => (codec.default_row().into(), 0),
        };
        let ((base, in_base), (older, in_older)) = (or_default(from.base), or_default(from.older));
        let last_changes =
            if in_older == 0 { 0 } else { codec.diff(base, older, in_base & in_older) };
        Self {
            codec,
            base,
            older,
            in_base,
            in_older,
            span,
            tick_rate: from.tick_rate,
            last_changes,
        }
    }

    /// The fields that a routine update changes.
    #[inline(always)]
    pub(crate) fn likely_changes(&self) -> FieldMask {
        likely_changes(self.in_base, (self.in_older != 0).then_some(self.last_changes))
    }

    /// Those of `fields` that differ from the base, or from the default where it lacks them.
    #[inline(always)]
    pub(crate) fn changes(&self, row: RowRef, fields: FieldMask) -> FieldMask {
        let mut changed = self.codec.diff(row, self.base, fields & self.in_base);
        if fields & !self.in_base != 0 {
            changed |= self.codec.diff(row, self.codec.default_row(), fields & !self.in_base);
        }
        changed
    }

    #[inline(always)]
    fn drift(&self, row: &RowRef, changed: FieldMask) -> [Travel; 3] {
        let field = self.codec.descriptor().velocity;
        let velocity = |row| self.codec.vector(row, field).unwrap_or_default().0;
        let old =
            (changed & field != 0).then(|| (velocity(&self.base), self.last_changes & field == 0));
        travel(velocity(row), old, self.span.ahead, self.tick_rate)
    }

    /// Whether the velocity goes first, to predict the location.
    #[inline(always)]
    fn has_drift(&self, fields: FieldMask, changed: FieldMask) -> bool {
        let descriptor = self.codec.descriptor();
        descriptor.velocity & fields & self.in_base != 0
            && descriptor.location & changed != 0
            && self.tick_rate > 0
    }

    #[inline(always)]
    fn past<'b>(&'b self, field: FieldMask, drift: &'b [Travel]) -> PastRows<'b> {
        if self.in_base & field == 0 {
            let base = self.codec.default_row().into();
            return PastRows { base, older: None, span: Span::default(), hint: Hint::None };
        }
        let descriptor = self.codec.descriptor();
        let hint = if descriptor.location == field {
            Hint::Drift(drift)
        } else if descriptor.velocity == field {
            Hint::Rate
        } else {
            Hint::None
        };
        let older = (self.in_older & field != 0).then_some(self.older);
        PastRows { base: self.base, older, span: self.span, hint }
    }

    #[inline(always)]
    fn write_each(&self, row: &RowRef, fields: FieldMask, drift: &[Travel], out: &mut BitWriter) {
        for field in fields_of(fields) {
            self.codec.coder(field).write(row, &self.past(bit(field), drift), out);
        }
    }

    #[inline(always)]
    fn read_each(
        &self,
        row: &mut RowMut,
        fields: FieldMask,
        drift: &[Travel],
        reader: &mut BitReader,
    ) -> Result<(), Malformed> {
        for field in fields_of(fields) {
            self.codec.coder(field).read(row, &self.past(bit(field), drift), reader)?;
        }
        Ok(())
    }

    /// Writes the values of `changed`, which are [`Self::changes`] of the same `fields`.
    #[inline(always)]
    pub(crate) fn write(
        &self,
        row: RowRef,
        fields: FieldMask,
        changed: FieldMask,
        writer: &mut BitWriter,
    ) {
        if !self.has_drift(fields, changed) {
            return self.write_each(&row, changed, &[], writer);
        }
        let velocity = changed & self.codec.descriptor().velocity;
        self.write_each(&row, velocity, &[], writer);
        self.write_each(&row, changed ^ velocity, &self.drift(&row, changed), writer);
    }

    /// Reads what [`Self::write`] wrote. The row has defaults outside `fields`, and keeps its lanes in
    /// `scratch`.
    #[inline(always)]
    pub(crate) fn read<'b>(
        &self,
        scratch: &'b mut Vec<i64>,
        fields: FieldMask,
        changed: FieldMask,
        reader: &mut BitReader,
    ) -> Result<RowMut<'b>, Malformed>
    where
        'a: 'b,
    {
        let mut row = RowMut::new(self.base, scratch);
        // A row that was read has defaults in the fields that it lacks, so only lost ones remain.
        if self.in_base & !fields != 0 {
            let default = self.codec.default_row().into();
            self.codec.copy_parts(
                default,
                (row.lanes, row.values.to_mut()),
                self.in_base & !fields,
            );
        }
        if self.has_drift(fields, changed) {
            let velocity = changed & self.codec.descriptor().velocity;
            self.read_each(&mut row, velocity, &[], reader)?;
            let drift = self.drift(&row.as_ref(), changed);
            self.read_each(&mut row, changed ^ velocity, &drift, reader)?;
        } else {
            self.read_each(&mut row, changed, &[], reader)?;
        }
        Ok(row)
    }

    /// Each of `fields` that would be written, with its bits.
    pub(crate) fn measure(&self, row: RowRef, fields: FieldMask) -> Vec<(usize, usize)> {
        let changed = self.changes(row, fields);
        let drift = self.has_drift(fields, changed).then(|| self.drift(&row, changed));
        let size = |field| {
            let mut writer = BitWriter::default();
            self.write_each(&row, bit(field), drift.as_ref().map_or(&[], |all| all), &mut writer);
            (field, writer.len_bits())
        };
        fields_of(changed).map(size).collect()
    }

    /// Writes which of `fields` have changed, and how.
    pub(crate) fn write_whole(&self, row: RowRef, fields: FieldMask, writer: &mut BitWriter) {
        let changed = self.changes(row, fields);
        write_subset(changed, fields, writer);
        self.write(row, fields, changed, writer);
    }

    /// Reads what [`Self::write_whole`] wrote.
    pub(crate) fn read_whole(
        &self,
        fields: FieldMask,
        reader: &mut BitReader,
    ) -> Result<Row, Malformed> {
        let changed = read_subset(fields, reader)?;
        Ok(self.read(&mut Vec::new(), fields, changed, reader)?.as_ref().to_row())
    }

    /// A delta against the type's default.
    pub(crate) fn from_default(codec: &'a RowCodec) -> Self {
        Self::new(codec, &Baselines::default())
    }
}
