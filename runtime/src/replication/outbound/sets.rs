//! Tables by handle that take no room until they are used.

use crate::replication::update::Handle;

/// A set of handles that is walked in order.
#[derive(Default)]
pub(super) struct HandleSet {
    words: Vec<u64>,
    len: usize,
}

impl HandleSet {
    #[inline]
    pub(super) fn insert(&mut self, handle: Handle) {
        let (index, bit) = (handle as usize / 64, handle % 64);
        if index >= self.words.len() {
            self.words.resize(index + 1, 0);
        }
        let word = &mut self.words[index];
        self.len += (!*word >> bit & 1) as usize;
        *word |= 1 << bit;
    }

    /// Returns whether it was there.
    #[inline]
    pub(super) fn remove(&mut self, handle: Handle) -> bool {
        let was_there = self.contains(handle);
        if was_there {
            self.len -= 1;
            self.words[handle as usize / 64] &= !(1 << (handle % 64));
        }
        was_there
    }

    #[inline]
    pub(super) fn set(&mut self, handle: Handle, is_in: bool) {
        if is_in { self.insert(handle) } else { _ = self.remove(handle) }
    }

    #[inline]
    pub(super) fn contains(&self, handle: Handle) -> bool {
        self.len > 0
            && self
                .words
                .get(handle as usize / 64)
                .is_some_and(|word| word >> (handle % 64) & 1 == 1)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn clear(&mut self) {
        self.words.clear();
        self.len = 0;
    }

    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = Handle> + '_ {
        let words = if self.is_empty() { &[][..] } else { &self.words };
        let (mut next, mut rest) = (0, 0u64);
        std::iter::from_fn(move || {
            while rest == 0 {
                rest = *words.get(next)?;
                next += 1;
            }
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            Some((next as Handle - 1) * 64 + bit)
        })
    }
}

/// A value for each handle, which is the default until it is set.
#[derive(Default)]
pub(super) struct Column<T>(Vec<T>);

impl<T: Default> Column<T> {
    #[inline]
    pub(super) fn get(&self, handle: Handle) -> Option<&T> {
        self.0.get(handle as usize)
    }

    #[inline]
    pub(super) fn value(&self, handle: Handle) -> T
    where
        T: Copy,
    {
        self.get(handle).copied().unwrap_or_default()
    }

    #[inline]
    pub(super) fn entry(&mut self, handle: Handle) -> &mut T {
        if handle as usize >= self.0.len() {
            self.0.resize_with(handle as usize + 1, T::default);
        }
        &mut self.0[handle as usize]
    }

    pub(super) fn take(&mut self, handle: Handle) -> T {
        self.0.get_mut(handle as usize).map(std::mem::take).unwrap_or_default()
    }
}
