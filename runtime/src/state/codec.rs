//! Compares, copies and shows the rows of one type, by its tables.

use std::sync::Arc;

use super::coder::Coder;
use super::steady::LaneTable;
use super::{Boxed, Row, RowMut, RowRef, Values};
use crate::schema::{Descriptor, FieldMask, Motion, bit, fields_of};
use crate::wire::{LaneKind, Leeway, Malformed, Steps, Value};

/// How one field lies in a row.
#[derive(Clone, Copy)]
pub(super) struct FieldLanes {
    /// Its first lane if it is flat, and its shared slot if not.
    pub(super) first: usize,
    pub(super) steps: Option<Steps>,
}

/// From [`RowCodec::as_known`].
pub(crate) enum KnownRow<'a> {
    Same(RowRef<'a>),
    Downgraded(Row),
}

impl KnownRow<'_> {
    pub(crate) fn row(&self) -> RowRef<'_> {
        match self {
            Self::Same(row) => *row,
            Self::Downgraded(row) => row.into(),
        }
    }
}

/// Every row that it is given must be of its own type.
pub(crate) struct RowCodec {
    descriptor: Descriptor,
    default: Row,
    /// By field.
    coders: Vec<Box<dyn Coder>>,
    layout: Vec<FieldLanes>,
    /// The field to which each lane belongs, and each shared slot.
    lane_fields: Vec<u8>,
    value_fields: Vec<u8>,
    lane_kinds: Vec<LaneKind>,
    lane_table: Option<LaneTable>,
}

impl RowCodec {
    pub(super) fn new(
        descriptor: Descriptor,
        default: Row,
        (coders, layout): (Vec<Box<dyn Coder>>, Vec<FieldLanes>),
        (lane_fields, lane_kinds): (Vec<u8>, Vec<LaneKind>),
        value_fields: Vec<u8>,
    ) -> Self {
        let lane_table = LaneTable::new(&descriptor, &layout, &lane_fields);
        Self {
            descriptor,
            default,
            coders,
            layout,
            lane_fields,
            value_fields,
            lane_kinds,
            lane_table,
        }
    }

    #[inline]
    pub(super) fn lane_table(&self) -> Option<&LaneTable> {
        self.lane_table.as_ref()
    }

    #[inline]
    pub(super) fn layout(&self) -> &[FieldLanes] {
        &self.layout
    }

    #[inline]
    pub(crate) fn descriptor(&self) -> &Descriptor {
        &self.descriptor
    }

    /// The row of the type's `Default`.
    #[inline]
    pub(crate) fn default_row(&self) -> &Row {
        &self.default
    }

    #[inline]
    pub(super) fn coder(&self, field: usize) -> &dyn Coder {
        &*self.coders[field]
    }

    /// The fields that have shared slots.
    pub(crate) fn shared_fields(&self) -> FieldMask {
        self.value_fields.iter().fold(0, |all, field| all | bit((*field).into()))
    }

