//! A plain UDP driver for netrole: for a LAN, or a platform without TLS.
//!
//! **Nothing is encrypted or authenticated.** Whoever is on the path can read and change
//! everything, passwords and resume tokens included. Both ends must choose it.
//!
//! ```
//! use netrole::prelude::*;
//!
//! let schema = Schema::new("game");
//! let listener = netrole_udp::listen_unencrypted("127.0.0.1:0")?;
//! let connection = netrole_udp::connect_unencrypted(&listener.local_address().to_string())?;
//!
//! let mut server = Server::new(&schema, ServerConfig::default());
//! server.listen(listener);
//! let mut client = Client::new(&schema, ClientConfig::default(), connection);
//! # Ok::<(), netrole_udp::Error>(())
//! ```
//!
//! Each listener, and each client connection, has a thread. Dropping the last user of one waits a
//! second at most for the peers to be told why. An `update` never waits: it leaves that to the drop
//! of its client or server.

mod config;
mod connection;
mod dial;
mod listener;
mod protocol;
mod socket;
mod station;

pub use config::UdpConfig;
pub use connection::UdpConnection;
pub use dial::connect_unencrypted;
pub use listener::{UdpListener, listen_unencrypted};

/// A failure to start. What goes wrong later ends the connection, with a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a host and a port.
    #[error("{0:?} is not an address; write it like `example.org:7777` or `[::1]:7777`")]
    Address(String),
    /// The socket cannot be opened.
    #[error("cannot listen on {0:?}: {1}")]
    Bind(String, std::io::Error),
    /// The system gives no thread or no random numbers.
    #[error("cannot start the driver: {0}")]
    System(std::io::Error),
}
