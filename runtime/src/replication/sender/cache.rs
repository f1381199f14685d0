//! Holds the updates that one send has encoded, so that clients at the same point with an object
//! share the work. What it holds has no effect on any bit that is sent.

use foldhash::HashMap;

use super::keys::{Key, KeyId, Keys};
use super::numbering::Numbering;
use crate::interest::Slot;
use crate::replication::Visibility;
use crate::replication::list::ones;
use crate::schema::FieldMask;
use crate::wire::{BitRange, BitWriter, Version};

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
    /// For at most `MAX_SHORT_BITS`.
    #[inline(always)]
    pub(super) fn of_short((bits, count): (u64, u32)) -> Self {
        Self(bits << LENGTH_BITS | u64::from(count))
    }

    /// The bits and their count, unless it is long.
    #[inline(always)]
    pub(super) fn short(self) -> Option<(u64, u32)> {
        (self.0 & LONG != LONG).then_some((self.0 >> LENGTH_BITS, (self.0 & LONG) as u32))
    }

    /// The bits of the short ones, and whether all are.
    #[inline]
    pub(super) fn sum(codes: &[Self]) -> (usize, bool) {
        let counts = codes.iter().map(|code| code.0 & LONG);
        let (bits, long) = counts.fold((0, 0), |(bits, long), count| {
            (bits + count, long + ((count + 1) >> LENGTH_BITS))
        });
        ((bits - long * LONG) as usize, long == 0)
    }
}

/// The updates of one key for the slots `first + bit`, for each bit of `mask`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct RunKey {
    pub(super) key: KeyId,
    pub(super) first: u32,
    pub(super) mask: u64,
}

impl RunKey {
    #[inline]
    pub(super) fn slots(self) -> impl Iterator<Item = Slot> {
        ones(self.mask).map(move |bit| Slot(self.first.wrapping_add(bit)))
    }
}

/// The updates of a [`RunKey`], with their [`Code::sum`].
pub(super) struct Run<'a> {
    pub(super) codes: &'a [Code],
    pub(super) bits: usize,
    pub(super) are_short: bool,
}

/// Stands for a [`Run`] in one send.
#[derive(Clone, Copy)]
pub(super) struct RunId(u32);

/// Where a [`Run`] is kept.
struct RunPlace {
    start: u32,
    bits: u16,
    len: u8,
    are_short: bool,
    /// Its updates end to end, once a second client has wanted them.
    joined: Option<BitRange>,
}

/// All that a message with oversized fields depends on in one send.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FieldsKey {
    pub(super) slot: Slot,
    pub(super) fields: FieldMask,
    /// The tick of the baseline, and its fields.
    pub(super) base: (u64, FieldMask),
    pub(super) revision: Version,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    /// `last_old_key + 1 + id`. The entry is free if this is at most `last_old_key`.
    key: u32,
    slot: u32,
    code: Code,
}

/// Each key has a run of places of its own.
#[inline(always)]
fn first_place(key: u32, slot: u32) -> u32 {
    slot.wrapping_add(key.wrapping_mul(0x9e37_79b9) >> 8)
}

pub(super) struct Cache {
    keys: Keys,
    /// The highest key of any earlier send. Each send offsets its keys past this, so that old entries
    /// count as free and the table need not be cleared.
    last_old_key: u32,
    /// Open addressing. An object's place follows its slot, so that a pass over them is sequential.
    entries: Vec<Entry>,
    used: usize,
    arena: BitWriter,
    long: Vec<BitRange>,
    run_keys: Numbering<RunKey>,
    runs: Vec<RunPlace>,
    run_codes: Vec<Code>,
    fields: HashMap<FieldsKey, Code>,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            keys: Keys::default(),
            last_old_key: 0,
            entries: vec![Entry::default(); MIN_ENTRIES],
            used: 0,
            arena: BitWriter::default(),
            long: Vec::new(),
            run_keys: Numbering::default(),
            runs: Vec::new(),
            run_codes: Vec::new(),
            fields: HashMap::default(),
        }
    }
}

impl Cache {
    pub(super) fn begin_send(&mut self) {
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
        self.used = 0;
        self.keys.clear();
        self.long.clear();
        self.run_keys.clear();
        self.runs.clear();
        self.run_codes.clear();
        self.fields.clear();
    }

    /// Drops the long updates, and frees the room that they took.
    pub(super) fn end_send(&mut self) {
        self.arena.clear_and_shrink(KEPT_ARENA_WORDS);
    }

    #[inline]
    pub(super) fn keys(&self) -> &Keys {
        &self.keys
    }

    #[inline]
    pub(super) fn keys_mut(&mut self) -> &mut Keys {
        &mut self.keys
    }

    /// The place of an entry, or of the free one where it would go.
    #[inline(always)]
    fn place(&self, key: u32, slot: u32) -> usize {
        let (mut place, last) = (first_place(key, slot), self.entries.len() - 1);
        loop {
            let entry = &self.entries[place as usize & last];
            if (entry.key, entry.slot) == (key, slot) || entry.key <= self.last_old_key {
                return place as usize & last;
            }
            // A clash moves far off, so that runs do not pile up.
            place = place.wrapping_add(0x0061_c887 | slot << 1);
        }
    }

