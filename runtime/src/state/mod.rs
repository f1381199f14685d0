//! Quantised state: rows of integers, their differences, their deltas and their history.
//!
//! Everything here is compiled once, or once for each type of field. Only [`StructCodec`] touches the
//! game's structs, through the few functions that a derive writes.

mod builder;
mod codec;
mod coder;
mod delta;
mod dequantize;
mod history;
mod quantize;
mod row;
mod snapshot;
mod steady;
mod structs;

pub use builder::Describer;
pub use dequantize::RowReader;
pub use quantize::RowWriter;
pub use structs::{Replicated, typed, typed_mut};

pub(crate) use codec::RowCodec;
pub(crate) use delta::{Baseline, Baselines, Delta};
pub(crate) use dequantize::Boxed;
pub(crate) use history::{History, Walks};
pub(crate) use quantize::{Captured, Refusals};
pub(crate) use row::{Row, RowMut, RowRef, RowTarget, Values};
pub(crate) use snapshot::{Snapshot, SnapshotRef};
pub(crate) use steady::{LanesAt, SteadyDelta};
pub(crate) use structs::{Functions, StructCodec};
