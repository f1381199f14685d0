//! What netrole can tell a programmer: why a value has not arrived, where the bytes go, why a call
//! was dropped, and what a correction changed.
//!
//! | To learn | Call |
//! |---|---|
//! | why a client lacks a value | [`Server::explain`](crate::Server::explain) |
//! | what each type, field and RPC costs | [`Server::set_profiling`](crate::Server::set_profiling), or the client's |
//! | why a call did not run | [`Server::drain_dropped_calls`](crate::Server::drain_dropped_calls), or the client's |
//! | what was mispredicted | [`Client::drain_corrections`](crate::Client::drain_corrections) |
//! | what began the last rollback | [`Client::explain_rollback`](crate::Client::explain_rollback) |
//!
//! With the `tracing` target `netrole::traffic` at the level `TRACE`, every [`Event`] is logged.

mod diagnostics;
mod errors;
mod event;
mod explanation;
mod profile;
mod rollback;

pub use errors::{Correction, DropReason, DroppedCall};
pub use event::{Action, Event, FieldChange};
pub use explanation::{Explanation, Irrelevance, Reason};
pub use profile::{Cost, Profile, TypeProfile};
pub use rollback::{Rollback, RollbackCause};

pub use crate::schema::{ExportedSchema, ParseSchemaError, SaveRisk, SchemaDifference};
pub use crate::wire::Value;

pub(crate) use diagnostics::Diagnostics;
