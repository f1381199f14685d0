//! The lanes of all current rows, side by side, so that a pass over the objects reads little else.

use std::ops::{Index, IndexMut, Range};

use foldhash::HashMap;

use crate::tables::grow_by;

/// Where one row's lanes are.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(super) struct Extent {
    start: u32,
    len: u16,
}

impl Extent {
    #[inline(always)]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.len)
    }
}

#[derive(Default)]
pub(super) struct CurrentLanes {
    lanes: Vec<i64>,
    /// By length, the rows that were removed.
    free: HashMap<u16, Vec<Extent>>,
}

impl CurrentLanes {
    pub(super) fn insert(&mut self, row: &[i64]) -> Extent {
        let len = row.len() as u16;
        if let Some(extent) = self.free.get_mut(&len).and_then(Vec::pop) {
            self[extent].copy_from_slice(row);
            return extent;
        }
        let start = u32::try_from(self.lanes.len()).expect("the current rows take under 32 GB");
        grow_by(&mut self.lanes, row.len());
        self.lanes.extend_from_slice(row);
        Extent { start, len }
    }

    pub(super) fn remove(&mut self, extent: Extent) {
        self.free.entry(extent.len).or_default().push(extent);
    }
}

impl Index<Extent> for CurrentLanes {
    type Output = [i64];

    #[inline(always)]
    fn index(&self, extent: Extent) -> &[i64] {
        &self.lanes[extent.range()]
    }
}

impl IndexMut<Extent> for CurrentLanes {
    #[inline(always)]
    fn index_mut(&mut self, extent: Extent) -> &mut [i64] {
        &mut self.lanes[extent.range()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_row_takes_the_room_of_one_that_was_removed() {
        let mut current = CurrentLanes::default();
        let [first, second] = [1, 2].map(|number| current.insert(&[number; 5]));
        current.remove(first);
        let third = current.insert(&[3; 5]);
        assert_eq!([&current[second], &current[third]], [[2; 5], [3; 5]]);
        assert_eq!(current.lanes.len(), 10);
    }
}
