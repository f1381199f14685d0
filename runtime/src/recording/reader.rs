//! Reads a replay's records, a block at a time.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::block::Blocks;
use super::packet::{Previous, read_messages};
use super::{FORMAT_VERSION, Header, Kept, Known, MAGIC, Record, ReplayError, format_1};
use crate::channel::PROTOCOL_VERSION;
use crate::replication::{Identity, KeyFrame, MAX_TICK, Protocol};
use crate::schema::AnyId;
use crate::sync::lock;
use crate::wire::{BitReader, Malformed};

/// A connection is never silent for so long.
const MAX_GAP: Duration = Duration::from_secs(86_400);
const BUFFER_BYTES: usize = 16 << 10;
/// The magic and the two versions.
const PREFIX_BYTES: usize = MAGIC.len() + 4;

trait File: Read + Seek + Send {}

impl<T: Read + Seek + Send> File for T {}

/// A place of one reader's own in a file that several share.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<dyn File>>,
    position: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = lock(&self.file);
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

/// A file whose versions are known.
#[derive(Clone)]
pub(crate) struct Source {
    file: SharedFile,
    protocol: Protocol,
    length: u64,
    /// Without the zeros that some file systems leave after a crash, where data was to come.
    written: u64,
}

/// Where a key frame is.
#[derive(Clone, Copy)]
pub(crate) struct Bookmark {
    time: Duration,
    position: u64,
}

impl Bookmark {
    pub(crate) fn time(&self) -> Duration {
        self.time
    }
}

