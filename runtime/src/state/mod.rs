//! Quantised state: rows of integers, their differences, their deltas and their history.
//!
//! Everything here is compiled once, or once for each type of field. Only [`StructCodec`] touches the
//! game's structs and components, through the few functions that a derive writes.

mod batch;
mod builder;
mod codec;
mod coder;
mod composition;
mod delta;
mod dequantize;
mod fields;
mod history;
mod quantize;
mod replicated;
mod row;
mod snapshot;
mod steady;
mod store;
mod structs;

pub use batch::Writes;
pub use builder::Describer;
pub use dequantize::RowReader;
pub use quantize::RowWriter;
pub use replicated::{Replicated, typed, typed_mut};
pub use store::{ComponentIndex, EntityKey, Store};

pub(crate) use batch::WriteBatch;
pub(crate) use codec::RowCodec;
pub(crate) use composition::{Component, Composition, MAX_COMPONENTS_PER_ENTITY, fit_one_row};
pub(crate) use delta::{Baseline, Baselines, Delta};
pub(crate) use dequantize::Boxed;
pub(crate) use fields::{AsFields, AsFieldsMut, Fields, FieldsMut};
pub(crate) use history::{History, Walks};
pub(crate) use quantize::{Captured, Refusals};
pub(crate) use replicated::Functions;
pub(crate) use row::{Row, RowMut, RowRef, RowTarget, Values};
pub(crate) use snapshot::{Snapshot, SnapshotRef};
pub(crate) use steady::{CoastingDelta, LanesAt, SteadyDelta};
pub(crate) use store::Bundle;
pub(crate) use structs::StructCodec;
