//! Moves state between a game's structs and rows.

use std::ops::Deref;

use super::dequantize::OldValues;
use super::quantize::Task;
use super::{
    Boxed, Captured, Describer, Refusals, Row, RowCodec, RowReader, RowRef, RowTarget, RowWriter,
};
use crate::schema::{Erased, FieldMask, Net, Point, Pose, Quaternion};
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

    /// The `rotation` field.
    fn rotation(_this: &Self) -> Option<[f64; 4]> {
        None
    }

    /// Sets the `rotation` field.
    fn set_rotation(_this: &mut Self, _rotation: [f64; 4]) {}

    /// Clones those of `fields` that are predicted and can be cloned, and says which they are.
    fn clone_predicted(_from: &Self, _to: &mut Self, _fields: u128) -> u128 {
        0
    }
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
    rotation: fn(&Erased) -> Option<Quaternion>,
    set_pose: fn(&mut Erased, Pose),
    clone_predicted: fn(&Erased, &mut Erased, FieldMask) -> FieldMask,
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
        fn rotation<S: Replicated>(this: &Erased) -> Option<Quaternion> {
            S::rotation(typed(this))
        }
        fn set_pose<S: Replicated>(this: &mut Erased, pose: Pose) {
            let this = typed_mut(this);
            if let Some(location) = pose.location {
                S::set_location(this, location);
            }
            if let Some(rotation) = pose.rotation {
                S::set_rotation(this, rotation);
            }
        }
        fn clone_predicted<S: Replicated>(
            from: &Erased,
            to: &mut Erased,
            fields: FieldMask,
        ) -> FieldMask {
            S::clone_predicted(typed(from), typed_mut(to), fields)
        }
        Self {
            new: new::<S>,
            describe: describe::<S>,
            quantize: quantize::<S>,
            dequantize: dequantize::<S>,
            hidden: hidden::<S>,
            location: location::<S>,
            rotation: rotation::<S>,
            set_pose: set_pose::<S>,
            clone_predicted: clone_predicted::<S>,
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

    /// Brings `fields` of `row` up to date as the server sends them.
    pub(crate) fn update(&self, actor: &Erased, row: &mut Row, fields: FieldMask) -> Captured {
        self.run(actor, row, Task::Store { fields, finite: 0 })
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

    /// [`Self::row_of`], and which fields lay between two of their quantiser's levels or were refused.
    pub(crate) fn rounded_row_of(&self, actor: &Erased, fields: FieldMask) -> (Row, Captured) {
        let mut row = self.default_row().clone();
        let captured = self.run(actor, &mut row, Task::Round(fields));
        (row, captured)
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

    /// Clamps the numbers of `fields` that are outside their `range`, as far as their types can.
    pub(crate) fn clamp(&self, actor: &mut Erased, fields: FieldMask) {
        let reader = RowReader::new((self.default_row().into(), self.layout()), fields, None);
        (self.functions.dequantize)(actor, &mut reader.only_clamping());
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

    #[inline]
    pub(crate) fn pose(&self, actor: &Erased) -> Pose {
        Pose::new(self.location(actor), (self.functions.rotation)(actor))
    }

    /// Sets the parts that both the pose and the type have.
    pub(crate) fn set_pose(&self, actor: &mut Erased, pose: Pose) {
        (self.functions.set_pose)(actor, pose);
    }

    /// Takes a row's location and rotation off a base that has the pose `base`, as far as the result
    /// can be sent.
    pub(crate) fn detach(&self, row: &mut Row, base: Pose) {
        let fields = self.descriptor().location | self.descriptor().rotation;
        let mut actor = self.default_actor();
        if self.apply(&*row, &mut *actor, fields).is_ok() {
            let pose = base.carry(self.pose(&*actor));
            self.set_pose(&mut *actor, pose);
            self.capture(&*actor, row, fields);
        }
    }

    /// Copies predicted `fields` exactly. One whose type is not `Clone` has the wire's precision.
    #[inline]
    pub(crate) fn copy_predicted(&self, from: &Erased, to: &mut Erased, fields: FieldMask) {
        let rest = fields & !(self.functions.clone_predicted)(from, to, fields);
        if rest != 0 {
            // A field that cannot be restored keeps its value.
            _ = self.apply(&self.row_of(from, rest), to, rest);
        }
    }
}
