//! Turns a struct's fields into a row. Generated code gives it each field in turn.

use std::sync::Arc;

use super::row::Stored;
use super::{RowTarget, Values};
use crate::schema::{FieldMask, bit};
use crate::wire::{Capture, Exact, MAX_FIELD_LANES, Repr, Rule, Wire, is_flat};

/// Fields whose value cannot be sent, each with the reason.
pub(crate) type Refusals = Vec<(usize, String)>;

/// What quantising found.
#[derive(Default)]
pub(crate) struct Captured {
    pub(crate) changed: FieldMask,
    /// The fields that lay between two of their quantiser's levels, if that was asked.
    pub(crate) rounded: FieldMask,
    /// Those that lay outside its range. [`Task::StoreAll`] does not say.
    pub(crate) clamped: FieldMask,
    /// These keep their old values in the row.
    pub(crate) refused: Refusals,
    /// The row's shared slots as they were, if any of them has changed.
    pub(crate) old_values: Option<Values>,
}

/// What is to be done with the fields.
#[derive(Clone, Copy)]
pub(super) enum Task {
    /// Store every field. This is what a server does for each changed actor, so it is the quickest.
    StoreAll,
    /// Store these. Those that are also in `finite` come from a client, and may not be NaN or infinite.
    Store { fields: FieldMask, finite: FieldMask },
    /// Store these, and say which were rounded.
    Round(FieldMask),
    /// Store nothing, and say which differ.
    Compare,
}

/// Where a field lies in a row: its number, its first lane if it is flat, and its shared slot if not.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(super) field: usize,
    pub(super) lane: usize,
    pub(super) value: usize,
}

/// Is given each replicated field of a struct, in the order of declaration.
pub struct RowWriter<'a> {
    row: RowTarget<'a>,
    task: Task,
    /// The next field, its first lane if it is flat, and its shared slot if not.
    field: usize,
    lane: usize,
    value: usize,
    captured: &'a mut Captured,
}

impl<'a> RowWriter<'a> {
    #[inline]
    pub(super) fn new((row, captured): (RowTarget<'a>, &'a mut Captured), task: Task) -> Self {
        Self { row, task, field: 0, lane: 0, value: 0, captured }
    }

    /// The fields that it does anything with.
    #[inline]
    pub(super) fn wanted(&self) -> FieldMask {
        match self.task {
            Task::Store { fields, .. } | Task::Round(fields) => fields,
            Task::StoreAll | Task::Compare => FieldMask::MAX,
        }
    }

    /// Has the field at `position` be the next.
    #[inline]
    pub(super) fn seek(&mut self, position: Position) {
        (self.field, self.lane, self.value) = (position.field, position.lane, position.value);
    }

    /// Takes a `u64` field that has the `chosen` bits from `bits`, and the others as they are in the row.
    #[inline]
    pub(super) fn put_bits(&mut self, position: Position, chosen: u64, bits: u64) {
        let old = u64::unpack(&self.row.lanes[position.lane..][..1]);
        if (old ^ bits) & chosen != 0 {
            self.seek(position);
            self.put(Rule::new(Exact), &(old & !chosen | bits & chosen));
        }
    }

    /// Takes the next field.
    #[inline(never)]
    pub fn put<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &T) {
        if !matches!(self.task, Task::StoreAll) {
            self.put_with_care(rule, value);
        } else if const { is_flat::<T::Repr>() } {
            let mut capture = Capture::default();
            let repr = T::capture(rule, value, &mut capture);
            self.store(repr, capture);
        } else if !T::matches(rule, value, self.row.values[self.value].get()) {
            self.put_with_care(rule, value);
        }
        self.field += 1;
        if const { is_flat::<T::Repr>() } {
            self.lane += T::Repr::LANES;
        } else {
            self.value += 1;
        }
    }

    #[inline(never)]
    fn put_with_care<T: Wire<Q>, Q: Copy>(&mut self, rule: Rule<Q>, value: &T) {
        let field = bit(self.field);
        let finite = match self.task {
            Task::Compare => {
                let matches = if const { is_flat::<T::Repr>() } {
                    let lanes = &self.row.lanes[self.lane..][..T::Repr::LANES];
                    T::matches(rule, value, &T::Repr::unpack(lanes))
                } else {
                    T::matches(rule, value, self.row.values[self.value].get())
                };
                self.captured.changed |= if matches { 0 } else { field };
                return;
            }
            Task::Store { fields, .. } | Task::Round(fields) if fields & field == 0 => return,
            Task::Store { finite, .. } => finite,
            Task::StoreAll | Task::Round(_) => 0,
        };
        let mut capture = Capture::default();
        let repr = T::capture(rule, value, &mut capture);
        if finite & field != 0 {
            capture.refuse_non_finite();
        }
        self.captured.rounded |= if capture.was_rounded { field } else { 0 };
        self.captured.clamped |= if capture.was_clamped { field } else { 0 };
        self.store(repr, capture);
    }

    #[inline(always)]
    fn store<R: Repr>(&mut self, repr: R, capture: Capture) {
        if let Some(problem) = capture.problem {
            return self.captured.refused.push((self.field, problem.to_string()));
        }
        let is_changed = if const { is_flat::<R>() } {
            let new = &mut [0; MAX_FIELD_LANES][..R::LANES];
            repr.pack(new);
            let lanes = &mut self.row.lanes[self.lane..][..R::LANES];
            let difference = lanes.iter().zip(&*new).fold(0, |any, (old, new)| any | old ^ new);
            lanes.copy_from_slice(new);
            difference != 0
        } else {
            let is_changed = *self.row.values[self.value].get::<R>() != repr;
            if is_changed {
                self.replace_value(Stored::new(repr));
            }
            is_changed
        };
        self.captured.changed |= FieldMask::from(is_changed) << self.field;
    }

    fn replace_value(&mut self, new: Stored) {
        self.captured.old_values.get_or_insert_with(|| Arc::clone(self.row.values));
        Arc::make_mut(self.row.values)[self.value] = new;
    }
}
