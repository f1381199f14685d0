//! Holds the updates that one send has encoded, so that clients at the same point with an object
//! share the work. What it holds has no effect on any bit that is sent.

use foldhash::HashMap;

use super::client::Ticks;
use crate::interest::Slot;
use crate::replication::{Timing, Visibility};
use crate::schema::FieldMask;
use crate::wire::{BitRange, BitWriter};

const LENGTH_BITS: u32 = 6;
/// Stands in place of the length of an update that is kept in the arena.
const LONG: u64 = (1 << LENGTH_BITS) - 1;
const MAX_SHORT_BITS: usize = 64 - LENGTH_BITS as usize;
const MIN_ENTRIES: usize = 1 << 8;
/// In words: an arena that is larger than this is freed when a send has not needed it.
const KEPT_ARENA_WORDS: usize = 1 << 14;

/// An encoded update in one word: its bits above their count, or the number of a long one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Code(u64);

impl Code {
    /// The bits and their count, unless it is long.
    #[inline(always)]
    pub(super) fn short(self) -> Option<(u64, u32)> {
        (self.0 & LONG != LONG).then_some((self.0 >> LENGTH_BITS, (self.0 & LONG) as u32))
    }
}

/// All that an update depends on in one send, besides its object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) ticks: Ticks,
    pub(super) visibility: Visibility,
    pub(super) timing: Timing,
}

/// Stands for a [`Key`] in one send.
#[derive(Clone, Copy, Default)]
pub(super) struct KeyId(u32);

/// All that a message with oversized fields depends on in one send.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FieldsKey {
    pub(super) slot: Slot,
    pub(super) fields: FieldMask,
    /// The tick of the baseline, and its fields.
    pub(super) base: (u64, FieldMask),
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// It is free if this is from an earlier send, so the table is never cleared.
    key: u32,
    slot: u32,
    code: Code,
}

pub(super) struct Cache {
    keys: HashMap<Key, KeyId>,
    /// The ids of this send are those above this.
    last_old_key: u32,
    /// Open addressing. An object's place follows its slot, so that a pass over them is sequential.
    entries: Vec<Entry>,
    used: usize,
    arena: BitWriter,
    long: Vec<BitRange>,
    fields: HashMap<FieldsKey, Code>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            keys: HashMap::default(),
            last_old_key: 0,
            entries: vec![Entry::default(); MIN_ENTRIES],
            used: 0,
            arena: BitWriter::default(),
            long: Vec::new(),
            fields: HashMap::default(),
        }
    }
}

impl Cache {
    pub(super) fn clear(&mut self) {
        self.last_old_key += self.keys.len() as u32;
        if self.last_old_key > u32::MAX / 2 {
            self.entries.fill(Entry::default());
            self.last_old_key = 0;
        }
        // After a burst, such as a join, a smaller table stays in the processor's cache.
        if self.used * 32 < self.entries.len() && self.entries.len() > MIN_ENTRIES {
            self.entries.truncate(self.entries.len() / 2);
            self.entries.shrink_to_fit();
        }
        self.arena.clear_and_shrink(KEPT_ARENA_WORDS);
        self.used = 0;
        self.keys.clear();
        self.long.clear();
        self.fields.clear();
    }

    #[inline]
    pub(super) fn id_of(&mut self, key: Key) -> KeyId {
        let next = KeyId(self.last_old_key + self.keys.len() as u32 + 1);
        *self.keys.entry(key).or_insert(next)
    }

    /// The place of an entry, or of the free one where it would go.
    #[inline(always)]
    fn place(&self, KeyId(key): KeyId, slot: u32) -> usize {
        // Each key has a run of places of its own, and a clash moves far off so that runs do not pile up.
        let (mut place, last) =
            (slot.wrapping_add(key.wrapping_mul(0x9e37_79b9) >> 8), self.entries.len() - 1);
        loop {
            let entry = &self.entries[place as usize & last];
            if (entry.key, entry.slot) == (key, slot) || entry.key <= self.last_old_key {
                return place as usize & last;
            }
            place = place.wrapping_add(0x0061_c887 | slot << 1);
        }
    }

