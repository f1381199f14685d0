//! What becomes of a panic in the game's code.
//!
//! One in a method, a timer, a tick hook or a game mode is held until netrole has finished what it
//! was doing, and is then raised again, so a host that catches it has a sound world. Any other,
//! such as one in a condition, unwinds through half-done work and leaves the world broken.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;

use crate::sync::lock;
use crate::world::Error;

pub(crate) type Panic = Box<dyn Any + Send>;

#[inline]
pub(crate) fn catch<R>(game_code: impl FnOnce() -> R) -> Result<R, Panic> {
    catch_unwind(AssertUnwindSafe(game_code))
}

#[derive(Default)]
pub(crate) struct Panics {
    /// The first since the last was raised. The lock only makes the world `Sync`.
    held: Option<Mutex<Option<Panic>>>,
    is_broken: bool,
}

impl Panics {
    pub(crate) fn hold(&mut self, panic: Panic) {
        self.held.get_or_insert(Mutex::new(Some(panic)));
    }

    #[inline]
    pub(crate) fn raise(&mut self) {
        if let Some(panic) = self.held.take().and_then(|held| lock(&held).take()) {
            resume_unwind(panic);
        }
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.is_broken
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.is_broken { Err(Error::Broken) } else { Ok(()) }
    }

    pub(crate) fn note_broken(&mut self) {
        self.is_broken = true;
    }
}
