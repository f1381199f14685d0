//! Writes a replay, a block for each update, so that a crash loses next to nothing.

use std::io::{self, Write};
use std::time::Duration;

use super::packet::{Previous, write_messages};
use super::{FORMAT_VERSION, Header, Kept, Known, MAGIC, block};
use crate::channel::{Messages, PROTOCOL_VERSION, Packet};
use crate::replication::KeyFrame;
use crate::wire::BitWriter;
use crate::world::{Error, Schema};

/// A block ends early at this size.
const FULL_BYTES: usize = 1 << 20;
/// The least time between two key frames.
const KEY_FRAME_INTERVAL: Duration = Duration::from_secs(10);
/// A key frame waits until the blocks since the last are this many times its size.
const KEY_FRAME_RARITY: usize = 4;
/// The memory that the buffers keep after a large block.
const KEPT_BYTES: usize = 64 << 10;

/// Spaces key frames.
#[derive(Default)]
struct Spacing {
    /// When the last was made, and its size, whether or not it was then written.
    made_at: Duration,
    made_bytes: usize,
    bytes_since_written: usize,
}

impl Spacing {
    fn is_paid_for(&self) -> bool {
        self.bytes_since_written / KEY_FRAME_RARITY >= self.made_bytes
    }
}

pub(crate) struct Recorder {
    file: Box<dyn Write + Send + Sync>,
    /// The content of the block that is being made.
    bits: BitWriter,
    content: Vec<u8>,
    /// Whole blocks that the file has yet to get.
    unwritten: Vec<u8>,
    previous: Previous,
    spacing: Spacing,
    failure: Option<io::Error>,
}

fn failed(error: io::Error) -> Error {
    Error::Recording(error.to_string())
}

impl Recorder {
    pub(crate) fn start(
        file: Box<dyn Write + Send + Sync>,
        schema: &Schema,
    ) -> Result<Self, Error> {
        let mut unwritten =
            [MAGIC, &FORMAT_VERSION.to_le_bytes(), &PROTOCOL_VERSION.to_le_bytes()].concat();
        block::write(&Header::of(schema).pack().map_err(failed)?, &mut unwritten)
            .map_err(failed)?;
        let mut recorder = Self {
            file,
            bits: BitWriter::default(),
            content: Vec::new(),
            unwritten,
            previous: Previous::default(),
            spacing: Spacing::default(),
            failure: None,
        };
        recorder.flush().map(|()| recorder)
    }

    fn begin_block(&mut self, time: Duration, is_key_frame: bool) {
        if self.bits.flag(is_key_frame) {
            self.previous = Previous::default();
        }
        let micros = time.as_micros() as u64;
        let interval = micros - std::mem::replace(&mut self.previous.micros, micros);
        self.bits.write_after(interval, &mut self.previous.interval);
    }

    /// A list of records needs no end mark, because each starts with a set bit and padding has none.
    fn begin_record(&mut self, time: Duration, is_packet: bool) {
        if self.bits.len_bits() == 0 {
            self.begin_block(time, false);
        }
        self.bits.flag(true);
        self.bits.flag(is_packet);
    }

    fn end_block(&mut self) {
        if self.bits.len_bits() > 0 {
            self.bits.copy_to(&mut self.content);
            self.bits.clear_and_shrink(KEPT_BYTES / 8);
            self.spacing.bytes_since_written += self.content.len();
            if let Err(error) = block::write(&self.content, &mut self.unwritten) {
                self.failure = Some(error);
            }
        }
    }

    /// `time` counts from the start, and is the same until the next flush. `wall` is the channel's.
    pub(crate) fn push_packet(
        &mut self,
        time: Duration,
        wall: Duration,
        packet: &Packet,
        messages: &Messages,
    ) {
        self.begin_record(time, true);
        Kept::write((packet, messages), wall, &mut self.previous, &mut self.bits);
        if self.bits.len_bits() / 8 >= FULL_BYTES {
            self.end_block();
        }
    }

    pub(crate) fn push_known(&mut self, time: Duration, Known { identity, placed }: &Known) {
        self.begin_record(time, false);
        self.bits.write_golomb(identity.kind as u64, 1);
        identity.id.write_to(&mut self.bits);
        self.bits.write_blob(placed);
    }

    pub(crate) fn wants_key_frame(&self, time: Duration) -> bool {
        time >= self.spacing.made_at + KEY_FRAME_INTERVAL && self.spacing.is_paid_for()
    }

    /// It must be of the state after the last packet. One that proves too large is left out.
    pub(crate) fn offer_key_frame(&mut self, time: Duration, key_frame: &KeyFrame) {
        let welcome_bytes: usize = key_frame.welcome.iter().map(Vec::len).sum();
        (self.spacing.made_at, self.spacing.made_bytes) =
            (time, welcome_bytes + key_frame.state.len());
        self.end_block();
        if self.spacing.is_paid_for() && key_frame.welcome.len() <= super::packet::MAX_MESSAGES {
            self.begin_block(time, true);
            self.bits.write_golomb(key_frame.tick, 0);
            write_messages(key_frame.welcome.iter(), &mut self.bits);
            self.bits.write_blob(&key_frame.state);
            self.end_block();
            self.spacing.bytes_since_written = 0;
        }
    }

    /// Writes what an update has added.
    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        self.end_block();
        if let Some(error) = self.failure.take() {
            return Err(failed(error));
        }
        if !self.unwritten.is_empty() {
            self.file
                .write_all(&self.unwritten)
                .and_then(|()| self.file.flush())
                .map_err(failed)?;
            for buffer in [&mut self.content, &mut self.unwritten] {
                buffer.clear();
                buffer.shrink_to(KEPT_BYTES);
            }
        }
        Ok(())
    }
}
