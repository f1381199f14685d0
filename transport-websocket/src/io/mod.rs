//! What runs on the IO thread.

pub(crate) mod accept;
mod proxies;
pub(crate) mod pump;
pub(crate) mod stream;
