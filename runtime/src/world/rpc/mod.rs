//! Remote procedure calls, from the router that a macro generates to the body at the other end.

mod call;
mod replies;
mod route;

pub use call::{Arguments, Incoming};
pub use replies::{Reply, ReplyError};
pub use route::{Callee, Routed, request, send, skipped};

pub(super) use replies::PendingReplies;
