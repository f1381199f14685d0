//! Numbers distinct values from zero, for the length of one send.

use std::hash::Hash;

use foldhash::HashMap;

const HINTS: usize = 512;

pub(super) struct Numbering<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
    /// By hint, the number that was last found with it. One client mostly asks for what the one before it did, and
    /// this spares hashing that.
    likely: Box<[u32; HINTS]>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default(), likely: Box::new([0; HINTS]) }
    }
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.numbers.clear();
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub(super) fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }

    /// A new value gets the next number. It is quickest if equal values have one `hint`, and others another.
    #[inline(always)]
    pub(super) fn number(&mut self, value: T, hint: usize) -> u32 {
        let likely = self.likely[hint % HINTS];
        if self.values.get(likely as usize) == Some(&value) {
            likely
        } else {
            self.look_up(value, hint)
        }
    }

    #[inline(never)]
    fn look_up(&mut self, value: T, hint: usize) -> u32 {
        let number = *self.numbers.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        });
        self.likely[hint % HINTS] = number;
        number
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_change_no_number() {
        let mut numbering = Numbering::default();
        for values in [['a', 'b', 'a', 'c', 'b'], ['c', 'a', 'c', 'b', 'a']] {
            let asked = values.into_iter().zip([7, 7, 7, 0, 9]);
            let numbers: Vec<_> =
                asked.map(|(value, hint)| numbering.number(value, hint)).collect();
            assert_eq!(numbers, [0, 1, 0, 2, 1]);
            assert_eq!(*numbering.get(1), values[1]);
            numbering.clear();
        }
    }
}
