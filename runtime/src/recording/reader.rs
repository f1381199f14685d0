//! Reads a replay's records, a frame at a time.

use std::io::Write;
use std::time::Duration;

use bytes::Bytes;
use flate2::write::DeflateDecoder;

use super::{FORMAT_VERSION, MAGIC, MAX_EVENT_BYTES, MAX_FRAME_BYTES, MAX_VALUE_DEPTH, Record};
use crate::channel::PROTOCOL_VERSION;
use crate::insight::SchemaDifference;
use crate::replication::Protocol;

/// A connection is never silent for so long.
const MAX_GAP: Duration = Duration::from_secs(86_400);
/// The event around a value takes a few levels too.
const MAX_NESTING: usize = MAX_VALUE_DEPTH + 16;
/// How the two kinds of record begin that may be larger than an event.
const LARGE_KINDS: [&[u8]; 2] = [b"\xa1\x66Packet", b"\xa1\x66Schema"];

/// Why a file cannot be played.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It is some other file, or ends before its schema.
    #[error("it is not a netrole replay")]
    NotAReplay,
    /// A later release wrote it.
    #[error(
        "it is of format {format} and protocol {protocol}, which a later release of netrole wrote"
    )]
    #[non_exhaustive]
    LaterVersion {
        /// The file's layout.
        format: u16,
        /// That of the packets in it.
        protocol: u16,
    },
    /// It is damaged from this byte on. What comes before that can be played by itself.
    #[error("it is damaged from byte {0} on")]
    Damaged(usize),
    /// It is from another game, or another build of this. The replay's schema is the old.
    #[error("it was recorded with another schema: since then {0}")]
    OtherSchema(SchemaDifference),
}

/// Takes no more than a frame may hold.
#[derive(Default)]
struct Bounded(Vec<u8>);

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_FRAME_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Reader {
    file: Bytes,
    /// Without the zeros that some file systems leave after a crash, where data was to come.
    written: usize,
    /// Where the frame being read starts, and the next.
    frame_start: usize,
    position: usize,
    unpacker: DeflateDecoder<Bounded>,
    unread: Bytes,
    pub(crate) time: Duration,
    pub(crate) protocol: Protocol,
}

impl Reader {
    pub(crate) fn new(file: Bytes) -> Result<Self, ReplayError> {
        let versions = file.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
        let &[a, b, c, d] = versions.ok_or(ReplayError::NotAReplay)?;
        let protocol = match [[a, b], [c, d]].map(u16::from_le_bytes) {
            [FORMAT_VERSION, 1] => Protocol::V1,
            [FORMAT_VERSION, PROTOCOL_VERSION] => Protocol::V2,
            [format, protocol] => return Err(ReplayError::LaterVersion { format, protocol }),
        };
        let (position, unpacker) = (MAGIC.len() + 4, DeflateDecoder::new(Bounded::default()));
        let written = file.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        Ok(Self {
            file,
            written,
            frame_start: position,
            position,
            unpacker,
            unread: Bytes::new(),
            time: Duration::ZERO,
            protocol,
        })
    }

    /// After the last record: whether the file ends in the middle of a frame.
    pub(crate) fn is_cut(&self) -> bool {
        self.position < self.file.len()
    }

    /// Says whether there was a whole one.
    fn read_frame(&mut self) -> Option<bool> {
        self.frame_start = self.position;
        let rest = &self.file[self.position..];
        let written = self.written.saturating_sub(self.position);
        let Some((head, body)) = rest.split_first_chunk::<12>().filter(|_| written > 12) else {
            return Some(false);
        };
        let ([length, length_sum, sum], []) = head.as_chunks::<4>().0.split_first_chunk()? else {
            return None;
        };
        let is_sound = |bytes: &[u8], sum: &[u8; 4]| crc32fast::hash(bytes).to_le_bytes() == *sum;
        let length = is_sound(length, length_sum).then_some(u32::from_le_bytes(*length) as usize)?;
        // A frame ends with a flush, whose last byte is not zero.
        let Some(packed) = body.get(..length).filter(|_| written - 12 >= length) else {
            return Some(false);
        };
        is_sound(packed, sum).then_some(())?;
        self.unpacker.write_all(packed).and_then(|()| self.unpacker.flush()).ok()?;
        (self.unread, self.position) =
            (std::mem::take(&mut self.unpacker.get_mut().0).into(), self.position + 12 + length);
        Some(true)
    }

    /// The next record other than a time, which is in `self.time`.
    pub(crate) fn next(&mut self) -> Result<Option<Record>, ReplayError> {
        loop {
            while self.unread.is_empty() {
                match self.read_frame() {
                    Some(true) => {}
                    Some(false) => return Ok(None),
                    None => return Err(ReplayError::Damaged(self.frame_start)),
                }
            }
            let is_large = LARGE_KINDS.iter().any(|start| self.unread.starts_with(start));
            let room =
                self.unread.len().min(if is_large { MAX_FRAME_BYTES } else { MAX_EVENT_BYTES });
            let (mut rest, damaged) =
                (&self.unread[..room], ReplayError::Damaged(self.frame_start));
            let Ok(record) = ciborium::de::from_reader_with_recursion_limit(&mut rest, MAX_NESTING)
            else {
                return Err(damaged);
            };
            self.unread = self.unread.slice(room - rest.len()..);
            match record {
                Record::Time(micros)
                    if (self.time..=self.time + MAX_GAP)
                        .contains(&Duration::from_micros(micros)) =>
                {
                    self.time = Duration::from_micros(micros);
                }
                Record::Time(_) => return Err(damaged),
                Record::Packet(kept) if !kept.is_possible() => return Err(damaged),
                record => return Ok(Some(record)),
            }
        }
    }
}
