//! Reliable messages from the server whose bodies are compressed.
//!
//! The header stays as it is, because it differs between clients that get the same body.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use flate2::{Compress, Compression, FlushCompress, Status};

use crate::channel::MAX_SERVER_MESSAGE_BYTES;
use crate::wire::{BitReader, Malformed};

/// What the kind of a compressed message and the length of its body may add.
const OVERHEAD_BYTES: usize = 6;
/// A larger body gets the fastest level, so that it holds up the server's tick less.
const MAX_THOROUGH_BYTES: usize = 256 << 10;

/// `None` unless that makes the message shorter.
pub(crate) fn deflate(body: &[u8]) -> Option<Vec<u8>> {
    let level = Compression::new(if body.len() > MAX_THOROUGH_BYTES { 1 } else { 4 });
    let mut packed = vec![0; body.len().checked_sub(OVERHEAD_BYTES + 1)?];
    let mut deflater = Compress::new(level, false);
    let status = deflater.compress(body, &mut packed, FlushCompress::Finish).ok()?;
    packed.truncate(deflater.total_out() as usize);
    packed.shrink_to_fit();
    (status == Status::StreamEnd).then_some(packed)
}

/// Reads the rest of a compressed message after its header, and returns the body.
pub(crate) fn inflate(reader: &mut BitReader) -> Result<Vec<u8>, Malformed> {
    const DAMAGED: Malformed = Malformed("a compressed message is damaged");
    let packed = reader.read_blob(MAX_SERVER_MESSAGE_BYTES)?;
    reader.finish()?;
    let (mut inflater, mut body) = (DeflateDecoder::new(&packed[..]), Vec::new());
    let mut limited = (&mut inflater).take(MAX_SERVER_MESSAGE_BYTES as u64 + 1);
    limited.read_to_end(&mut body).map_err(|_| DAMAGED)?;
    if body.len() > MAX_SERVER_MESSAGE_BYTES {
        return Err(Malformed("a compressed message holds over 16 MiB"));
    }
    inflater.into_inner().is_empty().then_some(body).ok_or(DAMAGED)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::BitWriter;

    fn inflated(packed: &[u8]) -> Result<Vec<u8>, &'static str> {
        let mut writer = BitWriter::default();
        writer.write_blob(packed);
        inflate(&mut BitReader::new(&writer.to_bytes())).map_err(|malformed| malformed.0)
    }

    #[test]
    fn a_body_comes_back_up_to_the_limit_and_no_further() {
        for len in [100, 4096, 70_001, MAX_SERVER_MESSAGE_BYTES] {
            let body = vec![7; len];
            assert!(inflated(&deflate(&body).unwrap()).unwrap() == body);
        }
        let bomb = deflate(&vec![0; MAX_SERVER_MESSAGE_BYTES + 1]).unwrap();
        assert_eq!(inflated(&bomb).err(), Some("a compressed message holds over 16 MiB"));
    }

    #[test]
    fn a_stream_that_is_cut_short_or_goes_on_is_damaged() {
        let body: Vec<_> = (0..5000u32).map(|index| (index * index / 97) as u8 % 7).collect();
        let packed = deflate(&body).unwrap();
        let longer = [&packed[..], &[0]].concat();
        for damaged in (0..packed.len()).map(|len| &packed[..len]).chain([&longer[..], &[7; 9]]) {
            assert_eq!(inflated(damaged).err(), Some("a compressed message is damaged"));
        }
    }
}
