//! Reliable messages from the server whose bodies are compressed.
//!
//! The header stays as it is, because it differs between clients that get the same body.

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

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
    let (mut inflater, mut body) = (Decompress::new(false), Vec::new());
    loop {
        // It grows with what has come out, and to one byte past the limit at most.
        let room = body.len().max(4 * packed.len()).max(64);
        if body.len() == body.capacity() {
            body.reserve_exact(room.min(MAX_SERVER_MESSAGE_BYTES + 1 - body.len()));
        }
        let (rest, before) = (&packed[inflater.total_in() as usize..], body.len());
        let status = inflater.decompress_vec(rest, &mut body, FlushDecompress::None);
        match status.map_err(|_| DAMAGED)? {
            _ if body.len() > MAX_SERVER_MESSAGE_BYTES => {
                return Err(Malformed("a compressed message holds over 16 MiB"));
            }
            Status::StreamEnd if inflater.total_in() == packed.len() as u64 => return Ok(body),
            Status::Ok | Status::BufError if body.len() > before => {}
            _ => return Err(DAMAGED),
        }
    }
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
