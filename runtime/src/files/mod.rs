//! Files from the server to a client: in order, a frame at a time, and never whole in memory.
//!
//! The sender keeps each frame until the client reports it, so a transfer outlives a connection.
//! It stays at most a window ahead of what the client's game has taken.

mod frame;
mod receiver;
mod sender;
mod transfer;

pub use receiver::Download;
pub use transfer::{Transfer, TransferError};

pub(crate) use frame::{MAX_NAME_BYTES, Report};
pub(crate) use receiver::Receiver;
pub(crate) use sender::Sender;

const WINDOW_BYTES: u64 = 4 << 20;
/// What a frame counts for besides its content, so that empty ones are bounded too.
const FRAME_COST: u64 = 256;
