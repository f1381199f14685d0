//! Queues that the game may never drain.

use std::collections::VecDeque;

/// Adds `item`, in place of the oldest if there are already `most`.
pub(crate) fn keep_newest<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back(item);
}
