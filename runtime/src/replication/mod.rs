//! Keeps each client's world in step with the server's.
//!
//! [`Publisher`] is the server's half and [`Mirror`] a client's. `docs/protocol.md` explains what
//! passes between them.

mod inbound;
mod message;
mod moves;
mod outbound;
mod placement;
mod update;

pub use outbound::{Candidate, Stats};

pub(crate) use inbound::{Mirror, Observation};
pub(crate) use message::{Down, MAX_TICK_RATE, Up};
pub(crate) use outbound::{MIN_BYTES_PER_SECOND, Pacing, Publisher};
