//! Passes over clients and objects, with prefetching and on several threads.

use crate::tables::ahead;

/// Gives `items` to `work`, with one of `scratches`. With the `rayon` feature and if `is_parallel`, each
/// thread is given a share of them, and a scratch of its own.
///
/// The work for one item reads what all share and writes only what is that item's, so the packets are
/// the same however the items are divided.
pub(super) fn for_each_share<T: Send, S: Default + Send>(
    items: &mut [T],
    is_parallel: bool,
    scratches: &mut Vec<S>,
    work: impl Fn(&mut [T], &mut S) + Sync,
) {
    if is_parallel {
        #[cfg(feature = "rayon")]
        {
            let threads = rayon::current_num_threads();
            scratches.resize_with(threads, S::default);
            let mut shares = items.chunks_mut(items.len().div_ceil(threads).max(1)).zip(scratches);
            // Side by side, two scratches would have a cache line that both threads keep writing.
            let run = &|(share, scratch): (&mut [T], &mut S)| {
                let mut own = std::mem::take(scratch);
                work(share, &mut own);
                *scratch = own;
            };
            // The caller takes a share itself, since it is already awake.
            let first = shares.next();
            return rayon::in_place_scope(|scope| {
                shares.for_each(|share| scope.spawn(move |_| run(share)));
                first.into_iter().for_each(run);
            });
        }
    }
    scratches.resize_with(1, S::default);
    work(items, &mut scratches[0]);
}

/// [`visit`] on each thread's share.
pub(super) fn visit_all<T: Send, S: Default + Send>(
    items: &mut [T],
    (is_parallel, scratches): (bool, &mut Vec<S>),
    prefetch: impl Fn(&T) + Sync,
    work: impl Fn(&mut T, &mut S) + Sync,
) {
    for_each_share(items, is_parallel, scratches, |share, scratch| {
        visit(share, &prefetch, |item| work(item, scratch));
    });
}

/// Gives each item to `work`, and the one after it to `prefetch` first.
#[inline(always)]
pub(super) fn visit<T>(items: &mut [T], prefetch: impl Fn(&T), work: impl FnMut(&mut T)) {
    visit_in_steps(items, (|_: &T| (), prefetch), work);
}

/// [`visit`] with two steps of prefetching, for tables that are found through others.
#[inline(always)]
pub(super) fn visit_in_steps<T>(
    items: &mut [T],
    steps: (impl Fn(&T), impl Fn(&T)),
    mut work: impl FnMut(&mut T),
) {
    for index in 0..items.len() {
        ahead(items, index, 2).for_each(&steps.0);
        ahead(items, index, 1).for_each(&steps.1);
        work(&mut items[index]);
    }
}
