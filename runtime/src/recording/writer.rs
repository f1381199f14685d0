//! Writes a replay, a frame for each update, so that a crash loses next to nothing.

use std::io::{self, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::DeflateEncoder;

use super::{FORMAT_VERSION, MAGIC, MAX_EVENT_BYTES, MAX_VALUE_DEPTH, Record};
use crate::channel::PROTOCOL_VERSION;
use crate::insight::{Action, Event, ExportedSchema, Value};

/// A frame ends early at this size.
const FULL_BYTES: usize = 1 << 20;

pub(crate) struct Recorder {
    file: Box<dyn Write + Send + Sync>,
    /// One stream for all frames, since each is much like the last.
    packer: DeflateEncoder<Vec<u8>>,
    unpacked: Vec<u8>,
    noted_time: Option<Duration>,
    failure: Option<io::Error>,
}

fn encode(record: &Record) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(record, &mut bytes)
        .expect("a record is plain data, and a `Vec` takes it all");
    bytes
}

/// Leaves out values that the reader would refuse. The packets still have them.
fn blank(record: &mut Record, is_unfit: fn(&Value) -> bool) {
    let Record::Event(Event { action, .. }) = record else { return };
    let values: Vec<_> = match action {
        Action::Spawn(fields) | Action::Update(fields) => {
            fields.iter_mut().map(|field| &mut field.value).collect()
        }
        Action::Call(_, arguments) => arguments.iter_mut().collect(),
        Action::Close => return,
    };
    values.into_iter().filter(|value| is_unfit(value)).for_each(|value| *value = Value::Nothing);
}

impl Recorder {
    pub(crate) fn start(
        mut file: Box<dyn Write + Send + Sync>,
        schema: &ExportedSchema,
    ) -> io::Result<Self> {
        file.write_all(
            &[MAGIC, &FORMAT_VERSION.to_le_bytes(), &PROTOCOL_VERSION.to_le_bytes()].concat(),
        )?;
        let (packer, unpacked) = (
            DeflateEncoder::new(Vec::new(), Compression::new(3)),
            encode(&Record::Schema(schema.to_string())),
        );
        let mut recorder = Self { file, packer, unpacked, noted_time: None, failure: None };
        recorder.end_frame().map(|()| recorder)
    }

    pub(crate) fn push(&mut self, time: Duration, mut record: Record) {
        if self.noted_time.replace(time) != Some(time) {
            self.unpacked.extend(encode(&Record::Time(time.as_micros() as u64)));
        }
        blank(&mut record, |value| value.is_deeper_than(MAX_VALUE_DEPTH));
        let mut bytes = encode(&record);
        if bytes.len() > MAX_EVENT_BYTES && matches!(record, Record::Event(_)) {
            blank(&mut record, |_| true);
            bytes = encode(&record);
        }
        self.unpacked.extend(bytes);
        if self.unpacked.len() >= FULL_BYTES {
            self.failure = self.end_frame().err();
        }
    }

    pub(crate) fn end_frame(&mut self) -> io::Result<()> {
        let unpacked = std::mem::take(&mut self.unpacked);
        self.failure.take().map_or(Ok(()), Err)?;
        if unpacked.is_empty() {
            return Ok(());
        }
        self.packer.write_all(&unpacked).and_then(|()| self.packer.flush())?;
        let packed = std::mem::take(self.packer.get_mut());
        let length = (packed.len() as u32).to_le_bytes();
        // The length has a checksum of its own, or damage to it would look like a cut.
        let [length_sum, sum] =
            [&length[..], &packed].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
        self.file.write_all(&[&length[..], &length_sum, &sum, &packed].concat())?;
        self.file.flush()
    }
}
