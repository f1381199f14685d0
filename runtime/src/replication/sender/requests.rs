//! Gathers the updates that clients are about to need, so that they are encoded in the order of their
//! objects.
//!
//! A client's handles lead all over the history, and encoding in their order mostly waits for memory.
//! In the order of slots the history is read from end to end, and each object once for all clients.

use super::cache::{Cache, Code};
use super::keys::KeyId;
use super::sources::Sources;
use crate::interest::Slot;
use crate::replication::list::ones;

const NONE: u32 = u32::MAX;
/// How many of an object's requests decide how far back its history is read ahead.
const SAMPLED: usize = 2;

#[derive(Default)]
pub(super) struct Requests {
    /// In the order of asking: each one's key, and the request before it for the same object.
    requests: Vec<(KeyId, u32)>,
    codes: Vec<Code>,
    /// By slot: its last request, and a bit that says whether it has any.
    last: Vec<u32>,
    wanted: Vec<u64>,
    /// By key, the slot for which it was last encoded, and the result.
    encoded: Vec<(u32, Code)>,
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
        self.requests.push((key, before));
    }

    #[cold]
    fn grow(&mut self, slot: Slot) {
        self.wanted.resize(slot.index() / 64 + 1, 0);
        self.last.resize(self.wanted.len() * 64, NONE);
    }

    /// An object's requests, each with its place.
    #[inline(always)]
    fn of(requests: &[(KeyId, u32)], last: u32) -> impl Iterator<Item = (usize, KeyId)> {
        let mut next = last as usize;
        std::iter::from_fn(move || {
            let (key, before) = *requests.get(next)?;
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
            let slots = ones(std::mem::take(wanted)).map(|bit| Slot(word * 64 + bit));
            sources.prefetch_past(slots.clone().map(|slot| {
                let keys = Self::of(&self.requests, self.last[slot.index()]).take(SAMPLED);
                (
                    slot,
                    keys.fold(u64::MAX, |tick, (_, key)| tick.min(cache.keys().oldest_tick(key))),
                )
            }));
            for slot in slots {
                let last = std::mem::replace(&mut self.last[slot.index()], NONE);
                for (place, key) in Self::of(&self.requests, last) {
                    let encoded = &mut self.encoded[key.0 as usize];
                    if encoded.0 != slot.0 {
                        *encoded = (slot.0, encode(cache, key, slot));
                    }
                    self.codes[place] = encoded.1;
                }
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
        assert_eq!([1, 2].map(|base| id_of(cache.keys_mut(), base)), [KeyId(0), KeyId(1)]);
        for asked in [&[(0, 700), (1, 3), (0, 3), (0, 700), (1, 3)][..], &[], &[(1, 3)]] {
            requests.clear();
            for (key, slot) in asked {
                requests.push(KeyId(*key), Slot(*slot));
            }
            let mut encoded = Vec::new();
            requests.answer(&Sources::default(), &mut cache, |cache, key, slot| {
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
