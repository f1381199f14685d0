//! Variable-length codes for integers.

use super::{BitReader, BitWriter, Malformed};

/// This many zeros announce a plain length instead of an Exp-Golomb prefix, which would double
/// the size of a large value.
const ESCAPE_ZEROS: u32 = 6;
const LARGEST_QUOTIENT: u64 = (1 << ESCAPE_ZEROS) - 2;
const LENGTH_ORDER: u32 = 2;

/// The bits needed to write any number from zero to `max`.
#[inline]
pub(crate) const fn bits_for(max: u64) -> u32 {
    u64::BITS - max.leading_zeros()
}

/// The size of what [`BitWriter::write_golomb`] writes.
#[inline]
pub(crate) fn golomb_bits(value: u64, order: u32) -> usize {
    let quotient = value >> order;
    let bits = if quotient > LARGEST_QUOTIENT {
        ESCAPE_ZEROS + 6 + value.ilog2()
    } else {
        2 * (quotient + 1).ilog2() + 1 + order
    };
    bits as usize
}

#[inline]
pub(super) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline]
pub(super) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

impl BitWriter {
    /// Writes a value that is expected to be below `2^order`; `order` is at most 40.
    #[inline(always)]
    pub(crate) fn write_golomb(&mut self, value: u64, order: u32) {
        let quotient = value >> order;
        if quotient > LARGEST_QUOTIENT {
            let top = value.ilog2();
            self.write(u64::from(top) << ESCAPE_ZEROS, ESCAPE_ZEROS + 6);
            self.write(value ^ 1 << top, top);
        } else {
            let shifted = value + (1 << order);
            let top = shifted.ilog2();
            let zeros = top - order;
            self.write(((shifted ^ 1 << top) << 1 | 1) << zeros, zeros + 1 + top);
        }
    }

    #[inline]
    pub(crate) fn write_signed(&mut self, value: i64, order: u32) {
        self.write_golomb(zigzag(value), order);
    }

    /// Writes a value of at most `max`, which is under 57, in one more bit than it is large.
    #[inline]
    pub(crate) fn write_unary(&mut self, value: u32, max: u32) {
        self.write(u64::from(value < max) << value, max.min(value + 1));
    }

    /// Writes a value of at most `width` bits whose magnitude is anyone's guess.
    #[inline]
    pub(crate) fn write_sized(&mut self, value: u64, width: u32) {
        if self.flag(value != 0) {
            let top = value.ilog2();
            self.write(u64::from(top), bits_for(u64::from(width) - 1));
            self.write(value ^ 1 << top, top);
        }
    }

    /// Writes a number that is near `previous`, and takes its place.
    pub(crate) fn write_after(&mut self, value: u64, previous: &mut u64) {
        self.write_signed(value.wrapping_sub(std::mem::replace(previous, value)).cast_signed(), 0);
    }

    pub(crate) fn write_length(&mut self, length: usize) {
        self.write_golomb(length as u64, LENGTH_ORDER);
    }

    /// Writes one of `count` choices.
    #[inline]
    pub fn write_choice(&mut self, choice: usize, count: usize) {
        self.write(choice as u64, bits_for(count.saturating_sub(1) as u64));
    }
}

impl BitReader<'_> {
    #[inline(always)]
    pub(crate) fn read_golomb(&mut self, order: u32) -> Result<u64, Malformed> {
        let next = self.peek();
        let zeros = next.trailing_zeros();
        if zeros >= ESCAPE_ZEROS {
            return self.read_escaped();
        }
        let top = zeros + order;
        self.skip(zeros + 1 + top)?;
        Ok((next >> (zeros + 1) & ((1 << top) - 1) | 1 << top) - (1 << order))
    }

    #[inline]
    pub(crate) fn read_unary(&mut self, max: u32) -> Result<u32, Malformed> {
        let value = self.peek().trailing_zeros().min(max);
        self.skip(max.min(value + 1)).map(|()| value)
    }

    fn read_escaped(&mut self) -> Result<u64, Malformed> {
        let top = (self.read(ESCAPE_ZEROS + 6)? >> ESCAPE_ZEROS) as u32;
        Ok(self.read(top)? | 1 << top)
    }

    /// Reads a [`BitWriter::write_golomb`] value that may not exceed `max`.
    #[inline]
    pub(crate) fn read_up_to(&mut self, max: usize, order: u32) -> Result<usize, Malformed> {
        let value = usize::try_from(self.read_golomb(order)?).ok();
        value.filter(|value| *value <= max).ok_or(Malformed("a count or index is over its limit"))
    }

    #[inline(always)]
    pub(crate) fn read_signed(&mut self, order: u32) -> Result<i64, Malformed> {
        self.read_golomb(order).map(unzigzag)
    }

    #[inline]
    pub(crate) fn read_sized(&mut self, width: u32) -> Result<u64, Malformed> {
        if !self.flag()? {
            return Ok(0);
        }
        let top = self.read(bits_for(u64::from(width) - 1))? as u32;
        if top >= width {
            return Err(Malformed("a number is too wide"));
        }
        Ok(self.read(top)? | 1 << top)
    }

    pub(crate) fn read_after(&mut self, previous: &mut u64) -> Result<u64, Malformed> {
        *previous = previous.wrapping_add_signed(self.read_signed(0)?);
        Ok(*previous)
    }

    pub(crate) fn read_length(&mut self, max: usize) -> Result<usize, Malformed> {
        let length = self.read_up_to(max, LENGTH_ORDER)?;
        if length <= self.max_len as usize { Ok(length) } else { Err(Malformed::TOO_LONG) }
    }

    /// Reads one of `count` choices.
    #[inline]
    pub fn read_choice(&mut self, count: usize) -> Result<usize, Malformed> {
        let choice = self.read(bits_for(count.saturating_sub(1) as u64))? as usize;
        if choice < count { Ok(choice) } else { Err(Malformed("an unknown variant or index")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unary_code_of_the_largest_value_has_no_end_mark() {
        for (value, len) in (0..=6).zip([1, 2, 3, 4, 5, 6, 6]) {
            let mut writer = BitWriter::default();
            writer.write_unary(value, 6);
            assert_eq!(writer.len_bits(), len);
            writer.write(0b101, 3);
            let bytes = writer.to_bytes();
            let mut reader = BitReader::new(&bytes);
            assert_eq!((reader.read_unary(6), reader.read(3)), (Ok(value), Ok(0b101)));
        }
        assert!(BitReader::new(&[]).read_unary(6).is_err());
    }
}