/// Where the zeros at the end of a file start.
fn end_of_data(file: &mut impl File, mut end: u64) -> io::Result<u64> {
    let mut buffer = vec![0; BUFFER_BYTES];
    while end > 0 {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(BUFFER_BYTES as u64)))?;
        let bytes = &mut buffer[..(end - start) as usize];
        file.read_exact(bytes)?;
        if let Some(last) = bytes.iter().rposition(|byte| *byte != 0) {
            return Ok(start + last as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}

impl Source {
    pub(crate) fn new(mut file: impl Read + Seek + Send + 'static) -> Result<Self, ReplayError> {
        let mut prefix = Vec::new();
        file.rewind().map_err(ReplayError::io)?;
        (&mut file).take(PREFIX_BYTES as u64).read_to_end(&mut prefix).map_err(ReplayError::io)?;
        let Some(&[a, b, c, d]) = prefix.strip_prefix(MAGIC) else {
            return Err(ReplayError::NotAReplay);
        };
        let protocol = match [[a, b], [c, d]].map(u16::from_le_bytes) {
            [1, 1] => Protocol::V1,
            [FORMAT_VERSION, PROTOCOL_VERSION] => Protocol::V2,
            [format, protocol] => return Err(ReplayError::LaterVersion { format, protocol }),
        };
        let length = file.seek(SeekFrom::End(0)).map_err(ReplayError::io)?;
        let written = end_of_data(&mut file, length).map_err(ReplayError::io)?;
        let file = SharedFile { file: Arc::new(Mutex::new(file)), position: 0 };
        Ok(Self { file, protocol, length, written })
    }

    pub(crate) fn protocol(&self) -> Protocol {
        self.protocol
    }

    fn reader_at(&self, position: u64, time: Duration) -> Reader {
        let file =
            BufReader::with_capacity(BUFFER_BYTES, SharedFile { position, ..self.file.clone() });
        Reader {
            blocks: Blocks::new(file, position, self.written),
            length: self.length,
            unpacker: (self.protocol == Protocol::V1).then(|| Box::new(format_1::Unpacker::new())),
            block: Vec::new(),
            position: 0,
            previous: Previous::default(),
            time,
        }
    }

    pub(crate) fn read_from_start(&self) -> Result<(Header, Reader), ReplayError> {
        let mut reader = self.reader_at(PREFIX_BYTES as u64, Duration::ZERO);
        let header = match self.protocol {
            Protocol::V1 => match reader.next_of_format_1()? {
                Some(format_1::Record::Schema(schema)) => {
                    Some(Header { schema, types: None, entities: None })
                }
                _ => None,
            },
            Protocol::V2 => reader.blocks.next()?.and_then(|block| Header::unpack(&block)),
        };
        Ok((header.ok_or(ReplayError::NotAReplay)?, reader))
    }

    /// Its first record is the key frame.
    pub(crate) fn read_from(&self, bookmark: Bookmark) -> Reader {
        self.reader_at(bookmark.position, bookmark.time)
    }
}

pub(crate) struct Reader {
    blocks: Blocks<BufReader<SharedFile>>,
    length: u64,
    /// For format 1.
    unpacker: Option<Box<format_1::Unpacker>>,
    /// For format 2: a block's content, and how many of its bits have been read.
    block: Vec<u8>,
    position: usize,
    previous: Previous,
    time: Duration,
}

impl Reader {
    /// That of the last record.
    pub(crate) fn time(&self) -> Duration {
        self.time
    }

    /// After a key frame: where that is.
    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark { time: self.time, position: self.blocks.start() }
    }

    /// After the last record: whether the file ends in the middle of a block.
    pub(crate) fn is_cut(&self) -> bool {
        self.blocks.start() < self.length
    }

    fn damaged(&self) -> ReplayError {
        ReplayError::damaged(self.blocks.start())
    }

    fn set_time(&mut self, micros: u64) -> Result<(), ReplayError> {
        let time = Duration::from_micros(micros);
        if !(self.time..=self.time + MAX_GAP).contains(&time) {
            return Err(self.damaged());
        }
        self.time = time;
        Ok(())
    }

    pub(crate) fn next(&mut self) -> Result<Option<Record>, ReplayError> {
        let record = match self.unpacker {
            Some(_) => loop {
                match self.next_of_format_1()? {
                    Some(format_1::Record::Time(micros)) => self.set_time(micros)?,
                    Some(format_1::Record::Schema(_)) => {}
                    Some(format_1::Record::Packet(packet)) => {
                        break Some(Record::Packet(packet.into()));
                    }
                    Some(format_1::Record::Event(event)) => break Some(Record::Event(event)),
                    None => break None,
                }
            },
            None => self.next_of_format_2()?,
        };
        match &record {
            Some(Record::Packet(kept)) if !kept.is_possible() => Err(self.damaged()),
            Some(Record::KeyFrame(key_frame)) if key_frame.tick >= MAX_TICK => Err(self.damaged()),
            _ => Ok(record),
        }
    }

    fn next_of_format_1(&mut self) -> Result<Option<format_1::Record>, ReplayError> {
        let Some(unpacker) = &mut self.unpacker else { return Ok(None) };
        while unpacker.needs_block() {
            let Some(block) = self.blocks.next_of_format_1()? else { return Ok(None) };
            unpacker.feed(&block).ok_or(ReplayError::damaged(self.blocks.start()))?;
        }
        unpacker.next().map(Some).ok_or_else(|| self.damaged())
    }

    fn next_of_format_2(&mut self) -> Result<Option<Record>, ReplayError> {
        if BitReader::resume(&self.block, self.position).finish().is_ok() {
            let Some(block) = self.blocks.next()? else { return Ok(None) };
            (self.block, self.position) = (block, 0);
        }
        let mut reader = BitReader::resume(&self.block, self.position);
        let record = read_record(&mut self.previous, &mut reader);
        self.position = reader.position();
        self.set_time(self.previous.micros)?;
        record.map(Some).map_err(|_| self.damaged())
    }
}

fn read_record(previous: &mut Previous, reader: &mut BitReader) -> Result<Record, Malformed> {
    if reader.position() == 0 {
        let is_key_frame = reader.flag()?;
        if is_key_frame {
            *previous = Previous::default();
        }
        previous.micros = previous.micros.wrapping_add(reader.read_after(&mut previous.interval)?);
        if is_key_frame {
            let (tick, welcome) = (reader.read_golomb(0)?, read_messages(reader)?);
            let state = reader.read_blob(usize::MAX)?;
            return reader.finish().map(|()| Record::KeyFrame(KeyFrame { tick, welcome, state }));
        }
    }
    match (reader.flag()?, reader.flag()?) {
        (true, true) => Kept::read(previous, reader).map(Record::Packet),
        (true, false) => {
            let kind = reader.read_up_to(u16::MAX.into(), 1)?;
            let identity = Identity { kind, id: AnyId::read_from(reader)? };
            Ok(Record::Known(Known { identity, placed: reader.read_blob(usize::MAX)? }))
        }
        (false, _) => Err(Malformed("there is data after the end")),
    }
}
