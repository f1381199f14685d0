//! What a server and a client both need in order to run in a game's loop.

mod hooks;
mod insight;
mod options;
mod ranges;
mod ticker;

pub use options::Options;

pub(crate) use hooks::{TickHooks, tick_hooks};
pub(crate) use insight::insight_access;
pub(crate) use ranges::within;
pub(crate) use ticker::Ticker;
