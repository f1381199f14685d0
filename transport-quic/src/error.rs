//! Why a listener or a connection could not be set up.

use std::io;
use std::path::PathBuf;

/// A failure to start. What goes wrong later ends the connection, with a reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a host and a port.
    #[error("{0:?} is not an address; write it like `example.org:7777` or `[::1]:7777`")]
    Address(String),
    /// The text is not a certificate's fingerprint.
    #[error("{0:?} is not a fingerprint, which is 64 hexadecimal digits")]
    Fingerprint(String),
    /// The certificate, its key or the system's roots cannot be used.
    #[error("the certificate cannot be used: {0}")]
    Certificate(String),
    /// The file of an identity cannot be read or written.
    #[error("cannot use {0:?}: {1}")]
    File(PathBuf, io::Error),
    /// The socket cannot be opened.
    #[error("cannot listen on {0:?}: {1}")]
    Bind(String, io::Error),
    /// The IO thread cannot be started.
    #[error("cannot start the network thread: {0}")]
    Thread(io::Error),
    /// One of `allowed_origins` is not an origin.
    #[error("{0:?} is not an origin; write it like `https://example.org`, without a path")]
    Origin(String),
}

impl Error {
    pub(crate) fn certificate(cause: impl ToString) -> Self {
        Self::Certificate(cause.to_string())
    }
}
