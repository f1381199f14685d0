//! The tests that every netrole driver must pass. Call [`check`] from a test of your own driver.
//!
//! ```
//! use netrole::memory::Hub;
//!
//! netrole_conformance::check(|| {
//!     let hub = Hub::new();
//!     (hub.listener(), move || hub.dial())
//! })?;
//! # Ok::<(), netrole_conformance::Failure>(())
//! ```
//!
//! It runs in real time, for a few seconds. A driver may lose some packets and still pass.

mod game;
mod packets;
mod wait;

use netrole::transport::{Connection, Listener};

pub use wait::{ending, wait};

/// A test that the driver did not pass.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the driver fails `{test}`: {problem}")]
#[non_exhaustive]
pub struct Failure {
    /// The test's name.
    pub test: &'static str,
    /// What went wrong.
    pub problem: String,
}

type Outcome<T = ()> = Result<T, String>;

/// A listener of the driver, and the way to it.
struct Site {
    listener: Box<dyn Listener>,
    dial: std::sync::Arc<dyn Fn() -> Box<dyn Connection> + Send + Sync>,
}

type Test = (&'static str, fn(Site) -> Outcome);

/// Runs every test. `open` is called for each, and returns a new listener and a way to dial it.
///
/// # Errors
///
/// With the first test that fails. None waits for over 30 s.
pub fn check<L: Listener, C: Connection, D: Fn() -> C + Send + Sync + 'static>(
    open: impl Fn() -> (L, D),
) -> Result<(), Failure> {
    packets::TESTS.into_iter().chain(game::TESTS).try_for_each(|(test, run)| {
        let (listener, dial) = open();
        let site = Site {
            listener: Box::new(listener),
            dial: std::sync::Arc::new(move || Box::new(dial())),
        };
        run(site).map_err(|problem| Failure { test, problem })
    })
}
