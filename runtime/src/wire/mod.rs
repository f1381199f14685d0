//! Values as bits: the bit streams, the quantisers and the delta codes.
//!
//! A value is first *captured* as a [`Repr`], made of integers only. Comparing, predicting and
//! encoding all work on that, so both ends compute the same thing on any platform.

mod changes;
mod codes;
pub mod fitness;
mod lane_kinds;
mod list_delta;
mod list_edits;
mod quantize;
mod reader;
mod repr;
mod saved;
mod shape;
mod shared;
mod shown;
mod tiny_codes;
mod types;
mod value;
mod version;
mod writer;

pub use changes::{captured, read_member, write_member};
pub use quantize::{Angle, Exact, Quantizer, Range, Rotation, Step, Steps, Unit};
pub use reader::{BitReader, Malformed};
pub use repr::{Repr, lanes_of_choice, pack_next, unpack_next};
pub use saved::{Filler, Loader, Mismatch, NoFiller, Record, Saved, Saver};
pub use shape::Shape;
pub use shown::{Value, show_parts};
pub use types::{AnyFloat, Convert, Serde, With, has_length};
pub use value::{Capture, Past, Rule, Wire};
pub use version::Version;
pub use writer::BitWriter;

pub(crate) use codes::{bits_for, golomb_bits};
pub(crate) use lane_kinds::{LaneKind, Leeway};
pub(crate) use list_delta::{Elements, read_edits, read_list, write_edits, write_list};
pub(crate) use quantize::Coasting;
pub(crate) use reader::DecodeLimits;
pub(crate) use repr::{MAX_FIELD_LANES, is_flat};
pub(crate) use saved::{MAX_SAVED_DEPTH, Names, Written, show_saved, tag};
pub(crate) use shape::{Node, short_type_name};
pub(crate) use shared::Shared;
pub(crate) use types::show_cbor;
pub(crate) use value::{Hint, MAX_DEPTH, Span, Travel, Unsendable};
pub(crate) use writer::BitRange;

/// The bytes of a move or an unreliable message. Most are so few that they need no allocation.
pub(crate) type SmallBytes = smallvec::SmallVec<[u8; 24]>;
