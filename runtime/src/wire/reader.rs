//! Unpacks a peer's bits, within limits on nesting and memory.

use super::Version;
use super::value::{DEFAULT_MAX_LEN, MAX_DEPTH};

/// The most that the collections of one packet or message may occupy once decoded. An element
/// can be one bit on the wire and kilobytes in memory.
pub(super) const MAX_DECODED_BYTES: usize = 64 << 20;

/// Why a peer's bytes could not be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

impl Malformed {
    pub(crate) const TOO_DEEP: Self = Self("a value is nested more deeply than `max_depth`");
    pub(super) const TOO_LONG: Self =
        Self("a string or collection is longer than `max_collection_len`");
    pub(super) const NOT_FINITE: Self = Self("a float is NaN or infinite");
    pub(super) const TOO_MUCH_MEMORY: Self = Self("a value needs too much memory");
    pub(crate) const TOO_LARGE: Self = Self("a message is larger than `max_message_bytes`");

    pub(crate) const TOO_MANY_REFUSALS: Self = Self("over 1,000 moves a second were refused");

    /// Whether it is a setting that was broken, and not the protocol.
    pub(crate) fn is_over_limit(self) -> bool {
        [Self::TOO_DEEP, Self::TOO_LONG, Self::TOO_LARGE, Self::TOO_MANY_REFUSALS].contains(&self)
    }
}

/// Limits on the values that a server decodes from a client.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DecodeLimits {
    pub(crate) max_depth: u32,
    pub(crate) max_len: u32,
}

impl Default for DecodeLimits {
    fn default() -> Self {
        Self { max_depth: MAX_DEPTH, max_len: DEFAULT_MAX_LEN as u32 }
    }
}

const TRUNCATED: Malformed = Malformed("the data ends too early");

