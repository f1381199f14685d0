//! The messages of the reliable and unreliable channels.
//!
//! These are the headers. Where a variant says so, a body follows that only the actor's type can
//! decode.

mod compression;
mod down;
mod up;

pub(crate) use compression::{deflate, inflate};
pub(crate) use down::{Down, Ending, MAX_TICK, MAX_TICK_RATE, Need, check_tick};
pub(crate) use up::{Up, WriteStamp};

use crate::wire::{BitReader, BitWriter, Malformed};

const TAG_BITS: u32 = 4;
const MAX_TEXT_BYTES: usize = 1 << 20;

fn write_optional(number: Option<u64>, writer: &mut BitWriter) {
    writer.flag(number.is_some());
    number.into_iter().for_each(|number| writer.write_golomb(number, 4));
}

fn read_optional(reader: &mut BitReader) -> Result<Option<u64>, Malformed> {
    reader.flag()?.then(|| reader.read_golomb(4)).transpose()
}

fn read_text(reader: &mut BitReader) -> Result<String, Malformed> {
    read_text_up_to(MAX_TEXT_BYTES, reader)
}

fn read_text_up_to(max_bytes: usize, reader: &mut BitReader) -> Result<String, Malformed> {
    String::from_utf8(reader.read_blob(max_bytes)?).map_err(|_| Malformed("a text is not UTF-8"))
}

fn read_index(reader: &mut BitReader) -> Result<usize, Malformed> {
    reader.read_up_to(u16::MAX.into(), 1)
}

fn tagged(tag: u64) -> BitWriter {
    let mut writer = BitWriter::default();
    writer.write(tag, TAG_BITS);
    writer
}

fn answer(tag: u64, request: u64, is_refused: bool) -> BitWriter {
    let mut writer = tagged(tag);
    writer.write_golomb(request, 4);
    writer.flag(is_refused);
    writer
}

const UNKNOWN: Malformed = Malformed("an unknown kind of message");
