//! The file of a replay. `docs/replays.md` has its layout.
//!
//! It holds what a client kept of each packet, from which any client of the same schema can be
//! brought to the same state; key frames, from which one can start in the middle; and a description of
//! the types, by which the packets can be read without the game.

mod block;
mod error;
mod format_1;
mod header;
mod packet;
mod reader;
mod writer;

pub use error::ReplayError;

pub(crate) use header::{EntityLayout, Header, RpcLayout, TypeLayout};
pub(crate) use packet::Kept;
pub(crate) use reader::{Bookmark, Reader, Source};
pub(crate) use writer::Recorder;

use crate::insight::Event;
use crate::replication::{Identity, KeyFrame};

const MAGIC: &[u8] = b"netrole replay\n\0";
const FORMAT_VERSION: u16 = 2;

pub(crate) enum Record {
    Packet(Kept),
    /// What packets meant, in a file of format 1.
    Event(Event),
    /// An actor that the next packet refers to, and that the client had by itself.
    Known(Known),
    KeyFrame(KeyFrame),
}

pub(crate) struct Known {
    pub(crate) identity: Identity,
    /// All its fields as it was placed, against their defaults. Empty unless the packet builds on them.
    pub(crate) placed: Vec<u8>,
}
