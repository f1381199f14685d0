//! Writes a row into a struct's fields. Generated code gives it each field in turn.

use std::any::Any;

use super::RowRef;
use super::codec::FieldLanes;
use super::coder::load;
use crate::schema::FieldMask;
use crate::wire::{Malformed, Rule, Wire};

/// A field's value in a box, with the field's index.
pub(crate) type Boxed = (usize, Box<dyn Any>);

/// Is given each replicated field of a struct, in the order of declaration.
pub struct RowReader<'a> {
    row: RowRef<'a>,
    layout: &'a [FieldLanes],
    /// The fields that have yet to be written, and those whose old values are wanted.
    fields: FieldMask,
    kept: FieldMask,
    /// The field that is given next, and the first of `fields`.
    field: u32,
    awaited: u32,
    outcome: Result<Vec<Boxed>, Malformed>,
}

impl<'a> RowReader<'a> {
    #[inline]
    pub(super) fn new(
        (row, layout): (RowRef<'a>, &'a [FieldLanes]),
        fields: FieldMask,
        kept: FieldMask,
    ) -> Self {
        let awaited = fields.trailing_zeros();
        Self { row, layout, fields, kept, field: 0, awaited, outcome: Ok(Vec::new()) }
    }

    /// The old values that were asked for.
    #[inline]
    pub(super) fn finish(self) -> Result<Vec<Boxed>, Malformed> {
        self.outcome
    }

    /// Takes the next field, and writes it if it is among those chosen.
    #[inline]
    pub fn get<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        if self.field == self.awaited {
            self.replace(rule, value);
        }
        self.field += 1;
    }

    #[inline(never)]
    fn replace<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        self.fields &= self.fields - 1;
        self.awaited = self.fields.trailing_zeros();
        match T::restore(rule, &load(&self.row, self.layout[self.field as usize].first)) {
            Ok(new) if self.kept != 0 && self.kept >> self.field & 1 == 1 => {
                self.keep(Box::new(std::mem::replace(value, new)));
            }
            Ok(new) => *value = new,
            Err(malformed) => self.outcome = Err(malformed),
        }
    }

    fn keep(&mut self, old: Box<dyn Any>) {
        if let Ok(old_values) = &mut self.outcome {
            old_values.push((self.field as usize, old));
        }
    }
}
