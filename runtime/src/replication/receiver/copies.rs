//! All of a client's copies, and which of them have state that the game has yet to get.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::copy::ObjectCopy;
use crate::interest::Handle;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct CopyKey(u32);

#[derive(Default)]
pub(super) struct Copies {
    copies: Vec<ObjectCopy>,
    free: Vec<CopyKey>,
    /// Those with state that the game does not have, in the order of its arrival, and by key whether
    /// one is among them.
    fresh: VecDeque<CopyKey>,
    is_fresh: Vec<bool>,
}

impl Copies {
    pub(super) fn add(&mut self, handle: Handle) -> CopyKey {
        let Some(key) = self.free.pop() else {
            self.copies.push(ObjectCopy::new(handle));
            self.is_fresh.push(false);
            return CopyKey(self.copies.len() as u32 - 1);
        };
        self[key] = ObjectCopy::new(handle);
        key
    }

    /// It may stay among the fresh ones, where an unborn copy without state is passed over.
    pub(super) fn remove(&mut self, key: CopyKey) -> ObjectCopy {
        self.free.push(key);
        std::mem::replace(&mut self[key], ObjectCopy::new(0))
    }

    pub(super) fn freshen(&mut self, key: CopyKey) {
        if !std::mem::replace(&mut self.is_fresh[key.0 as usize], true) {
            self.fresh.push_back(key);
        }
    }

    pub(super) fn fresh_count(&self) -> usize {
        self.fresh.len()
    }

    pub(super) fn next_fresh(&mut self) -> Option<CopyKey> {
        let key = self.fresh.pop_front()?;
        self.is_fresh[key.0 as usize] = false;
        Some(key)
    }
}

impl Index<CopyKey> for Copies {
    type Output = ObjectCopy;

    #[inline]
    fn index(&self, key: CopyKey) -> &ObjectCopy {
        &self.copies[key.0 as usize]
    }
}

impl IndexMut<CopyKey> for Copies {
    #[inline]
    fn index_mut(&mut self, key: CopyKey) -> &mut ObjectCopy {
        &mut self.copies[key.0 as usize]
    }
}
