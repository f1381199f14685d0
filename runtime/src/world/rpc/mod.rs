//! Remote procedure calls, from the router that a macro generates to the body at the other end.

mod call;
mod replies;
mod route;
mod versions;

pub use call::{Arguments, Incoming};
pub use replies::{Reply, ReplyError};
pub use route::{Callee, Routed, request, send, skipped};

pub(crate) use call::{answer, deliver, note_call, note_dropped, note_unauthorised};
pub(crate) use versions::{index_of, kind_for};

pub(super) use call::{seal, seal_for};
pub(super) use replies::PendingReplies;
pub(super) use route::{UNKNOWN_HERE, call_entity, expect_reply, report_undeliverable};
