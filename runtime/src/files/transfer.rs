//! The game's view of one file on its way.

use std::sync::{Arc, Mutex};

use crate::sync::lock;

/// Why a file did not arrive whole.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TransferError {
    /// One end cancelled it.
    #[error("the transfer was cancelled")]
    Cancelled,
    /// The client's session ended first.
    #[error("the connection ended")]
    Disconnected,
    /// The server's reader failed, or ended before the size that was given. A client gets no details.
    #[error("the file could not be read: {0}")]
    Unreadable(String),
}

#[derive(Debug, Default)]
struct Progress {
    done: u64,
    outcome: Option<Result<(), TransferError>>,
}

/// A file's name, size and progress. Clones share it, and dropping it cancels nothing.
#[derive(Clone, Debug)]
pub struct Transfer {
    name: Arc<str>,
    size: u64,
    progress: Arc<Mutex<Progress>>,
}

impl Transfer {
    pub(super) fn new(name: &str, size: u64) -> Self {
        Self { name: name.into(), size, progress: Arc::default() }
    }

    /// What the server calls it. On a client it is a peer's text, and no path to write to.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// On the server, the bytes that have reached the client; there, those that the game has taken.
    pub fn done(&self) -> u64 {
        lock(&self.progress).done
    }

    /// How it ended, once it has.
    pub fn outcome(&self) -> Option<Result<(), TransferError>> {
        lock(&self.progress).outcome.clone()
    }

    /// Stops it, unless it has ended. The other end is told, if it has yet to finish there.
    pub fn cancel(&self) {
        self.end(Err(TransferError::Cancelled));
    }

    pub(super) fn end(&self, outcome: Result<(), TransferError>) {
        lock(&self.progress).outcome.get_or_insert(outcome);
    }

    /// The last byte ends it.
    pub(super) fn advance(&self, bytes: u64) {
        let mut progress = lock(&self.progress);
        progress.done += bytes;
        if progress.done == self.size {
            progress.outcome.get_or_insert(Ok(()));
        }
    }
}
