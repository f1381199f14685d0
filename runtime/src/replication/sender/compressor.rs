//! Compresses large states, each once for all the clients that get the same bytes.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;

use crate::replication::message::deflate;
use crate::sync::lock;
use crate::wire::BitWriter;

/// A smaller body would save a packet at most, and each compression takes time to set up.
const MIN_BYTES: usize = 2048;
/// Clients' streams have room at different times, so a result is kept until it has gone unused for so many sends.
const KEPT_SENDS: u64 = 8;
/// The most bytes of bodies that are kept from one send to the next.
const MAX_KEPT_BYTES: usize = 8 << 20;

#[derive(Default)]
struct Entry {
    /// A thread that wants it while another is at work waits for that one alone.
    packed: Arc<OnceLock<Option<Arc<[u8]>>>>,
    used_in: u64,
}

/// What it holds has no effect on any bit that is sent.
#[derive(Default)]
pub(crate) struct Compressor {
    by_body: Mutex<HashMap<Arc<Vec<u8>>, Entry>>,
    sends: u64,
}

impl Compressor {
    /// `None` if the body is better sent as it is.
    pub(crate) fn pack(&self, body: &BitWriter) -> Option<Arc<[u8]>> {
        if body.len_bits() < MIN_BYTES * 8 {
            return None;
        }
        let bytes = Arc::new(body.to_bytes());
        let packed = {
            let mut by_body = lock(&self.by_body);
            let entry = by_body.entry(Arc::clone(&bytes)).or_default();
            entry.used_in = self.sends;
            Arc::clone(&entry.packed)
        };
        packed.get_or_init(|| deflate(&bytes).map(Arc::from)).clone()
    }

    /// The part of its size that a body takes on the wire.
    pub(crate) fn ratio(&self, body: &BitWriter) -> f64 {
        self.pack(body).map_or(1.0, |packed| (packed.len() * 8) as f64 / body.len_bits() as f64)
    }

    pub(crate) fn end_send(&mut self) {
        self.sends += 1;
        let mut by_body = lock(&self.by_body);
        if by_body.is_empty() {
            return;
        }
        let mut room = MAX_KEPT_BYTES;
        by_body.retain(|body, entry| {
            let is_kept = self.sends - entry.used_in <= KEPT_SENDS && body.len() <= room;
            room -= if is_kept { body.len() } else { 0 };
            is_kept
        });
        let kept = by_body.len();
        by_body.shrink_to(2 * kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_bodies_share_one_result_until_it_has_gone_unused() {
        let mut compressor = Compressor::default();
        let pack = |compressor: &Compressor, byte| {
            let mut body = BitWriter::default();
            body.write_bytes(&[byte; MIN_BYTES]);
            compressor.pack(&body).unwrap()
        };
        let first = pack(&compressor, 1);
        assert_ne!(pack(&compressor, 2), first);
        for (sends, is_shared) in [(0, true), (KEPT_SENDS, true), (KEPT_SENDS + 1, false)] {
            (0..sends).for_each(|_| compressor.end_send());
            assert_eq!(Arc::ptr_eq(&pack(&compressor, 1), &first), is_shared);
        }
    }
}
