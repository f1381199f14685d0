//! Bounded waiting.

use std::time::{Duration, Instant};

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

pub(crate) fn require(holds: bool, otherwise: impl Into<String>) -> Outcome {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
