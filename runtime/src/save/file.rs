//! The file around a save's items: a head of fixed size, and then the items, deflated.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};

use flate2::Compression;
use flate2::bufread::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::de::DeserializeOwned;

use crate::replication::MAX_TICK_RATE;
use crate::wire::{MAX_SAVED_DEPTH, Saved};
use crate::world::SaveError;
use crate::world::saves::{Header, Items, MAX_ITEM_BYTES};

const MAGIC: &[u8; 14] = b"netrole save\n\0";
const FORMAT: u16 = 1;
/// The magic, the format, the length of the rest and its checksum. The head's own checksum follows. Later
/// formats keep this much.
const HEAD_BYTES: usize = MAGIC.len() + 2 + 8 + 4;

pub(super) fn write(
    header: &Header,
    items: &[u8],
    mut writer: impl Write,
) -> Result<(), SaveError> {
    let mut first = Vec::new();
    ciborium::into_writer(header, &mut first).map_err(io::Error::other)?;
    if first.len() > MAX_ITEM_BYTES {
        return Err(SaveError::Unsavable(format!(
            "its header takes over {} MiB",
            MAX_ITEM_BYTES >> 20
        )));
    }
    let mut packer = DeflateEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(&first)?;
    packer.write_all(items)?;
    let body = packer.finish()?;
    let (len, checksum) = (body.len() as u64, crc32fast::hash(&body));
    let mut head =
        [MAGIC, &FORMAT.to_le_bytes()[..], &len.to_le_bytes(), &checksum.to_le_bytes()].concat();
    head.extend(crc32fast::hash(&head).to_le_bytes());
    writer.write_all(&head)?;
    writer.write_all(&body)?;
    Ok(writer.flush()?)
}

/// Up to `len` bytes. Nothing is allocated for those that are not there.
fn read_up_to(len: u64, reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(len).read_to_end(&mut bytes).map(|_| bytes)
}

/// Reads no further than the end of the save.
fn read_body(mut reader: impl Read) -> Result<Vec<u8>, SaveError> {
    let head = read_up_to(HEAD_BYTES as u64 + 4, &mut reader)?;
    if head.iter().zip(MAGIC).any(|(found, wanted)| found != wanted) {
        return Err(SaveError::NotASave);
    }
    let (head, checksum) = head
        .split_at_checked(HEAD_BYTES)
        .filter(|(_, rest)| rest.len() == 4)
        .ok_or(SaveError::Cut)?;
    if crc32fast::hash(head).to_le_bytes() != checksum {
        return Err(SaveError::Damaged("the checksum of its head is wrong"));
    }
    let number = |start: usize, len: usize| {
        head[MAGIC.len() + start..][..len]
            .iter()
            .rev()
            .fold(0, |all, byte| all << 8 | u64::from(*byte))
    };
    let (format, len, checksum) = (number(0, 2) as u16, number(2, 8), number(10, 4) as u32);
    if format != FORMAT {
        return Err(SaveError::LaterFormat(format));
    }
    let body = read_up_to(len, &mut reader)?;
    if (body.len() as u64) < len {
        return Err(SaveError::Cut);
    }
    if crc32fast::hash(&body) != checksum {
        return Err(SaveError::Damaged("its checksum is wrong"));
    }
    Ok(body)
}

/// The items of a file whose every byte has been checked, so no game code sees a damaged value.
pub(crate) struct Reader(BufReader<DeflateDecoder<Cursor<Vec<u8>>>>);

impl Reader {
    pub(crate) fn open(reader: impl Read) -> Result<(Header, Self), SaveError> {
        let mut items = Self(BufReader::new(DeflateDecoder::new(Cursor::new(read_body(reader)?))));
        let header: Header = items.read()?;
        if !(1..=MAX_TICK_RATE).contains(&header.tick_rate) {
            return Err(SaveError::Damaged("its tick rate is out of range"));
        }
        Ok((header, items))
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T, SaveError> {
        let item = (&mut self.0).take(MAX_ITEM_BYTES as u64);
        let read = ciborium::de::from_reader_with_recursion_limit(item, MAX_SAVED_DEPTH + 1);
        read.map_err(|_| SaveError::Damaged("an item cannot be decoded, or is over 64 MiB"))
    }
}

impl Items for Reader {
    fn next(&mut self) -> Result<Saved, SaveError> {
        self.read()
    }

    fn finish(&mut self) -> Result<(), SaveError> {
        match self.0.fill_buf() {
            Ok([]) => Ok(()),
            _ => Err(SaveError::Damaged("there is data after its last item")),
        }
    }
}
