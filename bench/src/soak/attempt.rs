//! Plays a script, and turns a failed assertion or a panic of netrole's own into a value.

use std::cell::Cell;
use std::panic::{catch_unwind, set_hook};

use super::game::play;
use super::script::{Setup, Step};
use super::tally::Tally;

#[derive(Default, serde::Serialize, serde::Deserialize)]
pub struct Failure {
    /// The line that panicked. Two failures with the same one are taken for the same fault.
    pub place: String,
    pub message: String,
}

thread_local! {
    static FIRST_PANIC: Cell<Option<Failure>> = const { Cell::new(None) };
}

/// Has panics noted and not printed, since shrinking causes hundreds.
pub fn catch_panics() {
    set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let message = panic.payload_as_str().unwrap_or_default().to_owned();
        FIRST_PANIC.set(FIRST_PANIC.take().or(Some(Failure { place, message })));
    }));
}

pub fn attempt(setup: Setup, steps: &[Step]) -> Result<Tally, Failure> {
    let outcome = catch_unwind(|| {
        let (trace, mut tally) = play(setup, steps, None);
        if setup.has_twin {
            let (twin, _) = play(setup, steps, Some(&trace));
            assert_eq!(trace.digests, twin.digests, "secrets changed a guest's packets");
            tally.count("twins", 1);
        }
        tally
    });
    // netrole raises one panic of each update, so a planted one can hide a failed assertion.
    match (FIRST_PANIC.take(), outcome) {
        (None, Ok(tally)) => Ok(tally),
        (failure, _) => Err(failure.unwrap_or_default()),
    }
}
