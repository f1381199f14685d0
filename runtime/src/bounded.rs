//! Keeps the memory of queues within bounds.

use std::collections::VecDeque;

/// Adds `item`, in place of the oldest if there are already `most`.
pub(crate) fn keep_newest<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    if queue.len() == most {
        queue.pop_front();
    }
    queue.push_back(item);
}

/// Gives back what a burst has left unused, as it would otherwise stay for the whole session. Room for
/// up to four times `kept` items always stays.
#[inline]
pub(crate) fn shrink<T>(queue: &mut VecDeque<T>, kept: usize) {
    let needed = queue.len().max(kept);
    if queue.capacity() > 4 * needed {
        queue.shrink_to(needed);
    }
}
