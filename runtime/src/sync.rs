//! Locking without poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is valid at every step, so a panic elsewhere spoils nothing.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
