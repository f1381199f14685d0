//! The browser's driver of netrole: WebTransport to a `netrole-quic` listener, and WebSocket to a
//! `netrole-websocket` one. It needs no compiler flags.
//!
//! ```no_run
//! use netrole::prelude::*;
//! use netrole::transport::Fallback;
//! use netrole_web::{Trust, connect_websocket, connect_webtransport};
//!
//! let dial = || {
//!     let first = connect_webtransport("https://example.org:7777", Trust::SystemRoots)?;
//!     Ok(Fallback::first(first).then(|| connect_websocket("wss://example.org/play")))
//! };
//! let client = Client::resumable(&Schema::new("game"), ClientConfig::default(), dial)?;
//! # Ok::<(), netrole_web::Error>(())
//! ```
//!
//! A hidden tab gets no frames, so take each frame's `dt` from a [`FrameClock`], which updates the
//! client meanwhile.
//!
//! The crate compiles for any target, and its functions panic outside `wasm32-unknown-unknown`.

mod connection;
mod frame_clock;
mod js;
mod trust;
mod websocket;
mod webtransport;

pub use connection::WebConnection;
pub use frame_clock::FrameClock;
pub use trust::{Fingerprints, Trust};
pub use websocket::connect_websocket;
pub use webtransport::connect_webtransport;

/// A failure to start. What goes wrong later ends the connection, with a reason.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The URL is malformed, or this page may not use it.
    #[error("cannot dial {url:?}: {problem}")]
    #[non_exhaustive]
    Url {
        /// What was given.
        url: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The text is not a list of certificates' fingerprints.
    #[error("{0:?} is not a fingerprint, which is 64 hexadecimal digits")]
    Fingerprint(String),
    /// The page may not start a worker.
    #[error("cannot start the worker that keeps time in a hidden tab: {0}")]
    Worker(String),
}
