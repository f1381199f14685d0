//! Moves state between a game's structs or entities, and rows.

use std::ops::Deref;

use super::dequantize::OldValues;
use super::quantize::Task;
use super::{
    AsFields, AsFieldsMut, Boxed, Captured, Component, Composition, Describer, Fields, Functions,
    Refusals, Row, RowCodec, RowReader, RowRef, RowTarget, RowWriter,
};
use crate::schema::{Erased, FieldMask, Net, Point, Pose};
use crate::wire::{Malformed, Version};

enum Shape {
    Struct(Functions),
    Entity(Composition),
}

/// A [`RowCodec`], with the way to its rows and back from one Rust type, or from one set of components.
pub(crate) struct StructCodec {
    rows: RowCodec,
    shape: Shape,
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
    pub(crate) fn of<S: super::Replicated + Default>() -> Self {
        Self::new(Functions::of::<S>())
    }

    pub(crate) fn new(functions: Functions) -> Self {
        Self::at(functions, Version::NEWEST)
    }

    pub(crate) fn at(functions: Functions, version: Version) -> Self {
        let mut fields = Describer::at(version);
        (functions.describe)(&*(functions.new)(), &mut fields);
        Self { rows: fields.finish(), shape: Shape::Struct(functions) }
    }

    /// For the entities that have room for these components, which must not have too many fields.
    pub(crate) fn of_components<'a>(components: impl Iterator<Item = Component<'a>>) -> Self {
        let (composition, rows) = Composition::new(components);
        Self { rows, shape: Shape::Entity(composition) }
    }

    #[inline]
    pub(crate) fn composition(&self) -> Option<&Composition> {
        if let Shape::Entity(composition) = &self.shape { Some(composition) } else { None }
    }

    pub(crate) fn default_actor(&self) -> Box<Erased> {
        match &self.shape {
            Shape::Struct(functions) => (functions.new)(),
            Shape::Entity(composition) => Box::new(composition.default_bundle()),
        }
    }

    #[inline]
    fn run<'a>(&self, actor: Fields, row: impl Into<RowTarget<'a>>, task: Task) -> Captured {
        let mut captured = Captured::default();
        self.quantize(actor, &mut RowWriter::new((row.into(), &mut captured), task));
        captured
    }

    #[inline(always)]
    fn quantize(&self, actor: Fields, writer: &mut RowWriter) {
        match &self.shape {
            Shape::Struct(functions) => (functions.quantize)(actor.into_struct(), writer),
            Shape::Entity(composition) => composition.quantize(actor, u64::MAX, writer),
        }
    }

    /// Brings every field of `row` up to date. One that cannot be sent keeps its old value.
    #[inline]
    pub(crate) fn capture_all(&self, actor: &(impl AsFields + ?Sized), row: RowTarget) -> Captured {
        self.run(actor.as_fields(), row, Task::StoreAll)
    }

    /// [`Self::capture_all`], with a place for what it finds.
    #[inline]
    pub(crate) fn capture_into<'a>(&self, actor: &Erased, to: (RowTarget<'a>, &'a mut Captured)) {
        self.quantize(Fields::Struct(actor), &mut RowWriter::new(to, Task::StoreAll));
    }

    /// [`Self::capture_into`] for a row that is up to date but for the components at these places.
    #[inline]
    pub(crate) fn capture_components<'a>(
        &self,
        entity: Fields,
        to: (RowTarget<'a>, &'a mut Captured),
        places: u64,
    ) {
        if let Some(composition) = self.composition() {
            composition.quantize(entity, places, &mut RowWriter::new(to, Task::StoreAll));
        }
    }

    /// Captures `fields`. One that cannot be sent is left as it was.
    pub(crate) fn capture(
        &self,
        actor: &(impl AsFields + ?Sized),
        row: &mut Row,
        fields: FieldMask,
    ) -> Refusals {
        self.run(
            actor.as_fields(),
            row,
            Task::Store { fields, finite: self.descriptor().from_owner },
        )
        .refused
    }

    /// Brings `fields` of `row` up to date as the server sends them.
    pub(crate) fn update(
        &self,
        actor: &(impl AsFields + ?Sized),
        row: &mut Row,
        fields: FieldMask,
    ) -> Captured {
        self.run(actor.as_fields(), row, Task::Store { fields, finite: 0 })
    }

    /// A new row of `fields`, with defaults for the others.
    pub(crate) fn row_of(&self, actor: &(impl AsFields + ?Sized), fields: FieldMask) -> Row {
        let mut row = self.default_row().clone();
        self.capture(actor, &mut row, fields);
        row
    }

    /// The fields whose value no longer matches `row`.
    pub(crate) fn changed<'a>(
        &self,
        actor: &(impl AsFields + ?Sized),
        row: impl Into<RowRef<'a>>,
    ) -> FieldMask {
        self.run(actor.as_fields(), &mut row.into().to_row(), Task::Compare).changed
    }

    /// [`Self::row_of`], and which fields lay between two of their quantiser's levels or were refused.
    pub(crate) fn rounded_row_of(
        &self,
        actor: &(impl AsFields + ?Sized),
        fields: FieldMask,
    ) -> (Row, Captured) {
        let mut row = self.default_row().clone();
        let captured = self.run(actor.as_fields(), &mut row, Task::Round(fields));
        (row, captured)
    }

    /// The fields whose condition holds.
    #[inline]
    pub(crate) fn visible(&self, actor: &(impl AsFields + ?Sized), net: &Net) -> FieldMask {
        let hidden = match &self.shape {
            Shape::Struct(functions) => (functions.hidden)(actor.as_fields().into_struct(), net),
            Shape::Entity(composition) => {
                composition.hidden(actor.as_fields(), net) & self.descriptor().conditional
            }
        };
        self.descriptor().all & !hidden
    }

    #[inline(always)]
    fn write_into(
        &self,
        row: RowRef,
        actor: &mut (impl AsFieldsMut + ?Sized),
        fields: FieldMask,
        kept: Option<&mut OldValues>,
    ) -> Result<(), Malformed> {
        match &self.shape {
            Shape::Struct(functions) => {
                let mut reader = RowReader::new((row, self.layout()), fields, kept);
                (functions.dequantize)(actor.as_fields_mut().into_struct(), &mut reader);
                reader.finish()
            }
            Shape::Entity(composition) => {
                composition.dequantize((row, self.layout()), actor.as_fields_mut(), fields)
            }
        }
    }

    /// Writes `fields` into the actor.
    #[inline(always)]
    pub(crate) fn apply<'a>(
        &self,
        row: impl Into<RowRef<'a>>,
        actor: &mut (impl AsFieldsMut + ?Sized),
        fields: FieldMask,
    ) -> Result<(), Malformed> {
        self.write_into(row.into(), actor, fields, None)
    }

    /// Clamps the numbers of `fields` that are outside their `range`, as far as their types can.
    pub(crate) fn clamp(&self, actor: &mut Erased, fields: FieldMask) {
        if let Shape::Struct(functions) = &self.shape {
            let reader = RowReader::new((self.default_row().into(), self.layout()), fields, None);
            (functions.dequantize)(actor, &mut reader.only_clamping());
        }
    }

    /// As [`Self::apply`], and returns the old values of the fields that have a notify.
    pub(crate) fn replace<'a>(
        &self,
        row: impl Into<RowRef<'a>>,
        actor: &mut (impl AsFieldsMut + ?Sized),
        fields: FieldMask,
    ) -> Result<Vec<Boxed>, Malformed> {
        let mut kept = OldValues { fields: self.descriptor().notified, values: Vec::new() };
        self.write_into(row.into(), actor, fields, Some(&mut kept)).map(|()| kept.values)
    }

    #[inline]
    pub(crate) fn location(&self, actor: &(impl AsFields + ?Sized)) -> Option<Point> {
        match &self.shape {
            Shape::Struct(functions) => functions.location(actor.as_fields().into_struct()),
            Shape::Entity(composition) => composition.location(actor.as_fields()),
        }
    }

    #[inline]
    pub(crate) fn pose(&self, actor: &(impl AsFields + ?Sized)) -> Pose {
        let rotation = match &self.shape {
            Shape::Struct(functions) => (functions.rotation)(actor.as_fields().into_struct()),
            Shape::Entity(composition) => composition.rotation(actor.as_fields()),
        };
        Pose::new(self.location(actor), rotation)
    }

    /// Sets the parts that both the pose and the type have.
    pub(crate) fn set_pose(&self, actor: &mut (impl AsFieldsMut + ?Sized), pose: Pose) {
        let actor = actor.as_fields_mut();
        match &self.shape {
            Shape::Struct(functions) => (functions.set_pose)(actor.into_struct(), pose),
            Shape::Entity(composition) => composition.set_pose(actor, pose),
        }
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
    pub(crate) fn copy_predicted(
        &self,
        from: &(impl AsFields + ?Sized),
        to: &mut (impl AsFieldsMut + ?Sized),
        fields: FieldMask,
    ) {
        let (source, target) = (from.as_fields(), to.as_fields_mut());
        let cloned = match &self.shape {
            Shape::Struct(functions) => {
                (functions.clone_predicted)(source.into_struct(), target.into_struct(), fields)
            }
            // An entity in a field goes by its id, since what that stands for may have changed.
            Shape::Entity(composition) => {
                let descriptor = self.descriptor();
                composition.clone_predicted(source, target, fields & !descriptor.entities)
                    | descriptor.absences
            }
        };
        let rest = fields & !cloned;
        if rest != 0 {
            // A field that cannot be restored keeps its value.
            _ = self.apply(&self.row_of(from, rest), to, rest);
        }
    }
}
