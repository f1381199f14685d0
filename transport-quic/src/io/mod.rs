//! What runs on the IO thread.

pub(crate) mod accept;
pub(crate) mod endpoint;
pub(crate) mod pump;
pub(crate) mod session;
mod streams;
#[cfg(feature = "webtransport")]
pub(crate) mod webtransport;
mod window;