/// A cursor over bits that a [`BitWriter`](super::BitWriter) packed.
#[derive(Debug)]
pub struct BitReader<'a> {
    bytes: &'a [u8],
    position: usize,
    /// How many more boxes and collections may be entered.
    pub(super) depth_left: u32,
    pub(super) max_len: u32,
    pub(super) needs_finite: bool,
    pub(super) is_from_client: bool,
    /// The bits are from a replay of protocol 1, which codes a spin differently.
    pub(super) is_protocol_1: bool,
    /// That of the game for which the values were written.
    pub version: Version,
    allowance_bytes: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self::resume(bytes, 0)
    }

    /// Has the rest read with the codes of protocol 1.
    pub(crate) fn use_protocol_1(&mut self) {
        self.is_protocol_1 = true;
    }

    /// Continues from an earlier reader's [`Self::position`].
    pub(crate) fn resume(bytes: &'a [u8], position: usize) -> Self {
        Self {
            bytes,
            position,
            depth_left: MAX_DEPTH,
            max_len: u32::MAX,
            needs_finite: false,
            is_from_client: false,
            is_protocol_1: false,
            version: Version::NEWEST,
            allowance_bytes: MAX_DECODED_BYTES,
        }
    }

    /// A reader of other bytes, with what is left of this one's limit on memory.
    pub(crate) fn followed_by<'b>(&self, bytes: &'b [u8]) -> BitReader<'b> {
        BitReader {
            bytes,
            position: 0,
            depth_left: self.depth_left,
            max_len: self.max_len,
            needs_finite: self.needs_finite,
            is_from_client: self.is_from_client,
            is_protocol_1: self.is_protocol_1,
            version: self.version,
            allowance_bytes: self.allowance_bytes,
        }
    }

    /// For a client's bytes.
    pub(crate) fn limited_by(self, limits: DecodeLimits) -> Self {
        Self {
            depth_left: limits.max_depth,
            max_len: limits.max_len,
            needs_finite: true,
            is_from_client: true,
            ..self
        }
    }

    /// For values that were written for an older version of the game.
    pub(crate) fn at(self, version: Version) -> Self {
        Self { version, ..self }
    }

    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Goes back to an earlier [`Self::position`].
    #[inline]
    pub(crate) fn rewind(&mut self, position: usize) {
        self.position = position;
    }

    #[inline]
    pub(crate) fn remaining_bits(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// The next 57 bits or more, with zeros past the end.
    #[inline(always)]
    pub(super) fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self.bytes.get(start..start + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => self.last_bytes(),
        };
        word >> (self.position % 8)
    }

    #[cold]
    fn last_bytes(&self) -> u64 {
        self.bytes[self.position / 8..]
            .iter()
            .rev()
            .fold(0, |word, byte| word << 8 | u64::from(*byte))
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, bits: u32) -> Result<(), Malformed> {
        if bits as usize > self.remaining_bits() {
            return Err(TRUNCATED);
        }
        self.position += bits as usize;
        Ok(())
    }

    /// Reads `bits` bits, at most 64.
    #[inline]
    pub fn read(&mut self, bits: u32) -> Result<u64, Malformed> {
        if bits as usize > self.remaining_bits() {
            return Err(TRUNCATED);
        }
        Ok(if bits > 56 { self.take(32) | self.take(bits - 32) << 32 } else { self.take(bits) })
    }

    #[inline]
    fn take(&mut self, bits: u32) -> u64 {
        let value = self.peek() & ((1 << bits) - 1);
        self.position += bits as usize;
        value
    }

    #[inline]
    pub(crate) fn flag(&mut self) -> Result<bool, Malformed> {
        let byte = self.bytes.get(self.position / 8).ok_or(TRUNCATED)?;
        self.position += 1;
        Ok(byte >> ((self.position - 1) % 8) & 1 == 1)
    }

    /// Reads the next bit only if it is zero, and says whether it was.
    #[inline]
    pub(crate) fn skip_if_zero(&mut self) -> Result<bool, Malformed> {
        let is_one = self.flag()?;
        self.position -= usize::from(is_one);
        Ok(!is_one)
    }

    /// Appends `count` bytes to `out`. Nothing is allocated for bytes that are not there.
    pub(crate) fn read_bytes(&mut self, count: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
        if count > self.remaining_bits() / 8 {
            return Err(TRUNCATED);
        }
        out.reserve(count);
        for _ in 0..count / 7 {
            out.extend(&self.take(56).to_le_bytes()[..7]);
        }
        out.extend((0..count % 7).map(|_| self.take(8) as u8));
        Ok(())
    }

    pub(crate) fn read_blob(&mut self, max_len: usize) -> Result<Vec<u8>, Malformed> {
        let count = self.read_length(max_len)?;
        let mut bytes = Vec::new();
        self.read_bytes(count, &mut bytes)?;
        Ok(bytes)
    }

    /// Runs `read` one level deeper, so that a recursive type cannot overflow the stack.
    pub(super) fn nested<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Malformed>,
    ) -> Result<T, Malformed> {
        self.depth_left = self.depth_left.checked_sub(1).ok_or(Malformed::TOO_DEEP)?;
        let value = read(self);
        self.depth_left += 1;
        value
    }

    /// How much memory may still be charged.
    pub(super) fn allowance_bytes(&self) -> usize {
        self.allowance_bytes
    }

    /// Accounts for memory that the caller is about to allocate.
    pub(crate) fn charge(&mut self, bytes: usize) -> Result<(), Malformed> {
        let left = self.allowance_bytes.checked_sub(bytes);
        self.allowance_bytes = left.ok_or(Malformed::TOO_MUCH_MEMORY)?;
        Ok(())
    }

    /// Checks that only the padding of the last byte is left.
    #[inline]
    pub(crate) fn finish(&self) -> Result<(), Malformed> {
        if self.remaining_bits() < 8 && self.peek() == 0 {
            Ok(())
        } else {
            Err(Malformed("there is data after the end"))
        }
    }
}
