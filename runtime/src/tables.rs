//! Helpers for the large tables that each tick passes over.
//!
//! Between two sends a game runs its own frame, so these tables are seldom in the processor's cache.
//! A loop that does much for each object waits for one line of memory at a time. A short loop that
//! only reads ahead has dozens on their way at once.

use std::hint::black_box;

const CACHE_LINE_BYTES: usize = 64;
/// How many objects to read ahead at a time. They fit in the processor's first cache.
pub(crate) const BATCH: usize = 32;

/// Brings a value into the processor's cache. The instruction for that needs `unsafe`, so it is read.
#[inline(always)]
pub(crate) fn prefetch<T: Copy>(value: &T) {
    black_box(*value);
}

/// [`prefetch`] for each cache line of a slice.
#[inline(always)]
pub(crate) fn prefetch_all<T: Copy>(values: &[T]) {
    let step = (CACHE_LINE_BYTES / size_of::<T>()).max(1);
    values.iter().step_by(step).chain(values.last()).for_each(prefetch);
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
    fn words_are_copied_whatever_their_number() {
        for len in 0..20 {
            let (from, mut to): (Vec<_>, _) = ((1..=len).collect(), vec![0; len as usize]);
            copy_words(&mut to, &from);
            assert_eq!(to, from);
        }
    }
}