    /// Those of `fields` in which two rows differ.
    #[inline(always)]
    pub(crate) fn diff<'a>(
        &self,
        a: impl Into<RowRef<'a>>,
        b: impl Into<RowRef<'a>>,
        fields: FieldMask,
    ) -> FieldMask {
        let (a, b) = (a.into(), b.into());
        let mut differing = self.diff_lanes(a.lanes, b.lanes);
        if !a.shares_values_with(b) {
            differing |= self.diff_values(a, b, fields);
        }
        differing & fields
    }

    /// Those of `fields` in which two rows differ by no more than the `leeway` of each.
    pub(crate) fn near(
        &self,
        a: &Row,
        b: &Row,
        mut fields: FieldMask,
        leeway: impl Fn(usize) -> Leeway,
    ) -> FieldMask {
        let lanes = a.lanes.iter().zip(&b.lanes).zip(self.lane_fields.iter().zip(&self.lane_kinds));
        for ((a, b), (field, kind)) in lanes {
            if !kind.is_near(*a, *b, leeway((*field).into())) {
                fields &= !bit((*field).into());
            }
        }
        fields & !self.shared_fields()
    }

    /// The `reset` fields that do not have their defaults.
    pub(crate) fn resettable(&self, row: &Row) -> FieldMask {
        self.diff(row, self.default_row(), self.descriptor().reset)
    }

    #[inline(always)]
    fn diff_lanes(&self, a: &[i64], b: &[i64]) -> FieldMask {
        if let Some(table) = &self.lane_table {
            return table.diff(a, b).into();
        }
        let lanes = a.iter().zip(b).zip(&self.lane_fields);
        lanes.fold(0, |all, ((a, b), field)| all | FieldMask::from(a != b) << field)
    }

    /// Comparing a large value is slow, so only those among `fields` are looked at.
    fn diff_values(&self, a: RowRef, b: RowRef, fields: FieldMask) -> FieldMask {
        let mut differing = 0;
        for ((a, b), field) in a.values.iter().zip(&**b.values).zip(&self.value_fields) {
            let field = bit((*field).into());
            if fields & field != 0 && a != b {
                differing |= field;
            }
        }
        differing
    }

    pub(crate) fn copy<'a>(&self, from: impl Into<RowRef<'a>>, to: &mut Row, fields: FieldMask) {
        self.copy_parts(from.into(), (&mut to.lanes, &mut to.values), fields);
    }

    pub(super) fn copy_parts(
        &self,
        from: RowRef,
        (lanes, values): (&mut [i64], &mut Values),
        fields: FieldMask,
    ) {
        let is_chosen = |field: &u8| fields & bit((*field).into()) != 0;
        for ((to, from), field) in lanes.iter_mut().zip(from.lanes).zip(&self.lane_fields) {
            if is_chosen(field) {
                *to = *from;
            }
        }
        self.copy_values(from, values, fields);
    }

    /// Copies those of `fields` that have shared slots.
    #[inline]
    pub(super) fn copy_values(&self, from: RowRef, to: &mut Values, fields: FieldMask) {
        let is_chosen = |field: &u8| fields & bit((*field).into()) != 0;
        if Arc::ptr_eq(from.values, to) {
            return;
        }
        if self.value_fields.iter().all(is_chosen) {
            *to = Arc::clone(from.values);
            return;
        }
        for (index, field) in self.value_fields.iter().enumerate() {
            if is_chosen(field) {
                Arc::make_mut(to)[index] = from.values[index].clone();
            }
        }
    }

    /// A row as a peer of this codec's version has it, as far as `fields` go.
    pub(crate) fn as_known<'a>(&self, row: RowRef<'a>, fields: FieldMask) -> KnownRow<'a> {
        if fields & self.descriptor.downgraded == 0 {
            return KnownRow::Same(row);
        }
        let mut lanes = Vec::new();
        let mut row = RowMut::new(row, &mut lanes);
        for field in fields_of(fields & self.descriptor.downgraded) {
            self.coders[field].downgrade(&mut row, self.descriptor.version);
        }
        KnownRow::Downgraded(row.as_ref().to_row())
    }

    /// Reports the actor ids in `fields`.
    pub(crate) fn references(&self, row: &Row, fields: FieldMask, found: &mut dyn FnMut(u64)) {
        for field in fields_of(fields & self.descriptor.all) {
            self.coders[field].references(&row.into(), found);
        }
    }

    /// The values of `fields`, apart from any actor.
    pub(crate) fn restore(&self, row: &Row, fields: FieldMask) -> Result<Vec<Boxed>, Malformed> {
        let restore = |field: usize| Ok((field, self.coders[field].restore(&row.into())?));
        fields_of(fields & self.descriptor.all).map(restore).collect()
    }

    pub(crate) fn show<'a>(&self, row: impl Into<RowRef<'a>>, field: usize) -> Value {
        self.coders[field].show(&row.into())
    }

    /// The one vector field in `field`, as numbers.
    #[inline]
    pub(super) fn vector(&self, row: &RowRef, field: FieldMask) -> Option<Motion> {
        self.coders.get(field.trailing_zeros() as usize)?.motion(row)
    }

    /// The location and the velocity in a row, as far as they are among `fields`.
    pub(crate) fn motion<'a>(
        &self,
        row: impl Into<RowRef<'a>>,
        fields: FieldMask,
    ) -> Option<Motion> {
        let row = row.into();
        let (location, own_velocity) = self.vector(&row, self.descriptor.location & fields)?;
        let velocity = self.vector(&row, self.descriptor.velocity & fields);
        Some((location, velocity.map(|(velocity, _)| velocity).or(own_velocity)))
    }
}
