//! Counts the times that the process has been asked to stop.

use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result};

static COUNT: AtomicU32 = AtomicU32::new(0);

/// From now on, Ctrl-C, SIGTERM and SIGHUP are counted and do not end the process.
pub fn catch() -> Result<()> {
    match ctrlc::set_handler(|| _ = COUNT.fetch_add(1, Ordering::Relaxed)) {
        // A game that finds no display starts again.
        Err(ctrlc::Error::MultipleHandlers) => Ok(()),
        outcome => outcome.context("cannot catch signals"),
    }
}

pub fn count() -> u32 {
    COUNT.load(Ordering::Relaxed)
}
