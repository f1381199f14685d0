//! Keeps each client's world in step with the server's.
//!
//! [`Publisher`] is the server's half and [`Mirror`] a client's. `docs/protocol.md` explains what
//! passes between them.

mod inbound;
mod message;
mod outbound;
mod update;

pub use outbound::{Candidate, Stats};

pub(crate) use inbound::Mirror;
pub(crate) use message::{Down, MAX_TICK_RATE, Up};
pub(crate) use outbound::{Expected, MIN_BYTES_PER_SECOND, Pacing, Publisher};
