//! Tables by handle that take no room until they are used.

use crate::interest::Handle;
use crate::replication::list::{handles_in, locate};
use crate::tables::{prefetch, prefetch_masked};

/// A set of handles, with one word for each block.
#[derive(Default)]
pub(crate) struct HandleSet {
    words: Vec<u64>,
    /// How many words are not zero. All words before `first` are zero.
    used: u32,
    first: u32,
}

impl HandleSet {
    #[inline]
    pub(crate) fn block(&self, block: usize) -> u64 {
        // Most sets are empty, and their words are far from the processor's cache.
        if self.used == 0 { 0 } else { self.words.get(block).copied().unwrap_or(0) }
    }

    #[inline]
    pub(crate) fn insert_block(&mut self, block: usize, mask: u64) {
        if mask == 0 {
            return;
        }
        let old = match self.words.get_mut(block) {
            Some(word) => std::mem::replace(word, *word | mask),
            None => self.grow(block, mask),
        };
        if old == 0 {
            self.first = if self.used == 0 { block as u32 } else { self.first.min(block as u32) };
            self.used += 1;
        }
    }

    /// Adds a last word, and returns what that was before.
    #[cold]
    fn grow(&mut self, block: usize, mask: u64) -> u64 {
        self.words.resize(block, 0);
        self.words.push(mask);
        0
    }

    /// Returns those that were there.
    #[inline]
    pub(crate) fn remove_block(&mut self, block: usize, mask: u64) -> u64 {
        let removed = self.block(block) & mask;
        if removed != 0 {
            self.words[block] &= !mask;
            self.used -= u32::from(self.words[block] == 0);
        }
        removed
    }

    #[inline]
    pub(crate) fn insert(&mut self, handle: Handle) {
        let (block, bit) = locate(handle);
        self.insert_block(block, bit);
    }

    /// Returns whether it was there.
    #[inline]
    pub(crate) fn remove(&mut self, handle: Handle) -> bool {
        let (block, bit) = locate(handle);
        self.remove_block(block, bit) != 0
    }

    #[inline]
    pub(crate) fn set(&mut self, handle: Handle, is_in: bool) {
        if is_in { self.insert(handle) } else { _ = self.remove(handle) }
    }

    #[inline]
    pub(crate) fn contains(&self, handle: Handle) -> bool {
        let (block, bit) = locate(handle);
        self.block(block) & bit != 0
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.used == 0
    }

    #[inline]
    pub(crate) fn prefetch(&self) {
        prefetch(&self.words[..]);
    }

    /// No block from this one on has any.
    #[inline]
    pub(crate) fn count_blocks(&self) -> usize {
        if self.is_empty() { 0 } else { self.words.len() }
    }

    pub(crate) fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        if std::mem::take(&mut self.used) != 0 {
            self.words.fill(0);
        }
    }

    /// Each block that has any, with its mask.
    #[inline]
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (usize, u64)> + Clone {
        let words = (self.first as usize..).zip(self.words[self.first as usize..].iter().copied());
        words.filter(|(_, mask)| *mask != 0).take(self.used as usize)
    }

    /// In ascending order.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = Handle> + '_ {
        self.blocks().flat_map(|(block, mask)| handles_in(block, mask))
    }

    pub(crate) fn add_all(&mut self, other: &Self) {
        for (block, mask) in other.blocks() {
            self.insert_block(block, mask);
        }
    }
}

/// A value for each handle, which is the default until it is set.
#[derive(Default)]
pub(crate) struct Column<T>(Vec<T>);

impl<T: Copy + Default> Column<T> {
    #[inline]
    pub(crate) fn get(&self, handle: Handle) -> T {
        self.0.get(handle as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub(crate) fn prefetch_block(&self, block: usize, mask: u64) {
        prefetch_masked(self.0.get(block * 64..).unwrap_or_default(), mask);
    }

    #[inline]
    pub(crate) fn set(&mut self, handle: Handle, value: T) {
        let index = handle as usize;
        if index >= self.0.len() {
            if index >= self.0.capacity() {
                // Doubling would leave a third of the largest tables unused.
                self.0.reserve_exact(index + 64 + index / 8 - self.0.len());
            }
            self.0.resize(index + 1, T::default());
        }
        self.0[index] = value;
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (Handle, &mut T)> {
        (0..).zip(&mut self.0)
    }

    pub(crate) fn reset(&mut self, handle: Handle) {
        if let Some(value) = self.0.get_mut(handle as usize) {
            *value = T::default();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_empty_exactly_when_it_has_no_handle() {
        let mut set = HandleSet::default();
        set.insert_block(3, 0);
        assert!(set.is_empty());
        set.insert(200);
        set.insert_block(0, 0b110);
        assert_eq!(set.iter().collect::<Vec<_>>(), [1, 2, 200]);
        assert_eq!(set.remove_block(0, 0b011), 0b010);
        assert!(set.remove(200) && !set.remove(200) && !set.is_empty());
        assert!(set.remove(2) && set.is_empty());
    }
}
