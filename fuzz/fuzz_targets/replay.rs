//! A replay's frames and records, and the client that plays them.

#![no_main]

use std::io::{Read, Write};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use netrole::insight::Profile;
use netrole::prelude::*;
use netrole::replay::{Entry, Replay};
use netrole_fuzz::game;

const HEADER_BYTES: usize = 20;

/// The header of an honest recording, and its records once unpacked.
static HONEST: LazyLock<(Vec<u8>, Vec<u8>)> = LazyLock::new(|| {
    let (mut reader, writer) = std::io::pipe().expect("a pipe");
    let mut server = Server::new(&game::schema(), ServerConfig::default());
    server.record(writer).expect("the pipe has room");
    for frame in 0..20 {
        game::stir(&mut server, None, frame);
        server.update(game::FRAME);
    }
    drop(server);
    let (mut file, mut packed, mut records) = (Vec::new(), Vec::new(), Vec::new());
    reader.read_to_end(&mut file).expect("the writer is gone");
    let mut rest = &file[HEADER_BYTES..];
    while let Some(length) = rest.first_chunk().map(|bytes| u32::from_le_bytes(*bytes) as usize) {
        packed.extend(&rest[12..12 + length]);
        rest = &rest[12 + length..];
    }
    // The stream has no end, which is an error after its last byte.
    let _ = DeflateDecoder::new(&packed[..]).read_to_end(&mut records);
    assert!(records.len() > 1000);
    (file[..HEADER_BYTES].to_vec(), records)
});

fn frame(packed: &[u8]) -> Vec<u8> {
    let length = (packed.len() as u32).to_le_bytes();
    let [length_sum, sum] = [&length, packed].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
    [&length, &length_sum, &sum, packed].concat()
}

/// Each three bytes of the input are a place in the records and bits to flip there.
fn damaged(records: &[u8], input: &[u8]) -> Vec<u8> {
    let mut records = records.to_vec();
    for [low, high, flips] in input.as_chunks().0 {
        let at = usize::from(u16::from_le_bytes([*low, *high])) % records.len();
        records[at] ^= flips;
    }
    let mut packer = DeflateEncoder::new(Vec::new(), Compression::none());
    packer.write_all(&records).and_then(|()| packer.flush()).expect("a `Vec` takes it all");
    // An empty block, as after any flush of a real recording.
    [packer.get_ref(), &[0, 0, 0, 0xff, 0xff][..]].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (header, records) = &*HONEST;
    let frames = match input {
        [0, rest @ ..] => rest.to_vec(),
        [1, rest @ ..] => frame(rest),
        _ => frame(&damaged(records, input)),
    };
    let replay = Replay::from_bytes([header, &frames[..]].concat());
    assert!(replay.is_ok() || !input.is_empty());
    let Ok(replay) = replay else { return };
    let mut profile = Profile::default();
    for (_, entry) in replay.entries() {
        if let Entry::Event(event) = entry {
            profile.add(&event);
            assert!(!event.to_string().contains(char::is_control));
        }
    }
    let Ok(mut playback) = replay.play(&game::schema(), ClientConfig::default(), game::load) else {
        return;
    };
    for _ in 0..12 {
        playback.update(game::FRAME * 3);
        game::look(playback.client_mut());
    }
});
