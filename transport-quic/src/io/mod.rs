//! What runs on the IO thread, and the queues through which the game reaches it.

pub(crate) mod endpoint;
pub(crate) mod handshakes;
pub(crate) mod mailbox;
pub(crate) mod pump;
mod streams;
pub(crate) mod thread;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No code panics while it holds one of these locks, and the queues are valid at every step.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
