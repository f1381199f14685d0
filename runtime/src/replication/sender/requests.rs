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
use crate::state::Walks;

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
    /// Its place in the order of asking.
    place: u32,
}

#[derive(Default)]
pub(super) struct Requests {
    /// In the order of asking.
    requests: Vec<Request>,
    codes: Vec<Code>,
    /// By key, the slot for which it was last encoded, and the result.
    encoded: Vec<(u32, Code)>,
    /// Scratch buffers: the requests in the order of slots, and the prefetching of their history.
    sorted: Vec<Request>,
    walks: Walks,
}

impl Requests {
    pub(super) fn clear(&mut self) {
        // A burst, such as many clients joining, leaves nothing behind.
        if self.requests.capacity() > 4 * self.requests.len().max(1024) {
            *self = Self::default();
        }
        self.requests.clear();
    }

    pub(super) fn len(&self) -> usize {
        self.requests.len()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, key: KeyId, slot: Slot) {
        self.requests.push(Request { key, slot, place: self.requests.len() as u32 });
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
        self.sorted.clone_from(&self.requests);
        radsort::sort_by_key(&mut self.sorted, |request| request.slot.0);
        let objects: Vec<_> = self.sorted.chunk_by(|a, b| a.slot == b.slot).collect();
        let batch = |index| objects.chunks(BATCH).nth(index).unwrap_or_default();
        (0..2).for_each(|index| prefetch(sources, batch(index)));
        start_walks(sources, cache, batch(0), &mut self.walks);
        while sources.step_walks(&mut self.walks) {}
        for (index, requests) in objects.iter().enumerate() {
            if index % BATCH == 0 {
                start_walks(sources, cache, batch(index / BATCH + 1), &mut self.walks);
                prefetch(sources, batch(index / BATCH + 2));
            } else if index % STEP == 0 {
                sources.step_walks(&mut self.walks);
            }
            for &Request { key, slot, place } in *requests {
                let encoded = &mut self.encoded[key.0 as usize];
                if encoded.0 != slot.0 {
                    *encoded = (slot.0, encode(cache, key, slot));
                }
                self.codes[place as usize] = encoded.1;
            }
        }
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

/// Each of `objects` is the requests for one.
fn prefetch(sources: &Sources, objects: &[&[Request]]) {
    objects.iter().for_each(|requests| sources.page(requests[0].slot).prefetch(requests[0].slot));
}

fn start_walks(sources: &Sources, cache: &Cache, objects: &[&[Request]], walks: &mut Walks) {
    let starts = objects.iter().map(|requests| {
        let sample = requests.iter().take(SAMPLED);
        let ticks = sample.map(|request| cache.keys().oldest_tick(request.key));
        (requests[0].slot, ticks.fold(u64::MAX, u64::min))
    });
    sources.start_walks(starts, walks);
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
