//! Helpers for the large tables that each tick passes over.
//!
//! Between two sends a game runs its own frame, so these tables are seldom in the processor's cache,
//! and waiting for one line of memory takes as long as encoding an update. Loops therefore *prefetch*
//! what they will need a few steps later. That changes nothing but the time.

use std::collections::VecDeque;

const CACHE_LINE_BYTES: usize = 64;
/// Of a larger value, a tick mostly uses too little to pay for fetching it whole.
pub(crate) const MAX_PREFETCHED_BYTES: usize = 8192;
/// How many objects a loop works on while a line of memory is on its way.
pub(crate) const LEAD: usize = 6;

/// Has the processor fetch a value into its cache, without waiting for it.
#[inline(always)]
pub(crate) fn prefetch<T: ?Sized>(value: &T) {
    let (start, len) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value));
    if (1..=MAX_PREFETCHED_BYTES).contains(&len) {
        let fetch = |offset| branches::prefetch_read_data::<_, 0>(start.wrapping_add(offset));
        (0..len.div_ceil(CACHE_LINE_BYTES)).for_each(|line| fetch(line * CACHE_LINE_BYTES));
        // It may reach into one more line.
        if align_of_val(value) < len.min(CACHE_LINE_BYTES) {
            fetch(len - 1);
        }
    }
}

#[inline(always)]
pub(crate) fn prefetch_if_any<T: ?Sized>(value: Option<&T>) {
    if let Some(value) = value {
        prefetch(value);
    }
}

/// Prefetches those of the first 64 items whose bits are set in `mask`.
#[inline(always)]
pub(crate) fn prefetch_masked<T>(items: &[T], mask: u64) {
    // Two steps to a line, since the items may start anywhere in one.
    let step = const { (CACHE_LINE_BYTES / 2).div_ceil(size_of::<T>()) };
    let mut left = mask;
    while let Some(item) = items.get(left.trailing_zeros() as usize).filter(|_| left != 0) {
        branches::prefetch_read_data::<_, 0>(std::ptr::from_ref(item));
        left &= !(((1 << step) - 1) << left.trailing_zeros());
    }
}

/// [`prefetch`] for the two ends of a queue.
#[inline(always)]
pub(crate) fn prefetch_ends<T>(queue: &VecDeque<T>) {
    prefetch_if_any(queue.front());
    prefetch_if_any(queue.back());
}

/// The items that come within `lead` of a loop as it reaches `index`.
#[inline(always)]
pub(crate) fn ahead<T>(items: &[T], index: usize, lead: usize) -> impl Iterator<Item = &T> {
    let end = items.len().min(index + lead + 1);
    items[if index == 0 { 0 } else { end.min(index + lead) }..end].iter()
}

/// `copy_from_slice` for a few words that are read again at once. Reading from the wide stores of
/// `memcpy` waits until every earlier store has reached the cache.
#[inline(always)]
pub(crate) fn copy_words(to: &mut [i64], from: &[i64]) {
    #[inline(always)]
    fn copy_ends<const N: usize>(to: &mut [i64], from: &[i64]) {
        let last = from.len() - N;
        to[last..last + N].copy_from_slice(&from[last..last + N]);
        to[..N].copy_from_slice(&from[..N]);
    }
    match from.len() {
        2..4 => copy_ends::<2>(to, from),
        4..8 => copy_ends::<4>(to, from),
        8..=16 => copy_ends::<8>(to, from),
        _ => to.copy_from_slice(from),
    }
}

/// Makes room for `more`. Doubling would leave a third of the largest tables unused.
pub(crate) fn grow_by<T>(table: &mut Vec<T>, more: usize) {
    if table.len() + more > table.capacity() {
        table.reserve_exact(more + 3 + table.len() / 16);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_sees_each_item_ahead_once_and_in_time() {
        for len in 0..12 {
            let (items, mut seen): (Vec<_>, _) = ((0..len).collect(), Vec::new());
            for index in 0..len {
                seen.extend(ahead(&items, index, 3).copied());
                assert_eq!(seen, items[..len.min(index + 4)]);
            }
        }
    }

    #[test]
    fn words_are_copied_whatever_their_number() {
        for len in 0..20 {
            let (from, mut to): (Vec<_>, _) = ((1..=len).collect(), vec![0; len as usize]);
            copy_words(&mut to, &from);
            assert_eq!(to, from);
        }
    }
}
