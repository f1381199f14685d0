//! The table of clients.

use std::ops::{Index, IndexMut};

use super::client::ClientState;
use super::passes::for_each;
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

    /// From west to east. Neighbours have the same objects, which a thread then reads and encodes once.
    pub(super) fn by_place(&mut self) -> Vec<&mut ClientState> {
        let mut clients: Vec<_> = self.iter_mut().collect();
        clients.sort_by_cached_key(|client| client.relevance.easting());
        clients
    }

    /// [`for_each`] with what `inputs` has at each client's index.
    pub(super) fn for_each_with<I: Send>(
        &mut self,
        (is_parallel, inputs): (bool, &mut [Option<I>]),
        prefetch: impl Fn(&ClientState, &I) + Sync,
        work: impl Fn(&mut ClientState, &mut I) + Sync,
    ) {
        let pairs = self.0.iter_mut().zip(inputs);
        let pairs = pairs.filter_map(|(client, input)| client.as_mut().zip(input.as_mut()));
        for_each(
            (&mut pairs.collect::<Vec<_>>(), is_parallel, &mut Vec::new()),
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
