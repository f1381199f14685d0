//! Packs bits, lowest first, a word at a time.

use super::Version;

/// A growing string of bits.
#[derive(Debug, Default)]
pub struct BitWriter {
    words: Vec<u64>,
    tail: u64,
    /// Always below 64.
    tail_bits: u32,
    /// That of the peer for which values are written.
    pub version: Version,
}

/// Bits that start on a word boundary of a [`BitWriter`] used as an arena.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BitRange {
    first_word: usize,
    bits: usize,
}

impl BitRange {
    #[inline]
    pub(crate) fn len_bits(self) -> usize {
        self.bits
    }
}

impl BitWriter {
    pub(crate) fn at(version: Version) -> Self {
        Self { version, ..Self::default() }
    }

    /// Writes `value`, which must fit in `bits` bits, at most 64.
    #[inline]
    pub fn write(&mut self, value: u64, bits: u32) {
        debug_assert!(bits == 64 || value >> bits == 0);
        self.tail |= value << self.tail_bits;
        let filled = self.tail_bits + bits;
        if filled >= 64 {
            self.words.push(self.tail);
            self.tail = value.checked_shr(64 - self.tail_bits).unwrap_or(0);
        }
        self.tail_bits = filled % 64;
    }

    /// Writes `bit` and returns it, so that the flag and its branch are one expression.
    #[inline]
    pub(crate) fn flag(&mut self, bit: bool) -> bool {
        self.write(u64::from(bit), 1);
        bit
    }

    /// Makes room at once for a long run, which would otherwise grow the buffer many times.
    #[inline]
    pub(crate) fn reserve(&mut self, bits: usize) {
        self.words.reserve((self.tail_bits as usize + bits) / 64);
    }

    pub(crate) fn write_bytes(&mut self, bytes: &[u8]) {
        self.reserve(8 * bytes.len());
        let (words, rest) = bytes.as_chunks::<8>();
        for word in words {
            self.write(u64::from_le_bytes(*word), 64);
        }
        for byte in rest {
            self.write(u64::from(*byte), 8);
        }
    }

    /// Writes a length, then the bytes.
    pub(crate) fn write_blob(&mut self, bytes: &[u8]) {
        self.write_length(bytes.len());
        self.write_bytes(bytes);
    }

    #[inline]
    pub(crate) fn len_bits(&self) -> usize {
        self.words.len() * 64 + self.tail_bits as usize
    }

    pub(crate) fn clear(&mut self) {
        self.truncate(0);
    }

    /// Forgets everything after the first `bits` bits.
    pub(crate) fn truncate(&mut self, bits: usize) {
        debug_assert!(bits <= self.len_bits());
        let word = self.words.get(bits / 64).copied().unwrap_or(self.tail);
        self.words.truncate(bits / 64);
        self.tail_bits = (bits % 64) as u32;
        self.tail = word & ((1 << self.tail_bits) - 1);
    }

    /// Clears it, and frees its memory if that is over `kept_words` and mostly went unused.
    pub(crate) fn clear_and_shrink(&mut self, kept_words: usize) {
        let needed = kept_words.max(2 * self.words.len());
        self.clear();
        if self.words.capacity() > 2 * needed {
            self.words.shrink_to(needed);
        }
    }

    /// Takes back the bits from `start`, a word boundary, if there are `max_bits` at most, below 64.
    #[inline]
    pub(crate) fn take_short(&mut self, start: usize, max_bits: usize) -> Option<(u64, u32)> {
        let is_short = self.len_bits() - start <= max_bits;
        is_short.then(|| (std::mem::take(&mut self.tail), std::mem::take(&mut self.tail_bits)))
    }

    /// Makes a range of the bits from `start`, a word boundary, and pads them to the next.
    pub(crate) fn end_range(&mut self, start: usize) -> BitRange {
        let bits = self.len_bits() - start;
        self.write(0, (64 - self.tail_bits) % 64);
        BitRange { first_word: start / 64, bits }
    }

    /// Writes codes of under 64 bits each, and says how many. The tail stays in registers meanwhile.
    #[inline]
    pub(crate) fn write_all(&mut self, codes: impl Iterator<Item = (u64, u32)>) -> usize {
        let (mut tail, mut tail_bits, mut count) = (self.tail, self.tail_bits, 0);
        for (code, bits) in codes {
            tail |= code << tail_bits;
            tail_bits += bits;
            if tail_bits >= 64 {
                self.words.push(tail);
                tail_bits -= 64;
                tail = code >> (bits - tail_bits);
            }
            count += 1;
        }
        (self.tail, self.tail_bits) = (tail, tail_bits);
        count
    }

    #[inline]
    pub(crate) fn append_range(&mut self, arena: &Self, range: BitRange) {
        let mut left = range.bits;
        self.reserve(left);
        for word in &arena.words[range.first_word..][..left.div_ceil(64)] {
            self.write(*word, left.min(64) as u32);
            left = left.saturating_sub(64);
        }
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.reserve(other.len_bits());
        for word in &other.words {
            self.write(*word, 64);
        }
        self.write(other.tail, other.tail_bits);
    }

    /// Replaces the contents of `bytes` with the bits, padded with zeros to a whole byte.
    pub(crate) fn copy_to(&self, bytes: &mut Vec<u8>) {
        bytes.clear();
        bytes.resize(self.words.len() * 8, 0);
        for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(&self.words) {
            *bytes = word.to_le_bytes();
        }
        bytes.extend(&self.tail.to_le_bytes()[..self.tail_bits.div_ceil(8) as usize]);
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(self.len_bits().div_ceil(8));
        self.copy_to(&mut bytes);
        bytes
    }
}
