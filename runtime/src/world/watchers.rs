//! The clients that have an actor or are being sent it.

use super::Seat;

/// A client, and the number by which it knows the actor. There is one for each such pair.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(2))]
pub(crate) struct Watcher {
    pub(crate) seat: Seat,
    pub(crate) handle: u32,
}

/// Makes room for one more. Doubling would leave a third of the largest tables unused.
pub(crate) fn grow<T>(table: &mut Vec<T>) {
    if table.len() == table.capacity() {
        table.reserve_exact(4 + table.len() / 16);
    }
}

/// In the order of their seats.
#[derive(Default)]
pub(crate) struct Watchers(Vec<Watcher>);

impl Watchers {
    fn search(&self, seat: Seat) -> Result<usize, usize> {
        self.0.binary_search_by_key(&seat, |watcher| watcher.seat)
    }

    #[inline]
    pub(crate) fn handle_of(&self, seat: Seat) -> Option<u32> {
        self.search(seat).ok().map(|index| self.0[index].handle)
    }

    pub(crate) fn insert(&mut self, watcher: Watcher) {
        if let Err(index) = self.search(watcher.seat) {
            grow(&mut self.0);
            self.0.insert(index, watcher);
        }
    }

    pub(crate) fn remove(&mut self, seat: Seat) {
        if let Ok(index) = self.search(seat) {
            self.0.remove(index);
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Watcher> {
        self.0.iter().copied()
    }
}