    /// An update that is already there.
    #[inline(always)]
    pub(super) fn get(&self, key: KeyId, slot: Slot) -> Option<Code> {
        let entry = &self.entries[self.place(key, slot.0)];
        (entry.key == key.0).then_some(entry.code)
    }

    #[inline]
    pub(super) fn insert(&mut self, key: KeyId, slot: Slot, code: Code) {
        self.used += 1;
        if self.used * 3 > self.entries.len() {
            self.grow();
        }
        let place = self.place(key, slot.0);
        self.entries[place] = Entry { key: key.0, slot: slot.0, code };
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Entry::default(); 2 * self.entries.len()];
        for entry in std::mem::replace(&mut self.entries, larger) {
            if entry.key > self.last_old_key {
                let place = self.place(KeyId(entry.key), entry.slot);
                self.entries[place] = entry;
            }
        }
    }

    /// Keeps what `write` writes until the end of the send.
    #[inline(always)]
    pub(super) fn store(&mut self, write: impl FnOnce(&mut BitWriter)) -> Code {
        let start = self.arena.len_bits();
        write(&mut self.arena);
        if let Some((bits, count)) = self.arena.take_short(start, MAX_SHORT_BITS) {
            return Code(bits << LENGTH_BITS | u64::from(count));
        }
        self.long.push(self.arena.end_range(start));
        Code((self.long.len() as u64 - 1) << LENGTH_BITS | LONG)
    }

    /// [`Self::store`], unless `key` says that it has been done.
    pub(super) fn store_fields(
        &mut self,
        key: Option<FieldsKey>,
        write: impl FnOnce(&mut BitWriter),
    ) -> Code {
        let found = key.and_then(|key| self.fields.get(&key).copied());
        let code = found.unwrap_or_else(|| self.store(write));
        self.fields.extend(key.zip(Some(code)));
        code
    }

    #[inline(always)]
    pub(super) fn len_bits(&self, code: Code) -> usize {
        match code.short() {
            Some((_, count)) => count as usize,
            None => self.long[(code.0 >> LENGTH_BITS) as usize].len_bits(),
        }
    }

    #[inline]
    pub(super) fn write(&self, code: Code, writer: &mut BitWriter) {
        match code.short() {
            Some((bits, count)) => writer.write(bits, count),
            None => writer.append_range(&self.arena, self.long[(code.0 >> LENGTH_BITS) as usize]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Role;

    fn key(base: u64) -> Key {
        Key {
            ticks: Ticks { base, older: 0 },
            visibility: Visibility::blank(Role::None),
            timing: Timing::RESTING,
        }
    }

    #[test]
    fn it_has_all_of_one_send_and_nothing_of_the_last() {
        let mut cache = Cache::default();
        for (send, slots) in [3000, 1, 0, 0, 500].into_iter().enumerate() {
            let all = || (0..7).flat_map(|base| (0..slots).map(move |slot| (base, Slot(slot * 4))));
            let code = |base, slot: Slot| Code((base << 32 | slot.0 as u64) << 8 | send as u64);
            for (base, slot) in all() {
                let id = cache.id_of(key(base));
                assert_eq!(cache.get(id, slot), None);
                cache.insert(id, slot, code(base, slot));
            }
            for (base, slot) in all() {
                let id = cache.id_of(key(base));
                assert_eq!(cache.get(id, slot), Some(code(base, slot)));
            }
            cache.clear();
        }
    }

    #[test]
    fn updates_of_any_length_come_back() {
        let mut cache = Cache::default();
        let write = |count: usize, writer: &mut BitWriter| {
            (0..count).for_each(|bit| _ = writer.flag(bit % 3 != 1))
        };
        let codes: Vec<_> =
            (0..200).map(|count| cache.store(|writer| write(count, writer))).collect();
        for (count, code) in codes.into_iter().enumerate() {
            let [mut found, mut expected] = [(); 2].map(|()| BitWriter::default());
            cache.write(code, &mut found);
            write(count, &mut expected);
            assert_eq!((cache.len_bits(code), found.to_bytes()), (count, expected.to_bytes()));
        }
    }
}
