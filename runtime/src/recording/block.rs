//! The checksummed pieces in which a file is written, and which tell a cut from damage.

use std::io::{self, Read};

use super::ReplayError;

/// In place of a length of one byte: four bytes and their checksum follow.
const LONG: u8 = u8::MAX;

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32fast::hash(bytes).to_le_bytes()
}

/// It ends a block, and its last byte is never zero: zeros at the end of a file were not written.
fn closing_checksum(content: &[u8]) -> [u8; 4] {
    (crc32fast::hash(content) | 1 << 31).to_le_bytes()
}

/// Appends a block of format 2. Its length is checked too, or damage to that would look like a cut.
pub(super) fn write(content: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
    let short = u8::try_from(content.len()).unwrap_or(LONG);
    out.extend([short, !short]);
    if short == LONG {
        let length = u32::try_from(content.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        out.extend([length.to_le_bytes(), checksum(&length.to_le_bytes())].as_flattened());
    }
    out.extend_from_slice(content);
    out.extend(closing_checksum(content));
    Ok(())
}

enum Failure {
    Cut,
    Damaged,
    Io(io::Error),
}

pub(super) struct Blocks<R> {
    file: R,
    /// Where the last block that was asked for starts, and where the file is being read.
    start: u64,
    position: u64,
    end: u64,
}

impl<R: Read> Blocks<R> {
    /// `file` is at `position`, and has no data after `end`.
    pub(super) fn new(file: R, position: u64, end: u64) -> Self {
        Self { file, start: position, position, end }
    }

    /// Where the last block starts, or where whole blocks end once there is no other.
    pub(super) fn start(&self) -> u64 {
        self.start
    }

    /// The content of the next block of format 2.
    pub(super) fn next(&mut self) -> Result<Option<Vec<u8>>, ReplayError> {
        self.next_with(|this| {
            let length = match this.take_array()? {
                [short, check] if check != !short => return Err(Failure::Damaged),
                [LONG, _] => this.take_length()?,
                [short, _] => short.into(),
            };
            let content = this.take(length)?;
            let is_sound = this.take_array()? == closing_checksum(&content);
            if is_sound { Ok(content) } else { Err(Failure::Damaged) }
        })
    }

    pub(super) fn next_of_format_1(&mut self) -> Result<Option<Vec<u8>>, ReplayError> {
        self.next_with(|this| {
            let (length, sum) = (this.take_length()?, this.take_array()?);
            let content = this.take(length)?;
            if sum == checksum(&content) { Ok(content) } else { Err(Failure::Damaged) }
        })
    }

    fn next_with(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<Vec<u8>, Failure>,
    ) -> Result<Option<Vec<u8>>, ReplayError> {
        self.start = self.position;
        match read(self) {
            Ok(content) => Ok(Some(content)),
            Err(Failure::Cut) => {
                (self.position, self.end) = (self.start, self.start);
                Ok(None)
            }
            Err(Failure::Damaged) => Err(ReplayError::damaged(self.start)),
            Err(Failure::Io(error)) => Err(ReplayError::io(error)),
        }
    }

    fn take_length(&mut self) -> Result<u32, Failure> {
        let (length, sum) = (self.take_array()?, self.take_array()?);
        if sum == checksum(&length) {
            Ok(u32::from_le_bytes(length))
        } else {
            Err(Failure::Damaged)
        }
    }

    fn take_array<const N: usize>(&mut self) -> Result<[u8; N], Failure> {
        let mut bytes = [0; N];
        self.advance(N as u32)?;
        self.file.read_exact(&mut bytes).map_err(Failure::Io)?;
        Ok(bytes)
    }

    fn take(&mut self, length: u32) -> Result<Vec<u8>, Failure> {
        self.advance(length)?;
        let mut bytes = vec![0; length as usize];
        self.file.read_exact(&mut bytes).map_err(Failure::Io)?;
        Ok(bytes)
    }

    fn advance(&mut self, length: u32) -> Result<(), Failure> {
        self.position += u64::from(length);
        if self.position <= self.end { Ok(()) } else { Err(Failure::Cut) }
    }
}
