//! The table of clients.

use std::ops::{Index, IndexMut};

use super::client::ClientState;
use super::passes::visit_all;
use crate::interest::ClientIndex;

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

    /// All of them, for a pass. Neighbours have the same objects, so if they are sorted by where they last
    /// were, those are still in the cache, and only one thread reads and encodes them.
    pub(super) fn line_up(&mut self, is_by_place: bool) -> Vec<&mut ClientState> {
        let mut clients = Vec::with_capacity(self.0.len());
        clients.extend(self.iter_mut());
        if is_by_place {
            clients.sort_by_cached_key(|client| client.relevance.easting());
        }
        clients
    }

    /// [`visit_all`] with what `inputs` has at each client's index.
    pub(super) fn for_each_with<I: Send>(
        &mut self,
        (is_parallel, inputs): (bool, &mut [Option<I>]),
        prefetch: impl Fn(&ClientState, &I) + Sync,
        work: impl Fn(&mut ClientState, &mut I) + Sync,
    ) {
        let mut pairs = Vec::with_capacity(self.0.len());
        let places = self.0.iter_mut().zip(inputs);
        pairs.extend(places.filter_map(|(client, input)| client.as_mut().zip(input.as_mut())));
        visit_all(
            &mut pairs,
            (is_parallel, &mut Vec::new()),
            |(client, input)| prefetch(client, input),
            |(client, input), ()| work(client, input),
        );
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
