//! Spreads work over threads.

/// Gives `items` to `work`, with one of `scratches`. With the `rayon` feature and if `is_parallel`, each
/// thread is given a share of them, and a scratch of its own.
///
/// The work for one item reads what all share and writes only what is that item's, so the packets are
/// the same however the items are divided. The shares follow the order of the scratches.
pub(super) fn for_each_share<T: Send, S: Default + Send>(
    items: &mut [T],
    is_parallel: bool,
    scratches: &mut Vec<S>,
    work: impl Fn(&mut [T], &mut S) + Sync,
) {
    if is_parallel {
        #[cfg(feature = "rayon")]
        {
            use rayon::prelude::*;
            let threads = rayon::current_num_threads();
            scratches.resize_with(threads, S::default);
            let shares = items.par_chunks_mut(items.len().div_ceil(threads).max(1));
            return shares.zip(scratches).for_each(|(share, scratch)| work(share, scratch));
        }
    }
    scratches.resize_with(1, S::default);
    work(items, &mut scratches[0]);
}
