//! Packs bits, lowest first, a word at a time.

/// A growing string of bits.
#[derive(Debug, Default)]
pub struct BitWriter {
    words: Vec<u64>,
    tail: u64,
    /// Always below 64.
    tail_bits: u32,
}

/// Bits that start on a word boundary of a [`BitWriter`] used as an arena.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct BitRange {
    /// A copy of the first word, which is mostly all of it.
    head: u64,
    first_word: u32,
    bits: u32,
}

impl BitRange {
    #[inline]
    pub(crate) fn starts_with_one(self) -> bool {
        self.bits > 0 && self.head & 1 == 1
    }

    /// With a code before it, if the two take under 64 bits.
    #[inline]
    pub(crate) fn after(self, (code, bits): (u64, u32)) -> Option<(u64, u32)> {
        (self.bits < 64 - bits).then(|| (self.head << bits | code, self.bits + bits))
    }

    #[inline]
    pub(crate) fn len_bits(self) -> usize {
        self.bits as usize
    }
}

impl BitWriter {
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

    pub(crate) fn write_bytes(&mut self, bytes: &[u8]) {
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

    /// Keeps what `write` writes as a range that [`Self::append_range`] can copy by whole words.
    #[inline]
    pub(crate) fn store(&mut self, write: impl FnOnce(&mut Self)) -> BitRange {
        debug_assert_eq!(self.tail_bits, 0);
        let first_word = self.words.len();
        write(self);
        let bits = self.len_bits() - first_word * 64;
        self.write(0, (64 - self.tail_bits) % 64);
        let [first_word, bits] = [first_word, bits]
            .map(|number| u32::try_from(number).expect("one send is far below 512 MiB"));
        BitRange {
            head: self.words.get(first_word as usize).copied().unwrap_or_default(),
            first_word,
            bits,
        }
    }

    /// Writes codes of under 64 bits while they fit in `limit_bits`, and says how many did. The tail
    /// stays in registers meanwhile.
    #[inline]
    pub(crate) fn write_while_room(
        &mut self,
        limit_bits: usize,
        codes: impl Iterator<Item = (u64, u32)>,
    ) -> usize {
        let (mut tail, mut tail_bits, mut count) = (self.tail, self.tail_bits, 0);
        let mut room = limit_bits.saturating_sub(self.len_bits());
        for (code, bits) in codes {
            let Some(left) = room.checked_sub(bits as usize) else { break };
            tail |= code << tail_bits;
            tail_bits += bits;
            if tail_bits >= 64 {
                self.words.push(tail);
                tail_bits -= 64;
                tail = code >> (bits - tail_bits);
            }
            (room, count) = (left, count + 1);
        }
        (self.tail, self.tail_bits) = (tail, tail_bits);
        count
    }

    #[inline]
    pub(crate) fn append_range(&mut self, arena: &Self, range: BitRange) {
        let mut left = range.len_bits();
        if left <= 64 {
            return self.write(range.head, range.bits);
        }
        for word in &arena.words[range.first_word as usize..][..left.div_ceil(64)] {
            self.write(*word, left.min(64) as u32);
            left = left.saturating_sub(64);
        }
    }

    pub(crate) fn append(&mut self, other: &Self) {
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
