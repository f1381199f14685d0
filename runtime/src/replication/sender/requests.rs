//! Gathers the updates that clients are about to need, so that they are encoded in the order of their
//! objects.
//!
//! A client's handles lead all over the history, and encoding in their order mostly waits for memory.
//! In the order of slots the history is read from end to end, and each object once for all clients.

use std::ops::Range;

use super::cache::{Cache, Code};
use super::keys::KeyId;
use super::sources::Sources;
use crate::interest::Slot;
use crate::replication::list::ones;
use crate::state::Walks;
use crate::tables::prefetch;

const NONE: u32 = u32::MAX;
/// How many of an object's requests decide how far back its history is prefetched.
const SAMPLED: usize = 8;

/// How many objects are encoded while the history of as many more is prefetched, and after how many
/// of them that goes one state further back.
const BATCH: usize = 32;
const STEP: usize = 4;

#[derive(Clone, Copy)]
struct Request {
    key: KeyId,
    slot: Slot,
    /// The request before it for the same object.
    before: u32,
}

#[derive(Default)]
pub(super) struct Requests {
    /// In the order of asking.
    requests: Vec<Request>,
    codes: Vec<Code>,
    /// By slot: its last request, and a bit that says whether it has any.
    last: Vec<u32>,
    wanted: Vec<u64>,
    /// By key, the slot for which it was last encoded, and the result.
    encoded: Vec<(u32, Code)>,
    /// Scratch buffers: the wanted slots in order, and the prefetching of their history.
    slots: Vec<Slot>,
    walks: Walks,
}

impl Requests {
    pub(super) fn clear(&mut self) {
        // A burst, such as many clients joining, leaves nothing behind.
        if self.requests.capacity() > 4 * self.requests.len().max(1024) {
            (self.requests, self.codes) = (Vec::new(), Vec::new());
        }
        self.requests.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.requests.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, key: KeyId, slot: Slot) {
        if slot.index() >= self.last.len() {
            self.grow(slot);
        }
        let before = std::mem::replace(&mut self.last[slot.index()], self.requests.len() as u32);
        self.wanted[slot.index() / 64] |= 1 << (slot.0 % 64);
        self.requests.push(Request { key, slot, before });
    }

    #[cold]
    fn grow(&mut self, slot: Slot) {
        self.wanted.resize(slot.index() / 64 + 1, 0);
        self.last.resize(self.wanted.len() * 64, NONE);
    }

    /// An object's requests, each with its place.
    #[inline(always)]
    fn of(requests: &[Request], last: u32) -> impl Iterator<Item = (usize, KeyId)> {
        let mut next = last as usize;
        std::iter::from_fn(move || {
            let Request { key, before, .. } = *requests.get(next)?;
            Some((std::mem::replace(&mut next, before as usize), key))
        })
    }

    /// Has `encode` answer each distinct request.
    #[inline]
    pub(super) fn answer(
        &mut self,
        sources: &Sources,
        cache: &mut Cache,
        mut encode: impl FnMut(&mut Cache, KeyId, Slot) -> Code,
    ) {
        if self.requests.is_empty() {
            return;
        }
        self.codes.resize(self.requests.len(), Code::default());
        self.encoded.clear();
        self.encoded.resize(cache.keys().len(), (NONE, Code::default()));
        for (word, wanted) in (0..).zip(&mut self.wanted) {
            self.slots.extend(ones(std::mem::take(wanted)).map(|bit| Slot(word * 64 + bit)));
        }
        let slots = std::mem::take(&mut self.slots);
        let batch = |index| slots.chunks(BATCH).nth(index).unwrap_or_default();
        (0..2).for_each(|index| self.prefetch(sources, batch(index)));
        self.start_walks(sources, cache, batch(0));
        while sources.step_walks(&mut self.walks) {}
        for (index, slot) in slots.iter().enumerate() {
            if index % BATCH == 0 {
                self.start_walks(sources, cache, batch(index / BATCH + 1));
                self.prefetch(sources, batch(index / BATCH + 2));
            } else if index % STEP == 0 {
                sources.step_walks(&mut self.walks);
            }
            let last = std::mem::replace(&mut self.last[slot.index()], NONE);
            for (place, key) in Self::of(&self.requests, last) {
                let encoded = &mut self.encoded[key.0 as usize];
                if encoded.0 != slot.0 {
                    *encoded = (slot.0, encode(cache, key, *slot));
                }
                self.codes[place] = encoded.1;
            }
        }
        self.slots = slots;
        self.slots.clear();
    }

    fn prefetch(&self, sources: &Sources, slots: &[Slot]) {
        for slot in slots {
            sources.page(*slot).prefetch(*slot);
            prefetch(&self.requests[self.last[slot.index()] as usize]);
        }
    }

    fn start_walks(&mut self, sources: &Sources, cache: &Cache, slots: &[Slot]) {
        let walks = slots.iter().map(|slot| {
            let keys = Self::of(&self.requests, self.last[slot.index()]).take(SAMPLED);
            let ticks = keys.map(|(_, key)| cache.keys().oldest_tick(key));
            (*slot, ticks.fold(u64::MAX, u64::min))
        });
        sources.start_walks(walks, &mut self.walks);
    }

    /// Puts some of the answers into the cache, for a client that will not take them in order.
    pub(super) fn keep(&self, places: Range<usize>, cache: &mut Cache) {
        for (Request { key, slot, .. }, code) in
            self.requests[places.clone()].iter().zip(&self.codes[places])
        {
            if cache.get(*key, *slot).is_none() {
                cache.insert(*key, *slot, *code);
            }
        }
    }

    /// In the order of asking.
    pub(super) fn codes(&self) -> &[Code] {
        &self.codes[..self.requests.len()]
    }
}

#[cfg(test)]
mod tests {
    use super::super::keys::tests::id_of;
    use super::*;

    #[test]
    fn each_distinct_request_is_encoded_once_and_in_the_order_of_slots() {
        let (mut requests, mut cache) = (Requests::default(), Cache::default());
        let mut sources = Sources::default();
        sources.make_room(701);
        assert_eq!([1, 2].map(|base| id_of(cache.keys_mut(), base)), [KeyId(0), KeyId(1)]);
        for asked in [&[(0, 700), (1, 3), (0, 3), (0, 700), (1, 3)][..], &[], &[(1, 3)]] {
            requests.clear();
            for (key, slot) in asked {
                requests.push(KeyId(*key), Slot(*slot));
            }
            let mut encoded = Vec::new();
            requests.answer(&sources, &mut cache, |cache, key, slot| {
                encoded.push((key.0, slot.0));
                cache.store(|writer| writer.write((slot.0 << 1 | key.0).into(), 12))
            });
            let answers = requests.codes().iter().map(|code| code.short().unwrap().0 as u32);
            assert_eq!(answers.map(|bits| (bits & 1, bits >> 1)).collect::<Vec<_>>(), asked);
            assert!(encoded.is_sorted_by_key(|(_, slot)| slot));
            assert_eq!(
                encoded.len(),
                asked.iter().collect::<std::collections::BTreeSet<_>>().len()
            );
        }
    }
}
