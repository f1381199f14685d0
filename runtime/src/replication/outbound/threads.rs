//! Spreads work that concerns one client alone over rayon's threads.
//!
//! Such work reads the world and writes only to its own subscriber, so the packets are the same
//! however it is divided.

use super::{Subscriber, Subscribers};

impl Subscribers {
    /// Gives each subscriber to `work`. Other threads have a `scratch` of their own.
    pub(super) fn each<S: Default>(
        &mut self,
        is_parallel: bool,
        scratch: &mut S,
        work: impl Fn(&mut Subscriber, &mut S) + Sync,
    ) {
        if is_parallel {
            #[cfg(feature = "rayon")]
            {
                use rayon::prelude::*;
                let share = self.0.len().div_ceil(2 * rayon::current_num_threads()).max(1);
                return self.0.par_chunks_mut(share).for_each(|seats| {
                    let mut scratch = S::default();
                    seats
                        .iter_mut()
                        .flatten()
                        .for_each(|subscriber| work(subscriber, &mut scratch));
                });
            }
        }
        self.iter_mut().for_each(|subscriber| work(subscriber, scratch));
    }
}
