//! The file of a replay. `docs/replays.md` has its layout.
//!
//! It holds what a client kept of each packet, from which any client of the same schema can be
//! brought to the same state; and the events that those meant, which need no game to read.

mod reader;
mod record;
mod writer;

pub use reader::ReplayError;

pub(crate) use reader::Reader;
pub(crate) use record::{Kept, Record};
pub(crate) use writer::Recorder;

const MAGIC: &[u8] = b"netrole replay\n\0";
const FORMAT_VERSION: u16 = 1;
/// The most that a frame holds once unpacked: the largest message, and what came with it.
const MAX_FRAME_BYTES: usize = 40 << 20;
/// An event over this is kept without its values, and so is a value that is nested more deeply.
const MAX_EVENT_BYTES: usize = 1 << 20;
const MAX_VALUE_DEPTH: usize = 160;
