//! Borrows many elements of one slice mutably, in any order, without `unsafe`.

use crate::interest::Slot;

/// Yields `items[slot]` for each of a list of distinct slots, in the order of that list.
pub(crate) struct Disjoint<'a, T> {
    slots: std::slice::Iter<'a, Slot>,
    source: Source<'a, T>,
}

enum Source<'a, T> {
    /// The slots ascend, so one walk over the slice finds them as they are asked for.
    Walk(Walk<'a, T>),
    /// They do not, so they were borrowed in ascending order and then put in the list's.
    Gathered(std::vec::IntoIter<Option<&'a mut T>>),
}

struct Walk<'a, T> {
    rest: std::slice::IterMut<'a, T>,
    /// The index of the first of `rest`.
    start: usize,
}

impl<'a, T> Walk<'a, T> {
    #[inline]
    fn skip_to(&mut self, slot: Slot) -> Option<&'a mut T> {
        let gap = slot.index() - self.start;
        self.start = slot.index() + 1;
        self.rest.nth(gap)
    }
}

impl<'a, T> Disjoint<'a, T> {
    /// `ascending` caches the positions in `slots`, sorted by slot. Pass the same one each time:
    /// sorting it again takes linear time if the list has not changed.
    pub(super) fn new(items: &'a mut [T], slots: &'a [Slot], ascending: &mut Vec<usize>) -> Self {
        let mut walk = Walk { rest: items.iter_mut(), start: 0 };
        if slots.is_sorted() {
            return Self { slots: slots.iter(), source: Source::Walk(walk) };
        }
        if ascending.len() > slots.len() {
            ascending.retain(|position| *position < slots.len());
        }
        ascending.extend(ascending.len()..slots.len());
        ascending.sort_by_key(|position| slots[*position]);
        let mut gathered: Vec<_> = slots.iter().map(|_| None).collect();
        for position in ascending {
            gathered[*position] = walk.skip_to(slots[*position]);
        }
        Self { slots: slots.iter(), source: Source::Gathered(gathered.into_iter()) }
    }
}

impl<'a, T> Iterator for Disjoint<'a, T> {
    type Item = (Slot, &'a mut T);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let slot = *self.slots.next()?;
        let item = match &mut self.source {
            Source::Walk(walk) => walk.skip_to(slot)?,
            Source::Gathered(items) => items.next()??,
        };
        Some((slot, item))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.slots.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_come_in_the_order_of_a_list_that_grows_shrinks_and_is_shuffled() {
        let mut items: Vec<u32> = (0..8).collect();
        let mut ascending = Vec::new();
        let lists: [&[u32]; 7] =
            [&[], &[0, 1, 4, 7], &[5, 2, 6], &[5, 2, 6, 0, 7], &[7, 2], &[1, 3], &[3, 1, 2]];
        for list in lists {
            let slots: Vec<_> = list.iter().copied().map(Slot).collect();
            let found: Vec<_> = Disjoint::new(&mut items, &slots, &mut ascending)
                .map(|(slot, item)| (slot.0, *item))
                .collect();
            assert_eq!(found, list.iter().map(|slot| (*slot, *slot)).collect::<Vec<_>>());
        }
    }
}
