//! Writes a row into a struct's fields. Generated code gives it each field in turn.

use std::any::Any;

use super::RowRef;
use crate::schema::FieldMask;
use crate::wire::{Malformed, Repr, Rule, Wire, is_flat};

/// A field's value in a box, with the field's index.
pub(crate) type Boxed = (usize, Box<dyn Any>);

/// Is given each replicated field of a struct, in the order of declaration.
pub struct RowReader<'a> {
    row: RowRef<'a>,
    /// The fields to write, and those whose old values are wanted. The next field is the lowest bit.
    fields: FieldMask,
    kept: FieldMask,
    /// The next field, its first lane if it is flat, and its shared slot if not.
    field: usize,
    lane: usize,
    value: usize,
    outcome: Result<Vec<Boxed>, Malformed>,
}

impl<'a> RowReader<'a> {
    #[inline]
    pub(super) fn new(row: RowRef<'a>, fields: FieldMask, kept: FieldMask) -> Self {
        Self { row, fields, kept, field: 0, lane: 0, value: 0, outcome: Ok(Vec::new()) }
    }

    /// The old values that were asked for.
    #[inline]
    pub(super) fn finish(self) -> Result<Vec<Boxed>, Malformed> {
        self.outcome
    }

    /// Takes the next field, and writes it if it is among those chosen.
    #[inline]
    pub fn get<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        if self.fields & 1 == 1 {
            self.replace(rule, value);
        }
        self.fields >>= 1;
        self.field += 1;
        if const { is_flat::<T::Repr>() } {
            self.lane += T::Repr::LANES;
        } else {
            self.value += 1;
        }
    }

    #[inline(never)]
    fn replace<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &mut T) {
        let restored = if const { is_flat::<T::Repr>() } {
            T::restore(rule, &T::Repr::unpack(&self.row.lanes[self.lane..][..T::Repr::LANES]))
        } else {
            T::restore(rule, self.row.values[self.value].get())
        };
        match restored {
            Ok(new) if self.kept != 0 && self.kept >> self.field & 1 == 1 => {
                self.keep(Box::new(std::mem::replace(value, new)));
            }
            Ok(new) => *value = new,
            Err(malformed) => self.outcome = Err(malformed),
        }
    }

    fn keep(&mut self, old: Box<dyn Any>) {
        if let Ok(old_values) = &mut self.outcome {
            old_values.push((self.field, old));
        }
    }
}
