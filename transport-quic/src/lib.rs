//! The QUIC driver of netrole. It runs quinn on a thread of its own, so a game sees no async.
//!
//! ```
//! use netrole::prelude::*;
//! use netrole_quic::Trust;
//!
//! let schema = Schema::new("game");
//! let listener = netrole_quic::listen_self_signed("127.0.0.1:0")?;
//! let (address, fingerprint) = (listener.local_address(), listener.fingerprint());
//! let mut server = Server::new(&schema, ServerConfig::default());
//! server.listen(listener);
//!
//! let connection = netrole_quic::connect(&address.to_string(), Trust::Pinned(fingerprint))?;
//! let mut client = Client::new(&schema, ClientConfig::default(), connection);
//! # Ok::<(), netrole_quic::Error>(())
//! ```
//!
//! With the feature `webtransport`, a listener takes browsers on the same port. They use
//! `netrole-web`.
//!
//! Dropping a listener with all of its connections, or a process's last client connection, waits
//! two seconds at most for the peers to be told why. An `update` never waits: it leaves that to
//! the drop of its client or server.

mod config;
mod connection;
mod dial;
mod error;
mod io;
mod listener;
mod tls;

pub use config::QuicConfig;
pub use connection::QuicConnection;
pub use dial::connect;
pub use error::Error;
pub use listener::{QuicListener, listen, listen_self_signed};
#[cfg(feature = "webtransport")]
pub use tls::BrowserPins;
#[doc(hidden)]
pub use tls::over_tcp as __tls_over_tcp;
pub use tls::{Fingerprint, Identity, IdentitySlot, Trust};
