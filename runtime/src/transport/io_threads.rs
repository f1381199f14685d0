//! Keeps the wait for a driver's IO thread out of `update`.
//!
//! A connection can be dropped anywhere in an update: by the runtime, by a wrapper such as
//! `Fallback`, or by game code. `Drop` takes no arguments, and a game's own wrapper would not
//! forward a new trait method, so the running update is found through a thread-local.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use crate::sync::lock;

type Threads = Arc<Mutex<Vec<JoinHandle<()>>>>;

thread_local! {
    /// The list of the innermost update that is running on this thread.
    static CURRENT: RefCell<Option<Threads>> = const { RefCell::new(None) };
}

/// Waits for a driver's IO thread to end, without ever blocking an `update`.
///
/// Call it in place of [`JoinHandle::join`] when the last user of the thread is dropped, so that a
/// process does not exit before its peers have been told why. Inside the `update` of a
/// [`Client`](crate::Client) or [`Server`](crate::Server) it returns at once, and dropping that
/// client or server waits instead. The thread must end by itself within a few seconds.
///
/// ```
/// struct IoThread(Option<std::thread::JoinHandle<()>>);
///
/// impl Drop for IoThread {
///     fn drop(&mut self) {
///         if let Some(thread) = self.0.take() {
///             netrole::transport::join_io_thread(thread);
///         }
///     }
/// }
/// ```
pub fn join_io_thread(thread: JoinHandle<()>) {
    match CURRENT.try_with(|current| current.borrow().clone()) {
        Ok(Some(threads)) => lock(&threads).push(thread),
        _ => join(thread),
    }
}

fn join(thread: JoinHandle<()>) {
    if thread.join().is_err() {
        tracing::error!("the network thread panicked");
    }
}

/// The IO threads that were released during updates and may still be closing their connections.
/// Dropping it waits for them.
#[derive(Default)]
pub(crate) struct ClosingThreads(Threads);

impl ClosingThreads {
    /// Frees the threads that have ended, and takes in those released until the guard is dropped.
    pub(crate) fn defer_joins(&self) -> DeferredJoins {
        for thread in lock(&self.0).extract_if(.., |thread| thread.is_finished()) {
            join(thread);
        }
        DeferredJoins { outer: replace_current(Some(Arc::clone(&self.0))) }
    }
}

impl Drop for ClosingThreads {
    fn drop(&mut self) {
        // A client may itself be dropped inside another's update, which then inherits the wait.
        let threads = std::mem::take(&mut *lock(&self.0));
        for thread in threads {
            join_io_thread(thread);
        }
    }
}

/// Lasts for one update. It is a guard so that a panic in game code also ends the deferral.
#[must_use]
pub(crate) struct DeferredJoins {
    outer: Option<Threads>,
}

impl Drop for DeferredJoins {
    fn drop(&mut self) {
        replace_current(self.outer.take());
    }
}

/// The thread-local is gone while its thread exits, and joins then block.
fn replace_current(threads: Option<Threads>) -> Option<Threads> {
    CURRENT.try_with(|current| current.replace(threads)).ok().flatten()
}
