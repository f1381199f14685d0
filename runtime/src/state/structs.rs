//! Moves state between a game's structs and rows.

use std::ops::Deref;

use super::dequantize::OldValues;
use super::quantize::Task;
use super::{
    Boxed, Captured, Describer, Refusals, Row, RowCodec, RowReader, RowRef, RowTarget, RowWriter,
};
use crate::schema::{Erased, FieldMask, Net, Point, bit, moved};
use crate::wire::Malformed;

/// All that a derive writes about a struct's replicated fields.
// No method takes `self`, so that none can shadow the game's own.
pub trait Replicated: Sized + Send + Sync + 'static {
    /// Lists the fields, with the values that they have in `default`.
    fn describe(default: &Self, fields: &mut Describer);
    /// Gives each field to `row`.
    fn quantize(this: &Self, row: &mut RowWriter);
    /// Gives each field to `row`.
    fn dequantize(this: &mut Self, row: &mut RowReader);

    /// A bit for each field whose condition is false.
    fn hidden(_this: &Self, _net: &Net) -> u128 {
        0
    }

    /// The `location` field.
    fn location(_this: &Self) -> Option<[f64; 3]> {
        None
    }

    /// Sets the `location` field.
    fn set_location(_this: &mut Self, _location: [f64; 3]) {}
}

/// [`Replicated`] for values whose type is erased.
#[derive(Clone, Copy)]
pub(crate) struct Functions {
    new: fn() -> Box<Erased>,
    describe: fn(&Erased, &mut Describer),
    quantize: fn(&Erased, &mut RowWriter),
    dequantize: fn(&mut Erased, &mut RowReader),
    hidden: fn(&Erased, &Net) -> FieldMask,
    location: fn(&Erased) -> Option<Point>,
    set_location: fn(&mut Erased, Point),
}

impl Functions {
    /// Not closures, each of which would be compiled as two functions for every type.
    pub(crate) const fn of<S: Replicated + Default>() -> Self {
        fn new<S: Replicated + Default>() -> Box<Erased> {
            Box::new(S::default())
        }
        fn describe<S: Replicated>(this: &Erased, fields: &mut Describer) {
            S::describe(typed(this), fields);
        }
        fn quantize<S: Replicated>(this: &Erased, row: &mut RowWriter) {
            S::quantize(typed(this), row);
        }
        fn dequantize<S: Replicated>(this: &mut Erased, row: &mut RowReader) {
            S::dequantize(typed_mut(this), row);
        }
        fn hidden<S: Replicated>(this: &Erased, net: &Net) -> FieldMask {
            S::hidden(typed(this), net)
        }
        fn location<S: Replicated>(this: &Erased) -> Option<Point> {
            S::location(typed(this))
        }
        fn set_location<S: Replicated>(this: &mut Erased, point: Point) {
            S::set_location(typed_mut(this), point);
        }
        Self {
            new: new::<S>,
            describe: describe::<S>,
            quantize: quantize::<S>,
            dequantize: dequantize::<S>,
            hidden: hidden::<S>,
            location: location::<S>,
            set_location: set_location::<S>,
        }
    }
}

/// A value that is known to be an `S`.
#[inline]
pub fn typed<S: 'static>(this: &Erased) -> &S {
    let Some(this) = this.downcast_ref() else { wrong_type() };
    this
}

/// As [`typed`].
#[inline]
pub fn typed_mut<S: 'static>(this: &mut Erased) -> &mut S {
    let Some(this) = this.downcast_mut() else { wrong_type() };
    this
}

#[cold]
fn wrong_type() -> ! {
    panic!("a type's code is given only its own values")
}

/// A [`RowCodec`], with the way from one Rust type to its rows and back.
pub(crate) struct StructCodec {
    rows: RowCodec,
    functions: Functions,
}

impl Deref for StructCodec {
    type Target = RowCodec;

    #[inline]
    fn deref(&self) -> &RowCodec {
        &self.rows
    }
}

impl StructCodec {
    #[cfg(test)]
    pub(crate) fn of<S: Replicated + Default>() -> Self {
        Self::new(Functions::of::<S>())
    }

    pub(crate) fn new(functions: Functions) -> Self {
        let mut fields = Describer::default();
        (functions.describe)(&*(functions.new)(), &mut fields);
        Self { rows: fields.finish(), functions }
    }

