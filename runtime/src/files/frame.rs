//! What the two ends of a transfer tell each other.

use crate::wire::{BitReader, BitWriter, Malformed};

pub(crate) const MAX_NAME_BYTES: usize = 1024;

pub(super) enum Frame<'a> {
    Start { size: u64, name: &'a str },
    Data(&'a [u8]),
    Cancelled,
    Unreadable,
}

impl<'a> Frame<'a> {
    pub(super) fn to_bytes(&self, serial: u64) -> Vec<u8> {
        let (kind, parts): (u8, [&[u8]; 2]) = match *self {
            Self::Start { size, name } => (0, [&size.to_le_bytes(), name.as_bytes()]),
            Self::Data(bytes) => (1, [bytes, &[]]),
            Self::Cancelled => (2, [&[], &[]]),
            Self::Unreadable => (3, [&[], &[]]),
        };
        [&serial.to_le_bytes()[..], &[kind], parts[0], parts[1]].concat()
    }

    pub(super) fn read(bytes: &'a [u8]) -> Option<(u64, Self)> {
        let (serial, rest) = bytes.split_first_chunk()?;
        let frame = match rest {
            [0, rest @ ..] => {
                let (size, name) = rest.split_first_chunk()?;
                Self::Start { size: u64::from_le_bytes(*size), name: str::from_utf8(name).ok()? }
            }
            [1, bytes @ ..] => Self::Data(bytes),
            [2] => Self::Cancelled,
            [3] => Self::Unreadable,
            _ => return None,
        };
        Some((u64::from_le_bytes(*serial), frame))
    }
}

/// How far a client has got. Each replaces the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Report {
    /// How many frames it has.
    pub(super) arrived: u64,
    /// How much of the window it has given back.
    pub(super) released: u64,
    /// The serial of the start of the last file that it turned down.
    pub(super) declined: Option<u64>,
}

impl Report {
    pub(crate) fn write(self, writer: &mut BitWriter) {
        for number in [self.arrived, self.released, self.declined.map_or(0, |start| start + 1)] {
            writer.write_sized(number, u64::BITS);
        }
    }

    pub(crate) fn read(reader: &mut BitReader) -> Result<Self, Malformed> {
        let mut next = || reader.read_sized(u64::BITS);
        Ok(Self { arrived: next()?, released: next()?, declined: next()?.checked_sub(1) })
    }
}
