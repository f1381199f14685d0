//! Each handle through its successive actors.

use super::Key;
use super::history::History;
use crate::replication::update::Handle;

/// A server could name any handle, so the table has pages only where there are some.
const PAGE: usize = 32;

#[derive(Default)]
pub(super) struct Thread {
    pub(super) history: History,
    pub(super) replica: Option<Key>,
    /// Whatever is from before this tick is about the handle's previous actor.
    pub(super) closed_in: u64,
    /// Its late updates must still be decoded, to get at the rest of their packets.
    pub(super) previous: Option<Box<History>>,
}

#[derive(Default)]
pub(super) struct Threads(Vec<Option<Box<[Thread; PAGE]>>>);

impl Threads {
    #[inline]
    pub(super) fn get(&mut self, handle: Handle) -> &mut Thread {
        let page = handle as usize / PAGE;
        if page >= self.0.len() {
            self.0.resize_with(page + 1, || None);
        }
        &mut self.0[page].get_or_insert_with(Box::default)[handle as usize % PAGE]
    }
}