    /// An update that is already there.
    #[inline(always)]
    pub(super) fn get(&self, key: KeyId, slot: Slot) -> Option<Code> {
        let key = self.last_old_key + 1 + key.0;
        let entry = &self.entries[self.place(key, slot.0)];
        (entry.key == key).then_some(entry.code)
    }

    #[inline]
    pub(super) fn insert(&mut self, key: KeyId, slot: Slot, code: Code) {
        self.used += 1;
        if self.used * 3 > self.entries.len() {
            self.grow();
        }
        let key = self.last_old_key + 1 + key.0;
        let place = self.place(key, slot.0);
        self.entries[place] = Entry { key, slot: slot.0, code };
    }

    /// Finds a run, or makes it with `encode` and keeps it for other clients.
    #[inline(always)]
    pub(super) fn run_id(
        &mut self,
        key: RunKey,
        encode: impl FnMut(&mut Self, Slot) -> Code,
    ) -> RunId {
        let number =
            self.run_keys.number(key, (key.first / 64).wrapping_add(key.key.0 * 167) as usize);
        match self.runs.get(number as usize) {
            None => self.insert_run(key, encode),
            Some(RunPlace { joined: None, are_short: true, .. }) => self.join(RunId(number)),
            Some(_) => {}
        }
        RunId(number)
    }

    #[inline(never)]
    fn insert_run(&mut self, key: RunKey, mut encode: impl FnMut(&mut Self, Slot) -> Code) {
        let start = self.run_codes.len();
        for slot in key.slots() {
            let code = encode(self, slot);
            self.run_codes.push(code);
        }
        let (bits, are_short) = Code::sum(&self.run_codes[start..]);
        let (len, bits) = ((self.run_codes.len() - start) as u8, bits as u16);
        self.runs.push(RunPlace { start: start as u32, bits, len, are_short, joined: None });
    }

    #[inline(never)]
    fn join(&mut self, id: RunId) {
        let (place, start) = (&mut self.runs[id.0 as usize], self.arena.len_bits());
        let codes = &self.run_codes[place.start as usize..][..place.len.into()];
        self.arena.write_all(codes.iter().map_while(|code| code.short()));
        place.joined = Some(self.arena.end_range(start));
    }

    #[inline]
    pub(super) fn run(&self, id: RunId) -> Run<'_> {
        let place = &self.runs[id.0 as usize];
        let codes = &self.run_codes[place.start as usize..][..place.len.into()];
        Run { codes, bits: place.bits.into(), are_short: place.are_short }
    }

    /// Writes all the updates of a run if they are at hand end to end, and says whether it has.
    #[inline(always)]
    pub(super) fn write_run(&self, id: RunId, writer: &mut BitWriter) -> bool {
        let joined = self.runs[id.0 as usize].joined;
        joined.map(|range| writer.append_range(&self.arena, range)).is_some()
    }

    #[cold]
    fn grow(&mut self) {
        let larger = vec![Entry::default(); 2 * self.entries.len()];
        for entry in std::mem::replace(&mut self.entries, larger) {
            if entry.key > self.last_old_key {
                let place = self.place(entry.key, entry.slot);
                self.entries[place] = entry;
            }
        }
    }

    /// Keeps what `write` writes until the end of the send.
    #[inline(always)]
    pub(super) fn store(&mut self, write: impl FnOnce(&mut BitWriter)) -> Code {
        let start = self.arena.len_bits();
        write(&mut self.arena);
        self.keep_from(start)
    }

    /// [`Self::store`] for an update that has a key.
    #[inline(always)]
    pub(super) fn store_for(
        &mut self,
        key: KeyId,
        write: impl FnOnce(&Key, &Visibility, &mut BitWriter),
    ) -> Code {
        let (start, (key, visibility)) = (self.arena.len_bits(), self.keys.get(key));
        write(key, visibility, &mut self.arena);
        self.keep_from(start)
    }

    #[inline(always)]
    fn keep_from(&mut self, start: usize) -> Code {
        if let Some(short) = self.arena.take_short(start, MAX_SHORT_BITS) {
            return Code::of_short(short);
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
    use super::super::keys::tests::id_of;
    use super::*;

    #[test]
    fn it_has_all_of_one_send_and_nothing_of_the_last() {
        let mut cache = Cache::default();
        for (send, slots) in [3000, 1, 0, 0, 500].into_iter().enumerate() {
            let all = || (0..7).flat_map(|base| (0..slots).map(move |slot| (base, Slot(slot * 4))));
            let code = |base, slot: Slot| Code((base << 32 | slot.0 as u64) << 8 | send as u64);
            for (base, slot) in all() {
                let id = id_of(&mut cache.keys, base);
                assert_eq!(cache.get(id, slot), None);
                cache.insert(id, slot, code(base, slot));
            }
            for (base, slot) in all() {
                let id = id_of(&mut cache.keys, base);
                assert_eq!(cache.get(id, slot), Some(code(base, slot)));
            }
            cache.end_send();
            cache.begin_send();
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
        assert_eq!(Code::sum(&codes[..=MAX_SHORT_BITS]), (58 * 59 / 2, true));
        assert_eq!(Code::sum(&codes), (58 * 59 / 2, false));
        for (count, code) in codes.into_iter().enumerate() {
            let [mut found, mut expected] = [(); 2].map(|()| BitWriter::default());
            cache.write(code, &mut found);
            write(count, &mut expected);
            assert_eq!((cache.len_bits(code), found.to_bytes()), (count, expected.to_bytes()));
        }
    }
}
