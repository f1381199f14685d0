//! The WebSocket driver of netrole, for players whose network blocks UDP. It has the server's end
//! and a native client's; a browser's is in `netrole-web`.
//!
//! ```
//! use netrole::prelude::*;
//!
//! let schema = Schema::new("game");
//! let listener = netrole_websocket::listen_unencrypted("127.0.0.1:0")?;
//! let url = format!("ws://{}", listener.local_address());
//! let mut server = Server::new(&schema, ServerConfig::default());
//! server.listen(listener);
//!
//! let connection = netrole_websocket::connect_unencrypted(&url)?;
//! let mut client = Client::new(&schema, ClientConfig::default(), connection);
//! # Ok::<(), netrole_websocket::Error>(())
//! ```
//!
//! On the internet, put a plain listener behind a proxy that adds TLS, or turn on the feature `tls`
//! for `listen` and `connect`. TCP holds everything back behind a lost packet, so make this a
//! [`Fallback`](netrole::transport::Fallback) and not a first choice.
//!
//! Dropping a listener with all of its connections, or a process's last client connection, waits
//! two seconds at most for the peers to be told why. An `update` never waits.

mod config;
mod connection;
mod dial;
mod io;
mod listener;

pub use config::WebSocketConfig;
pub use connection::WebSocketConnection;
#[cfg(feature = "tls")]
pub use dial::connect;
pub use dial::connect_unencrypted;
#[cfg(feature = "tls")]
pub use listener::listen;
pub use listener::{WebSocketListener, listen_unencrypted};
#[cfg(feature = "tls")]
pub use netrole_quic::{Identity, IdentitySlot, Trust};

/// A failure to start. What goes wrong later ends the connection, with a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a URL with the scheme that the function takes.
    #[error(
        "{url:?} is not a URL like `{scheme}://example.org:7778/path`; `connect` takes wss, and `connect_unencrypted` ws"
    )]
    #[non_exhaustive]
    Url {
        /// What was given.
        url: String,
        /// `ws` for `connect_unencrypted`, and `wss` for `connect`.
        scheme: &'static str,
    },
    /// The socket cannot be opened.
    #[error("cannot listen on {0:?}: {1}")]
    Bind(String, std::io::Error),
    /// One of `allowed_origins` is not an origin.
    #[error("{0:?} is not an origin; write it like `https://example.org`, without a path")]
    Origin(String),
    /// One of `trusted_proxies` is not an address or a network.
    #[error("{0:?} is not a proxy's address; write it like `127.0.0.1` or `10.0.0.0/8`")]
    Proxy(String),
    /// The certificate or the system's roots cannot be used.
    #[cfg(feature = "tls")]
    #[error(transparent)]
    Tls(netrole_quic::Error),
    /// The IO thread cannot be started.
    #[error("cannot start the network thread: {0}")]
    Thread(std::io::Error),
}