    pub(crate) fn default_actor(&self) -> Box<Erased> {
        (self.functions.new)()
    }

    #[inline]
    fn run<'a>(&self, actor: &Erased, row: impl Into<RowTarget<'a>>, task: Task) -> Captured {
        let mut writer = RowWriter::new(row.into(), task);
        (self.functions.quantize)(actor, &mut writer);
        writer.finish()
    }

    /// Brings every field of `row` up to date. One that cannot be sent keeps its old value.
    #[inline]
    pub(crate) fn capture_all(&self, actor: &Erased, row: RowTarget) -> Captured {
        self.run(actor, row, Task::StoreAll)
    }

    /// Captures `fields`. One that cannot be sent is left as it was.
    pub(crate) fn capture(&self, actor: &Erased, row: &mut Row, fields: FieldMask) -> Refusals {
        self.run(actor, row, Task::Store { fields, finite: self.descriptor().from_owner }).refused
    }

    /// A new row of `fields`, with defaults for the others.
    pub(crate) fn row_of(&self, actor: &Erased, fields: FieldMask) -> Row {
        let mut row = self.default_row().clone();
        self.capture(actor, &mut row, fields);
        row
    }

    /// The fields whose value no longer matches `row`.
    pub(crate) fn changed<'a>(&self, actor: &Erased, row: impl Into<RowRef<'a>>) -> FieldMask {
        self.run(actor, &mut row.into().to_row(), Task::Compare).changed
    }

    /// Gives `fields` the values that a receiver would get. Returns their row, and those that were
    /// rounded. One that cannot be sent is left as it is, and has its default in the row.
    pub(crate) fn round(&self, actor: &mut Erased, fields: FieldMask) -> (Row, FieldMask) {
        let mut row = self.default_row().clone();
        let Captured { rounded, refused, .. } = self.run(actor, &mut row, Task::Round(fields));
        let sendable = refused.iter().fold(fields, |rest, (field, _)| rest & !bit(*field));
        // A field that cannot be restored keeps its value.
        _ = self.apply(&row, actor, sendable);
        (row, rounded & sendable)
    }

    /// The fields whose condition holds.
    #[inline]
    pub(crate) fn visible(&self, actor: &Erased, net: &Net) -> FieldMask {
        self.descriptor().all & !(self.functions.hidden)(actor, net)
    }

    #[inline(always)]
    fn write_into(
        &self,
        row: RowRef,
        actor: &mut Erased,
        fields: FieldMask,
        kept: Option<&mut OldValues>,
    ) -> Result<(), Malformed> {
        let mut reader = RowReader::new((row, self.layout()), fields, kept);
        (self.functions.dequantize)(actor, &mut reader);
        reader.finish()
    }

    /// Writes `fields` into the actor.
    #[inline(always)]
    pub(crate) fn apply<'a>(
        &self,
        row: impl Into<RowRef<'a>>,
        actor: &mut Erased,
        fields: FieldMask,
    ) -> Result<(), Malformed> {
        self.write_into(row.into(), actor, fields, None)
    }

    /// As [`Self::apply`], and returns the old values of the fields that have a notify.
    pub(crate) fn replace<'a>(
        &self,
        row: impl Into<RowRef<'a>>,
        actor: &mut Erased,
        fields: FieldMask,
    ) -> Result<Vec<Boxed>, Malformed> {
        let mut kept = OldValues { fields: self.descriptor().notified, values: Vec::new() };
        self.write_into(row.into(), actor, fields, Some(&mut kept)).map(|()| kept.values)
    }

    #[inline]
    pub(crate) fn location(&self, actor: &Erased) -> Option<Point> {
        (self.functions.location)(actor)
    }

    pub(crate) fn set_location(&self, actor: &mut Erased, location: Point) {
        (self.functions.set_location)(actor, location);
    }

    /// Adds `by` to a row's location, unless the sum cannot be sent.
    pub(crate) fn shift(&self, row: &mut Row, by: Point) {
        let (mut actor, field) = (self.default_actor(), self.descriptor().location);
        if self.apply(&*row, &mut *actor, field).is_ok()
            && let Some(offset) = self.location(&*actor)
        {
            self.set_location(&mut *actor, moved(offset, by, 1.0));
            self.capture(&*actor, row, field);
        }
    }
}
