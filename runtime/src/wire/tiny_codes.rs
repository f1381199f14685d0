//! Writes and reads up to three signed codes at once. A good guess misses by -1, 0 or 1 on each axis.

use super::{BitReader, BitWriter, Malformed};

/// The codes of -1, 0 and 1 with order zero, and their lengths.
const TINY: [(u64, u32); 3] = [(0b010, 3), (0b1, 1), (0b110, 3)];

/// The first three codes in some bits, as far as they are among [`TINY`].
#[derive(Clone, Copy)]
#[repr(align(8))]
struct TinyCodes {
    values: [i8; 3],
    /// Where each ends, or zero if it or an earlier one is not tiny.
    ends: [u8; 3],
}

/// For each value of the next nine bits.
static TINY_CODES: [TinyCodes; 512] = {
    let mut table = [TinyCodes { values: [0; 3], ends: [0; 3] }; 512];
    let mut next = 0;
    while next < table.len() {
        let (mut index, mut end) = (0, 0);
        while index < 3 && next >> end & 0b11 != 0 {
            let is_zero = next >> end & 1 == 1;
            table[next].values[index] = if is_zero { 0 } else { (next >> (end + 1) & 2) as i8 - 1 };
            end += if is_zero { 1 } else { 3 };
            table[next].ends[index] = end;
            index += 1;
        }
        next += 1;
    }
    table
};

/// The bits of [`BitWriter::write_few_signed`] and their count, if each value is -1, 0 or 1.
#[inline(always)]
pub(super) fn tiny_code<const N: usize>(values: [i64; N]) -> Option<(u64, u32)> {
    let (mut all, mut len) = (0, 0);
    for value in values {
        let (code, bits) = TINY.get(value.wrapping_add(1) as usize)?;
        (all, len) = (all | code << len, len + bits);
    }
    Some((all, len))
}

impl BitWriter {
    /// [`Self::write_signed`] with order zero for up to three values, which are mostly -1, 0 or 1.
    #[inline(always)]
    pub(crate) fn write_few_signed<const N: usize>(&mut self, values: [i64; N]) {
        match tiny_code(values) {
            Some((code, bits)) => self.write(code, bits),
            None => values.into_iter().for_each(|value| self.write_signed(value, 0)),
        }
    }
}

impl BitReader<'_> {
    /// Reads what [`BitWriter::write_few_signed`] wrote.
    #[inline(always)]
    pub(crate) fn read_few_signed<const N: usize>(&mut self) -> Result<[i64; N], Malformed> {
        let TinyCodes { values: tiny, ends } = TINY_CODES[self.peek() as usize % TINY_CODES.len()];
        let mut values = [0; N];
        if ends[N - 1] == 0 {
            for value in &mut values {
                *value = self.read_signed(0)?;
            }
            return Ok(values);
        }
        for (value, tiny) in values.iter_mut().zip(tiny) {
            *value = tiny.into();
        }
        self.skip(ends[N - 1].into()).map(|()| values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<const N: usize>(values: [i64; N], following: u64) {
        let [mut singly, mut together] = [(); 2].map(|()| BitWriter::default());
        values.iter().for_each(|value| singly.write_signed(*value, 0));
        together.write_few_signed(values);
        let (len, bytes) = (singly.len_bits(), singly.to_bytes());
        assert_eq!((together.len_bits(), together.to_bytes()), (len, bytes.clone()));
        assert!(BitReader::new(&bytes[..bytes.len() - 1]).read_few_signed::<N>().is_err());

        together.write(following, 3);
        let bytes = together.to_bytes();
        let mut reader = BitReader::new(&bytes);
        assert_eq!((reader.read_few_signed(), reader.position()), (Ok(values), len));
    }

    #[test]
    fn a_few_codes_are_the_same_together_as_singly() {
        let values = [0, -1, 1, -2, 2, 32, 1 << 40, i64::MIN, i64::MAX];
        for case in 0..values.len().pow(3) {
            let [x, y, z] = [1, 9, 81].map(|unit| values[case / unit % 9]);
            for following in 0..8 {
                check([x, y], following);
                check([x, y, z], following);
            }
        }
    }
}
