//! A timer that is declared as a method, and so can be saved.

use std::any::Any;

use crate::schema::Erased;
use crate::wire::{Exact, Loader, Mismatch, Rule, Saved, Saver, Shape, Wire};
use crate::world::Cx;

/// A tuple of a timer's arguments.
pub trait TimerArguments: Any + Send + Sync {
    /// Appends them.
    fn save(&self, saver: &mut Saver);
}

impl<T: Wire + Send + Sync> TimerArguments for T {
    fn save(&self, saver: &mut Saver) {
        T::write_saved(Rule::new(Exact), self, saver);
    }
}

type Run = fn(&mut Erased, &mut Cx, Box<dyn Any>);
type Load = fn(&Saved, &mut Loader) -> Result<Box<dyn TimerArguments>, Mismatch>;

/// One `#[on(timer)]`.
#[derive(Debug)]
pub struct TimerMethod {
    /// The present one, and then the former ones.
    pub(crate) names: &'static [&'static str],
    pub(super) describe: fn(&mut Shape),
    pub(in crate::world) load: Load,
    pub(in crate::world) run: Run,
}

impl TimerMethod {
    /// `run` is given a `T`.
    pub const fn new<T: Wire + Send + Sync>(names: &'static [&'static str], run: Run) -> Self {
        Self {
            names,
            describe: |shape| T::describe(Rule::new(Exact), shape),
            load: |saved, loader| Ok(Box::new(T::read_saved(Rule::new(Exact), saved, loader)?)),
            run,
        }
    }
}
