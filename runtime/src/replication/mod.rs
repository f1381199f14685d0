//! Keeps each client's copies in step with a server's objects. It knows nothing of `World`.
//!
//! A [`Sender`] is the server's half, and reads a game through [`Host`]. A [`Receiver`] is a client's,
//! and yields events. `docs/protocol.md` explains what passes between them.

mod clock;
mod forwarded;
mod host;
mod key_frame;
mod kinds;
mod list;
mod message;
mod moves;
mod outgoing;
mod part;
mod placement;
mod receiver;
mod sender;
#[cfg(test)]
mod tests;
mod turns;
mod update;

pub use sender::Candidate;

pub(crate) use clock::{Clock, TimeScale};
pub(crate) use forwarded::{Forwarded, InputChange, MAX_INPUT_CHANGES};
pub(crate) use host::{Host, Journal, Notice};
pub(crate) use key_frame::KeyFrame;
pub(crate) use kinds::{MAX_COMPONENTS, MAX_COMPOSITIONS};
pub(crate) use list::Identity;
pub(crate) use message::{Down, Ending, MAX_TICK, MAX_TICK_RATE, Up, WriteStamp};
pub(crate) use moves::{
    MAX_MOVE_BYTES, MAX_PENDING_MOVES, Move, PARTS_PER_TICK, Viewpoint, read_last_move, read_moves,
    read_viewpoint, write_last_move, write_move, write_viewpoint,
};
pub(crate) use outgoing::{Call, CallForm, Outgoing, Placed};
pub(crate) use part::{Catalogue, PartType, Subject};
pub(crate) use placement::Placement;
pub(crate) use receiver::{
    Applied, Body, CopyKey, Despawn, Destination, Message, Observation, Received, Receiver, Spawn,
    StateChange, StateEvent,
};
pub(crate) use sender::{FieldNow, HiddenValues, Pacing, Proposal, Sender};
pub(crate) use turns::Turns;
pub(crate) use update::{Header, Timing, Visibility};

/// The least budget. Below it, acknowledgements and keep-alives would leave nothing for the game.
pub(crate) const MIN_BYTES_PER_SECOND: u32 = 256;

/// The form of the packets that a [`Receiver`] reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Protocol {
    /// That of the first release's replays. It lists handles by their gaps, and keeps every baseline.
    V1,
    #[default]
    V2,
}
