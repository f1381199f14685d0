//! Bounded waiting.

use std::time::{Duration, Instant};

use netrole::Disconnect;
use netrole::transport::Connection;

use crate::Outcome;

const TIMEOUT: Duration = Duration::from_secs(30);
const FRAME: Duration = Duration::from_millis(1);

/// Calls `frame` with the time since its last call, until it returns something.
pub(crate) fn until<T>(
    what: &str,
    mut frame: impl FnMut(Duration) -> Outcome<Option<T>>,
) -> Outcome<T> {
    let (start, mut last) = (Instant::now(), Instant::now());
    while start.elapsed() < TIMEOUT {
        let now = Instant::now();
        if let Some(result) = frame(now - std::mem::replace(&mut last, now))? {
            return Ok(result);
        }
        std::thread::sleep(FRAME);
    }
    Err(format!("waited {TIMEOUT:?} for {what}"))
}

/// Polls until there is a result, for a driver's own tests.
///
/// ```
/// use netrole::transport::{Connection, Listener};
/// use netrole::{Cause, Disconnect};
/// use netrole_conformance::{ending, wait};
///
/// let hub = netrole::memory::Hub::new();
/// let (mut listener, mut client) = (hub.listener(), hub.dial());
/// let mut server = wait(|| listener.accept());
/// server.close(&Disconnect::new(Cause::Kicked, "goodbye"));
/// assert_eq!(ending(&mut client).cause(), Cause::Kicked);
/// ```
///
/// # Panics
///
/// After 30 s.
#[track_caller]
pub fn wait<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        assert!(start.elapsed() < TIMEOUT, "waited {TIMEOUT:?} in vain");
        match poll() {
            Some(result) => return result,
            None => std::thread::yield_now(),
        }
    }
}

/// [Waits](wait) for a connection to end, and drops the packets that come before.
#[track_caller]
pub fn ending(connection: &mut dyn Connection) -> Disconnect {
    wait(|| connection.receive().err())
}

pub(crate) fn require(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
