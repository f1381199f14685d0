//! The table of clients, and the passes over it.

use std::ops::{Index, IndexMut};

use super::client::ClientState;
use super::threads::for_each_share;
use crate::interest::ClientIndex;
use crate::tables::ahead;

/// Gives each item to `work`, and the one after it to `prefetch` first.
#[inline(always)]
fn visit_each<T>(items: impl Iterator<Item = T>, prefetch: impl Fn(&T), mut work: impl FnMut(T)) {
    let mut items = items.peekable();
    while let Some(item) = items.next() {
        if let Some(next) = items.peek() {
            prefetch(next);
        }
        work(item);
    }
}

/// [`visit_each`] for the clients of a share.
#[inline(always)]
pub(super) fn visit(
    share: &mut [Option<ClientState>],
    prefetch: impl Fn(&ClientState),
    work: impl FnMut(&mut ClientState),
) {
    visit_each(share.iter_mut().flatten(), |client| prefetch(client), work);
}

/// [`visit`] with two steps of prefetching, for tables that are found through others.
#[inline(always)]
pub(super) fn visit_in_steps(
    share: &mut [Option<ClientState>],
    steps: (impl Fn(&ClientState), impl Fn(&ClientState)),
    mut work: impl FnMut(&mut ClientState),
) {
    for index in 0..share.len() {
        ahead(share, index, 2).flatten().for_each(&steps.0);
        ahead(share, index, 1).flatten().for_each(&steps.1);
        if let Some(client) = &mut share[index] {
            work(client);
        }
    }
}

#[derive(Default)]
pub(super) struct Clients(Vec<Option<ClientState>>);

impl Clients {
    pub(super) fn insert(&mut self, client: ClientState) -> &mut ClientState {
        let index = usize::from(client.index);
        if index >= self.0.len() {
            self.0.resize_with(index + 1, || None);
        }
        self.0[index].insert(client)
    }

    pub(super) fn remove(&mut self, index: ClientIndex) -> Option<ClientState> {
        self.0.get_mut(usize::from(index))?.take()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &ClientState> {
        self.0.iter().flatten()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut ClientState> {
        self.0.iter_mut().flatten()
    }

    /// See [`for_each_share`].
    pub(super) fn for_each_share<S: Default + Send>(
        &mut self,
        is_parallel: bool,
        scratches: &mut Vec<S>,
        work: impl Fn(&mut [Option<ClientState>], &mut S) + Sync,
    ) {
        for_each_share(&mut self.0, is_parallel, scratches, work);
    }

    /// [`visit`] on each thread's share.
    pub(super) fn for_each<S: Default + Send>(
        &mut self,
        (is_parallel, scratches): (bool, &mut Vec<S>),
        prefetch: impl Fn(&ClientState) + Sync,
        work: impl Fn(&mut ClientState, &mut S) + Sync,
    ) {
        self.for_each_share(is_parallel, scratches, |share, scratch| {
            visit(share, &prefetch, |client| work(client, scratch));
        });
    }

    /// [`Self::for_each`] with what `inputs` has at each client's index.
    pub(super) fn for_each_with<I: Send>(
        &mut self,
        (is_parallel, inputs): (bool, &mut [Option<I>]),
        prefetch: impl Fn(&ClientState, &I) + Sync,
        work: impl Fn(&mut ClientState, &mut I) + Sync,
    ) {
        let pairs = self
            .0
            .iter_mut()
            .zip(inputs)
            .filter_map(|(client, input)| client.as_mut().zip(input.as_mut()));
        if !is_parallel {
            return visit_each(
                pairs,
                |(client, input)| prefetch(client, input),
                |(client, input)| work(client, input),
            );
        }
        for_each_share(&mut pairs.collect::<Vec<_>>(), true, &mut Vec::new(), |share, ()| {
            visit_each(
                share.iter_mut(),
                |(client, input)| prefetch(client, input),
                |(client, input)| work(client, input),
            );
        });
    }
}

const LEFT: &str = "an index is forgotten when its client leaves";

impl Index<ClientIndex> for Clients {
    type Output = ClientState;

    #[inline]
    fn index(&self, index: ClientIndex) -> &ClientState {
        self.0[usize::from(index)].as_ref().expect(LEFT)
    }
}

impl IndexMut<ClientIndex> for Clients {
    #[inline]
    fn index_mut(&mut self, index: ClientIndex) -> &mut ClientState {
        self.0[usize::from(index)].as_mut().expect(LEFT)
    }
}
