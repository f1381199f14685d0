//! Writes a row into a struct's fields. Generated code gives it each field in turn.

use std::any::Any;

use super::RowRef;
use super::codec::FieldLanes;
use super::coder::load;
use crate::schema::FieldMask;
use crate::wire::{Malformed, Rule, Wire};

/// A field's value in a box, with the field's index.
pub(crate) type Boxed = (usize, Box<dyn Any>);

/// The fields whose old values are wanted, and those values.
pub(super) struct OldValues {
    pub(super) fields: FieldMask,
    pub(super) values: Vec<Boxed>,
}

impl OldValues {
    fn push(&mut self, field: u32, old: Box<dyn Any>) {
        self.values.push((field as usize, old));
    }
}

/// Is given each replicated field of a struct, in the order of declaration.
pub struct RowReader<'a> {
    row: RowRef<'a>,
    layout: &'a [FieldLanes],
    /// The fields that have yet to be written.
    fields: FieldMask,
    kept: Option<&'a mut OldValues>,
    /// The fields are brought into their ranges, and the row is not read.
    only_clamps: bool,
    /// The field that is given next, and the first of `fields`.
    field: u32,
    awaited: u32,
    outcome: Result<(), Malformed>,
}

impl<'a> RowReader<'a> {
    #[inline]
    pub(super) fn new(
        (row, layout): (RowRef<'a>, &'a [FieldLanes]),
        fields: FieldMask,
        kept: Option<&'a mut OldValues>,
    ) -> Self {
        let awaited = fields.trailing_zeros();
        Self { row, layout, fields, kept, only_clamps: false, field: 0, awaited, outcome: Ok(()) }
    }

    pub(super) fn only_clamping(self) -> Self {
        Self { only_clamps: true, ..self }
    }

    #[inline]
    pub(super) fn finish(self) -> Result<(), Malformed> {
        self.outcome
    }

    /// Takes the next field, and writes it if it is among those chosen.
    #[inline]
    pub fn get<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        if self.field == self.awaited {
            self.write(rule, value);
        }
        self.field += 1;
    }

    #[inline(never)]
    fn write<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        self.fields &= self.fields - 1;
        self.awaited = self.fields.trailing_zeros();
        if self.only_clamps {
            return T::bring_into_range(rule, value);
        }
        let new = T::restore(rule, &load(&self.row, self.layout[self.field as usize].first));
        match (new, &mut self.kept) {
            (Ok(new), Some(kept)) if kept.fields >> self.field & 1 == 1 => {
                kept.push(self.field, Box::new(std::mem::replace(value, new)));
            }
            (Ok(new), _) => *value = new,
            (Err(malformed), _) => self.outcome = Err(malformed),
        }
    }
}
